"""A table of measurements as it was read, before its ids are interpreted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ..._utils.arrays import Array
from .._decisions import Source

MAX_VALUES = 2 * 10**9  # 8 GB as float32, and twice that while it is read


@dataclass
class Measurements:
    """Values, with the ids and text annotations of their rows and of their columns."""

    source: Source
    values: Array
    rows: pd.DataFrame
    columns: pd.DataFrame
    patient_axis: int | None = None
    kind: str | None = None
    corner: str = ""  # the header's name for the rows' ids
    axis_evidence: str = "the file's format"
    names_only_samples: bool = False  # the format lets nothing else onto the patients' axis
    has_characteristics: bool = False  # its file is a clinical table too
    was_transposed: bool = False
    n_rows_read: int = 0
    # Of mutations. A value i > 0 stands for the ith class from the end, so the largest is worst.
    variant_classes: list[str] = field(default_factory=list)
    uns: dict[str, str] = field(default_factory=dict)

    def ids(self, axis: int) -> list[str]:
        """List the ids of the rows (0) or the columns (1)."""
        return (self.rows, self.columns)[axis].index.tolist()

    def put_patients_in_rows(self) -> None:
        """Transpose the table, if its patients are in columns."""
        if self.patient_axis == 1:
            self.values, self.rows, self.columns = self.values.T, self.columns, self.rows
            self.patient_axis, self.was_transposed = 0, True

    def keep_rows(self, kept: Sequence[bool] | Array) -> None:
        """Drop the other rows."""
        if not np.all(kept):
            self.values, self.rows = self.values[np.asarray(kept)], self.rows[np.asarray(kept)]


def notes(ids: Sequence[str], columns: Mapping[str, Sequence[str]] | None = None) -> pd.DataFrame:
    """Make an axis of `Measurements`."""
    return pd.DataFrame(dict(columns or {}), index=pd.Index(ids, dtype=object), dtype=object)


def as_cells(values: Array) -> Array:
    """Write numbers as the text of an annotation."""
    return np.where(np.isnan(values), "", values.astype(str)).astype(object)


def check_size(source: object, n_rows: int, n_columns: int) -> None:
    """Refuse a table that is too large to hold."""
    if n_rows * n_columns > MAX_VALUES:
        raise ValueError(
            f"{source} has at least {n_rows:,} x {n_columns:,} values "
            f"({4e-9 * n_rows * n_columns:.1f} GB), and at most {MAX_VALUES:,} are read into "
            "memory. Filter its features first, or open it as a backed h5ad or h5mu file, which "
            "the tools read in blocks."
        )
