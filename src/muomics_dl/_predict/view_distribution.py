"""Where a patient would lie if fully measured, and how well that is known.

A *view* is how far one assay alone moves a patient along the rule's directions. Within a group
the views and the position are taken as jointly Gaussian, so any views predict the position.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag
from scipy.special import softmax

from .._utils.arrays import Array, block_slices
from .rule import SMALLEST_MEAN, Rule

_EM_STEPS = 12
_PRIOR_PATIENTS = 3.0
_COMMON_PATIENTS, _COMMON_SHARE = 5, 0.01
_COVERAGE_STEPS = 100  # patients of like coverage share their matrices
_DRIFT = 1.5  # times the groups' own covariance, over the root of the number of patients
_SHRINKAGE = 0.2
_DISCORD = 5.0  # in sd, and in multiples of the expected squared distance


@dataclass(frozen=True)
class ViewDistribution:
    """How the views of the training cohort were distributed.

    Attributes
    ----------
    shares, means, covariance
        Each group's share; and of the views and then the position, the means in each group and
        the covariance within groups.
    blank
        The view of an assay whose features are all missing.
    noise
        Each view's error covariance when half of its features are missing.
    drift
        The error covariance of a new patient's position, however fully
    counts, usual_coverage
        How many patients had each assay, and the coverage that nearly all of them reached.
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
    counts: Array
    usual_coverage: Array
    common: Array

    def weigh(
        self, rule: Rule, positions: Array, views: Array, coverage: Array
    ) -> tuple[Array, Array]:
        """Return the groups' probabilities, and whose assays fit no group together.

        `positions` is (patients, directions), `views` (patients, assays, directions) and `coverage`
        (patients, assays). Each patient needs an assay; one that they lack has a coverage of zero.
        """
        k = len(self.shares)
        probabilities, discordant = np.empty((len(views), k)), np.empty(len(views), bool)
        relative = np.minimum(1, coverage / self.usual_coverage)
        for shared, alike in equal_rows(np.ceil(relative * _COVERAGE_STEPS) / _COVERAGE_STEPS):
            for run in block_slices(len(alike), k * max(k, len(self.covariance))):
                rows = alike[run]
                probabilities[rows], discordant[rows] = self._weigh_alike(
                    rule, positions[rows], views[rows], shared
                )
        return probabilities, discordant

    def _weigh_alike(
        self, rule: Rule, positions: Array, views: Array, coverage: Array
    ) -> tuple[Array, Array]:
        has, width = coverage > 0, positions.shape[1]
        seen, share = np.flatnonzero(np.repeat(has, width)), coverage[has, None]
        # Missing features pull a view towards the blank one; undoing that magnifies its noise.
        restored = ((views[:, has] - (1 - share) * self.blank[has]) / share).reshape(len(views), -1)
        noise = block_diag(*self.noise[has] * (1 / share - 1)[:, :, None])
        spread = self.covariance[np.ix_(seen, seen)] + noise
        gaps = restored[:, None] - self.means[:, seen]
        distances = self._distances(gaps, spread + block_diag(*self.noise[has]), seen)
        weights = softmax(np.log(self.shares) - distances / 2, axis=1)

        completed, error = self._regress(gaps, seen, noise)
        if has.all() or (self.common == has).all(axis=1).any():
            # Keep the encoder's own position, and correct it for the missing features alone.
            as_read = views[:, has].reshape(len(views), 1, -1) - self.means[:, seen]
            completed += positions[:, None] - self._regress(as_read, seen, 0)[0]
        # What even all the views leave open is no fault of this patient's.
        everything = np.flatnonzero(np.repeat(self.counts > 0, width))
        error -= self._regress(np.zeros(len(everything)), everything, 0)[1]
        by_group = rule.probabilities(completed, error + self.drift)
        return (
            np.einsum("ig,igk->ik", weights, by_group),
            _is_discordant(distances.min(axis=1), len(spread), self.counts[has].min()),
        )

    def _regress(self, gaps: Array, seen: Array, noise: Array | float) -> tuple[Array, Array]:
        """Predict the position in each group from the views' gaps to it; and the error."""
        last = slice(-len(self.drift), None)
        cross = self.covariance[seen, last]
        gain = np.linalg.solve(self.covariance[np.ix_(seen, seen)] + noise, cross)
        return self.means[:, last] + gaps @ gain, self.covariance[last, last] - cross.T @ gain

    def _distances(self, gaps: Array, spread: Array, seen: Array) -> Array:
        """Return squared Mahalanobis distances to the groups, (patients, groups).

        With many more features than patients, a new patient lies less far out than those who set
        the axes. So the spread is widened along the lines from the centre to the groups.
        """
        means = self.means[:, seen]
        precision = np.linalg.inv(spread + _SHRINKAGE**2 * (means.T * self.shares) @ means)
        return (gaps @ precision * gaps).sum(axis=2)


def _is_discordant(distance: Array, freedom: int, n_patients: int) -> Array:
    """Say who is far from every group, allowing for a covariance from few patients."""
    ratio = distance / freedom * max(0, 1 - (freedom + 2) / n_patients)
    variance = 2 / (9 * freedom)  # of the ratio's cube root (Wilson and Hilferty 1931)
    return ratio > max(_DISCORD, (1 - variance + _DISCORD * variance**0.5) ** 3)


def equal_rows(rows: Array) -> Iterator[tuple[Array, Array]]:
    """Yield each distinct row, and the positions at which it stands."""
    distinct, which, counts = np.unique(rows, axis=0, return_inverse=True, return_counts=True)
    runs = np.split(np.argsort(which.ravel(), kind="stable"), np.cumsum(counts)[:-1])
    yield from zip(distinct, runs, strict=False)


def fit_view_distribution(
    positions: Array, views: Array, coverage: Array, members: Array, blank: Array, noise: Array
) -> ViewDistribution:
    """Summarise the labelled training patients; `members` marks (patients, groups)."""
    has = coverage > 0
    blocks = np.concatenate([views, positions[:, None]], axis=1)
    means, covariance = _moments(blocks, np.column_stack([has, has.any(axis=1)]), members)
    patterns, counts = np.unique(has, axis=0, return_counts=True)
    common = patterns[counts >= max(_COMMON_PATIENTS, _COMMON_SHARE * len(members))]
    usual = [
        np.quantile(shares[shares > 0], 0.02) if shares.any() else 1.0 for shares in coverage.T
    ]
    width = positions.shape[1]
    drift = _DRIFT * covariance[-width:, -width:] / len(members) ** 0.5
    shares, had = members.mean(axis=0), has.sum(axis=0)
    return ViewDistribution(
        shares, means, covariance, blank, noise, drift, had, np.array(usual), common
    )


def _group_means(values: Array, members: Array) -> Array:
    sizes = members.sum(axis=0)[:, None]
    return np.where(sizes >= SMALLEST_MEAN, members.T @ values / sizes, values.mean(axis=0))


def _moments(views: Array, has: Array, members: Array) -> tuple[Array, Array]:
    """Estimate the groups' means and their shared covariance by EM, since assays are missing."""
    n_patients, _, width = views.shape
    filled = views.reshape(n_patients, -1).copy()
    counts = has.sum(axis=0).clip(min=1)[:, None]
    variances = np.square((views - views.sum(axis=0) / counts) * has[:, :, None]).sum(0) / counts
    floor = 1e-4 * variances.ravel() + 1e-9
    patterns = [(np.repeat(row, width), rows) for row, rows in equal_rows(has) if not row.all()]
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
