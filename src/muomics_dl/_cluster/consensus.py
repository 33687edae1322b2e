"""From the labels of many resamples to one answer (Monti et al. 2003).

Labels are (resamples, patients), with -1 for a patient whom a resample did not label.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import linear_sum_assignment

from .._utils.arrays import Array, block_slices
from .._utils.seeds import stream
from .kmeans import best_kmeans, by_falling_size, centers_of, evenly_spaced, nearest, one_hot
from .resampling import cluster_resamples, draw_resamples
from .settings import FRACTION, N_RESAMPLES

MOST_COMPARED = 2000  # k-means' summaries look at the pairs among so many patients
CDF_LEVELS = np.arange(101) / 100


def _profiles(labels: Array, k: int) -> Array:
    """Mark each patient's cluster in every resample: (patients, resamples x k)."""
    return one_hot(labels, k).reshape(-1, labels.shape[1]).T


def consensus_matrix(labels: Array, others: Array | None = None, dtype: type = np.float64) -> Array:
    """Return times together over times drawn together, among patients or against others."""
    k = int(max(labels.max(), (labels if others is None else others).max())) + 1

    def pair_counts(indicate: Callable[[Array], Array]) -> Array:
        # Whole numbers, so float32 is exact; a matrix times its own transpose costs half.
        left = indicate(labels)
        return left @ (left if others is None else indicate(others)).T

    together = pair_counts(lambda part: _profiles(part, k))
    drawn = pair_counts(lambda part: (part >= 0).astype(np.float32).T)
    matrix = np.divide(together, np.maximum(drawn, 1, out=drawn), dtype=dtype)
    if others is None:
        np.fill_diagonal(matrix, 1)
    return matrix


def pair_distribution(matrix: Array, window: tuple[float, float]) -> tuple[Array, float]:
    """Return the CDF of the pairs' consensus at `CDF_LEVELS`, and the share inside the window."""
    counts, ambiguous = np.zeros(len(CDF_LEVELS)), 0
    for rows in block_slices(len(matrix), 16 * len(matrix)):
        block = matrix[rows]
        counts += np.bincount(np.ceil(block * 100 - 1e-4).astype(np.intp).ravel(), minlength=101)
        ambiguous += int(np.count_nonzero((block > window[0] + 1e-6) & (block < window[1] - 1e-6)))
    counts[-1] -= len(matrix)  # the diagonal
    return counts.cumsum() / counts.sum(), ambiguous / counts.sum()


def cluster_consensus(matrix: Array, final: Array) -> Array:
    """Return the mean consensus of the pairs within each cluster; NaN for a cluster of one."""
    members = one_hot(final, int(final.max()) + 1).astype(matrix.dtype)
    sizes = members.sum(axis=1, dtype=np.float64)
    within = (members @ matrix * members).sum(axis=1, dtype=np.float64) - sizes
    return within / np.where(sizes > 1, sizes * (sizes - 1), np.nan)


def patient_consensus(labels: Array, final: Array, compared: Array) -> Array:
    """Return each patient's mean consensus with the others (of `compared`) in their cluster."""
    result = np.full(len(final), np.nan)
    for cluster in np.unique(final[compared]):
        peers, members = compared[final[compared] == cluster], np.flatnonzero(final == cluster)
        for run in block_slices(len(members), len(peers) // 4):
            values = consensus_matrix(labels[:, members[run]], labels[:, peers], np.float32)
            is_other = members[run, None] != peers
            n_others = is_other.sum(axis=1)
            result[members[run]] = (values * is_other).sum(axis=1) / np.where(
                n_others, n_others, np.nan
            )
    return result


def profile_labels(labels: Array, k: int, compared: Array, rng: np.random.Generator) -> Array:
    """Cluster the patients by where the resamples put them, with no patients-by-patients matrix.

    This is kernel k-means on the consensus. Unlike a tree, it does not peel off the undecided.
    """
    known = _profiles(labels[:, compared], k)
    centers = centers_of(known, best_kmeans(known, k, rng, n_starts=20), k)[None]
    runs = block_slices(labels.shape[1], known.shape[1])
    return np.concatenate(
        [nearest(_profiles(labels[:, rows], k)[None], centers)[0] for rows in runs]
    )


def agreement(labels: Array, final: Array) -> Array:
    """Return the share of resamples that put each patient in the cluster matching their own."""
    k = int(max(labels.max(), final.max())) + 1
    agreed = np.zeros(len(final))
    for run in labels:
        seen = np.flatnonzero(run >= 0)
        overlap = np.bincount(final[seen].astype(np.intp) * k + run[seen], minlength=k * k)
        match = linear_sum_assignment(overlap.reshape(k, k), maximize=True)[1]
        agreed += match[final] == run
    return agreed / np.maximum((labels >= 0).sum(axis=0), 1)


def consensus_labels(points: Array, k: int, seed: int) -> Array:
    """Label points by k-means consensus at one k, with nothing stored or summarised."""
    rng = stream(seed, "consensus", k)
    draws = draw_resamples(np.ones(len(points), bool), N_RESAMPLES, FRACTION, rng)
    labels = cluster_resamples(points, draws, [k], method="kmeans", distance="euclidean", rng=rng)
    compared = evenly_spaced(len(points), MOST_COMPARED)
    return by_falling_size(profile_labels(labels[0], k, compared, rng))
