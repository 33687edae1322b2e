"""Values that no transform can mend, refused by name."""

import re

import numpy as np

from .._data import Matrix
from .._data._kinds import Bulk
from .._stats.columnwise import map_columns
from .._utils.arrays import Array
from .._utils.errors import examples

_CODE = re.compile(r"-9|-?9{2,}\d?|-?9{2,}\.9+|-(8{2,}|7{2,})")
_LARGEST_LOG = 40


def refuse_codes(bulk: Bulk) -> None:
    """Refuse a number that stands for "missing": a round extreme, far from all other values."""
    low, high = _extremes(bulk.source)
    others = bulk.sorted[(bulk.sorted > low) & (bulk.sorted < high)]
    further_codes = [x for x in np.unique(others[others < -50])[:5] if _CODE.fullmatch(f"{x:g}")]
    rest = others[~np.isin(others, further_codes)] if further_codes else others
    if not len(rest):
        return
    n_low, n_high = (bulk.share(x, x) * len(bulk.sorted) for x in (low, high))
    is_repeated = n_low > 2 and low == round(low)
    is_code = _CODE.fullmatch(f"{low:g}") or (is_repeated and low <= -50)
    is_among_betas = is_repeated and low == -1 and rest[0] >= 0 and 0 < rest[-1] < 1 >= high
    if (is_code and low < 3 * min(rest[0], 0) - 3) or is_among_betas:
        code = low
    elif _CODE.fullmatch(f"{high:g}") and n_high > 2 and high > 4 * max(-rest[0], rest[-1]):
        code = high
    else:
        return
    raise ValueError(
        f"Modality {bulk.source.name!r} holds the value {code:g}, far from all its others (from "
        f"{rest[0]:.3g} to {rest[-1]:.3g}), so that is a code for a missing value. Replace it "
        "with NA in the file, or with NaN in X."
    )


def refuse_mixed_scales(bulk: Bulk) -> None:
    """Refuse a table in which some samples are logarithms and others are not."""
    if not bulk.quantile(1) > 2 * _LARGEST_LOG or bulk.negative_share > 0.25:
        return
    ordered = np.sort(np.where(bulk.block > 0, bulk.block, np.nan), axis=1)  # NaN goes last
    n, rows = np.count_nonzero(ordered > 0, axis=1), np.arange(len(ordered))
    middle, top = (ordered[rows, (level * n).astype(int)] for level in (0.5, 0.99))
    tail = top / middle
    unlogged = (n >= 20) & (top > 2 * _LARGEST_LOG)
    # A shallow library is low too, but it is whole, or has the same long tail as the others.
    has_fractions = (np.abs(ordered - np.rint(ordered)) > 0).sum(axis=1) > n / 2
    logged = (n >= 20) & (top < _LARGEST_LOG) & has_fractions
    if not (unlogged.any() and logged.any()):
        return
    logged &= tail < np.sqrt(np.median(tail[unlogged])) * 1.25
    if not logged.any():
        return
    # Logarithms are all of one size, and the others' would be of that size in base 2, e or 10.
    low, usual, high = np.quantile(top[logged], [0.1, 0.5, 0.9])
    others = np.median(top[unlogged])
    if high < 1.75 * low and others > 8 * usual and 0.6 < np.log2(others) / usual < 5:
        patients = bulk.source.patients
        raise ValueError(
            f"Modality {bulk.source.name!r} mixes two scales: {logged.sum()} samples look logged "
            f"({examples(patients[logged], 3)}) and {unlogged.sum()} do not "
            f"({examples(patients[unlogged], 3)}). Put them all on one scale, logged or not."
        )


def _extremes(values: Matrix) -> tuple[float, float]:
    def of_run(columns: Array) -> Array:
        block = values.read(slice(columns[0], columns[-1] + 1))
        ends = np.fmin.reduce(block, axis=None), np.fmax.reduce(block, axis=None)
        if np.isinf(ends).any():
            finite = block[np.isfinite(block)]
            ends = finite.min(initial=np.inf), finite.max(initial=-np.inf)
        return np.array(ends)[:, None]

    lows, highs = map_columns(of_run, np.arange(values.shape[1]), height=values.shape[0] // 8 + 1)
    return float(np.fmin.reduce(lows)), float(np.fmax.reduce(highs))
