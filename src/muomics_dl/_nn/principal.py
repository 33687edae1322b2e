"""Principal axes, by whichever route suits the shape of the values."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from .._utils.arrays import Array, block_slices
from .._utils.seeds import stream

_LARGEST_EXACT = 1200  # beyond this side, an eigendecomposition costs more than iterating
_ITERATIONS = 6
_NEGLIGIBLE_SD = 1e-3  # of the leading axis's; single precision resolves no less


class PrincipalAxes(NamedTuple):
    """A centre (features), unit directions (axes, features) and the sd along each."""

    centre: Array
    directions: Array
    sd: Array


def _leading(square: Array, count: int) -> tuple[Array, Array]:
    """Return a symmetric matrix's largest eigenvalues, and their eigenvectors in rows."""
    wanted = max(0, len(square) - count), len(square) - 1
    eigenvalues, vectors = linalg.eigh(square, subset_by_index=wanted)
    return eigenvalues[::-1].clip(min=0), vectors.T[::-1].copy()


def _times_scatter(values: Array, centre: Array, basis: Array | None) -> Array:
    """Multiply the rows of `basis` by the scatter matrix, a block of patients at a time."""
    product = np.zeros((len(centre if basis is None else basis), len(centre)), values.dtype)
    for rows in block_slices(*values.shape):
        block = values[rows] - centre
        product += (block.T if basis is None else basis @ block.T) @ block
    return product


def _by_iteration(values: Array, centre: Array, count: int) -> tuple[Array, Array]:
    """Subspace iteration (Halko et al. 2011), in time linear in patients and in features."""
    start = stream(0, "principal axes").standard_normal((2 * count + 10, len(centre)))
    product = start.astype(values.dtype)
    for _ in range(_ITERATIONS):
        basis = np.linalg.qr(product.T).Q.T
        product = _times_scatter(values, centre, basis)
    squares, rotation = _leading(product @ basis.T, count)
    return squares, rotation @ basis


def principal_axes(values: Array, count: int) -> PrincipalAxes:
    """Find up to `count` leading axes of (patients, features) values; fewer at a lower rank."""
    patients, features = values.shape
    centre = values.mean(0)
    if min(patients, features) > max(_LARGEST_EXACT, 4 * count):
        squares, directions = _by_iteration(values, centre, count)
    elif features <= patients:
        squares, directions = _leading(_times_scatter(values, centre, None), count)
    else:
        centred = values - centre
        squares, scores = _leading(centred @ centred.T, count)
        directions = scores @ centred
    sd = np.sqrt(squares / patients)
    real = sd > _NEGLIGIBLE_SD * sd[0]
    directions = directions[real] / np.linalg.norm(directions[real], axis=1, keepdims=True)
    largest = np.take_along_axis(directions, np.abs(directions).argmax(1, keepdims=True), 1)
    return PrincipalAxes(centre, directions * np.sign(largest), sd[real])
