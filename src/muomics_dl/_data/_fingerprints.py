"""Digests of what a result was computed from. They ignore order, container and group names."""

import hashlib

import numpy as np
import pandas as pd

from .._utils.arrays import Array
from ._matrix import Matrix


def digest(*parts: Array | str) -> str:
    """Hash arrays and text."""
    state = hashlib.blake2b(digest_size=12)
    for part in parts:
        state.update(
            part.encode() if isinstance(part, str) else np.ascontiguousarray(part).tobytes()
        )
    return state.hexdigest()


def _hashes(values: pd.Index | pd.Series) -> Array:
    return pd.util.hash_array(np.asarray(values, dtype=object), categorize=False)


def partition_digest(labels: pd.Series) -> str:
    """Digest who is grouped with whom."""
    known = labels.dropna()
    return digest(_hashes(known.index), pd.factorize(known)[0].astype(np.int64))


def column_digest(values: pd.Series) -> str:
    """Digest a column's values, whichever dtype holds them."""
    known = values.dropna().astype(object).infer_objects()
    if known.dtype.kind in "biuf":
        return digest(_hashes(known.index), known.to_numpy(np.float64))
    return digest(_hashes(known.index), _hashes(known.astype(str)))


def rows_digest(rows: pd.DataFrame) -> str:
    """Digest an embedding."""
    known = rows.dropna()
    return digest(_hashes(known.index), known.to_numpy(np.float32))


def names_digest(values: Matrix) -> str:
    """Digest which patients and features a modality has."""
    return digest(_hashes(values.patients), np.sort(_hashes(values.features)))


def matrix_digest(values: Matrix) -> str:
    """Digest a modality: each patient's bits, summed exactly with a weight a feature name."""
    weights = _hashes(values.features) | np.uint64(1)
    sums = np.zeros(len(values.patients), np.uint64)
    for columns, block in values.column_blocks():
        block += 0.0  # sparse containers drop the sign of a zero
        sums += np.einsum("ij,j->i", block.view(np.uint32), weights[columns])
    return digest(_hashes(values.patients), sums)
