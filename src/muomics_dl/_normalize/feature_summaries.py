"""Robust summaries of each feature. Patients are rows, and NaN is missing."""

import numpy as np
import pandas as pd

from .._utils.arrays import Array

MIN_BATCH = 5  # the mean of fewer patients is mostly their biology

_TAIL = 0.01
_SHOULDER = 0.05


def summarize(block: Array) -> dict[str, Array]:
    """Describe each column: its range, its mean, and its moments once outliers are pulled in.

    The outer 1% (at least one patient, given ten) is pulled in to the next value, and so is
    whatever lies beyond the central 90% by more than twice that range.
    """
    ordered = np.ascontiguousarray(block.T)
    ordered.sort(axis=1)  # NaN goes last
    n = np.full(len(ordered), ordered.shape[1])
    patchy = np.isnan(ordered[:, -1])
    n[patchy] -= np.isnan(ordered[patchy]).sum(axis=1)
    features = np.arange(len(ordered))

    def ends(share: float) -> tuple[Array, Array]:
        skipped = np.where(n >= 10, np.ceil(share * n), 0).astype(int)
        return ordered[features, skipped], ordered[features, n - 1 - skipped]

    (minimum, maximum), (low, high), (inner_low, inner_high) = ends(0), ends(_TAIL), ends(_SHOULDER)
    reach = np.where(inner_high > inner_low, 2 * (inner_high - inner_low), np.inf)
    low, high = np.maximum(low, inner_low - reach), np.minimum(high, inner_high + reach)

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
        "low": low,
        "high": high,
        "inner_high": inner_high,
        "mean": average(ordered),
        "robust_mean": low + offset,
        "robust_sd": np.sqrt(average(np.square(pulled, out=pulled))),
    }


def column_hashes(block: Array) -> Array:
    """Hash each float32 column, so that identical features can be found without comparing them."""
    weights = pd.util.hash_array(np.arange(len(block))) | np.uint64(1)
    return np.einsum("ij,i->j", (block + np.float32(0)).view(np.uint32), weights)


def batch_offsets(block: Array, batches: Array, n_batches: int) -> Array:
    """Return how far each batch (codes, -1 for none) lies from the others, batches by features."""
    overall = summarize(block)["robust_mean"]
    offsets = np.zeros((n_batches, block.shape[1]), np.float32)
    for batch in range(n_batches):
        within = summarize(block[batches == batch])
        offsets[batch] = np.where(
            within["n_measured"] >= MIN_BATCH, within["robust_mean"] - overall, 0
        )
    return offsets
