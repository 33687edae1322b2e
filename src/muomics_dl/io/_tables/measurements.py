"""A table of measurements as it was read, before its ids are interpreted."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..._utils.arrays import Array
from ..._utils.errors import check_choice

MAX_VALUES = 2 * 10**9  # 8 GB as float32, and twice that while it is read


@dataclass(frozen=True)
class TextSettings:
    """What a text file cannot always say about itself."""

    encoding: str = "utf-8-sig"
    decimal: str | None = None

    def __post_init__(self) -> None:
        check_choice("decimal", self.decimal, (None, ".", ","))


@dataclass
class Measurements:
    """Values, with the ids and text annotations of their rows and of their columns."""

    source: str
    values: Array
    rows: pd.DataFrame
    columns: pd.DataFrame
    patient_axis: int | None = None
    kind: str | None = None
    corner: str = ""  # the header's name for the rows' ids

    def ids(self, axis: int) -> list[str]:
        """List the ids of the rows (0) or the columns (1)."""
        return (self.rows, self.columns)[axis].index.tolist()


def notes(ids: Sequence[str], columns: dict[str, Sequence[str]] | None = None) -> pd.DataFrame:
    """Make an axis of a `Measurements`."""
    return pd.DataFrame(columns or {}, index=pd.Index(ids, dtype=object), dtype=object)


def check_size(source: str, n_rows: int, n_columns: int) -> None:
    """Refuse a table that is too large to hold."""
    if n_rows * n_columns > MAX_VALUES:
        raise ValueError(
            f"{source} has at least {n_rows:,} x {n_columns:,} values "
            f"({4e-9 * n_rows * n_columns:.1f} GB), and at most {MAX_VALUES:,} are read into "
            "memory. Filter its features first, or open it as a backed h5ad or h5mu file, which "
            "the tools read in blocks."
        )


def from_long(
    source: str, features: Sequence[str], samples: Sequence[str], values: Array
) -> Measurements:
    """Spread one value a line into features by samples; what is not listed is missing."""
    rows, feature_ids = pd.factorize(np.asarray(features, dtype=object))
    columns, sample_ids = pd.factorize(np.asarray(samples, dtype=object))
    check_size(source, len(feature_ids), len(sample_ids))
    # A feature listed twice for a sample gets a second row, for the usual rule to merge.
    repeat = pd.Series(rows).groupby([rows, columns]).cumcount().to_numpy()
    rows, slots = pd.factorize(rows + repeat * len(feature_ids))
    spread = np.full((len(slots), len(sample_ids)), np.nan, values.dtype)
    spread[rows, columns] = values
    return Measurements(
        source, spread, notes(feature_ids[slots % len(feature_ids)]), notes(sample_ids), 1
    )
