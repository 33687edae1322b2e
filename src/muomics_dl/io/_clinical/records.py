"""A clinical table as text, and its columns as numbers."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ..._clinical.words import UNKNOWN
from ..._utils.errors import examples
from ..._utils.files import PathLike
from .._decisions import Reading, Source
from .._sources.geo_series import has_values, is_series_matrix, sample_characteristics
from .._tables.annotations import blanked, storable_names
from .._tables.cells import existing, open_sheet
from .._tables.column_names import key
from .._tables.frames import as_text, with_ids_as_column
from .._tables.header import find_header, rows_below
from .._tables.numbers import (
    Notation,
    evident_mark,
    looks_numeric,
    not_a_number,
    notation,
    parse_cells,
)
from .._tables.sample_ids import Sample

Clinical: TypeAlias = PathLike | pd.DataFrame | Sequence[PathLike | pd.DataFrame]


@dataclass
class Records:
    """A clinical table. `identify_rows` puts the patients in rows and names them."""

    source: Source
    cells: pd.DataFrame
    delimiter: str = ""
    dtypes: dict[str, pd.CategoricalDtype] = field(default_factory=dict)  # a data frame's
    samples: list[Sample] = field(default_factory=list)
    mark: str | None = None  # the decimal mark that the whole table shows

    def find(self, keys: Sequence[str]) -> list[str]:
        """List the columns that go by one of these keys, in the keys' order."""
        keyed = [(key(name), name) for name in self.cells]
        return [name for wanted in keys for found, name in keyed if found == wanted]

    def stated(self, name: str) -> str:
        """Find a column that the user has named."""
        if (stored := storable_names([name])[0]) not in self.cells:
            raise ValueError(
                f"No clinical column {name!r} in {self.source}; there are "
                f"{examples(self.cells.columns, 15)}."
            )
        return stored

    def known(self, name: str) -> pd.Series:
        """Return a column, with the cells that mean missing made empty."""
        return blanked(self.cells[name], UNKNOWN)

    def notation(self, name: str) -> Notation:
        """Settle how a column writes its numbers."""
        in_days = "day" in key(name) or name == "OS.time"
        if self.mark and not self.source.decimal and not in_days:
            return Notation(self.mark)
        cells = "\n".join(filter(looks_numeric, self.cells[name].unique()))
        where = f"{self.source}, column {name!r}"
        return notation(cells, self.delimiter, self.source.decimal, where, whole=in_days)

    def numbers(self, name: str, cells: pd.Series | None = None) -> pd.Series:
        """Read a column that must hold numbers. R writes -Inf for the latest of no dates."""
        cells = self.known(name) if cells is None else cells
        values, bad = parse_cells(cells.tolist(), self.notation(name))
        if bad.any():
            where = f"{self.source}, row {cells.index[bad.argmax()]!r}, column {name!r}"
            raise not_a_number(where, cells.iloc[bad.argmax()])
        return pd.Series(np.where(np.isinf(values), np.nan, values), cells.index, name=name)

    def find_mark(self) -> None:
        """Look through all the table for its decimal mark."""
        distinct = pd.unique(self.cells.to_numpy().ravel())
        self.mark = evident_mark("\n".join(filter(looks_numeric, distinct)))


def listed(clinical: Clinical | None) -> list[PathLike | pd.DataFrame]:
    """Read the argument `clinical` as a list."""
    is_one = isinstance(clinical, str | os.PathLike | pd.DataFrame)
    tables: Any = [clinical] if is_one else clinical or []
    return list(tables)


def read_given(clinical: Clinical | None, reading: Reading) -> list[Records]:
    """Read the tables that were passed as clinical ones."""
    found = []
    for i, table in enumerate(listed(clinical), 1):
        alias = "clinical" if i == 1 else f"clinical_{i}"
        if isinstance(table, pd.DataFrame):
            source = reading.source(alias, "The clinical data frame")
        else:
            source = reading.file(existing(table), alias)
        source.decide("read as a clinical table", "it was passed as one")
        found.append(read_records(table, source))
    return found


def text_frame(names: Sequence[str], rows: Sequence[Sequence[str]]) -> pd.DataFrame:
    """Hold cells under names that can be saved."""
    return pd.DataFrame(rows, columns=storable_names(names), dtype=object)


def read_records(table: PathLike | pd.DataFrame, source: Source) -> Records:
    """Read one clinical table."""
    if isinstance(table, pd.DataFrame):
        names, frame = with_ids_as_column(source, table)
        cells = text_frame(names, list(zip(*(as_text(c) for _, c in frame.items()), strict=True)))
        dtypes = {
            name: pd.CategoricalDtype(as_text(dtype.categories), dtype.ordered)
            for name, dtype in zip(cells, frame.dtypes, strict=True)
            if isinstance(dtype, pd.CategoricalDtype)
        }
        return Records(source, cells, dtypes=dtypes)
    with open_sheet(table, source) as sheet:
        if is_series_matrix(sheet):
            if has_values(sheet):  # these two settings are about its table of values
                stated = replace(source.stated, id_column=None, patients_in=None)
                source = replace(source, stated=stated)
            return Records(source, text_frame(*sample_characteristics(sheet)), "\t")
        header = find_header(sheet)
        rows = [cells for _, cells in rows_below(sheet, header)]
    return Records(source, text_frame(header.names, rows), sheet.delimiter)


def one_a_patient(values: pd.Series) -> tuple[pd.Series, pd.Index]:
    """Merge each patient's rows. Those who have two values get none, and are listed."""
    if values.index.is_unique:
        return values, values.index[:0]
    known = values.dropna()
    distinct = known[~pd.DataFrame({"who": known.index, "value": known.array}).duplicated().values]
    clash = distinct.index.duplicated(keep=False)
    return distinct[~clash], distinct.index[clash]


def agreed(source: Source, values: pd.Series) -> pd.Series:
    """Merge each patient's rows, which must not conflict."""
    merged, conflicts = one_a_patient(values)
    if len(conflicts):
        raise ValueError(
            f"{source}: patient {conflicts[0]!r} is on several rows, which conflict on "
            f"{values.name!r}: {examples(values[conflicts[0]].dropna().unique())}. "
            "Keep one row a patient."
        )
    return merged.reindex(values.index.unique())
