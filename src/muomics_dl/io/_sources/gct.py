"""The Broad Institute's GCT files."""

from itertools import islice

from .._decisions import Source
from .._tables.cells import Sheet
from .._tables.column_roles import ColumnRoles
from .._tables.header import Header
from .._tables.matrix import kind_by_name, read_columns
from .._tables.measurements import Measurements


def is_gct(sheet: Sheet) -> bool:
    """Say whether a file starts as a GCT does."""
    return len(sheet.head) > 1 and sheet.head[0][1][0] in ("#1.2", "#1.3")


def gct_table(sheet: Sheet, source: Source) -> Measurements:
    """Read a GCT by its own counts of rows, samples and annotations."""
    stated = " ".join(sheet.head[1][1]).split()
    if len(stated) not in (2, 4) or not all(map(str.isdecimal, stated)):
        raise ValueError(f"{source}, line 2: a GCT file states its size here, not {stated[:4]}.")
    n_rows, n_samples, n_annotations, n_described = [*map(int, stated), 1, 0][:4]
    top = list(islice(sheet.rows(), 2, n_described + 23))
    if len(top) < n_described + 2:
        raise ValueError(f"{source} has a header and no rows. Is the file truncated?")
    names, described, body = top[0][1], top[1 : n_described + 1], top[n_described + 1 :]
    values = [j for j in range(n_annotations + 1, len(names)) if names[j]]
    header = Header(names[: values[-1] + 1], [row for _, row in body], [line for line, _ in body])
    roles = ColumnRoles(
        0,
        {j: names[j] for j in range(1, n_annotations + 1)},
        values,
        [names[j] for j in values],
        {row[0]: [row[j] if j < len(row) else "" for j in values] for _, row in described},
        patient_axis=1,
    )
    table = read_columns(sheet, header, roles, source)
    if len(table.columns) != n_samples or table.n_rows_read != n_rows:
        raise ValueError(
            f"{source}, line 2: this GCT file states {n_rows} rows and {n_samples} samples, and "
            f"has {table.n_rows_read} and {len(table.columns)}. Is it truncated? If it was cut on "
            "purpose, correct that line."
        )
    table.kind, table.names_only_samples = kind_by_name(sheet, table), True
    return table
