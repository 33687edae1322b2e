"""Clinical columns as users have them, read as numbers, categories or ordered categories."""

from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from .._utils.errors import NothingToCompareError, examples
from .._utils.text import natural_key
from .staging import read_scale
from .words import NO_LEVEL

VariableType: TypeAlias = Literal["numeric", "ordinal", "categorical"]

# More distinct numbers than this are a measurement, and not a set of codes.
_MAX_CODES = 10


def as_text(values: pd.Series) -> pd.Series:
    """Return trimmed text, with NaN wherever a value is missing or says that it is."""
    codes, distinct = pd.factorize(values)
    spelled = [_spell(value) for value in distinct]
    known = [np.nan if text.lower() in NO_LEVEL else text for text in spelled]
    text = np.array([*known, np.nan], dtype=object)[codes]
    return pd.Series(text, index=values.index, name=values.name, dtype=object)


def as_numbers(values: pd.Series) -> pd.Series:
    """Return floats, with NaN for what is missing or infinite; refuse any other text."""
    if pd.api.types.is_timedelta64_dtype(values):
        values = values.dt.total_seconds() / 86_400
    if not pd.api.types.is_numeric_dtype(values):
        text = as_text(values)
        values = pd.to_numeric(text, errors="coerce")
        unread = text[text.notna() & values.isna()].unique()
        if len(unread):
            raise ValueError(
                f"Column {text.name!r} must hold numbers, but has {examples(unread)}. "
                "Replace these with numbers or with missing values."
            )
    numbers = values.astype(np.float64)
    return numbers.where(np.isfinite(numbers))


def as_categories(values: pd.Series) -> pd.Series:
    """Return text categories that are all in use, in the column's order or else a natural one."""
    text = as_text(values)
    levels = sorted(text.dropna().unique(), key=natural_key)
    ordered = False
    if isinstance(values.dtype, pd.CategoricalDtype):
        place = {_spell(level): i for i, level in enumerate(values.cat.categories)}
        levels.sort(key=place.__getitem__)
        ordered = bool(values.cat.ordered)
    return text.astype(pd.CategoricalDtype(levels, ordered))


def known_groups(labels: pd.Series) -> pd.Series:
    """Blank the labels that stand for "missing", and refuse fewer than two groups."""
    labels = labels.where(as_text(labels).notna()).cat.remove_unused_categories()
    if len(labels.cat.categories) < 2:
        raise NothingToCompareError(
            f"There is nothing to compare: {labels.name!r} holds fewer than two known groups."
        )
    return labels


def read_variable(values: pd.Series) -> pd.Series:
    """Return a column as floats or as categories, which are ordered if they form a scale."""
    if pd.api.types.is_bool_dtype(values):
        return as_categories(values)
    if pd.api.types.is_datetime64_any_dtype(values):
        return as_numbers(values - values.min())
    if pd.api.types.is_numeric_dtype(values) or pd.api.types.is_timedelta64_dtype(values):
        return as_numbers(values)
    categories = as_categories(values)
    scale = read_scale(categories)
    if scale is not None:
        return scale
    return as_numbers(values) if _spells_measurements(values, categories) else categories


def codes_as_levels(variable: pd.Series) -> pd.Series:
    """Read a few whole numbers that repeat as levels: they may be codes, in no order at all."""
    if variable_type(variable) != "numeric":
        return variable
    values = variable.dropna().unique()
    if 0 < len(values) <= min(_MAX_CODES, variable.count() / 4) and (values % 1 == 0).all():
        return read_variable(variable.astype("category"))
    return variable


def variable_type(variable: pd.Series) -> VariableType:
    """Name the type of what :func:`read_variable` returned."""
    if not isinstance(variable.dtype, pd.CategoricalDtype):
        return "numeric"
    return "ordinal" if variable.cat.ordered else "categorical"


def _spells_measurements(values: pd.Series, categories: pd.Series) -> bool:
    # Saving an AnnData turns text into categories of text, so only other categories are a choice.
    if categories.cat.ordered or (
        isinstance(values.dtype, pd.CategoricalDtype)
        and pd.api.types.is_numeric_dtype(values.cat.categories)
    ):
        return False
    levels = categories.cat.categories.to_series().astype(str)
    numbers = pd.to_numeric(levels, errors="coerce").notna() & ~levels.str.match(r"0\d")
    return bool(numbers.sum() > _MAX_CODES and numbers.mean() > 0.75)


def _spell(value: object) -> str:
    """Write a value as text; a whole number reads the same whether or not NaN made it a float."""
    whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return f"{value:.0f}" if whole else str(value).strip()
