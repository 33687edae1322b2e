"""Columns of text as numbers or categories, under names that can be saved."""

import re
import unicodedata
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from ..._clinical.words import MISSING, UNKNOWN
from ..._utils.text import natural_key
from .column_names import CHROMOSOMES, ENDS, STARTS, key
from .numbers import Notation, parse_cells

CODE = re.compile(r"0\d|\d{16}")  # leading zeros and long ids would not survive as numbers


def blanked(cells: pd.Series, words: Collection[str]) -> pd.Series:
    """Empty the cells that mean missing. NaT does, but NAT is normal adjacent tissue."""
    missing = [cell for cell in cells.unique() if cell and cell.lower() in words and cell != "NAT"]
    return cells.mask(cells.isin(missing), "") if missing else cells


def one_spelling(cells: pd.Series, shortest: int = 1) -> pd.Series:
    """Let ``Male``, ``male`` and ``male.`` be one category, spelled as most rows have it."""
    commonest: dict[str, str] = {}
    spellings = {}
    counts = cells.value_counts()
    for cell in sorted(counts.index, key=lambda cell: (-counts[cell], len(cell), cell.swapcase())):
        plain = unicodedata.normalize("NFKC", cell).lower().rstrip(".")
        # Short codes, such as the genotypes Aa and AA, may differ in nothing but case.
        spellings[cell] = commonest.setdefault(plain, cell) if len(plain) >= shortest else cell
    return cells.map(spellings)


def categories(cells: pd.Series) -> pd.Series:
    """Make text categorical; empty cells are missing."""
    names = [name for name in cells.unique() if name]
    index = pd.Index(sorted(names, key=natural_key if len(names) < 1000 else None), dtype=object)
    return pd.Series(pd.Categorical.from_codes(index.get_indexer(cells), index), cells.index)


def typed(cells: pd.Series, style: Notation) -> pd.Series:
    """Read a column as numbers if that is all it holds, and as categories otherwise."""
    codes, distinct = pd.factorize(cells.to_numpy())
    text = ["" if cell.lower() in UNKNOWN else cell for cell in distinct]
    numbers, bad = parse_cells(text, style)
    only_words = not any(text) and any(cell.lower() not in MISSING for cell in distinct)
    if bad.any() or only_words or any(map(CODE.match, text)):
        return categories(blanked(cells, MISSING))
    is_whole = ((numbers == np.rint(numbers)) & (np.abs(numbers) < 2**53)).all()
    return pd.Series(numbers[codes].astype(np.int64 if is_whole else np.float64), cells.index)


def storable_names(names: Iterable[str]) -> list[str]:
    """Make column names distinct, and free of what HDF5 and Zarr read as a path."""
    result: dict[str, None] = {}
    for position, name in enumerate(names, 1):
        name = re.sub(r"[/\\]", "_", name)
        if not name.strip(".") or name in ("_index", "zarr.json"):
            name = f"column_{position}"
        unique, copy = name, 0
        while unique in result:
            copy += 1
            unique = f"{name}.{copy}"
        result[unique] = None
    return list(result)


def typed_table(table: pd.DataFrame, text: Collection[str] = ()) -> pd.DataFrame:
    """Type the annotations of patients or features. Those named in `text` are never numbers."""
    columns = {
        name: categories(cells) if name in text else typed(cells, Notation())
        for name, (_, cells) in zip(storable_names(table.columns), table.items(), strict=True)
    }
    return pd.DataFrame(columns, index=table.index)


def chromosome(name: str) -> str:
    """Spell a chromosome as ``1`` to ``22``, ``X`` or ``Y``."""
    name = re.sub(r"^chr", "", name, flags=re.I).removesuffix(".0")
    return {"23": "X", "24": "Y", "x": "X", "y": "Y"}.get(name, name)


def with_positions(var: pd.DataFrame) -> pd.DataFrame:
    """Add ``chromosome``, ``start`` and ``end``, where the features have them by other names."""
    named = {key(name): name for name in var}
    found = [
        next((named[k] for k in keys if k in named), None) for keys in (CHROMOSOMES, STARTS, ENDS)
    ]
    if found[0] is None or found[1] is None:
        return var
    # featureCounts lists each exon's position, with semicolons between them.
    return var.assign(
        chromosome=[chromosome(cell.partition(";")[0]) for cell in var[found[0]]],
        start=[cell.partition(";")[0] for cell in var[found[1]]],
        end=[cell.rpartition(";")[2] for cell in var[found[2] or found[1]]],
    )
