"""Choosing the features that tell the groups apart."""

import numpy as np

from ..._utils.arrays import Array
from ..rule import SMALLEST_MEAN

_FEWEST, _MOST = 40, 300  # markers of each group
_SIGNIFICANT_T = 4.0
_SD_FLOOR = 0.2  # times the median sd, so that a feature that hardly varies is no marker


def group_moments(scores: Array, labels: Array, k: int) -> tuple[Array, Array]:
    """Return each group's centroid and each feature's sd within groups.

    A group too small to hide its patients in a mean gets the mean of everyone.
    """
    members = np.eye(k, dtype=scores.dtype)[labels]
    sizes, sums = members.sum(axis=0)[:, None], members.T @ scores
    means = sums / sizes.clip(min=1)
    centroids = np.where(sizes >= SMALLEST_MEAN, means, sums.sum(axis=0) / len(scores))
    between = (sizes * centroids * (2 * means - centroids)).sum(axis=0)
    within = np.einsum("ij,ij->j", scores, scores) - between
    return centroids, np.sqrt(within.clip(min=0) / len(scores))


def t_statistics(scores: Array, labels: Array, k: int) -> Array:
    """Compare each group with the other patients: (groups, features)."""
    centroids, sd = group_moments(scores, labels, k)
    sizes = np.bincount(labels, minlength=k).clip(1, len(labels) - 1)
    errors = np.sqrt(1 / sizes - 1 / len(labels))[:, None] * (sd + _SD_FLOOR * np.median(sd) + 1e-6)
    return (centroids - scores.mean(axis=0)) / errors


def marker_weights(t_values: Array, n_features: int | None) -> Array:
    """Give each feature a weight from 0, for one that is no marker, to 1.

    Without a number, weights rise from 0 at a threshold of significance, as in nearest shrunken
    centroids (Tibshirani et al. 2002). With one, each group in turn takes its highest feature and
    its lowest: ranks within a panel need both.
    """
    t_values, n_candidates = t_values[np.abs(t_values).max(axis=1) > 1e-3], t_values.shape[1]
    if not len(t_values) or (n_features or _FEWEST) >= n_candidates:
        return np.ones(n_candidates)
    if n_features is not None:
        turns = np.argsort(np.vstack([-t_values, t_values]), axis=1, kind="stable").T.ravel()
        firsts = np.sort(np.unique(turns, return_index=True)[1])
        return np.bincount(turns[firsts[:n_features]], minlength=n_candidates).astype(float)
    sizes = np.abs(t_values).clip(min=1e-6)
    ordered = -np.sort(-sizes, axis=1)
    threshold = np.clip(
        _SIGNIFICANT_T, ordered[:, min(_MOST, n_candidates - 1)], ordered[:, _FEWEST]
    )
    weights = (1 - 0.999 * threshold[:, None] / sizes).clip(min=0)
    return (weights / weights.max(axis=1, keepdims=True)).max(axis=0)
