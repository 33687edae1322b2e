"""Building a stack that is ready to train."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._utils.seeds import stream
from .first_layer import first_layer
from .joint_start import joint_layers, linear_optimum
from .recipe import Member, Recipe
from .stack import BLOCK_PATIENTS, Cohort, Layer, Stack


def _random_layer(
    name: str,
    members: Sequence[Member],
    shape: tuple[int, int],
    units: tuple[str, str],
    like: Tensor,
) -> Layer:
    """Draw weights within the bounds of Glorot and Bengio (2010); biases start at zero."""
    bound = (6 / sum(shape)) ** 0.5 * (4 if units == ("sigmoid", "sigmoid") else 1)
    draws = {
        seed: torch.from_numpy(stream(seed, name, "start").random(shape, np.float32))
        for seed in {member.seed for member in members}
    }
    weight = torch.stack([draws[member.seed] for member in members]).to(like)
    hidden_bias, visible_bias = (like.new_zeros(len(members), 1, size) for size in shape)
    return Layer(weight.sub_(0.5).mul_(2 * bound), hidden_bias, visible_bias, *units)


def _random_layers(
    name: str, members: Sequence[Member], sizes: Sequence[int], units: Sequence[str], like: Tensor
) -> list[Layer]:
    """Build the layers between levels, given the size and the kind of unit of each level."""
    return [
        _random_layer(
            f"{name} {top}",
            members,
            (sizes[top], sizes[top - 1]),
            (units[top], units[top - 1]),
            like,
        )
        for top in range(1, len(sizes))
    ]


def _together(layers: Sequence[Layer]) -> Layer:
    """Join layers along the member axis."""
    parts = [layer.tensors() for layer in layers]
    joined: dict[str, Any] = {name: torch.cat([x[name] for x in parts]) for name in parts[0]}
    return replace(layers[0], **joined)


def _closed_form_towers(fold: Cohort, recipe: Recipe) -> Stack:
    towers = {
        mod: [first_layer(assay.values, fold.variability[mod], recipe)]
        for mod, assay in fold.assays.items()
    }
    absent = {mod: torch.zeros_like(tower[0].hidden_bias) for mod, tower in towers.items()}
    return Stack(towers, [], absent)


def _optimal_joint(
    bases: Sequence[Stack], folds: Sequence[Cohort], members: Sequence[Member]
) -> list[Layer]:
    recipe, optima = members[0].recipe, []
    for base, fold in zip(bases, folds, strict=True):
        codes = torch.cat([base.tower_codes(part)[0] for part in fold.blocks(BLOCK_PATIENTS)])
        rows = {mod: assay.rows for mod, assay in fold.assays.items()}
        optima.append(linear_optimum(codes, rows, recipe))
    units = _joint_units(recipe, "linear")
    stacks = [joint_layers(optima[x.fold], units, recipe, x.seed) for x in members]
    return [_together(layers) for layers in zip(*stacks, strict=True)]


def _joint_units(recipe: Recipe, below: str) -> list[str]:
    units = [below, *[recipe.activation] * len(recipe.joint_layers)]
    if recipe.activation != "sigmoid":
        units[-1] = "linear"  # the code itself is unbounded
    return units


def build(folds: Sequence[Cohort], members: Sequence[Member], visible: Mapping[str, str]) -> Stack:
    """Set the closed-form layers and draw the others. `visible` is each modality's kind of unit."""
    recipe = members[0].recipe
    bases = [_closed_form_towers(fold, recipe) for fold in folds] if recipe.n_axes else []
    # Members of one fold share its closed-form layers.
    chosen = [bases[member.fold] for member in members] if len(bases) > 1 else bases
    towers, absent = {}, {}
    for mod, (values, _) in folds[0].assays.items():
        fixed = [_together([base.towers[mod][0] for base in chosen])] if bases else []
        sizes = [recipe.n_axes or values.shape[1], *recipe.tower_sizes(mod, values.shape[1])]
        units = ["linear" if fixed else visible[mod], *[recipe.activation] * (len(sizes) - 1)]
        towers[mod] = fixed + _random_layers(mod, members, sizes, units, values)
        absent[mod] = torch.zeros_like(towers[mod][-1].hidden_bias)
    if recipe.starts_at_optimum:
        return Stack(towers, _optimal_joint(bases, folds, members), absent)
    sizes = [sum(code.shape[2] for code in absent.values()), *recipe.joint_layers]
    joint = _random_layers("joint", members, sizes, _joint_units(recipe, units[-1]), values)
    return Stack(towers, joint, absent)
