"""Adapting a trained stack to another cohort's features, before it is trained further."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from .._utils.arrays import Array
from .._utils.seeds import stream
from .stack import Cohort, Layer, Modality, Stack, decode, side_by_side

_N_SYNTHETIC = 100


def _narrowed(layer: Layer, kept: Array, usual: Array) -> Layer:
    """Drop visible units, as if they always had their usual values (members, 1, units)."""
    lost = layer.squashed(usual)[:, :, ~kept] @ layer.weight[:, :, ~kept].mT
    cut = {"weight", "visible_bias", "decoder", "pivot"}
    arrays = {name: values[:, :, kept] for name, values in layer.arrays().items() if name in cut}
    return replace(layer, hidden_bias=layer.hidden_bias + lost, **arrays)


def narrowed(stack: Stack, kept: Mapping[str, Array], means: Mapping[str, Array]) -> Stack:
    """Copy a stack for the modalities in `kept`, and the features marked there."""
    towers = {
        mod: [_narrowed(tower[0], kept[mod], means[mod][None, None]), *tower[1:]]
        for mod, tower in stack.towers.items()
        if mod in kept
    }
    joint = list(stack.joint)
    if joint:
        units = np.repeat([mod in kept for mod in stack.towers], stack.widths)
        joint[0] = _narrowed(joint[0], units, side_by_side([stack.absent[x] for x in stack.towers]))
    return Stack(towers, joint, {mod: stack.absent[mod] for mod in towers}).map(np.ndarray.copy)


def with_synthetic_patients(cohort: Cohort, stack: Stack) -> Cohort:
    """Add patients drawn from a stack of closed-form towers, to stand for its first cohort."""
    spread = side_by_side([tower[0].spread for tower in stack.towers.values()])
    draws = stream(0, "synthetic patients").standard_normal((1, _N_SYNTHETIC, spread.shape[2]))
    # Denoising brings out what the modalities had in common.
    tops = stack.denoised(draws.astype(spread.dtype) * spread).mean(0)
    tops = (tops - tops.mean(0)) / tops.std(0).clip(min=1e-12) * spread
    places = np.arange(_N_SYNTHETIC) + cohort.size
    modalities = {}
    for mod, top in stack.split(tops).items():
        values, rows = cohort.modalities[mod]
        synthetic = decode(stack.towers[mod], top)[0]
        modalities[mod] = Modality(np.vstack([values, synthetic]), np.r_[rows, places])
    return cohort._replace(size=cohort.size + _N_SYNTHETIC, modalities=modalities)
