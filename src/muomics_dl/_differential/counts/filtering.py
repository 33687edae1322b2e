"""Which features have enough reads to test, and how far one sample may stand out."""

import numpy as np

from ..._stats.columnwise import map_columns
from ..._utils.arrays import Array

FILTERS = ("counts", "cpm", "none")

_MIN_COUNT, _MIN_TOTAL = 10, 15
_LARGE_GROUP, _SHARE_OF_LARGE = 10, 0.7
_FENCE_QUANTILE, _FENCE_FACTOR, _FENCE_READS, _FENCE_GROUP = 0.9, 2, 5, 5


def expressed(counts: Array, groups: Array, rule: str) -> Array:
    """Mark the features that pass one of `FILTERS`. Those with no reads never do."""
    totals, libraries, sizes = counts.sum(axis=0), counts.sum(axis=1), np.bincount(groups)
    per_million = 1e6 / libraries[:, None]
    if rule == "cpm":
        # Gu and Zhao (2019) drop what is under 1 CPM in at least half of their smaller subtype.
        smallest = groups == np.flatnonzero(sizes == sizes.min())[:, None]
        scarce = map_columns(
            lambda block: smallest @ (block * per_million < 1).astype(float), counts
        )
        return (scarce < sizes.min() / 2).any(axis=0)
    if rule == "counts":
        # Chen, Lun and Smyth (2016): ten reads, at the median depth, in a group's worth of samples.
        cutoff = _MIN_COUNT / np.median(libraries) * 1e6
        needed = min(sizes.min(), _LARGE_GROUP + _SHARE_OF_LARGE * (sizes.min() - _LARGE_GROUP))
        reached = map_columns(lambda block: (block * per_million >= cutoff).sum(axis=0), counts)
        return (reached >= needed - 1e-9) & (totals >= _MIN_TOTAL)
    return totals > 0


def cap_outliers(counts: Array, groups: Array, libraries: Array) -> Array:
    """Pull counts down to twice their group's 90th percentile, depth for depth, plus a few reads.

    Well-behaved counts hardly ever get that far. Each group has its own fence, so a marker of a
    small group keeps its fold change.
    """
    members = [np.flatnonzero(groups == group) for group in range(groups.max() + 1)]

    def cap(block: Array) -> Array:
        rates = (block / libraries[:, None]).T
        fences = np.full((len(members), len(rates)), np.inf)
        for fence, rows in zip(fences, members, strict=True):
            if len(rows) >= _FENCE_GROUP:
                ordered = np.sort(rates.take(rows, axis=1), axis=1)
                fence[:] = _FENCE_FACTOR * ordered[:, int(_FENCE_QUANTILE * (len(rows) - 1))]
        return np.minimum(block, fences[groups] * libraries[:, None] + _FENCE_READS)

    return map_columns(cap, counts)
