"""Giving groups other names, in a column of labels and in the results that speak of them."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

import pandas as pd
from mudata import MuData

from .._utils.errors import StaleResultError
from ._access import Data, all_modalities, column
from ._groups import CLUSTERING_TOOLS, group_name, groups
from ._ledger import is_ours, record_columns
from ._results import Result, grouping_of, load, rewrite, stored_keys, with_group_names
from ._write import writing

# These results name a model's groups, and depend on no column.
_MODEL_TOOLS = ("validate", "importance")


def group_names(data: Data, groupby: str) -> list[str]:
    """List a column's groups in order, with those that a prediction gave to nobody."""
    labels = column(data, groupby)
    is_categorical = isinstance(labels.dtype, pd.CategoricalDtype)
    return [*map(group_name, (labels if is_categorical else groups(data, groupby)).cat.categories)]


def rename_groups(data: Data, groupby: str, names: Mapping[str, str]) -> None:
    """Rename every group of a column, and of the predictions that were stored beside it."""
    if groupby not in data.obs:
        raise ValueError(f"{groupby!r} is a column of a modality; only the cohort's are renamed.")
    columns = [groupby]
    if groupby in stored_keys(data, *CLUSTERING_TOOLS) and is_ours(data, f"{groupby}_predicted"):
        columns.append(f"{groupby}_predicted")
    with writing(data):
        # Read first: a result finds its groups' present names through the column.
        results = list(_results_about(data, columns, names))
        for name in columns:
            was_ours = is_ours(data, name)
            old = group_names(data, name)
            labels = data.obs[name].astype(object).map(group_name, na_action="ignore")
            categories = pd.Categorical(labels, pd.Index(old, dtype=object))
            data.obs[name] = categories.rename_categories([names.get(x, x) for x in old])
            if was_ours:
                record_columns(data, [name])
        for mod, key, result in results:
            rewrite(data, key, with_group_names(result, names), mod=mod)


def _results_about(
    data: Data, columns: list[str], names: Mapping[str, str]
) -> Iterator[tuple[str | None, str, Result]]:
    """Yield the fresh results that name these groups, each with its modality and key."""
    for mod in [None, *(all_modalities(data) if isinstance(data, MuData) else ())]:
        for key in stored_keys(data, mod=mod):
            grouping = grouping_of(data, key, mod=mod)
            of_a_model = grouping is None and key in stored_keys(data, *_MODEL_TOOLS, mod=mod)
            if grouping in columns or of_a_model:
                with suppress(StaleResultError):
                    result = load(data, key, mod=mod)
                    if not of_a_model or _named_groups(result) <= set(names):
                        yield mod, key, result


def _named_groups(result: Result) -> set[str]:
    tables = (table for table in result.tables.values() if "group" in table)
    return {group for table in tables for group in table["group"].dropna()}
