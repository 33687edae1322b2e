"""From filtered counts to fold changes and p-values."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, stdtr

from ..._utils.arrays import Array
from ..shrinkage import moderate, total_df
from .dispersion import adjusted_profile_curves, conditional_curves, estimate
from .exact import exact_test
from .glm import CountModel, quasi_dispersions

_PRIOR_COUNT = 0.125  # keeps the fold change against a group of zeros finite
_POISSON = 1e-8


@dataclass(frozen=True)
class CountFit:
    """Each group but the first, against the first."""

    tests: Array  # log2 fold change, signed statistic, p-value: each groups by features
    features: dict[str, Array]  # abundance and dispersions
    prior_df: float


def compare_counts(
    counts: Array,
    groups: Array,
    covariates: Array,
    libraries: Array,
    *,
    method: str,
    dispersion: str,
) -> CountFit:
    """Run the ``"exact"``, ``"lrt"`` or ``"ql"`` test. `groups` are labels from 0, the baseline."""
    n_groups = groups.max() + 1
    model = CountModel.pool(
        counts, np.column_stack([np.eye(n_groups)[groups], covariates]), libraries
    )
    if method == "exact":
        estimates = estimate(conditional_curves(counts, model, groups, libraries), model)
    else:
        estimates = estimate(adjusted_profile_curves(counts, model), model)
    features = {
        "log_cpm": estimates.log_cpm,
        "common": np.full(counts.shape[1], estimates.common),
        "trended": estimates.trended,
    }
    prior_df = np.nan
    if dispersion == "gene":
        features["gene"], prior_df = estimates.shrunken(counts, model)
    used = features[dispersion]

    if method == "exact":
        pairs = [_exact(counts, groups, group, libraries, used) for group in range(1, n_groups)]
        return CountFit(np.stack(pairs, axis=1), features, prior_df)

    log2_fc, ratios = _log2_fold_changes(model, n_groups, used), _ratios(model, n_groups, used)
    if method == "lrt":
        statistic = np.sqrt(ratios)
        p_value = 2 * ndtr(-statistic)
    else:
        variances, df, coefficients = quasi_dispersions(counts, model, used)
        features["quasi"], prior_df = moderate(variances, df, estimates.log_cpm)
        with np.errstate(divide="ignore", invalid="ignore"):
            statistic = np.sqrt(ratios / features["quasi"])
        p_value = 2 * stdtr(total_df(df, prior_df), -statistic)
        # A fitted variance below the Poisson's is not believable, nor is a p-value below its.
        low = features["quasi"] * (1 + used * model.means(coefficients).min(axis=0)) < 1
        poisson = _ratios(model.with_totals(model.totals[:, low]), n_groups, _POISSON)
        p_value[:, low] = np.maximum(p_value[:, low], 2 * ndtr(-np.sqrt(poisson)))
    return CountFit(np.array([log2_fc, np.sign(log2_fc) * statistic, p_value]), features, prior_df)


def _log2_fold_changes(model: CountModel, n_groups: int, dispersion: Array) -> Array:
    coefficients = model.with_prior_count(_PRIOR_COUNT).fit(dispersion)
    return (coefficients[1:n_groups] - coefficients[0]) / np.log(2)


def _ratios(model: CountModel, n_groups: int, dispersion: Array | float) -> Array:
    """Return the likelihood ratio statistic for merging each group with the baseline."""
    full, ratios = model.maximum(dispersion), []
    for group in range(1, n_groups):
        merged = np.delete(model.design, group, axis=1)
        merged[:, 0] += model.design[:, group]
        ratios.append(2 * (full - model.with_design(merged).maximum(dispersion)))
    return np.maximum(ratios, 0)


def _exact(counts: Array, groups: Array, group: int, libraries: Array, dispersion: Array) -> Array:
    pair = np.isin(groups, [0, group])
    if not pair.all():
        counts, libraries = counts[pair], libraries[pair]
    member = groups[pair] > 0
    model = CountModel.pool(counts, np.column_stack([~member, member]).astype(float), libraries)
    rates = np.exp(model.without_design().fit(dispersion))
    p_value = exact_test(counts, member, libraries, rates, dispersion)
    no_statistic = np.full_like(p_value, np.nan)
    return np.array([_log2_fold_changes(model, 2, dispersion)[0], no_statistic, p_value])
