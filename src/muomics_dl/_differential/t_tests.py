"""t-tests. Each returns the difference in means, t and the p-value, each groups by features."""

import numpy as np
from scipy.special import stdtr

from .._stats.columnwise import map_columns
from .._stats.linear import Contrasts, adjusted_products
from .._utils.arrays import Array
from .shrinkage import moderate, total_df


def side_moments(values: Array, members: Array) -> Array:
    """Return the count, mean and variance of what is not NaN: each (in, out), groups, features."""
    sides = np.array([members.T, 1 - members.T])

    def moments(block: Array) -> Array:
        present = ~np.isnan(block)
        origin = np.fmin.reduce(block, axis=0)  # keeps the sums of squares from cancelling
        shifted = np.where(present, block - origin, 0)
        n = sides @ present.astype(float)
        with np.errstate(divide="ignore", invalid="ignore"):
            mean = sides @ shifted / n
            variance = np.maximum(sides @ shifted**2 - n * mean**2, 0) / (n - 1)
        return np.array([n, mean + origin, variance])

    return map_columns(moments, values)


def welch(values: Array, contrasts: Contrasts) -> Array:
    """Test without assuming equal variances."""
    n, mean, variance = side_moments(values, contrasts.members)
    effect = mean[0] - mean[1]
    with np.errstate(divide="ignore", invalid="ignore"):
        errors = variance / n
        t = effect / np.sqrt(errors.sum(axis=0))
        df = errors.sum(axis=0) ** 2 / (errors**2 / (n - 1)).sum(axis=0)
    return np.array([effect, t, 2 * stdtr(df, -np.abs(t))])


def moderated(values: Array, contrasts: Contrasts, abundance: Array | None = None) -> Array:
    """Test with variances shrunk towards those of the other features, as limma does."""
    xy, xx, yy, df = map_columns(lambda block: adjusted_products(block, contrasts), values)
    effect, df = xy / xx, np.maximum(df - 1, 0)
    t, p_value = np.empty((2, *effect.shape))
    with np.errstate(divide="ignore", invalid="ignore"):
        for group, residual in enumerate(np.maximum(yy - effect * xy, 0) / df):
            variance, prior_df = moderate(residual, df[group], abundance)
            t[group] = effect[group] / np.sqrt(variance / xx[group])
            p_value[group] = 2 * stdtr(total_df(df[group], prior_df), -np.abs(t[group]))
    return np.array([effect, t, p_value])


def moderated_with_trend(log_cpm: Array, contrasts: Contrasts) -> Array:
    """Test logged counts, which vary more where they are low."""
    return moderated(log_cpm, contrasts, np.nanmean(log_cpm, axis=0))
