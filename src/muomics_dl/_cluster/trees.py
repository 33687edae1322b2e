"""Hierarchical clustering, cut at several sizes at once."""

from collections.abc import Sequence

import numpy as np
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.spatial.distance import squareform

from .._utils.arrays import Array


def cut_tree(distances: Array, method: str, ks: Sequence[int]) -> Array:
    """Build the tree of a square distance matrix, and label its leaves for each k: (ks, leaves)."""
    n_leaves, most = len(distances), max(ks)
    merges = linkage(squareform(distances, checks=False), method)[:, :2].astype(np.intp)
    n_below = n_leaves - most
    # Pointer jumping finds every leaf's root in a few passes, however deep the tree.
    root = np.arange(2 * n_leaves - 1)
    root[merges[:n_below]] = np.arange(n_leaves, n_leaves + n_below)[:, None]
    while not np.array_equal(above := root[root], root):
        root = above
    branches, leaves = np.unique(root[:n_leaves], return_inverse=True)
    nodes, cuts = branches.tolist(), {}
    for k in range(most, min(ks) - 1, -1):
        numbers = {node: number for number, node in enumerate(dict.fromkeys(nodes))}
        cuts[k] = [numbers[node] for node in nodes]
        joined = merges[n_leaves - k].tolist()
        nodes = [2 * n_leaves - k if node in joined else node for node in nodes]
    return np.array([cuts[k] for k in ks], np.int8)[:, leaves]


def leaf_order(distances: Array) -> Array:
    """Order the items of a square distance matrix so that like lies beside like."""
    if len(distances) < 3:
        return np.arange(len(distances))
    return leaves_list(linkage(squareform(distances, checks=False), "average"))
