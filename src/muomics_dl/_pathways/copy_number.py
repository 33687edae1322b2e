"""Gains and losses, and the events that neighbouring features share."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from .._utils.arrays import Array

_STRAY_SHARE = 0.005  # of the values, that may be negative among numbers of copies
MIN_SHARE = 0.15  # of a group's patients, for the event to be the group's
_MIN_OVERLAP = 0.6  # Jaccard index of two features' carriers, for them to be one event
_MOST_OF_AN_ARM, _MOST_OF_A_CHROMOSOME = 0.5, 0.9
_NEAR_PEAK = 0.08  # of its depth
_FOCAL_DEPTH = 1.5  # times that of a broad event, for its peak to be named
_MOST_EVENTS = 25  # for each group


@dataclass(frozen=True)
class Ploidy:
    """The value of unaltered DNA, and how far from it a gain or a loss begins."""

    neutral: float
    threshold: float

    @classmethod
    def of(cls, values: Array, declared: str | None = None) -> Self:
        """Tell log ratios and GISTIC's calls (0) from log2(copies + 1) (1) and copies (2)."""
        if declared is not None:
            return cls(2, 0.3) if declared == "copies" else cls(0, 0.2)
        known = values[~np.isnan(values)]
        is_signed = not known.size or (known < 0).mean() > _STRAY_SHARE
        neutral = 0.0 if is_signed else float(np.clip(np.rint(np.median(known)), 0, 2))
        return cls(neutral, 0.3 if neutral == 2 else 0.2)

    def calls(self, values: Array) -> Array:
        """Return 1 for a gain, -1 for a loss, 0 for neither, and NaN where not measured."""
        change = values - self.neutral
        return np.sign(change) * (np.abs(change) >= self.threshold)


def shares_altered(calls: Array, sign: int) -> Array:
    """Return the share of the measured patients who have a gain (1) or a loss (-1)."""
    return (calls == sign).sum(axis=0) / np.maximum((~np.isnan(calls)).sum(axis=0), 1)


def find_events(
    found: pd.DataFrame,
    values: pd.DataFrame,
    labels: pd.Series,
    places: pd.DataFrame,
    ploidy: Ploidy,
) -> pd.DataFrame:
    """Fold significant features into events, each with a row for every group that has it.

    A group has an event if it departs from neutral in the direction of its effect. So where one
    group has lost an arm, that arm is no marker of the others. Adds ``name``, ``n_features``,
    ``share`` and ``share_rest`` to the rows of the events' peaks.
    """
    calls = ploidy.calls(values.to_numpy(np.float32))
    if len(places):
        found = found[found["feature"].isin(places.index)]
    found = _altered(found, values.columns, calls, labels.reindex(values.index))
    found = found.sort_values(["excess", "feature"], ascending=[False, True], ignore_index=True)
    depth = ((found["mean_group"] - ploidy.neutral) * found["sign"]).to_numpy()
    columns, groups = found["column"].to_numpy(), pd.factorize(found["group"])[0]
    genome = _Genome(values.columns, places)
    peaks, names, sizes = [], [], []
    for event in _fold(found, calls, genome.chromosomes):
        seeds = event[groups[event] == groups[event[0]]]
        locus, peak, genes = genome.describe(columns[seeds], depth[seeds])
        name = f"{locus} {'gain' if found['sign'].iat[event[0]] > 0 else 'loss'}"
        rows = event[columns[event] == peak]
        peaks += list(rows)
        names += [f"{name} ({genes})" if genes else name] * len(rows)
        sizes += [len(set(columns[event]))] * len(rows)
    table = found.iloc[peaks].assign(name=names, n_features=sizes)
    table = table.sort_values("excess", ascending=False, kind="stable")
    # An arm whose ends are altered in somewhat different patients is still named once.
    return table.drop_duplicates(["group", "name"]).drop(columns=["column", "sign", "excess"])


def _fold(found: pd.DataFrame, calls: Array, chromosomes: Array) -> Iterator[Array]:
    """Yield the rows of each event: the best that is left, and those with the same carriers."""
    carried = np.vstack([np.packbits(calls == sign, axis=0).T for sign in (1, -1)])
    is_loss, columns = (found["sign"] < 0).to_numpy(), found["column"].to_numpy()
    patterns, regions = columns + is_loss * calls.shape[1], 2 * chromosomes[columns] + is_loss
    groups = pd.factorize(found["group"])[0]
    left, n_events = np.arange(len(found)), np.zeros(len(found), int)
    while len(left):
        near = left[regions[left] == regions[left[0]]]
        seed, others = carried[patterns[near[0]]], carried[patterns[near]]
        both, either = (
            np.bitwise_count(bits).sum(axis=1) for bits in (others & seed, others | seed)
        )
        event = near[both >= _MIN_OVERLAP * either]
        yield event
        n_events[groups[event[0]]] += 1
        left = left[~np.isin(left, event) & (n_events[groups[left]] < _MOST_EVENTS)]


def _altered(
    found: pd.DataFrame, features: pd.Index, calls: Array, labels: pd.Series
) -> pd.DataFrame:
    """Keep the rows whose group carries the alteration that its effect points to."""
    found = found.assign(
        column=features.get_indexer(found["feature"]),
        sign=np.where(found["effect"] > 0, 1, -1),
        share=0.0,
        share_rest=0.0,
    )
    for (group, sign), rows in found.groupby(["group", "sign"]):
        inside = (labels == group).to_numpy()
        for name, side in (("share", inside), ("share_rest", labels.notna().to_numpy() & ~inside)):
            found.loc[rows.index, name] = shares_altered(calls[side], sign)[rows["column"]]
    found["excess"] = found["share"] - found["share_rest"]
    return found[(found["share"] >= MIN_SHARE) & (found["excess"] > 0)].copy()


class _Genome:
    """The features' places, by column. Without any, all count as one chromosome."""

    def __init__(self, features: pd.Index, places: pd.DataFrame) -> None:
        self._features, self._places = features.to_numpy(object), places.reindex(features)
        self.chromosomes = pd.factorize(self._places["chromosome"])[0]
        self._arms, self._arm_names = pd.factorize(self._places["arm"])

    def describe(self, columns: Array, depth: Array) -> tuple[str, int, str]:
        """Return an event's locus, the column of its peak, and the peak's genes if it has one."""
        at_peak = sorted(
            columns[depth >= depth.max() - _NEAR_PEAK * abs(depth.max())], key=self._features.item
        )
        peak = min(columns[depth == depth.max()], key=self._features.item)
        name = self._features[peak]
        place = self._places.iloc[peak]
        if self.chromosomes[peak] < 0:
            return name if len(columns) == 1 else f"{name} region", peak, ""
        genes = ", ".join(self._features[at_peak]) if len(at_peak) <= 2 else name
        if ":" in name or name in (place["arm"], place["band"]):  # a bin or a band, and no gene
            genes = ""
        if broad := self._broad_locus(columns, peak):
            stands_out = depth.max() > _FOCAL_DEPTH * np.median(depth) and len(at_peak) <= 2
            return broad, peak, genes if stands_out else ""
        if self._arms[peak] >= 0:
            return place["band"], peak, genes
        covered = self._places.iloc[columns]
        first, last = np.floor(covered["start"].min() / 1e6), np.ceil(covered["end"].max() / 1e6)
        return f"chr{place['chromosome']}:{first:.0f}-{last:.0f} Mb", peak, genes

    def _broad_locus(self, columns: Array, peak: int) -> str:
        """Name the chromosome or the arm of which the event covers most, if there is one."""
        chromosome = f"chr{self._places['chromosome'].iat[peak]}"
        if self._arms[peak] < 0:
            n_features = (self.chromosomes == self.chromosomes[peak]).sum()
            return chromosome if len(columns) >= _MOST_OF_A_CHROMOSOME * n_features > 1 else ""
        arms, counts = np.unique(self._arms[columns], return_counts=True)
        covered = [
            arm
            for arm, count in zip(arms, counts, strict=True)
            if arm >= 0 and count > max(1, _MOST_OF_AN_ARM * (self._arms == arm).sum())
        ]
        if self._arms[peak] not in covered:
            return ""
        return chromosome if len(covered) > 1 else str(self._arm_names[self._arms[peak]])
