"""Empirical Bayes moderation of variances (Smyth 2004)."""

import numpy as np
from scipy.special import digamma, polygamma

from .._utils.arrays import Array


def moderate(variances: Array, df: Array, abundance: Array | None = None) -> tuple[Array, float]:
    """Shrink variances towards a prior fitted to them all, which may follow abundance.

    Returns the posterior variances and the prior's degrees of freedom, which may be infinite.
    """
    usable = np.isfinite(variances) & (df > 0)
    if usable.sum() < 2:
        return variances, 0.0
    observed, half_df = variances[usable], df[usable] / 2
    observed = np.maximum(observed, 1e-5 * (np.median(observed) or 1))  # zero has no logarithm
    logs = np.log(observed) - digamma(half_df) + np.log(half_df)
    basis = np.ones((len(df), 1)) if abundance is None else _spline_basis(abundance, usable)
    coefficients, _, rank, _ = np.linalg.lstsq(basis[usable], logs)
    trend = basis @ coefficients
    excess = ((logs - trend[usable]) ** 2).sum() / (len(logs) - rank) - polygamma(1, half_df).mean()
    if excess <= 0:
        return (np.full(len(df), observed.mean()) if abundance is None else np.exp(trend)), np.inf
    prior_df = 2 * _inverse_trigamma(excess)
    prior = np.exp(trend + digamma(prior_df / 2) - np.log(prior_df / 2))
    feature_df = np.where(usable, df, 0)
    pooled = prior_df * prior + feature_df * np.where(usable, variances, 0)
    return pooled / (prior_df + feature_df), prior_df


def total_df(df: Array, prior_df: float) -> Array:
    """Return the degrees of freedom of moderated variances: at most those of all the data."""
    return np.minimum(df + prior_df, np.nansum(df))


def _spline_basis(abundance: Array, usable: Array) -> Array:
    """Span natural cubic splines with as many knots, up to four, as the features can bear."""
    known = abundance[usable]
    size = min(int(np.searchsorted([3, 6, 30], len(known), "right")) + 1, len(np.unique(known)))
    knots = np.unique(np.quantile(known, np.linspace(0, 1, size)))
    cubes = np.maximum(abundance[:, None] - knots, 0) ** 3
    slopes = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    columns = np.column_stack([np.ones(len(abundance)), abundance, slopes[:, :-1] - slopes[:, -1:]])
    return columns[:, : len(knots)]


def _inverse_trigamma(target: float) -> float:
    # Newton's method on 1 / trigamma, which is nearly linear.
    root = 0.5 + 1 / target
    for _ in range(50):
        value = polygamma(1, root)
        step = value * (1 - value / target) / polygamma(2, root)
        root += step
        if abs(step) < 1e-10 * root:
            break
    return float(root)
