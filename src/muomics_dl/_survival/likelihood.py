"""Cox's partial likelihood, with Efron's handling of ties.

lifelines is not used here. It is too slow to refit in every fold of a cross-validation, it stops
more than 1e-4 short of the maximum on some small cohorts, it often gives up when one level has no
events, and its test of proportional hazards is an approximation that R's survival has dropped.
"""

import numpy as np

from .._utils.arrays import Array

# A longer step can land where the likelihood is flat to the last digit.
_LONGEST_STEP = 5


class PartialLikelihood:
    """The likelihood of one design, whose columns should be on comparable scales."""

    def __init__(self, time: Array, event: Array, design: Array) -> None:
        order = np.argsort(-time, kind="stable")
        falling = -time[order]
        self.design = design[order] - design.mean(axis=0)
        self.events = np.flatnonzero(event[order])
        # Patients are in order of falling time, so each risk set is a run from the top.
        self.last_at_risk = np.searchsorted(falling, falling[self.events], side="right") - 1
        _, self.tie_starts, self.tie, self.tie_sizes = np.unique(
            self.last_at_risk, return_index=True, return_inverse=True, return_counts=True
        )
        place_in_tie = np.arange(len(self.events)) - self.tie_starts[self.tie]
        self.share_gone = place_in_tie / self.tie_sizes[self.tie]

    def derivatives(self, beta: Array, weights: Array | float = 1.0) -> tuple[float, Array, Array]:
        """Return the log-likelihood, score and information; `weights` scale each event's part."""
        x, weights = self.design, np.broadcast_to(weights, self.events.shape)
        log_risk = x @ beta
        log_risk -= log_risk.max()
        risk = np.exp(np.maximum(log_risk, -600))  # no risk set may sum to zero
        total = self._risk_set_sums(risk[:, None])[:, 0]
        mean = self._risk_set_sums(risk[:, None] * x) / total[:, None]
        hazard = weights / total
        exposure = np.bincount(self.last_at_risk, hazard, minlength=len(x))[::-1].cumsum()[::-1]
        exposure[self.events] -= np.add.reduceat(hazard * self.share_gone, self.tie_starts)[
            self.tie
        ]
        return (
            float(log_risk[self.events].sum() - np.log(total).sum()),
            weights @ (x[self.events] - mean),
            (x.T * (risk * exposure)) @ x - (mean.T * weights) @ mean,
        )

    def maximize(self, ridge: float = 0) -> tuple[Array, bool]:
        """Return the coefficients, by Newton's method, and whether the likelihood levelled off."""
        beta = np.zeros(self.design.shape[1])
        step, best = np.zeros_like(beta), -np.inf
        for _ in range(100):
            trial = beta + step
            value, score, information = self.derivatives(trial)
            value -= ridge * (trial @ trial) / 2
            if value < best - 1e-12 * abs(best):
                step /= 2
                continue
            beta, best, score = trial, value, score - ridge * trial
            step = np.linalg.lstsq(information + ridge * np.eye(len(beta)), score)[0]
            if abs(score @ step) < 1e-8:
                return beta + step, True
            step /= max(1, np.abs(step).max() / _LONGEST_STEP)
        return beta, False

    def survival_before_events(self) -> Array:
        """Return the Kaplan-Meier curve of all patients, just before each event."""
        surviving = 1 - self.tie_sizes / (self.last_at_risk[self.tie_starts] + 1)
        before = np.cumprod(np.append(1, surviving[::-1]))[:-1]
        return before[::-1][self.tie]

    def _risk_set_sums(self, values: Array) -> Array:
        tied = np.add.reduceat(values[self.events], self.tie_starts)[self.tie]
        return values.cumsum(axis=0)[self.last_at_risk] - self.share_gone[:, None] * tied
