"""Finding the header among titles, comments and other rows above a table."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ..._clinical.words import MISSING
from ..._utils.errors import examples
from .ids import barcode
from .lines import COMMENT_MARKS, NotATableError, Sheet, cells_of, clean
from .numbers import looks_numeric
from .vocabulary import IDS, key

_MAX_CANDIDATES = 8


@dataclass
class Header:
    """A table's column names, and the first rows below them."""

    names: list[str]
    position: int  # in the sheet's head
    rows: list[list[str]]  # the rest of the head


def is_comment(text: str) -> bool:
    """Say whether a line below the header is a remark, not a row whose id starts with a mark."""
    return text.startswith(COMMENT_MARKS) and "\t" not in text.rstrip()


def find_header(sheet: Sheet) -> Header:
    """Locate the header, and line its names up with the cells below."""
    rows = [cells_of(text) for _, text in sheet.head]
    plain = [i for i, row in enumerate(rows) if not row[0].startswith(COMMENT_MARKS)]
    cells_by_width: Counter[int] = Counter()
    for i in plain:
        cells_by_width[len(rows[i])] += len(rows[i]) - 1
    if not cells_by_width.total():
        raise NotATableError(
            f"{sheet.name} is not a table: no tab, comma, semicolon or space divides its lines "
            f"into columns. It starts with {sheet.head[0][1][:60]!r}."
        )
    width = cells_by_width.most_common(1)[0][0]
    fitting = [i for i in plain if len(rows[i]) >= width - 1]
    most = max(_filled(rows[i]) for i in fitting if len(rows[i]) <= width + 1)
    full = [i for i in fitting if _filled(rows[i]) > most / 2 or _filled(rows[i]) >= most - 1]
    position = _best_candidate(rows, full[:_MAX_CANDIDATES], most)
    if position and _is_commented_header(rows[position - 1], rows[position], most):
        position -= 1
        rows[position][0] = rows[position][0].lstrip("# ")
    below = [rows[i] for i in range(position + 1, len(rows)) if not is_comment(sheet.head[i][1])]
    if not below:
        raise ValueError(f"{sheet.name} has a header and no rows. Is the file truncated?")
    if sheet.delimiter in (" ", ",") and 2 * sum(len(row) == width for row in below) < len(below):
        raise NotATableError(
            f"{sheet.name} is not a table: its lines have different numbers of cells. Is it prose, "
            f"or do its cells hold the delimiter ({sheet.delimiter!r}) without quotes?"
        )
    return Header(_aligned(rows[position], below), position, below)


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


def fitted(text: str, width: int, where: str, number: int) -> str:
    """Cut a line's empty cells past the header's last name; refuse any other width."""
    surplus = text.count("\t") + 1 - width
    if surplus == 0:
        return text
    if surplus > 0:
        kept, *extra = text.rsplit("\t", surplus)
        if not "".join(extra).strip():
            return kept
    cure = (
        "Is the file truncated, or a cell left out?"
        if surplus < 0
        else "Does a column lack a name, or a cell hold the delimiter (as a decimal comma may)?"
    )
    raise ValueError(
        f"{where}, line {number}: the row {text.partition(chr(9))[0][:40]!r} has "
        f"{width + surplus} cells, and the header has {width}. {cure}"
    )


def read_columns(sheet: Sheet, header: Header, wanted: Sequence[str]) -> list[list[str]]:
    """Read a few columns of a long table, by name."""
    keys = [key(name) for name in header.names]
    if absent := [name for name in wanted if key(name) not in keys]:
        raise ValueError(
            f"{sheet.name} has no column {examples(absent)}; it has {examples(header.names)}."
        )
    positions = [keys.index(key(name)) for name in wanted]
    columns: list[list[str]] = [[] for _ in positions]
    for number, text in sheet.lines_from(header.position + 1):
        if not is_comment(text):
            cells = fitted(text, len(keys), sheet.name, number).split("\t", max(positions) + 1)
            for column, j in zip(columns, positions, strict=True):
                column.append(clean(cells[j]))
    return columns
