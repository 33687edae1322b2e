"""Each patient's nearest neighbours, over all modalities at once."""

from collections.abc import Mapping

import numpy as np
from scipy import sparse

from .._utils.arrays import Array, block_slices
from .principal import principal_axes
from .stack import evenly

_N_AXES = 14
_MOST_CANDIDATES = 1024  # which keeps the search linear in the patients


def neighbour_means(
    tops: Array, rows: Mapping[str, Array], most: int
) -> dict[str, sparse.csr_array]:
    """Return, for each modality, the matrix that averages over its patients' neighbours in it.

    `tops` are the towers' tops side by side, (patients, units). Nearness is the cosine in their
    leading principal axes, which does not mind that a missing modality shrinks a patient's scores.
    """
    centre, directions, _ = principal_axes(tops, _N_AXES)
    scores = (tops - centre) @ directions.T
    scores /= np.linalg.norm(scores, axis=1, keepdims=True).clip(min=1e-12)
    distinct = {patients.tobytes(): patients for patients in rows.values()}
    found = {key: _averaging(scores[patients], most) for key, patients in distinct.items()}
    return {mod: found[patients.tobytes()] for mod, patients in rows.items()}


def _averaging(scores: Array, most: int) -> sparse.csr_array:
    size = len(scores)
    candidates = np.arange(0, size, evenly(size, _MOST_CANDIDATES))
    count = max(1, min(most, round(0.7 * size**0.5)))  # a small cohort has small groups
    nearest = np.empty((size, count), np.intp)
    for block in block_slices(size, len(candidates)):
        distances = -scores[block] @ scores[candidates].T
        distances[np.arange(size)[block, None] == candidates] = np.inf
        nearest[block] = candidates[np.argpartition(distances, count - 1)[:, :count]]
    shares = np.full(nearest.size, 1 / count, scores.dtype)
    return sparse.csr_array((shares, nearest.ravel(), np.arange(size + 1) * count), (size, size))
