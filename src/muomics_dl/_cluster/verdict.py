"""Distinct subtypes, a gradient, or one population: weighing the evidence and choosing k."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from .._utils.arrays import Array
from .settings import MAX_K
from .structure import excess_tightness, leading_skew, smallest_subtype, valleys

# Skewed and bounded assays bend one population enough to pass any plain significance test.
MIN_EXCESS = 0.05
_MIN_SKEW = 0.25
_VALLEY_OF_TWO = 2.33  # one-sided 1%
_VALLEY_OF_MORE = 1.64  # one-sided 5%, asked of every pair


def valley_needed(ks: pd.Index | pd.Series) -> Array:
    """Return the z-score that every valley must reach at each k."""
    return np.where(ks == 2, _VALLEY_OF_TWO, _VALLEY_OF_MORE)


@dataclass(frozen=True)
class Evidence:
    """What a cohort shows at each k.

    Attributes
    ----------
    excess, excess_sd
        From `structure.excess_tightness`, by k.
    valley
        The z-score of the shallowest valley between any two clusters, by k; NaN where there are
        not two clusters larger than a handful.
    has_handful
        Whether any cluster is only a handful, by k.
    skew, skew_sd
        From `structure.leading_skew`.
    """

    excess: pd.Series
    excess_sd: pd.Series
    valley: pd.Series
    has_handful: pd.Series
    skew: float
    skew_sd: float

    @cached_property
    def is_tight(self) -> bool:
        """Whether some k is clearly tighter than in one population."""
        return bool((self.excess - 2 * self.excess_sd).max() >= MIN_EXCESS)

    @cached_property
    def beats_null(self) -> bool:
        """Whether the cohort is tight, or clearly spread along a skewed axis."""
        return self.is_tight or self.skew - 2 * self.skew_sd >= _MIN_SKEW

    @cached_property
    def parted(self) -> list[int]:
        """The ks at which a valley parts every pair of clusters."""
        needed = valley_needed(self.valley.index)
        return self.valley.index[(self.valley >= needed) & ~self.has_handful].tolist()

    @cached_property
    def knee(self) -> int | None:
        """The k at which the excess, after a steep rise, stops growing; as planted clusters do."""
        share = self.excess / self.excess.max()
        is_knee = (share >= 0.9) & (share - share.shift(fill_value=0) >= 0.2)
        found = share.index[:-2][is_knee.iloc[:-2]]
        return int(found[0]) if len(found) and self.is_tight else None

    def verdict(self, k: int) -> str:
        """Judge the groups at k: ``"distinct"``, ``"gradient"`` or ``"none"``."""
        if k in self.parted or (self.parted and k == self.knee and self.valley.get(k, 0) > 0):
            return "distinct"
        return "gradient" if self.beats_null or self.parted else "none"

    def suggested_k(self) -> int:
        """Choose the number of groups: 1 where there is nothing beyond one population."""
        distinct = [k for k in self.valley.index if self.verdict(k) == "distinct"]
        if distinct or not self.beats_null:
            return int(max(distinct, default=1))
        # No k is right for a gradient: take the fewest groups that show half its structure.
        wanted = self.knee or (self.excess >= self.excess.max() / 2).idxmax()
        usable = self.valley.index[~self.has_handful]
        return int(min(usable, key=lambda k: abs(k - wanted), default=1))

    def summary(self, k: int) -> str:
        """Put the verdict on the groups at k, and its evidence, into words."""
        best = (self.excess - 2 * self.excess_sd).idxmax()
        tightness = (
            f"At k = {best}, clusters are {1 - np.exp(-self.excess[best]):.0%} tighter than in one "
            f"population of the same covariance (give or take {2 * self.excess_sd[best]:.0%})."
        )
        valley = f"the shallowest has z = {self.valley.get(k, np.nan):.1f}"
        verdict, suggested = self.verdict(k), self.suggested_k()
        if verdict == "none" or k == 1:
            cut = f"The {k} groups are an arbitrary cut. " if k > 1 else ""
            return (
                f"Nothing beyond one population. {cut}No valley in the density parts the patients "
                f"at any k tried. {tightness}"
            )
        if verdict == "distinct":
            text = f"{k} distinct subtypes: a valley in the density parts every pair ({valley})."
        else:
            text = (
                f"A gradient, cut into {k} groups for convenience: the patients vary in more than "
                f"noise, but not every pair of groups has a valley between them ({valley})."
            )
        if self.beats_null and not self.is_tight:
            text += f" They spread along one skewed axis (skewness {self.skew:.1f})."
        if suggested != k and self.verdict(suggested) == "distinct":
            text += f" There are {suggested} distinct subtypes at k = {suggested}."
        return f"{text} {tightness}"


def weigh(points: Array, patterns: Array, labels_by_k: Mapping[int, Array]) -> Evidence:
    """Gather the evidence on points, given who has which assays and the clusters at each k."""
    least = smallest_subtype(len(points))
    null_ks = range(2, max(2, min(MAX_K, len(points) // 5)) + 1)
    excess, excess_sd = excess_tightness(points, patterns, null_ks)
    valley, has_handful = {}, {}
    for k, labels in labels_by_k.items():
        is_large = np.bincount(labels)[labels] >= least
        large, codes = np.unique(labels[is_large], return_inverse=True)
        has_handful[k] = len(large) < k
        valley[k] = np.nanmin(valleys(points[is_large], codes)) if len(large) > 1 else np.nan
    return Evidence(
        pd.Series(excess, null_ks),
        pd.Series(excess_sd, null_ks),
        pd.Series(valley, dtype=float),
        pd.Series(has_handful, dtype=bool),
        *leading_skew(points),
    )
