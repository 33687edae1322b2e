"""A fitted correction for batches and continuous factors, which new patients get too."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from .._utils.arrays import Array

DETECTION = "(detection rate)"  # a continuous factor that is read from the values themselves

_Z_LIMIT = 6


@dataclass(frozen=True)
class Correction:
    """Maps ``x`` to ``(x - mean - shift) / spread + mean``, adding shifts and multiplying spreads.

    Attributes
    ----------
    terms
        A row for each `level` of each batch `column`, then one for each continuous factor, whose
        `origin` is the value that gets no shift. A batch's origin is NaN. An estimated factor
        stays within `reach` of its origin.
    shifts, spreads
        Terms by features. A continuous factor's shift is a slope.
    mean
        Each feature's mean. It is empty in format 1, which moved only patients of known batches.
    """

    terms: pd.DataFrame
    shifts: Array
    spreads: Array
    mean: Array

    @classmethod
    def of_offsets(cls, column: object, levels: list[str], offsets: Array) -> Self:
        """Read format 1's offsets, batches by features."""
        terms = pd.DataFrame(
            {
                "column": column,
                "level": pd.Index(levels, dtype=object),
                "origin": np.nan,
                "reach": np.nan,
            }
        )
        return cls(terms, offsets, np.ones_like(offsets), np.empty(0, np.float32))

    @classmethod
    def none(cls, n_features: int) -> Self:
        """Return the correction that changes nothing."""
        return cls.of_offsets(None, [], np.empty((0, n_features), np.float32))

    def take(self, columns: slice | Array) -> Self:
        """Return the correction of some features."""
        mean = self.mean[columns] if len(self.mean) else self.mean
        return replace(
            self, shifts=self.shifts[:, columns], spreads=self.spreads[:, columns], mean=mean
        )

    def apply(self, block: Array, design: Array) -> Array:
        """Correct a block in place, given its patients' rows of the `design_matrix`."""
        if not len(self.terms):
            return block
        design = np.nan_to_num(design)
        block -= design @ self.shifts
        if len(self.mean):
            block -= self.mean
            block /= np.exp(design @ np.log(self.spreads))
            block += self.mean
        return block

    def complete(self, block: Array, design: Array, scale: Array, n_features: int) -> Array:
        """Estimate the unknown entries of a design, each patient's from their profile alone.

        A batch is the one whose shift fits best, if any does; a factor is found by least squares.
        The detection rate is the share measured of all `n_features`, in the block or not.
        """
        unknown = np.isnan(design)
        if not (len(self.mean) and unknown.any()):
            return design
        design, shifts = np.nan_to_num(design), self.shifts / scale
        measured, scores = np.isfinite(block).astype(np.float32), (block - self.mean) / scale
        for name, terms in self.terms.groupby("column", sort=False):
            places = terms.index.to_numpy()
            rows = np.flatnonzero(unknown[:, places[0]])
            left = np.nan_to_num(scores[rows] - design[rows] @ shifts).clip(-_Z_LIMIT, _Z_LIMIT)
            overlap, length = left @ shifts[places].T, measured[rows] @ shifts[places].T ** 2
            if terms["origin"].notna().all():
                found = (overlap / np.maximum(length, 1e-12))[:, 0]
                if name == DETECTION:
                    found = measured[rows].sum(axis=1) / n_features - terms["origin"].item()
                design[rows, places[0]] = found.clip(-terms["reach"].item(), terms["reach"].item())
            else:
                gain = overlap - length / 2
                design[rows, places[gain.argmax(axis=1)]] = gain.max(axis=1) > 0
        return design


def design_matrix(terms: pd.DataFrame, covariates: pd.DataFrame, patients: pd.Index) -> Array:
    """Return patients by terms: 1 for a patient's batch, and factors less their origin.

    All of a column's entries are NaN where its value is not known.
    """
    covariates = covariates.reindex(index=patients, columns=terms["column"].unique())
    design = np.empty((len(patients), len(terms)), np.float32)
    for name, rows in terms.groupby("column", sort=False):
        values = covariates[name]
        if rows["origin"].notna().all():
            design[:, rows.index] = values.to_numpy(np.float64)[:, None] - rows["origin"].to_numpy()
        else:
            members = pd.Index(rows["level"]).get_indexer(values)[:, None] == np.arange(len(rows))
            design[:, rows.index] = np.where(values.isna().to_numpy()[:, None], np.nan, members)
    return design
