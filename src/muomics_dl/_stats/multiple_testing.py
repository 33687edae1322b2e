"""Corrections for multiple testing. A missing p-value stays missing and is not counted."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from .._utils.arrays import Array


def fdr(p_values: ArrayLike) -> Array:
    """Return Benjamini-Hochberg adjusted p-values."""
    from statsmodels.stats.multitest import fdrcorrection  # on use: it takes half a second

    return _adjusted(p_values, lambda known: fdrcorrection(known)[1])


def holm(p_values: ArrayLike) -> Array:
    """Return Holm adjusted p-values."""

    # statsmodels' Holm collects garbage on every call, which takes a tenth of a second.
    def step_down(known: Array) -> Array:
        order = np.argsort(known)
        known[order] = np.maximum.accumulate(known[order] * np.arange(len(known), 0, -1))
        return np.minimum(known, 1)

    return _adjusted(p_values, step_down)


def _adjusted(p_values: ArrayLike, correct: Callable[[Array], Array]) -> Array:
    adjusted = np.array(p_values, dtype=np.float64)
    if (known := ~np.isnan(adjusted)).any():
        adjusted[known] = correct(adjusted[known])
    return adjusted
