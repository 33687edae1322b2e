"""Whether patients with no gap among them form a gradient, and into how many strata to cut it.

The random stream here is fixed, so the answer is a function of the points and not of a seed.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from .._utils.arrays import Array, block_slices
from .._utils.seeds import stream
from .kmeans import ROUGH, centered, evenly_spaced, lloyd, spread_starts
from .null import null_cohorts
from .separation import LEAST_GROUP
from .settings import MAX_K

# Skewed and bounded assays bend one population enough to pass any plain significance test.
MIN_EXCESS = 0.05
MIN_RANKED_EXCESS = 0.02  # normal scores undo that bend


_MIN_JARQUE_BERA = 11  # p = 0.004
_SHAPE_PATIENTS = (40, 400)  # fewer show no shape; more would show one too slight to matter
_MOST_PATIENTS = 2000
_MOST_IN_NULL = 600
_MOST_AXES = 15
_N_NULLS = 16
_N_STARTS = 4
_N_REPEATS = 8  # of the cohort itself, to average out the luck of its starts


@dataclass(frozen=True)
class Continuum:
    """How patients compare with one normal population.

    Attributes
    ----------
    excess, excess_sd
        By the number of strata: the gap statistic (Tibshirani et al. 2001), and its sd in the null.
    is_shaped
        Whether the leading axis is skewed or flat, which hardly tightens k-means.
    min_excess
        What a gradient needs, beyond two sd.
    """

    excess: pd.Series
    excess_sd: pd.Series
    is_shaped: bool
    min_excess: float

    @property
    def is_gradient(self) -> bool:
        """Whether the patients differ in more than one normal population does."""
        return self.is_shaped or bool((self.excess - 2 * self.excess_sd).max() >= self.min_excess)


def judge_continuum(points: Array, patterns: Array, min_excess: float) -> Continuum:
    """Compare patients with null cohorts; `patterns` numbers each one's set of assays."""
    ks = range(2, min(MAX_K, len(points) // LEAST_GROUP) + 1)
    if not ks or (points == points[0]).all():
        return Continuum(pd.Series(dtype=float), pd.Series(dtype=float), False, min_excess)
    points = centered(points)
    sample = evenly_spaced(len(points), _MOST_IN_NULL)
    excess, excess_sd = _excess_tightness(centered(points[sample]), patterns[sample], ks)
    return Continuum(
        pd.Series(excess, ks), pd.Series(excess_sd, ks), _is_shaped(points), min_excess
    )


def _is_shaped(points: Array) -> bool:
    """Test the leading axis for normality (Jarque and Bera 1980), leaving heavy tails aside."""
    scores = np.linalg.svd(points, full_matrices=False)[0][:, 0] * len(points) ** 0.5
    skew, flatness = (scores**3).mean(), max(0, 3 - (scores**4).mean())
    statistic = min(len(points), _SHAPE_PATIENTS[1]) * (skew**2 / 6 + flatness**2 / 24)
    return bool(len(points) >= _SHAPE_PATIENTS[0] and statistic >= _MIN_JARQUE_BERA)


def _excess_tightness(points: Array, patterns: Array, ks: range) -> tuple[Array, Array]:
    """Return the log ratio of k-means' residual in null cohorts to the real one, and its sd."""
    rng = stream(0, "null cohorts")
    cohorts = np.concatenate([[points] * _N_REPEATS, null_cohorts(points, patterns, _N_NULLS, rng)])
    runs = np.repeat(cohorts, _N_STARTS, axis=0)
    residuals = np.empty((len(ks), len(runs)))
    for block in block_slices(len(runs), 8 * len(points) * (points.shape[1] + max(ks))):
        starts = spread_starts(runs[block], max(ks), len(runs[block]), rng)
        residuals[:, block] = [lloyd(runs[block], starts[:, :k], ROUGH)[1] for k in ks]
    floor = 1e-6 * np.square(points).sum()
    logs = np.log(residuals.reshape(len(ks), -1, _N_STARTS).min(axis=2) + floor)
    real, null = logs[:, :_N_REPEATS], logs[:, _N_REPEATS:]
    return null.mean(axis=1) - real.mean(axis=1), null.std(axis=1, ddof=1)


def axes_for(n_patients: int) -> int:
    """Return how many principal axes so many patients can support."""
    return min(_MOST_AXES, max(2, n_patients // 3))


def leading_axes(points: Array) -> Array:
    """Project on the leading principal axes, beyond which there is mostly noise."""
    points = centered(points)
    n_axes = axes_for(len(points))
    if points.shape[1] <= n_axes:
        return points
    sample = points[evenly_spaced(len(points), _MOST_PATIENTS)].astype(np.float64)
    axes = np.linalg.eigh(sample.T @ sample)[1][:, : -n_axes - 1 : -1]
    return points @ axes.astype(np.float32)


def find_outliers(points: Array) -> Array:
    """Mark patients who lie far from everyone, with too few beside them to be a group."""
    outliers = np.zeros(len(points), bool)
    if len(points) >= 4 * LEAST_GROUP:
        rows = evenly_spaced(len(points), _MOST_PATIENTS)
        sample, fourth = points[rows], LEAST_GROUP - 1
        reach = np.partition(cdist(sample, sample), fourth, axis=1)[:, fourth]
        radius = np.median(np.linalg.norm(sample - np.median(sample, axis=0), axis=1))
        outliers[rows] = reach > max(2 * np.quantile(reach, 0.9), radius)
    return outliers
