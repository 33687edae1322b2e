"""The one reader of measurements in text files and workbooks."""

import re
from itertools import islice
from pathlib import Path

from .._sources.maf import is_maf, maf_table
from .body import cleaned, read_body
from .cells import OPENERS, Sheet, open_sheet
from .column_names import key
from .column_roles import ColumnRoles, find_roles
from .header import Header, find_header, rows_below
from .measurements import Measurements, TextSettings, check_size, notes

_COUNTS_FILE = re.compile(r"(expected|raw|merged.gene)[._-]?counts?", re.I)
_GISTIC_FILE = re.compile(r"gistic|all_(thresholded|data)[._]by_genes", re.I)


def read_table(path: Path, options: TextSettings) -> Measurements:
    """Read a table of measurements, whichever way round it is."""
    with open_sheet(path, options.encoding) as sheet:
        stated = _take_gct_preamble(sheet)
        header = find_header(sheet)
        if is_maf(header):
            return maf_table(sheet, header)
        roles = find_roles(sheet.name, header.names, header.rows, stated[3] if stated else 0)
        if stated:
            _apply_gct(roles, header, stated)
        if sheet.delimiter and path.suffix.lower() not in OPENERS:
            lengths = [len(row) + sum(map(len, row)) for row in header.rows]
            check_size(sheet.name, path.stat().st_size // (max(lengths) + 1), len(roles.values))
        table = _read_body(sheet, header.skipping(roles.header_rows), roles, options)
    if stated and table.values.shape != tuple(stated[:2]):
        raise ValueError(
            f"{sheet.name}, line 2: this GCT file states {stated[0]} rows and {stated[1]} samples, "
            f"and has {len(table.rows)} and {len(table.columns)}. Is it truncated? If it was cut "
            "on purpose, correct that line."
        )
    if any("featureCounts" in comment for comment in sheet.comments()):
        table.kind = "counts"
    elif _GISTIC_FILE.search(path.name) or {"locusid", "cytoband"} <= set(map(key, table.rows)):
        table.kind = "copy_number"
    elif _COUNTS_FILE.search(path.name):
        # Xena keeps such names for values that it has logged.
        is_unlogged = not (table.values < 0).any() and (table.values > 1000).any()
        table.kind = "counts" if is_unlogged else table.kind
    return table


def _take_gct_preamble(sheet: Sheet) -> list[int] | None:
    """Remove a GCT's first lines; return its counts of rows, samples and their annotations."""
    if len(sheet.head) < 2 or sheet.head[0][1][0] not in ("#1.2", "#1.3"):
        return None
    stated = " ".join(sheet.head[1][1]).split()
    if len(stated) not in (2, 4) or not all(map(str.isdecimal, stated)):
        raise ValueError(
            f"{sheet.name}, line 2: a GCT file states its size here, not {stated[:4]}."
        )
    del sheet.head[:2]
    return [*map(int, stated), 1, 0][:4]


def _apply_gct(roles: ColumnRoles, header: Header, stated: list[int]) -> None:
    """Follow the GCT's own count of annotation columns, which may hold numbers."""
    keep = [i for i, j in enumerate(roles.values) if j > stated[2]]
    roles.annotations |= {j: header.names[j] for j in range(1, stated[2] + 1)}
    roles.values = [roles.values[i] for i in keep]
    roles.value_ids = [roles.value_ids[i] for i in keep]
    roles.value_notes = {
        name: [cells[i] for i in keep] for name, cells in roles.value_notes.items()
    }
    roles.patient_axis = 1


def _read_body(
    sheet: Sheet, header: Header, roles: ColumnRoles, options: TextSettings
) -> Measurements:
    described = [roles.id_column, *roles.annotations]
    text, values = read_body(sheet, header, described, roles.values, options.decimal)
    ids, *annotations = map(cleaned, text)
    if annotations:  # a gene without a symbol goes by its next id
        ids = [b or a if a in ("", "?") else a for a, b in zip(ids, annotations[0], strict=True)]
    if "" in ids:
        number, _ = next(islice(rows_below(sheet, header), ids.index(""), None))
        raise ValueError(f"{sheet.name}, line {number}: the row has no id. Name it or remove it.")
    return Measurements(
        sheet.name,
        values,
        notes(ids, dict(zip(roles.annotations.values(), annotations, strict=True))),
        notes(roles.value_ids, dict(roles.value_notes)),
        roles.patient_axis,
        roles.kind,
        header.names[roles.id_column],
    )
