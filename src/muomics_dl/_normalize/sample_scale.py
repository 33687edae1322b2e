"""Making patients comparable: library sizes, logarithms and quantile normalisation.

Each patient is treated against a stored reference, never against the others in the file.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from .._data import Matrix
from .._stats.library_size import tmm_factors, upper_quartile_factors
from .._utils.arrays import Array, block_slices

Library: TypeAlias = Literal["tmm", "upper_quartile", "total"]
Reader: TypeAlias = Callable[[slice | Array, slice], Array]  # from columns and rows to a block

_PRIOR_COUNT = 2.0
_MAX_QUANTILES = 4096


@dataclass(frozen=True)
class SampleScale:
    """The fitted steps that look at a patient's whole profile.

    Attributes
    ----------
    library
        How counts are scaled to counts per million; None for other kinds.
    log
        Whether to take log2, after adding a prior count (or 1, for other kinds).
    reference
        The average profile, by feature name, that library sizes and quantiles are taken over.
    quantiles
        The distribution that every patient is given; empty for none.
    """

    library: Library | None
    log: bool
    reference: pd.Series
    quantiles: Array

    def counts_to_values(self, counts: Array) -> Array:
        """Transform, in place, values that are already at the reference's depth."""
        per_million = np.float32(1e6 / self.reference.sum() if self.library else 1)
        if self.log:
            np.maximum(counts, 0, out=counts)
            counts += _PRIOR_COUNT if self.library else 1
        if self.library:
            counts *= per_million
        return np.log2(counts, out=counts) if self.log else counts

    def reader(self, values: Matrix) -> Reader:
        """Return a function that reads transformed blocks, with NaN for what is not finite."""
        sizes = self._relative_sizes(values) if self.library else None

        def read(columns: slice | Array, rows: slice) -> Array:
            block = values.read(columns, rows)
            block[np.isinf(block)] = np.nan
            if sizes is not None:
                block /= sizes[rows, None]
            return self.counts_to_values(block)

        if not len(self.quantiles):
            return read
        mapped = np.full(values.shape, np.nan, np.float32)
        shared = np.flatnonzero(values.features.isin(self.reference.index))
        for rows in block_slices(*values.shape):
            mapped[rows, shared] = [_impose(self.quantiles, row) for row in read(shared, rows)]
        return lambda columns, rows: mapped[rows][:, columns].copy()

    def _relative_sizes(self, values: Matrix) -> Array:
        """Each library's effective size over the reference's, on the features that both have."""
        reference = self.reference.reindex(values.features).to_numpy()
        shared = reference > 0
        reference = reference[shared]
        sizes = np.full(len(values.patients), np.nan, np.float32)
        for rows, block in values.row_blocks() if shared.any() else ():
            counts = block.compress(shared, axis=1)
            if (counts < 0).any():
                raise ValueError(
                    f"Modality {values.name!r} is treated as counts but has negative values. "
                    f"Give raw counts, or fit with kinds={{{values.name!r}: 'continuous'}}."
                )
            measured = np.isfinite(counts)
            counts[~measured] = 0
            totals = counts.sum(axis=1, dtype=np.float64)
            expected = np.einsum("ij,j->i", measured, reference)
            factors = self._factors(counts, reference)
            # An empty library is an assay that failed.
            np.divide(totals * factors, expected, out=sizes[rows], where=totals > 0)
            for row in np.flatnonzero(~measured.all(axis=1) & (totals > 0)):
                seen = measured[row]
                factor = self._factors(counts[row, seen][None], reference[seen])[0]
                sizes[rows.start + row] *= factor / factors[row]
        return sizes

    def _factors(self, counts: Array, reference: Array) -> Array:
        if self.library == "tmm":
            return tmm_factors(counts, reference)
        if self.library == "total":
            return np.ones(len(counts))
        shares = upper_quartile_factors(counts)
        return np.where(shares < 1, shares / upper_quartile_factors(reference[None]), 1)


def fit_sample_scale(
    values: Matrix, *, library: Library | None, log: bool, quantile: bool
) -> SampleScale:
    """Learn the references from a training cohort."""
    reference = pd.Series([], index=values.features[:0], dtype=np.float64)
    if library:
        reference = _mean_library(values)
    elif quantile:
        reference = pd.Series(1.0, index=values.features)
    scale = SampleScale(library, log, reference, np.empty(0))
    if not quantile:
        return scale
    read = scale.reader(values)
    shared = np.flatnonzero(values.features.isin(reference.index))
    levels = np.linspace(0, 1, min(len(shared), _MAX_QUANTILES))
    total, n_patients = np.zeros(len(levels)), 0
    for rows in block_slices(*values.shape):
        for row in np.sort(read(shared, rows), axis=1):
            if n_seen := np.count_nonzero(~np.isnan(row)):
                total += np.interp(levels, np.linspace(0, 1, n_seen), row[:n_seen])
                n_patients += 1
    return SampleScale(library, log, reference, total / max(1, n_patients))


def looks_unlogged(values: Matrix) -> bool:
    """Say whether non-negative values run into the hundreds, as TPM and intensities do."""
    n_large = n_positive = 0
    for _, block in values.column_blocks():
        block[np.isinf(block)] = np.nan
        if (block < 0).any():
            return False
        n_large += int(np.count_nonzero(block > 100))
        n_positive += int(np.count_nonzero(block > 0))
    return n_large > 0.001 * n_positive + 1


def _mean_library(values: Matrix) -> pd.Series:
    shares, totals = np.zeros(len(values.features)), []
    for _, block in values.row_blocks():
        block[~np.isfinite(block)] = 0
        total = np.abs(block).sum(axis=1, dtype=np.float64)
        shares += np.einsum("i,ij->j", 1 / np.where(total > 0, total, 1), np.abs(block))
        totals.append(total[total > 0])
    depths = np.concatenate(totals)
    if not len(depths):
        raise ValueError(f"Modality {values.name!r} has no counts; leave it out with mods=.")
    return pd.Series(shares * depths.mean() / len(depths), index=values.features)[shares > 0]


def _impose(quantiles: Array, row: Array) -> Array:
    """Give each value the reference's quantile at its mid-rank."""
    ordered = np.sort(row[~np.isnan(row)])
    ranks = (ordered.searchsorted(row, "left") + ordered.searchsorted(row, "right") - 1) / 2
    levels = ranks / max(1, len(ordered) - 1)
    mapped = np.interp(levels, np.linspace(0, 1, len(quantiles)), quantiles)
    return np.where(np.isnan(row), np.nan, mapped)
