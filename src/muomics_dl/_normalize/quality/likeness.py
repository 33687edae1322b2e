"""Samples that are like no others, and samples that are too like another."""

import numpy as np

from ..._utils.arrays import Array
from .geometry import Samples

LEAST_GROUP = 5  # samples that resemble each other are a subtype, however rare
MAX_LIKENESS = 0.55  # of an outlier
SURE_LIKENESS = 0.35  # below this, however much the others vary
COPY_RATIO = 0.55

N_NEIGHBOURS = 2 * (LEAST_GROUP - 1)

_LEAST_Z = 4
_EXACT_COPY_RATIO = 0.1
_MOST_REACH = 1.2
_UNUSUAL, _MOST_UNUSUAL, _SHARED_COSINE = 1.4, 2000, 0.3
_CLIPPED = 2.5
_CHANCE_COPIES = 0.01  # in a whole cohort


def outliers(samples: Samples, distances: Array) -> tuple[Array, Array]:
    """Return each sample's likeness to the cohort, and whether it is an outlier.

    Likeness is the typical distance to the fourth nearest neighbour over the sample's.
    """
    reach = distances[:, LEAST_GROUP - 2].clip(min=1e-6)
    typical = np.median(reach)
    spread = 1.4826 * np.median(np.abs(np.log(reach / typical)))
    limit = typical * np.clip(np.exp(_LEAST_Z * spread), 1 / MAX_LIKENESS, 1 / SURE_LIKENESS)
    far = np.flatnonzero(reach > limit)
    reach[far] = samples.exact_distances(far, LEAST_GROUP - 1)[:, -1]
    is_outlier = reach > limit
    # The members of a subtype may be far apart, and still depart from the cohort the same way.
    unusual = np.argsort(-reach)[: min(_MOST_UNUSUAL, np.sum(reach > _UNUSUAL * typical))]
    if len(unusual) >= LEAST_GROUP:
        directions = samples.points[unusual] / np.sqrt(samples.squares[unusual, None])
        shared = directions @ directions.T > max(_SHARED_COSINE, 3 / np.sqrt(samples.n_features))
        is_outlier[unusual[shared.sum(axis=1) >= LEAST_GROUP]] = False
    return typical / reach, is_outlier


def copies(samples: Samples, neighbours: Array, distances: Array) -> Array:
    """Return the pairs of samples, as two columns, that are too close to be two tumours."""
    near, far = distances[:, LEAST_GROUP - 2], distances[:, -1]
    # Where samples fill few dimensions, close pairs arise by chance. Twice as many neighbours lie
    # 2 ** (1 / dimensions) times as far.
    growth = np.median(np.log2(far.clip(min=1e-9) / near.clip(min=1e-9)))
    ratio = min(COPY_RATIO, (_CHANCE_COPIES / (LEAST_GROUP * len(near))) ** growth)
    # A few samples that lie apart are judged by how close their surroundings' samples are.
    surroundings = np.median(near[neighbours[:, LEAST_GROUP - 2 :]], axis=1).clip(
        max=np.median(near)
    )
    reach = np.minimum(near, _MOST_REACH * surroundings)
    local = np.minimum(reach[:, None], reach[neighbours])
    # A reference sample may be run more often than a subtype has members.
    exact = min(ratio, _EXACT_COPY_RATIO) * np.median(far)
    # Far from the cohort, clipping at three standard deviations makes different samples alike.
    is_clipped = samples.squares > _CLIPPED**2 * samples.n_features
    rows, places = np.nonzero((distances < np.maximum(ratio * local, exact)) & ~is_clipped[:, None])
    return np.column_stack([rows, neighbours[rows, places]])


def sets_of(pairs: Array, size: int) -> Array:
    """Return for each of `size` items the lowest one that it is linked with."""
    lowest = np.arange(size)
    while (lowest[pairs[:, 0]] != lowest[pairs[:, 1]]).any():
        np.minimum.at(lowest, pairs, lowest[pairs].min(axis=1, keepdims=True))
    return lowest
