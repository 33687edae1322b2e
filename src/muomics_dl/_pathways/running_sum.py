"""The running sum of GSEA (Subramanian et al. 2005), and its area, which is ssGSEA.

The sum walks down a ranking. It rises at a member of the set by that gene's share of the set's
weight, and falls at any other gene by one over the number of those.
"""

import numpy as np
from scipy import sparse

from .._utils.arrays import Array, block_slices

SSGSEA_POWER = 0.25  # Barbie et al. 2009


def walk(weights: Array, places: Array) -> tuple[Array, Array]:
    """Return the sum just after and just before each member, where its extremes must lie.

    `weights` follows the ranking, and the members' `places` in it rise along their first axis.
    """
    size = len(places)
    steps = weights[places]
    risen = steps.cumsum(axis=0)
    total = np.maximum(risen[-1], np.finfo(float).tiny)
    fallen = (places.T - np.arange(size)).T / (len(weights) - size)
    after = risen / total - fallen
    return after, after - steps / total


def enrichment_scores(weights: Array, places: Array) -> Array:
    """Return how far the sum strays from zero, with its sign."""
    after, before = walk(weights, places)
    peak, trough = after.max(axis=0), before.min(axis=0)
    return np.where(peak > -trough, peak, trough)


def extreme(weights: Array, places: Array) -> tuple[float, Array]:
    """Return one set's score, and its leading edge: the members from that end up to the extreme."""
    after, before = walk(weights, places)
    peak, trough = after.argmax(), before.argmin()
    if after[peak] > -before[trough]:
        return after[peak], places[: peak + 1]
    return before[trough], places[trough:][::-1]


def sample_scores(values: Array, members: sparse.csr_array, min_size: int) -> Array:
    """Return ssGSEA's score for each row of `values` and each set: the sum's area.

    A member with r genes at or below it adds its step to r terms of the area, so the whole area
    is a few products. A row is ranked among the genes that it has, and a set with under
    `min_size` of them gets NaN.
    """
    scores = np.empty((len(values), members.shape[0]))
    for rows in block_slices(len(values), 8 * values.shape[1]):
        heights, ranks = _rank_rows(values[rows])
        weights = ranks**SSGSEA_POWER
        measured = heights > 0
        n_genes, sizes = measured.sum(axis=1), members @ measured.T
        with np.errstate(divide="ignore", invalid="ignore"):
            risen = members @ (weights * heights).T / (members @ weights.T)
            fallen = (n_genes * (n_genes + 1) / 2 - members @ heights.T) / (n_genes - sizes)
        scores[rows] = np.where((sizes >= min_size) & (sizes < n_genes), risen - fallen, np.nan).T
    return scores


def _rank_rows(values: Array) -> tuple[Array, Array]:
    """Rank from 1 for the lowest, with 0 for NaN: once with later ties higher, once averaged."""
    heights, ranks = np.zeros((2, *values.shape))
    for row, height, rank in zip(values, heights, ranks, strict=True):
        n_measured = np.count_nonzero(~np.isnan(row))
        order = np.argsort(-row)[:n_measured]
        is_first = np.diff(row[order], prepend=np.inf) != 0
        tie, starts = is_first.cumsum() - 1, np.flatnonzero(is_first)
        # Several times as fast as one stable sort.
        order = -np.sort(tie * len(row) - order) % len(row)
        height[order] = np.arange(n_measured, 0, -1)
        rank[order] = (n_measured - starts - (np.diff(starts, append=n_measured) - 1) / 2)[tie]
    return heights, ranks
