"""A linear rule from an embedding to groups, with scores that are calibrated log odds."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import log_softmax, softmax

from .._utils.arrays import Array

SMALLEST_MEAN = 3  # the mean of fewer patients would be those patients' data

_RETURNED = 0.99  # the share of its training labels that a rule should give back
_PENALTIES = (30.0, 3.0, 0.3, 0.03, 0.003)
_N_FOLDS = 5
_LEAST_OF_A_GROUP = 20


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

    def positions(self, embedding: Array) -> Array:
        """Project on the directions. The rule may read only the embedding's first columns."""
        return embedding[:, : len(self.basis)] @ self.basis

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
    embedding: Array, n_narrow: int, labels: Array, k: int, rng: np.random.Generator
) -> Rule:
    """Fit the nearest centre, bent by logistic regression as far as the labels require."""
    embedding = embedding[:, :n_narrow]
    mean = embedding.mean(axis=0, dtype=np.float64)
    spread = float(np.sqrt(np.square(embedding - mean).mean())) or 1.0
    points = np.column_stack([(embedding - mean) / spread, np.ones(len(embedding))])
    coefficients = _calibrated(points, labels, k, rng) if k > 1 else np.zeros((points.shape[1], 1))
    weights = coefficients[:-1] / spread
    bias = coefficients[-1] - mean @ weights
    weights -= weights.mean(axis=1, keepdims=True)
    basis = np.linalg.svd(weights, full_matrices=False)[0][:, : max(1, k - 1)]
    return Rule(basis / spread, spread * basis.T @ weights, bias)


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


def _calibrated(points: Array, labels: Array, k: int, rng: np.random.Generator) -> Array:
    """Choose the stiffest rule that returns the labels, or else the one that predicts best."""
    sizes = np.bincount(labels, minlength=k)
    folds = stratified_folds(labels, rng)
    # Without its own patient a tiny group cannot be predicted, which says nothing of the others.
    judged = sizes[labels] >= min(SMALLEST_MEAN, sizes.max())

    def held_out(penalty: float) -> tuple[float, float]:
        scores = np.zeros((len(labels), k))
        for fold in np.unique(folds):
            out = folds == fold
            scores[out] = points[out] @ _coefficients(points[~out], labels[~out], k, penalty)
        return best_gain(scores[judged], labels[judged])

    fits = {}
    for penalty in (np.inf, *_PENALTIES) if judged.all() else _PENALTIES:
        fits[penalty] = _coefficients(points, labels, k, penalty)
        if np.mean((points @ fits[penalty]).argmax(axis=1) == labels) >= _RETURNED:
            return fits[penalty] * held_out(penalty)[0]
    trials = {penalty: held_out(penalty) for penalty in fits}
    best = min(trials, key=lambda penalty: trials[penalty][1])
    return fits[best] * trials[best][0]


def _coefficients(points: Array, labels: Array, k: int, penalty: float) -> Array:
    """Fit multinomial logistic regression, with a ridge that pulls it to the nearest centre."""
    members = np.eye(k)[labels]
    sizes = members.sum(axis=0)
    centres = points[:, :-1].T @ members / sizes.clip(min=1) * (sizes >= SMALLEST_MEAN)
    prior = np.vstack([centres, -0.5 * np.square(centres).sum(axis=0)])
    if np.isinf(penalty):
        return prior
    from scipy.optimize import minimize  # slow to import, and k-means labels never need it

    prior *= best_gain(points @ prior, labels)[0]
    # Whitening makes the search short; the ridge still acts on the unwhitened change.
    curvatures, axes = np.linalg.eigh(0.1 * points.T @ points)
    to_change = axes / np.sqrt(curvatures.clip(min=0) + penalty)

    def loss(flat: Array) -> tuple[float, Array]:
        change = to_change @ flat.reshape(prior.shape)
        logs = log_softmax(points @ (prior + change), axis=1)
        slope = points.T @ (np.exp(logs) - members) + penalty * change
        value = 0.5 * penalty * np.square(change).sum() - (logs * members).sum()
        return value, (to_change.T @ slope).ravel()

    options = {"maxiter": 60, "ftol": 1e-6}
    found = minimize(loss, np.zeros(prior.size), jac=True, method="L-BFGS-B", options=options)
    return prior + to_change @ found.x.reshape(prior.shape)


def best_gain(scores: Array, labels: Array, prior_errors: float = 1.0) -> tuple[float, float]:
    """Return the factor on scores with the least log loss, and that loss.

    Targets fall short of 1 by some patients' worth (Platt 1999), so the factor stays finite.
    """
    scores = scores - scores.mean(axis=1, keepdims=True)
    unit = float(np.abs(scores).mean()) or 1.0
    wanted = (
        scores[np.arange(len(labels)), labels].mean() * len(labels) / (len(labels) + prior_errors)
    )
    low, high = np.log(1e-3 / unit), np.log(1e3 / unit)
    for _ in range(14):  # the loss is convex, so bisect on its slope
        middle = (low + high) / 2
        logs = log_softmax(scores * np.exp(middle), axis=1)
        too_sure = (np.exp(logs) * scores).sum(axis=1).mean() > wanted
        low, high = (low, middle) if too_sure else (middle, high)
    return float(np.exp(middle)), float(-logs[np.arange(len(labels)), labels].mean())
