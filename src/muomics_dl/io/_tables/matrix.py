"""The one reader of measurements in text files and workbooks."""

import os
import re
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from operator import itemgetter
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from ..._utils.arrays import BLOCK_VALUES, Array
from ..._utils.errors import examples
from ..._utils.progress import log
from .._sources.maf import is_maf, maf_table
from .header import Header, find_header, fitted, is_comment
from .layout import Layout, find_layout
from .lines import OPENERS, Line, Sheet, cells_of, clean, open_sheet
from .numbers import Notation, narrowed, not_a_number, notation, parse_column
from .table import Table, TextOptions, check_size, notes
from .vocabulary import key

Row: TypeAlias = tuple[int, list[str], str]  # line number; id and annotations; values

_MAX_THREADS = 4  # beyond this, cutting the lines up is what takes the time
_COUNTS_FILE = re.compile(r"(expected|raw|merged.gene)[._-]?counts?", re.I)
_GISTIC_FILE = re.compile(r"gistic|all_(thresholded|data)[._]by_genes", re.I)


def read_table(path: Path, options: TextOptions) -> Table:
    """Read a table of measurements, whichever way round it is."""
    with open_sheet(path, options.encoding) as sheet:
        stated = _take_gct_preamble(sheet)
        header = find_header(sheet)
        if is_maf(header):
            return maf_table(sheet, header)
        layout = find_layout(sheet.name, header.names, header.rows, stated[3] if stated else 0)
        if stated:
            _apply_gct(layout, header, stated)
        if sheet.delimiter and path.suffix.lower() not in OPENERS:
            lengths = [len(text) for _, text in sheet.head[header.position + 1 :]]
            check_size(sheet.name, path.stat().st_size // (max(lengths) + 1), len(layout.values))
        table = _read_body(sheet, header, layout, options)
    if stated and table.values.shape != tuple(stated[:2]):
        raise ValueError(
            f"{sheet.name}, line 2: this GCT file states {stated[0]} rows and {stated[1]} samples, "
            f"and has {len(table.rows)} and {len(table.columns)}. Is it truncated? If it was cut "
            "on purpose, correct that line."
        )
    if any("featureCounts" in comment for comment in sheet.comments()):
        table.kind = "counts"
    elif _GISTIC_FILE.search(path.name) or {"locusid", "cytoband"} <= set(map(key, table.rows)):
        table.kind = "copy_number"
    elif _COUNTS_FILE.search(path.name):
        # Xena keeps such names for values that it has logged.
        is_unlogged = not (table.values < 0).any() and (table.values > 1000).any()
        table.kind = "counts" if is_unlogged else table.kind
    return table


def _take_gct_preamble(sheet: Sheet) -> list[int] | None:
    """Remove a GCT's first lines; return its counts of rows, samples and their annotations."""
    if len(sheet.head) < 2 or sheet.head[0][1].strip() not in ("#1.2", "#1.3"):
        return None
    stated = sheet.head[1][1].split()
    if len(stated) not in (2, 4) or not all(map(str.isdecimal, stated)):
        raise ValueError(
            f"{sheet.name}, line 2: a GCT file states its size here, not {stated[:4]}."
        )
    del sheet.head[:2]
    return [*map(int, stated), 1, 0][:4]


def _apply_gct(layout: Layout, header: Header, stated: list[int]) -> None:
    """Follow the GCT's own count of annotation columns, which may hold numbers."""
    keep = [i for i, j in enumerate(layout.values) if j > stated[2]]
    layout.annotations |= {j: header.names[j] for j in range(1, stated[2] + 1)}
    layout.values = [layout.values[i] for i in keep]
    layout.value_ids = [layout.value_ids[i] for i in keep]
    layout.value_notes = {
        name: [cells[i] for i in keep] for name, cells in layout.value_notes.items()
    }
    layout.patient_axis = 1


def _cutter(layout: Layout, width: int) -> Callable[[str], tuple[list[str], str]]:
    """Make the function that parts a line into its id and annotations, and its values."""
    described = [layout.id_column, *layout.annotations]
    first, last = layout.values[0], layout.values[-1]

    def cut_ends(text: str) -> tuple[list[str], str]:
        *before, rest = text.split("\t", first)
        values, *after = rest.rsplit("\t", width - 1 - last)
        return [before[j] if j < first else after[j - last - 1] for j in described], values

    pick = itemgetter(*layout.values)

    def cut_everywhere(text: str) -> tuple[list[str], str]:
        cells = text.split("\t")
        return [cells[j] for j in described], "\t".join(pick(cells))

    return cut_ends if last - first + 1 == len(layout.values) else cut_everywhere


def _blocks(name: str, lines: Iterator[Line], layout: Layout, width: int) -> Iterator[list[Row]]:
    cut = _cutter(layout, width)
    size = max(1, BLOCK_VALUES // 2 // max(16, len(layout.values)))
    block: list[Row] = []
    for number, text in lines:
        block.append((number, *cut(fitted(text, width, name, number))))
        if len(block) == size:
            yield block
            block = []
    if block:
        yield block


def _cells(block: list[Row]) -> str:
    return "\t".join([values for _, _, values in block])


def _parse_block(name: str, block: list[Row], ids: list[str], style: Notation) -> Array:
    values, bad = parse_column(_cells(block), style)
    if bad is not None:
        (number, described, text), j = block[bad // len(ids)], bad % len(ids)
        where = f"{name}, line {number} (row {described[0]!r}), column {ids[j]!r}"
        raise not_a_number(where, text.split("\t")[j])
    return narrowed(values)


class _Values:
    """Gathers blocks in one growing buffer. The allocator would keep a list's, once freed."""

    def __init__(self) -> None:
        self._bytes = bytearray()
        self._dtype: np.dtype[Any] = np.dtype(np.float32)

    def append(self, block: Array) -> None:
        if block.itemsize > self._dtype.itemsize:
            self._bytes, self._dtype = bytearray(self.array().astype(block.dtype).data), block.dtype
        self._bytes += block.astype(self._dtype, copy=False).data

    def array(self) -> Array:
        return np.frombuffer(self._bytes, self._dtype)


def _read_body(sheet: Sheet, header: Header, layout: Layout, options: TextOptions) -> Table:
    lines = (line for line in sheet.lines_from(header.position + 1) if not is_comment(line[1]))
    for _ in range(layout.header_rows):
        number, text = next(lines)
        log.debug(f"{sheet.name}: line {number} ({examples(cells_of(text), 3)}) is a header.")
    described: list[list[str]] = []
    parsed = _Values()
    pending: deque[Future[Array]] = deque()
    style = None
    threads = min(_MAX_THREADS, os.cpu_count() or 1)
    with ThreadPoolExecutor(threads) as pool:
        for block in _blocks(sheet.name, lines, layout, len(header.names)):
            style = style or notation(
                _cells(block).replace("\t", "\n"), sheet.delimiter, options.decimal, sheet.name
            )
            described += (_identified(sheet.name, number, cells) for number, cells, _ in block)
            check_size(sheet.name, len(described), len(layout.values))
            pending.append(pool.submit(_parse_block, sheet.name, block, layout.value_ids, style))
            if len(pending) > threads:
                parsed.append(pending.popleft().result())
        for future in pending:
            parsed.append(future.result())
    ids, *annotations = zip(*described, strict=True)
    return Table(
        sheet.name,
        parsed.array().reshape(len(ids), -1),
        notes(ids, dict(zip(layout.annotations.values(), annotations, strict=True))),
        notes(layout.value_ids, dict(layout.value_notes)),
        layout.patient_axis,
        layout.kind,
        header.names[layout.id_column],
    )


def _identified(name: str, number: int, cells: list[str]) -> list[str]:
    """Clean a row's id and annotations. A gene without a symbol goes by its next id."""
    cells = [clean(cell) for cell in cells]
    if cells[0] in ("", "?") and len(cells) > 1:
        cells[0] = cells[1] or cells[0]
    if not cells[0]:
        raise ValueError(f"{name}, line {number}: the row has no id. Name it or remove it.")
    return cells
