"""A tower's first layer in closed form, at the principal axes of its weighted features."""

import numpy as np

from .._utils.arrays import Array, block_slices
from .principal import principal_axes
from .settings import NetworkSettings
from .stack import Layer, evenly

_MOST_PATIENTS = 16384  # more would hardly move the axes
_CORRELATED_PATIENTS = 512
_REFERENCE_FEATURES = 3000
_CONSTANT_SD = 1e-6


def _redundancy(centred: Array) -> Array:
    """Count each feature's near-copies, itself included: the sum of its correlations ** 4."""
    patients = centred[:: evenly(len(centred), _CORRELATED_PATIENTS)]
    unit = patients - patients.mean(0)
    unit /= np.linalg.norm(unit, axis=0).clip(min=1e-12)
    step = evenly(unit.shape[1], _REFERENCE_FEATURES)
    references = np.ascontiguousarray(unit[:, ::step])
    blocks = block_slices(unit.shape[1], 2 * references.shape[1])
    squares = (np.square(unit[:, block].T @ references) for block in blocks)
    sums = np.concatenate([np.vecdot(block, block) for block in squares])
    sums[::step] -= np.square(references).sum(0) ** 4
    return 1 + step * sums.clip(min=0)


def _feature_weights(centred: Array, variability: Array, settings: NetworkSettings) -> Array:
    """Standardise, favour features that varied much, and let a block of copies count for few."""
    sd = np.sqrt(np.square(centred).mean(0))
    weights = (sd > _CONSTANT_SD) / sd.clip(min=_CONSTANT_SD)
    weights *= (variability / variability.max()) ** settings.variability_power
    if settings.redundancy_power:
        weights /= _redundancy(centred) ** settings.redundancy_power
    return weights


def first_layer(values: Array, variability: Array, settings: NetworkSettings) -> Layer:
    """Build the layer whose units are principal scores, with each sd raised to a power.

    `variability` is each feature's scale before it was normalised. The units' variances add up to
    their number, so modalities weigh the same; units that the patients cannot support stay at
    zero. The decoder is the regression of the values on the units.
    """
    values, size = values[:: evenly(len(values), _MOST_PATIENTS)], settings.n_axes
    pivot = np.sort(values, axis=0)[(len(values) - 1) // 2].copy() if settings.squash else None
    squashed = values.copy() if pivot is None else np.tanh(values - pivot)
    centre = squashed.mean(0)
    squashed -= centre
    weights = _feature_weights(squashed, variability, settings)
    squashed *= weights
    axes = principal_axes(squashed, min(size, max(2, len(values) // 4)))
    spread = axes.sd**settings.axis_power
    spread *= size**0.5 / np.linalg.norm(spread)
    projection = axes.directions * (spread / axes.sd)[:, None]
    decoder = (projection @ squashed.T) @ (values - values.mean(0)) / len(values)
    weight, decoder, spread = (
        np.pad(rows, ((0, size - len(rows)), (0, 0)))[None]
        for rows in (projection * weights, decoder / spread[:, None] ** 2, spread[:, None])
    )
    return Layer(
        weight=weight,
        hidden_bias=-(weight @ centre)[None],
        visible_bias=values.mean(0)[None, None],
        hidden="linear",
        visible="linear",
        decoder=decoder,
        spread=spread.mT,
        pivot=None if pivot is None else pivot[None, None],
    )
