"""Smoothing and maximising curves that are known on a grid."""

import numpy as np

from ..._utils.arrays import Array

_CELL_WIDTH = 0.8  # of the bandwidth, at most


def local_means(curves: Array, abundance: Array) -> Array:
    """Average each feature's curve (a column) with those of features of like abundance.

    This is local constant regression with a tricube kernel. It is evaluated at the corners of a
    tree of cells and interpolated between them (Loader 1999, chapter 12).
    """
    n = len(abundance)
    span = min(1, 0.25 + 0.75 * np.sqrt(50 / n))
    last_neighbour = max(int(n * span) - 1, 0)

    def bandwidth(at: float) -> float:
        return max(np.partition(np.abs(abundance - at), last_neighbour)[last_neighbour], 1e-3)

    corners = {at: bandwidth(at) for at in (abundance.min(), abundance.max())}
    cells = [(abundance.min(), abundance.max())]
    while cells:
        left, right = cells.pop()
        if right - left > _CELL_WIDTH * min(corners[left], corners[right]):
            middle = (left + right) / 2
            corners[middle] = bandwidth(middle)
            cells += [(left, middle), (middle, right)]
    places, widths = np.array(sorted(corners.items())).T
    kernel = np.maximum(1 - (np.abs(abundance[:, None] - places) / widths) ** 3, 0) ** 3
    kernel += 1e-300  # a corner whose neighbours all lie on its rim takes the overall mean
    averages = curves @ (kernel / kernel.sum(axis=0))
    return np.array([np.interp(abundance, places, row) for row in averages])


def spline_peaks(curves: Array) -> Array:
    """Return where a cubic spline through each column peaks, in steps of its even grid."""
    n, features = len(curves), np.arange(curves.shape[1])
    bends = _second_derivatives(n) @ curves
    best = curves.argmax(axis=0)
    peak, height = best.astype(float), curves[best, features]
    for start in (np.maximum(best - 1, 0), np.minimum(best, n - 2)):
        left, right = curves[start, features], curves[start + 1, features]
        bend, next_bend = bends[start, features], bends[start + 1, features]
        slope, cubic = right - left - bend / 3 - next_bend / 6, (next_bend - bend) / 6
        with np.errstate(divide="ignore", invalid="ignore"):
            # The root of the derivative at which the curve bends down.
            at = 2 * slope / (np.sqrt(bend**2 - 12 * cubic * slope) - bend)
            value = left + at * (slope + at * (bend / 2 + at * cubic))
        higher = (at > 0) & (at < 1) & (value > height)
        peak, height = np.where(higher, start + at, peak), np.where(higher, value, height)
    return peak


def _second_derivatives(n: int) -> Array:
    """Return the matrix that takes values on a unit grid to their spline's second derivatives."""
    identity = np.eye(n)
    inner = identity[:-2] + 4 * identity[1:-1] + identity[2:]
    # At each end, the third derivative is that of the cubic through the last four points.
    left = np.vstack([inner, np.diff(identity, axis=0)[[0, -1]]])
    right = np.vstack([6 * np.diff(identity, 2, axis=0), np.diff(identity, 3, axis=0)[[0, -1]]])
    return np.linalg.solve(left, right)
