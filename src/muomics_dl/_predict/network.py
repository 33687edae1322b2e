"""Labelling patients from their embedding, where their values are on the training scale."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from .._encode.encoder import Encoder, as_cohort
from .._nn.state import under
from .._normalize.inputs import Inputs
from .._utils.arrays import Array
from .copy_number import CopyNumberProfiles, fit_copy_number_profiles
from .novelty import (
    MOST_PATIENTS,
    PATTERN_LIMIT,
    SIGNS,
    NoveltyDetector,
    fit_novelty_detector,
    is_novel,
)
from .prediction import UNLIKE, PredictionSettings, RoutePrediction
from .rule import Rule, balanced_sample, fit_rule
from .scale import fit_scale_limits, is_off_scale
from .view_distribution import ViewDistribution, fit_view_distribution
from .views import coverage_of, embed, feature_noise, fill_of, views_of

_MOST_PATIENTS = 4000
_LEAST_PROFILED = 10


@dataclass(frozen=True, repr=False, eq=False)
class NetworkClassifier:
    """An encoder, and what turns its embedding into probabilities.

    Attributes
    ----------
    encoder
        The fitted scaling and the network.
    rule
        From the embedding to each group's score.
    distribution
        How the assays bear on one another, for patients who lack some.
    detectors
        What each assay looked like in training, to tell who is unlike it.
    scale_limits
        How far each assay's level and spread may go on the training scale.
    copy_number
        The groups' profiles in each assay of that kind, for patients who have no other.
    pattern_limit
        See `novelty.is_novel`. A model of format 1 has neither this nor the two before.
    """

    encoder: Encoder
    rule: Rule
    distribution: ViewDistribution
    detectors: dict[str, NoveltyDetector]
    scale_limits: dict[str, Array]
    copy_number: dict[str, CopyNumberProfiles]
    pattern_limit: float | None

    @classmethod
    def fit(cls, encoder: Encoder, inputs: Inputs, labels: Array, rng: np.random.Generator) -> Self:
        """Fit to normalised values and their labels, which count from 0; -1 is no label."""
        used, k = balanced_sample(labels, _MOST_PATIENTS, rng), labels.max() + 1
        labelled, labels = inputs.restrict(used), labels[used]
        tops, present = encoder.stack.tower_tops(as_cohort(labelled)), labelled.present
        embedding = embed(encoder, tops, present)
        n_narrow = embedding.shape[1] - (tops.shape[2] if len(tops) == 1 else 0)
        rule = fit_rule(embedding, n_narrow, labels, k, rng)
        views = views_of(encoder, tops, present, rule.basis)
        blank, noise = feature_noise(encoder, labelled, views, rule.basis, rng)
        distribution = fit_view_distribution(
            rule.positions(embedding), views, coverage_of(labelled), np.eye(k)[labels], blank, noise
        )
        detectors, limits = {}, {}
        for mod, modality in inputs.modalities.items():
            picked = rng.permutation(len(modality.rows))[:MOST_PATIENTS]
            deviations = modality.values[picked] - fill_of(encoder, mod)
            detectors[mod] = fit_novelty_detector(deviations, modality.coverage[picked], rng)
            if len(picked):
                limits[mod] = fit_scale_limits(deviations, modality.coverage[picked])
        copy_number = {
            mod: fit_copy_number_profiles(x.values, labels[x.rows], k, scaler)
            for mod, x in labelled.modalities.items()
            if (scaler := encoder.scalers[mod]).settings.kind == "copy_number"
            and len(x.rows) >= _LEAST_PROFILED
            and len(labelled.modalities) > 1
        }
        return cls(encoder, rule, distribution, detectors, limits, copy_number, PATTERN_LIMIT)

    def features(self, mod: str) -> pd.Index:
        """Name the columns of an assay's inputs."""
        return self.encoder.scalers[mod].features

    def centre(self, mod: str) -> Array:
        """Return each feature's usual value."""
        return fill_of(self.encoder, mod)

    def gap(self, mod: str) -> Array:
        """Return what stands for each feature where it is missing."""
        return fill_of(self.encoder, mod)

    def is_covered(self, inputs: Inputs, settings: PredictionSettings) -> Array:
        """Mark the (patients, assays) that have enough features and were trained on."""
        needed = np.minimum(settings.coverage_for_network, self.distribution.usual_coverage)
        return inputs.present & (coverage_of(inputs) >= needed) & (self.distribution.counts > 0)

    def is_off_scale(self, inputs: Inputs) -> Array:
        """Mark the (patients, assays) whose values are on another scale than in training."""
        off = np.zeros_like(inputs.present)
        for place, (mod, modality) in enumerate(inputs.modalities.items()):
            if mod in self.scale_limits:
                off[modality.rows, place] = is_off_scale(
                    modality.values - self.centre(mod), modality.coverage, self.scale_limits[mod]
                )
        return off

    def predict(self, inputs: Inputs, *, abstain: bool) -> RoutePrediction:
        """Weigh each patient's assays; everyone must have one. The groups are numbered from 0."""
        tops = self.encoder.tower_tops(inputs)
        embedding = embed(self.encoder, tops, inputs.present)[:, : len(self.rule.basis)]
        views = views_of(self.encoder, tops, inputs.present, self.rule.basis)
        probabilities, discordant = self.distribution.weigh(
            self.rule, self.rule.positions(embedding), views, coverage_of(inputs)
        )
        return RoutePrediction(
            pd.DataFrame(probabilities, inputs.patients),
            self._doubts(inputs, discordant) if abstain else pd.Series([], dtype=object),
            inputs,
            embedding,
        )

    def _doubts(self, inputs: Inputs, discordant: Array) -> pd.Series:
        """Word the strongest ground for doubting a patient, naming the assay most to blame."""
        scores = np.zeros((len(inputs.patients), len(inputs.modalities), len(SIGNS)))
        for place, (mod, modality) in enumerate(inputs.modalities.items()):
            scores[modality.rows, place] = self.detectors[mod].novelty_scores(
                modality.values, fill_of(self.encoder, mod), modality.coverage
            )
        signs = np.array([f"{mod} {sign}" for mod in inputs.modalities for sign in SIGNS])
        blamed = signs[scores.reshape(len(scores), len(signs)).argmax(axis=1)]
        several = inputs.present.sum(axis=1) > 1
        discord = np.where(several, "the assays fit no one subtype", "far from every subtype")
        novel = is_novel(scores, inputs.present, self.pattern_limit)
        grounds = pd.Series(np.where(novel, blamed, discord), inputs.patients, dtype=object)
        for mod, profiles in self.copy_number.items():
            modality = inputs.modalities[mod]
            alone = ~several[modality.rows]
            found = profiles.correlations(modality.values[alone], self.encoder.scalers[mod])
            rows = modality.rows[alone][found < profiles.least_correlation]
            grounds.iloc[rows] = f"{mod} is all there is, and has no subtype's gains and losses"
            novel[rows] = True
        return f"{UNLIKE}: " + grounds[novel | discordant]

    def state(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """Return JSON-able metadata and arrays, from which `from_state` rebuilds this."""
        metadata, arrays = self.encoder.state()
        parts: dict[str, Any] = {"rule": self.rule, "evidence": self.distribution}
        for place, (mod, detector) in enumerate(self.detectors.items()):
            parts[f"pattern.{place}"] = detector
            if mod in self.copy_number:
                parts[f"copy_number.{place}"] = self.copy_number[mod]
            if mod in self.scale_limits:
                arrays[f"scale.{place}"] = self.scale_limits[mod]
        for prefix, part in parts.items():
            arrays |= {f"{prefix}.{name}": values for name, values in vars(part).items()}
        return metadata | {"pattern_limit": self.pattern_limit}, arrays

    @classmethod
    def from_state(cls, metadata: Mapping[str, Any], arrays: Mapping[str, Array]) -> Self:
        """Rebuild a classifier from its `state`."""
        encoder = Encoder.from_state(metadata, arrays)
        detectors, limits, copy_number = {}, {}, {}
        for place, mod in enumerate(sorted(encoder.scalers)):
            detectors[mod] = NoveltyDetector(**under(f"pattern.{place}.", arrays))
            if profiles := under(f"copy_number.{place}.", arrays):
                copy_number[mod] = CopyNumberProfiles(**profiles)
            if f"scale.{place}" in arrays:
                limits[mod] = arrays[f"scale.{place}"]
        rule = Rule(**under("rule.", arrays))
        distribution = ViewDistribution(**under("evidence.", arrays))
        pattern_limit = metadata.get("pattern_limit")
        return cls(encoder, rule, distribution, detectors, limits, copy_number, pattern_limit)
