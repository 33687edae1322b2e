"""Whether groups, and their markers, recur in a second cohort."""

import numpy as np
import pandas as pd

from ..._cluster.kmeans import evenly_spaced
from ..._stats.multiple_testing import fdr
from ..._utils.arrays import Array, block_slices
from ..rule import Rule

_MOST_NEIGHBOURS = 1000


def in_group_proportions(points: Array, labels: Array, k: int) -> Array:
    """Return the share whose nearest neighbour has their label: in each group, then overall.

    This is the in-group proportion of Kapp and Tibshirani (2007); NaN for an empty group.
    """
    points = (points - points.mean(axis=0)).astype(np.float32)
    closeness = points @ points.T - 0.5 * np.square(points).sum(axis=1)
    np.fill_diagonal(closeness, -np.inf)
    same = labels[closeness.argmax(axis=1)] == labels
    sizes = np.bincount(labels, minlength=k)
    return np.append(np.bincount(labels, same, k) / np.where(sizes, sizes, np.nan), same.mean())


def cluster_recurrence(
    codes: Array, rule: Rule, n_null: int, rng: np.random.Generator
) -> pd.DataFrame:
    """Compare in-group proportions with those of one population of the same mean and covariance.

    Any cut of any cloud keeps most neighbours together, so shuffled labels would be no null.
    There is a row for each group, and a last one for all patients.
    """
    codes, k = codes[evenly_spaced(len(codes), _MOST_NEIGHBOURS)], len(rule.bias)

    def score(points: Array) -> Array:
        return in_group_proportions(points, rule.scores(points @ rule.basis).argmax(axis=1), k)

    mean = codes.mean(axis=0)
    _, spreads, axes = np.linalg.svd(codes - mean, full_matrices=False)

    def twin() -> Array:
        # Orthonormal scores give each twin exactly the cohort's covariance.
        noise = rng.standard_normal((len(codes), len(spreads)))
        return mean + np.linalg.qr(noise - noise.mean(axis=0))[0] * spreads @ axes

    observed, null = score(codes), pd.DataFrame([score(twin()) for _ in range(n_null)])
    p_values = (((null >= observed).sum() + 1) / (null.count() + 1)).where(~np.isnan(observed))
    table = pd.DataFrame({"igp": observed, "igp_null": null.mean(), "p_value": p_values})
    return table.assign(fdr=np.append(fdr(p_values.to_numpy()[:-1]), np.nan))


def contrasts(labels: Array, k: int) -> Array:
    """Return (..., groups, patients) weights that take each group's mean less the others' mean."""
    members = labels[..., None, :] == np.arange(k)[:, None]
    sizes = members.sum(axis=-1, keepdims=True)
    others = labels.shape[-1] - sizes
    weights = np.where(members, 1 / sizes.clip(min=1), -1 / others.clip(min=1))
    return np.where((sizes > 0) & (others > 0), weights, 0)


def standardized(values: Array) -> Array:
    """Give each feature a mean of 0 and an sd of 1; a constant one becomes 0."""
    centred = values - values.mean(axis=0)
    sd = np.sqrt(np.square(centred).mean(axis=0))
    return centred / np.where(sd > 1e-6, sd, np.inf)


def signature_p(signature: Array, inside: Array, n_null: int, rng: np.random.Generator) -> float:
    """Return the one-sided permutation p that a score is higher inside a group than outside."""
    observed, as_high = signature[inside].sum(), 0
    for runs in block_slices(n_null, len(inside)):
        shuffled = rng.permuted(np.tile(inside, (runs.stop - runs.start, 1)), axis=1)
        as_high += int((shuffled @ signature >= observed - 1e-9).sum())
    return (as_high + 1) / (n_null + 1)
