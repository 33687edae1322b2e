"""The options and the results of labelling patients."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import pandas as pd

from .._normalize.inputs import Inputs
from .._utils.arrays import Array

NETWORK = "network"  # the route of that name; a signature's is "<modality> signature"
UNLIKE = "unlike the training cohort"
TOO_LITTLE = "too little is measured"

_NETWORK_COVERAGE = 0.3


@dataclass(frozen=True)
class PredictionSettings:
    """When to give no label; :func:`~muomics_dl.tl.predict` explains each setting."""

    abstain: bool = True
    min_coverage: float | None = None
    min_confidence: float = 0.0

    def __post_init__(self) -> None:
        for name in ("min_coverage", "min_confidence"):
            if not 0 <= (getattr(self, name) or 0) <= 1:
                raise ValueError(f"{name}={getattr(self, name)!r} must lie between 0 and 1.")

    @property
    def coverage_for_network(self) -> float:
        """The share of an assay's features that the network needs."""
        return _NETWORK_COVERAGE if self.min_coverage is None else self.min_coverage


@dataclass(frozen=True)
class Prediction:
    """The groups' `probabilities` for the patients who were weighed, and `reasons` for no label."""

    probabilities: pd.DataFrame
    reasons: pd.Series

    @cached_property
    def confidence(self) -> pd.Series:
        """The probability of each labelled patient's label."""
        return self.probabilities.drop(self.reasons.index, errors="ignore").max(axis=1)

    @cached_property
    def labels(self) -> pd.Series:
        """The labelled patients' likeliest groups, with all of the groups as categories."""
        labelled = self.probabilities.drop(self.reasons.index, errors="ignore")
        best = pd.Categorical.from_codes(labelled.to_numpy().argmax(axis=1), labelled.columns)
        return pd.Series(best, labelled.index)


@dataclass(frozen=True)
class RoutePrediction(Prediction):
    """One route's prediction, with the `inputs` that it read and its `embedding` of them."""

    inputs: Inputs
    embedding: Array


class Route(Protocol):
    """A way from values to probabilities: the network, or one assay's signature."""

    def features(self, mod: str) -> pd.Index:
        """Name the columns of an assay's inputs."""

    def centre(self, mod: str) -> Array:
        """Return each feature's usual value."""

    def gap(self, mod: str) -> Array:
        """Return what stands for each feature where it is missing."""

    def predict(self, inputs: Inputs, *, abstain: bool) -> RoutePrediction:
        """Weigh each patient. The groups are numbered from 0."""
