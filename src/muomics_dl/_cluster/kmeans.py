"""Many small k-means problems at once, as batched matrix products.

Consensus and its null solve thousands of them, where one library call each would spend its time
on overhead. Points are (runs, patients, dimensions); a leading 1 means that the runs share them.
"""

import numpy as np

from .._utils.arrays import Array, block_slices

ROUGH = 1e-3  # a tolerance for runs of which many are pooled

_MAX_STEPS = 50


def centered(points: Array) -> Array:
    """Centre patients and convert to float32, which then has digits to spare for distances."""
    return (points - points.mean(axis=-2, keepdims=True, dtype=np.float64)).astype(np.float32)


def compacted(points: Array) -> Array:
    """Rotate very wide points into as many dimensions as there are patients; distances are kept."""
    if points.shape[1] <= 4 * len(points):
        return points
    points = centered(points)
    squares, vectors = np.linalg.eigh((points @ points.T).astype(np.float64))
    return (vectors * np.sqrt(squares.clip(min=0))).astype(np.float32)


def _closeness(columns: Array, centers: Array) -> Array:
    """Return (runs, k, patients) scores: half the squared norm minus half the squared distance."""
    if len(columns) == 1:
        scores = centers.reshape(-1, centers.shape[2]) @ columns[0]
        scores = scores.reshape(*centers.shape[:2], -1)
    else:
        scores = centers @ columns
    scores -= 0.5 * np.square(centers).sum(axis=2, keepdims=True)
    return scores


def _columns(points: Array) -> Array:
    return np.ascontiguousarray(points.swapaxes(1, 2))


def nearest(points: Array, centers: Array) -> Array:
    """Label every patient with each run's nearest centre: (runs, patients)."""
    labels = np.empty((len(centers), points.shape[1]), np.int8)
    for rows in block_slices(points.shape[1], centers.shape[0] * centers.shape[1]):
        labels[:, rows] = _closeness(_columns(points[:, rows]), centers).argmax(axis=1)
    return labels


def spread_starts(points: Array, k: int, n_runs: int, rng: np.random.Generator) -> Array:
    """Choose (runs, k, dimensions) starts by greedy k-means++ (Arthur and Vassilvitskii 2007).

    The first j of them are the starts for j clusters.
    """
    runs = np.arange(n_runs)
    sources = runs[:, None] % len(points)
    columns = _columns(points)
    half_norms = 0.5 * np.square(columns).sum(axis=1, keepdims=True)
    gaps = np.full((n_runs, 1, points.shape[1]), np.inf, np.float32)
    candidates = rng.integers(points.shape[1], size=(n_runs, 1))
    starts = []
    for _ in range(k):
        options = points[sources, candidates]
        trials = np.minimum(gaps, (half_norms - _closeness(columns, options)).clip(min=0))
        best = trials.sum(axis=2).argmin(axis=1)
        starts.append(options[runs, best])
        gaps = trials[runs, best, None]
        reach = gaps.cumsum(axis=2)
        targets = rng.random((n_runs, 3, 1), np.float32) * reach[:, :, -1:]
        candidates = (reach < targets).sum(axis=2)
    return np.stack(starts, axis=1)


def lloyd(points: Array, starts: Array, tolerance: float = 1e-6) -> tuple[Array, Array]:
    """Iterate from the starts; return the centres and each run's residual sum of squares.

    A run ends when a step adds less than `tolerance` times the variance that it explains.
    """
    centers = starts.copy()
    columns = _columns(points)
    squares = np.square(columns).sum(axis=(1, 2), dtype=np.float64)
    explained = np.full(len(centers), -np.inf)
    running = np.arange(len(centers))
    for _ in range(_MAX_STEPS):
        scores = _closeness(columns, centers[running])
        best = scores.max(axis=1, keepdims=True)
        members = np.equal(scores, best, out=scores)
        sizes = members.sum(axis=2, keepdims=True)
        if len(points) == 1:
            sums = (members.reshape(-1, members.shape[2]) @ points[0]).reshape(*sizes.shape[:2], -1)
        else:
            sums = members @ points
        centers[running] = np.where(sizes > 0, sums / sizes.clip(min=1), centers[running])
        reached = 2 * best.sum(axis=(1, 2), dtype=np.float64)
        moving = reached > explained[running] + tolerance * np.abs(reached)
        explained[running] = reached
        if not moving.any():
            break
        if moving.mean() < 0.6:  # dropping runs copies the points, so do it seldom
            running = running[moving]
            if len(points) > 1:
                points, columns = points[moving], columns[moving]
    return centers, (squares - explained).clip(min=0)


def best_kmeans(points: Array, k: int, rng: np.random.Generator, n_starts: int = 30) -> Array:
    """Label (patients, dimensions) points with the best of several k-means runs."""
    shared = centered(compacted(points))[None]
    fits = [
        lloyd(shared, spread_starts(shared, k, runs.stop - runs.start, rng))
        for runs in block_slices(n_starts, k * len(points))
    ]
    centers, residuals = (np.concatenate(part) for part in zip(*fits, strict=True))
    return nearest(shared, centers[residuals.argmin(), None])[0]


def one_hot(labels: Array, k: int) -> Array:
    """Turn (..., patients) labels into (..., k, patients) zeros and ones; -1 is in no cluster."""
    return (labels[..., None, :] == np.arange(k, dtype=labels.dtype)[:, None]).astype(np.float32)


def centers_of(points: Array, labels: Array, k: int) -> Array:
    """Return each cluster's mean: (..., k, dimensions)."""
    members = one_hot(labels, k)
    return members @ points / members.sum(axis=-1, keepdims=True).clip(min=1)


def by_falling_size(labels: Array) -> Array:
    """Renumber clusters from 0, largest first; equal sizes go by their first patient."""
    _, first, positions, sizes = np.unique(
        labels, return_index=True, return_inverse=True, return_counts=True
    )
    return np.lexsort((first, -sizes)).argsort()[positions]


def evenly_spaced(n_patients: int, most: int) -> Array:
    """Pick at most so many positions, the same for every seed."""
    return np.arange(min(n_patients, most)) * n_patients // min(n_patients, most)
