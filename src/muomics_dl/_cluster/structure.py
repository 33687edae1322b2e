"""Is there anything to find? Outliers, a one-population null, skew, and gaps between clusters.

The random streams here are fixed, so the evidence is a function of the data and not of a seed.
"""

from collections.abc import Sequence

import numpy as np

from .._utils.arrays import Array, block_slices
from .._utils.seeds import stream
from .kmeans import best_kmeans, centered, centers_of, evenly_spaced, lloyd, spread_starts
from .null import null_cohorts

_MOST_PATIENTS = 2000
_MOST_IN_NULL = 600
_MOST_AXES = 15
_FAR = 1.25
_N_NULLS = 16
_N_STARTS = 4
_N_REPEATS = 8  # of the cohort itself, to average out the luck of its starts
_BANDWIDTH = 0.16  # as a share of the distance between two clusters
_VALLEYS = (0.4, 0.5, 0.6)  # where, on the way from one to the other, to look for the valley


def smallest_subtype(n_patients: int) -> int:
    """Return the size below which a cluster is a handful of outliers."""
    return int(np.clip(n_patients // 6, 2, max(6, min(n_patients, _MOST_PATIENTS) // 100)))


def leading_axes(points: Array) -> Array:
    """Project on the leading principal axes, beyond which there is mostly noise."""
    points = centered(points)
    n_axes = min(_MOST_AXES, max(2, len(points) // 3))
    if points.shape[1] <= n_axes:
        return points
    sample = points[evenly_spaced(len(points), _MOST_PATIENTS)].astype(np.float64)
    axes = np.linalg.eigh(sample.T @ sample)[1][:, : -n_axes - 1 : -1]
    return points @ axes.astype(np.float32)


def find_outliers(points: Array, max_k: int) -> Array:
    """Mark the patients on whom k-means would spend a cluster though they are only a handful."""
    outliers = np.zeros(len(points), bool)
    least = smallest_subtype(len(points))
    k = min(max_k, len(points) // (3 * least))
    sample = evenly_spaced(len(points), _MOST_PATIENTS)
    while k >= 2 and outliers.mean() < 0.1:
        rest = sample[~outliers[sample]]
        labels = best_kmeans(points[rest], k, stream(0, "outliers"), n_starts=50)
        is_large = np.bincount(labels, minlength=k) >= least
        centers = centers_of(points[rest], labels, k)[is_large]
        distances = np.linalg.norm(points[rest, None] - centers, axis=2).min(axis=1)
        # A small cluster may also be just the fringe of a large one.
        is_far = distances > _FAR * np.quantile(distances[is_large[labels]], 0.95)
        if not (found := rest[is_far & ~is_large[labels]]).size:
            break
        outliers[found] = True
    return outliers


def excess_tightness(points: Array, patterns: Array, ks: Sequence[int]) -> tuple[Array, Array]:
    """Return, for each k, how much tighter the clusters are than in the null, and its sd there.

    This is the gap statistic (Tibshirani et al. 2001), the log ratio of residual sums of squares,
    with a null that keeps the covariance.
    """
    sample = evenly_spaced(len(points), _MOST_IN_NULL)
    points, rng = centered(points[sample]), stream(0, "twins")
    cohorts = np.concatenate(
        [[points] * _N_REPEATS, null_cohorts(points, patterns[sample], _N_NULLS, rng)]
    )
    runs = np.repeat(cohorts, _N_STARTS, axis=0)
    residuals = np.empty((len(ks), len(runs)))
    for block in block_slices(len(runs), 8 * len(points) * (points.shape[1] + max(ks))):
        starts = spread_starts(runs[block], max(ks), len(runs[block]), rng)
        residuals[:, block] = [lloyd(runs[block], starts[:, :k])[1] for k in ks]
    floor = 1e-6 * np.square(points).sum()
    logs = np.log(residuals.reshape(len(ks), -1, _N_STARTS).min(axis=2) + floor)
    real, null = logs[:, :_N_REPEATS], logs[:, _N_REPEATS:]
    return null.mean(axis=1) - real.mean(axis=1), null.std(axis=1, ddof=1)


def leading_skew(points: Array) -> tuple[float, float]:
    """Return the size of the skewness along the leading principal axis, and its sd if Gaussian."""
    scores = np.linalg.svd(centered(points), full_matrices=False)[0][:, 0]
    return float(abs((scores**3).sum()) * len(points) ** 0.5), (6 / len(points)) ** 0.5


def valleys(points: Array, labels: Array) -> Array:
    """Return, for each pair of clusters, the z-score of a valley in the density between them.

    Along the line that best parts two clusters, one population is nowhere thinner in the middle
    than at both ends. Each patient is placed on a line drawn without them, or else the choice of
    line would open a gap by itself.
    """
    k = int(labels.max()) + 1
    points = points.astype(np.float64)
    sizes, centers = np.bincount(labels, minlength=k), centers_of(points, labels, k)
    residuals = points - centers[labels]
    scatter = residuals.T @ residuals / len(points)
    ridge = (np.trace(scatter) + 1e-9 * points.var(axis=0).sum()) / len(scatter)
    metric = np.linalg.inv(scatter + ridge * np.eye(len(scatter)))
    pull = residuals / np.maximum(sizes[labels] - 1, 1)[:, None]  # each one's, on their centre
    scores = np.full((k, k), np.nan)
    for first, second in zip(*np.triu_indices(k, 1), strict=True):
        rows = np.flatnonzero((labels == first) | (labels == second))
        in_second = (labels[rows] == second)[:, None]
        start = centers[first] - pull[rows] * ~in_second
        line = centers[second] - pull[rows] * in_second - start
        normal = line @ metric
        length = (line * normal).sum(axis=1)
        places = ((points[rows] - start) * normal).sum(axis=1) / np.where(length > 0, length, 1)
        scores[first, second] = scores[second, first] = _valley(places, in_second[:, 0])
    return scores


def _valley(places: Array, in_second: Array) -> float:
    start, end = np.median(places[~in_second]), np.median(places[in_second])
    if end <= start:
        return 0.0
    spots = np.array([0, 1, *_VALLEYS])[:, None]
    near = np.exp(-0.5 * np.square(((places - start) / (end - start) - spots) / _BANDWIDTH))
    contrasts = near[:2, None] - near[None, 2:]  # each end against each middle
    z_scores = contrasts.sum(axis=2) / np.sqrt(np.square(contrasts).sum(axis=2) + 1e-12)
    return float(z_scores.min(axis=0).max())
