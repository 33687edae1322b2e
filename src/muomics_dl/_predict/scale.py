"""Whether a patient's values are on the training cohort's scale.

Other units move all of a patient's normalised values one way. Another platform changes how widely
they spread, and another logarithm tilts abundant features against scarce ones. Biology does little
of any of these.
"""

import numpy as np

from .._normalize.scaler import Scaler
from .._utils.arrays import Array
from .rule import SMALLEST_MEAN

_LEAST_PATIENTS = 10
_LIMIT = 4.0  # robust sd
_BEYOND_EXTREMES, _BEYOND_ANY_GROUP = 1.2, 2.5
_LEAST_REACH = (
    0.2  # of the level and the tilt, in units of the spread, and of the log of the spread
)


def _signs(deviations: Array, coverage: Array, scaler: Scaler) -> Array:
    """Return each patient's level, log spread and tilt. A missing value deviates by 0."""
    center, scale = scaler.fitted[["center", "scale"]].to_numpy(np.float64).T
    abundance = np.tanh((center - np.median(center)) / scale / 3)
    abundance /= np.sqrt(np.mean(abundance**2)) + 1e-12
    counts = coverage * deviations.shape[1]
    squares = np.einsum("ij,ij->i", deviations, deviations, dtype=np.float64) / counts
    level = deviations.sum(axis=1, dtype=np.float64) / counts
    tilt = np.einsum("ij,j->i", deviations, abundance) / counts
    return np.column_stack([level, 0.5 * np.log(squares + 1e-12), tilt])


def _units(usual: Array) -> Array:
    return np.exp(usual[1] * np.array([1, 0, 1]))


def fit_scale_limits(deviations: Array, coverage: Array, scaler: Scaler, labels: Array) -> Array:
    """Return the lowest, the usual and the highest (rows) of each sign (columns)."""
    signs = _signs(deviations, coverage, scaler)
    lowest, low, usual, high, highest = np.quantile(signs, [0.005, 0.16, 0.5, 0.84, 0.995], axis=0)
    reach = np.maximum(
        _LIMIT * np.array([usual - low, high - usual]),
        _BEYOND_EXTREMES * np.array([usual - lowest, highest - usual]),
    ).clip(min=_LEAST_REACH * _units(usual))
    for group in np.flatnonzero(np.bincount(labels[labels >= 0]) >= SMALLEST_MEAN):
        gap = np.median(signs[labels == group], axis=0) - usual
        reach = np.maximum(reach, _BEYOND_ANY_GROUP * np.array([-gap, gap]))
    reach *= 1 + 10 / len(signs) if len(signs) >= _LEAST_PATIENTS else 3
    return np.array([usual - reach[0], usual, usual + reach[1]])


def scale_distances(deviations: Array, coverage: Array, scaler: Scaler, limits: Array) -> Array:
    """Pool the signs into a distance that is 1 at any one limit; missing features widen those."""
    gaps = _signs(deviations, coverage, scaler) - limits[1]
    reach = np.where(gaps < 0, limits[1] - limits[0], limits[2] - limits[1])
    sampling = (1 / coverage[:, None] - 1) / deviations.shape[1] * _units(limits[1]) ** 2
    return np.sqrt((gaps**2 / (reach**2 + _LIMIT**2 * sampling)).sum(axis=1))
