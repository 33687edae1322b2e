"""A modality's features as its first layer sees them, and how much each one counts."""

from typing import NamedTuple

import numpy as np

from .._utils.arrays import Array, block_slices
from .settings import NetworkSettings
from .stack import evenly

_CORRELATED_PATIENTS = 320
_REFERENCE_FEATURES = 1500
_CONSTANT_SD = 1e-6
_MOST_AUTOCORRELATION = 0.9


class Standardized(NamedTuple):
    """Values ``(tanh(x - pivot) - centre) * scale``, with no tanh where there is no pivot."""

    values: Array
    pivot: Array | None
    centre: Array
    scale: Array


def standardized(values: Array, *, squash: bool) -> Standardized:
    """Squash each feature around its median, and give it mean 0 and sd 1; a constant stays at 0."""
    pivot = np.sort(values, axis=0)[(len(values) - 1) // 2].copy() if squash else None
    result = values.copy() if pivot is None else np.tanh(values - pivot)
    centre = result.mean(0)
    result -= centre
    sd = np.sqrt(_mean_products(result, result))
    scale = (sd > _CONSTANT_SD) / sd.clip(min=_CONSTANT_SD)
    result *= scale
    return Standardized(result, pivot, centre, scale)


def _mean_products(first: Array, second: Array) -> Array:
    return np.einsum("ij,ij->j", first, second) / len(first)


def redundancy(values: Array) -> Array:
    """Count each feature's near-copies, itself included: the sum of its correlations ** 4."""
    patients = values[:: evenly(len(values), _CORRELATED_PATIENTS)]
    unit = standardized(patients, squash=False).values / len(patients) ** 0.5
    step = evenly(unit.shape[1], _REFERENCE_FEATURES)
    references = np.ascontiguousarray(unit[:, ::step])
    blocks = block_slices(unit.shape[1], 4 * references.shape[1])
    squares = (np.square(unit[:, block].T @ references) for block in blocks)
    sums = np.concatenate([np.vecdot(block, block) for block in squares])
    sums[::step] -= np.square(references).sum(0) ** 4
    return 1 + step * sums.clip(min=0)


def bimodality(values: Array) -> Array:
    """Return 1 / (kurtosis - skewness ** 2): a third for a Gaussian, and 1 for two points.

    Unlike the kurtosis alone, it is high for a small group apart as well as for two halves.
    """
    scores = standardized(values, squash=False).values
    squares = np.square(scores)
    return 1 / (_mean_products(squares, squares) - _mean_products(squares, scores) ** 2).clip(min=1)


def feature_weights(
    values: Array, features: Standardized, variability: Array, settings: NetworkSettings
) -> Array:
    """Favour features that varied much or that split the patients; let near-copies count for few.

    `variability` is each feature's scale before it was normalised.
    """
    weights = (variability / variability.max()) ** settings.variability_power
    if settings.bimodality_power:
        weights = weights * bimodality(values) ** settings.bimodality_power
    if settings.redundancy_power:
        weights = weights / redundancy(features.values) ** settings.redundancy_power
    return weights.astype(values.dtype)


def neighbour_weights(standard: Array, among_neighbours: Array) -> Array:
    """Favour features in which a patient's neighbours resemble them: 1 / (1 - autocorrelation).

    This is the inverse of the Laplacian score (He et al. 2005).
    """
    return 1 / (1 - _mean_products(standard, among_neighbours).clip(0, _MOST_AUTOCORRELATION))
