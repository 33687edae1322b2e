"""Principal axes, by whichever route suits the shape of the values."""

from typing import NamedTuple

import torch
from torch import Tensor

from .._utils.arrays import block_slices
from .._utils.seeds import stream

_LARGEST_EXACT = 1200  # beyond this side, an eigendecomposition costs more than iterating
_ITERATIONS = 6
_NEGLIGIBLE_SD = 1e-3  # of the leading axis's; single precision resolves no less


class Axes(NamedTuple):
    """A centre (features), unit directions (axes, features) and the sd along each."""

    centre: Tensor
    directions: Tensor
    sd: Tensor


def _leading(square: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Return a symmetric matrix's largest eigenvalues, and their eigenvectors in rows."""
    eigenvalues, vectors = torch.linalg.eigh(square.double())
    eigenvalues, vectors = eigenvalues.flip(0)[:count], vectors.flip(1)[:, :count]
    return eigenvalues.clamp(min=0).to(square.dtype), vectors.mT.to(square.dtype)


def _times_scatter(values: Tensor, centre: Tensor, basis: Tensor | None) -> Tensor:
    """Multiply the rows of `basis` by the scatter matrix, a block of patients at a time."""
    product = values.new_zeros(len(centre if basis is None else basis), len(centre))
    for rows in block_slices(*values.shape):
        block = values[rows] - centre
        product.addmm_(block.mT if basis is None else basis @ block.mT, block)
    return product


def _by_iteration(values: Tensor, centre: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Subspace iteration (Halko et al. 2011), in time linear in patients and in features."""
    start = stream(0, "principal axes").standard_normal((2 * count + 10, len(centre)))
    product = values.new_tensor(start)
    for _ in range(_ITERATIONS):
        basis = torch.linalg.qr(product.mT).Q.mT
        product = _times_scatter(values, centre, basis)
    squares, rotation = _leading(product @ basis.mT, count)
    return squares, rotation @ basis


def principal_axes(values: Tensor, count: int) -> Axes:
    """Find up to `count` leading axes of (patients, features) values; fewer at a lower rank."""
    patients, features = values.shape
    centre = values.mean(0)
    if min(patients, features) > max(_LARGEST_EXACT, 4 * count):
        squares, directions = _by_iteration(values, centre, count)
    elif features <= patients:
        squares, directions = _leading(_times_scatter(values, centre, None), count)
    else:
        centred = values - centre
        squares, scores = _leading(centred @ centred.mT, count)
        directions = torch.nn.functional.normalize(scores @ centred, dim=1)
    sd = (squares / patients).sqrt()
    real = sd > _NEGLIGIBLE_SD * sd[0]
    directions = directions[real]
    signs = directions.gather(1, directions.abs().argmax(1, keepdim=True)).sign()
    return Axes(centre, directions * signs, sd[real])
