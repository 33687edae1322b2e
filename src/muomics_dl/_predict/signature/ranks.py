"""Ranks within a patient, as normal scores. Patients are rows, and NaN is missing."""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtr, ndtri

from ..._differential.ranks import mid_ranks
from ..._utils.arrays import Array

_GRID = np.linspace(-4.5, 4.5, 37)
_LEAST_SD = 0.05


def normal_scores(values: Array) -> Array:
    """Replace a patient's m values by the normal quantiles at (rank - 1/2) / m."""
    ranks, width = mid_ranks(values.T).T, values.shape[1]
    counts = width - np.isnan(ranks).sum(axis=1, keepdims=True)
    if (counts < width).any():
        return ndtri((ranks - 0.5) / counts.clip(min=1)).astype(np.float32)
    quantiles = ndtri(np.arange(1, 2 * width) / (2 * width)).astype(np.float32)
    return quantiles[(2 * ranks - 2).astype(np.intp)]


def filled(scores: Array) -> Array:
    """Put each feature's mean in its gaps."""
    missing = np.isnan(scores)
    if not missing.any():
        return scores
    means = np.nansum(scores, axis=0) / (~missing).sum(axis=0).clip(min=1)
    return np.where(missing, means, scores).astype(np.float32)


def measured_alike(values: Array) -> Iterator[tuple[Array, Array]]:
    """Yield each set of patients who have the same features, and a mask of those features."""
    alike: dict[bytes, list[int]] = {}
    for row, mask in enumerate(~np.isnan(values)):
        alike.setdefault(mask.tobytes(), []).append(row)
    for key, rows in alike.items():
        if (seen := np.frombuffer(key, bool)).any():
            yield np.array(rows), seen


def scores_as_in_training(values: Array, mean: Array, sd: Array) -> Array:
    """Return normal scores that allow for missing features, given their moments in training.

    Ranks among some features are not ranks among all: the lowest of ten abundant genes is not low.
    So they are mapped to the quantiles that those features' scores had in training.
    """
    scores, below = normal_scores(values), None
    for rows, seen in measured_alike(values):
        if not seen.all():
            if below is None:
                below = ndtr((_GRID[:, None] - mean) / sd.clip(min=_LEAST_SD))
            quantiles = ndtri((below @ seen / seen.sum()).clip(1e-9, 1 - 1e-9))
            scores[rows] = np.interp(scores[rows], quantiles, _GRID)
    return scores
