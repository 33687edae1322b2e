"""Each group against the other patients."""

import numpy as np

from .._utils.arrays import Array


def contrasts(labels: Array, k: int) -> Array:
    """Return (groups, patients) weights that take each group's mean less the others' mean."""
    members = labels == np.arange(k)[:, None]
    sizes = members.sum(axis=1, keepdims=True)
    others = len(labels) - sizes
    weights = np.where(members, 1 / sizes.clip(min=1), -1 / others.clip(min=1))
    return np.where((sizes > 0) & (others > 0), weights, 0)
