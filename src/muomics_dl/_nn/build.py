"""Building a stack that is ready to train."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from .._utils.seeds import stream
from .principal import principal_axes, principal_layer
from .recipe import Member, Recipe
from .stack import Cohort, Layer, Stack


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


def _principal_layers(mod: str, folds: Sequence[Cohort], members: Sequence[Member]) -> Layer:
    recipe = members[0].recipe
    layers = [
        principal_layer(
            principal_axes(fold.assays[mod].values, recipe.n_axes), recipe.n_axes, recipe.axis_power
        )
        for fold in folds
    ]
    if len(layers) == 1:
        return layers[0]
    chosen = [layers[member.fold].tensors() for member in members]
    return replace(layers[0], **{name: torch.cat([x[name] for x in chosen]) for name in chosen[0]})


def _joint_units(recipe: Recipe, below: str) -> list[str]:
    units = [below, *[recipe.activation] * len(recipe.joint_layers)]
    if recipe.activation != "sigmoid":
        units[-1] = "linear"  # the code itself is unbounded
    return units


def build(folds: Sequence[Cohort], members: Sequence[Member], visible: Mapping[str, str]) -> Stack:
    """Set the closed-form layers and draw the others. `visible` is each modality's kind of unit."""
    recipe = members[0].recipe
    towers, absent = {}, {}
    for mod, (values, _) in folds[0].assays.items():
        fixed = [_principal_layers(mod, folds, members)] if recipe.n_axes else []
        sizes = [recipe.n_axes or values.shape[1], *recipe.tower_sizes(mod, values.shape[1])]
        units = ["linear" if fixed else visible[mod], *[recipe.activation] * (len(sizes) - 1)]
        towers[mod] = fixed + _random_layers(mod, members, sizes, units, values)
        absent[mod] = values.new_zeros(
            len(members) if len(sizes) > 1 else len(fixed[0].weight), 1, sizes[-1]
        )
    sizes = [sum(code.shape[2] for code in absent.values()), *recipe.joint_layers]
    joint = _random_layers("joint", members, sizes, _joint_units(recipe, units[-1]), values)
    return Stack(towers, joint, absent)
