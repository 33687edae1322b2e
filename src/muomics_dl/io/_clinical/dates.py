"""Columns of dates."""

import re
from datetime import timedelta

import pandas as pd

from .records import Records

_YEAR_FIRST = re.compile(r"(\d{4})([-/.]?)(\d\d)\2(\d\d)|(\d{4})[-/.](\d\d?)[-/.](\d\d?)")
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)")
_MONTH_NAMED = re.compile(r"\d\d?\W*[a-z]{3,9}\W*(\d{4}|\d\d)|[a-z]{3,9}\W+\d\d?\W+\d{4}", re.I)
_SERIAL = re.compile(r"[2-5]\d{4}(\.\d+)?")  # a spreadsheet's days since 1899: 1954 to 2064
_CLOCK = re.compile(r"[ T]\d\d?:\d\d.*")
_SERIAL_ORIGIN = pd.Timestamp("1899-12-30")


class AmbiguousDatesError(ValueError):
    """Nothing in the dates says whether the day or the month comes first."""


def holds_dates(records: Records, name: str) -> bool:
    """Say whether most of a column's cells are dates."""
    cells = [_CLOCK.sub("", cell) for cell in records.known(name).unique() if cell]
    forms = (_YEAR_FIRST, _YEAR_LAST, _MONTH_NAMED, _SERIAL)
    return 2 * sum(any(form.fullmatch(cell) for form in forms) for cell in cells) > len(cells)


def day_numbers(records: Records, names: list[str], order: str | None) -> dict[str, pd.Series]:
    """Read columns of dates as days since one origin. They share the order of day and month."""
    columns = {name: records.known(name).str.replace(_CLOCK, "", regex=True) for name in names}
    cells = {cell: name for name, column in columns.items() for cell in column.unique() if cell}
    pairs = {c: (int(m[1]), int(m[2])) for c in cells if (m := _YEAR_LAST.fullmatch(c))}
    day_first, month_first = (any(pair[i] > 12 for pair in pairs.values()) for i in (0, 1))
    if order is None and pairs and day_first == month_first:
        example = min(pairs)
        raise AmbiguousDatesError(f"{cells[example]!r} has dates whose day or month may be first.")
    is_day_first = day_first if order is None else order == "day first"
    days = {}
    for cell, name in cells.items():
        date = _parse(cell, is_day_first)
        if pd.isna(date):
            raise ValueError(
                f"{records.source}, column {name!r}: {cell!r} is not a date, such as 2020-01-31."
            )
        days[cell] = (date - _SERIAL_ORIGIN).days
    return {name: column.map(days).astype(float) for name, column in columns.items()}


def _parse(cell: str, is_day_first: bool) -> pd.Timestamp:
    if _SERIAL.fullmatch(cell):
        return _SERIAL_ORIGIN + timedelta(days=float(cell))
    if found := _YEAR_LAST.fullmatch(cell):
        form = f"{'%d %m' if is_day_first else '%m %d'} {'%Y' if len(found[3]) == 4 else '%y'}"
        return pd.to_datetime(" ".join(found.groups()), format=form, errors="coerce")
    if _YEAR_FIRST.fullmatch(cell) or _MONTH_NAMED.fullmatch(cell):
        return pd.to_datetime(cell, format="mixed", errors="coerce")
    return pd.NaT
