"""The exact test of Robinson and Smyth (2008).

In libraries of one size, a group's share of a feature's total is beta-binomial. The p-value is
twice the tail on the side observed.
"""

import numpy as np
from scipy.special import betainc, betaln

from ..._stats.columnwise import map_columns
from ..._utils.arrays import Array
from .quantiles import equalize

_BIG_COUNT = 900  # with this many in both groups, the share is as good as continuous
_TERMS = 32  # of a tail, summed at a time


def exact_test(
    counts: Array, member: Array, libraries: Array, rates: Array, dispersion: Array
) -> Array:
    """Return p-values for the samples in `member` against the others, given their joint rates."""
    sides = np.array([member, ~member], dtype=float)
    sums = map_columns(
        lambda block, rate, spread: sides @ equalize(block, rate, libraries, spread),
        counts,
        rates,
        dispersion,
    )
    sums, n = np.rint(sums).clip(0), sides.sum(axis=1, keepdims=True)
    big = (sums > _BIG_COUNT).all(axis=0)
    tails = np.empty(len(dispersion))
    tails[big] = _beta_tail(sums[:, big], n, dispersion[big])
    tails[~big] = map_columns(
        _beta_binomial_tail, sums[:, ~big], n / dispersion[~big], height=_TERMS
    )
    tails[sums[0] * n[1] == sums[1] * n[0]] = 1
    return np.minimum(2 * tails, 1)


def _beta_tail(sums: Array, n: Array, dispersion: Array) -> Array:
    total = sums.sum(axis=0)
    shapes = n / (n.sum() / total + dispersion)
    return betainc(shapes, shapes[::-1], (sums + 0.5) / total).min(axis=0)


def _beta_binomial_tail(sums: Array, sizes: Array) -> Array:
    """Return the chance that the group which fell short gets this few reads, or fewer."""
    short_first = sums[0] * sizes[1] < sums[1] * sizes[0]
    (few, many), (a, b) = (np.where(short_first, pair, pair[::-1]) for pair in (sums, sizes))
    log_observed = betaln(few + a, many + b) - betaln(a, b) - betaln(few + 1, many + 1)
    log_observed -= np.log(few + many + 1)
    # Walk outwards by the ratio of one term to the last, until the terms no longer count.
    tail, term = np.ones(len(few)), np.ones(len(few))
    active, steps = np.flatnonzero(few > 0), np.arange(_TERMS)[:, None]
    while len(active):
        fewer, other = np.maximum(few[active] - steps, 0), many[active] + steps
        ratios = (
            fewer * (other + b[active]) / ((np.maximum(fewer - 1, 0) + a[active]) * (other + 1))
        )
        terms = term[active] * ratios.cumprod(axis=0)
        tail[active] += terms.sum(axis=0)
        term[active] = terms[-1]
        active, steps = active[terms[-1] > 1e-12 * tail[active]], steps + _TERMS
    return np.exp(log_observed + np.log(tail))
