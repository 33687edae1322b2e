"""A whole consensus run: resample, agree on labels for each k, weigh the evidence, choose."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._utils.arrays import Array
from .._utils.seeds import stream
from . import consensus
from .kmeans import by_falling_size, centered, centers_of, compacted, evenly_spaced, nearest
from .resampling import cluster_resamples, draw_resamples, on_sphere, only_drawn
from .settings import MAX_K, MAX_PAIRWISE, ConsensusSettings, resample_size
from .structure import find_outliers, leading_axes, smallest_subtype
from .trees import cut_tree
from .verdict import Evidence, weigh

_CONFIDENCE_RESAMPLES = 120


@dataclass(frozen=True)
class Clustering:
    """What a run found. Clusters are numbered from 0 by falling size."""

    k: int
    labels_by_k: dict[int, Array]
    resamples: Array  # (ks, resamples, patients); -1 where not drawn
    confidence: Array
    patient_consensus: Array
    outliers: Array
    evidence: Evidence
    tables: dict[str, pd.DataFrame]


def run_consensus(
    views: Sequence[Array],
    members: Array | None,
    patterns: Array,
    settings: ConsensusSettings,
    on_progress: Callable[[int], object] = int,
) -> Clustering:
    """Cluster patients on one or several embeddings, whose resamples are then pooled.

    `members` are other networks' versions of a single embedding, for the confidence; `patterns`
    numbers each patient's set of assays.
    """
    if settings.distance == "correlation":
        views = [on_sphere(view) for view in views]
        members = None if members is None else on_sphere(members)
    views = [compacted(view) for view in views]
    axes = leading_axes(np.hstack([view / np.linalg.norm(view) for view in map(centered, views)]))
    outliers = _outliers(axes, settings)
    rng = stream(settings.seed, "resamples")
    draws = draw_resamples(~outliers, settings.resample_count, settings.fraction, rng)
    options = {"method": settings.method, "distance": settings.distance}
    runs = [
        cluster_resamples(view, draws, settings.ks, rng=rng, on_progress=on_progress, **options)  # type: ignore[arg-type]
        for view in views
    ]
    resamples = np.concatenate([only_drawn(labels, draws) for labels in runs], axis=1)
    everyone = np.concatenate(runs, axis=1)
    compared = np.flatnonzero(~outliers)
    if settings.method == "kmeans":
        compared = compared[evenly_spaced(len(compared), consensus.MOST_COMPARED)]

    labels_by_k, summaries = {}, []
    for k, drawn, assigned in zip(settings.ks, resamples, everyone, strict=True):
        matrix = consensus.consensus_matrix(drawn[:, compared], dtype=np.float32)
        if settings.method == "kmeans":
            labels = consensus.profile_labels(
                assigned, k, compared, stream(settings.seed, "final", k)
            )
        else:
            labels = _tree_labels(matrix, k, axes, compared)
        labels = labels_by_k[k] = by_falling_size(labels)
        cdf, pac = consensus.pair_distribution(matrix, settings.pac_window)
        summaries.append((cdf, pac, consensus.cluster_consensus(matrix, labels[compared])))

    usual = np.flatnonzero(~outliers)
    usual = usual[evenly_spaced(len(usual), MAX_PAIRWISE)]
    evidence = weigh(axes[usual], patterns[usual], {k: x[usual] for k, x in labels_by_k.items()})
    tables = _tables(labels_by_k, summaries, evidence)
    k = settings.k or (
        _lowest_pac(tables["k"]) if settings.criterion == "pac" else evidence.suggested_k()
    )
    confidence = patient_consensus = np.ones(len(axes))
    if k > 1:
        position = settings.ks.index(k)
        votes = (
            everyone[position] if members is None else _member_votes(members, draws, k, settings)
        )
        confidence = np.where(outliers, 0, consensus.agreement(votes, labels_by_k[k]))
        patient_consensus = consensus.patient_consensus(
            resamples[position], labels_by_k[k], compared
        )
    return Clustering(
        k, labels_by_k, resamples, confidence, patient_consensus, outliers, evidence, tables
    )


def _outliers(axes: Array, settings: ConsensusSettings) -> Array:
    nobody = np.zeros(len(axes), bool)
    if settings.method == "average":  # asked for by those who follow ConsensusClusterPlus
        return nobody
    found = find_outliers(axes, max(MAX_K, *settings.ks))
    return (
        found
        if resample_size(int((~found).sum()), settings.fraction) > max(settings.ks)
        else nobody
    )


def _tree_labels(matrix: Array, k: int, axes: Array, compared: Array) -> Array:
    """Cut the average-linkage tree of 1 - consensus; outliers join the nearest cluster."""
    cut = cut_tree(1 - matrix, "average", [k])[0]
    labels = nearest(axes[None], centers_of(axes[compared], cut, k)[None])[0]
    labels[compared] = cut
    return labels


def _member_votes(members: Array, draws: Array, k: int, settings: ConsensusSettings) -> Array:
    """Cluster resamples again, each on one network's own embedding."""
    rng = stream(settings.seed, "confidence")
    shares = np.array_split(draws[:_CONFIDENCE_RESAMPLES], len(members))
    return np.concatenate(
        [
            cluster_resamples(
                points, share, [k], method=settings.method, distance=settings.distance, rng=rng
            )[0]
            for points, share in zip(members, shares, strict=True)
        ]
    )


def _lowest_pac(table: pd.DataFrame) -> int:
    # Peeling off outliers is never ambiguous, so a k must have two real clusters to count.
    real = table[table["n_large"] >= 2]
    choices = real if len(real) else table
    return int(choices.loc[choices["pac"].idxmin(), "k"])


def _tables(
    labels_by_k: dict[int, Array], summaries: list[tuple[Array, float, Array]], evidence: Evidence
) -> dict[str, pd.DataFrame]:
    rows, cdfs, clusters = [], [], []
    for (k, labels), (cdf, pac, within) in zip(labels_by_k.items(), summaries, strict=True):
        sizes = np.bincount(labels)
        rows.append(
            {
                "k": k,
                "pac": pac,
                "cdf_area": np.trapezoid(cdf, consensus.CDF_LEVELS),
                "excess": evidence.excess.get(k, np.nan),
                "excess_sd": evidence.excess_sd.get(k, np.nan),
                "valley_z": evidence.valley[k],
                "smallest": sizes.min(),
                "n_large": (sizes >= smallest_subtype(len(labels))).sum(),
                "verdict": evidence.verdict(k),
            }
        )
        cdfs.append(pd.DataFrame({"k": k, "consensus": consensus.CDF_LEVELS, "cdf": cdf}))
        names = [str(number + 1) for number in range(len(sizes))]
        within = pd.Series(within).reindex(range(len(sizes)))
        clusters.append(
            pd.DataFrame({"k": k, "cluster": names, "size": sizes, "consensus": within})
        )
    return {"k": pd.DataFrame(rows), "cdf": pd.concat(cdfs), "clusters": pd.concat(clusters)}
