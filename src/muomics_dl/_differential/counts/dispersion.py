"""Common, trended and gene dispersions by weighted likelihood (Chen, Lun and Smyth 2014).

Each feature's log-likelihood is evaluated on a grid of dispersions. The sum of all these curves
peaks at the common dispersion, their local average at the trend, and a feature's own curve plus a
multiple of that average at its empirical Bayes dispersion.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import gammaln

from ..._stats.columnwise import map_columns
from ..._utils.arrays import Array
from ..shrinkage import moderate
from .curves import local_means, spline_peaks
from .glm import CountModel, quasi_dispersions
from .quantiles import equalize

_GRID = 0.1 * 2.0 ** np.arange(-10, 11)
_SIZES = 1 / _GRID[:, None]
_MIN_TOTAL = 5  # a feature with fewer reads says nothing about dispersion
_TABLE_SHIFT, _TABLE_STEP = 0.01, 1 / 400
_PILOT_DISPERSION, _PILOT_VALUES = 0.01, 2**19


@dataclass(frozen=True)
class Dispersions:
    """The estimates, and the curves that they came from."""

    common: float
    trended: Array
    log_cpm: Array
    _curves: Array
    _local_curves: Array

    def shrunken(self, counts: Array, model: CountModel) -> tuple[Array, float]:
        """Return the gene dispersions, and the degrees of freedom of their prior."""
        variances, df, _ = quasi_dispersions(counts, model, self.trended)
        informative = _informative(model)
        _, prior_df = moderate(variances, np.where(informative, df, 0), self.log_cpm)
        if np.isinf(prior_df):
            return self.trended, prior_df
        weight = prior_df / (len(counts) - model.design.shape[1])
        shrunk = _peak(self._curves + weight * self._local_curves)
        return np.where(informative, shrunk, self.trended), prior_df


def estimate(curves: Array, model: CountModel) -> Dispersions:
    """Find the common and trended dispersions from log-likelihood curves."""
    informative = _informative(model)
    common = _common(curves[:, informative])
    log_cpm = model.log_cpm(common)
    local = np.empty_like(curves)
    local[:, informative] = local_means(curves[:, informative], log_cpm[informative])
    local[:, ~informative] = local[:, [np.where(informative, log_cpm, np.inf).argmin()]]
    return Dispersions(common, _peak(local), log_cpm, curves, local)


def adjusted_profile_curves(counts: Array, model: CountModel) -> Array:
    """Return Cox-Reid adjusted profile log-likelihoods, which suit any design."""

    def profile(totals: Array) -> Array:
        block = model.with_totals(totals)
        coefficients, curves = block.first_guess(), np.empty((len(_GRID), totals.shape[1]))
        for point, size in enumerate(1 / _GRID):
            coefficients = block.refine(coefficients, np.full(totals.shape[1], size), 0.02)
            means = block.means(coefficients)
            curves[point] = block.log_likelihood(means, size) + block.cox_reid(means, size)
        return curves

    return map_columns(profile, model.totals, height=model.height) + _log_gamma_sums(counts)


def conditional_curves(counts: Array, model: CountModel, groups: Array, libraries: Array) -> Array:
    """Return log-likelihoods given each group's total (Robinson and Smyth 2008).

    Conditioning needs libraries of one size, and making them so needs a dispersion. A pilot run,
    on features spread evenly over the range of abundance, supplies it.
    """

    def curves_at(dispersion: float, counts: Array, model: CountModel) -> Array:
        rates = np.exp(model.fit(dispersion))
        pseudo_counts = map_columns(
            lambda block, rate: equalize(block, rate[groups], libraries, dispersion).clip(0),
            counts,
            rates,
        )
        curves = _log_gamma_sums(pseudo_counts)
        for member in np.eye(groups.max() + 1)[groups].T:
            pooled_size = member.sum() * _SIZES
            curves += gammaln(pooled_size) - gammaln(member @ pseudo_counts + pooled_size)
        return curves

    by_total = np.argsort(model.totals.sum(axis=0))
    pilot = by_total[_informative(model)[by_total]][:: -(-counts.size // _PILOT_VALUES)]
    pilot_model = model.with_totals(model.totals[:, pilot])
    rough = _common(curves_at(_PILOT_DISPERSION, counts[:, pilot], pilot_model))
    return curves_at(rough, counts, model)


def _informative(model: CountModel) -> Array:
    totals = model.totals.sum(axis=0)
    return totals >= min(_MIN_TOTAL, totals.max())


def _peak(curves: Array) -> Array:
    return _GRID[0] * 2 ** spline_peaks(curves)


def _common(curves: Array) -> float:
    return float(_peak(curves.sum(axis=1, keepdims=True))[0])


def _log_gamma_sums(counts: Array) -> Array:
    """Sum log(Γ(y + r) / (Γ(r) y!)) over samples, for each size r of the grid.

    The term is nearly linear in log y, so it is interpolated in a table. All the look-ups of a
    block are then one sparse matrix product.
    """
    n_nodes = int(np.log1p(counts.max() / _TABLE_SHIFT) / _TABLE_STEP) + 3
    nodes = _TABLE_SHIFT * np.expm1(_TABLE_STEP * np.arange(n_nodes))
    table = (gammaln(nodes + _SIZES) - gammaln(_SIZES) - gammaln(nodes + 1)).T.copy()

    def look_up(block: Array) -> Array:
        place = np.log1p(np.divide(block.T, _TABLE_SHIFT, order="C")) / _TABLE_STEP
        below = place.astype(np.int32)
        past = place - below
        starts = np.arange(len(place) + 1, dtype=np.int32) * 2 * len(block)
        entries = np.hstack([1 - past, past]).ravel(), np.hstack([below, below + 1]).ravel(), starts
        return (sparse.csr_array(entries, shape=(len(place), n_nodes)) @ table).T

    return map_columns(look_up, counts)
