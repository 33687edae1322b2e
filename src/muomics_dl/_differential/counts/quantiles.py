"""Pseudo-counts: what a count would have been in a library of average size."""

import numpy as np
from scipy.special import gammainc, gammaincc, gammainccinv, gammaincinv

from ..._utils.arrays import Array

_TOLERANCE = 3e-3  # estimated relative error of one value, past which a shortcut is not taken


def equalize(counts: Array, rates: Array, libraries: Array, dispersion: Array | float) -> Array:
    """Carry each count to the same quantile in a library of the geometric mean size.

    The negative binomial is discrete, so this averages the maps between two continuous stand-ins
    with its mean and variance, a normal and a gamma. `rates` are expected counts per read.
    """
    mean, new_mean = rates * libraries[:, None], rates * np.exp(np.log(libraries).mean())
    scale, new_scale = 1 + dispersion * mean, 1 + dispersion * new_mean
    normal = new_mean + (counts - mean) * np.sqrt(new_mean * new_scale / (mean * scale))
    gamma = new_scale * _same_gamma_quantile(counts / scale, mean / scale, new_mean / new_scale)
    return (normal + gamma) / 2


def _same_gamma_quantile(values: Array, shape: Array, new_shape: Array) -> Array:
    """Carry gamma variates to another shape.

    The cube root of a gamma variate is nearly normal (Wilson and Hilferty 1931), and between like
    shapes most of that error cancels. The special functions, a hundred times slower, are kept for
    small shapes and far tails.
    """
    distance, inverse, stretch = np.cbrt(values / shape) - 1, 1 / shape, np.sqrt(shape / new_shape)
    root = np.maximum(1 - 1 / (9 * new_shape) + (distance + inverse / 9) * stretch, 0)
    positive = values > 0
    moved = root * root * root * new_shape * positive
    error = np.abs(stretch - 1 / stretch) * (inverse / 40 + np.abs(distance) * distance**2 / 4)
    hard = positive & (error > _TOLERANCE)
    upper = distance > 0
    for side, tail_of, value_of in (
        (hard & upper, gammaincc, gammainccinv),
        (hard & ~upper, gammainc, gammaincinv),
    ):
        tail = tail_of(shape[side], values[side])
        exact = value_of(np.broadcast_to(new_shape, shape.shape)[side], tail)
        moved[side] = np.where(tail > 1e-300, exact, moved[side])
    return moved
