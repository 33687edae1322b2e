"""A tower's first layer in closed form, at the principal axes of its weighted features."""

import torch
from torch import Tensor
from torch.nn import functional

from .._utils.arrays import block_slices
from .principal import principal_axes
from .recipe import Recipe
from .stack import Layer, evenly

_MOST_PATIENTS = 16384  # more would hardly move the axes
_CORRELATED_PATIENTS = 512
_REFERENCE_FEATURES = 3000
_CONSTANT_SD = 1e-6


def _redundancy(centred: Tensor) -> Tensor:
    """Count each feature's near-copies, itself included: the sum of its correlations ** 4."""
    patients = centred[:: evenly(len(centred), _CORRELATED_PATIENTS)]
    unit = functional.normalize(patients - patients.mean(0), dim=0)
    step = evenly(unit.shape[1], _REFERENCE_FEATURES)
    references = unit[:, ::step].contiguous()
    sums = torch.cat(
        [
            (unit[:, block].mT @ references).square_().square_().sum(1)
            for block in block_slices(unit.shape[1], 2 * references.shape[1])
        ]
    )
    sums[::step] -= references.square().sum(0) ** 4
    return 1 + step * sums.clamp(min=0)


def _feature_weights(centred: Tensor, variability: Tensor, recipe: Recipe) -> Tensor:
    """Standardise, favour features that varied much, and let a block of copies count for few."""
    sd = centred.square().mean(0).sqrt()
    weights = torch.where(sd > _CONSTANT_SD, 1 / sd, 0)
    weights *= (variability / variability.max()) ** recipe.variability_power
    if recipe.redundancy_power:
        weights /= _redundancy(centred) ** recipe.redundancy_power
    return weights


def first_layer(values: Tensor, variability: Tensor, recipe: Recipe) -> Layer:
    """Build the layer whose units are principal scores, with each sd raised to a power.

    `variability` is each feature's scale before it was normalised. The units' variances add up to
    their number, so modalities weigh the same; units that the patients cannot support stay at
    zero. The decoder is the regression of the values on the units.
    """
    values, size = values[:: evenly(len(values), _MOST_PATIENTS)], recipe.n_axes
    pivot = values.median(0).values if recipe.squash else None
    sensed = values.clone() if pivot is None else (values - pivot).tanh_()
    centre = sensed.mean(0)
    weights = _feature_weights(sensed.sub_(centre), variability, recipe)
    axes = principal_axes(sensed.mul_(weights), min(size, max(2, len(values) // 4)))
    spread = axes.sd**recipe.axis_power
    spread *= size**0.5 / spread.norm()
    projection = axes.directions * (spread / axes.sd)[:, None]
    decoder = (projection @ sensed.mT) @ (values - values.mean(0)) / len(values)
    weight, decoder, spread = (
        functional.pad(rows, (0, 0, 0, size - len(rows)))[None]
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
