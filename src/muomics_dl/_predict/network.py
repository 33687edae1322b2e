"""Labelling patients from their embedding, where their values are on the training scale."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self

import numpy as np
import pandas as pd

from .._encode.encoder import Encoder, as_cohort
from .._nn.state import under
from .._normalize.inputs import Inputs
from .._utils.arrays import Array, block_slices
from .marker_scores import fit_marker_scores
from .novelty import SIGNS, NoveltyDetector, is_novel
from .prediction import UNLIKE, PredictionSettings, RoutePrediction
from .rule import Rule, balanced_sample, fit_rule
from .safeguards import Safeguards, by_modality, fit_detectors
from .scale import scale_distances
from .view_distribution import ViewDistribution, fit_view_distribution
from .views import coverage_of, embed, feature_noise, fill_of, views_of

_MOST_PATIENTS = 4000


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
    shortcuts
        For each assay, from its values straight to the rule's directions, if the rule needs that.
    safeguards
        Further grounds for doubt. A model of format 1 has none.
    """

    encoder: Encoder
    rule: Rule
    distribution: ViewDistribution
    detectors: dict[str, NoveltyDetector]
    shortcuts: dict[str, Array]
    safeguards: Safeguards

    @classmethod
    def fit(cls, encoder: Encoder, inputs: Inputs, labels: Array, rng: np.random.Generator) -> Self:
        """Fit to normalised values and their labels, which count from 0; -1 is no label."""
        used, k = balanced_sample(labels, _MOST_PATIENTS, rng), labels.max() + 1
        labelled, everyones, labels = inputs.restrict(used), labels, labels[used]
        tops, present = encoder.stack.tower_tops(as_cohort(labelled)), labelled.present
        embedding = embed(encoder, tops, present)
        markers = cache(lambda: _marker_scores(encoder, labelled, labels, k, rng))
        rule = fit_rule(embedding, labels, k, rng, lambda: markers()[1].reshape(len(labels), -1))
        basis, further = np.split(rule.basis, [embedding.shape[1]])
        positions, views, shortcuts = embedding @ basis, views_of(encoder, tops, present, basis), {}
        direct = np.zeros_like(views)
        if len(further):
            (weights, held_out), further = markers(), further.reshape(present.shape[1], k, -1)
            shortcuts = {mod: weights[mod] @ x for mod, x in zip(weights, further, strict=True)}
            direct = np.einsum("iag,agd->iad", held_out, further)
        blank, noise = feature_noise(encoder, labelled, views, basis, shortcuts, rng)
        distribution = fit_view_distribution(
            positions + direct.sum(axis=1),
            views + direct,
            coverage_of(labelled),
            np.eye(k)[labels],
            blank,
            noise,
        )
        detectors, safeguards = fit_detectors(encoder, inputs, everyones, k, rng)
        rule = replace(rule, basis=basis)
        return cls(encoder, rule, distribution, detectors, shortcuts, safeguards)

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

    def scale_distances(self, inputs: Inputs) -> Array:
        """Return how far (patients, assays) are from the training scale, whose edge is at 1."""
        distances = np.zeros(inputs.present.shape)
        for place, (mod, modality) in enumerate(inputs.modalities.items()):
            if mod in self.safeguards.scale_limits:
                distances[modality.rows, place] = scale_distances(
                    modality.values - self.centre(mod),
                    modality.coverage,
                    self.encoder.scalers[mod],
                    self.safeguards.scale_limits[mod],
                )
        return distances

    def predict(self, inputs: Inputs, *, abstain: bool) -> RoutePrediction:
        """Weigh each patient's assays; everyone must have one. The groups are numbered from 0."""
        tops = self.encoder.tower_tops(inputs)
        embedding, direct = embed(self.encoder, tops, inputs.present), self.direct_views(inputs)
        probabilities, discordant = self.distribution.weigh(
            self.rule,
            embedding @ self.rule.basis + direct.sum(axis=1),
            views_of(self.encoder, tops, inputs.present, self.rule.basis) + direct,
            coverage_of(inputs),
        )
        doubts = pd.Series([], dtype=object)
        if abstain:
            doubts = self._doubts(inputs, probabilities.argmax(axis=1), discordant)
        return RoutePrediction(
            pd.DataFrame(probabilities, inputs.patients), doubts, inputs, embedding
        )

    def direct_views(self, inputs: Inputs) -> Array:
        """Return what the shortcuts add to each assay's view: (patients, assays, directions)."""
        direct = np.zeros((*inputs.present.shape, self.rule.basis.shape[1]))
        for place, (mod, modality) in enumerate(inputs.modalities.items()):
            for rows in block_slices(*modality.values.shape) if mod in self.shortcuts else ():
                deviations = modality.values[rows] - self.centre(mod)
                direct[modality.rows[rows], place] = deviations @ self.shortcuts[mod]
        return direct

    def _doubts(self, inputs: Inputs, labels: Array, discordant: Array) -> pd.Series:
        """Word the strongest ground for doubting a patient, naming the assay most to blame."""
        scores = np.zeros((len(inputs.patients), len(inputs.modalities), len(SIGNS)))
        for place, (mod, modality) in enumerate(inputs.modalities.items()):
            scores[modality.rows, place] = self.detectors[mod].novelty_scores(
                modality.values, fill_of(self.encoder, mod), modality.coverage
            )
            if mod in self.safeguards.usual_novelty:
                scores[modality.rows, place] -= self.safeguards.usual_novelty[mod][
                    labels[modality.rows]
                ]
        signs = np.array([f"{mod} {sign}" for mod in inputs.modalities for sign in SIGNS])
        blamed = signs[scores.reshape(len(scores), len(signs)).argmax(axis=1)]
        several = inputs.present.sum(axis=1) > 1
        discord = np.where(several, "the assays fit no one subtype", "far from every subtype")
        telling = np.array([mod not in self.safeguards.copy_number for mod in inputs.modalities])
        novel = is_novel(scores, inputs.present, self.safeguards.pattern_limit, telling)
        grounds = pd.Series(np.where(novel, blamed, discord), inputs.patients, dtype=object)
        for mod, profiles in self.safeguards.copy_number.items():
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
            if mod in self.shortcuts:
                arrays[f"shortcut.{place}"] = self.shortcuts[mod]
        for prefix, part in parts.items():
            arrays |= {f"{prefix}.{name}": values for name, values in vars(part).items()}
        return metadata, arrays | self.safeguards.arrays(list(self.detectors))

    @classmethod
    def from_state(cls, metadata: Mapping[str, Any], arrays: Mapping[str, Array]) -> Self:
        """Rebuild a classifier from its `state`."""
        encoder = Encoder.from_state(metadata, arrays)
        mods = sorted(encoder.scalers)
        return cls(
            encoder,
            Rule(**under("rule.", arrays)),
            ViewDistribution(**under("evidence.", arrays)),
            {mod: NoveltyDetector(**under(f"pattern.{n}.", arrays)) for n, mod in enumerate(mods)},
            by_modality("shortcut.", arrays, mods),
            Safeguards.from_arrays(arrays, mods),
        )


def _marker_scores(
    encoder: Encoder, inputs: Inputs, labels: Array, k: int, rng: np.random.Generator
) -> tuple[dict[str, Array], Array]:
    """Return each assay's weights, and the held-out scores: (patients, assays, groups)."""
    weights, held_out = {}, np.zeros((*inputs.present.shape, k))
    for place, (mod, modality) in enumerate(inputs.modalities.items()):
        weights[mod], held_out[modality.rows, place] = fit_marker_scores(
            modality.values - fill_of(encoder, mod), labels[modality.rows], k, rng
        )
    return weights, held_out
