"""A table of features by patients, or of patients by features."""

import re
from collections import Counter
from itertools import islice
from pathlib import Path

from ..._utils.errors import examples
from .._decisions import Source
from .body import cleaned, read_body
from .cells import Sheet, text_size
from .column_names import ENTREZ_IDS, FEATURE_IDS, key
from .column_roles import ColumnRoles, find_roles
from .header import Header, rows_below
from .measurements import Measurements, check_size, notes

_COUNTS_FILE = re.compile(r"(expected|raw|merged.gene)[._-]?counts?", re.I)
_GISTIC_FILE = re.compile(r"gistic|all_(thresholded|data)[._]by_genes", re.I)
_NO_NAME = frozenset(("", "?", "-", "--", "---", ".", "NA", "N/A", "#N/A", "NaN", "nan", "null"))


def read_matrix(sheet: Sheet, header: Header, source: Source) -> Measurements:
    """Read a table of measurements, whichever way round it is."""
    roles = find_roles(source, header.names, header.rows)
    table = read_columns(sheet, header.skipping(roles.header_rows), roles, source)
    table.kind = kind_by_name(sheet, table) or table.kind
    return table


def kind_by_name(sheet: Sheet, table: Measurements) -> str | None:
    """Say what a table holds, if the program that wrote it has left its mark."""
    name = Path(sheet.name).name
    if any("featureCounts" in comment for comment in sheet.comments()):
        return "counts"
    if _GISTIC_FILE.search(name) or {"locusid", "cytoband"} <= set(map(key, table.rows)):
        return "copy_number"
    # Xena keeps such names for values that it has logged.
    if _COUNTS_FILE.search(name) and not (table.values < 0).any() and (table.values > 1000).any():
        return "counts"
    return None


def read_columns(sheet: Sheet, header: Header, roles: ColumnRoles, source: Source) -> Measurements:
    """Read a table whose columns' roles are known."""
    if sheet.path:
        longest = max(len(row) + len("".join(row)) for row in header.rows)
        check_size(source, text_size(sheet.path) // longest, len(roles.values))
    described = [roles.id_column, *roles.annotations]
    text, values = read_body(sheet, header, described, roles.values, source.decimal)
    ids, *annotations = map(cleaned, text)
    table = Measurements(
        source,
        values,
        notes(ids, dict(zip(roles.annotations.values(), annotations, strict=True))),
        notes(roles.value_ids, roles.value_notes),
        roles.patient_axis,
        roles.kind,
        header.names[roles.id_column],
        n_rows_read=len(ids),
    )
    name_the_nameless(table)
    if "" in table.rows.index:
        number, _ = next(islice(rows_below(sheet, header), ids.index(""), None))
        raise ValueError(f"{source}, line {number}: the row has no id. Name it or remove it.")
    return table


def name_the_nameless(table: Measurements) -> None:
    """Let a gene without a symbol go by its other id. Those with none are not one gene, and go."""
    ids = table.ids(0)
    nameless = [i for i, name in enumerate(ids) if name in _NO_NAME]
    if not nameless:
        return
    others = [name for name in table.rows if key(name) in (*ENTREZ_IDS, *FEATURE_IDS)]
    for column in others:
        cells = table.rows[column].tolist()
        named = [i for i in nameless if ids[i] in _NO_NAME and cells[i] not in {*_NO_NAME, "0"}]
        for i in named:
            ids[i] = cells[i]
        if named:
            table.source.decide(f"named {len(named)} rows by {column!r}", "they have no symbol")
    table.rows = table.rows.set_axis(notes(ids).index)
    counts = Counter(ids[i] for i in nameless if ids[i] in _NO_NAME)
    # One row called NA may be a gene of that name, and one with no id may be a slip.
    gone = {name for name, count in counts.items() if count > 1 or (others and not name)}
    if gone.issuperset(ids):
        raise ValueError(f"{table.source} has no ids in its column {table.corner!r}.")
    if gone:
        table.source.decide(
            f"left out {sum(counts[name] for name in gone)} rows",
            f"their only name is {examples(sorted(gone))}",
            warn=True,
        )
        table.keep_rows([name not in gone for name in ids])
