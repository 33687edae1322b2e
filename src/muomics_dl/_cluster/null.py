"""Null cohorts: single populations that share a cohort's mean and covariance."""

import numpy as np

from .._utils.arrays import Array
from .kmeans import centered


def null_cohorts(points: Array, patterns: Array, n_cohorts: int, rng: np.random.Generator) -> Array:
    """Rotate the patients at random: (cohorts, patients, dimensions).

    `patterns` numbers each patient's set of assays. Patients are rotated within their pattern, so
    that lacking an assay shapes the null cohorts as it shapes the real one.
    """
    cohorts = np.repeat(points[None], n_cohorts, axis=0)
    for pattern in np.unique(patterns):
        rows = np.flatnonzero(patterns == pattern)
        mean, rank = points[rows].mean(axis=0), min(len(rows) - 1, points.shape[1])
        _, lengths, axes = np.linalg.svd(points[rows] - mean, full_matrices=False)
        lengths, axes = lengths[:rank], axes[:rank]
        scores = _orthonormal(rng.standard_normal((n_cohorts, len(rows), rank)))
        if len(rows) >= 2 * rank > 2:
            # Bounded assays put one population on a sphere, where k-means finds tight clusters.
            # So the null cohorts also get the real one's distances from its centre.
            radii = np.linalg.norm(scores * lengths, axis=2, keepdims=True)
            wanted = np.sort(np.linalg.norm(points[rows] - mean, axis=1))
            scores = _orthonormal(scores * wanted[radii.argsort(1).argsort(1)] / (radii + 1e-12))
        cohorts[:, rows] = scores @ (lengths[:, None] * axes) + mean
    return cohorts


def _orthonormal(scores: Array) -> Array:
    return np.linalg.qr(centered(scores))[0]
