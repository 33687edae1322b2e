"""One modality's values as dense blocks, whatever container holds them."""

import copy
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import DTypeLike
from scipy import sparse

from .._utils.arrays import Array, block_slices
from .._utils.errors import examples
from ._access import Data, modality, modality_name, unique_names


class Matrix:
    """A read-only window on a modality: patients sorted by name, features in stored order.

    Blocks are fresh arrays, so a caller may change them.
    """

    def __init__(self, name: str, adata: AnnData, layer: str | None = None) -> None:
        stored_patients = unique_names(adata.obs_names, "patient", name)
        self.name = name
        self.features = unique_names(adata.var_names, "feature", name)
        self._rows: Array = stored_patients.argsort()
        self.patients: pd.Index = stored_patients[self._rows]
        self._values = _container(name, adata, layer)

    @property
    def shape(self) -> tuple[int, int]:
        """Patients by features."""
        return len(self.patients), len(self.features)

    def restrict(self, patients: pd.Index) -> Self:
        """Return a window on those of `patients` who are in this modality."""
        keep = self.patients.isin(patients)
        window = copy.copy(self)
        window._rows, window.patients = self._rows[keep], self.patients[keep]
        return window

    def read(
        self,
        columns: slice | Array = slice(None),
        rows: slice | Array = slice(None),
        dtype: DTypeLike = np.float32,
    ) -> Array:
        """Read a block by position in `features` and `patients`."""
        stored_rows = self._rows[rows]
        if sparse.issparse(self._values):
            block = self._values[:, columns][stored_rows].toarray()
        elif not isinstance(self._values, np.ndarray):
            block = self._read_from_disk(columns, stored_rows, dtype)
        elif isinstance(columns, slice):
            block = self._values[stored_rows, columns]
        elif 2 * len(stored_rows) > len(self._values) and self._values.flags.c_contiguous:
            block = self._values.take(columns, axis=1)[stored_rows]  # several times faster than ix_
        else:
            block = self._values[np.ix_(stored_rows, columns)]
        return np.ascontiguousarray(block, dtype=dtype)

    def column_blocks(self, dtype: DTypeLike = np.float32) -> Iterator[tuple[slice, Array]]:
        """Yield all patients' values for one run of features after another."""
        for columns in block_slices(len(self.features), len(self.patients)):
            yield columns, self.read(columns, dtype=dtype)

    def row_blocks(self, dtype: DTypeLike = np.float32) -> Iterator[tuple[slice, Array]]:
        """Yield all features' values for one run of patients after another."""
        for rows in block_slices(*self.shape):
            yield rows, self.read(rows=rows, dtype=dtype)

    def _read_from_disk(
        self, columns: slice | Array, stored_rows: Array, dtype: DTypeLike
    ) -> Array:
        # HDF5 takes one list of indices at a time, and only an increasing one.
        wanted = np.arange(len(self.features))[columns]
        span = columns if isinstance(columns, slice) else slice(None)
        order = np.argsort(stored_rows)
        block = np.empty((len(order), len(wanted)), dtype)
        for run in block_slices(len(order), len(range(len(self.features))[span])):
            values = self._values[stored_rows[order[run]], span]
            block[order[run]] = values if span is columns else values[:, wanted]
        return block


def _container(name: str, adata: AnnData, layer: str | None) -> Any:
    if layer is not None and layer not in adata.layers:
        present = [key for key in adata.layers if key is not None]
        raise ValueError(
            f"Modality {name!r} has no layer {layer!r}; it has {examples(present) or 'none'}."
        )
    values = adata.X if layer is None else adata.layers[layer]
    if values is None or 0 in adata.shape:
        raise ValueError(f"Modality {name!r} holds no values; leave it out with mods=.")
    if values.dtype.kind not in "biuf":
        raise ValueError(f"Modality {name!r} holds {values.dtype} values; convert them to numbers.")
    if hasattr(values, "to_memory"):  # sparse and on disk
        values = values.to_memory()
    if sparse.issparse(values):
        return sparse.csc_array(values)
    return np.asarray(values) if isinstance(values, np.ndarray) else values


def matrix(data: Data, mod: str | None, layer: str | None = None) -> Matrix:
    """Open a modality's `X`, or one of its layers, for reading."""
    return Matrix(modality_name(data, mod), modality(data, mod), layer)
