"""Each sample's depth, level and detection rate, and whether these show that its assay failed."""

import numpy as np
import pandas as pd

from ..._data import Matrix
from ..._utils.arrays import Array, block_slices
from ..scaler import Scaler

LEAST_DETECTION = 0.4  # of the median sample's
LEAST_DEPTH = 1 / 20  # of the median sample's

_MOST_FAILED = 0.2  # more than this share are a batch or a second platform, and no accidents
_LEAST_FEATURES = 20


def measure(values: Matrix, scaler: Scaler, sizes: Array | None) -> tuple[pd.DataFrame, bool]:
    """Return a row for each sample that has any value, and whether the values are mostly tied.

    `sizes` are the samples' relative library sizes, if the scaler has any.
    """
    settings, columns = scaler.settings, np.sort(values.features.get_indexer(scaler.features))
    floor = 0 if settings.zeros_missing or settings.kind == "counts" else settings.floor
    parts, n_zeros = [], 0
    for rows in block_slices(len(values.patients), len(columns)):
        block = values.read(columns, rows)
        finite = np.isfinite(block)
        n_finite = np.count_nonzero(finite, axis=1)
        n_detected = (
            n_finite if floor is None else np.count_nonzero(finite & (block > floor), axis=1)
        )
        n_zeros += int(np.count_nonzero(block == 0)) if floor is None else 0
        is_flat = np.fmax.reduce(block, axis=1) == np.fmin.reduce(block, axis=1)
        totals = block.sum(axis=1, where=True if finite.all() else finite)
        parts.append(
            [n_finite, n_detected / len(columns), is_flat, totals / np.maximum(n_finite, 1)]
        )
    n_finite, detection, is_flat, mean = np.hstack(parts)
    table = pd.DataFrame(
        {
            "depth": _totals(values) if sizes is not None and settings.log else np.nan,
            "level": mean if sizes is None else np.log2(sizes, dtype=np.float64),
            "detection": detection,
        },
        index=values.patients,
    )
    table["level"] -= table["level"][n_finite > 0].median()
    is_discrete = settings.kind in ("binary", "copy_number") or n_zeros > 0.25 * n_finite.sum()
    has, failure = n_finite > 0, np.full(len(table), "", dtype=object)
    signs = {
        "few features detected": detection < LEAST_DETECTION * np.median(detection[has]),
        "very low depth": sizes is not None and sizes < LEAST_DEPTH * np.nanmedian(sizes),
        "one value throughout": (is_flat > 0) & (n_finite >= _LEAST_FEATURES) & (not is_discrete),
    }
    for reason, shown in signs.items():
        if len(columns) >= _LEAST_FEATURES and np.sum(shown & has) <= _MOST_FAILED * has.sum():
            failure[shown & has] = reason
    if sizes is not None:
        failure[np.isnan(sizes)] = "nothing detected"
    return table.assign(failure=failure)[has], bool(is_discrete)


def _totals(values: Matrix) -> Array:
    totals = np.empty(len(values.patients))
    for rows, block in values.row_blocks():
        totals[rows] = block.sum(axis=1)
        if not np.isfinite(totals[rows]).all():
            totals[rows] = block.sum(axis=1, where=np.isfinite(block))
    return totals
