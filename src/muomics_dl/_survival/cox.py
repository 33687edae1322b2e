"""Cox models: hazard ratios, what cannot be estimated and why, and proportional hazards."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import chdtrc, ndtri

from .._utils.arrays import Array
from .design import Term, independent_columns, make_term, stack
from .likelihood import PartialLikelihood
from .outcomes import labelled_outcomes

Z_95 = float(ndtri(0.975))
RATIO_COLUMNS = ("hazard_ratio", "lower", "upper", "log_hazard_ratio", "se", "p_value", "note")

# At a true maximum Newton's next step is nil; on the way to infinity it stays near 1.
_RUNAWAY_STEP = 0.01


class NotEstimableError(ValueError):
    """A Cox model has no meaningful fit; the message names the cause."""


def hazard_ratios(
    time: ArrayLike, event: ArrayLike, labels: ArrayLike, *, reference: str | None = None
) -> pd.DataFrame:
    """Return each group's hazard ratio to the reference: by default the first group with events.

    Patients who lack a label or an outcome are left out. A ratio with no finite estimate is
    missing, and ``note`` says why.
    """
    times, events, groups = labelled_outcomes(time, event, labels)
    table = fit_cox(times, events, [make_term(groups, events, reference)]).hazard_ratios()
    return table.drop(columns="term").rename(columns={"level": "group"})


@dataclass(frozen=True)
class CoxFit:
    """A fitted model. Its arrays span the `kept` columns, those that repeat no earlier ones."""

    terms: list[Term]
    event: Array
    kept: Array
    likelihood: PartialLikelihood
    beta: Array
    covariance: Array
    runaway: Array  # coefficients on their way to infinity
    chi_square: float  # twice the log-likelihood gained on the empty model

    @property
    def owner(self) -> Array:
        """The position of each kept column's term."""
        return _owners(self.terms)[self.kept]

    def hazard_ratios(self) -> pd.DataFrame:
        """Return a row for each column, with Wald's 95% interval and p-value."""
        table = pd.DataFrame(
            [(t.name, level, t.reference, t.unit) for t in self.terms for level in t.levels],
            columns=["term", "level", "reference", "unit"],
        )
        finite = np.flatnonzero(self.kept)[~self.runaway]
        beta, se = np.full((2, len(table)), np.nan)
        beta[finite] = self.beta[~self.runaway]
        se[finite] = np.sqrt(np.diag(self.covariance)[~self.runaway])
        unit = table.pop("unit").to_numpy()
        beta, se = beta / unit, se / unit
        with np.errstate(over="ignore"):  # one unit may be far more than a covariate's range
            ratio, lower, upper = np.exp([beta, beta - Z_95 * se, beta + Z_95 * se])
        no_events = stack(self.terms)[self.event].sum(axis=0) == 0
        causes = {
            "": np.isfinite(beta),
            "is constant, or repeats other terms": ~self.kept,
            "has no events, so its hazard ratio has no finite estimate": no_events,
        }
        separation = "separates the events perfectly, so its hazard ratio has no finite estimate"
        return table.assign(
            hazard_ratio=ratio,
            lower=lower,
            upper=upper,
            log_hazard_ratio=beta,
            se=se,
            p_value=chdtrc(1, (beta / se) ** 2),
            note=np.select(list(causes.values()), list(causes), default=separation),
        )

    def proportional_hazards(self) -> pd.DataFrame:
        """Test whether each term's effect drifts with time, then all together, like R's cox.zph.

        This is the score test of Grambsch and Therneau, with time on the Kaplan-Meier scale.
        """
        clock = 1 - self.likelihood.survival_before_events()
        clock -= clock.mean()
        _, score, cross = self.likelihood.derivatives(self.beta, clock)
        _, _, drift = self.likelihood.derivatives(self.beta, clock**2)
        variance = drift - cross @ self.covariance @ cross
        parts = [(term.name, self.owner == i) for i, term in enumerate(self.terms)]
        rows = []
        for name, part in [*parts, ("(all terms)", np.ones_like(self.runaway))]:
            columns = np.flatnonzero(part & ~self.runaway)
            columns = columns[independent_columns(variance[np.ix_(columns, columns)])]
            block = variance[np.ix_(columns, columns)]
            statistic = score[columns] @ np.linalg.solve(block, score[columns])
            rows.append((name, statistic if len(columns) else np.nan, len(columns)))
        table = pd.DataFrame(rows, columns=["term", "statistic", "df"])
        return table.assign(p_value=chdtrc(table["df"], table["statistic"]))


def fit_cox(time: Array, event: Array, terms: list[Term]) -> CoxFit:
    """Fit a model with Efron's handling of ties. Of columns that repeat, the first is kept."""
    design = stack(terms)
    empty, _, information = PartialLikelihood(time, event, design).derivatives(
        np.zeros(design.shape[1])
    )
    kept = independent_columns(information)
    likelihood = PartialLikelihood(time, event, design[:, kept])
    beta, converged = likelihood.maximize()
    value, score, information = likelihood.derivatives(beta)
    rank = np.linalg.matrix_rank(information, hermitian=True) if len(beta) else 0
    if not converged or rank < len(beta):
        culprit = terms[_owners(terms)[kept][np.abs(beta).argmax()]]
        raise NotEstimableError(f"{culprit.name!r} separates the events perfectly")
    covariance = np.linalg.inv(information)
    runaway = np.abs(covariance @ score) > _RUNAWAY_STEP
    return CoxFit(terms, event, kept, likelihood, beta, covariance, runaway, 2 * (value - empty))


def _owners(terms: list[Term]) -> Array:
    return np.repeat(np.arange(len(terms)), [len(term.levels) for term in terms])
