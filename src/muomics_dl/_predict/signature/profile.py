"""Whether a patient's ranks are those of the training cohort's disease, on whatever platform.

Three things are measured, each against what the training cohort shows on the same features:

platform
    The correlation with the mean profile over the steadiest features. Biology hardly moves those,
    so it says how alike the platforms are.
tissue
    That correlation over the variable features, weighted to the very high and the very low. Those
    are the features of one tissue, and another platform disturbs them less than another organ.
covariation
    The share of the patient's departure from the mean profile that lies along the cohort's main
    axes. It is all there is to go by where either cohort's features were centred.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..._utils.arrays import Array
from ..novelty import leading_axes
from .ranks import measured_alike

_MOST_AXES = 10
_FEATURES_FOR_AN_AXIS = 8
_N_FOLDS = 4
_LEAST_PATIENTS = 12
_LEAST_FEATURES = 12  # for a correlation
_INFORMATIVE = 0.7  # a mean profile with which patients correlate less is no fingerprint
_PLATFORM_TOLERANCE = 2.0
_BEYOND_ANY_GROUP = 1.4
_TISSUE_ON_ANY_PLATFORM, _TISSUE_ON_THIS_PLATFORM = 0.62, 0.85  # of the usual
_COVARIATION = 0.45  # of the usual; less is asked of few features, down to no more than chance
_NOISE = 0.2  # of the usual covariation
_LEAST_TRUST = 0.2  # before it is squared
_FAILED = 0.5  # of the least variance of any training patient's scores


@dataclass(frozen=True)
class RankProfile:
    """How the training cohort's normal scores were distributed.

    Attributes
    ----------
    mean, sd
        Of each feature.
    axes
        The main axes of the standardised scores: (features, axes).
    usual_covariation
        The median over patients who did not shape the axes; 0 if too few to tell.
    least_variance
        That of the patient with most ties.
    platform_tolerance
        How many times the usual shortfall from a correlation of 1 still means this platform.
    """

    mean: Array
    sd: Array
    axes: Array
    usual_covariation: Array
    least_variance: Array
    platform_tolerance: Array

    def has_failed(self, scores: Array) -> Array:
        """Mark the patients whose values are nearly all the same. Each must have some."""
        return np.nanvar(scores, axis=1) < _FAILED * self.least_variance

    def on_other_platform(self, scores: Array) -> Array:
        """Mark the patients whose steady features are in another order, or who are mere noise."""
        other = np.zeros(len(scores), bool)
        for rows, seen in measured_alike(scores):
            platform, usual, error = self._correlation(scores[rows][:, seen], seen, self._steady)
            if usual > _INFORMATIVE:
                other[rows] = 1 - platform > self.platform_tolerance * (1 - usual) + 2 * error
            covariation, error = self._covariation(scores[rows][:, seen], seen)
            other[rows] |= covariation + 3 * error < _NOISE * self.usual_covariation
        return other

    def judge(self, scores: Array) -> tuple[Array, Array]:
        """Mark the patients who seem to have another disease, and say how far to trust each.

        The trust, from 0 to 1, is low for one who lacks the profile and covaries little more than
        noise: with few features, centred values cannot be told from shuffled ones.
        """
        unlike, trust = np.zeros(len(scores), bool), np.ones(len(scores))
        for rows, seen in measured_alike(scores):
            unlike[rows], trust[rows] = self._judge(scores[rows][:, seen], seen)
        return unlike, trust

    def _judge(self, scores: Array, seen: Array) -> tuple[Array, Array]:
        covariation, error = self._covariation(scores, seen)
        usual = self.usual_covariation[0]
        least = max(_COVARIATION * usual - 6 * error, _NOISE * usual - 0.6 * error, 0)
        unrelated = (covariation < least) & (usual > 3 * error)
        characteristic = (self.sd > np.median(self.sd)) * self.mean**2
        tissue, usual_tissue, tissue_error = self._correlation(scores, seen, characteristic)
        if not usual_tissue > _INFORMATIVE:
            return unrelated, np.ones(len(scores))
        platform, usual_platform, _ = self._correlation(scores, seen, self._steady)
        n_steady = np.count_nonzero(self._steady[seen])
        alike = np.nan_to_num(platform / usual_platform).clip(0, 1)
        needed = np.maximum(_TISSUE_ON_ANY_PLATFORM, _TISSUE_ON_THIS_PLATFORM * alike)
        has_profile = (
            abs(platform) > 0.1 + 2.5 / max(1, int(n_steady)) ** 0.5
        )  # so it was not centred
        differs = tissue < needed * usual_tissue - 1.5 * tissue_error
        trust = np.where(differs, (covariation / (6 * error)).clip(_LEAST_TRUST, 1) ** 2, 1)
        return differs & (has_profile | unrelated), trust

    @property
    def _steady(self) -> Array:
        return (self.sd <= np.quantile(self.sd, 1 / 3)).astype(float)

    def _correlation(
        self, scores: Array, seen: Array, weights: Array
    ) -> tuple[Array, float, float]:
        """Return weighted correlations with the mean profile, the usual one, and its error."""
        weights = weights[seen]
        if np.count_nonzero(weights) < _LEAST_FEATURES:
            return np.full(len(scores), np.nan), np.nan, np.nan
        weights = weights / weights.sum(dtype=np.float64)
        mean = self.mean[seen] - weights @ self.mean[seen]
        between, within = weights @ mean**2 + 1e-12, weights @ self.sd[seen] ** 2
        variances = (np.square(scores) @ weights - np.square(scores @ weights)).clip(min=1e-12)
        error = within / (between + within) * np.linalg.norm(weights)
        usual = np.sqrt(between / (between + within))
        return scores @ (weights * mean) / np.sqrt(between * variances), usual, error

    def _covariation(self, scores: Array, seen: Array) -> tuple[Array, float]:
        """Return the share along the axes beyond that of chance, and its sd in pure noise."""
        scale = _scale(self.sd)[seen].astype(np.float64)
        n_axes = min(self.axes.shape[1], len(scale) // _FEATURES_FOR_AN_AXIS)
        if not n_axes:
            return np.zeros(len(scores)), np.inf
        basis = np.column_stack([1 / scale, self.mean[seen] / scale, self.axes[seen, :n_axes]])
        scaled = scores / scale
        parts = np.square(scaled @ np.linalg.qr(basis)[0])
        departure = np.einsum("ij,ij->i", scaled, scaled) - parts[:, :2].sum(axis=1) + 1e-12
        chance = n_axes / (len(scale) - 2)
        share = (parts[:, 2:].sum(axis=1) / departure - chance) / (1 - chance)
        return share, np.sqrt(2 * n_axes) / len(scale)


def _scale(sd: Array) -> Array:
    return sd + np.median(sd) + np.float32(1e-3)


def fit_rank_profile(scores: Array, labels: Array, rng: np.random.Generator) -> RankProfile:
    """Summarise normal scores that have no gaps."""
    mean, sd = scores.mean(axis=0), scores.std(axis=0)
    least = scores.var(axis=1).min(keepdims=True)
    tolerance = np.array([_PLATFORM_TOLERANCE])
    profile = RankProfile(
        mean, sd, np.zeros((len(mean), 0), np.float32), np.zeros(1), least, tolerance
    )
    everything = np.ones(len(mean), bool)
    platform, usual_platform, _ = profile._correlation(scores, everything, profile._steady)
    if usual_platform > _INFORMATIVE:  # a rare group's markers are steady in everyone else
        lowest = min(np.median(platform[labels == group]) for group in np.unique(labels))
        needed = _BEYOND_ANY_GROUP * (1 - lowest) / (1 - usual_platform + 1e-9)
        profile = replace(profile, platform_tolerance=tolerance.clip(min=needed))
    if len(scores) < _LEAST_PATIENTS:
        return profile
    centred = (scores - mean) / _scale(sd)
    gram = (centred @ centred.T).astype(np.float64)
    start = rng.standard_normal((len(scores), min(_MOST_AXES, len(scores) // 4)))

    def fitted_on(used: Array) -> RankProfile:
        mix = leading_axes(gram, start, used)[:, ::-1] * used[:, None]
        # Centred on these patients alone, or the axes would know the others through the mean.
        mix -= mix[used].mean(axis=0) * used[:, None]
        return replace(profile, axes=centred.T @ mix.astype(np.float32))

    folds = np.arange(len(scores)) % _N_FOLDS
    held_out = [
        fitted_on(folds != fold)._covariation(scores[folds == fold], everything)[0]
        for fold in range(_N_FOLDS)
    ]
    usual = np.median(np.concatenate(held_out), keepdims=True)
    return replace(fitted_on(folds >= 0), usual_covariation=usual)
