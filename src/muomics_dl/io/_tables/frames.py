"""Data frames and AnnData objects as tables."""

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from ... import _data
from ..._utils.arrays import Array, block_slices
from .cells import clean
from .column_names import IDS, key
from .column_roles import find_roles
from .measurements import Measurements, TextSettings, check_size, notes
from .numbers import narrowed, not_a_number, notation, parse_cells

_HEAD_ROWS = 20


def as_text(values: pd.Series | pd.Index) -> list[str]:
    """Write values as a file would hold them: missing ones empty, and 7.0 as 7."""

    def write(value: object) -> str:
        is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
        return clean(str(value).removesuffix(".0") if is_whole else str(value))

    missing = np.asarray(values.isna()).tolist()
    return ["" if gone else write(v) for v, gone in zip(values.tolist(), missing, strict=True)]


def with_ids_as_column(source: str, frame: pd.DataFrame) -> tuple[list[str], pd.DataFrame]:
    """Return a frame's header and its columns, with the index first unless it is row numbers."""
    if frame.columns.nlevels > 1 or frame.index.nlevels > 1:
        raise ValueError(f"{source} has a MultiIndex. Give its rows and columns one id each.")
    if frame.empty:
        raise ValueError(f"{source} is empty.")
    names = as_text(frame.columns)
    numbered = frame.index.name is None and pd.api.types.is_integer_dtype(frame.index)
    has_text_first = not pd.api.types.is_numeric_dtype(frame.dtypes.iloc[0])
    if numbered and (key(names[0]) in IDS or (has_text_first and frame.iloc[:, 0].is_unique)):
        return names, frame
    index = frame.index.to_frame(index=False)
    whole = pd.concat([index, frame.reset_index(drop=True)], axis=1, ignore_index=True)
    return [str(frame.index.name or ""), *names], whole


def frame_table(source: str, frame: pd.DataFrame, options: TextSettings) -> Measurements:
    """Interpret a data frame as its file would be."""
    names, frame = with_ids_as_column(source, frame)
    head = frame.iloc[:_HEAD_ROWS].to_numpy(dtype=object)
    rows = [
        as_text(pd.Series([int(v) if isinstance(v, bool) else v for v in row], dtype=object))
        for row in head
    ]
    roles = find_roles(source, names, rows)
    frame = frame.iloc[roles.header_rows :]
    check_size(source, len(frame), len(roles.values))
    ids = as_text(frame.iloc[:, roles.id_column])
    if "" in ids:
        raise ValueError(
            f"{source}: row {ids.index('') + 1} has no id. If the id is 'NA', pandas took it for "
            "missing: pass the file itself, or read it with keep_default_na=False."
        )
    blocks = [
        _numbers(source, frame.iloc[part, roles.values], ids[part], roles.value_ids, options)
        for part in block_slices(len(frame), len(roles.values))
    ]
    return Measurements(
        source,
        np.concatenate(blocks),
        notes(ids, {name: as_text(frame.iloc[:, j]) for j, name in roles.annotations.items()}),
        notes(roles.value_ids, dict(roles.value_notes)),
        roles.patient_axis,
        roles.kind,
        names[roles.id_column],
    )


def _numbers(
    source: str, frame: pd.DataFrame, rows: list[str], columns: list[str], options: TextSettings
) -> Array:
    if all(map(pd.api.types.is_numeric_dtype, set(frame.dtypes))):
        return narrowed(frame.to_numpy(dtype=np.float64, na_value=np.nan))
    cells = as_text(pd.Series(frame.to_numpy(dtype=object).ravel(), dtype=object))
    values, bad = parse_cells(cells, notation("\n".join(cells), "", options.decimal, source))
    if bad.any():
        i, j = divmod(int(bad.argmax()), len(columns))
        where = f"{source}, row {rows[i]!r}, column {columns[j]!r}"
        raise not_a_number(where, cells[bad.argmax()])
    return narrowed(values).reshape(frame.shape)


def anndata_table(source: str, adata: AnnData) -> Measurements:
    """Take an AnnData's `X`, `obs` and `var`."""
    if adata.X is None or 0 in adata.shape:
        raise ValueError(f"{source} has no values in X.")
    check_size(source, *adata.shape)
    stored = adata.X
    blocks = (stored[part] for part in block_slices(*adata.shape))
    values = [narrowed(b.toarray() if sparse.issparse(b) else np.asarray(b)) for b in blocks]
    fitted = _data.written_columns(adata, "var")  # they mean nothing without the rest of the fit
    obs, var = (
        notes(as_text(axis.index), {str(name): as_text(cells) for name, cells in axis.items()})
        for axis in (adata.obs, adata.var.drop(columns=fitted, errors="ignore"))
    )
    return Measurements(source, np.concatenate(values), obs, var, 0, adata.uns.get("kind"))
