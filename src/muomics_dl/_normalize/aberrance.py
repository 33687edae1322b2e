"""Which expression values depart from normal tissue, and which genes are then worth keeping.

The rules are those of Young, Cai and Lu (2017).
"""

import numpy as np
from scipy.special import ndtri

from .._utils.arrays import Array

LEAST_NORMALS = 3


def departures(
    tumours: Array, normals: Array, *, tail: float, min_sd: float, fold_change: float
) -> Array:
    """Mark log2 values (samples, genes) as 1 above the normal range, -1 below it and 0 within.

    The result is NaN where the value is missing, or too few normals have the gene.
    """
    known = np.isfinite(normals)
    count = known.sum(axis=0)
    count = np.where(count >= LEAST_NORMALS, count, np.nan)
    mean = np.where(known, normals, 0).sum(axis=0) / count
    sd = np.sqrt((np.where(known, normals - mean, 0) ** 2).sum(axis=0) / (count - 1))
    limit = np.where(sd < min_sd, np.log2(fold_change), -ndtri(tail) * sd)
    change = np.where(np.isfinite(tumours), tumours - mean, np.nan)
    return np.sign(change) * (np.abs(change) > limit)


def strongest_correlation(states: Array, groups: Array) -> Array:
    """Return each gene's largest absolute correlation with membership of any one group."""
    members = (groups[:, None] == np.unique(groups)).astype(np.float64)
    members -= members.mean(axis=0)
    centred = states - states.mean(axis=0)
    norms = np.outer(np.linalg.norm(members, axis=0), np.linalg.norm(centred, axis=0))
    products = np.abs(members.T @ centred)
    return np.divide(products, norms, out=np.zeros_like(products), where=norms > 0).max(axis=0)
