"""Delimited text and workbooks as numbered lines of tab-separated cells, free of quoting."""

import bz2
import csv
import gzip
import lzma
import re
import unicodedata
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeAlias

from ..._utils.errors import examples
from ..._utils.files import PathLike
from .archives import is_archive, unpacked

Line: TypeAlias = tuple[int, str]

OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
WORKBOOKS = (".xlsx", ".xlsm")
COMMENT_MARKS = ("#", "!", "```")  # "!" is GEO's
STRAY = re.compile(
    r"^[.~]|~$|^(read_?me|licen[cs]e|manifest|notes?|changelog|citation|md5sums?|todo)(?![a-z])",
    re.I,
)

_HEAD_LINES = 100  # the layout is read from this many lines,
_HEAD_CHARACTERS = 2**17  # or from fewer if they are very long
_MAX_BREAKS_IN_CELL = 100
_FILLED = re.compile(r"\S")
_CONTROL = re.compile(r"[\x00-\x1f\xa0\u200b\ufeff]")


class NotATableError(ValueError):
    """The file holds something other than a table of measurements."""


@dataclass
class Sheet:
    """An open table. `head` is its first lines, and `rest` yields the others, once."""

    name: str
    delimiter: str  # empty for a workbook
    head: list[Line]
    rest: Iterator[Line]

    def lines_from(self, position: int) -> Iterator[Line]:
        """Go through the lines, starting at a position in `head`."""
        return chain(self.head[position:], self.rest)

    def comments(self) -> list[str]:
        """List the comment lines near the top."""
        return [text for _, text in self.head if text.startswith(COMMENT_MARKS)]


def clean(cell: str) -> str:
    """Drop what cannot be seen in a cell, so that equal-looking text is equal."""
    if not (cell.isascii() and cell.isprintable()):
        cell = unicodedata.normalize("NFC", _CONTROL.sub(" ", cell))
    return cell.strip()


def cells_of(text: str) -> list[str]:
    """Split a line into clean cells."""
    return [clean(cell) for cell in text.split("\t")]


def existing(path: PathLike) -> Path:
    """Resolve a path that must be there."""
    found = Path(path).expanduser()
    if not found.exists():
        raise FileNotFoundError(f"There is no file or folder {found}.")
    return found


@contextmanager
def open_text(path: Path, encoding: str = "utf-8-sig") -> Iterator[Iterable[str]]:
    """Open a text file, compressed or not, and name the file in whatever goes wrong reading it."""
    if path.is_dir():
        raise ValueError(f"{path} is a folder, where a file is expected.")
    try:
        with OPENERS.get(path.suffix.lower(), open)(path, "rt", encoding=encoding) as file:
            # Each read hands the GIL to the parsing threads, so 8 kB at a time is too little.
            file._CHUNK_SIZE = 2**18
            yield file
    except UnicodeError as error:
        raise ValueError(
            f"{path} is not {encoding.removesuffix('-sig').upper()} text ({error}). Save it as "
            "UTF-8, or pass its encoding, such as encoding='cp1252' or encoding='utf-16'. "
            "A compressed file needs its suffix (.gz), and a workbook must be an .xlsx."
        ) from None
    except (EOFError, gzip.BadGzipFile, zlib.error, lzma.LZMAError) as error:
        raise ValueError(
            f"{path} is truncated, or is not compressed as its name says ({error}). "
            "Download or save it again."
        ) from None


@contextmanager
def open_sheet(path: PathLike, encoding: str = "utf-8-sig") -> Iterator[Sheet]:
    """Open a delimited text file or a workbook."""
    path = existing(path)
    if is_archive(path):
        with unpacked(path) as folder, open_sheet(_only_table(path, folder), encoding) as sheet:
            sheet.name = str(path)
            yield sheet
        return
    if path.suffix.lower() in WORKBOOKS:
        yield _sheet(path, "", _workbook_lines(path))
        return
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise ValueError(f"{path} is a kind of workbook that is not read. Save it as .xlsx.")
    with open_text(path, encoding) as file:
        numbered = ((number, text.rstrip("\n")) for number, text in enumerate(file, 1))
        first = _take_head(numbered)
        delimiter = _delimiter([text for _, text in first])
        yield _sheet(path, delimiter, _unquoted(chain(first, numbered), delimiter, path))


def _only_table(archive: Path, folder: Path) -> Path:
    files = [path for path in sorted(folder.iterdir()) if path.is_file()]
    tables = [path for path in files if not STRAY.search(path.name)]
    if len(tables) != 1:
        raise ValueError(
            f"{archive} must hold one table, and holds {examples([p.name for p in files])}. "
            "Unpack it, and pass the file to read."
        )
    return tables[0]


def _sheet(path: Path, delimiter: str, lines: Iterable[Line]) -> Sheet:
    filled = (line for line in lines if _FILLED.search(line[1]))
    head = _take_head(filled)
    if not head:
        raise ValueError(f"{path} is empty. Download or save it again.")
    return Sheet(str(path), delimiter, head, filled)


def _take_head(lines: Iterator[Line]) -> list[Line]:
    head, count, size = [], 0, 0
    for line in lines:
        head.append(line)
        if line[1].strip() and not line[1].startswith(COMMENT_MARKS):
            count, size = count + 1, size + len(line[1])
        if count >= _HEAD_LINES or (count >= 15 and size > _HEAD_CHARACTERS):
            break
    return head


def _delimiter(texts: list[str]) -> str:
    """Choose the delimiter that cuts the most lines into the same number of cells."""
    texts = [text for text in texts if text.strip() and not text.startswith(COMMENT_MARKS)]
    bare = [re.sub(r'"[^"]*"', "x", text) if '"' in text else text for text in texts]
    if 2 * sum("\t" in text for text in bare) >= len(bare):
        return "\t"

    def agreement(counts: Iterable[int]) -> int:
        tally = Counter(count for count in counts if count)
        # R leaves the header one cell short.
        return max((n + min(1, tally[count - 1]) for count, n in tally.items()), default=0)

    scores = {mark: agreement(text.count(mark) for text in bare) for mark in "\t;,"}
    best = max(scores, key=lambda mark: scores[mark])
    spaced = agreement(len(text.split()) - 1 for text in bare)
    return " " if spaced > 2 * scores[best] else best


def _unquoted(lines: Iterator[Line], delimiter: str, path: Path) -> Iterator[Line]:
    for number, text in lines:
        if delimiter == " ":
            text = " ".join(text.split()) if "  " in text else text.strip()
        converted = _with_tabs(text, delimiter)
        if converted is None and text.startswith(COMMENT_MARKS):
            converted = text
        if converted is None:
            for _, more in islice(lines, _MAX_BREAKS_IN_CELL):
                text += "\n" + more
                if (converted := _with_tabs(text, delimiter)) is not None:
                    break
            else:
                raise ValueError(
                    f"{path}, line {number}: a quotation mark does not close its cell, in "
                    f"{text[:60]!r}. Is the file truncated? If not, remove the mark."
                )
        yield number, converted


def _with_tabs(text: str, delimiter: str) -> str | None:
    """Rewrite a line with tabs between its cells; None if a quoted cell is left open."""
    # Only the part up to the last quote needs the csv module, which is slow.
    end = text.rfind('"') + 1
    plain = text[end:]
    if delimiter != "\t":
        plain = plain.replace("\t", " ").replace(delimiter, "\t")
    if not end:
        return plain
    with suppress(csv.Error):
        reader = csv.reader([text[:end]], delimiter=delimiter, skipinitialspace=True, strict=True)
        return _joined(next(reader)) + plain
    return None


def _joined(cells: list[str]) -> str:
    text = "\t".join(cells)
    if text.count("\t") >= len(cells):
        text = "\t".join(cell.replace("\t", " ") for cell in cells)
    return text.replace("\n", " ").replace("\r", " ")


def _workbook_lines(path: Path) -> list[Line]:
    import openpyxl

    try:
        book = openpyxl.load_workbook(path, read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError) as error:
        raise ValueError(f"{path} is truncated or is not an xlsx workbook ({error}).") from None
    try:
        sheets = {sheet.title: _worksheet_lines(sheet) for sheet in book.worksheets}
    finally:
        book.close()
    tables = [
        title
        for title, lines in sheets.items()
        if sum("\t" in text.strip() for _, text in lines[:_HEAD_LINES]) > 1
    ]
    if len(tables) > 1:
        raise ValueError(
            f"{path} has a table on several sheets: {examples(tables)}. Save each as a file of "
            "its own, or pass data frames from pandas.read_excel(path, sheet_name=...)."
        )
    return sheets[tables[0]] if tables else next(iter(sheets.values()))


def _worksheet_lines(sheet: Any) -> list[Line]:
    sheet.reset_dimensions()  # some writers state too small a range, which would cut the table
    rows = [
        (len(row), _joined(["" if value is None else str(value) for value in row]))
        for row in sheet.iter_rows(values_only=True)
    ]
    width = max((length for length, _ in rows), default=0)
    return [(n, text + "\t" * (width - length)) for n, (length, text) in enumerate(rows, 1)]
