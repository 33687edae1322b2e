"""A whole run: find the distinct groups, cut the rest into strata by consensus, and judge them."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._utils.arrays import Array
from .._utils.seeds import stream
from . import consensus
from .choose_k import chosen_k
from .evidence import Cohort, Evidence, gather_evidence
from .kmeans import by_falling_size, centered, centers_of, compacted, evenly_spaced, nearest
from .resampling import cluster_resamples, draw_resamples, on_sphere, only_drawn
from .separation import LEAST_GROUP
from .settings import ConsensusSettings, resample_size
from .strata import find_outliers, leading_axes
from .trees import cut_tree
from .verdict import Judgement, describe_groups, judge, summarize

_CONFIDENCE_RESAMPLES = 120


@dataclass(frozen=True)
class Clustering:
    """What a run found. Clusters are numbered from 0 by falling size."""

    labels: Array
    labels_by_k: dict[int, Array]
    resamples: Array  # (ks, resamples, patients); -1 where not drawn
    confidence: Array
    patient_consensus: Array
    positions: Array  # (distinct groups, patients): across each one's gap
    values: dict[str, Any]
    tables: dict[str, pd.DataFrame]


class _Cut(NamedTuple):
    """Some patients' labels, and each resample's: for everyone, and with -1 for those not drawn."""

    labels: Array
    votes: Array
    drawn: Array


class _Division(NamedTuple):
    """Each patient's part, and the number of strata into which each part is cut."""

    parts: Array
    counts: list[int]


def run_consensus(cohort: Cohort, settings: ConsensusSettings) -> Clustering:
    """Cluster the patients at every k that is tried, and choose one."""
    cohort = _in_metric(cohort, settings)
    points = np.hstack([view / np.linalg.norm(view) for view in map(centered, cohort.views)])
    axes, ks = leading_axes(points), settings.ks(int(cohort.counted.sum()))
    outliers = _outliers(axes, cohort.counted, settings, max(ks))
    evidence = gather_evidence(cohort, axes, points, outliers)
    if not settings.is_classic:
        outliers &= evidence.parts == 0
    outliers |= cohort.flagged
    eligible, suggested = cohort.counted & ~outliers, evidence.suggested_k
    if settings.k_range is None and settings.criterion == "evidence":
        ks = sorted({*ks, suggested} - {1})
    cutter = _Cutter(cohort, axes, eligible, settings)
    divisions = {k: cutter.divide(evidence, k) for k in ks}
    cuts = cutter.cut(divisions)
    judged = {k: judge(evidence, cut.labels, divisions[k].parts) for k, cut in cuts.items()}
    tables = _tables(cuts, judged, evidence, cutter.compared(eligible), settings)

    k = chosen_k(settings, suggested, tables["k"])
    labels = parts = np.zeros(len(axes), int)
    confidence = in_part = patient_consensus = np.ones(len(axes))
    if k > 1:
        labels, parts = cuts[k].labels, divisions[k].parts
        in_part = evidence.confidence(parts, settings.seed)
        confidence = np.where(outliers, 0, in_part * cutter.agreement(cuts[k], divisions[k]))
        compared = cutter.compared(eligible)
        patient_consensus = consensus.patient_consensus(cuts[k].drawn, labels, compared)
    judgement = judged.get(k) or judge(evidence, labels, parts)
    tables["groups"], positions = describe_groups(evidence, judgement, confidence, in_part)
    values = summarize(evidence, judgement) | {"k": k, "n_outliers": int(outliers.sum())}
    labels_by_k = {k: cut.labels for k, cut in cuts.items()}
    resamples = np.stack([cut.drawn for cut in cuts.values()])
    return Clustering(
        labels, labels_by_k, resamples, confidence, patient_consensus, positions, values, tables
    )


def _in_metric(cohort: Cohort, settings: ConsensusSettings) -> Cohort:
    views, members = cohort.views, cohort.members
    if settings.distance == "correlation":
        views = [on_sphere(view) for view in views]
        members = None if members is None else on_sphere(members)
    return replace(cohort, views=[compacted(view) for view in views], members=members)


def _outliers(axes: Array, counted: Array, settings: ConsensusSettings, max_k: int) -> Array:
    outliers = np.zeros(len(axes), bool)
    if settings.method != "average":  # asked for by those who follow ConsensusClusterPlus
        outliers[counted] = find_outliers(axes[counted])
    return outliers & (resample_size(int((counted & ~outliers).sum()), settings.fraction) > max_k)


@dataclass(frozen=True)
class _Cutter:
    """Cuts the parts of a cohort into strata, each part by a consensus of its own."""

    cohort: Cohort
    axes: Array
    eligible: Array  # who may be drawn
    settings: ConsensusSettings

    def divide(self, evidence: Evidence, k: int) -> _Division:
        """Share k clusters out: one to each part, then the continuum's, then by spread."""
        whole = _Division(np.zeros(len(self.axes), int), [k])
        if self.settings.is_classic:
            return whole
        parts = evidence.parts_for(k)
        members = [self.axes[self.eligible & (parts == part)] for part in range(parts.max() + 1)]
        room = np.array([resample_size(len(x), self.settings.fraction) - 1 for x in members])
        if room.clip(min=1).sum() < k:
            return whole
        spread = np.array([x.var(axis=0).sum() * len(x) if len(x) else 0 for x in members])
        counts = np.ones(len(members), int)
        counts[0] = max(1, min(evidence.n_strata, k - len(members) + 1, room[0]))
        while counts.sum() < k:
            counts[np.where(counts < room, spread / counts, -1).argmax()] += 1
        return _Division(parts, counts.tolist())

    def cut(self, divisions: dict[int, _Division]) -> dict[int, _Cut]:
        """Cut every division. A part that several share is resampled once."""
        wanted = defaultdict(set)
        for parts, counts in divisions.values():
            for part, count in enumerate(counts):
                wanted[(parts == part).tobytes()].add(count)
        done = {
            key: self._cut_part(np.frombuffer(key, bool), sorted(ks)) for key, ks in wanted.items()
        }
        cuts = {}
        for k, (parts, counts) in divisions.items():
            shape = (self.settings.resample_count * len(self.cohort.views), len(parts))
            labels, (votes, drawn) = np.zeros(len(parts), int), np.empty((2, *shape), np.int8)
            for part, count in enumerate(counts):
                rows, first = parts == part, sum(counts[:part])
                cut = done[rows.tobytes()][count]
                labels[rows], votes[:, rows] = cut.labels + first, cut.votes
                drawn[:, rows] = np.where(cut.drawn < 0, -1, cut.drawn + first)
            cuts[k] = _Cut(by_falling_size(labels), votes, drawn)
        return cuts

    def compared(self, eligible: Array) -> Array:
        """Pick the patients whose pairs are summarised: with k-means, at most a sample."""
        rows = np.flatnonzero(eligible)
        is_sampled = self.settings.method == "kmeans"
        return rows[evenly_spaced(len(rows), consensus.MOST_COMPARED)] if is_sampled else rows

    def agreement(self, cut: _Cut, division: _Division) -> Array:
        """Return the share of runs, over networks and resamples, that give each their stratum."""
        agreed, members = np.ones(len(cut.labels)), self.cohort.members
        for part, count in enumerate(division.counts):
            if count > 1:
                rows = division.parts == part
                votes = cut.votes[:, rows] if members is None else self._votes(members, rows, count)
                labels = np.unique(cut.labels[rows], return_inverse=True)[1]
                agreed[rows] = consensus.agreement(votes, labels)
        return agreed

    def _draws(self, rows: Array) -> tuple[Array, np.random.Generator]:
        settings = self.settings
        rng = stream(settings.seed, "resamples")
        return draw_resamples(
            self.eligible[rows], settings.resample_count, settings.fraction, rng
        ), rng

    def _cluster(
        self, points: Array, draws: Array, ks: list[int], rng: np.random.Generator
    ) -> Array:
        method, distance = self.settings.method, self.settings.distance
        return cluster_resamples(points, draws, ks, method=method, distance=distance, rng=rng)

    def _cut_part(self, rows: Array, counts: list[int]) -> dict[int, _Cut]:
        draws, rng = self._draws(rows)
        everyone = np.tile(draws, (len(self.cohort.views), 1))
        together = np.zeros((len(everyone), rows.sum()), np.int8)
        cuts = {1: _Cut(together[0], together, only_drawn(together, everyone))}
        if ks := [count for count in counts if count > 1]:
            runs = [self._cluster(view[rows], draws, ks, rng) for view in self.cohort.views]
            compared = self.compared(self.eligible[rows])
            for k, votes in zip(ks, np.concatenate(runs, axis=1), strict=True):
                drawn = only_drawn(votes, everyone)
                if self.settings.method == "kmeans":
                    final = stream(self.settings.seed, "final", k)
                    labels = consensus.profile_labels(votes, k, compared, final)
                else:
                    labels = _tree_labels(drawn, k, self.axes[rows], compared)
                cuts[k] = _Cut(labels, votes, drawn)
        return cuts

    def _votes(self, members: Array, rows: Array, k: int) -> Array:
        """Cluster resamples again, each on one network's embedding."""
        shares = np.array_split(self._draws(rows)[0][:_CONFIDENCE_RESAMPLES], len(members))
        rng = stream(self.settings.seed, "confidence")
        runs = zip(members[:, rows], shares, strict=True)
        return np.concatenate([self._cluster(points, share, [k], rng)[0] for points, share in runs])


def _tree_labels(drawn: Array, k: int, axes: Array, compared: Array) -> Array:
    """Cut the average-linkage tree of 1 - consensus; patients left out join the nearest cluster."""
    matrix = consensus.consensus_matrix(drawn[:, compared], dtype=np.float32)
    cut = cut_tree(1 - matrix, "average", [k])[0]
    labels = nearest(axes[None], centers_of(axes[compared], cut, k)[None])[0]
    labels[compared] = cut
    return labels


def _tables(
    cuts: dict[int, _Cut],
    judged: dict[int, Judgement],
    evidence: Evidence,
    compared: Array,
    settings: ConsensusSettings,
) -> dict[str, pd.DataFrame]:
    rows, cdfs, clusters = [], [], []
    for k, (labels, _, drawn) in cuts.items():
        matrix = consensus.consensus_matrix(drawn[:, compared], dtype=np.float32)
        cdf, pac = consensus.pair_distribution(matrix, settings.pac_window)
        sizes, n_strata = np.bincount(labels), k - len(evidence.distinct.splits)
        large = np.clip(len(labels) // 6, 2, max(LEAST_GROUP + 1, len(compared[:2000]) // 100))
        rows.append(
            {
                "k": k,
                "pac": pac,
                "cdf_area": np.trapezoid(cdf, consensus.CDF_LEVELS),
                "excess": evidence.continuum.excess.get(n_strata, np.nan),
                "excess_sd": evidence.continuum.excess_sd.get(n_strata, np.nan),
                "valley_z": judged[k].valley,
                "smallest": sizes.min(),
                "n_large": (sizes >= large).sum(),
                "n_distinct": judged[k].is_distinct.sum(),
                "verdict": judged[k].verdict,
            }
        )
        cdfs.append(pd.DataFrame({"k": k, "consensus": consensus.CDF_LEVELS, "cdf": cdf}))
        names = [str(number + 1) for number in range(len(sizes))]
        within = pd.Series(consensus.cluster_consensus(matrix, labels[compared]))
        within = within.reindex(range(len(sizes)))
        clusters.append(
            pd.DataFrame({"k": k, "cluster": names, "size": sizes, "consensus": within})
        )
    return {"k": pd.DataFrame(rows), "cdf": pd.concat(cdfs), "clusters": pd.concat(clusters)}
