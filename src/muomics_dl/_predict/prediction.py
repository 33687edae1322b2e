"""The options and the result of labelling patients."""

from dataclasses import dataclass

import pandas as pd

from .._normalize.inputs import Inputs

MIN_COVERAGE = 0.3
UNLIKE = "unlike the training cohort"
TOO_LITTLE = "too little is measured"


@dataclass(frozen=True)
class PredictionSettings:
    """When to give no label; :func:`~muomics_dl.tl.predict` explains each setting."""

    abstain: bool = True
    min_coverage: float = MIN_COVERAGE
    min_confidence: float = 0.0

    def __post_init__(self) -> None:
        for name in ("min_coverage", "min_confidence"):
            if not 0 <= getattr(self, name) <= 1:
                raise ValueError(f"{name}={getattr(self, name)!r} must lie between 0 and 1.")


@dataclass(frozen=True)
class Prediction:
    """What a model makes of some patients.

    Attributes
    ----------
    inputs
        The patients of whom enough is measured, with the assays that were used.
    probabilities
        Those patients by the groups.
    embedding
        Their embedding.
    reasons
        Why a patient gets no label, for each who gets none.
    """

    inputs: Inputs
    probabilities: pd.DataFrame
    embedding: pd.DataFrame
    reasons: pd.Series

    @property
    def confidence(self) -> pd.Series:
        """The probability of each labelled patient's label."""
        return self.probabilities.drop(self.reasons.index, errors="ignore").max(axis=1)

    @property
    def labels(self) -> pd.Series:
        """The labelled patients' likeliest groups, with all of the groups as categories."""
        labelled = self.probabilities.drop(self.reasons.index, errors="ignore")
        best = pd.Categorical.from_codes(labelled.to_numpy().argmax(axis=1), labelled.columns)
        return pd.Series(best, labelled.index)
