"""The one reader of clinical tables: their cells, and whom each row describes."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import pandas as pd

from ..._clinical.words import MISSING
from ..._utils.errors import examples
from ..._utils.files import PathLike
from .._tables.annotations import storable_names
from .._tables.cells import open_sheet
from .._tables.column_names import (
    IDS,
    PATIENT_IDS,
    PATIENTS_IN_COLUMNS,
    SAMPLE_IDS,
    SAMPLE_TYPES,
    SUMMARIES,
    key,
)
from .._tables.frames import as_text, with_ids_as_column
from .._tables.header import find_header, rows_below
from .._tables.measurements import TextSettings
from .._tables.numbers import Notation, evident_mark, looks_numeric, notation
from .._tables.sample_ids import Sample, barcode, code_of, loose, no_shared_patient

Clinical: TypeAlias = PathLike | pd.DataFrame | Sequence[PathLike | pd.DataFrame]


@dataclass
class Records:
    """A clinical table as text. `identify_rows` puts the patients in rows and names them."""

    source: str
    cells: pd.DataFrame
    delimiter: str = ""
    decimal: str | None = None
    dtypes: dict[str, pd.CategoricalDtype] = field(default_factory=dict)  # a data frame's own
    samples: list[Sample] = field(default_factory=list)
    default_code: str = ""  # the type of samples for which the table gives none
    mark: str | None = None  # the decimal mark that the whole table shows

    def find(self, keys: Sequence[str]) -> list[str]:
        """List the columns that go by one of these keys, in the keys' order."""
        keyed = [(key(name), name) for name in self.cells]
        return [name for wanted in keys for found, name in keyed if found == wanted]

    def notation(self, name: str) -> Notation:
        """Settle how a column writes its numbers."""
        in_days = "day" in key(name) or name == "OS.time"
        if self.mark and not self.decimal and not in_days:
            return Notation(self.mark)
        cells = "\n".join(filter(looks_numeric, self.cells[name].unique()))
        where = f"{self.source}, column {name!r}"
        return notation(cells, self.delimiter, self.decimal, where, whole=in_days)


def read_records(clinical: Clinical | None, options: TextSettings) -> list[Records]:
    """Read one clinical table or several."""
    if clinical is None:
        return []
    is_one = isinstance(clinical, str | os.PathLike | pd.DataFrame)
    tables: Any = [clinical] if is_one else clinical
    return [
        _from_frame(table, options)
        if isinstance(table, pd.DataFrame)
        else _from_file(table, options)
        for table in tables
    ]


def _frame(names: list[str], rows: Sequence[Sequence[str]]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=storable_names(names), dtype=object)


def _from_file(path: PathLike, options: TextSettings) -> Records:
    with open_sheet(path, options.encoding) as sheet:
        header = find_header(sheet)
        rows = [cells for _, cells in rows_below(sheet, header)]
    return Records(sheet.name, _frame(header.names, rows), sheet.delimiter, options.decimal)


def _from_frame(frame: pd.DataFrame, options: TextSettings) -> Records:
    source = "The clinical data frame"
    names, frame = with_ids_as_column(source, frame)
    cells = _frame(names, list(zip(*(as_text(column) for _, column in frame.items()), strict=True)))
    dtypes = {
        name: pd.CategoricalDtype(as_text(dtype.categories), dtype.ordered)
        for name, dtype in zip(cells, frame.dtypes, strict=True)
        if isinstance(dtype, pd.CategoricalDtype)
    }
    return Records(source, cells, "", options.decimal, dtypes)


def identify_rows(tables: Sequence[Records], known: set[str]) -> None:
    """Find each table's ids, given the `loose` ids of the cohort, and index its rows by them."""
    known = set(known)
    # Sample sheets come first: they bring the patient ids that the other tables go by.
    for records in sorted(tables, key=lambda records: not records.find(SAMPLE_IDS)):
        _identify(records, known)
        known.update(loose(sample.patient) for sample in records.samples)


def _matches(ids: Sequence[str], known: set[str]) -> int:
    return len(known.intersection(map(loose, set(ids) - {""})))


def _id_column(records: Records, known: set[str]) -> tuple[str, int]:
    """Choose the column that names the most patients; one with an id's name goes first."""
    cells = records.cells
    named = [name for name in cells if key(name) in IDS]
    for names in (named, list(cells)[:1], list(cells)):
        counts = {name: _matches(cells[name].tolist(), known) for name in names}
        if any(counts.values()):
            return max(counts.items(), key=lambda item: item[1])
    return (named or list(cells))[0], 0


def _transpose(records: Records) -> None:
    names, *rows = records.cells.reset_index(drop=True).T.reset_index().to_numpy().tolist()
    records.cells, records.dtypes = _frame(names, rows), {}


def _identify(records: Records, known: set[str]) -> None:
    header = list(records.cells)
    id_column, count = _id_column(records, known)
    is_named = count and key(id_column) in IDS
    if key(header[0]) in PATIENTS_IN_COLUMNS or (
        not is_named and _matches(header[1:], known) > count
    ):
        _transpose(records)
        records.cells = records.cells.drop(columns=records.find(["compositeelementref"]))
        id_column, count = _id_column(records, known)
    if not count:
        raise no_shared_patient(records.source, records.cells[id_column].unique(), known)

    if key(id_column) not in IDS and loose(id_column) in known:
        raise ValueError(
            f"{records.source} has no header: its first row is that of patient {id_column!r}. "
            "Add a row of column names."
        )

    _index_rows(records, id_column, known)


def _index_rows(records: Records, id_column: str, known: set[str]) -> None:
    """Index the rows by their sample, or by their patient if the table names no samples."""
    sample_columns = records.find(SAMPLE_IDS)
    is_by_patient = key(id_column) in PATIENT_IDS and sample_columns
    row_column = sample_columns[0] if is_by_patient else id_column
    cells = records.cells[[_names_someone(name, known) for name in records.cells[id_column]]]
    row_ids = cells[row_column].where(cells[row_column] != "", cells[id_column])
    patient_columns = records.find(PATIENT_IDS) if key(id_column) in SAMPLE_IDS else []
    patients = cells[(patient_columns or [id_column])[0]]
    types = [cells[name].map(code_of) for name in records.find(SAMPLE_TYPES)]
    codes = next((codes for codes in types if codes.any()), [""] * len(cells))
    records.samples = [
        barcode(name) or Sample(_patient(patient) or name, code or records.default_code)
        for name, patient, code in zip(row_ids, patients, codes, strict=True)
    ]
    unnamed = [n for n in cells if n.startswith("column_") and not cells[n].any()]
    records.cells = cells.drop(columns=[id_column, *unnamed]).set_axis(row_ids.rename(None))
    numeric = filter(looks_numeric, pd.unique(records.cells.to_numpy().ravel()))
    records.mark = evident_mark("\n".join(numeric))


def _patient(name: str) -> str:
    if sample := barcode(name):
        return sample.patient
    return "" if name.lower() in MISSING else name


def _names_someone(name: str, known: set[str]) -> bool:
    """Tell a patient's row from totals, units, and the further header rows of a biotab file."""
    is_other = name.lower() in SUMMARIES or key(name) in IDS or name.startswith("CDE_ID")
    return bool(name) and (not is_other or loose(name) in known)


def sample_sheet(tables: Sequence[Records]) -> dict[str, Sample]:
    """Collect, by `loose` id, what the tables say of samples whose own ids do not tell."""
    sheet: dict[str, Sample] = {}
    for records in tables:
        for name, sample in zip(records.cells.index, records.samples, strict=True):
            if barcode(name) or sample == Sample(name):
                continue
            other = sheet.setdefault(loose(name), sample)
            if other.patient != sample.patient:
                raise ValueError(
                    f"{records.source} gives sample {name!r} to two patients: "
                    f"{examples([other.patient, sample.patient])}. Correct one of the rows."
                )
            if sample.code and (not other.code or sample.code < other.code):
                sheet[loose(name)] = sample  # of an id with a row for each tissue, the tumour's
    return sheet
