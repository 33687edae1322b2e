"""Making patients comparable: library sizes, logarithms and quantile normalisation.

Each patient is treated against a stored reference, never against the others in the file.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd

from .._data import Matrix
from .._stats.library_size import tmm_factors, upper_quartile_factors
from .._utils.arrays import Array, block_slices
from .settings import ScalerSettings

Reader: TypeAlias = Callable[[slice | Array, slice], Array]  # from columns and rows to a block

_MAX_QUANTILES = 4096
_USUALLY_MEASURED = 0.98
_MAX_NEGATIVE_SHARE = 0.25  # a sample with more is on another scale than counts


@dataclass(frozen=True)
class SampleScale:
    """The fitted steps that look at a patient's whole profile.

    Attributes
    ----------
    settings
        Which steps there are.
    reference
        The average profile, by feature name, that library sizes and quantiles are taken over.
    quantiles
        The distribution that every patient is given; empty for none.
    """

    settings: ScalerSettings
    reference: pd.Series
    quantiles: Array

    def reader(self, values: Matrix, sizes: Array | None = None) -> Reader:
        """Return a function that reads transformed blocks, with NaN for what is not finite.

        `sizes` are the `relative_sizes` of the values, where the caller has them already.
        """
        settings = self.settings
        sizes = self.relative_sizes(values) if sizes is None else sizes

        def read(columns: slice | Array, rows: slice) -> Array:
            block = _measured(values.read(columns, rows), settings)
            if settings.is_logged and settings.floor is None:
                return (
                    block
                    if sizes is None
                    else np.subtract(block, np.log2(sizes[rows, None]), out=block)
                )
            if sizes is None:
                return self.finish(_abundances(block, settings)) if settings.log else block
            block = _abundances(block, settings)
            block /= sizes[rows, None]
            return self.finish(block)

        if not len(self.quantiles):
            return read
        mapped = np.full(values.shape, np.nan, np.float32)
        shared = np.flatnonzero(values.features.isin(self.reference.index))
        for rows in block_slices(*values.shape):
            mapped[rows, shared] = [_impose(self.quantiles, row) for row in read(shared, rows)]
        return lambda columns, rows: mapped[rows][:, columns].copy()

    def finish(self, abundances: Array) -> Array:
        """Transform, in place, unlogged values that are already at the reference's depth."""
        settings = self.settings
        takes_log = settings.log or settings.is_logged
        if takes_log:
            abundances += (
                (2 if settings.library else 1) if settings.prior is None else settings.prior
            )
        if settings.library and settings.kind == "counts":
            abundances *= np.float32(1e6 / self.reference.sum())
        return np.log2(abundances, out=abundances) if takes_log else abundances

    def relative_sizes(self, values: Matrix) -> Array | None:
        """Return each library's effective size over the reference's, on features that both have.

        It is NaN for an empty library, which is an assay that failed, and for one on another scale.
        """
        if not self.settings.library:
            return None
        settings, reference = self.settings, self.reference.reindex(values.features).to_numpy()
        shared = np.flatnonzero(reference > 0)
        limit = settings.size_features or len(shared)
        if settings.library == "tmm" and len(shared) > limit:
            # Evenly along the more abundant half, and so whatever the order of the features.
            hashes = pd.util.hash_array(values.features[shared].to_numpy(), categorize=False)
            ranked = shared[np.lexsort((hashes, -reference[shared]))]
            last = max(len(ranked) // 2, limit) - 1
            shared = np.sort(ranked[np.linspace(0, last, limit).astype(int)])
        sizes = np.full(len(values.patients), np.nan, np.float32)
        for rows in block_slices(len(sizes), len(shared)) if len(shared) else ():
            block = _measured(values.read(shared, rows), settings)
            is_foreign = (block < 0).mean(axis=1) > _MAX_NEGATIVE_SHARE
            found = self._sizes(_abundances(block, settings), reference[shared])
            usable = (found > 0) & (found < np.finfo(np.float32).max)
            sizes[rows] = np.where(
                usable & ~(is_foreign & (settings.kind == "counts")), found, np.nan
            )
        return sizes

    def _sizes(self, counts: Array, reference: Array) -> Array:
        measured = np.isfinite(counts)
        complete, sizes = measured.all(axis=1), np.zeros(len(counts))
        sizes[complete] = self._complete_sizes(counts[complete], reference)
        for row in np.flatnonzero(~complete & measured.any(axis=1)):
            seen = measured[row]
            sizes[row] = self._complete_sizes(counts[row, seen][None], reference[seen])[0]
        return sizes

    def _complete_sizes(self, counts: Array, reference: Array) -> Array:
        sizes = counts.sum(axis=1, dtype=np.float64) / reference.sum()
        if self.settings.library == "tmm":
            if self.settings.size_features:  # TMM's weights must not depend on the unit
                counts = counts / np.where(sizes > 0, sizes, 1)[:, None]
            return sizes * tmm_factors(counts, reference)
        if self.settings.library == "total":
            return sizes
        shares = upper_quartile_factors(counts)
        return sizes * np.where(shares < 1, shares / upper_quartile_factors(reference[None]), 1)


def fit_sample_scale(values: Matrix, settings: ScalerSettings) -> SampleScale:
    """Learn the references from a training cohort."""
    reference = pd.Series([], index=values.features[:0], dtype=np.float64)
    if settings.library:
        reference = _mean_library(values, settings)
    elif settings.quantile:
        reference = pd.Series(1.0, index=values.features)
    scale = SampleScale(settings, reference, np.empty(0))
    if not settings.quantile:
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
    return SampleScale(settings, reference, total / max(1, n_patients))


def _measured(block: Array, settings: ScalerSettings) -> Array:
    """Blank, in place, what is no measurement."""
    gaps = np.isinf(block)
    if settings.zeros_missing:
        gaps |= block == 0 if settings.is_logged else block <= 0
    if gaps.any():
        block[gaps] = np.nan
    return block


def _abundances(block: Array, settings: ScalerSettings) -> Array:
    """Turn stored values, in place, into unlogged amounts above the floor."""
    floor = settings.floor
    if settings.is_logged:
        np.exp2(np.minimum(block, 100, out=block), out=block)
        floor = None if floor is None else np.exp2(np.float32(floor))
    if floor:
        block -= floor
    return np.maximum(block, 0, out=block)


def _mean_library(values: Matrix, settings: ScalerSettings) -> pd.Series:
    """Average each feature's share of a library, and return it at the average depth."""
    shares, n_measured, depths = np.zeros(values.shape[1]), np.zeros(values.shape[1]), []
    for _, block in values.row_blocks():
        block = _abundances(_measured(block, settings), settings)
        gaps = np.isnan(block)
        if has_gaps := gaps.any():
            block[gaps] = 0
        totals = block.sum(axis=1, dtype=np.float64)  # in float32, the features' order would show
        filled = totals > 0
        weights = np.divide(1, totals, out=np.zeros_like(totals), where=filled)
        shares += np.einsum("i,ij->j", weights, block)
        n_measured += filled.sum() - (gaps[filled].sum(axis=0) if has_gaps else 0)
        depths.extend(totals[filled].tolist())
    if not depths:
        raise ValueError(f"Modality {values.name!r} has no counts; leave it out with mods=.")
    mean = pd.Series(shares * np.mean(depths) / np.maximum(n_measured, 1), index=values.features)
    if settings.kind == "counts":
        return mean[shares > 0]
    # Near the limit of detection a poor sample shows only its high values, and would seem large.
    usual = min(_USUALLY_MEASURED * len(depths), np.quantile(n_measured, 0.75))
    return mean[(shares > 0) & (n_measured >= usual)]


def _impose(quantiles: Array, row: Array) -> Array:
    """Give each value the reference's quantile at its mid-rank."""
    ordered = np.sort(row[~np.isnan(row)])
    ranks = (ordered.searchsorted(row, "left") + ordered.searchsorted(row, "right") - 1) / 2
    levels = ranks / max(1, len(ordered) - 1)
    mapped = np.interp(levels, np.linspace(0, 1, len(quantiles)), quantiles)
    return np.where(np.isnan(row), np.nan, mapped)
