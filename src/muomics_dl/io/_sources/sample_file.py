"""A file that holds one sample: a column of features, and one of values."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import csv

from ..._utils.arrays import Array
from .._tables.header import Header, find_header, read_columns
from .._tables.lines import Sheet, cells_of, open_sheet
from .._tables.numbers import Notation, is_text, narrowed, not_a_number, parse_column
from .._tables.table import notes


def _header(sheet: Sheet, names: list[str]) -> Header:
    """Find the header, or supply the one that HTSeq's and SeSAMe's two columns lack."""
    first = cells_of(sheet.head[0][1])
    return (
        Header(names, -1, []) if len(first) == 2 and not is_text(first[1]) else find_header(sheet)
    )


def read_sample(
    path: Path, columns: list[str], annotations: Sequence[str], encoding: str
) -> tuple[pd.DataFrame, Array]:
    """Return the features, with those of the `annotations` that are there, and their values."""
    with open_sheet(path, encoding) as sheet:
        header = _header(sheet, columns)
        extra = [name for name in annotations if name in header.names]
        ids, cells, *described = read_columns(sheet, header, columns + extra)
    values, bad = parse_column("\t".join(cells), Notation())
    if bad is not None:
        raise not_a_number(f"{path}, row {ids[bad]!r}", cells[bad])
    return notes(ids, dict(zip(extra, described, strict=True))), narrowed(values)


def read_like(path: Path, columns: list[str], ids: pa.Array, encoding: str) -> Array | None:
    """Read a file quickly if it is as the GDC wrote it and lists these features; else None."""
    with open_sheet(path, encoding) as sheet:
        header = _header(sheet, columns)
    skipped = sheet.head[header.position][0] if header.position >= 0 else 0
    types = dict(zip(columns, (pa.string(), pa.float64()), strict=True))
    try:
        found, values = csv.read_csv(
            path,
            csv.ReadOptions(skip_rows=skipped, column_names=header.names),
            csv.ParseOptions(delimiter="\t"),
            csv.ConvertOptions(column_types=types, include_columns=columns, null_values=["", "NA"]),
        ).columns
    except pa.ArrowException:
        return None
    return narrowed(values.to_numpy()) if found.combine_chunks().equals(ids) else None
