"""Data frames and AnnData objects as tables."""

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from ... import _data
from ..._utils.arrays import Array, block_slices
from .._decisions import Source, stored_decisions
from .cells import Sheet, clean
from .column_names import is_id_name
from .column_roles import find_roles
from .matrix import name_the_nameless
from .measurements import Measurements, check_size, notes
from .numbers import narrowed, not_a_number, notation, parse_cells

_HEAD_ROWS = 20


def as_text(values: pd.Series | pd.Index) -> list[str]:
    """Write values as a file would hold them: missing ones empty, and 7.0 as 7."""

    def write(value: object) -> str:
        is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
        return clean(str(value).removesuffix(".0") if is_whole else str(value))

    missing = np.asarray(values.isna()).tolist()
    return ["" if gone else write(v) for v, gone in zip(values.tolist(), missing, strict=True)]


def with_ids_as_column(source: Source, frame: pd.DataFrame) -> tuple[list[str], pd.DataFrame]:
    """Return a frame's header and its columns, with the index first unless it is row numbers."""
    if frame.columns.nlevels > 1 or frame.index.nlevels > 1:
        raise ValueError(f"{source} has a MultiIndex. Give its rows and columns one id each.")
    if frame.empty:
        raise ValueError(f"{source} is empty.")
    names = as_text(frame.columns)
    numbered = frame.index.name is None and pd.api.types.is_integer_dtype(frame.index)
    has_text_first = not pd.api.types.is_numeric_dtype(frame.dtypes.iloc[0])
    if numbered and (is_id_name(names[0]) or (has_text_first and frame.iloc[:, 0].is_unique)):
        return names, frame
    index = frame.index.to_frame(index=False)
    whole = pd.concat([index, frame.reset_index(drop=True)], axis=1, ignore_index=True)
    return [str(frame.index.name or ""), *names], whole


def frame_sheet(source: Source, frame: pd.DataFrame) -> Sheet:
    """Write a data frame out as text."""
    names, frame = with_ids_as_column(source, frame)
    rows = zip(*(as_text(column) for _, column in frame.items()), strict=True)
    return Sheet(str(source), list(enumerate([names, *map(list, rows)], 1)).__iter__)


def frame_table(source: Source, frame: pd.DataFrame) -> Measurements:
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
    blocks = [
        _numbers(source, frame.iloc[part, roles.values], ids[part], roles.value_ids)
        for part in block_slices(len(frame), len(roles.values))
    ]
    table = Measurements(
        source,
        np.concatenate(blocks),
        notes(ids, {name: as_text(frame.iloc[:, j]) for j, name in roles.annotations.items()}),
        notes(roles.value_ids, dict(roles.value_notes)),
        roles.patient_axis,
        roles.kind,
        names[roles.id_column],
    )
    name_the_nameless(table)
    if "" in table.rows.index:
        raise ValueError(
            f"{source}: row {ids.index('') + 1} has no id. If the id is 'NA', pandas took it for "
            "missing: pass the file itself, or read it with keep_default_na=False."
        )
    return table


def _numbers(source: Source, frame: pd.DataFrame, rows: list[str], columns: list[str]) -> Array:
    if all(map(pd.api.types.is_numeric_dtype, set(frame.dtypes))):
        return narrowed(frame.to_numpy(dtype=np.float64, na_value=np.nan))
    cells = as_text(pd.Series(frame.to_numpy(dtype=object).ravel(), dtype=object))
    values, bad = parse_cells(cells, notation("\n".join(cells), "", source.decimal, str(source)))
    if bad.any():
        i, j = divmod(int(bad.argmax()), len(columns))
        where = f"{source}, row {rows[i]!r}, column {columns[j]!r}"
        raise not_a_number(where, cells[bad.argmax()])
    return narrowed(values).reshape(frame.shape)


def anndata_table(source: Source, adata: AnnData) -> Measurements:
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
    table = Measurements(source, np.concatenate(values), obs, var, 0, adata.uns.get("kind"))
    table.axis_evidence, table.names_only_samples = "it is an AnnData", True
    table.uns = {name: adata.uns[name] for name in ("copy_number_scale",) if name in adata.uns}
    if "variant_class" in adata.layers and "variant_classes" in adata.uns:
        table.variant_classes = list(adata.uns["variant_classes"])
        codes = np.asarray(adata.layers["variant_class"])
        table.values *= np.where(codes > 0, len(table.variant_classes) + 1 - codes, 1)
    source.reading.decisions += stored_decisions(adata)
    return table
