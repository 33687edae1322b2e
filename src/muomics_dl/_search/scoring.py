"""Scoring trained networks on a fold's patients. Outcomes never enter."""

from collections.abc import Callable

import numpy as np
import torch

from .._nn.scores import feature_correlations, squared_error
from .._nn.stack import Assay, Cohort, Stack
from .._utils.seeds import stream

HIGHER_IS_BETTER = {"masked_error": False, "squared_error": False, "correlation": True}

_MASKED_SHARE = 0.2


def _reconstructed(stack: Stack, cohort: Cohort) -> dict[str, torch.Tensor]:
    decoded = stack.reconstruct(cohort, joint=True)
    return {mod: decoded[mod][assay.rows] for mod, assay in cohort.assays.items()}


def _masked_error(cohort: Cohort, training: Cohort, seed: int) -> Callable[[Stack], float]:
    """Hide entries, and compare their error with that of the training mean."""
    shown, hidden, baseline = {}, {}, {}
    for mod, (values, rows) in cohort.assays.items():
        mean = training.assays[mod].values.mean(0)
        luck = stream(seed, "search mask", mod).random(values.shape, np.float32)
        mask = torch.from_numpy(luck < _MASKED_SHARE).to(values.device)
        # The rest are scaled up, or the score would favour networks that exaggerate.
        shown[mod] = Assay(mean + (values - mean) * ~mask / (1 - _MASKED_SHARE), rows)
        if error := float((values - mean)[mask].square().sum()):
            hidden[mod], baseline[mod] = mask, error

    def score(stack: Stack) -> float:
        outputs = _reconstructed(stack, Cohort(cohort.size, shown))
        errors = [
            float(((outputs[mod] - cohort.assays[mod].values) * mask).square_().sum())
            / baseline[mod]
            for mod, mask in hidden.items()
        ]
        return float(np.mean(errors)) if errors else np.nan

    return score


def scorer(name: str, cohort: Cohort, training: Cohort, seed: int) -> Callable[[Stack], float]:
    """Return the function that scores one setting's members on a cohort."""
    enough = {mod: assay for mod, assay in cohort.assays.items() if len(assay.rows)}
    cohort = Cohort(cohort.size, enough)
    if name == "masked_error":
        return _masked_error(cohort, training, seed)

    def score(stack: Stack) -> float:
        pairs = [(enough[mod].values, x) for mod, x in _reconstructed(stack, cohort).items()]
        if name == "squared_error":
            return sum(squared_error(*pair) for pair in pairs)
        return sum(float(feature_correlations(*pair).mean().nan_to_num()) for pair in pairs)

    return score
