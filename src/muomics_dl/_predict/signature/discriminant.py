"""A linear discriminant on the markers' normal scores, with calibrated probabilities."""

from dataclasses import dataclass, replace

import numpy as np

from ..._utils.arrays import Array
from ..rule import SMALLEST_MEAN, best_gain, stratified_folds
from .markers import group_moments, marker_weights, t_statistics
from .ranks import filled, measured_alike, normal_scores, scores_as_in_training

# The sd of what another platform adds to all of a patient's scores: a constant, a multiple of the
# mean profile (none is left in log ratios) and a multiple of the features' spread.
_PLATFORM_SD = np.array([100, 0.5, 1.0])
_CLEAR_CORRELATION = 0.4
_PRIOR_ERRORS = 0.5  # Jeffreys' prior


@dataclass(frozen=True)
class Discriminant:
    """Each group's centroid, and how much each marker counts.

    Attributes
    ----------
    markers
        Their positions among the signature's features. Patients are ranked among these alone.
    mean, sd, within_sd
        Of each marker's normal score: overall, and within groups.
    centroids, sizes
        Each group's mean scores, and its number of patients.
    precision
        A marker's weight over its variance.
    temperature
        What divides the scores to make them log odds, since markers are correlated.
    accuracy
        The share of held-out patients who got their label.
    """

    markers: Array
    mean: Array
    sd: Array
    within_sd: Array
    centroids: Array
    sizes: Array
    precision: Array
    temperature: Array
    accuracy: Array

    def coefficients(self, seen: Array) -> tuple[Array, Array]:
        """Return the weights (groups, markers) and intercepts for the markers in a mask."""
        known = self.sizes >= SMALLEST_MEAN
        root, centre = np.sqrt(self.precision[seen]), self.centroids[known][:, seen].mean(axis=0)
        effects = (self.centroids[:, seen] - centre) * root
        platform = np.array([np.ones(len(root)), self.mean[seen], self.within_sd[seen]])
        platform *= _PLATFORM_SD[:, None] * root
        explained = np.linalg.solve(platform @ platform.T + np.eye(len(platform)), platform)
        weights = effects - effects @ platform.T @ explained
        intercepts = -0.5 * (effects * weights).sum(axis=1) - weights * root @ centre
        # Fewer markers repeat one another less.
        share = self.precision[seen].sum() / self.precision.sum()
        temperature = min(self.temperature[0], 1 + share * (self.temperature[0] - 1))
        # The next cohort may have another mix, so only rare groups are taken to be less likely.
        priors = np.log((2 * known.sum() * self.sizes / self.sizes.sum()).clip(1e-9, 1))
        intercepts = np.where(known, intercepts / temperature + priors, -np.inf)
        return weights * root / temperature, intercepts

    def scores(self, values: Array) -> Array:
        """Return (patients, groups) log odds, up to a constant, from all the features' values."""
        scores = np.zeros((len(values), len(self.sizes)))
        ranked = scores_as_in_training(values[:, self.markers], self.mean, self.sd)
        for rows, seen in measured_alike(ranked):
            weights, intercepts = self.coefficients(seen)
            scores[rows] = ranked[rows][:, seen] @ weights.T + intercepts
        return scores

    def reversal(self, values: Array) -> tuple[Array, Array]:
        """Mark who fits a centroid far better upside down, as qPCR's cycles do: likely, and surely.

        In log ratios a few markers can look reversed by chance.
        """
        markers, (likely, surely) = values[:, self.markers], np.zeros((2, len(values)), bool)
        for rows, seen in measured_alike(markers):
            found = _unit(markers[rows][:, seen]) @ _unit(self.centroids[:, seen]).T
            margin = -found.min(axis=1) - _CLEAR_CORRELATION
            likely[rows] = margin > found.max(axis=1).clip(min=0)
            surely[rows] = likely[rows] & (margin > 2.33 / seen.sum() ** 0.5)
        return likely, surely


def _unit(rows: Array) -> Array:
    centred = rows - rows.mean(axis=1, keepdims=True, dtype=np.float64)
    return centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-12)


def _uncalibrated(scores: Array, labels: Array, k: int, weights: Array) -> Discriminant:
    markers = np.flatnonzero(weights)
    ranked = filled(normal_scores(scores[:, markers]))
    centroids, sd = (x.astype(np.float64) for x in group_moments(ranked, labels, k))
    # Another platform adds as much noise to a steady feature as to any other.
    precision = weights[markers] / (sd**2 + np.median(sd) ** 2 + 1e-4)
    precision /= np.mean(precision * (sd**2 + 1e-4))
    mean, spread = ranked.mean(axis=0, dtype=np.float64), ranked.std(axis=0, dtype=np.float64)
    sizes = np.bincount(labels, minlength=k)
    return Discriminant(markers, mean, spread, sd, centroids, sizes, precision, *np.ones((2, 1)))


def cross_validated(
    scores: Array, labels: Array, k: int, panel_sizes: list[int | None], rng: np.random.Generator
) -> Array:
    """Return held-out scores, (sizes, patients, groups); each fold picks its markers."""
    held_out = np.zeros((len(panel_sizes), len(labels), k))
    folds, complete = stratified_folds(labels, rng), filled(scores)
    for fold in np.unique(folds):
        out = folds == fold
        training = scores[~out]
        t_values = t_statistics(training if complete is scores else complete[~out], labels[~out], k)
        for place, size in enumerate(panel_sizes):
            fitted = _uncalibrated(training, labels[~out], k, marker_weights(t_values, size))
            if (fitted.sizes >= SMALLEST_MEAN).any():
                held_out[place, out] = fitted.scores(scores[out])
    return held_out


def fit_discriminant(
    scores: Array,
    labels: Array,
    k: int,
    candidates: Array,
    n_features: int | None,
    rng: np.random.Generator,
) -> Discriminant:
    """Pick markers among the features in a mask, and calibrate on held-out patients."""
    scores = scores[:, candidates]
    weights = marker_weights(t_statistics(filled(scores), labels, k), n_features)
    fitted = _uncalibrated(scores, labels, k, weights)
    (held_out,) = cross_validated(scores, labels, k, [n_features], rng)
    # Only groups that every fold could score bear on the calibration.
    scored = np.isfinite(held_out).all(axis=0)
    judged, gain = scored[labels], 1.0
    if scored.sum() > 1:
        renumbered = np.cumsum(scored)[labels[judged]] - 1
        gain = best_gain(held_out[judged][:, scored], renumbered, _PRIOR_ERRORS)
    markers = np.flatnonzero(candidates)[fitted.markers]
    accuracy = np.mean(held_out.argmax(axis=1) == labels, keepdims=True)
    return replace(fitted, markers=markers, temperature=np.array([1 / gain]), accuracy=accuracy)
