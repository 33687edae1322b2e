"""Tables for people: CSV in which no text is read as a formula."""

import re

import pandas as pd

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@]")


def _as_text(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def to_csv(table: pd.DataFrame) -> bytes:
    """Write a table without its index. An apostrophe goes before text that looks like a formula."""
    columns = [
        values if values.dtype.kind in "biuf" else values.astype(object).map(_as_text)
        for _, values in table.items()
    ]
    # Before Python 3.13, a carriage return in a cell is quoted only if it is in the terminator.
    text = pd.concat(columns, axis=1).to_csv(
        header=[_as_text(str(name)) for name in table.columns],
        index=False,
        float_format="%.6g",
        lineterminator="\r\n",
    )
    # Excel needs the byte-order mark to read UTF-8; other readers are better off without it.
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")
