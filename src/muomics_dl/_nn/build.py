"""Building a stack that is ready to train."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import DTypeLike

from .._utils.seeds import stream
from .joint_start import joint_layers, linear_optimum
from .settings import Member, NetworkSettings
from .stack import BLOCK_PATIENTS, Cohort, Layer, Stack, Unit, Values
from .towers import closed_form_towers


def _random_layers(
    name: str, seeds: Sequence[int], sizes: Sequence[int], units: Sequence[Unit], dtype: DTypeLike
) -> list[Layer]:
    """Draw the layers between levels, within the bounds of Glorot and Bengio (2010)."""
    layers = []
    for top in range(1, len(sizes)):
        shape, kinds = (sizes[top], sizes[top - 1]), (units[top], units[top - 1])
        draws = {x: stream(x, f"{name} {top}", "start").random(shape, np.float32) for x in {*seeds}}
        weight = np.stack([draws[seed] for seed in seeds], dtype=dtype)
        weight -= 0.5
        weight *= 2 * (6 / sum(shape)) ** 0.5 * (4 if kinds == ("sigmoid", "sigmoid") else 1)
        hidden_bias, visible_bias = (np.zeros((len(seeds), 1, size), dtype) for size in shape)
        layers.append(Layer(weight, hidden_bias, visible_bias, *kinds))
    return layers


def _together(layers: Sequence[Layer]) -> Layer:
    """Join layers along the member axis."""
    parts = [layer.arrays() for layer in layers]
    joined: dict[str, Values] = {x: np.concatenate([part[x] for part in parts]) for x in parts[0]}
    return replace(layers[0], **joined)


def _optimal_joint(
    bases: Sequence[Stack], folds: Sequence[Cohort], members: Sequence[Member]
) -> list[Layer]:
    settings, optima = members[0].settings, []
    for base, fold in zip(bases, folds, strict=True):
        tops = np.concatenate([base.tower_tops(part)[0] for part in fold.blocks(BLOCK_PATIENTS)])
        rows = {mod: modality.rows for mod, modality in fold.modalities.items()}
        optima.append(linear_optimum(tops, rows, settings))
    units = _joint_units(settings, "linear")
    stacks = [joint_layers(optima[x.fold], units, settings, x.number) for x in members]
    return [_together(layers) for layers in zip(*stacks, strict=True)]


def _joint_units(settings: NetworkSettings, below: Unit) -> list[Unit]:
    units: list[Unit] = [below, *[settings.activation] * len(settings.joint_layers)]
    if settings.activation != "sigmoid":
        units[-1] = "linear"  # the top layer is unbounded
    return units


def build(folds: Sequence[Cohort], members: Sequence[Member], visible: Mapping[str, Unit]) -> Stack:
    """Set the closed-form layers and draw the others. `visible` is each modality's kind of unit."""
    settings, seeds = members[0].settings, [member.seed for member in members]
    bases = [closed_form_towers(fold, settings) for fold in folds] if settings.n_axes else []
    # Members of one fold share its closed-form layers.
    chosen = [bases[member.fold] for member in members] if len(bases) > 1 else bases
    towers, absent = {}, {}
    for mod, (values, _) in folds[0].modalities.items():
        fixed = [_together([base.towers[mod][0] for base in chosen])] if bases else []
        sizes = [settings.n_axes or values.shape[1], *settings.tower_sizes(mod, values.shape[1])]
        if settings.weigh_modalities and not fixed:
            # Trained units have no set variance, so a modality that counts for less gets fewer.
            sizes[-1] = max(1, round(sizes[-1] * folds[0].weights.get(mod, 1)))
        units: list[Unit] = ["linear" if fixed else visible[mod]]
        units += [settings.activation] * (len(sizes) - 1)
        towers[mod] = fixed + _random_layers(mod, seeds, sizes, units, values.dtype)
        absent[mod] = np.zeros_like(towers[mod][-1].hidden_bias)
    if settings.starts_at_optimum:
        return Stack(towers, _optimal_joint(bases, folds, members), absent)
    sizes = [sum(top.shape[2] for top in absent.values()), *settings.joint_layers]
    joint = _random_layers("joint", seeds, sizes, _joint_units(settings, units[-1]), values.dtype)
    return Stack(towers, joint, absent)
