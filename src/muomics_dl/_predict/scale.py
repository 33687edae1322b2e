"""Whether a patient's values are on the training cohort's scale.

Other units move all of a patient's normalised values one way, and another transform or platform
changes how widely they spread. Biology does little of either.
"""

import numpy as np

from .._utils.arrays import Array

_LEAST_PATIENTS = 10
_LIMIT = 4.0  # robust sd
_BEYOND_EXTREMES = 1.2
_LEAST_REACH = 0.2  # of the level, in units of the spread, and of the log of the spread


def _level_and_spread(deviations: Array, coverage: Array) -> Array:
    """Return each patient's mean and log root mean square. A missing value deviates by 0."""
    counts = coverage * deviations.shape[1]
    squares = np.einsum("ij,ij->i", deviations, deviations, dtype=np.float64) / counts
    level = deviations.sum(axis=1, dtype=np.float64) / counts
    return np.column_stack([level, 0.5 * np.log(squares + 1e-12)])


def fit_scale_limits(deviations: Array, coverage: Array) -> Array:
    """Return the lowest, the usual and the highest (rows) level and log spread (columns)."""
    signs = _level_and_spread(deviations, coverage)
    lowest, low, usual, high, highest = np.quantile(signs, [0.005, 0.16, 0.5, 0.84, 0.995], axis=0)
    reach = np.maximum(
        _LIMIT * np.array([usual - low, high - usual]),
        _BEYOND_EXTREMES * np.array([usual - lowest, highest - usual]),
    ).clip(min=_LEAST_REACH * np.array([np.exp(usual[1]), 1]))
    reach *= 1 + 10 / len(signs) if len(signs) >= _LEAST_PATIENTS else 3
    return np.array([usual - reach[0], usual, usual + reach[1]])


def is_off_scale(deviations: Array, coverage: Array, limits: Array) -> Array:
    """Mark the patients past the limits, which widen for those who lack features."""
    gaps = _level_and_spread(deviations, coverage) - limits[1]
    reach = np.where(gaps < 0, limits[1] - limits[0], limits[2] - limits[1])
    sampling = (1 / coverage[:, None] - 1) / deviations.shape[1] * [np.exp(2 * limits[1, 1]), 1]
    return (gaps**2 > reach**2 + _LIMIT**2 * sampling).any(axis=1)
