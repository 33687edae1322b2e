"""How much each modality counts: by its structure, its size, and what it shares with the others."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np

from .._utils.arrays import Array
from .features import Standardized, standardized
from .principal import principal_axes
from .stack import Cohort, Modality, evenly
from .threads import by_modality

LEAST_WEIGHT = 0.01

_QUICK_PATIENTS, _MOST_PATIENTS = 160, 1200
_LEAST_STRUCTURE, _FULL_STRUCTURE = 0.1, 1.0
_SHARED_AXES = 4
_FULL_SIZE = 16  # features; a smaller panel's few axes would each outweigh a genome's first
_LEAST_SHARED = 10  # patients; the agreement of fewer says nothing
_CHANCE_AGREEMENT = 0.02
_LEAST_AGREEMENT_WEIGHT = 0.5  # a modality may hold subtypes that no other shows


def _noise_edge(features: Standardized) -> float:
    """Return the largest eigenvalue of the correlations that independent features would reach.

    This is the edge of Marchenko and Pastur (1967), with the number of features replaced by the
    largest squared length that chance gives a patient, which is far greater for rare 0/1 values.
    """
    n_patients, n_features = features.values.shape
    squares = np.square(features.values)
    kurtosis = np.einsum("ij,ij->j", squares, squares) / n_patients
    longest = n_features + 3 * np.sqrt((kurtosis - 1).clip(min=1).sum())
    return float(1 + np.sqrt(longest / (n_patients - 1))) ** 2


def _excess(values: Array, edge: float) -> float:
    """Sum log(eigenvalue / edge) over the eigenvalues of ``values.T @ values`` above an edge."""
    thin = values if len(values) < values.shape[1] else values.T
    return float(np.log((np.linalg.eigvalsh(thin @ thin.T) / edge).clip(min=1)).sum())


def _inner_structure(values: Array) -> float:
    """Measure how far a modality's features correlate with one another beyond chance."""
    for most in (_QUICK_PATIENTS, _MOST_PATIENTS):  # a few patients usually settle it
        features = standardized(values[:: evenly(len(values), most)], squash=True)
        structure = _excess(features.values, len(features.values) * _noise_edge(features))
        if structure >= _FULL_STRUCTURE or len(values) <= most:
            break
    return structure


def _in_both(first: Modality, second: Modality, most: int | None = None) -> tuple[Array, Array]:
    """Return both modalities' values for the patients who have both, or for so many of them."""
    _, left, right = np.intersect1d(first.rows, second.rows, True, return_indices=True)
    step = max(1, evenly(len(left), most)) if most else 1
    return first.values[left[::step]], second.values[right[::step]]


def _shared_structure(modality: Modality, guide: Modality) -> float:
    """Measure how far a modality's features follow another's leading axes beyond chance."""
    pair = _in_both(modality, guide, _MOST_PATIENTS)
    if len(pair[0]) < _LEAST_SHARED:
        return 0
    values, guiding = (standardized(part, squash=True).values for part in pair)
    _, directions, sd = principal_axes(guiding, _SHARED_AXES)
    # Each entry is standard normal by chance, so the largest singular value has a known bound.
    z_scores = (directions @ guiding.T / sd[:, None]) @ values / (len(values) - 1) ** 0.5
    return _excess(z_scores, (np.sqrt(z_scores.shape).sum() + 1.5) ** 2)


def structure_weights(cohort: Cohort) -> dict[str, float]:
    """Weigh each modality from 0, for noise, to 1. If all are noise, all get 1."""
    modalities, weights = cohort.modalities, {}
    if len(modalities) == 1:
        return dict.fromkeys(modalities, 1.0)
    inner = by_modality(lambda x: _inner_structure(modalities[x].values), modalities, cohort.size)
    for mod, structure in inner.items():
        if structure < _FULL_STRUCTURE:
            guide = max((x for x in inner if x != mod), key=inner.__getitem__)
            structure += _shared_structure(modalities[mod], modalities[guide])
        size = min(1, modalities[mod].values.shape[1] / _FULL_SIZE) ** 1.5
        weights[mod] = min(1, structure / _FULL_STRUCTURE) * size * (structure >= _LEAST_STRUCTURE)
    if not (largest := max(weights.values())):
        return dict.fromkeys(weights, 1.0)
    return {mod: x / largest if x >= LEAST_WEIGHT * largest else 0 for mod, x in weights.items()}


def _agreement(first: Array, second: Array) -> float:
    """Return the modified RV coefficient (Smilde et al. 2009), which is near 0 by chance."""

    def product(left: Array, right: Array) -> float:
        diagonal = np.vecdot(left, left) @ np.vecdot(right, right)
        return float(np.square(left.T @ right).sum() - diagonal)

    lengths = product(first, first) * product(second, second)
    return product(first, second) / lengths**0.5 if lengths > 0 else 0


def agreement_weights(scores: Mapping[str, Modality], weights: Mapping[str, float]) -> Array:
    """Favour the modalities whose patients lie as they do in the others, given their `weights`."""
    names = list(scores)
    agreements, counts = np.zeros((2, len(names), len(names)))
    for i, j in combinations(range(len(names)), 2):
        first, second = _in_both(scores[names[i]], scores[names[j]])
        if len(first) >= _LEAST_SHARED:
            agreements[[i, j], [j, i]] = _agreement(first, second)
            counts[[i, j], [j, i]] = weights[names[j]], weights[names[i]]
    totals = counts.sum(1)
    mean = (agreements.clip(min=0) * counts).sum(1) / totals.clip(min=LEAST_WEIGHT)
    relative = (mean + _CHANCE_AGREEMENT) / (mean.max() + _CHANCE_AGREEMENT)
    return np.where(totals > 0, relative, 1).clip(min=_LEAST_AGREEMENT_WEIGHT)
