"""Where a patient would lie if fully measured, and how well that is known.

A *view* is how far one assay alone moves a patient along the rule's directions. Within a group
the views and the position are taken as jointly Gaussian, so any views predict the position.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from scipy.special import softmax

from .._utils.arrays import Array, block_slices
from .rule import SMALLEST_MEAN, Rule

_EM_STEPS = 12
_PRIOR_PATIENTS = 3.0
_COMMON_PATIENTS, _COMMON_SHARE = 5, 0.01
_COVERAGE_STEPS = 100  # patients of like coverage share their matrices
_DRIFT = 1.5  # times the groups' own covariance, over the root of the number of patients
_SHRINKAGE = 0.2
_SWAP_RATE = 0.03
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
    swap_rate
        The prior chance that an assay is another patient's. Format 1 took it to be 0.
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
    swap_rate: Array = field(default_factory=lambda: np.zeros(1))

    def weigh(
        self, rule: Rule, positions: Array, views: Array, coverage: Array
    ) -> tuple[Array, Array]:
        """Return the groups' probabilities, and whose assays fit no group together.

        `positions` is (patients, directions), `views` (patients, assays, directions) and `coverage`
        (patients, assays). Each patient needs an assay; one that they lack has a coverage of zero.
        """
        k, size = len(self.shares), len(self.covariance)
        probabilities, discordant = np.empty((len(views), k)), np.empty(len(views), bool)
        relative = np.minimum(1, coverage / self.usual_coverage)
        relative = np.ceil(relative * _COVERAGE_STEPS) / _COVERAGE_STEPS
        patterns, which = np.unique(relative, axis=0, return_inverse=True)
        for block in block_slices(len(patterns), 8 * size**2):
            matrices = self._matrices(patterns[block])
            members = np.flatnonzero((which >= block.start) & (which < block.stop))
            for run in block_slices(len(members), max(k, size) ** 2):
                rows = members[run]
                theirs = (x[which.ravel()[rows] - block.start] for x in matrices)
                probabilities[rows], discordant[rows] = self._weigh(
                    rule, positions[rows], views[rows], relative[rows], *theirs
                )
        return probabilities, discordant

    def is_common(self, has: Array) -> Array:
        """Mark the (patients, assays) rows that were labelled from the embedding as it is."""
        return has.all(axis=1) | (has[:, None] == self.common).all(axis=2).any(axis=1)

    def _matrices(self, coverage: Array) -> tuple[Array, ...]:
        """For each row: the views' covariance and precision, two regressions, and the error.

        The regressions give the position: with the noise of the missing features, and without.
        """
        has, width = coverage > 0, len(self.drift)
        seen, blocks = has.repeat(width, axis=1), np.eye(has.shape[1])

        def among_seen(covariance: Array, halves: Array, seen: Array = seen) -> Array:
            """Add each view's noise, in halvings; an unseen view is cut off from the others."""
            noise = np.einsum("pa,ab,aij->paibj", halves, blocks, self.noise)
            whole = covariance + noise.reshape(len(halves), *covariance.shape)
            return np.where(seen[:, None] & seen[:, :, None], whole, np.eye(len(covariance)))

        among, cross = self.covariance[:-width, :-width], self.covariance[:-width, -width:]
        # Missing features pull a view towards the blank one; undoing that magnifies its noise.
        lost = 1 / np.where(has, coverage, 1) - 1
        gain = plain = np.linalg.solve(among_seen(among, 0 * lost), cross * seen[:, :, None])
        if lost.any():
            gain = np.linalg.solve(among_seen(among, lost), cross * seen[:, :, None])
        # What even all the views leave open is no fault of this patient's.
        trained = (self.counts > 0).repeat(width)[None]
        best = np.linalg.solve(among_seen(among, 0 * lost[:1], trained)[0], cross * trained.T)
        # With many more features than patients, a new patient lies less far out than those who set
        # the axes. So the spread is widened along the lines from the centre to the groups.
        means = self.means[:, :-width]
        widened = among + _SHRINKAGE**2 * (means.T * self.shares) @ means
        spread = among_seen(widened, lost + 1)
        return spread, np.linalg.inv(spread), gain, plain, cross.T @ (best - gain)

    def _weigh(
        self, rule: Rule, positions: Array, views: Array, coverage: Array, *matrices: Array
    ) -> tuple[Array, Array]:
        spread, precision, gain, plain, error = matrices
        has, width = coverage > 0, len(self.drift)
        share = np.where(has, coverage, 1)[:, :, None]

        def gaps_of(views: Array) -> Array:
            gaps = views.reshape(len(views), 1, -1) - self.means[:, :-width]
            return gaps * has.repeat(width, axis=1)[:, None]

        gaps = gaps_of((views - (1 - share) * self.blank) / share)
        distances = (gaps @ precision * gaps).sum(axis=2)
        weights = softmax(np.log(self.shares) - distances / 2, axis=1)
        # A common pattern keeps the encoder's position, corrected for the missing features alone.
        common = self.is_common(has)[:, None, None]
        start = np.where(
            common, positions[:, None] - gaps_of(views) @ plain, self.means[:, -width:]
        )
        by_group = rule.probabilities(start + gaps @ gain, error + self.drift)
        fewest = np.where(has, self.counts, np.inf).min(axis=1)
        discordant = _is_discordant(distances.min(axis=1), width * has.sum(axis=1), fewest)
        probabilities = np.einsum("ig,igk->ik", weights, by_group)
        if self.swap_rate[0] and has.shape[1] > 1:
            chance, halfway = self._conflict(gaps, spread, precision, distances)
            probabilities += chance * (halfway - probabilities)
        return probabilities, discordant

    def _conflict(
        self, gaps: Array, spread: Array, precision: Array, distances: Array
    ) -> tuple[Array, Array]:
        """Set each assay against the others, and take the one that agrees least.

        Returns the chance that it is another patient's, and the mean of both sides' probabilities.
        """
        shape = (len(self.counts), len(self.drift))

        def by_assay(vectors: Array, matrices: Array) -> Array:
            blocks = np.einsum("paiaj->paij", matrices.reshape(-1, *shape, *shape))
            parts = vectors.reshape(*vectors.shape[:2], *shape).swapaxes(1, 2)
            return (parts @ np.linalg.inv(blocks) * parts).sum(axis=3)

        alone, others = (
            softmax(np.log(self.shares) - squares / 2, axis=2)
            for squares in (
                by_assay(gaps, spread),
                distances[:, None] - by_assay(gaps @ precision, precision),
            )
        )
        bayes_factors = (alone * others / self.shares).sum(axis=2)
        worst = np.arange(len(gaps)), bayes_factors.argmin(axis=1)
        factor = bayes_factors[worst][:, None]
        chance = self.swap_rate * (1 - factor).clip(min=0) / (self.swap_rate + factor)
        return chance, (alone[worst] + others[worst]) / 2


def _is_discordant(distance: Array, freedom: Array, n_patients: Array) -> Array:
    """Say who is far from every group, allowing for a covariance from few patients."""
    ratio = distance / freedom * np.maximum(0, 1 - (freedom + 2) / n_patients)
    variance = 2 / (9 * freedom)  # of the ratio's cube root (Wilson and Hilferty 1931)
    return ratio > np.maximum(_DISCORD, (1 - variance + _DISCORD * variance**0.5) ** 3)


def _equal_rows(rows: Array) -> Iterator[tuple[Array, Array]]:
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
        shares,
        means,
        covariance,
        blank,
        noise,
        drift,
        had,
        np.array(usual),
        common,
        np.array([_SWAP_RATE]),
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
    patterns = [(np.repeat(row, width), rows) for row, rows in _equal_rows(has) if not row.all()]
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
