"""Whether a patient's assay looks like the training cohort's.

Distance alone misses another cancer whose values were z-scored within their own cohort. What
gives that away is that its features do not vary together as they did in training.
"""

from dataclasses import dataclass

import numpy as np

from ..._utils.arrays import Array, block_slices

MOST_PATIENTS = 512

_MOST_AXES = 16
_N_FOLDS = 8
_LEAST_PATIENTS = 10
_LEAST_SPREAD = 0.05
_TINY = 1e-6


@dataclass(frozen=True)
class Pattern:
    """An assay's main axes, and how patients who did not shape them lie about them.

    Two signs are kept: the log of the variance that the axes leave, and the log of its ratio to
    the variance that they explain. `typical` is their median and `spread` their upper sd.
    """

    mean: Array
    axes: Array
    typical: Array
    spread: Array

    def strangeness(self, values: Array, coverage: Array) -> Array:
        """Return the two signs as z-scores, (patients, 2). Missing values are near the mean."""
        signs = np.empty((len(values), 2))
        axes = self.axes.astype(np.float64)
        for rows in block_slices(*values.shape):
            centred = values[rows].astype(np.float64) - self.mean
            explained = np.square(centred @ axes).sum(axis=1) / coverage[rows] ** 2
            total = np.einsum("ij,ij->i", centred, centred) / coverage[rows]
            signs[rows] = _signs(explained, total)
        return (signs - self.typical) / self.spread


def _signs(explained: Array, total: Array) -> Array:
    left = np.log(np.maximum(total - explained, 0.01 * total) + _TINY)
    return np.column_stack([left, left - np.log(explained + _TINY)])


def fit_pattern(values: Array, coverage: Array, rng: np.random.Generator) -> tuple[Pattern, Array]:
    """Fit on at most `MOST_PATIENTS`; also return their strangeness when held out."""
    n_patients, n_features = values.shape
    if n_patients < _LEAST_PATIENTS:  # too few to say what is usual, so nobody is strange
        nothing = np.zeros((n_features, 1), np.float32)
        pattern = Pattern(nothing[:, 0], nothing, np.zeros(2), np.full(2, np.inf))
        return pattern, np.zeros((n_patients, 2))
    n_axes = max(1, min(_MOST_AXES, n_patients // 10, n_features // 5))
    mean = values.mean(axis=0)
    centred = values - mean
    gram = (centred @ centred.T).astype(np.float64)
    start = rng.standard_normal((n_patients, n_axes))
    signs = np.empty((n_patients, 2))
    for fold in range(_N_FOLDS):
        out = np.arange(n_patients) % _N_FOLDS == fold
        loadings = _loadings(gram, start, ~out)
        explained = np.square(gram[out] @ loadings).sum(axis=1) / coverage[out] ** 2
        # A patient who helped to set the mean is a little nearer to it than a new one.
        total = np.diag(gram)[out] / coverage[out] * (n_patients + 1) / (n_patients - 1)
        signs[out] = _signs(explained, total)
    typical, high = np.quantile(signs, [0.5, 0.95], axis=0)
    spread = np.maximum((high - typical) / 1.645, _LEAST_SPREAD) * (1 + 10 / n_patients)
    axes = centred.T @ _loadings(gram, start, np.ones(n_patients, bool)).astype(np.float32)
    return Pattern(mean, axes, typical, spread), (signs - typical) / spread


def _loadings(gram: Array, start: Array, used: Array) -> Array:
    """Mix the `used` patients into orthonormal leading axes, by subspace iteration."""
    mix = start * used[:, None]
    for _ in range(3):
        mix = gram @ mix * used[:, None]
        squares, turn = np.linalg.eigh(mix.T @ mix)
        mix = mix @ turn * _inverse_roots(squares)
    squares, turn = np.linalg.eigh(mix.T @ gram @ mix)
    return mix @ turn * _inverse_roots(squares)


def _inverse_roots(squares: Array) -> Array:
    real = squares > 1e-10 * squares.max()
    return np.divide(1, np.sqrt(squares.clip(min=0)), out=np.zeros_like(squares), where=real)


def pooled(strangeness: Array, has: Array, likeness: Array) -> Array:
    """Pool (patients, assays, 2) z-scores over each patient's assays, as z-scores again."""
    count = has.sum(axis=1, keepdims=True).clip(min=1)
    return strangeness.sum(axis=1) / np.sqrt(count + count * (count - 1) * likeness)


def fit_likeness(strangeness: Array, has: Array) -> Array:
    """Return each sign's mean correlation between two assays of one patient."""
    bounded = strangeness.clip(-2, 2)
    count = has.sum(axis=1)
    squares = np.square(bounded).sum(axis=(0, 1))
    products = np.square(bounded.sum(axis=1)).sum(axis=0) - squares
    n_pairs = max(1, (count * (count - 1)).sum())
    return (products / n_pairs / (squares / count.sum() + _TINY)).clip(0, 1)
