"""Kaplan-Meier curves, and the medians and restricted means that are read off them."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from .._utils.arrays import Array
from .cox import Z_95


def kaplan_meier(time: Array, event: Array, groups: pd.Series) -> pd.DataFrame:
    """Return each group's curve from time 0, with a pointwise 95% log-log interval."""
    from lifelines import KaplanMeierFitter

    curves = []
    for group in groups.cat.categories:
        members = (groups == group).to_numpy()
        fit = KaplanMeierFitter().fit(time[members], event[members])
        counts, survival = fit.event_table, fit.survival_function_.to_numpy()[:, 0]
        # Greenwood's variance is not defined once nobody is left.
        lower, upper = np.where(survival > 0, fit.confidence_interval_.to_numpy().T, np.nan)
        curve = {
            "group": group,
            "time": counts.index.to_numpy(np.float64),
            "at_risk": counts["at_risk"].to_numpy(np.int64),
            "events": counts["observed"].to_numpy(np.int64),
            "censored": counts["censored"].to_numpy(np.int64),
            "survival": survival,
            "lower": lower,
            "upper": upper,
        }
        curves.append(pd.DataFrame(curve))
    return pd.concat(curves, ignore_index=True)


def choose_horizon(curves: pd.DataFrame, horizon: float | None) -> float:
    """Check a horizon for restricted means; the default is the last time that all curves reach."""
    ends = curves.groupby("group", sort=False).tail(1)
    # A curve that has fallen to zero is known for ever after.
    open_ends = ends["time"][ends["survival"] > 0]
    if horizon is None:
        return float(open_ends.min() if len(open_ends) else ends["time"].max())
    if horizon > open_ends.min():
        raise ValueError(
            f"horizon={horizon:g} is past the follow-up of group "
            f"{ends['group'][open_ends.idxmin()]!r}. Pass at most {open_ends.min():g}."
        )
    return float(horizon)


def summarize(curves: pd.DataFrame, horizon: float) -> pd.DataFrame:
    """Return a row a group: its size, median and restricted mean, with 95% intervals."""
    rows = []
    for group, curve in curves.groupby("group", sort=False):
        mean, se = _restricted_mean(curve[curve["time"] <= horizon], horizon)
        rows.append(
            {
                "group": group,
                "n_patients": curve["at_risk"].iloc[0],
                "n_events": curve["events"].sum(),
                "median": _median(curve, "survival"),
                "median_lower": _median(curve, "lower"),
                "median_upper": _median(curve, "upper"),
                "restricted_mean": mean,
                "restricted_mean_se": se,
                "restricted_mean_lower": mean - Z_95 * se,
                "restricted_mean_upper": mean + Z_95 * se,
                "horizon": horizon,
            }
        )
    return pd.DataFrame(rows)


def compare_means(means: Array, errors: Array) -> tuple[float, float]:
    """Return Wald's chi-square and p-value for equal means, or NaN if two have no variance."""
    if (errors == 0).sum() > 1:
        return np.nan, np.nan
    differences = means[1:] - means[0]
    covariance = np.diag(errors[1:] ** 2) + errors[0] ** 2
    statistic = float(differences @ np.linalg.solve(covariance, differences))
    return statistic, float(chdtrc(len(differences), statistic))


def _median(curve: pd.DataFrame, column: str) -> float:
    """Return when a curve falls to a half: the middle of the step, if it rests on exactly that."""
    reached = curve["time"][curve[column] <= 0.5 + 1e-9]
    passed = curve["time"][curve[column] < 0.5 - 1e-9]
    if reached.empty:
        return np.nan
    return float((reached.iloc[0] + (reached if passed.empty else passed).iloc[0]) / 2)


def _restricted_mean(curve: pd.DataFrame, horizon: float) -> tuple[float, float]:
    """Return the area under a curve and its standard error, which lifelines does not give."""
    at_risk, events = curve["at_risk"].to_numpy(), curve["events"].to_numpy()
    areas = curve["survival"].to_numpy() * np.diff(curve["time"], append=horizon)
    remaining = areas[::-1].cumsum()[::-1]
    greenwood = events / (at_risk * np.maximum(at_risk - events, 1))
    return float(remaining[0]), float(np.sqrt(remaining**2 @ greenwood))
