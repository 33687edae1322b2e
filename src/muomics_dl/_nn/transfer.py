"""Adapting a trained stack to another cohort's features, before it is trained further."""

from collections.abc import Mapping
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional

from .._utils.seeds import stream
from .stack import Assay, Cohort, Layer, Stack, decode, encode, side_by_side

_IMAGINED = 100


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


def with_imagined_patients(cohort: Cohort, stack: Stack) -> Cohort:
    """Add patients drawn from a stack of closed-form towers, to stand for its first cohort."""
    spreads = [tower[0].spread for tower in stack.towers.values()]
    spread = side_by_side([own for own in spreads if own is not None])
    draws = stream(0, "imagined patients").standard_normal((1, _IMAGINED, spread.shape[2]))
    # Denoising brings out what the modalities had in common.
    codes = decode(stack.joint, encode(stack.joint, spread.new_tensor(draws) * spread)).mean(
        0, True
    )
    codes = functional.normalize(codes - codes.mean(1, True), dim=1) * spread * _IMAGINED**0.5
    places = torch.arange(_IMAGINED, device=codes.device) + cohort.size
    assays = {}
    for mod, code in stack.split(codes).items():
        values, rows = cohort.assays[mod]
        imagined = decode(stack.towers[mod], code)[0]
        assays[mod] = Assay(torch.cat([values, imagined]), torch.cat([rows, places]))
    return Cohort(cohort.size + _IMAGINED, assays, cohort.variability)
