"""A second opinion, from ranks, that no p-value may undercut.

The larger of two p-values is valid if either is. A test on ranks is valid whatever the outliers,
so the first test only has to be powerful.
"""

import numpy as np

from .._stats.linear import Contrasts
from .._utils.arrays import Array
from .ranks import normal_scores_test
from .t_tests import moderated_with_trend

_FDR = 0.05


def ranks_suffice(contrasts: Contrasts, n_features: int) -> Array:
    """Say for each group whether, by its ranks, one perfect marker alone would be a discovery."""
    complete = np.zeros((len(contrasts.members), 1), bool)
    best = [_best_p_values(member[:, None], complete)[0] for member in contrasts.members.T]
    return np.array(best) * n_features <= _FDR


def guarded(
    p_value: Array, effect: Array, values: Array, contrasts: Contrasts, *, of_counts: bool
) -> Array:
    """Raise p-values, groups by features. With `of_counts`, the values are log CPM."""
    few = ~ranks_suffice(contrasts, values.shape[1])
    direction, by_ranks = normal_scores_test(values, contrasts)
    by_ranks = _if_agreeing(by_ranks, direction, effect)
    # With few patients the ranks run out before the evidence does. A feature that separates the
    # groups perfectly is then not held back, nor is any where covariates use up the ranks.
    floor = by_ranks.copy()
    for group in np.flatnonzero(few):
        member = contrasts.members[:, [group]]
        floor[group] -= 1 if contrasts.covariates.size else _best_p_values(member, np.isnan(values))
    if of_counts and few.any():  # what the ranks let pass must then stand on the log scale
        direction, _, by_logs = moderated_with_trend(values, contrasts)
        floor = np.clip(_if_agreeing(by_logs, direction, effect), floor, by_ranks)
    return np.maximum(p_value, floor)


def _best_p_values(member: Array, missing: Array) -> Array:
    """Return what the ranks would say of perfect markers with these values missing."""
    missing = missing if missing.any() else missing[:, :1]
    perfect = np.where(missing, np.nan, member + np.linspace(0, 0.5, len(member))[:, None])
    return normal_scores_test(perfect, Contrasts(member, member[:, :0]))[1, 0]


def _if_agreeing(p_value: Array, direction: Array, effect: Array) -> Array:
    return np.where(direction * effect > 0, p_value, 1)
