"""Proposing groups of every size, and letting each settle along its own discriminant."""

import numpy as np
from scipy.cluster.hierarchy import linkage

from .._utils.arrays import Array
from .discriminant import Discriminant, principal_points
from .separation import CLOSE, DISTINCT, is_nearer, separation

_MOST_AXES = 30
_NEIGHBOURS = 6
_LEAST_SEED = 3
_STEPS = 8


def candidates(discriminant: Discriminant) -> tuple[Array, Array]:
    """Return the groups that are distinct or nearly so, and their separations. They overlap."""
    n_patients, floor = len(discriminant), DISTINCT - CLOSE
    groups, seen = _seeds(discriminant.kernel), set[bytes]()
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


def _seeds(kernel: Array) -> Array:
    """Return every branch of two Ward trees, and each patient with their nearest neighbours."""
    size = len(kernel)
    n_axes = min(_MOST_AXES, max(4, size // 3))
    points = principal_points(kernel, n_axes)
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
