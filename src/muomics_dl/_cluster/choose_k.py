"""Choosing k, and which distinct groups get a label of their own when k is given."""

import numpy as np
import pandas as pd

from .._utils.arrays import Array
from .._utils.seeds import stream
from .distinct import DistinctGroups, Group
from .kmeans import best_kmeans, centered, centers_of
from .separation import LEAST_GROUP
from .settings import MAX_K, ConsensusSettings

STRATUM_SHARE = 0.08  # of the variance, which one more stratum must explain

_N_STARTS = 16
_SMALL = 0.1  # of the cohort
_FIRST_IF_LARGE, _FIRST_IF_SMALL = 0.8, 0.5  # separations that outrank any stratum


def count_strata(points: Array, total: float, least: int) -> int:
    """Cut a gradient for as long as each cut explains enough of the cohort's `total` variance."""
    points, rng = centered(points), stream(0, "strata")
    explained = {1: 0.0}
    for k in range(2, max(least, min(MAX_K, len(points) // LEAST_GROUP)) + 1):
        labels = best_kmeans(points, k, rng, _N_STARTS)
        explained[k] = np.square(centers_of(points, labels, k)[labels]).sum() / total
    return max(list(explained)[least - 1 :], key=lambda k: explained[k] - STRATUM_SHARE * k)


def chosen_k(settings: ConsensusSettings, suggested: int, table: pd.DataFrame) -> int:
    """Return the given k, that of the lowest PAC, or the distinct groups plus the strata."""
    if settings.k is not None:
        return int(settings.k)
    if settings.criterion == "evidence":
        return 1 if suggested == 1 else int(min(table["k"], key=lambda k: abs(k - suggested)))
    # Peeling off outliers is never ambiguous, so a k must have two real clusters to count.
    real = table[table["n_large"] >= 2]
    choices = real if len(real) else table
    return int(choices.loc[choices["pac"].idxmin(), "k"])


def merged_parts(found: DistinctGroups, k: int, suggested: int) -> Array:
    """Renumber the parts, so that at most k stay apart: those with the most evidence.

    A large group with a narrow gap needs no help: k-means finds it, unless it finds a stronger
    division. A small one it would overlook.
    """
    if k == suggested:
        return np.arange(len(found.separations))

    def comes_first(group: Group) -> bool:
        if group.members.mean() >= _SMALL:
            return group.separation >= _FIRST_IF_LARGE
        return group.separation >= _FIRST_IF_SMALL or k > suggested

    merged = np.zeros(len(found.separations), int)
    groups = filter(comes_first, [*found.parents, *found.splits])
    for group in sorted(groups, key=lambda x: -(x.separation**2) * x.members.sum() ** 0.5):
        inside = np.isin(np.arange(len(merged)), found.parts[group.members])
        finer = pd.factorize(2 * merged + inside)[0]
        merged = finer if finer.max() < k else merged
    return merged
