"""Joint layers that start at the optimum of the linear denoising problem.

That optimum has a closed form once the noise is marginalised (Chen et al. 2012). Training then
only has to add what is not linear, and members end up near one another whatever their seed.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .._utils.arrays import Array
from .._utils.seeds import stream
from .principal import principal_axes
from .settings import NetworkSettings
from .stack import Layer, Unit, Values

_WIDE = 512  # units; for fewer, either way of solving is quick


class Optimum(NamedTuple):
    """Maps (rank, inputs) from tower tops to scores and back, and the scores' total variance."""

    encoder: Array
    decoder: Array
    variance: float


def penalty(tops: Values, ridge: float) -> Values:
    """Return the ridge for tower tops (..., patients, units). It fades as patients are added."""
    return ridge * (tops**2).sum((-2, -1)) / tops.shape[-2] ** 2


def linear_optimum(tops: Array, rows: Mapping[str, Array], settings: NetworkSettings) -> Optimum:
    """Solve for tower tops (patients, inputs), which are zero outside each modality's `rows`."""
    kept = 1 - settings.modality_dropout if len(rows) > 1 else 1.0
    ridge, width = float(penalty(tops, settings.ridge)), tops.shape[1]
    is_wide = ridge > 0 and width > max(len(tops), _WIDE)
    solve = solve_over_patients if is_wide else solve_over_units
    solution = np.empty((width, width), tops.dtype)
    # Modalities on the same patients share one system of equations.
    for patients in {x.tobytes(): x for x in rows.values()}.values():
        columns = np.repeat([np.array_equal(x, patients) for x in rows.values()], settings.n_axes)
        solution[:, columns] = solve(tops[patients], columns, settings.n_axes, kept, ridge) / kept
    axes = principal_axes(tops @ solution, min(*settings.joint_layers, max(2, len(tops) // 2)))
    return Optimum(axes.directions @ solution.T, axes.directions, float(axes.sd @ axes.sd))


def solve_over_units(tops: Array, columns: Array, n_axes: int, kept: float, ridge: float) -> Array:
    """Regress some columns on all of them, when each tower is shown with probability `kept`."""
    tower = np.arange(tops.shape[1]) // n_axes
    gram = tops.T @ tops / len(tops)
    inflated = gram * np.where(tower[:, None] == tower, 1 / kept, 1.0)
    return np.linalg.solve(inflated + ridge * np.eye(len(gram)), gram[:, columns])


def solve_over_patients(
    tops: Array, columns: Array, n_axes: int, kept: float, ridge: float
) -> Array:
    """Solve the same by Woodbury's identity, which is far cheaper with many modalities."""
    size = len(tops)
    towers = tops.T.reshape(-1, n_axes, size).astype(np.float64)
    blocks = (1 / kept - 1) * towers @ towers.mT / size + ridge * np.eye(n_axes)
    scaled = (np.linalg.inv(blocks) @ towers).reshape(-1, size)
    return scaled @ np.linalg.solve(size * np.eye(size) + tops @ scaled, tops[:, columns])


def joint_layers(
    optimum: Optimum, units: Sequence[Unit], settings: NetworkSettings, member: int
) -> list[Layer]:
    """Lay the optimum out over one member's layers, which reproduce it while tanh is linear.

    A tanh level holds the scores in a dense basis, which differs between members and not between
    seeds.
    """
    rank, dtype = len(optimum.encoder), optimum.encoder.dtype
    # For each level: the maps from the level to the scores and back, on the way up and down.
    levels = [(optimum.encoder, optimum.decoder)]
    for depth, size in enumerate(settings.joint_layers, 1):
        basis, gain = np.eye(rank, size, dtype=dtype), 1.0
        if units[depth] != "linear":
            draws = stream(member, "joint", depth, "start").standard_normal((size, rank))
            basis = np.linalg.qr(draws.astype(dtype)).Q.T
            gain = settings.start_gain * (size / optimum.variance) ** 0.5
        levels.append((basis / gain, basis * gain))
    return [
        Layer(
            weight=(write.T @ read_below)[None],
            hidden_bias=np.zeros((1, 1, write.shape[1]), dtype),
            visible_bias=np.zeros((1, 1, write_below.shape[1]), dtype),
            hidden=hidden,
            visible=visible,
            decoder=(read.T @ write_below)[None],
        )
        for ((read_below, write_below), (read, write)), (visible, hidden) in zip(
            pairwise(levels), pairwise(units), strict=True
        )
    ]
