"""Proposing groups of every size, and letting each settle along its own discriminant."""

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import pdist

from .._utils.arrays import Array
from .._utils.seeds import stream
from .discriminant import Discriminant
from .kmeans import best_kmeans, by_falling_size, centers_of
from .separation import CLOSE, DISTINCT, LEAST_GROUP, is_nearer, separation
from .settings import MAX_K

_NEIGHBOURS = 6
_LEAST_SEED = 3
_STEPS = 8
_N_STARTS = 6


def candidates(discriminant: Discriminant, points: Array) -> tuple[Array, Array]:
    """Return the groups that are distinct or nearly so, and their separations. They overlap.

    `points` are the patients' principal scores, from which the first groups are proposed.
    """
    n_patients, floor = len(discriminant), DISTINCT - CLOSE
    groups, seen = _seeds(points), set[bytes]()
    kept, separations = [], []
    for _ in range(_STEPS + 1):
        groups = groups ^ (2 * np.count_nonzero(groups, axis=1) > n_patients)[:, None]
        keys = [row.tobytes() for row in np.packbits(groups, axis=1)]
        new = {key: place for place, key in enumerate(keys) if key not in seen}
        seen.update(new)
        groups = groups[list(new.values())]
        groups = groups[np.count_nonzero(groups, axis=1) >= _LEAST_SEED]
        scores = discriminant.scores(groups)
        found = separation(scores, groups, discriminant.present, floor)
        kept.append(groups[found > floor])
        separations.append(found[found > floor])
        groups = is_nearer(scores, groups)
    return np.concatenate(kept), np.concatenate(separations)


def pairwise_parted(
    discriminant: Discriminant, points: Array, least: int, needed: float
) -> tuple[Array, Array] | None:
    """Return the finest k-means clustering, from `least` clusters, with a gap between every pair.

    This finds groups that lie in a row, none of which stands apart from all the others together.
    The second array is each cluster's least separation.
    """
    points, rng = points * np.linalg.norm(points, axis=0), stream(0, "pairs")
    for k in range(min(MAX_K, len(points) // LEAST_GROUP), least - 1, -1):
        labels = by_falling_size(best_kmeans(points[:, :k], k, rng, _N_STARTS))
        groups, worst = labels == np.arange(labels.max() + 1)[:, None], np.full(k, np.inf)
        centers = centers_of(points, labels, len(groups))
        pairs = np.column_stack(np.triu_indices(len(groups), 1))
        for first, second in pairs[pdist(centers).argsort()]:  # the nearest pair fails soonest
            both = groups[first] | groups[second]
            pair, group = discriminant.restrict(both), groups[first][None, both]
            found = separation(pair.scores(group), group, pair.present, needed)[0]
            worst[[first, second]] = np.minimum(worst[[first, second]], found)
            if found < needed:
                break
        if len(groups) == k and worst.min() >= needed:
            return labels, worst
    return None


def _seeds(points: Array) -> Array:
    """Return every branch of two Ward trees, and each patient with their nearest neighbours."""
    size, n_axes = points.shape
    directions = points / np.linalg.norm(points, axis=1, keepdims=True).clip(min=1e-12)
    cosines = directions @ directions.T
    count = min(_NEIGHBOURS, size // 2)
    neighbours = cosines >= np.partition(cosines, -count, axis=1)[:, -count, None]
    leading = points[:, : max(2, n_axes // 3)]
    return np.concatenate([_branches(directions), _branches(leading), neighbours])


def _branches(points: Array) -> Array:
    size = len(points)
    members = np.eye(2 * size - 1, size, dtype=bool)
    for node, (left, right) in enumerate(linkage(points, "ward")[:, :2].astype(int), size):
        members[node] = members[left] | members[right]
    return members[size:]
