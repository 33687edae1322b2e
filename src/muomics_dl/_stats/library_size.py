"""Scale factors that make sequencing libraries comparable. Samples are rows.

A sample's effective library size is its total count times its factor. TMM follows Robinson and
Oshlack (2010), and the upper quartile Bullard et al. (2010).
"""

import numpy as np

from .._utils.arrays import Array
from .columnwise import map_columns

_RATIO_TRIM = 0.3
_ABUNDANCE_TRIM = 0.05
_CACHE_VALUES = 2**17
_PAST_ANY_LOG = 1e6


def tmm_factors(counts: Array, reference: Array) -> Array:
    """Return each row's trimmed mean of ratios to a reference profile; 1 where undefined.

    A factor depends on its row and the reference alone. Features that are zero or missing in
    either take no part.
    """
    if not counts.size:
        return np.ones(len(counts))
    reference = np.asarray(reference, dtype=np.float64)
    step = max(1, _CACHE_VALUES // counts.shape[1])

    def of_samples(columns: Array) -> Array:
        runs = np.split(columns.T, range(step, columns.shape[1], step))
        return np.concatenate(
            [
                _trimmed_mean_ratio(np.fmax(rows, 0, dtype=np.float64, order="C"), reference)
                for rows in runs
            ]
        )

    return map_columns(of_samples, counts.T)


def upper_quartile_factors(counts: Array) -> Array:
    """Return each row's 75th percentile over its library size; 1 where that is not positive."""
    shares = _upper_quartile_shares(counts)
    return np.where(shares > 0, shares, 1.0)


def cohort_factors(counts: Array, method: str) -> Array:
    """Return ``"tmm"``, ``"upper_quartile"`` or ``"none"`` factors with a geometric mean of one.

    As in edgeR, features that nobody expresses are set aside, and the reference for TMM is the
    sample whose upper quartile is nearest the mean.
    """
    if method == "none":
        return np.ones(len(counts))
    expressed = counts.any(axis=0)
    counts = counts if expressed.all() else counts[:, expressed]
    shares = _upper_quartile_shares(counts)
    if method == "tmm":
        factors = tmm_factors(counts, counts[_reference_row(counts, shares)])
    elif (shares > 0).all():
        factors = shares
    else:
        raise ValueError(
            f"{(shares <= 0).sum()} samples have an upper quartile of zero, so it cannot scale "
            "them. Use normalization='tmm', or filter out rarely expressed features."
        )
    return factors / np.exp(np.log(factors).mean())


def _reference_row(counts: Array, shares: Array) -> int:
    if np.median(shares) > 0:
        return int(np.abs(shares - shares.mean()).argmin())
    # In mostly empty data the quartiles say nothing: take the sample with the broadest coverage.
    return int(np.sqrt(counts).sum(axis=1).argmax())


def _upper_quartile_shares(counts: Array) -> Array:
    if not counts.size:
        return np.zeros(len(counts))
    position = 0.75 * (counts.shape[1] - 1)
    below, above = int(np.floor(position)), int(np.ceil(position))
    shares = np.zeros(len(counts))
    step = max(1, _CACHE_VALUES // counts.shape[1])
    for start in range(0, len(counts), step):
        rows = np.fmax(counts[start : start + step], 0, dtype=np.float64, order="C")
        totals = rows.sum(axis=1)
        rows.sort(axis=1)  # numpy's vectorised sort beats its selection of two ranks
        quartile = rows[:, below] + (position - below) * (rows[:, above] - rows[:, below])
        np.divide(quartile, totals, out=shares[start : start + step], where=totals > 0)
    return shares


def _trimmed_mean_ratio(rows: Array, reference: Array) -> Array:
    totals, reference_total = rows.sum(axis=1, keepdims=True), np.nansum(reference)
    usable = (rows > 0) & (reference > 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        share = (rows + ~usable) / totals
        reference_share = np.where(reference > 0, reference, 1) / reference_total
        ratio = np.log2(share / reference_share)
        abundance = np.log2(share) + np.log2(reference_share)
        kept = _central(ratio, usable, _RATIO_TRIM) & _central(abundance, usable, _ABUNDANCE_TRIM)
        variance = (1 / share - 1) / totals + (1 / reference_share - 1) / reference_total
        weights = kept / (variance + ~kept)
        mean = (weights * ratio).sum(axis=1) / weights.sum(axis=1)
    return np.where(np.isfinite(mean), np.exp2(mean), 1.0)


def _central(values: Array, usable: Array, trim: float) -> Array:
    """Mark the usable values whose mid-rank in their row survives trimming at both ends.

    Tied values stay or go together, so the order of the features does not matter.
    """
    values = values + ~usable * _PAST_ANY_LOG  # masks cost less than branches
    n = np.count_nonzero(usable, axis=1, keepdims=True)
    first = np.floor(n * trim).astype(int) + 1
    last = n + 1 - first
    ordered = np.sort(values, axis=1)
    low = np.take_along_axis(ordered, first - 1, axis=1)
    high = np.take_along_axis(ordered, last - 1, axis=1)
    low = np.where(_mid_rank(ordered, low) >= first, low, np.nextafter(low, np.inf))
    high = np.where(_mid_rank(ordered, high) <= last, high, np.nextafter(high, -np.inf))
    return usable & (values >= low) & (values <= high)


def _mid_rank(ordered: Array, value: Array) -> Array:
    below, up_to = (np.count_nonzero(x, axis=1) for x in (ordered < value, ordered <= value))
    return ((below + 1 + up_to) / 2)[:, None]
