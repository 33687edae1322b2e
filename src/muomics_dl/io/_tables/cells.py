"""Delimited text and workbooks as numbered rows of cells."""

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
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from ..._utils.errors import check_choice, examples
from ..._utils.files import PathLike
from .._decisions import AmbiguityError, Source
from .archives import is_archive, unpacked

Row: TypeAlias = tuple[int, list[str]]  # a line's number, and its cells

OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
WORKBOOKS = (".xlsx", ".xlsm")
COMMENT_MARKS = ("#", "!", "```")  # "!" is GEO's
STRAY = re.compile(
    r"^[.~]|~$|^(read_?me|licen[cs]e|manifest|notes?|changelog|citation|md5sums?|todo)(?![a-z])",
    re.I,
)

_HEAD_ROWS = 100  # the columns' roles are read from this many rows,
_HEAD_CELLS = 2**14  # or from fewer if they are very long
_CONTROL = re.compile(r"[\x00-\x1f\xa0\u200b\ufeff]")


class NotATableError(ValueError):
    """The file holds something other than a table of measurements."""


@dataclass
class Sheet:
    """An open table. `rows` goes through the rows that are not empty; `head` is the first ones."""

    name: str
    rows: Callable[[], Iterator[Row]]
    delimiter: str = ""  # these three are those of a text file
    path: Path | None = None
    encoding: str = ""
    head: list[Row] = field(default_factory=list)

    def __post_init__(self) -> None:
        count = 0
        for row in self.rows():
            self.head.append(row)
            count += not row[1][0].startswith(COMMENT_MARKS)
            if count >= _HEAD_ROWS or (count >= 8 and count * len(row[1]) > _HEAD_CELLS):
                break
        if not self.head:
            raise ValueError(f"{self.name} is empty. Download or save it again.")

    def comments(self) -> list[str]:
        """List the comment lines near the top."""
        return ["\t".join(cells) for _, cells in self.head if cells[0].startswith(COMMENT_MARKS)]


def clean(cell: str) -> str:
    """Drop what cannot be seen in a cell, so that equal-looking text is equal."""
    if not (cell.isascii() and cell.isprintable()):
        cell = unicodedata.normalize("NFC", _CONTROL.sub(" ", cell))
    return cell.strip()


def existing(path: PathLike) -> Path:
    """Resolve a path that must be there."""
    found = Path(path).expanduser()
    if not found.exists():
        raise FileNotFoundError(f"There is no file or folder {found}.")
    return found


def read_lines(path: Path, encoding: str) -> Iterator[str]:
    """Go through a text file, compressed or not, and name the file in whatever goes wrong."""
    if path.is_dir():
        raise ValueError(f"{path} is a folder, where a file is expected.")
    try:
        with OPENERS.get(path.suffix.lower(), open)(path, "rt", encoding=encoding) as file:
            yield from file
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


def text_size(path: Path) -> int:
    """Estimate a file's size in bytes once it is decompressed, from how its start compresses."""
    size, opener = path.stat().st_size, OPENERS.get(path.suffix.lower())
    if opener is None or size < 2**25:  # too small to come near any limit
        return size
    with path.open("rb") as raw, opener(raw) as file:
        return len(file.read(2**24)) * size // raw.tell()


@contextmanager
def open_sheet(path: PathLike, source: Source) -> Iterator[Sheet]:
    """Open a delimited text file or a workbook, which may be alone in an archive."""
    path, encoding = existing(path), source.encoding
    with unpacked(path) as content:
        file = _only_table(path, content) if is_archive(path) else path
        if file.suffix.lower() in (".xls", ".ods", ".numbers"):
            raise ValueError(f"{path} is a kind of workbook that is not read. Save it as .xlsx.")
        if file.suffix.lower() in WORKBOOKS:
            yield Sheet(str(path), _workbook_rows(file, source).__iter__)
        else:
            mark = _delimiter(read_lines(file, encoding))
            yield Sheet(str(path), lambda: _text_rows(file, encoding, mark), mark, file, encoding)


def _only_table(archive: Path, folder: Path) -> Path:
    files = [path for path in sorted(folder.iterdir()) if path.is_file()]
    tables = [path for path in files if not STRAY.search(path.name)]
    if len(tables) != 1:
        raise ValueError(
            f"{archive} must hold one table, and holds {examples([p.name for p in files])}. "
            "Unpack it, and pass the file to read."
        )
    return tables[0]


def _delimiter(lines: Iterable[str]) -> str:
    """Choose the delimiter that cuts the most lines into the same number of cells."""
    plain = (line for line in lines if line.strip() and not line.startswith(COMMENT_MARKS))
    bare = list(islice(plain, 8))
    if sum(map(len, bare)) < _HEAD_CELLS:
        bare += islice(plain, _HEAD_ROWS)
    bare = [re.sub(r'"[^"]*"', "x", line) if '"' in line else line for line in bare]
    if 2 * sum("\t" in line for line in bare) >= len(bare):
        return "\t"

    def agreement(counts: Iterable[int]) -> int:
        tally = Counter(count for count in counts if count)
        # R leaves the header one cell short.
        return max((n + min(1, tally[count - 1]) for count, n in tally.items()), default=0)

    scores = {mark: agreement(line.count(mark) for line in bare) for mark in "\t;,"}
    best = max(scores, key=lambda mark: scores[mark])
    spaced = agreement(len(line.split()) - 1 for line in bare)
    return " " if spaced > 2 * scores[best] else best


def _text_rows(path: Path, encoding: str, delimiter: str) -> Iterator[Row]:
    lines = enumerate(read_lines(path, encoding), 1)
    for number, line in lines:
        line = " ".join(line.split()) if delimiter == " " else line.rstrip("\n")
        if '"' in line:
            # A quoted cell may hold line breaks, so the reader may take further lines.
            more = chain([line + "\n"], (text for _, text in lines))
            is_open = line.count('"') % 2 == 1
            try:
                cells = next(
                    csv.reader(more, delimiter=delimiter, skipinitialspace=True, strict=is_open)
                )
            except csv.Error:
                raise ValueError(
                    f"{path}, line {number}: a quotation mark does not close its cell, in "
                    f"{line[:60]!r}. Is the file truncated? If not, remove the mark."
                ) from None
        else:
            cells = line.split(delimiter)
        text = "".join(cells)
        if " " in text or not (text.isascii() and text.isprintable()):
            cells = list(map(clean, cells))
        if any(cells):
            yield number, cells


def _workbook_rows(path: Path, source: Source) -> list[Row]:
    try:
        book = pd.read_excel(path, None, header=None, dtype=str, na_filter=False, engine="openpyxl")
    except (zipfile.BadZipFile, KeyError) as error:
        raise ValueError(f"{path} is truncated or is not an xlsx workbook ({error}).") from None
    # pandas leaves NaN where a formula has no result, as with #N/A.
    pages = {title: page.fillna("#N/A").map(clean) for title, page in book.items()}
    tables = [title for title, page in pages.items() if ((page != "").sum(axis=1) > 1).sum() > 1]
    if source.stated.sheet is not None:
        check_choice(f"{path}: sheet", source.stated.sheet, list(pages))
        tables = [source.stated.sheet]
    if len(tables) > 1:
        raise AmbiguityError(
            f"{path} has a table on several sheets: {examples(tables)}.",
            source.line("sheet", tables[0]),
        )
    if len(pages) > 1 and tables:
        evidence = f"the workbook has {examples(list(pages))}"
        source.decide(f"read the sheet {tables[0]!r}", evidence, source.line("sheet", tables[0]))
    rows = pages[(tables or list(pages))[0]].to_numpy().tolist()
    return [(number, cells) for number, cells in enumerate(rows, 1) if any(cells)]
