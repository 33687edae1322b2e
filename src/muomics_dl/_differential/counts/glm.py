"""Negative-binomial log-linear models (McCarthy, Chen and Smyth 2012), all features at once.

Samples with the same row of the design differ only in library size, and the likelihood is a
smooth function of that. So hundreds of them can be replaced, to seven digits or so, by a few
weighted stand-ins at the nodes of a Gaussian quadrature over the log library sizes. After one
pass over the counts, the cost of a fit no longer depends on the number of samples.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from ..._stats.columnwise import map_columns
from ..._stats.linear import NormalEquations
from ..._utils.arrays import Array

# Added to every count, it keeps the coefficients of a group of zeros finite.
_TRACE = 1e-6
_FITTED_ZERO = 1e-4
_MAX_STEPS = 200


@dataclass(frozen=True)
class CountModel:
    """A design and its counts, over weighted stand-ins for the samples."""

    design: Array  # stand-ins by coefficients
    libraries: Array  # effective library sizes, as a column
    weights: Array  # how many samples each one stands for, as a column
    totals: Array  # stand-ins by features

    @classmethod
    def pool(cls, counts: Array, design: Array, libraries: Array) -> Self:
        """Summarise counts for a design and for any design nested in it."""
        rows, cells = np.unique(design, axis=0, return_inverse=True)
        order = np.argsort(cells, kind="stable")
        log_sizes = np.split(np.log(libraries[order]), np.bincount(cells).cumsum()[:-1])
        nodes, shares = zip(*map(_quadrature, log_sizes), strict=True)
        pooling = sparse.block_diag(list(map(sparse.coo_array, shares)), format="csr")
        pooling = pooling[:, np.argsort(order)]
        weights = pooling.sum(axis=1)[:, None]
        return cls(
            np.repeat(rows, list(map(len, nodes)), axis=0),
            np.exp(np.concatenate(nodes))[:, None],
            weights,
            map_columns(lambda block: pooling @ block + _TRACE * weights, counts),
        )

    @property
    def height(self) -> int:
        """Roughly how many values a fit holds for each feature."""
        return max(len(self.design), self.design.shape[1] ** 2 // 8)

    def with_design(self, design: Array) -> Self:
        """Return the same counts under another design."""
        return replace(self, design=design)

    def without_design(self) -> Self:
        """Return the same counts with one rate for all samples."""
        return self.with_design(np.ones((len(self.design), 1)))

    def with_totals(self, totals: Array) -> Self:
        """Return the same design for other features."""
        return replace(self, totals=totals)

    def with_prior_count(self, count: float) -> Self:
        """Add an average of `count` to each count, in proportion to its library's size."""
        share = count * self.weights.sum() / (self.weights * self.libraries).sum()
        totals = self.totals + share * self.weights * self.libraries
        return replace(self, totals=totals, libraries=self.libraries * (1 + 2 * share))

    def means(self, coefficients: Array) -> Array:
        """Return the expected count of each stand-in."""
        means = self.design @ coefficients
        np.exp(means, out=means)
        means *= self.libraries
        return means

    def fit(self, dispersion: Array | float) -> Array:
        """Return the maximum-likelihood coefficients, by features."""

        def fit_block(totals: Array, size: Array) -> Array:
            block = self.with_totals(totals)
            return block.refine(block.first_guess(), size, tolerance=1e-4)

        sizes = np.broadcast_to(1 / dispersion, self.totals.shape[1])
        return map_columns(fit_block, self.totals, sizes, height=self.height)

    def first_guess(self) -> Array:
        """Regress the log rates, each averaged over the stand-ins with its row of the design."""
        starts = np.flatnonzero(np.r_[True, np.diff(self.design, axis=0).any(axis=1)])
        exposure = np.add.reduceat(self.weights * self.libraries, starts)
        rates = np.maximum(np.add.reduceat(self.totals, starts), _TRACE) / exposure
        # Where cells share coefficients, an empty one would drag the others far down with it.
        if len(starts) > self.design.shape[1]:
            rates += 0.1 * rates.mean(axis=0)
        return np.linalg.pinv(self.design[starts]) @ np.log(rates)

    def refine(self, coefficients: Array, size: Array, tolerance: float) -> Array:
        """Take Newton steps until no log mean moves by `tolerance`; `size` is 1 / dispersion.

        The error left is about the square of the tolerance.
        """
        coefficients = coefficients.copy()
        active, totals = np.arange(self.totals.shape[1]), self.totals
        for _ in range(_MAX_STEPS if len(active) else 0):
            step = self._newton_step(coefficients[:, active], totals, size)
            reach = np.abs(self.design @ step).max(axis=0)
            # The third derivative is bounded by the second, so this much damping always climbs.
            far = np.maximum(reach, 1)
            coefficients[:, active] += step * (np.log1p((np.e - 1) * far) / far)
            moving = reach > tolerance
            if not moving.any():
                break
            if not moving.all():
                active, totals, size = active[moving], totals[:, moving], size[moving]
        return coefficients

    def _newton_step(self, coefficients: Array, totals: Array, size: Array) -> Array:
        means = self.means(coefficients)
        inverse = 1 / (means + size)
        damping = size * inverse
        score = totals - self.weights * means
        score *= damping
        curvature = totals + self.weights * size
        curvature *= means
        curvature *= inverse
        curvature *= damping
        return NormalEquations(self.design, curvature).solve(self.design.T @ score)

    def log_likelihood(self, means: Array, size: Array | float) -> Array:
        """Return the part of the log-likelihood that depends on the means."""
        of_counts = np.einsum("ij,ij->j", self.totals, np.log1p(size / means))
        return -of_counts - size * (self.weights[:, 0] @ np.log1p(means / size))

    def cox_reid(self, means: Array, size: Array | float) -> Array:
        """Return the adjustment to the log-likelihood for having estimated the coefficients."""
        information = self.weights * means / (1 + means / size)
        return -NormalEquations(self.design, information).log_determinant() / 2

    def maximum(self, dispersion: Array | float) -> Array:
        """Return `log_likelihood` at the best coefficients."""
        return self.log_likelihood(self.means(self.fit(dispersion)), 1 / dispersion)

    def residual_df(self, means: Array) -> Array:
        """Count degrees of freedom, leaving out zeros that are fitted exactly (Lun, Smyth 2017)."""
        varying = (means >= _FITTED_ZERO) | (self.totals >= _FITTED_ZERO * self.weights)
        df = np.rint(self.weights[:, 0] @ varying) - self.design.shape[1]
        partial = ~varying.all(axis=0)
        df[partial] += self.design.shape[1] - map_columns(
            lambda block: NormalEquations(self.design, block.astype(float)).rank,
            varying[:, partial],
            height=self.height,
        )
        return df

    def log_cpm(self, dispersion: float) -> Array:
        """Return each feature's average log2 count per million."""
        overall = self.without_design().with_prior_count(2)
        return (overall.fit(dispersion)[0] + np.log(1e6)) / np.log(2)


def quasi_dispersions(
    counts: Array, model: CountModel, dispersion: Array
) -> tuple[Array, Array, Array]:
    """Return the deviance per degree of freedom, those degrees, and the fitted coefficients."""

    def saturated(block: Array, size: Array) -> Array:
        block = block + _TRACE
        of_counts = np.einsum("ij,ij->j", block, np.log1p(size / block))
        return -of_counts - size * np.log1p(block / size).sum(axis=0)

    coefficients = model.fit(dispersion)
    means, size = model.means(coefficients), 1 / dispersion
    deviance = 2 * (map_columns(saturated, counts, size) - model.log_likelihood(means, size))
    df = model.residual_df(means)
    return np.where(df > 0, np.maximum(deviance, 0) / np.maximum(df, 1), 0), df, coefficients


def _quadrature(points: Array) -> tuple[Array, Array]:
    """Return Gauss nodes for the points, and each point's share in each node (Golub-Welsch)."""
    n_nodes = 4 + int(np.ceil(2 * np.ptp(points)))
    if len(points) <= n_nodes:
        return points, np.eye(len(points))
    scaled = (points - points.min()) / (np.ptp(points) or 1) * 2 - 1
    n_nodes = min(n_nodes, len(np.unique(scaled.round(2))))
    polynomials = np.linalg.qr(np.polynomial.chebyshev.chebvander(scaled, n_nodes - 1)).Q
    nodes, rotation = np.linalg.eigh(polynomials.T * points @ polynomials)
    lagrange = polynomials @ rotation
    return nodes, (lagrange * lagrange.sum(axis=0)).T
