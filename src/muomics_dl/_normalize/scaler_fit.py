"""Fitting a scaler: summarise every feature, select some, and fix their scaling."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._data import Matrix
from .._utils.arrays import Array, block_slices
from .batch_correction import DETECTION, Correction, design_matrix
from .batch_correction_fit import fit_correction, model_terms
from .feature_summaries import summarize
from .sample_scale import SampleScale, fit_sample_scale
from .scaler import Scaler
from .selection import select_features
from .settings import Scale, ScalerSettings

_Z_LIMIT = 3.0
_FEW_GAPS = 0.01
_MINMAX_GUARD = 1e-10


class NoUsableFeatureError(ValueError):
    """Every feature of a modality was dropped."""


@dataclass(frozen=True)
class Fit:
    """A scaler, and what fitting it leaves behind."""

    scaler: Scaler
    reasons: pd.Series  # why each feature was dropped; "" if it was selected
    sizes: pd.Series  # each patient's relative library size; empty if the scaler takes none


def fit_scaler(
    values: Matrix,
    settings: ScalerSettings,
    *,
    covariates: pd.DataFrame | None = None,
    exclude: Collection[str] = (),
) -> Fit:
    """Fit a scaler to a modality's values."""
    samples = fit_sample_scale(values, settings)
    sizes = samples.relative_sizes(values)
    read, everyone = samples.reader(values, sizes), slice(None)
    covariates = pd.DataFrame(covariates).reindex(values.patients)
    blocks = (read(run, everyone) for run in block_slices(*values.shape[::-1]))
    correction, design = correction_for(blocks, values.shape[1], covariates, settings)

    def corrected(columns: slice | Array) -> Array:
        block = read(columns, everyone)
        return correction.take(columns).apply(block, design) if design.size else block

    summary, reasons = select_features(
        values, corrected, settings, _least_counted(samples), exclude
    )
    if summary.empty:
        causes = ", ".join(f"{n} {reason}" for reason, n in reasons.value_counts().items())
        raise NoUsableFeatureError(f"Modality {values.name!r} has no usable feature ({causes}).")
    selected = values.features.get_indexer(summary.index)
    correction = correction.take(selected)
    gaps = 1 - summary["n_measured"].to_numpy() / values.shape[0]
    if settings.library and settings.kind != "counts" and gaps.mean() > _FEW_GAPS:
        # A poor sample shows only a scarce feature's high values, so the groups would follow the
        # detection rate. Features without gaps have no such bias, and keep their biology.
        block = read(selected, everyone)
        rates = np.isfinite(block).mean(axis=1)
        covariates[DETECTION] = np.where(rates > 0, rates, np.nan)
        correction, design = correction_for([block.copy()], len(selected), covariates, settings)
        correction.shifts[-1, gaps < np.mean(rates == 0) + _FEW_GAPS] = 0
        summary = pd.DataFrame(summarize(correction.apply(block, design)), summary.index)
    scaler = Scaler(settings, samples, _scaling(summary, settings.scale), correction)
    return Fit(scaler, reasons, pd.Series(sizes, None if sizes is None else values.patients, float))


def correction_for(
    blocks: Iterable[Array], n_features: int, covariates: pd.DataFrame, settings: ScalerSettings
) -> tuple[Correction, Array]:
    """Return the correction, and the design matrix of the patients that it was fitted on."""
    terms = model_terms(covariates, settings) if covariates.size else covariates
    if terms.empty:
        return Correction.none(n_features), np.empty((len(covariates), 0), np.float32)
    design = design_matrix(terms, covariates, covariates.index)
    return fit_correction(blocks, terms, design), design


def _least_counted(samples: SampleScale) -> float:
    """Return what five reads become; features that seldom reach it are mostly noise."""
    settings = samples.settings
    if not (settings.library and (settings.kind == "counts" or settings.floor == 0)):
        return -np.inf
    return float(samples.finish(np.array([2.5 * (settings.prior or 2)], np.float32))[0])


def _scaling(summary: pd.DataFrame, method: Scale) -> pd.DataFrame:
    summary = summary.astype(np.float64)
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
