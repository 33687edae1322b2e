"""Recognising the values that a scaler was fitted on, in any subset of a modality.

Each patient carries a checksum of their values, which holds while the features are the same. For
subsets of the features, each feature also carries the value of one patient, its witness.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .. import _data
from .._data import Data, Matrix
from .._stats.columnwise import map_columns
from .._utils.arrays import Array

_PATIENTS = (
    "norm_source"  # in the modality's obsm: each patient's number, checksum and library size
)
_WITNESS = "norm_witness"  # in its var


def record_source(data: Data, mod: str, values: Matrix, sizes: pd.Series) -> dict[str, int]:
    """Mark the values as a scaler's source; return what its stored result must hold."""
    n_patients, hashes = len(values.patients), _hashes(values.features)
    numbers = np.arange(n_patients)
    sums, witnesses = _fingerprint(values, hashes, hashes % n_patients)
    rows = pd.DataFrame(
        {"number": numbers, "checksum": sums, "size": sizes.fillna(0).reindex(values.patients)},
        values.patients,
        dtype=float,
    )
    _data.write_obsm(_data.modality(data, mod), _PATIENTS, rows)
    _data.write_var(data, mod, {_WITNESS: witnesses})
    return {"n_patients": n_patients, "features_checksum": int(hashes.sum())}


def forget_source(data: Data, mod: str) -> None:
    """Remove what `record_source` wrote."""
    _data.write_obsm(_data.modality(data, mod), _PATIENTS, None)
    _data.write_var(data, mod, {_WITNESS: None})


def has_changed(data: Data, mod: str, values: Matrix, record: Mapping[str, Any]) -> bool:
    """Say whether the values differ from those of the same patients and features at the fit."""
    if "n_patients" not in record:  # format 1 knew only the whole modality
        is_whole = _data.names_digest(values) == record["names_digest"]
        return is_whole and _data.matrix_digest(values) != record["values_digest"]
    adata = _data.modality(data, mod)
    if _PATIENTS not in adata.obsm or _WITNESS not in adata.var:
        return True
    numbers, recorded, _ = _data.read_obsm(adata, _PATIENTS).to_numpy().T
    known, hashes = np.flatnonzero(~np.isnan(numbers)), _hashes(values.features)
    row_of = np.full(record["n_patients"], -1)
    row_of[numbers[known].astype(int)] = known
    rows = row_of[hashes % len(row_of)]
    sums, witnesses = _fingerprint(values, hashes, rows)
    if hashes.sum() == record["features_checksum"]:
        return bool((sums != recorded)[known].any())
    before = adata.var[_WITNESS].to_numpy(np.float32)
    return bool(((witnesses != before) & (rows >= 0) & ~np.isnan(before)).any())


def saw_other_patients(data: Data, mod: str, values: Matrix, record: Mapping[str, Any]) -> bool:
    """Say whether the scaler was fitted on patients who are no longer there."""
    if "n_patients" not in record:
        return bool(_data.names_digest(values) != record["names_digest"])
    numbers = _data.read_obsm(_data.modality(data, mod), _PATIENTS)[0]
    return bool(numbers.nunique() < record["n_patients"])


def checksums(adata: AnnData) -> Array:
    """Return each row's checksum as it was when the modality was last normalised; 0 in format 1."""
    return (
        np.asarray(adata.obsm[_PATIENTS])[:, 1]
        if _PATIENTS in adata.obsm
        else np.zeros(adata.n_obs)
    )


def recorded_sizes(data: Data, mod: str, values: Matrix, record: Mapping[str, Any]) -> Array | None:
    """Return the library sizes of the fit, if they cover these very patients and features."""
    if record.get("features_checksum") != _hashes(values.features).sum():
        return None
    sizes = _data.read_obsm(_data.modality(data, mod), _PATIENTS)[2].to_numpy(np.float32)
    return None if np.isnan(sizes).any() else np.where(sizes > 0, sizes, np.nan)


def _hashes(features: pd.Index) -> Array:
    return pd.util.hash_array(features.to_numpy(), categorize=False).astype(np.uint32)


def _fingerprint(values: Matrix, hashes: Array, witness_rows: Array) -> tuple[Array, Array]:
    """Return each patient's checksum, and each feature's value in its witness's row."""
    witnesses = np.empty(len(hashes), np.float32)

    def of_run(columns: Array) -> Array:
        block = values.read(slice(columns[0], columns[-1] + 1))
        block += 0.0  # sparse containers drop the sign of a zero
        witnesses[columns] = block[witness_rows[columns], np.arange(len(columns))]
        return np.einsum("ij,j->i", block.view(np.uint32), hashes[columns] | np.uint32(1))[:, None]

    sums = map_columns(of_run, np.arange(len(hashes)), height=values.shape[0] // 8 + 1)
    return sums.sum(axis=1, dtype=np.uint32), witnesses
