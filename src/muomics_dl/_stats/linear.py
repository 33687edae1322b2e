"""Weighted least squares for many features at once. Features are the last axis."""

from dataclasses import dataclass

import numpy as np

from .._utils.arrays import Array

_DEPENDENT = 1e-12  # share of a column's weight that must be left by the columns before it


class NormalEquations:
    """The Cholesky factor of X'WX for one design and a column of weights a feature.

    LAPACK would take the small systems one by one and stop at a singular one. Here a column that
    adds nothing for some feature gets a coefficient of zero.
    """

    def __init__(self, design: Array, weights: Array) -> None:
        size = design.shape[1]
        self._lower = lower = np.empty((size, size, weights.shape[1]))
        self._inverse_pivots = np.zeros((size, weights.shape[1]))
        for j in range(size):
            column = (design[:, j:] * design[:, [j]]).T @ weights
            floor = _DEPENDENT * np.abs(column[0])
            if j:
                column -= np.einsum("ikg,kg->ig", lower[j:, :j], lower[j, :j])
            inverse = self._inverse_pivots[j]
            np.divide(1, np.sqrt(np.abs(column[0])), out=inverse, where=column[0] > floor)
            lower[j:, j] = column * inverse

    @property
    def rank(self) -> Array:
        """How many columns count, for each feature."""
        return np.count_nonzero(self._inverse_pivots, axis=0)

    def log_determinant(self) -> Array:
        """Return log det X'WX over the columns that count."""
        return -2 * np.log(np.where(self._inverse_pivots > 0, self._inverse_pivots, 1)).sum(axis=0)

    def whiten(self, right: Array) -> Array:
        """Turn X'Wy into the coordinates of y in an orthonormal basis of the design."""
        solved = np.empty((len(right), max(right.shape[1], self._lower.shape[2])))
        for j, inverse in enumerate(self._inverse_pivots):
            solved[j] = (right[j] - (self._lower[j, :j] * solved[:j]).sum(axis=0)) * inverse
        return solved

    def solve(self, right: Array) -> Array:
        """Turn X'Wy into coefficients."""
        solved = self.whiten(right)
        for j in reversed(range(len(solved))):
            solved[j] -= (self._lower[j + 1 :, j] * solved[j + 1 :]).sum(axis=0)
            solved[j] *= self._inverse_pivots[j]
        return solved


@dataclass(frozen=True)
class Contrasts:
    """Groups that are each set against all the other rows."""

    members: Array  # patients by groups, 0 or 1
    covariates: Array  # patients by columns, with no intercept


def adjusted_products(values: Array, contrasts: Contrasts) -> Array:
    """Return xy, xx, yy and their degrees of freedom, after removing the mean and covariates.

    x is a group's indicator and y a feature, over the patients for whom it is not NaN. Each of
    the four is groups by features.
    """
    present = ~np.isnan(values)
    if present.all():
        weights, centred = np.ones((len(values), 1)), values - values.mean(axis=0)
    else:
        weights, filled = present.astype(float), np.where(present, values, 0)
        centred = (filled - filled.sum(axis=0) / np.maximum(weights.sum(axis=0), 1)) * weights
    base = np.column_stack([np.ones(len(values)), contrasts.covariates])
    equations = NormalEquations(base, weights)
    explained = equations.whiten(base.T @ centred)
    products = np.empty((4, contrasts.members.shape[1], values.shape[1]))
    for group, member in enumerate(contrasts.members.T):
        shared = equations.whiten((base.T * member) @ weights)
        products[0, group] = member @ centred - (shared * explained).sum(axis=0)
        spread = member @ weights - (shared**2).sum(axis=0)
        products[1, group] = np.where(spread > 1e-8, spread, np.nan)
    products[2] = np.einsum("ij,ij->j", centred, centred) - (explained**2).sum(axis=0)
    products[3] = weights.sum(axis=0) - equations.rank
    return products
