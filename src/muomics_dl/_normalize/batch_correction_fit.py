"""Fitting a correction: ComBat (Johnson, Li and Rabinovic 2007), for several columns at once.

The shifts of all batch columns and the slopes of continuous factors are fitted together by least
squares. Each batch's shift and variance are then shrunk towards those of the other features.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from .._utils.arguments import as_list
from .._utils.arrays import Array
from .batch_correction import Correction
from .feature_summaries import without_wild_values
from .settings import ScalerSettings

MIN_BATCH = 5  # the mean of fewer patients is mostly their biology

_MAX_SWEEPS = 50
_TOLERANCE = 1e-3


def model_terms(covariates: pd.DataFrame, settings: ScalerSettings) -> pd.DataFrame:
    """List the `Correction.terms` for the patients in `covariates`."""
    rows = [
        (name, level, np.nan, np.nan)
        for name in as_list(settings.batch)
        if name in covariates
        for level in sorted(covariates[name].dropna().unique())
    ]
    for name, values in covariates.drop(columns=as_list(settings.batch), errors="ignore").items():
        if values.count():
            rows.append((str(name), "", values.mean(), (values - values.mean()).abs().max()))
    terms = pd.DataFrame(rows, columns=["column", "level", "origin", "reach"])
    return terms.astype({"origin": float, "reach": float})


def fit_correction(blocks: Iterable[Array], terms: pd.DataFrame, design: Array) -> Correction:
    """Fit a correction to all patients' values, given for one run of features after another."""
    design, is_batch = np.nan_to_num(design), terms["origin"].isna().to_numpy()
    columns = [rows.index.to_numpy() for _, rows in terms.groupby("column", sort=False)]
    parts = [
        _least_squares(without_wild_values(block), design, columns, is_batch) for block in blocks
    ]
    mean, pooled, shifts, variances, counts = (np.hstack(part) for part in zip(*parts, strict=True))
    spreads, varies = np.ones_like(shifts), pooled > 1e-12 * mean**2 + 1e-30
    for term in np.flatnonzero(is_batch):
        usable = varies & (counts[term] >= MIN_BATCH)
        sd = np.sqrt(pooled[usable])
        shift, variance = _shrink(
            shifts[term, usable] / sd, variances[term, usable], counts[term, usable]
        )
        shifts[term, counts[term] < MIN_BATCH] = 0
        shifts[term, usable], spreads[term, usable] = shift * sd, np.sqrt(variance)
    return Correction(terms, shifts, spreads, mean)


def _least_squares(
    block: Array, design: Array, columns: list[Array], is_batch: Array
) -> tuple[Array, ...]:
    """Return the mean and residual variance, and each term's shift, relative variance and count."""
    measured = np.isfinite(block).astype(np.float32)
    n = np.maximum(measured.sum(axis=0), 1)
    residuals = np.nan_to_num(block)
    mean = (residuals.sum(axis=0, dtype=np.float64) / n).astype(np.float32)
    residuals = (residuals - mean) * measured
    counts = (design**2).T @ measured
    shifts = np.zeros_like(counts)
    # Backfitting: within a column the terms are orthogonal, whatever values are missing.
    for _ in range(_MAX_SWEEPS):
        before = np.einsum("ij,ij->j", residuals, residuals)
        for places in columns:
            step = design[:, places].T @ residuals / np.maximum(counts[places], 1e-12)
            shifts[places] += step
            residuals -= design[:, places] @ step * measured
        after = np.einsum("ij,ij->j", residuals, residuals)
        if len(columns) == 1 or (before - after <= _TOLERANCE**2 * before).mean() > 0.99:
            break
    pooled, variances = after / n, np.ones_like(counts)
    squares = residuals**2 / np.where(pooled > 0, pooled, 1)
    for places in (places for places in columns if is_batch[places[0]]):
        variances[places] = design[:, places].T @ squares / np.maximum(counts[places] - 1, 1)
        # A column nested in this one must not correct the same spread again.
        taken = np.where(counts[places] >= MIN_BATCH, variances[places], 1).clip(min=0.05)
        squares /= 1 + design[:, places] @ (taken - 1)
    return mean, pooled, shifts, variances, counts


def _shrink(shifts: Array, variances: Array, n: Array) -> tuple[Array, Array]:
    """Return one batch's posterior shifts and variances, under normal and inverse gamma priors."""
    if len(shifts) < 3 or not (variances.var() > 0 and shifts.var() > 0):
        return shifts, np.ones_like(variances)
    prior_mean, prior_variance = shifts.mean(), shifts.var()
    typical = variances.mean()
    shape = 2 + typical**2 / variances.var(ddof=1)
    rate = typical * (shape - 1)
    posterior = variances
    for _ in range(_MAX_SWEEPS):
        weight = prior_variance * n
        shrunk = (weight * shifts + posterior * prior_mean) / (weight + posterior)
        squares = (n - 1) * variances + n * (shifts - shrunk) ** 2
        previous, posterior = posterior, (squares / 2 + rate) / (n / 2 + shape - 1)
        if np.abs(posterior / np.maximum(previous, 1e-12) - 1).max() < _TOLERANCE / 10:
            break
    return shrunk, posterior
