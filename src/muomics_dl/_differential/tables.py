"""Tests on tables of two by two, for mutations and for gene sets."""

import numpy as np
from scipy.special import expit, gammaln

from .._stats.columnwise import map_columns
from .._stats.linear import Contrasts
from .._utils.arrays import Array

_RIDGE = 1e-3


def hypergeometric(total: int, marked: int, drawn: int) -> Array:
    """Return the chances of 0, 1, ... `min(marked, drawn)` marked items among those drawn.

    ``scipy.stats.hypergeom`` is ten times slower for a cohort, and hundreds for a genome.
    """
    hits = np.arange(min(marked, drawn) + 1)
    cells = np.array([hits, marked - hits, drawn - hits, total - marked - drawn + hits])
    logs = -gammaln(cells + 1).sum(axis=0)  # a negative cell is impossible, and gives -inf
    chances = np.exp(logs - logs.max())
    return chances / chances.sum()


def fisher(values: Array, contrasts: Contrasts) -> Array:
    """Return the log2 odds ratio, the group's excess of carriers and the two-sided p-value.

    Each is groups by features. With covariates, see `_propensity_test`.
    """
    present, carried = ~np.isnan(values), values > 0
    members = contrasts.members.T
    total, marked, drawn, hits = np.broadcast_arrays(
        present.sum(axis=0), carried.sum(axis=0), members @ present, members @ carried
    )
    if contrasts.covariates.size:
        tests = [_propensity_test(values, member, contrasts.covariates) for member in members]
        return np.stack(tests, axis=1)
    cells = np.array([hits, total - marked - drawn + hits, marked - hits, drawn - hits])
    logs = np.log2(cells + 0.5)  # Haldane's correction keeps an empty cell's ratio finite
    margins, which = np.unique(
        np.array([total, marked, drawn], dtype=int).reshape(3, -1), axis=1, return_inverse=True
    )
    by_margins = [_two_sided(hypergeometric(*margin)) for margin in margins.T]
    starts = np.cumsum([0, *map(len, by_margins)])[which.reshape(hits.shape)]
    p_value = np.concatenate(by_margins)[starts + hits.astype(int)]
    excess = hits - marked * drawn / np.maximum(total, 1)
    return np.array([logs[0] + logs[1] - logs[2] - logs[3], excess, p_value])


def _two_sided(chances: Array) -> Array:
    """Sum, for each outcome, the chances of those that are no more likely."""
    ordered = np.sort(chances)
    last = ordered.searchsorted(chances * (1 + 1e-7), "right") - 1
    return np.minimum(ordered.cumsum()[last], 1)


def _propensity_test(values: Array, member: Array, covariates: Array) -> Array:
    """Count the members among a feature's carriers, against what their covariates predict.

    Given each patient's chance of being a member, that count has a known distribution however
    rare the mutation, where a logistic regression on the mutation would break down.
    """
    chances = _logistic_fit(member, covariates)
    # The rarer state carries the information, and is least affected by having fitted the chances.
    flipped = (values > 0).sum(axis=0) > (values == 0).sum(axis=0)
    rare = np.where(flipped, values == 0, values > 0)

    def tails(block: Array, hits: Array) -> Array:
        distribution = np.zeros((block.shape[1], block.sum(axis=0).max() + 1))
        distribution[:, 0] = 1
        for chance, carried in zip(chances, block, strict=True):
            before = distribution[carried]
            after = before * (1 - chance)
            after[:, 1:] += before[:, :-1] * chance
            distribution[carried] = after
        beyond = np.arange(distribution.shape[1]) - hits[:, None]
        return np.minimum(
            *(distribution.sum(axis=1, where=side) for side in (beyond <= 0, beyond >= 0))
        )

    hits, expected, carriers = member @ rare, chances @ rare, rare.sum(axis=0)
    odds = (hits + 0.5) / (carriers - hits + 0.5) * (carriers - expected + 0.5) / (expected + 0.5)
    sign = np.where(flipped, -1, 1)
    p_value = np.minimum(2 * map_columns(tails, rare, hits, height=64), 1)
    return np.array([sign * np.log2(odds), sign * (hits - expected), p_value])


def _logistic_fit(outcome: Array, covariates: Array) -> Array:
    """Return fitted chances. A slight ridge keeps them finite where a level has one outcome."""
    design = np.column_stack([np.ones(len(outcome)), covariates])
    coefficients = np.zeros(design.shape[1])
    for _ in range(100):
        chances = expit(design @ coefficients)
        information = design.T * (chances * (1 - chances)) @ design + _RIDGE * np.eye(
            design.shape[1]
        )
        step = np.linalg.solve(information, design.T @ (outcome - chances) - _RIDGE * coefficients)
        reach = np.abs(design @ step).max()
        coefficients += step / max(1, reach / 2)
        if reach < 1e-8:
            break
    return chances
