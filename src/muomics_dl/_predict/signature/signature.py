"""One assay's signature: its discriminant, and the profile that tells who is unlike the cohort."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import softmax

from ..._data import Matrix
from ..._nn.state import under
from ..._normalize.inputs import Inputs, ModalityInputs
from ..._normalize.scaler import Scaler
from ..._utils.arrays import Array, block_slices
from ..prediction import UNLIKE, PredictionSettings, RoutePrediction
from ..rule import SMALLEST_MEAN, balanced_sample
from .discriminant import Discriminant, fit_discriminant
from .profile import RankProfile, fit_rank_profile
from .ranks import filled, normal_scores, scores_as_in_training

INTERCEPT = "(intercept)"
LEAST_FEATURES = 5

# Copy number and mutations are states, which mean the same on any platform.
_RANKED_KINDS = ("counts", "intensities", "continuous", "betas")
_LEAST_TO_RANK = 20  # features
_PATIENTS_BESIDE_NETWORK = 240  # more hardly move the centroids
_PROFILED_PATIENTS = 160
_BACKGROUND_FEATURES = 1000
_NAMED_MARKERS = 4
_LEAST_TO_JUDGE, _MOSTLY = 8, 0.7
_ENOUGH_MARKERS = 15
_ENOUGH_OF_A_SMALL_PANEL = 0.6


@dataclass(frozen=True, repr=False, eq=False)
class Signature:
    """Labels a patient from the order of their values in one assay, on any scale.

    Attributes
    ----------
    mod, layer
        Where the values are.
    names
        The features that are read: the markers, and a background that tells tissue from platform.
    discriminant
        From the markers' ranks to the groups' scores.
    profile
        How all of those features were ranked in training.
    """

    mod: str
    layer: str | None
    names: pd.Index
    discriminant: Discriminant
    profile: RankProfile

    def __repr__(self) -> str:
        return f"Signature({self.mod!r}, {len(self.markers)} markers)"

    @property
    def markers(self) -> pd.Index:
        """The features from which the label comes."""
        return self.names[self.discriminant.markers]

    def table(self, groups: Sequence[str]) -> pd.DataFrame:
        """List a `group`'s `weight` on each `feature`, after the intercept, and `centroid`."""
        weights, intercepts = self.discriminant.coefficients(np.ones(len(self.markers), bool))
        order = np.argsort(-np.ptp(weights, axis=0), kind="stable")
        table = pd.DataFrame(
            np.vstack([intercepts, weights.T[order]]),
            pd.Index([INTERCEPT, *self.markers[order]], name="feature"),
            pd.Index(groups, name="group"),
        )
        centroids = np.pad(
            self.discriminant.centroids[:, order], ((0, 0), (1, 0)), constant_values=np.nan
        )
        rows = table.melt(ignore_index=False, value_name="weight").assign(
            centroid=centroids.ravel()
        )
        # A group too small to learn has no score.
        return rows[np.isfinite(intercepts).repeat(len(table))].reset_index()

    def top_markers(self) -> pd.DataFrame:
        """Name, for each group, the few markers that are highest in it, and lowest."""
        fitted = self.discriminant
        centroids = fitted.centroids * np.sqrt(fitted.precision)
        rises = (fitted.centroids - fitted.mean) * np.sqrt(fitted.precision)
        highs, lows = (rises * (centroids == x) for x in (centroids.max(0), centroids.min(0)))

        def top(effect: Array) -> str:
            best = np.argsort(-effect, kind="stable")[:_NAMED_MARKERS]
            return ", ".join(self.markers[best[effect[best] > 1e-3]])

        return pd.DataFrame({"high_markers": map(top, highs), "low_markers": map(top, -lows)})

    def features(self, mod: str) -> pd.Index:
        """Name the columns of the inputs."""
        return self.names

    def centre(self, mod: str) -> Array:
        """Return each feature's usual score."""
        return self.profile.mean

    def gap(self, mod: str) -> Array:
        """Return what stands for each feature where it is missing."""
        return np.full(len(self.names), np.nan, np.float32)

    def read(self, values: Matrix) -> Inputs:
        """Rank each patient who has a marker. Their coverage is that of the markers."""
        positions = values.features.get_indexer(self.names)
        scores = np.empty((len(values.patients), len(positions)), np.float32)
        for rows in block_slices(*scores.shape):
            block = values.read(positions.clip(min=0), rows, np.float64)
            block[:, positions < 0] = np.nan
            scores[rows] = scores_as_in_training(block, self.profile.mean, self.profile.sd)
        coverage = 1 - np.isnan(scores[:, self.discriminant.markers]).mean(axis=1)
        modality = ModalityInputs(np.arange(len(scores)), scores, coverage)
        return Inputs(values.patients, {self.mod: modality}).restrict(coverage > 0)

    def check_direction(self, inputs: Inputs) -> None:
        """Refuse a table in which most patients' values fall as abundance rises."""
        likely, _ = self.discriminant.reversal(inputs.modalities[self.mod].values)
        if len(likely) >= _LEAST_TO_JUDGE and likely.mean() > _MOSTLY:
            raise ValueError(
                f"The values of {self.mod!r} are in reverse order: what was high in training is "
                "low here. If they are Ct values, negate them."
            )

    def least_markers(self, settings: PredictionSettings) -> int:
        """Return how many markers a patient must have."""
        count = len(self.markers)
        if settings.min_coverage is None:
            return min(_ENOUGH_MARKERS, int(np.ceil(_ENOUGH_OF_A_SMALL_PANEL * count)))
        return max(3, int(np.ceil(settings.min_coverage * count)))

    def predict(self, inputs: Inputs, *, abstain: bool) -> RoutePrediction:
        """Weigh what `read` returned. The groups are numbered from 0."""
        scores, discriminant = inputs.modalities[self.mod].values, self.discriminant
        is_unlike, trust = self.profile.judge(scores)
        probabilities = softmax(discriminant.scores(scores) * trust[:, None], axis=1)
        reasons = pd.Series(None, inputs.patients, dtype=object)
        if abstain:
            unlike = f"{UNLIKE}: {self.mod} features are"
            reasons[is_unlike] = f"{unlike} not in their usual order"
            reasons[discriminant.reversal(scores)[1]] = (
                f"{unlike} in reverse order; negate Ct values"
            )
        departures = np.nan_to_num((scores - self.profile.mean)[:, discriminant.markers])
        return RoutePrediction(
            pd.DataFrame(probabilities, inputs.patients),
            reasons.dropna(),
            inputs,
            departures * np.sqrt(discriminant.precision, dtype=np.float32),
        )

    def state(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """Return JSON-able metadata and arrays, from which `from_state` rebuilds the signature."""
        arrays = {f"discriminant.{name}": x for name, x in vars(self.discriminant).items()}
        arrays |= {f"profile.{name}": x for name, x in vars(self.profile).items()}
        return {"mod": self.mod, "layer": self.layer, "features": self.names.tolist()}, arrays

    @classmethod
    def from_state(cls, metadata: Mapping[str, Any], arrays: Mapping[str, Array]) -> Self:
        """Rebuild a signature from its `state`."""
        return cls(
            metadata["mod"],
            metadata["layer"],
            pd.Index(metadata["features"], dtype=object),
            Discriminant(**under("discriminant.", arrays)),
            RankProfile(**under("profile.", arrays)),
        )


@dataclass(frozen=True)
class RankedCohort:
    """What a signature is fitted to: normal scores, their labels, and which features may mark."""

    names: pd.Index
    scores: Array
    labels: Array
    candidates: Array
    k: int

    @classmethod
    def read(
        cls,
        values: Matrix,
        labels: pd.Series,
        candidates: pd.Index,
        most: int,
        rng: np.random.Generator,
    ) -> Self:
        """Rank up to `most` labelled patients, on the candidates and a background."""
        others = values.features.difference(candidates)
        background = others[:: max(1, -(-len(others) // _BACKGROUND_FEATURES))]
        names = candidates.union(background).sort_values()
        numbers = labels.reindex(values.patients).cat.codes.to_numpy(np.intp)
        rows = np.flatnonzero(balanced_sample(numbers, most, rng))
        block = values.read(values.features.get_indexer(names), rows, np.float64)
        is_candidate, missing = names.isin(candidates), np.isnan(block)
        kept = is_candidate | (2 * missing.sum(axis=0) < len(rows))
        varied = np.fmax.reduce(block, axis=1) > np.fmin.reduce(block, axis=1)
        if not (kept.all() and varied.all()):
            block, rows = block[varied][:, kept], rows[varied]
        k = len(labels.cat.categories)
        return cls(names[kept], normal_scores(block), numbers[rows], is_candidate[kept], k)

    @property
    def n_learnable(self) -> int:
        """How many of the groups are large enough for a centroid."""
        return int((np.bincount(self.labels) >= SMALLEST_MEAN).sum())

    def fit(
        self, mod: str, layer: str | None, n_features: int | None, rng: np.random.Generator
    ) -> Signature:
        """Fit a signature of so many markers, or of as many as are significant."""
        discriminant = fit_discriminant(
            self.scores, self.labels, self.k, self.candidates, n_features, rng
        )
        used = balanced_sample(self.labels, _PROFILED_PATIENTS, rng)
        profile = fit_rank_profile(filled(self.scores[used]), self.labels[used], rng)
        return Signature(mod, layer, self.names, discriminant, profile)


def signature_beside_network(
    mod: str, scaler: Scaler, values: Matrix, labels: pd.Series, rng: np.random.Generator
) -> Signature | None:
    """Fit a signature on the features that a scaler selected, if the assay suits one."""
    candidates = scaler.features.intersection(values.features)
    if scaler.settings.kind not in _RANKED_KINDS or len(candidates) < _LEAST_TO_RANK:
        return None
    ranked = RankedCohort.read(values, labels, candidates, _PATIENTS_BESIDE_NETWORK, rng)
    if ranked.n_learnable < min(2, ranked.k):
        return None
    return ranked.fit(mod, scaler.settings.layer, None, rng)
