"""Numbers and lists in sentences and in tables."""

from collections.abc import Iterable
from numbers import Integral, Real

import numpy as np
import pandas as pd

from .._utils.text import format_p

_ASSAYS = {
    "rna": "RNA",
    "mrna": "mRNA",
    "mirna": "miRNA",
    "cna": "copy number",
    "cnv": "copy number",
    "rppa": "RPPA",
}


def listed(items: Iterable[object]) -> str:
    """Join items as a sentence does: ``a, b and c``."""
    *first, last = map(str, items)
    return f"{', '.join(first)} and {last}" if first else last


def counted(number: int, noun: str) -> str:
    """Write ``1 patient`` or ``1,097 patients``."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def percent(share: float) -> str:
    """Write a share, never rounding it to all or to none."""
    if np.isnan(share):
        return ""
    return f"{share if share in (0, 1) else np.clip(share, 0.01, 0.99):.0%}"


def p_value(value: float, n_permutations: int | None = None) -> str:
    """Write a p-value for a table."""
    if np.isnan(value):
        return ""
    return format_p(value, n_permutations).removeprefix("= ")


def decimals(values: pd.Series, places: int) -> pd.Series:
    """Write a column of numbers so that their points line up."""
    return values.map(f"{{:.{places}f}}".format, na_action="ignore")


def cell(value: object) -> str:
    """Write any value for a table; numbers get three significant digits."""
    if pd.isna(value):
        return ""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, Integral | Real):
        is_whole = isinstance(value, Integral) or 100 <= abs(float(value)) < 1e9
        return f"{float(value):,.0f}" if is_whole else f"{float(value):.3g}"
    return str(value)


def intervals(table: pd.DataFrame, absent: str) -> list[str]:
    """Write rows of an estimate and its two bounds; `absent` stands for what has no value."""

    def write(value: float) -> str:
        return f"{value:.2f}" if 0.01 <= value < 100 else cell(value) or absent

    written = table.map(write).to_numpy()
    return [mid if mid == absent else f"{mid} ({low} to {high})" for mid, low, high in written]


def plain(name: str) -> str:
    """Write the name of an assay or of a clinical column as a paper would."""
    if name.lower() in _ASSAYS:
        return _ASSAYS[name.lower()]
    words = name.replace("_", " ").strip()
    return words.lower() if words.isupper() and len(words) > 4 else words
