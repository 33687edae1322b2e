"""Finding the header among titles, comments and other rows above a table."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from ..._clinical.words import MISSING
from .cells import COMMENT_MARKS, NotATableError, Row, Sheet
from .column_names import IDS, key
from .numbers import looks_numeric
from .sample_ids import barcode

_MAX_CANDIDATES = 8


@dataclass
class Header:
    """A table's column names, and the first rows below them."""

    names: list[str]
    rows: list[list[str]]
    lines: list[int]  # where each of `rows` starts

    @cached_property
    def keys(self) -> list[str]:
        """The names, reduced to their letters and digits."""
        return [key(name) for name in self.names]

    @property
    def first_line(self) -> int:
        """The line on which the body starts."""
        return self.lines[0]

    def skipping(self, count: int) -> "Header":
        """Take further rows for part of the header."""
        return Header(self.names, self.rows[count:], self.lines[count:])


def is_comment(cells: list[str], width: int) -> bool:
    """Say whether a line below the header is a remark, not a row whose id starts with a mark."""
    return cells[0].startswith(COMMENT_MARKS) and (len(cells) != width or not any(cells[1:]))


def find_header(sheet: Sheet) -> Header:
    """Locate the header, and line its names up with the cells below."""
    rows = [list(cells) for _, cells in sheet.head]
    plain = [i for i, row in enumerate(rows) if not row[0].startswith(COMMENT_MARKS)]
    cells_by_width: Counter[int] = Counter()
    for i in plain:
        cells_by_width[len(rows[i])] += len(rows[i]) - 1
    if not cells_by_width.total():
        raise NotATableError(
            f"{sheet.name} is not a table: no tab, comma, semicolon or space divides its lines "
            f"into columns. It starts with {rows[0][0][:60]!r}."
        )
    width = cells_by_width.most_common(1)[0][0]
    fitting = [i for i in plain if len(rows[i]) >= width - 1]
    most = max(_filled(rows[i]) for i in fitting if len(rows[i]) <= width + 1)
    full = [i for i in fitting if _filled(rows[i]) > most / 2 or _filled(rows[i]) >= most - 1]
    position = _best_candidate(rows, full[:_MAX_CANDIDATES], most)
    if position and _is_commented_header(rows[position - 1], rows[position], most):
        position -= 1
        rows[position][0] = rows[position][0].lstrip("# ")
    kept = [i for i in range(position + 1, len(rows)) if not is_comment(rows[i], width)]
    below = [rows[i] for i in kept]
    if not below:
        error = NotATableError if sheet.delimiter == " " else ValueError  # one line of prose
        raise error(f"{sheet.name} has a header and no rows. Is the file truncated?")
    if sheet.delimiter in (" ", ",") and 2 * sum(len(row) == width for row in below) < len(below):
        raise NotATableError(
            f"{sheet.name} is not a table: its lines have different numbers of cells. Is it prose, "
            f"or do its cells hold the delimiter ({sheet.delimiter!r}) without quotes?"
        )
    return Header(_aligned(rows[position], below), below, [sheet.head[i][0] for i in kept])


def _filled(row: list[str]) -> int:
    return len(row) - row.count("")


def _has_numbers(row: list[str]) -> bool:
    return any(map(looks_numeric, row[1:]))


def _best_candidate(rows: list[list[str]], candidates: list[int], most: int) -> int:
    """Take the first full row, unless a later one names the columns better."""

    def distinct(row: list[str]) -> int:
        unnamed_corner = not row[0] or len(row) == most - 1
        return len({cell for cell in row if cell.lower() not in MISSING}) + unnamed_corner

    best = candidates[0]
    for i in candidates[1:]:
        current, row = rows[best], rows[i]
        if any(map(barcode, current[1:])):
            break
        names_ids = key(row[0]) in IDS and key(current[0]) not in IDS
        is_better = distinct(current) < min(most, distinct(row))
        if (names_ids and is_better) or ((names_ids or is_better) and not _has_numbers(row)):
            best = i
        elif _has_numbers(row) and _filled(row) == most:
            break
    return best


def _is_commented_header(above: list[str], row: list[str], most: int) -> bool:
    is_data = (_has_numbers(row) or key(above[0]) in IDS) and key(row[0]) not in IDS
    is_full = len(above) == len(row) and _filled(above) >= max(2, most - 1)
    return above[0].startswith("#") and is_full and is_data and not _has_numbers(above)


def _used_width(row: list[str]) -> int:
    return next((i + 1 for i in range(len(row) - 1, -1, -1) if row[i]), 0)


def _aligned(names: list[str], rows: list[list[str]]) -> list[str]:
    """Drop unnamed columns from the end, and give R's row names the header cell that they lack."""
    names = names[: _used_width(names)]
    longer = sum(_used_width(row) == len(names) + 1 for row in rows)
    if 2 * longer > len(rows) and names[0] and key(names[0]) not in IDS:
        return ["", *names]
    return names


def rows_below(sheet: Sheet, header: Header) -> Iterator[Row]:
    """Go through the body. Empty cells past the header's last name go; other widths are refused."""
    width = len(header.names)
    for number, cells in sheet.rows():
        if number < header.first_line or is_comment(cells, len(header.rows[0])):
            continue
        if len(cells) < width or any(cells[width:]):
            cure = (
                "Is the file truncated, or a cell left out?"
                if len(cells) < width
                else "Does a column lack a name, or a cell hold the delimiter (as a decimal comma "
                "may)?"
            )
            raise ValueError(
                f"{sheet.name}, line {number}: the row {cells[0][:40]!r} has {len(cells)} cells, "
                f"and the header has {width}. {cure}"
            )
        yield number, cells[:width]
