"""The cells below a header, as columns of text and a matrix of numbers."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from ..._utils.arrays import BLOCK_VALUES, Array
from ..._utils.errors import examples
from .cells import COMMENT_MARKS, Sheet, clean, read_lines
from .column_names import key
from .header import Header, is_comment, rows_below
from .measurements import check_size
from .numbers import (
    FLOAT32_EXACT,
    MISSING_NUMBER,
    evident_mark,
    narrowed,
    not_a_number,
    notation,
    parse_cells,
)

_WIDE = 4000  # pyarrow has a cost for each column, so a wider table is parsed line by line
_LINES_AT_ONCE = 32  # of a wide table, which are parsed side by side


class Body(NamedTuple):
    """The columns that were asked for. `cleaned` makes a text column ready for use."""

    text: list[pa.Array]
    values: Array


def cleaned(column: pa.Array) -> list[str]:
    """List the cells of a text column."""
    if not pc.any(pc.match_substring_regex(column, "^ | $|[^ -~]")).as_py():
        return column.to_numpy(zero_copy_only=False).tolist()
    encoded = column.dictionary_encode()
    distinct = np.array([clean(cell) for cell in encoded.dictionary.to_pylist()], dtype=object)
    return distinct[encoded.indices.to_numpy()].tolist()


def positions(sheet: Sheet, header: Header, wanted: Sequence[str]) -> list[int]:
    """Find columns by name."""
    keys = header.keys
    if absent := [name for name in wanted if key(name) not in keys]:
        raise ValueError(
            f"{sheet.name} has no column {examples(absent)}; it has {examples(header.names)}."
        )
    return [keys.index(key(name)) for name in wanted]


def find_column(header: Header, keys: Sequence[str]) -> int | None:
    """Find the column that goes by the earliest of these keys."""
    present = header.keys
    return next((present.index(wanted) for wanted in keys if wanted in present), None)


def read_body(
    sheet: Sheet,
    header: Header,
    text: Sequence[int],
    numbers: Sequence[int] = (),
    decimal: str | None = None,
) -> Body:
    """Read some columns as text, and others as numbers.

    pyarrow reads a regular file. The rest go cell by cell, which also finds the place of an error.
    """
    if sheet.path is not None and sheet.path.suffix.lower() != ".xz":
        with suppress(pa.ArrowException, OSError, UnicodeError):
            return _read_regular(sheet, header, text, numbers, decimal)
    return _read_cells(sheet, header, text, numbers, decimal)


def _read_regular(
    sheet: Sheet, header: Header, text: Sequence[int], numbers: Sequence[int], decimal: str | None
) -> Body:
    is_run = bool(numbers) and list(numbers) == list(range(numbers[0], numbers[-1] + 1))
    if any(len(row) < len(header.names) for row in header.rows):
        raise pa.ArrowInvalid("A row is too short.")
    seen: set[str] = set()
    for row in header.rows if numbers else ():
        seen.update(row[numbers[0] : numbers[-1] + 1] if is_run else map(row.__getitem__, numbers))
    mark = decimal or evident_mark("\n".join(seen))
    missing = [cell for cell in seen if not cell[-1:].isdigit() and cell.lower() in MISSING_NUMBER]
    options = {"null_values": ["", "NA", *missing], "decimal_point": mark or "."}
    is_wide = len(numbers) > _WIDE and is_run and numbers[-1] + 1 == len(header.names)
    parse = _parse_lines if is_wide else _parse_columns
    columns, values = parse(sheet, header, text, numbers, pa.float32(), options)
    if any((np.abs(block) >= FLOAT32_EXACT).any() for block in _pieces(values)):
        values = narrowed(parse(sheet, header, text, numbers, pa.float64(), options)[1])
    if mark is None and any(((np.rint(b) != b) & (b == b)).any() for b in _pieces(values)):
        raise pa.ArrowInvalid("The dots may be thousands separators.")
    packed = b"".join(column.buffers()[2] or b"" for column in columns)
    if b'"' in packed or b"\n" in packed:
        raise pa.ArrowInvalid("A quotation mark may not close its cell.")
    # A spreadsheet pads empty lines and remarks to the table's width.
    padding = []
    if len(empty := np.flatnonzero(np.isnan(values[:, :1]).all(axis=1))):
        marks = rf"^(\s*$|{'|'.join(COMMENT_MARKS)})"
        unnamed = pc.match_substring_regex(columns[0].take(empty), marks)
        padding = [
            i
            for i in empty[unnamed.to_numpy(zero_copy_only=False)]
            if np.isnan(values[i]).all() and not any(c[i].as_py().strip() for c in columns[1:])
        ]
    if not padding:
        return Body(columns, values)
    kept = np.delete(np.arange(len(values)), padding)
    return Body([column.take(kept) for column in columns], values[kept])


def _pieces(values: Array) -> list[Array]:
    """Cut values into runs that stay in the processor's cache."""
    return np.array_split(values.ravel("K"), 1 + values.size // 2**16)


def _parse_columns(
    sheet: Sheet,
    header: Header,
    text: Sequence[int],
    numbers: Sequence[int],
    dtype: pa.DataType,
    options: dict[str, Any],
) -> Body:
    width = max(len(header.names), len(header.rows[0]))
    types = dict.fromkeys(map(str, text), pa.string()) | dict.fromkeys(map(str, numbers), dtype)
    types |= dict.fromkeys(map(str, range(len(header.names), width)), pa.null())

    def on_other_width(row: Any) -> str:
        return "skip" if is_comment(row.text.split(sheet.delimiter), width) else "error"

    is_geo = sheet.head[0][1][0].startswith("!")  # its last line is a remark
    table = csv.read_csv(
        sheet.path,
        csv.ReadOptions(
            use_threads=not is_geo,
            block_size=min(2**28, max(2**20, 2**13 * width) + sum(map(len, sheet.comments())) * 2),
            skip_rows=header.first_line - 1,
            column_names=list(map(str, range(width))),
            encoding=sheet.encoding.removesuffix("-sig"),
        ),
        csv.ParseOptions(
            delimiter=sheet.delimiter, invalid_row_handler=on_other_width if is_geo else None
        ),
        csv.ConvertOptions(column_types=types, include_columns=list(types), **options),
    )
    check_size(sheet.name, len(table), len(numbers))
    values = np.empty((len(numbers), len(table)), dtype.to_pandas_dtype())
    start = 0
    for batch in table.select(list(map(str, numbers))).to_batches() if numbers else ():
        block = batch.to_tensor(null_to_nan=True, row_major=False).to_numpy()
        values[:, start : start + len(block)] = block.T
        start += len(block)
    columns = [table[str(j)].combine_chunks() for j in text]
    del table
    if values.size > 8 * BLOCK_VALUES:
        pa.default_memory_pool().release_unused()
    return Body(columns, values.T)


def _parse_lines(
    sheet: Sheet,
    header: Header,
    text: Sequence[int],
    numbers: Sequence[int],
    dtype: pa.DataType,
    options: dict[str, Any],
) -> Body:
    """Parse the numbers of each line as one column. They are the line's last cells."""
    assert sheet.path is not None

    def parse(line: str) -> tuple[list[str], Array]:
        *cells, rest = line.rstrip("\n").split(sheet.delimiter, numbers[0])
        parsed = csv.read_csv(
            pa.py_buffer(f"{rest}\n".replace(sheet.delimiter, "\n").encode()),
            csv.ReadOptions(column_names=["value"], use_threads=False),
            csv.ParseOptions(delimiter=sheet.delimiter, ignore_empty_lines=False),
            csv.ConvertOptions(column_types={"value": dtype}, **options),
        )
        if len(parsed) != len(numbers):
            raise pa.ArrowInvalid("The line has another length.")
        return [c[1:-1] if c[:1] == c[-1:] == '"' else c for c in cells], parsed["value"].to_numpy()

    described: list[list[str]] = []
    rows: list[Array] = []
    lines = islice(read_lines(sheet.path, sheet.encoding), header.first_line - 1, None)
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        while batch := list(islice(lines, _LINES_AT_ONCE)):
            check_size(sheet.name, len(rows) + len(batch), len(numbers))
            for cells, values in pool.map(parse, batch):
                described.append(cells)
                rows.append(values)
    return Body([pa.array([cells[j] for cells in described]) for j in text], np.stack(rows))


def _read_cells(
    sheet: Sheet, header: Header, text: Sequence[int], numbers: Sequence[int], decimal: str | None
) -> Body:
    rows = rows_below(sheet, header)
    size = max(1, BLOCK_VALUES // 2 // len(header.names))
    columns: list[list[str]] = [[] for _ in text]
    blocks, style = [], None
    batches: Iterator[list[tuple[int, list[str]]]] = iter(lambda: list(islice(rows, size)), [])
    for block in batches:
        for column, j in zip(columns, text, strict=True):
            column += (cells[j] for _, cells in block)
        check_size(sheet.name, len(columns[0]), len(numbers))
        flat = list(chain.from_iterable([cells[j] for j in numbers] for _, cells in block))
        style = style or notation("\n".join(flat), sheet.delimiter, decimal, sheet.name)
        values, bad = parse_cells(flat, style)
        if bad.any():
            i, j = divmod(int(bad.argmax()), len(numbers))
            (number, cells), name = block[i], header.names[numbers[j]]
            where = f"{sheet.name}, line {number} (row {cells[text[0]]!r}), column {name!r}"
            raise not_a_number(where, cells[numbers[j]])
        blocks.append(narrowed(values).reshape(len(block), len(numbers)))
    return Body([pa.array(column, pa.string()) for column in columns], np.concatenate(blocks))
