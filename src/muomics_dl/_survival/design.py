"""The columns of a Cox model. Built by hand, since no name has to survive a formula."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._clinical.variables import variable_type
from .._utils.arrays import Array


@dataclass(frozen=True)
class Term:
    """A variable's columns: one for a number, or one for each level but the reference."""

    name: str
    columns: Array
    levels: list[str]
    reference: str = ""
    unit: float = 1.0  # a number is standardised, and its coefficient is divided by this


def make_term(variable: pd.Series, event: Array, reference: str | None = None) -> Term:
    """Encode a variable that has no missing values.

    The default reference is the first level with an event, as any ratio to none is infinite.
    """
    name = str(variable.name)
    if variable.nunique() == 1:
        return Term(name, np.zeros((len(variable), 1)), [""])
    if variable_type(variable) == "numeric":
        values = variable.to_numpy()
        unit = float(values.std())
        return Term(name, ((values - values.mean()) / unit)[:, None], [""], unit=unit)
    variable = variable.cat.remove_unused_categories()
    levels, labels = list(variable.cat.categories), variable.cat.codes.to_numpy()
    base = levels.index(reference) if reference in levels else int(labels[event].min())
    others = np.delete(np.arange(len(levels)), base)
    columns = (labels[:, None] == others).astype(np.float64)
    return Term(name, columns, [levels[i] for i in others], levels[base])


def stack(terms: list[Term]) -> Array:
    """Set the terms' columns side by side."""
    return np.hstack([term.columns for term in terms])


def independent_columns(information: Array) -> Array:
    """Mark each column that says something that those before it do not."""
    remainder = information.copy()
    keep = np.zeros(len(information), dtype=bool)
    for j in range(len(keep)):
        keep[j] = remainder[j, j] > 1e-8 * max(1, information[j, j])
        if keep[j]:
            remainder -= np.outer(remainder[j], remainder[j]) / remainder[j, j]
    return keep
