"""Robust summaries of each feature. Patients are rows, and NaN is missing."""

import numpy as np
import pandas as pd

from .._utils.arrays import Array

_TAIL = 0.01
_SHOULDER = 0.05


def summarize(block: Array) -> dict[str, Array]:
    """Describe each column: its range, its mean, and its moments once outliers are pulled in.

    The outer 1% (at least one patient, given ten) is pulled in to the next value, and so is
    whatever lies beyond the central 90% by more than twice that range.
    """
    ordered, n = _sorted(block)
    patchy = n < len(block)
    (minimum, maximum), (low, high) = _ends(ordered, n, 0), _ends(ordered, n, _TAIL)
    lower_fence, upper_fence = _fences(ordered, n)
    low, high = np.maximum(low, lower_fence), np.minimum(high, upper_fence)
    inner_high = _ends(ordered, n, _SHOULDER)[1]

    def average(values: Array) -> Array:
        values[patchy] = np.nan_to_num(values[patchy])
        return values.sum(axis=1) / np.maximum(n, 1)

    # Measured from the lower bound, a large offset costs float32 no digits.
    pulled = np.clip(ordered, low[:, None], high[:, None])
    pulled -= low[:, None]
    offset = average(pulled.copy() if patchy.any() else pulled)
    pulled -= offset[:, None].astype(np.float32)
    return {
        "n_measured": n,
        "minimum": minimum,
        "maximum": maximum,
        "inner_high": inner_high,
        "mean": average(ordered),
        "robust_mean": low + offset,
        "robust_sd": np.sqrt(average(np.square(pulled, out=pulled))),
    }


def plain_spread(block: Array) -> tuple[Array, Array]:
    """Return each column's count and standard deviation, which no robust one can exceed."""
    n, sums = np.full(block.shape[1], len(block)), block.sum(axis=0)
    if np.isnan(sums).any():
        gaps = np.isnan(block)
        n -= gaps.sum(axis=0)
        centred = block - np.nansum(block, axis=0) / np.maximum(n, 1).astype(np.float32)
        centred[gaps] = 0
    else:
        centred = block - sums / len(block)
    return n, np.sqrt(np.einsum("ij,ij->j", centred, centred) / np.maximum(n, 1))


def column_hashes(block: Array) -> Array:
    """Hash each float32 column, so that identical features can be found without comparing them."""
    weights = pd.util.hash_array(np.arange(len(block))) | np.uint64(1)
    return np.einsum("ij,i->j", (block + np.float32(0)).view(np.uint32), weights)


def without_wild_values(block: Array) -> Array:
    """Pull in, in place, whatever lies beyond the central 90% by more than twice that range."""
    return np.clip(block, *_fences(*_sorted(block)), out=block)


def _sorted(block: Array) -> tuple[Array, Array]:
    """Return each feature's values as a sorted row, with NaN last, and how many it has."""
    ordered = np.array(block.T, order="C")
    ordered.sort(axis=1)
    n = np.full(len(ordered), ordered.shape[1])
    patchy = np.isnan(ordered[:, -1])
    n[patchy] -= np.isnan(ordered[patchy]).sum(axis=1)
    return ordered, n


def _ends(ordered: Array, n: Array, share: float) -> tuple[Array, Array]:
    skipped, features = np.where(n >= 10, np.ceil(share * n), 0).astype(int), np.arange(len(n))
    return ordered[features, skipped], ordered[features, n - 1 - skipped]


def _fences(ordered: Array, n: Array) -> tuple[Array, Array]:
    low, high = _ends(ordered, n, _SHOULDER)
    reach = np.where(high > low, 2 * (high - low), np.inf)
    return low - reach, high + reach
