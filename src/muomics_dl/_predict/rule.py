"""A linear rule from an embedding to groups, with scores that are calibrated log odds."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import log_softmax, softmax

from .._utils.arrays import Array

SMALLEST_MEAN = 3  # the mean of fewer patients would be those patients' data

_RETURNED = 0.99  # the share of its training labels that a rule should give back
_PENALTIES = (30.0, 3.0, 0.3, 0.03, 0.003)
_RECALL = 0.8  # and of each group's, held out too
_BETTER = 0.97  # a fall in the loss that is worth trying a lower penalty for
_RARE, _TRUSTED = 0.1, 0.3  # shares: of the cohort, and of a rare group's distance
_CLEAR = 3.0  # sd by which a further column must set a rare group apart
_N_FOLDS = 5
_LEAST_OF_A_GROUP = 20


class _Trial(NamedTuple):
    """How a rule on so many columns, with some penalty, did on held-out patients."""

    loss: float
    gain: float
    least_recall: float
    width: int
    penalty: float


@dataclass(frozen=True)
class Rule:
    """Scores for each group, read from the few directions of the embedding that tell them apart.

    Attributes
    ----------
    basis
        Those directions: (units, directions).
    weights, bias
        From a position along them to the groups' scores.
    """

    basis: Array
    weights: Array
    bias: Array

    def scores(self, positions: Array) -> Array:
        """Return (..., groups) log odds, up to a constant."""
        return positions @ self.weights + self.bias

    def probabilities(self, positions: Array, covariance: Array) -> Array:
        """Return the probabilities of (patients, guesses, directions), given each patient's error.

        Each gap to the best score is damped by its own error (MacKay 1992), so the error
        changes how sure the rule is, and never which group comes first.
        """
        scores = self.scores(positions)
        shared = self.weights.T @ covariance @ self.weights
        diagonal = np.diagonal(shared, axis1=1, axis2=2)
        variances = (diagonal[:, None] + diagonal[:, :, None] - 2 * shared).clip(min=0)
        to_best = np.take_along_axis(variances, scores.argmax(axis=2)[:, :, None], axis=1)
        damping = np.sqrt(1 + np.pi / 8 * to_best)
        return softmax((scores - scores.max(axis=-1, keepdims=True)) / damping, axis=-1)


def fit_rule(
    embedding: Array,
    labels: Array,
    k: int,
    rng: np.random.Generator,
    further: Callable[[], Array] | None = None,
) -> Rule:
    """Fit the stiffest rule that gives every group its patients back, or else the best predictor.

    The stiffest is the nearest centre, which logistic regression then bends. Where that does not
    do, the `further` columns are tried beside the embedding, and the basis has rows for them too.

    A network can learn a rare group's patients by heart, which no fold of them reveals. So where
    the further columns can tell such a group, most of its distance in the embedding is ignored.
    """
    sizes = np.bincount(labels, minlength=k)
    is_rare = (sizes >= _N_FOLDS) & (sizes < min(_LEAST_OF_A_GROUP, _RARE * len(labels)))
    offsets = np.eye(k)[labels].T @ (embedding - embedding.mean(axis=0)) / sizes[:, None]
    if further is not None and is_rare.any():
        separations = np.eye(k)[labels].T @ (further() - further().mean(axis=0)) / sizes[:, None]
        is_rare &= separations.max(axis=1) > _CLEAR
    while further is not None and is_rare.any():
        doubted = embedding - (1 - _TRUSTED) * (offsets * is_rare[:, None])[labels]
        rule = _fit(doubted, further(), None, labels, k, rng)
        found = rule.scores(np.column_stack([embedding, further()]) @ rule.basis).argmax(axis=1)
        is_lost = is_rare & (np.bincount(labels, found == labels, k) < _RECALL * sizes)
        if not is_lost.any():
            return rule
        is_rare &= ~is_lost
    return _fit(embedding, np.empty((len(labels), 0)), further, labels, k, rng)


def _fit(
    embedding: Array,
    beside: Array,
    further: Callable[[], Array] | None,
    labels: Array,
    k: int,
    rng: np.random.Generator,
) -> Rule:
    mean = embedding.mean(axis=0, dtype=np.float64)
    spread = float(np.sqrt(np.square(embedding - mean).mean())) or 1.0
    points = np.column_stack([np.ones(len(embedding)), (embedding - mean) / spread, beside])
    coefficients = np.zeros((points.shape[1], 1))
    if k > 1:
        coefficients = _calibrated(points, further, labels, k, rng, try_stiffest=not beside.size)
    units = np.r_[np.full(len(mean), spread), np.ones(len(coefficients) - 1 - len(mean))][:, None]
    bias = coefficients[0] - mean @ coefficients[1 : 1 + len(mean)] / spread
    weights = coefficients[1:] - coefficients[1:].mean(axis=1, keepdims=True)
    basis = np.linalg.svd(weights, full_matrices=False)[0][:, : max(1, k - 1)]
    return Rule(basis / units, basis.T @ weights, bias)


def balanced_sample(labels: Array, most: int, rng: np.random.Generator) -> Array:
    """Mark the labelled patients; of more than `most`, a sample that leaves out no group."""
    order = rng.permutation(np.flatnonzero(labels >= 0))
    place_in_group = pd.Series(labels[order]).groupby(labels[order]).cumcount().to_numpy()
    used = np.zeros(len(labels), bool)
    used[order[:most]] = used[order[place_in_group < _LEAST_OF_A_GROUP]] = True
    return used


def stratified_folds(labels: Array, rng: np.random.Generator) -> Array:
    """Deal each group's patients out to the folds."""
    folds = np.empty(len(labels), int)
    folds[np.lexsort([rng.random(len(labels)), labels])] = np.arange(len(labels)) % _N_FOLDS
    return folds


def _calibrated(
    points: Array,
    further: Callable[[], Array] | None,
    labels: Array,
    k: int,
    rng: np.random.Generator,
    *,
    try_stiffest: bool,
) -> Array:
    """Choose the columns and the penalty, and scale the coefficients on held-out patients."""
    sizes, folds = np.bincount(labels, minlength=k), stratified_folds(labels, rng)
    # Without its own patient a tiny group cannot be predicted, which says nothing of the others.
    judged = sizes[labels] >= min(SMALLEST_MEAN, sizes.max())

    def least_recall(scores: Array) -> float:
        right = np.bincount(labels, scores.argmax(axis=1) == labels, k) / sizes
        return float(right[np.unique(labels[judged])].min())

    @cache
    def fitted(width: int, penalty: float) -> Array:
        return _coefficients(points[:, :width], labels, k, penalty)

    @cache
    def held_out(width: int, penalty: float) -> _Trial:
        scores, used = np.zeros((len(labels), k)), points[:, :width]
        for fold in np.unique(folds):
            out = folds == fold
            scores[out] = used[out] @ _coefficients(used[~out], labels[~out], k, penalty)
        gain = best_gain(scores[judged], labels[judged])
        losses = -log_softmax(gain * scores, axis=1)[np.arange(len(labels)), labels]
        loss = losses[judged].mean()
        return _Trial(float(loss), gain, least_recall(scores), width, penalty)

    n_narrow = points.shape[1]
    trials, penalties = [], (np.inf, *_PENALTIES) if judged.all() else _PENALTIES
    for penalty in penalties if try_stiffest else ():
        scores = points[:, :n_narrow] @ fitted(n_narrow, penalty)
        if (
            np.mean(scores.argmax(axis=1) == labels) >= _RETURNED
            and least_recall(scores) >= _RECALL
        ):
            trials.append(trial := held_out(n_narrow, penalty))
            if trial.least_recall >= _RECALL or further is None:
                return fitted(n_narrow, penalty) * trial.gain
            break
    if further is not None:
        points = np.column_stack([points, further()])
    for width in {n_narrow, points.shape[1]} - {trial.width for trial in trials}:
        path = [held_out(width, _PENALTIES[0])]
        for penalty in _PENALTIES[1:]:
            path.append(held_out(width, penalty))
            if path[-1].loss > _BETTER * path[-2].loss:
                break
        trials += path
    best = min(trials)
    return fitted(best.width, best.penalty) * best.gain


def _coefficients(points: Array, labels: Array, k: int, penalty: float) -> Array:
    """Fit multinomial logistic regression, with a ridge that pulls it to the nearest centre."""
    members = np.eye(k)[labels]
    sizes = members.sum(axis=0)
    centres = points[:, 1:].T @ members / sizes.clip(min=1) * (sizes >= SMALLEST_MEAN)
    prior = np.vstack([-0.5 * np.square(centres).sum(axis=0), centres])
    if np.isinf(penalty):
        return prior
    from scipy.optimize import minimize  # slow to import, and k-means labels never need it

    prior *= best_gain(points @ prior, labels)
    # Whitening makes the search short; the ridge still acts on the unwhitened change.
    curvatures, axes = np.linalg.eigh(0.1 * points.T @ points)
    lengths = 1 / np.sqrt(curvatures.clip(min=0) + penalty)
    whitened, ridge = (points @ axes * lengths).T, penalty * lengths**2
    # Groups are rows here, since numpy reduces a short last axis slowly.
    start, targets = (points @ prior).T.copy(), members.T.copy()

    def loss(flat: Array) -> tuple[float, Array]:
        change = flat.reshape(k, -1)
        logs = log_softmax(start + change @ whitened, axis=0)
        slope = (np.exp(logs) - targets) @ whitened.T + ridge * change
        return 0.5 * np.vdot(ridge * change, change) - np.vdot(logs, targets), slope.ravel()

    options = {"maxiter": 60, "ftol": 1e-5, "maxcor": 5}
    found = minimize(loss, np.zeros(prior.size), jac=True, method="L-BFGS-B", options=options)
    return prior + axes * lengths @ found.x.reshape(k, -1).T


def best_gain(scores: Array, labels: Array, prior_errors: float = 1.0) -> float:
    """Return the factor on scores that gives the least log loss.

    Targets fall short of 1 by some patients' worth (Platt 1999), so the factor stays finite.
    """
    scores = scores - scores.mean(axis=1, keepdims=True)
    unit = float(np.abs(scores).mean()) or 1.0
    wanted = (
        scores[np.arange(len(labels)), labels].mean() * len(labels) / (len(labels) + prior_errors)
    )
    low, high = np.log(1e-3 / unit), np.log(1e3 / unit)
    by_group = scores.T.copy()
    for _ in range(12):  # the loss is convex, so bisect on its slope
        middle = (low + high) / 2
        expected = np.vdot(softmax(by_group * np.exp(middle), axis=0), by_group) / len(labels)
        low, high = (low, middle) if expected > wanted else (middle, high)
    return float(np.exp((low + high) / 2))
