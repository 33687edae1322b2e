"""Whether a patient's assay looks like the training cohort's.

Distance alone misses another cancer whose values were z-scored within their own cohort. What
gives that away is that its features do not vary together as they did in training.
"""

from dataclasses import dataclass

import numpy as np

from .._utils.arrays import Array, block_slices

MOST_PATIENTS = 512
SIGNS = (
    "values lie far from the usual",
    "has much that the training cohort's patterns do not explain",
    "features do not vary together as usual",
)

_LIMIT = 3.0  # the z-score past which a lone assay is novel
_MOST_AXES = 36
_N_FOLDS = 8
_LEAST_PATIENTS = 10
_LEAST_SPREAD = 0.1
_NEARLY_COMPLETE = 0.9
_TINY = 1e-6


@dataclass(frozen=True)
class NoveltyDetector:
    """An assay's main axes, and how patients who did not shape them lie about them.

    It reads *deviations*: normalised values less the value that fills a gap, so that a missing
    one is exactly 0. The `SIGNS` are the logs of their mean square, of the variance that the axes
    leave, and of the ratio of that to the variance that they explain.

    Attributes
    ----------
    scale
        The deviations' root mean square. Divided by it they are squashed, to tame outliers.
    mean, axes
        Of the squashed deviations.
    parts
        Each feature's share of the explained variance, and of the rest: (features, 2).
    typical, spread
        Each sign's median and upper sd.
    """

    scale: Array
    mean: Array
    axes: Array
    parts: Array
    typical: Array
    spread: Array

    def novelty_scores(self, values: Array, fill: Array, coverage: Array) -> Array:
        """Return the signs as z-scores: (patients, signs)."""
        sizes, variances = np.empty(len(values)), np.empty((len(values), 2))
        axes = self.axes.astype(np.float64)
        for rows in block_slices(*values.shape):
            deviations = (values[rows] - fill).astype(np.float64)
            sizes[rows] = np.square(deviations).mean(axis=1) / coverage[rows]
            centred = _squashed(deviations, self.scale, self.mean)
            scores, total = centred @ axes, np.einsum("ij,ij->i", centred, centred)
            variances[rows] = _split(np.square(scores).sum(axis=1), total, coverage[rows])
            alike: dict[bytes, list[int]] = {}
            for row in np.flatnonzero(coverage[rows] < _NEARLY_COMPLETE):
                alike.setdefault((deviations[row] != 0).tobytes(), []).append(int(row))
            for mask, members in alike.items():
                seen = np.frombuffer(mask, bool)
                variances[rows][members] = self._split_on(seen, scores[members], total[members])
        # The log of a variance from m features has a sampling variance of some 4 / m.
        sampling = 4 * (1 / coverage[:, None] - 1) / len(fill)
        return (_signs(sizes, variances) - self.typical) / np.sqrt(self.spread**2 + sampling)

    def _split_on(self, seen: Array, scores: Array, total: Array) -> Array:
        """Fit the axes to the features that are there, and scale the result up to all of them."""
        axes = self.axes[seen].astype(np.float64)
        squares, turn = np.linalg.eigh(axes.T @ axes)
        roots = _inverse_roots(squares)
        fitted, rank = np.square(scores @ turn * roots).sum(axis=1), np.count_nonzero(roots)
        # Any axis also explains one feature's worth of noise.
        noise = (total - fitted).clip(min=0) / max(1, len(axes) - rank)
        explained_part, left_part = self.parts[seen].sum(axis=0, dtype=np.float64) + _TINY
        overall = noise * len(axes) / left_part / len(seen)
        explained = (fitted - rank * noise).clip(min=0) / explained_part + rank * overall
        return np.column_stack([explained, overall * (len(seen) - rank)])


def _squashed(deviations: Array, scale: Array, mean: Array) -> Array:
    centred = np.tanh(deviations / scale) - mean
    centred *= deviations != 0
    return centred


def _split(explained: Array, total: Array, coverage: Array) -> Array:
    """Return the explained variance and the rest, for patients with few gaps."""
    return np.column_stack([explained / coverage**2, total / coverage - explained / coverage**2])


def _signs(sizes: Array, variances: Array) -> Array:
    least = 0.01 * variances.sum(axis=1, keepdims=True).clip(min=0) + _TINY
    explained, left = np.log(np.maximum(variances, least)).T
    return np.column_stack([np.log(sizes + _TINY), left, left - explained])


def fit_novelty_detector(
    deviations: Array, coverage: Array, rng: np.random.Generator
) -> tuple[NoveltyDetector, Array]:
    """Fit on at most `MOST_PATIENTS`; also score each of them against axes that others set."""
    n_patients, n_features = deviations.shape
    if n_patients < _LEAST_PATIENTS:  # too few to say what is usual, so nobody is novel
        nothing = np.zeros((n_features, 2), np.float32)
        never = np.full(len(SIGNS), np.inf)
        blank = NoveltyDetector(
            np.ones(1), nothing[:, 0], nothing, nothing, np.zeros(len(SIGNS)), never
        )
        return blank, np.zeros((n_patients, len(SIGNS)))
    squares = np.square(deviations).mean(axis=1)
    scale = np.sqrt(squares.mean(keepdims=True)) + np.float32(_TINY)
    mean = np.tanh(deviations / scale).sum(axis=0) / (deviations != 0).sum(axis=0).clip(min=1)
    mean = mean.astype(np.float32)
    centred = _squashed(deviations, scale, mean)
    gram = (centred @ centred.T).astype(np.float64)
    n_axes = max(1, min(_MOST_AXES, n_patients // 6, n_features // 5))
    mix = leading_axes(gram, rng.standard_normal((n_patients, n_axes)), np.ones(n_patients, bool))
    signs = _signs(squares / coverage, _split(*_held_out(gram, n_axes, rng), coverage))
    typical, high, highest = np.quantile(signs, [0.5, 0.95, 0.99], axis=0)
    # A heavy tail, or few patients to measure it by, must not raise false alarms.
    spread = np.maximum((high - typical) / 1.645, (highest - typical) / _LIMIT)
    spread = spread.clip(min=_LEAST_SPREAD) * (1 + 10 / n_patients)

    axes = centred.T @ mix.astype(np.float32)
    scores = gram @ mix
    explained = (axes @ (scores.T @ scores) * axes).sum(axis=1)
    parts = np.column_stack([explained, (np.square(centred).sum(axis=0) - explained).clip(min=0)])
    parts = (parts / (parts.sum(axis=0) + _TINY)).astype(np.float32)
    return NoveltyDetector(scale, mean, axes, parts, typical, spread), (signs - typical) / spread


def _held_out(gram: Array, n_axes: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Return each patient's variance along the axes of the other folds, and in all."""
    explained, total = np.empty((2, len(gram)))
    start = rng.standard_normal((len(gram), n_axes))
    for fold in range(_N_FOLDS):
        out = np.arange(len(gram)) % _N_FOLDS == fold
        # Centre on the other folds too: a patient who shaped the mean is nearer to it.
        to_mean = gram[:, ~out].mean(axis=1)
        centred = gram - to_mean - (to_mean - to_mean[~out].mean())[:, None]
        explained[out] = np.square(centred[out] @ leading_axes(centred, start, ~out)).sum(axis=1)
        total[out] = np.diag(centred)[out]
    return explained, total


def leading_axes(gram: Array, start: Array, used: Array) -> Array:
    """Mix the `used` patients into orthonormal leading axes, by subspace iteration."""
    mix = start * used[:, None]
    for _ in range(2):
        mix = gram @ mix * used[:, None]
        squares, turn = np.linalg.eigh(mix.T @ mix)
        mix = mix @ turn * _inverse_roots(squares)
    squares, turn = np.linalg.eigh(mix.T @ gram @ mix)
    return mix @ turn * _inverse_roots(squares)


def _inverse_roots(squares: Array) -> Array:
    real = squares > 1e-6 * squares.max()
    return np.divide(1, np.sqrt(squares.clip(min=0)), out=np.zeros_like(squares), where=real)


def is_novel(scores: Array, has: Array, pattern_limit: Array, telling: Array) -> Array:
    """Pool (patients, assays, signs) z-scores, and mark the patients who pass a limit.

    The limits grow with the number of assays, each of which is one more chance of a false alarm.
    Another cancer shows most in the last two signs at once, so their mean has a lower limit.
    That reads only the `telling` assays: a rare gain or loss is no sign of another cancer.
    """

    def pooled(by_assay: Array) -> Array:
        return np.linalg.norm(by_assay.clip(min=0), axis=1) / has.sum(axis=1) ** 0.25

    novel = pooled(scores.max(axis=2)) > _LIMIT
    return novel | (pooled(scores[:, :, 1:].mean(axis=2) * telling) > pattern_limit)
