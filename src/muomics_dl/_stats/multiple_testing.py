"""Corrections for multiple testing. A missing p-value stays missing and is not counted.

These few lines stand in for statsmodels, which takes a second to import and spreads NaN.
"""

import numpy as np
from numpy.typing import ArrayLike

from .._utils.arrays import Array


def fdr(p_values: ArrayLike) -> Array:
    """Return Benjamini-Hochberg adjusted p-values."""
    adjusted, order = _rising(p_values)
    scaled = adjusted[order] * len(order) / np.arange(1, len(order) + 1)
    adjusted[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return adjusted


def holm(p_values: ArrayLike) -> Array:
    """Return Holm adjusted p-values."""
    adjusted, order = _rising(p_values)
    scaled = adjusted[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return adjusted


def _rising(p_values: ArrayLike) -> tuple[Array, Array]:
    """Return a copy of the p-values, and the positions of those present from the smallest up."""
    copy = np.array(p_values, dtype=np.float64)
    return copy, np.argsort(copy)[: np.count_nonzero(~np.isnan(copy))]
