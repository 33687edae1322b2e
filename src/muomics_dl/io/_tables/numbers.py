"""Text to numbers: missing values, decimal marks, and the smallest type that loses nothing."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..._clinical.words import MISSING
from ..._utils.arrays import Array

# Missing where a number is expected. A lone dash is not here: spreadsheets write zero that way.
MISSING_NUMBER = MISSING | {"none", ".", "?", "np", "n.a.", "-nan"}

_NUMBER = r"^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
_LOOKS_NUMERIC = re.compile(
    r"[(+\-\u2212]?(\d[\d.,' \xa0\u202f]*|[.,]\d+|inf|infinity)(e[+-]?\d+)?[-)%]?", re.I
)
FLOAT32_EXACT = 2**24


@dataclass(frozen=True)
class Notation:
    """How a table writes numbers. Thousands separators are only ever read on request."""

    decimal: str = "."
    grouped: bool = False


def looks_numeric(cell: str) -> bool:
    """Say whether a cell is meant as a number, in any notation."""
    return _LOOKS_NUMERIC.fullmatch(cell) is not None


def is_text(cell: str) -> bool:
    """Say whether a cell is neither a number nor missing."""
    return not looks_numeric(cell) and cell.lower() not in MISSING_NUMBER


def evident_mark(cells: str) -> str | None:
    """Find a decimal mark, in cells one a line, that cannot be a thousands separator."""
    for mark in ".,":
        # Each branch starts at the mark, which keeps the search fast.
        pattern = (
            rf"[{mark}](?:(?:\d{{1,2}}|\d{{4,}}|\d+[eE][+-]?\d+) *$|(?<=\d{{4}}.)|(?<=(?<!\d)0.))"
        )
        if mark in cells and re.search(pattern, cells, re.M):
            return mark
    return None


def notation(
    cells: str, delimiter: str, decimal: str | None, where: str, *, whole: bool = False
) -> Notation:
    """Settle the notation of cells, one a line, or refuse where ``1.234`` could be either.

    The usual reading is doubted beside whole numbers in the hundreds, or if `whole` numbers are
    expected.
    """
    if decimal is not None:
        return Notation(decimal, grouped=True)
    if mark := evident_mark(cells):
        return Notation(mark)
    for mark in ",.":
        if mark not in cells or not (found := re.search(rf"^.*\d[{mark}]\d{{3}} *$", cells, re.M)):
            continue
        is_unusual = mark == "," and delimiter != ";"
        if is_unusual or whole or re.search(r"^ *-?[1-9]\d\d *$", cells, re.M):
            raise ValueError(
                f"{where}: in {found[0].strip()!r}, {mark!r} may be a decimal mark or a thousands "
                "separator. Say which mark is the decimal one: decimal='.' or decimal=','."
            )
        return Notation(mark)
    return Notation()


def parse_cells(cells: Sequence[str], style: Notation) -> tuple[Array, Array]:
    """Return the numbers, and a mask of the cells that are neither a number nor missing."""
    text = pc.utf8_lower(pc.utf8_trim_whitespace(pa.array(cells, pa.large_string())))
    missing = pc.is_in(text, pa.array(sorted(MISSING_NUMBER), pa.large_string()))
    if style.decimal == ".":
        with suppress(pa.ArrowInvalid):  # plain numbers need no pattern
            numbers = pc.cast(pc.if_else(missing, None, text), pa.float64())
            return np.array(numbers.to_numpy(zero_copy_only=False)), np.zeros(len(text), bool)
    text = pc.replace_substring(text, "\u2212", "-")
    other = "," if style.decimal == "." else "."
    if style.grouped:
        separator = f"[{other}' \xa0\u202f]"
        pattern = rf"^[+-]?[1-9]\d{{0,2}}({separator}\d{{3}})+([{style.decimal}]\d*)?$"
        plain = pc.replace_substring_regex(text, separator, "")
        text = pc.if_else(pc.match_substring_regex(text, pattern), plain, text)
    stray_mark = pc.match_substring(text, other)
    text = pc.replace_substring(text, style.decimal, ".")
    good = pc.and_not(pc.match_substring_regex(text, _NUMBER), stray_mark)
    numbers = pc.cast(pc.if_else(good, text, None), pa.float64())
    bad = pc.invert(pc.or_(good, missing))
    return np.array(numbers.to_numpy(zero_copy_only=False)), bad.to_numpy(zero_copy_only=False)


def not_a_number(where: str, cell: str) -> ValueError:
    """Make the error for a cell that should hold a number."""
    cure = "Correct the cell, or write NA if the value is missing."
    if looks_numeric(cell.strip()) and re.search(r"\d[.,' \xa0\u202f]\d", cell):
        cure = (
            "Numbers must share one decimal mark. If they have thousands separators or decimal "
            "commas, name the decimal mark: decimal='.' or decimal=','."
        )
    return ValueError(f"{where}: {cell[:60]!r} is not a number. {cure}")


def narrowed(values: Array) -> Array:
    """Round to float32, but keep float64 for counts, or magnitudes, that it cannot hold."""
    with np.errstate(over="ignore"):
        narrow = values.astype(np.float32)
    if values.dtype == np.float32 or not (np.abs(narrow) >= FLOAT32_EXACT).any():
        return narrow
    lost = (narrow != values) & (values == np.rint(values))
    return np.where(lost, values, narrow).astype(np.float64) if lost.any() else narrow
