"""Tests on ranks: Wilcoxon's, and a t-test on normal scores."""

import numpy as np
from scipy.special import ndtr, ndtri, stdtr

from .._stats.columnwise import map_columns
from .._stats.linear import Contrasts, adjusted_products
from .._utils.arrays import Array

_EXACT_GROUP = 8  # up to this size, the normal approximation to the rank sum is too coarse


def mid_ranks(values: Array) -> Array:
    """Rank each column from 1, giving ties their mean rank. NaN stays NaN.

    ``scipy.stats.rankdata`` takes half as long again, and is slow to import.
    """
    rows = np.array(values.T, order="C")
    missing = np.isnan(rows)
    rows[missing] = np.inf  # numpy's vectorised sort does not take NaN
    n = rows.shape[1]
    order = (rows.argsort(axis=1) + n * np.arange(len(rows))[:, None]).ravel()
    ordered = rows.ravel()[order]
    is_first = np.r_[True, ordered[1:] != ordered[:-1], True]
    is_first[::n] = True
    edges = np.flatnonzero(is_first)
    lengths = np.diff(edges)
    rows.ravel()[order] = np.repeat(edges[:-1] + (lengths + 1) / 2, lengths)
    rows -= n * np.arange(len(rows))[:, None]
    rows[missing] = np.nan
    return rows.T


def wilcoxon(values: Array, contrasts: Contrasts) -> Array:
    """Return the rank-biserial correlation, z and the p-value, each groups by features.

    Ties and continuity are corrected for. With covariates this is the score test of a linear
    model on the ranks.
    """
    adjusted = bool(contrasts.covariates.size)

    def test(block: Array) -> Array:
        xy, xx, yy, df = adjusted_products(mid_ranks(block), contrasts)
        present = ~np.isnan(block)
        n, n_group = present.sum(axis=0), contrasts.members.T @ present
        with np.errstate(divide="ignore", invalid="ignore"):
            excess = np.maximum(np.abs(xy) - (0 if adjusted else 0.5), 0)
            z = np.sign(xy) * excess / np.sqrt(xx * yy / df)
            effect = np.clip(2 * xy / xx / n, -1, 1)
        p_value = 2 * ndtr(-np.abs(z))
        smaller = np.minimum(n_group, n - n_group)
        untied = np.abs(yy - (n**3 - n) / 12) < 0.25
        exact = untied & (smaller > 0) & (smaller <= _EXACT_GROUP) & (not adjusted)
        for few, many in set(zip(smaller[exact], (n - smaller)[exact], strict=True)):
            like = exact & (smaller == few) & (n == few + many)
            u = np.rint(few * many / 2 - np.abs(xy[like])).astype(int)
            p_value[like] = np.minimum(2 * _rank_sum_cdf(int(few), int(many))[u], 1)
        return np.array([effect, z, p_value])

    return map_columns(test, values)


def _rank_sum_cdf(few: int, many: int) -> Array:
    """Expand the Gaussian binomial coefficient, which counts the ways to each Mann-Whitney U."""
    chances = np.zeros(few * many // 2 + 2)
    chances[0] = 1
    for i in range(1, few + 1):
        chances[many + i :] -= chances[: -(many + i)].copy()
        for start in range(i):
            chances[start::i] = chances[start::i].cumsum()
        chances *= i / (many + i)
    return chances.cumsum()


def normal_scores_test(values: Array, contrasts: Contrasts) -> Array:
    """Return the direction and p-value of a t-test on normal scores, groups by features.

    Whatever a feature's distribution, its scores are nearly normal, unless it has many ties. With
    unequal groups those skew the statistic, by an amount that is known and is allowed for.
    """
    n = len(values)
    scores_of_all = ndtri(np.arange(1, 2 * n + 1) / 2 / (n + 1))

    def test(block: Array) -> Array:
        ranks, present = mid_ranks(block), ~np.isnan(block)
        known = present.sum(axis=0)
        if present.all():
            scores = scores_of_all[(2 * ranks - 1).astype(np.intp)]
        else:
            scores = ndtri(ranks / (known + 1))
        xy, xx, yy, df = adjusted_products(scores, contrasts)
        with np.errstate(divide="ignore", invalid="ignore"):
            share = contrasts.members.T @ present / known
            skew = (1 - 2 * share) / np.sqrt(share * (1 - share) * known) * _skewness(scores, known)
            z = np.abs(xy) / np.sqrt(xx * yy / df)
            z = _unskew(z, skew * np.sign(xy))
            t = z * np.sqrt((df - 1) / np.maximum(df - z**2, 1e-12))
        return np.array([np.sign(xy), 2 * stdtr(df - 1, -t)])

    return map_columns(test, values)


def _skewness(scores: Array, n: Array) -> Array:
    scores = np.where(np.isnan(scores), 0, scores)
    squares = scores * scores
    first, second = scores.sum(axis=0) / n, squares.sum(axis=0) / n
    third = np.einsum("ij,ij->j", squares, scores) / n
    return (third - 3 * first * second + 2 * first**3) / (second - first**2) ** 1.5


def _unskew(z: Array, skew: Array) -> Array:
    """Pull in a deviate that lies in the long tail, by Wilson and Hilferty's cube root."""
    skew = np.maximum(skew, 1e-6)
    return np.minimum(z, 6 / skew * (np.cbrt(1 + skew * z / 2) - 1) + skew / 6)
