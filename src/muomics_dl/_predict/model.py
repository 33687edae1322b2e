"""The model that labels new patients."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from .._encode.encoder import Encoder
from .._encode.model_file import write_state
from .._normalize.inputs import Inputs
from .._utils.arrays import Array
from .._utils.files import PathLike
from .._utils.seeds import stream
from .classifier import NetworkClassifier
from .prediction import TOO_LITTLE, Prediction, PredictionSettings


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """Labels new patients. ``tl.subtype`` and ``tl.classifier`` return one.

    It holds aggregates of the training cohort, and no patient's data or id.

    Attributes
    ----------
    groups
        The subtypes' names.
    colors
        Each subtype's colour.
    network
        The encoder, and what turns its embedding into probabilities.
    """

    groups: list[str]
    colors: dict[str, str]
    network: NetworkClassifier

    def __repr__(self) -> str:
        return f"Model(groups={self.groups}, encoder={self.encoder!r})"

    @property
    def encoder(self) -> Encoder:
        """The fitted scaling and the network."""
        return self.network.encoder

    @classmethod
    def fit(
        cls,
        encoder: Encoder,
        inputs: Inputs,
        labels: pd.Series,
        colors: Mapping[str, str],
        *,
        seed: int,
    ) -> Self:
        """Fit a model to normalised values and their categorical labels, as ``tl.classifier``."""
        labels = labels.reindex(inputs.patients).cat.remove_unused_categories()
        groups = list(labels.cat.categories)
        if not groups:
            raise ValueError(
                f"No patient has both a label in obs[{labels.name!r}] and one of the encoder's "
                "assays."
            )
        numbers, rng = labels.cat.codes.to_numpy(np.intp), stream(seed, "classifier")
        network = NetworkClassifier.fit(encoder, inputs, numbers, rng)
        return cls(groups, {group: colors[group] for group in groups}, network)

    def predict(self, inputs: Inputs, settings: PredictionSettings) -> Prediction:
        """Label normalised values, as ``tl.predict`` does. Nothing is written."""
        measured = inputs.with_modalities()
        found = self.network.predict(measured, settings)
        confidence, least = found.confidence, settings.min_confidence
        unsure = confidence.index[confidence < least]
        unmeasured = inputs.patients.difference(measured.patients)
        reasons = [
            found.reasons,
            pd.Series(f"uncertain: no subtype has a probability of {least:g}", unsure),
            pd.Series(f"{TOO_LITTLE}: none of the model's assays", unmeasured),
        ]
        probabilities = found.probabilities.set_axis(pd.Index(self.groups, dtype=object), axis=1)
        return replace(found, probabilities=probabilities, reasons=pd.concat(reasons))

    def save(self, path: PathLike) -> None:
        """Write one safetensors file, which :func:`~muomics_dl.io.read_model` reads.

        A file that is already there is replaced only once the new one is complete.
        """
        write_state(path, *self.state())

    def state(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """Return JSON-able metadata and arrays, from which `from_state` rebuilds the model."""
        metadata, arrays = self.network.state()
        metadata |= {"groups": self.groups, "colors": [self.colors[name] for name in self.groups]}
        return metadata, arrays

    @classmethod
    def from_state(cls, metadata: Mapping[str, Any], arrays: Mapping[str, Array]) -> Self:
        """Rebuild a model from its `state`."""
        colors = dict(zip(metadata["groups"], metadata["colors"], strict=True))
        return cls(list(colors), colors, NetworkClassifier.from_state(metadata, arrays))
