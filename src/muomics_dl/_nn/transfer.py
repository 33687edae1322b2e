"""Adapting a trained stack to another cohort's features, before it is trained further."""

from collections.abc import Mapping
from dataclasses import replace

import torch
from torch import Tensor

from .._utils.seeds import stream
from .first_layer import first_layer
from .recipe import Recipe
from .stack import BLOCK_PATIENTS, Layer, Stack, evenly

_REMEMBERED_PATIENTS = 100


def _narrowed(layer: Layer, kept: Tensor, usual: Tensor) -> Layer:
    """Drop visible units, as if they always had their usual values (members, 1, units)."""
    return replace(
        layer,
        weight=layer.weight[:, :, kept],
        hidden_bias=layer.hidden_bias
        + layer.sense(usual)[:, :, ~kept] @ layer.weight[:, :, ~kept].mT,
        visible_bias=layer.visible_bias[:, :, kept],
        decoder=None if layer.decoder is None else layer.decoder[:, :, kept],
        pivot=None if layer.pivot is None else layer.pivot[:, :, kept],
    )


def narrowed(stack: Stack, kept: Mapping[str, Tensor], means: Mapping[str, Tensor]) -> Stack:
    """Copy a stack for the modalities in `kept`, and the features marked there."""
    towers = {
        mod: [_narrowed(tower[0], kept[mod], means[mod][None, None]), *tower[1:]]
        for mod, tower in stack.towers.items()
        if mod in kept
    }
    joint = list(stack.joint)
    if joint:
        codes = [stack.absent[mod].expand(stack.n_members, -1, -1) for mod in stack.towers]
        stays = torch.tensor([mod in kept for mod in stack.towers])
        units = stays.repeat_interleave(torch.tensor([code.shape[2] for code in codes]))
        joint[0] = _narrowed(joint[0], units, torch.cat(codes, 2))
    return Stack(towers, joint, {mod: stack.absent[mod] for mod in towers}).map(torch.clone)


def updated_first_layer(layer: Layer, values: Tensor, variability: Tensor, recipe: Recipe) -> Layer:
    """Find the axes again, from new values and from imagined patients of the first cohort.

    The new units are rotated to agree with the old, which the layers above have learned to read.
    """
    assert layer.spread is not None
    draws = stream(0, "imagined patients").standard_normal((_REMEMBERED_PATIENTS, layer.size))
    imagined = layer.decode(values.new_tensor(draws) * layer.spread)[0]
    pooled = torch.cat([values, imagined])
    fresh = first_layer(pooled, variability, recipe)
    sample = pooled[:: evenly(len(pooled), BLOCK_PATIENTS)]
    left, _, right = torch.linalg.svd(layer.encode(sample).mT @ fresh.encode(sample))
    rotation = left @ right
    assert fresh.spread is not None
    return replace(
        fresh,
        weight=rotation @ fresh.weight,
        hidden_bias=fresh.hidden_bias @ rotation.mT,
        decoder=rotation @ fresh.decoding_weight,
        spread=(fresh.spread.square() @ rotation.square().mT).sqrt(),
    )
