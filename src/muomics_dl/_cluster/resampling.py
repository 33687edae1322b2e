"""Clustering many resamples of the patients."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import pdist, squareform

from .._utils.arrays import Array, block_slices
from .kmeans import ROUGH, centered, lloyd, nearest, spread_starts
from .settings import Distance, Method, resample_size
from .trees import cut_tree

_MOST_FITTED = 2000  # patients from whom a resample's centres are placed


def draw_resamples(
    eligible: Array, n_resamples: int, fraction: float, rng: np.random.Generator
) -> Array:
    """Draw a share, rounded down, of the eligible patients without replacement, in random order."""
    pool = np.flatnonzero(eligible).astype(np.int32)
    size = resample_size(len(pool), fraction)
    return np.stack([rng.choice(pool, size, replace=False) for _ in range(n_resamples)])


def on_sphere(points: Array) -> Array:
    """Standardise each patient, so that half the squared distance is one minus the correlation."""
    points = points - points.mean(axis=-1, keepdims=True)
    lengths = np.linalg.norm(points, axis=-1, keepdims=True)
    return points / np.where(lengths > 0, lengths, 1)


def cluster_resamples(
    points: Array,
    draws: Array,
    ks: Sequence[int],
    *,
    method: Method,
    distance: Distance,
    rng: np.random.Generator,
) -> Array:
    """Cluster each resample at each k: (ks, resamples, patients).

    k-means labels everyone, by the nearest centre; a tree leaves -1 for those not drawn.
    """
    labels = np.full((len(ks), len(draws), len(points)), -1, np.int8)
    if method == "kmeans":
        points = centered(points)
        fitted = draws[:, :_MOST_FITTED]
        # Small blocks stay in the processor's cache.
        for runs in block_slices(len(draws), 8 * fitted.shape[1] * (points.shape[1] + max(ks))):
            drawn = points[fitted[runs]]
            starts = spread_starts(drawn, max(ks), len(drawn), rng)
            for position, k in enumerate(ks):
                labels[position, runs] = nearest(
                    points[None], lloyd(drawn, starts[:, :k], ROUGH)[0]
                )
        return labels

    is_correlation = distance == "correlation" and method == "average"
    distances = squareform(pdist(points, "sqeuclidean" if is_correlation else "euclidean"))
    for run, drawn in enumerate(np.sort(draws, axis=1)):
        among_drawn = distances.take(drawn, axis=0).take(drawn, axis=1)
        labels[:, run, drawn] = cut_tree(among_drawn, method, ks)
    return labels


def only_drawn(labels: Array, draws: Array) -> Array:
    """Set to -1 the (..., resamples, patients) labels of the patients whom a resample left out."""
    drawn = np.zeros(labels.shape[-2:], bool)
    np.put_along_axis(drawn, draws, True, axis=1)
    return np.where(drawn, labels, np.int8(-1))
