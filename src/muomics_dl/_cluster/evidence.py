"""What a cohort holds, whatever k is asked for: its distinct groups and the continuum left."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._utils.arrays import Array
from .._utils.seeds import stream
from .choose_k import count_strata, merged_parts
from .discriminant import Discriminant, class_centers, distances_to, principal_points
from .distinct import DistinctGroups, find_distinct
from .kmeans import evenly_spaced, one_hot
from .profiles import ModalityValues, Profiles
from .separation import LEAST_GROUP, explained
from .strata import (
    MIN_EXCESS,
    MIN_RANKED_EXCESS,
    Continuum,
    axes_for,
    judge_continuum,
)

MOST_SEARCHED = 1200  # patients among whom groups are sought; the others are then assigned

_SHOWN = 2.0  # sd between a group and the rest, in an assay that shows it


@dataclass(frozen=True)
class Cohort:
    """The patients to cluster.

    Attributes
    ----------
    views
        One or several embeddings, whose resamples are pooled.
    members
        Each network's version of a single embedding, for the confidence.
    modalities
        The normalised values behind the embeddings. Without them, gaps are sought in the views.
    patterns
        A number for each patient's set of assays.
    counted
        False for a sample that repeats another. It is labelled, but is no evidence.
    flagged
        True for an outlier of quality control, who is not counted either.
    """

    views: list[Array]
    members: Array | None
    modalities: Mapping[str, ModalityValues]
    patterns: Array
    counted: Array
    flagged: Array


@dataclass(frozen=True)
class Evidence:
    """The distinct groups among the profiles' sample, everyone's part, and the continuum."""

    profiles: Profiles
    kernels: dict[str, Array]
    discriminant: Discriminant
    distinct: DistinctGroups
    parts: Array
    continuum: Continuum
    n_strata: int

    @cached_property
    def suggested_k(self) -> int:
        """The number of distinct groups and strata together."""
        return len(self.distinct.splits) + self.n_strata

    def parts_for(self, k: int) -> Array:
        """Return each patient's part, among those that come before any stratum at this k."""
        return merged_parts(self.distinct, k, self.suggested_k)[self.parts]

    def class_scores(self, labels: Array) -> tuple[Array, Array]:
        """Return everyone's score for each label, and the labels' centres among those scores."""
        return _class_scores(self.discriminant, self.profiles, labels[self.profiles.sample])

    def confidence(self, parts: Array, seed: int) -> Array:
        """Return how often a patient who is held out is given their part again."""
        confidence, sample = np.ones(len(parts)), self.profiles.sample
        if parts.max():
            confidence[sample] = self.discriminant.confidence(parts[sample], stream(seed, "folds"))
            if len(sample) < len(parts):  # the others get that of the patient placed most alike
                scores, centers = self.class_scores(parts)
                distances = np.partition(distances_to(centers, scores), 1, axis=0)
                lead = distances[1] - distances[0]
                order, others = lead[sample].argsort(), np.setdiff1d(range(len(parts)), sample)
                known = sample[order]
                confidence[others] = np.interp(lead[others], lead[known], confidence[known])
        return confidence

    def modalities_showing(self, groups: Array) -> list[list[str]]:
        """List, for each group of the sample, the modalities that tell it apart by themselves."""
        shown: list[list[str]] = [[] for _ in groups]
        kernels = self.kernels if self.profiles.is_ranked else {}
        for (mod, kernel), has in zip(kernels.items(), self.discriminant.present, strict=False):
            alone = Discriminant(kernel[has][:, has], has[None, has], np.ones(has.sum(), "f"))
            members = groups[:, has]
            between, share = explained(alone.scores(members), members), members.mean(axis=1)
            for number in np.flatnonzero(between / (1 - between) > _SHOWN**2 * share * (1 - share)):
                shown[number].append(mod)
        return shown


def gather_evidence(cohort: Cohort, axes: Array, points: Array, outliers: Array) -> Evidence:
    """Find the distinct groups, then judge the other patients.

    Where there are no modalities, the embedding's `points` and leading `axes` stand in for them.
    """
    # Normal scores tame an outlier, who may yet belong to a small group.
    rows = np.flatnonzero(cohort.counted & (bool(cohort.modalities) | ~outliers))
    sample = rows[evenly_spaced(len(rows), MOST_SEARCHED)]
    if cohort.modalities:
        profiles = Profiles(cohort.modalities, len(axes), sample, rank=True)
    else:
        profiles = Profiles.of_points(points, sample)
    kernels = {mod: block @ block.T for mod, block in profiles.blocks.items()}
    kernel = np.sum([*kernels.values()], axis=0)
    discriminant = Discriminant(kernel, profiles.present[:, sample], profiles.gain[sample])
    distinct = find_distinct(discriminant)
    parts = np.zeros(len(axes), int)
    if distinct.splits:
        scores, centers = _class_scores(discriminant, profiles, distinct.parts)
        parts = distances_to(centers, scores).argmin(axis=0)
        parts[sample] = distinct.parts
    is_rest = (distinct.parts == 0) & ~outliers[sample]
    rest = sample[is_rest]
    if cohort.modalities and len(rest) >= 2 * LEAST_GROUP:
        continuum = _continuum(cohort, rest, kernel[is_rest][:, is_rest])
    else:
        continuum = judge_continuum(axes[rest], cohort.patterns[rest], MIN_EXCESS)
    n_strata = 1
    if continuum.is_gradient:
        usual = axes[sample[~outliers[sample]]]
        total = float(usual.var(axis=0).sum()) * len(usual)
        n_strata = count_strata(axes[rest], total, 1 if distinct.splits else 2)
    return Evidence(profiles, kernels, discriminant, distinct, parts, continuum, n_strata)


def _continuum(cohort: Cohort, rows: Array, kernel: Array) -> Continuum:
    """Judge some patients on their normal scores, and failing that on their values."""
    n_axes, patterns = axes_for(len(rows)), cohort.patterns[rows]
    ranked = judge_continuum(principal_points(kernel, n_axes), patterns, MIN_RANKED_EXCESS)
    if ranked.is_gradient:
        return ranked
    # Normal scores make a single strong gradient look normal, whatever its shape.
    blocks = Profiles(cohort.modalities, len(cohort.counted), rows, rank=False).blocks.values()
    kernel = np.sum([block @ block.T for block in blocks], axis=0)
    points = principal_points(kernel, n_axes)
    return judge_continuum(points * np.linalg.norm(points, axis=0), patterns, MIN_EXCESS)


def _class_scores(
    discriminant: Discriminant, profiles: Profiles, labels: Array
) -> tuple[Array, Array]:
    groups = one_hot(labels, int(labels.max()) + 1)
    scores = discriminant.scores_of_all(groups, profiles)
    return scores, class_centers(scores[:, profiles.sample], groups)
