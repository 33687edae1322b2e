"""Scoring trained networks on a fold's patients. Outcomes never enter."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from .._nn.scores import feature_correlations, squared_error
from .._nn.stack import Cohort, Modality, Stack
from .._utils.arrays import Array
from .._utils.seeds import stream

Score = Literal["masked_error", "squared_error", "correlation"]

_MASKED_SHARE = 0.2


def _reconstructed(stack: Stack, cohort: Cohort) -> dict[str, Array]:
    decoded = stack.reconstruct(cohort, joint=True)
    return {mod: decoded[mod][modality.rows] for mod, modality in cohort.modalities.items()}


def _masked_error(cohort: Cohort, training: Cohort, seed: int) -> Callable[[Stack], float]:
    """Hide entries, and compare their error with that of the training mean."""
    shown, hidden, baseline = {}, {}, {}
    for mod, (values, rows) in cohort.modalities.items():
        mean = training.modalities[mod].values.mean(0)
        mask = stream(seed, "search mask", mod).random(values.shape, np.float32) < _MASKED_SHARE
        # The rest are scaled up, or the score would favour networks that exaggerate.
        shown[mod] = Modality(mean + (values - mean) * ~mask / (1 - _MASKED_SHARE), rows)
        if error := squared_error(values * mask, mean * mask):
            hidden[mod], baseline[mod] = mask, error

    def score(stack: Stack) -> float:
        outputs = _reconstructed(stack, Cohort(cohort.size, shown))
        errors = [
            squared_error(cohort.modalities[mod].values * mask, outputs[mod] * mask) / baseline[mod]
            for mod, mask in hidden.items()
        ]
        return float(np.mean(errors)) if errors else np.nan

    return score


def scorer(name: Score, cohort: Cohort, training: Cohort, seed: int) -> Callable[[Stack], float]:
    """Return the function that scores one setting's members on a cohort."""
    enough = {mod: modality for mod, modality in cohort.modalities.items() if len(modality.rows)}
    cohort = Cohort(cohort.size, enough)
    if name == "masked_error":
        return _masked_error(cohort, training, seed)

    def score(stack: Stack) -> float:
        pairs = [(enough[mod].values, x) for mod, x in _reconstructed(stack, cohort).items()]
        if name == "squared_error":
            return sum(squared_error(*pair) for pair in pairs)
        correlations = (feature_correlations(*pair) for pair in pairs)
        return sum(float(x.mean()) for x in correlations if len(x))

    return score
