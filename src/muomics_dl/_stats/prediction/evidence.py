"""Where a patient would lie if fully measured, and how well that is known.

A *view* is how far one assay alone moves a patient along the rule's directions. Within a group
the assays' views are taken as jointly Gaussian, so those that are there predict the rest.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..._utils.arrays import Array, block_slices
from .rule import SMALLEST_MEAN, Rule, log_softmax

_EM_STEPS = 12
_PRIOR_PATIENTS = 3.0
_COMMON_PATIENTS, _COMMON_SHARE = 5, 0.01
_DRIFT = 30.0


class Measured(NamedTuple):
    """What the encoder makes of some patients, along the rule's directions.

    `positions` is (patients, directions), `views` (patients, assays, directions) and `coverage`
    (patients, assays). An assay that a patient lacks has a view and a coverage of zero.
    """

    positions: Array
    views: Array
    coverage: Array


@dataclass(frozen=True)
class Evidence:
    """How the views of the training cohort were distributed.

    Attributes
    ----------
    shares, means, covariance
        Each group's share and mean views, and the covariance of the views within groups.
    blank
        The view of an assay whose features are all missing.
    noise
        Each view's error covariance when half of its features are missing.
    drift
        The error covariance of a new patient's position, however fully measured.
    availability, usual_coverage
        The share of patients who had each assay, and the coverage that nearly all of them reached.
    common
        The combinations of assays that were common. They were labelled from the embedding as it
        is, so new patients with one of them are too.
    """

    shares: Array
    means: Array
    covariance: Array
    blank: Array
    noise: Array
    drift: Array
    availability: Array
    usual_coverage: Array
    common: Array

    def weigh(self, rule: Rule, measured: Measured) -> tuple[Array, Array]:
        """Return the groups' probabilities, and how far each patient's assays disagree.

        The latter is a squared Mahalanobis distance for each degree of freedom.
        """
        k = len(self.shares)
        probabilities = np.empty((len(measured.positions), k))
        discord = np.empty(len(probabilities))
        relative = np.minimum(1, measured.coverage / self.usual_coverage)
        for coverage, alike in _alike(np.ceil(relative * 50) / 50):
            for run in block_slices(len(alike), k * max(k, len(self.covariance))):
                rows = alike[run]
                probabilities[rows], discord[rows] = self._weigh_alike(
                    rule, measured.positions[rows], measured.views[rows], coverage
                )
        return probabilities, discord

    def _weigh_alike(
        self, rule: Rule, positions: Array, views: Array, coverage: Array
    ) -> tuple[Array, Array]:
        has, width = coverage > 0, positions.shape[1]
        seen, share = np.repeat(has, width), coverage[has, None]
        # Missing features pull a view towards the blank one; undoing that magnifies its noise.
        restored = ((views[:, has] - (1 - share) * self.blank[has]) / share).reshape(len(views), -1)
        noise = _block_diagonal(self.noise[has] * (1 / share - 1)[:, :, None])
        precision = np.linalg.inv(self.covariance[np.ix_(seen, seen)] + noise)
        gaps = restored[:, None] - self.means[:, seen]
        distances = (gaps @ precision * gaps).sum(axis=2)
        weights = np.exp(log_softmax(np.log(self.shares) - distances / 2))

        gain = precision @ self.covariance[seen]
        expected = self.means + gaps @ gain
        counted = np.kron(np.where(has, 1, self.availability)[:, None], np.eye(width))
        error = counted.T @ (self.covariance - self.covariance[:, seen] @ gain) @ counted
        if (self.common == has).all(axis=1).any():
            counted = counted * seen[:, None]
        completed = (positions - views.sum(axis=1))[:, None] + expected @ counted
        by_group = rule.probabilities(completed, error + self.drift)
        return np.einsum("ig,igk->ik", weights, by_group), self._discord(gaps, precision, weights)

    @staticmethod
    def _discord(gaps: Array, precision: Array, weights: Array) -> Array:
        return (gaps @ precision * gaps).sum(axis=2).min(axis=1) / len(precision)


def _alike(rows: Array) -> Iterator[tuple[Array, Array]]:
    """Yield each distinct row, and the positions at which it stands."""
    distinct, which, counts = np.unique(rows, axis=0, return_inverse=True, return_counts=True)
    runs = np.split(np.argsort(which.ravel(), kind="stable"), np.cumsum(counts)[:-1])
    yield from zip(distinct, runs, strict=False)


def _block_diagonal(blocks: Array) -> Array:
    size = blocks.shape[0] * blocks.shape[1]
    return np.einsum("ab,aij->aibj", np.eye(len(blocks)), blocks).reshape(size, size)


def fit_evidence(measured: Measured, labels: Array, k: int, blank: Array, noise: Array) -> Evidence:
    """Summarise the labelled training patients."""
    has = measured.coverage > 0
    members = np.eye(k)[labels]
    means, covariance = _moments(measured.views, has, members)
    patterns, counts = np.unique(has, axis=0, return_counts=True)
    common = patterns[counts >= max(_COMMON_PATIENTS, _COMMON_SHARE * len(labels))]
    usual = [np.quantile(own[own > 0], 0.02) if own.any() else 1.0 for own in measured.coverage.T]
    within = measured.positions - members @ _group_means(measured.positions, members)
    drift = _DRIFT * within.T @ within / len(labels) ** 2
    shares, availability = members.mean(axis=0), has.mean(axis=0)
    return Evidence(
        shares, means, covariance, blank, noise, drift, availability, np.array(usual), common
    )


def _group_means(values: Array, members: Array) -> Array:
    sizes = members.sum(axis=0)[:, None]
    return np.where(sizes >= SMALLEST_MEAN, members.T @ values / sizes, values.mean(axis=0))


def _moments(views: Array, has: Array, members: Array) -> tuple[Array, Array]:
    """Estimate the groups' means and their shared covariance by EM, since assays are missing."""
    n_patients, _, width = views.shape
    filled = views.reshape(n_patients, -1).copy()
    variances = np.square(views).sum(axis=0) / has.sum(axis=0).clip(min=1)[:, None]
    floor = 1e-4 * variances.ravel() + 1e-9
    patterns = [(np.repeat(row, width), rows) for row, rows in _alike(has) if not row.all()]
    unknown = np.diag(variances.ravel() * np.repeat((~has).sum(axis=0), width))
    for _ in range(_EM_STEPS if patterns else 1):
        means = _group_means(filled, members)
        centres = members @ means
        gaps = filled - centres
        scatter = gaps.T @ gaps + unknown
        prior = np.diag(_PRIOR_PATIENTS * np.diag(scatter) / n_patients)
        covariance = (scatter + prior) / (n_patients + _PRIOR_PATIENTS) + np.diag(floor)
        unknown = np.zeros_like(covariance)
        for seen, rows in patterns:
            gain = np.linalg.solve(covariance[np.ix_(seen, seen)], covariance[seen])
            filled[rows] = centres[rows] + gaps[rows][:, seen] @ gain
            unknown += len(rows) * (covariance - covariance[:, seen] @ gain)
    return means, covariance
