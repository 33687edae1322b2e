"""The log-rank test, for thousands of labellings at once.

lifelines takes one labelling a call, which would make the permutation test last minutes. The
observed statistic comes from the same code, so that it ties exactly with its own permutations.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc

from .._stats.permutation import count_by_group, permutation_p
from .._utils.arrays import Array
from .._utils.seeds import stream
from .outcomes import labelled_outcomes


@dataclass(frozen=True)
class Logrank:
    """A log-rank test. The p-values are NaN if no two groups were at risk at any event."""

    statistic: float
    df: int
    p_value: float
    p_permutation: float
    expected: Array  # events in each group, were all alike


def logrank(
    time: ArrayLike, event: ArrayLike, labels: ArrayLike, *, n_permutations: int = 0, seed: int = 0
) -> Logrank:
    """Test whether groups differ in survival, leaving out those who lack a label or an outcome."""
    times, events, groups = labelled_outcomes(time, event, labels)
    return logrank_of_labels(
        times, events, groups.cat.codes.to_numpy(), n_permutations=n_permutations, seed=seed
    )


def logrank_of_labels(
    time: Array, event: Array, labels: Array, *, n_permutations: int, seed: int
) -> Logrank:
    """Test groups numbered from 0, on outcomes that have been checked."""
    order = np.lexsort((event, time))
    labels = labels[order].astype(np.intp)
    risk_sets = _RiskSets(time[order], event[order], int(labels.max()) + 1)
    _, expected, variance = risk_sets.moments(labels[None])
    df = int(np.linalg.matrix_rank(variance[0], tol=1e-8 * max(1, variance.max()), hermitian=True))
    if df == 0:
        return Logrank(np.nan, 0, np.nan, np.nan, expected[0])
    statistic = float(risk_sets.chi_square(labels[None])[0])
    p_permutation = np.nan
    if n_permutations:
        p_permutation = permutation_p(
            risk_sets.chi_square, labels, n_permutations=n_permutations, rng=stream(seed, "logrank")
        )
    return Logrank(statistic, df, float(chdtrc(df, statistic)), p_permutation, expected[0])


class _RiskSets:
    """What no labelling changes: who is at risk at each event time, from the last to the first."""

    def __init__(self, time: Array, event: Array, n_groups: int) -> None:
        event_times, deaths = np.unique(time[event], return_counts=True)
        deaths = deaths[::-1]
        self.n_groups = n_groups
        self.n_times = len(event_times)
        self.events = np.flatnonzero(event)
        # Those censored before the first event get a bin past the end, which is never read.
        self.entry = self.n_times - np.searchsorted(event_times, time, side="right")
        at_risk = np.bincount(self.entry).cumsum()[: self.n_times].astype(np.float64)
        self.hazard = deaths / at_risk
        self.spread = self.hazard * (at_risk - deaths) / np.maximum(at_risk - 1, 1)
        self.overlap = self.spread / at_risk

    def moments(self, labels: Array) -> tuple[Array, Array, Array]:
        """Return each labelling's observed and expected events, and their covariance."""
        entering = count_by_group(labels, self.n_groups, self.entry, self.n_times + 1)
        at_risk = entering[..., :-1].cumsum(axis=2).astype(np.float64)
        observed = count_by_group(labels[:, self.events], self.n_groups, np.zeros(1, np.intp), 1)
        variance = -(at_risk * self.overlap) @ at_risk.swapaxes(1, 2)
        diagonal = np.arange(self.n_groups)
        variance[:, diagonal, diagonal] += at_risk @ self.spread
        return observed[..., 0], at_risk @ self.hazard, variance

    def chi_square(self, labels: Array) -> Array:
        """Return each labelling's statistic."""
        observed, expected, variance = self.moments(labels)
        excess = (observed - expected)[:, 1:]
        # A group that is never at risk has no variance and no excess; the ridge lets it add 0.
        variance = variance[:, 1:, 1:] + 1e-11 * np.eye(self.n_groups - 1)
        return (excess * np.linalg.solve(variance, excess[..., None])[..., 0]).sum(axis=1)
