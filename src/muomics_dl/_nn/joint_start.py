"""Joint layers that start at the optimum of the linear denoising problem.

That optimum has a closed form once the noise is marginalised (Chen et al. 2012). Training then
only has to add what is not linear, and members end up near one another whatever their seed.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor

from .._utils.seeds import stream
from .principal import principal_axes
from .recipe import Recipe
from .stack import Layer


class Optimum(NamedTuple):
    """Maps (rank, inputs) from tower codes to scores and back, and the scores' total variance."""

    encoder: Tensor
    decoder: Tensor
    variance: float


def penalty(codes: Sequence[Tensor], ridge: float) -> Tensor:
    """Return the ridge for codes (..., patients, units). It fades as patients are added."""
    power = torch.stack([part.square().sum((-2, -1)) for part in codes]).sum(0)
    return ridge * power / codes[0].shape[-2] ** 2


def linear_optimum(codes: Tensor, rows: Mapping[str, Tensor], recipe: Recipe) -> Optimum:
    """Solve for tower codes (patients, inputs), which are zero outside each modality's `rows`."""
    kept = 1 - recipe.modality_dropout if len(rows) > 1 else 1.0
    tower = torch.arange(codes.shape[1], device=codes.device) // recipe.n_axes
    inflation = torch.where(tower[:, None] == tower, 1 / kept, 1.0)
    ridge = penalty([codes], recipe.ridge) * torch.eye(codes.shape[1], device=codes.device)
    columns = []
    for place, own in enumerate(rows.values()):
        gram = (codes[own].mT @ codes[own]).double() / len(own)
        columns.append(torch.linalg.solve(gram * inflation + ridge, gram[:, tower == place]) / kept)
    solution = torch.cat(columns, 1).to(codes.dtype)
    axes = principal_axes(codes @ solution, min(*recipe.joint_layers, max(2, len(codes) // 2)))
    return Optimum(axes.directions @ solution.mT, axes.directions, float(axes.sd.square().sum()))


def joint_layers(optimum: Optimum, units: Sequence[str], recipe: Recipe, seed: int) -> list[Layer]:
    """Lay the optimum out over one member's layers, which reproduce it while tanh is linear.

    A tanh level holds the scores in a random basis of its own, at a small gain.
    """
    rank, like = len(optimum.encoder), optimum.encoder
    # For each level: the maps from the level to the scores and back, on the way up and down.
    levels = [(optimum.encoder, optimum.decoder)]
    for depth, size in enumerate(recipe.joint_layers, 1):
        basis, gain = torch.eye(rank, size).to(like), 1.0
        if units[depth] != "linear":
            draws = stream(seed, "joint", depth, "start").standard_normal((size, rank))
            basis = torch.linalg.qr(like.new_tensor(draws)).Q.mT
            gain = recipe.start_gain * (size / optimum.variance) ** 0.5
        levels.append((basis / gain, basis * gain))
    return [
        Layer(
            weight=(write.mT @ read_below)[None],
            hidden_bias=like.new_zeros(1, 1, write.shape[1]),
            visible_bias=like.new_zeros(1, 1, write_below.shape[1]),
            hidden=hidden,
            visible=visible,
            decoder=(read.mT @ write_below)[None],
        )
        for ((read_below, write_below), (read, write)), (visible, hidden) in zip(
            pairwise(levels), pairwise(units), strict=True
        )
    ]
