"""Fitting a scaler: summarise every feature, select some, and fix their scaling."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from .._data import Matrix
from .._utils.arrays import Array, block_slices
from .feature_summaries import MIN_BATCH, batch_offsets, column_hashes, summarize
from .sample_scale import Reader, SampleScale, fit_sample_scale
from .scaler import Scaler, batch_codes
from .settings import Scale, ScalerSettings

_Z_LIMIT = 3.0
_MIN_COUNT = 5.0  # at the average depth, in at least 5% of the patients
_MINMAX_GUARD = 1e-10


class NoUsableFeatureError(ValueError):
    """Every feature of a modality was dropped."""


@dataclass(frozen=True)
class Fit:
    """A scaler, and what fitting it leaves behind."""

    scaler: Scaler
    reasons: pd.Series  # why each feature was dropped; "" if it was selected
    values: Matrix  # what it was fitted on
    read: Reader  # of those values, with their library sizes already computed


def fit_scaler(
    values: Matrix,
    settings: ScalerSettings,
    *,
    batches: pd.Series | None = None,
    exclude: Collection[str] = (),
) -> Fit:
    """Fit a scaler to a modality's values."""
    samples = fit_sample_scale(
        values, library=settings.library, log=settings.log, quantile=settings.quantile
    )
    read = samples.reader(values)
    known = _large_batches(batches, values.patients)
    codes = batch_codes(known, batches, values.patients)

    def corrected(columns: slice | Array) -> tuple[Array, Array]:
        block = read(columns, slice(None))
        if not len(known):
            return block, np.empty((0, block.shape[1]), np.float32)
        offsets = batch_offsets(block, codes, len(known))
        block[codes >= 0] -= offsets[codes[codes >= 0]]
        return block, offsets

    parts, measured = [], np.zeros(len(values.patients), bool)
    for columns in block_slices(len(values.features), len(values.patients)):
        block, _ = corrected(columns)
        measured |= ~np.isnan(block).all(axis=1)
        parts.append(pd.DataFrame({**summarize(block), "hash": column_hashes(block)}))
    summary = pd.concat(parts).set_axis(values.features)
    reasons = _reasons_to_drop(summary, settings, samples, int(measured.sum()), exclude)
    selected = reasons.index[reasons == ""].sort_values()
    if not len(selected):
        causes = ", ".join(f"{n} {reason}" for reason, n in reasons.value_counts().items())
        raise NoUsableFeatureError(f"Modality {values.name!r} has no usable feature ({causes}).")
    offsets = np.empty((0, len(selected)), np.float32)
    if len(known):
        positions = values.features.get_indexer(selected)
        runs = block_slices(len(positions), len(values.patients))
        offsets = np.hstack([corrected(positions[run])[1] for run in runs])
    fitted = _scaling(summary.loc[selected], settings.scale)
    scaler = Scaler(settings, samples, fitted, pd.DataFrame(offsets, known, selected))
    return Fit(scaler, reasons, values, read)


def refit_scaler(scaler: Scaler, values: Matrix, batches: pd.Series | None = None) -> Scaler:
    """Fit the same features' scaling on another cohort.

    A feature that the cohort lacks keeps its old values, and reads as missing.
    """
    keep_all = replace(
        scaler.settings, n_features=None, max_missing=1.0, deduplicate=False, drop_constant=False
    )
    others = values.features.difference(scaler.features)
    fresh = fit_scaler(values, keep_all, batches=batches, exclude=others).scaler
    fitted = fresh.fitted.combine_first(scaler.fitted).loc[scaler.features, scaler.fitted.columns]
    offsets = fresh.batch_offsets.reindex(columns=scaler.features, fill_value=0.0)
    return Scaler(scaler.settings, fresh.samples, fitted, offsets)


def _large_batches(batches: pd.Series | None, patients: pd.Index) -> pd.Index:
    if batches is None:
        return pd.Index([], dtype=object)
    sizes = batches.reindex(patients).astype(object).value_counts()
    return pd.Index(sorted(sizes.index[sizes >= MIN_BATCH]), dtype=object)


def _reasons_to_drop(
    summary: pd.DataFrame,
    settings: ScalerSettings,
    samples: SampleScale,
    n_patients: int,
    exclude: Collection[str],
) -> pd.Series:
    reasons = pd.Series("", index=summary.index, dtype=object)

    def drop(reason: str, features: pd.Series | Array) -> None:
        reasons[(reasons == "").to_numpy() & np.asarray(features)] = reason

    drop("excluded", summary.index.isin(exclude))
    needed = max(1.0, (1 - settings.max_missing) * n_patients)
    drop("missing", summary["n_measured"] < needed)
    if settings.drop_constant:
        # float32 rounding can leave a trace of variance in a constant.
        drop("constant", summary["robust_sd"] <= 1e-6 * summary["robust_mean"].abs())
        if settings.library:
            floor = samples.counts_to_values(np.array([_MIN_COUNT], np.float32))[0]
            scarce = summary["inner_high"] < floor
            drop("low count", scarce & (~scarce).any())
    # Ties go by name, so that the order of the features changes nothing.
    ranked = (
        summary[reasons == ""].sort_index().sort_values("robust_sd", ascending=False, kind="stable")
    )
    if settings.deduplicate:
        repeated = ranked["hash"].duplicated()
        drop("duplicate", summary.index.isin(ranked.index[repeated]))
        ranked = ranked[~repeated]
    drop("low variability", ~summary.index.isin(ranked.index[: settings.n_features]))
    return reasons


def _scaling(summary: pd.DataFrame, method: Scale) -> pd.DataFrame:
    summary = summary.drop(columns="hash").astype(np.float64)
    if method == "zscore":
        center, scale = summary["robust_mean"], summary["robust_sd"].replace(0, 1)
        lower, upper, fill = -_Z_LIMIT, _Z_LIMIT, 0.0
    elif method == "minmax":
        center, scale = summary["minimum"], summary["maximum"] - summary["minimum"] + _MINMAX_GUARD
        lower, upper, fill = 0.0, 1.0, ((summary["mean"] - center) / scale).clip(0, 1)
    else:
        center, scale, fill = 0.0, 1.0, summary["mean"]
        is_unit = summary["minimum"].min() >= 0 and summary["maximum"].max() <= 1
        limit = float(np.finfo(np.float32).max)
        lower, upper = (0.0, 1.0) if is_unit else (-limit, limit)
    fitted = {"center": center, "scale": scale, "lower": lower, "upper": upper, "fill": fill}
    return pd.DataFrame(fitted, index=summary.index).astype(np.float32)
