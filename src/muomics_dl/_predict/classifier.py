"""Labelling patients from their embedding, where their values are on the training scale."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from .._encode.encoder import Encoder
from .._nn.state import under
from .._normalize.inputs import Inputs
from .._utils.arrays import Array
from .novelty import MOST_PATIENTS, SIGNS, NoveltyDetector, excess, fit_novelty_detector
from .prediction import TOO_LITTLE, UNLIKE, Prediction, PredictionSettings
from .rule import Rule, fit_rule
from .view_distribution import ViewDistribution, fit_view_distribution
from .views import coverage_of, feature_noise, fill_of, only, views_of

_MOST_PATIENTS = 4000
_LEAST_OF_A_GROUP = 20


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
    """

    encoder: Encoder
    rule: Rule
    distribution: ViewDistribution
    detectors: dict[str, NoveltyDetector]

    @classmethod
    def fit(cls, encoder: Encoder, inputs: Inputs, labels: Array, rng: np.random.Generator) -> Self:
        """Fit to normalised values and their labels, which count from 0; -1 is no label."""
        used, k = balanced_sample(labels, rng), labels.max() + 1
        labelled, labels = inputs.restrict(used), labels[used]
        embedding = encoder.embed(labelled)
        rule = fit_rule(embedding, labels, k, rng)
        views = views_of(encoder, labelled, rule.basis)
        blank, noise = feature_noise(encoder, labelled, views, rule.basis, rng)
        distribution = fit_view_distribution(
            embedding @ rule.basis, views, coverage_of(labelled), np.eye(k)[labels], blank, noise
        )
        detectors = {}
        for mod, modality in inputs.modalities.items():
            picked = rng.permutation(len(modality.rows))[:MOST_PATIENTS]
            deviations = modality.values[picked] - fill_of(encoder, mod)
            detectors[mod] = fit_novelty_detector(deviations, modality.coverage[picked], rng)
        return cls(encoder, rule, distribution, detectors)

    def predict(self, inputs: Inputs, settings: PredictionSettings) -> Prediction:
        """Weigh each patient's assays. The groups are numbered from 0."""
        needed = np.minimum(settings.min_coverage, self.distribution.usual_coverage)
        usable = only(inputs, (coverage_of(inputs) >= needed) & (self.distribution.counts > 0))
        embedding = self.encoder.embed(usable)
        views = views_of(self.encoder, usable, self.rule.basis)
        probabilities, discordant = self.distribution.weigh(
            self.rule, embedding @ self.rule.basis, views, coverage_of(usable)
        )
        too_little = f"{TOO_LITTLE}: no assay has {settings.min_coverage:.0%} of its features"
        reasons = pd.Series(too_little, inputs.patients.difference(usable.patients), dtype=object)
        if settings.abstain:
            reasons = pd.concat([reasons, self._doubts(usable, discordant)])
        return Prediction(
            usable,
            pd.DataFrame(probabilities, usable.patients),
            pd.DataFrame(embedding, usable.patients),
            reasons,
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
        novel = excess(scores, inputs.present) > 1
        grounds = pd.Series(np.where(novel, blamed, discord), inputs.patients, dtype=object)
        return f"{UNLIKE}: " + grounds[novel | discordant]

    def state(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """Return JSON-able metadata and arrays, from which `from_state` rebuilds this."""
        metadata, arrays = self.encoder.state()
        parts: dict[str, Any] = {"rule": self.rule, "evidence": self.distribution}
        parts |= {f"pattern.{place}": part for place, part in enumerate(self.detectors.values())}
        for prefix, part in parts.items():
            arrays |= {f"{prefix}.{name}": values for name, values in vars(part).items()}
        return metadata, arrays

    @classmethod
    def from_state(cls, metadata: Mapping[str, Any], arrays: Mapping[str, Array]) -> Self:
        """Rebuild a classifier from its `state`."""
        encoder = Encoder.from_state(metadata, arrays)
        detectors = {
            mod: NoveltyDetector(**under(f"pattern.{place}.", arrays))
            for place, mod in enumerate(sorted(encoder.scalers))
        }
        rule = Rule(**under("rule.", arrays))
        return cls(encoder, rule, ViewDistribution(**under("evidence.", arrays)), detectors)


def balanced_sample(labels: Array, rng: np.random.Generator) -> Array:
    """Mark the labelled patients; of very many, a sample that leaves out no group."""
    order = rng.permutation(np.flatnonzero(labels >= 0))
    place_in_group = pd.Series(labels[order]).groupby(labels[order]).cumcount().to_numpy()
    used = np.zeros(len(labels), bool)
    used[order[:_MOST_PATIENTS]] = used[order[place_in_group < _LEAST_OF_A_GROUP]] = True
    return used
