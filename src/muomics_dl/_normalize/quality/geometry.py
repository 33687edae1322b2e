"""Nearest neighbours and principal axes of normalised samples, in time linear in their number."""

from collections.abc import Iterator

import numpy as np

from ..._utils.arrays import Array, block_slices

_EXACT_PATIENTS = 1500  # up to here, every pair is compared
_SKETCH_VALUES, _LEAST_WIDTH = 2**21, 384
_N_TREES = 3


class Samples:
    """One modality's samples as points. Of very many, features are first summed at random."""

    def __init__(self, values: Array) -> None:
        self._rng = np.random.default_rng(0)
        self.n_features = values.shape[1]
        width = max(_LEAST_WIDTH, _SKETCH_VALUES // len(values))
        if len(values) > _EXACT_PATIENTS and values.shape[1] > width:
            values = _sketch(values, width, self._rng)
        self.points = values - values.mean(axis=0)
        self._gram = self.points @ self.points.T if len(values) <= _EXACT_PATIENTS else None
        self.squares = np.einsum("ij,ij->i", self.points, self.points)

    def __len__(self) -> int:
        return len(self.points)

    def nearest(self, k: int) -> tuple[Array, Array]:
        """Return each sample's `k` nearest others and their distances, nearest first.

        Of very many samples, some neighbours are missed, though hardly ever a close one.
        """
        everyone = np.arange(len(self))
        if self._gram is not None:
            return self._closest(self._gram, everyone, everyone, k)
        found = np.empty((2, len(self), _N_TREES, k))
        for tree in range(_N_TREES):
            for rows in self._leaves(everyone):
                part = self.points[rows]
                found[:, rows, tree] = self._closest(part @ part.T, rows, rows, k)
        others, distances = found.reshape(2, len(self), -1)
        order = others.argsort(axis=1)
        others, distances = (np.take_along_axis(x, order, axis=1) for x in (others, distances))
        distances[:, 1:][np.diff(others) == 0] = np.inf
        best = distances.argsort(axis=1)[:, :k]
        others, distances = (np.take_along_axis(x, best, axis=1) for x in (others, distances))
        return others.astype(np.intp), distances

    def exact_distances(self, rows: Array, k: int) -> Array:
        """Return the distances from some samples to their `k` nearest among all."""
        everyone, distances = np.arange(len(self)), np.empty((len(rows), k))
        for run in block_slices(len(rows), len(self)):
            products = self.points[rows[run]] @ self.points.T
            distances[run] = self._closest(products, rows[run], everyone, k)[1]
        return distances

    def principal_axes(self, n_axes: int) -> tuple[Array, Array]:
        """Return the samples' scores on the leading axes, of variance one, and the axes' weight."""

        def times_gram(basis: Array) -> Array:
            return (
                self.points @ (self.points.T @ basis) if self._gram is None else self._gram @ basis
            )

        if len(self) <= 3 * n_axes:
            basis = np.eye(len(self), dtype=np.float32)
        else:  # subspace iteration
            basis = np.random.default_rng(0).standard_normal((len(self), n_axes + 10), np.float32)
            for _ in range(3):
                basis = _orthonormal(times_gram(basis))
        weights, turn = np.linalg.eigh((basis.T @ times_gram(basis)).astype(np.float64))
        leading = np.flatnonzero(weights > 1e-6 * weights[-1])[::-1][:n_axes]
        return basis @ turn[:, leading] * np.sqrt(len(self)), weights[leading]

    def _closest(self, products: Array, rows: Array, among: Array, k: int) -> tuple[Array, Array]:
        squares = self.squares[among] - 2 * products
        squares[np.arange(len(rows)), among.searchsorted(rows)] = np.inf
        best = np.argpartition(squares, k - 1, axis=1)[:, :k]
        best = np.take_along_axis(best, np.take_along_axis(squares, best, 1).argsort(axis=1), 1)
        found = np.take_along_axis(squares, best, 1) + self.squares[rows, None]
        return among[best], np.sqrt(found.clip(min=0))

    def _leaves(self, rows: Array) -> Iterator[Array]:
        """Halve the samples along random directions, until few are left."""
        if len(rows) <= _EXACT_PATIENTS // 3:
            yield np.sort(rows)
            return
        first, second = self.points[self._rng.choice(rows, 2, replace=False)]
        for half in np.array_split(rows[np.argsort(self.points[rows] @ (first - second))], 2):
            yield from self._leaves(half)


def _sketch(values: Array, width: int, rng: np.random.Generator) -> Array:
    """Add features up with random signs, which keeps distances to within a few per cent."""
    signs = rng.choice(np.array([-1, 1], np.float32), values.shape[1])
    sketch = np.zeros((len(values), width), np.float32)
    for start in range(0, values.shape[1], width):
        part = values[:, start : start + width]
        sketch[:, : part.shape[1]] += part * signs[start : start + width]
    return sketch


def _orthonormal(columns: Array) -> Array:
    """Return a basis of the columns' span; several times faster than QR."""
    columns = columns.astype(np.float64)
    squares, turn = np.linalg.eigh(columns.T @ columns)
    kept = squares > 1e-12 * squares[-1]
    return (columns @ (turn[:, kept] / np.sqrt(squares[kept]))).astype(np.float32)
