"""What the tools that compare groups feature by feature have in common."""

from collections.abc import Iterable

import pandas as pd

from .. import _data
from .._normalize.compared import Compared
from .._normalize.covariates import column_for
from .._utils.errors import StaleResultError
from .._utils.progress import log


def as_names(names: object) -> list[str]:
    """Read an argument that is one name, several or none."""
    if names is None:
        return []
    if isinstance(names, str) or not isinstance(names, Iterable):
        return [_data.group_name(names)]
    return list(dict.fromkeys(map(_data.group_name, names)))


def check_fdr(max_fdr: float) -> None:
    """Refuse a threshold that is no probability."""
    if not 0 < max_fdr <= 1:
        raise ValueError(f"max_fdr={max_fdr} must be above 0 and at most 1.")


def sources_of(
    data: _data.Data, mod: str, groupby: str, layer: str | None, columns: Iterable[str]
) -> _data.Sources:
    """Name what a comparison of groups depends on."""
    read = [column_for(data, mod, name) or name for name in columns]
    return _data.Sources(
        groupby=groupby, columns=[*read, *_data.sample_columns(data)], mods=[mod], layer=layer
    )


def formed_the_groups(data: _data.Data, mod: str, groupby: str) -> bool:
    """Say whether this library may have drawn the groups from this modality, and log it if so."""
    source = _data.derived_modalities(data).get(mod, mod)
    if groupby not in _data.written_columns(data) or _clustered_without(data, source, groupby):
        return False
    log.info(
        "Modality %r helped to form %r, so its p-values describe the groups and do not prove them.",
        mod,
        groupby,
    )
    return True


def _clustered_without(data: _data.Data, mod: str, groupby: str) -> bool:
    """Say whether the records show that no embedding behind the groups saw this modality."""
    if groupby not in _data.stored_keys(data, *_data.CLUSTERING_TOOLS):
        return False
    try:
        params = _data.load(data, groupby, *_data.CLUSTERING_TOOLS).params
    except StaleResultError:  # the embedding has been replaced, and its record with it
        return False
    records = [_data.embeddings(data).get(rep) for rep in as_names(params["use_rep"])]
    return not params["restrict_to"] and all(
        key and mod not in _data.load(data, key, *_data.TRAINING_TOOLS, check=False).params["mods"]
        for key in records
    )


def group_table(compared: Compared, features: pd.DataFrame, effect: str) -> pd.DataFrame:
    """Count each group's patients and findings."""
    design = compared.design
    rows = []
    for group, tests in features.groupby("group", sort=False, observed=True):
        n_group = int((design.labels == group).sum())
        found = tests.loc[tests["significant"], effect]
        rows.append(
            {
                "group": group,
                "reference": design.reference,
                "n_group": n_group,
                "n_reference": int(design.rows(group).sum()) - n_group,
                "n_tested": tests["p_value"].count(),
                "n_up": (found > 0).sum(),
                "n_down": (found < 0).sum(),
                **compared.left_out,
            }
        )
    return pd.DataFrame(rows)
