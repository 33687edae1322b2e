"""Survival curves."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from .. import _data, get
from .._utils.arrays import Array
from .._utils.errors import check_choice
from .._utils.text import format_p
from .._utils.units import DAYS_IN
from . import _style

_MOST_BANDS = 4  # more would hide the curves
_ROW_POINTS = 12
_TABLE_OFFSET_POINTS = 46


def kaplan_meier(
    mdata: _data.Data,
    *,
    key: str = "survival",
    intervals: bool | None = None,
    at_risk: bool = True,
    unit: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each group's survival curve, with censor marks, p-values and the numbers at risk.

    Parameters
    ----------
    mdata
        A cohort on which :func:`muomics_dl.tl.survival` has run.
    key
        That tool's ``key_added``.
    intervals
        Whether to shade 95% intervals. By default, for up to four groups.
    at_risk
        Whether to print the numbers at risk below the axis.
    unit
        ``"days"``, ``"months"`` or ``"years"``: show times, which must be days, in this unit. By
        default years if the time column's name says "days", and otherwise the times as they are.
    ax
        Where to draw.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.acc()
    >>> mu.tl.survival(mdata, groupby="subtype_coc")
    >>> mu.pl.kaplan_meier(mdata).get_xlabel()
    'Time (years)'
    """
    if unit is not None:
        check_choice("unit", unit, DAYS_IN)
    params = _data.load(mdata, key, "survival").params
    table = get.survival(mdata, key=key, table="curves")
    if unit is None and "days" in params["time"].lower():
        unit = "years"
    table["time"] /= DAYS_IN[unit or "days"]
    curves = dict(list(table.groupby("group", sort=False)))
    colors = _data.group_colors(mdata, params["groupby"])
    if intervals is None:
        intervals = len(curves) <= _MOST_BANDS

    table_height = at_risk * (len(curves) + 1) * _ROW_POINTS / 72
    longest = min(30, max(map(len, curves)))
    ax = _style.axes(ax, 6.2 + 0.1 * longest, 3.9 + table_height)
    lines = [_draw_curve(ax, curve, colors[group], intervals) for group, curve in curves.items()]
    end = table["time"].max()
    ticks = MaxNLocator(7, steps=[1, 2, 2.5, 5, 10]).tick_values(0, end)
    ticks = ticks[ticks <= end]
    ax.set(xlim=(-0.04 * end, 1.03 * end), ylim=(0, 1.03), xticks=ticks)
    ax.set_ylabel("Survival probability")
    ax.set_xlabel(f"Time ({unit})" if unit else _style.label(params["time"], 50, 1))
    ax.set_title(_describe_tests(get.survival(mdata, key=key), params), loc="left", size="medium")
    labels = [
        f"{_style.label(g, 30)} (n = {curve['at_risk'].iloc[0]})" for g, curve in curves.items()
    ]
    _style.side_legend(ax, lines, labels, _style.label(params["groupby"]))
    if at_risk:
        _draw_at_risk(ax, curves, colors, ticks)
    return ax


def _draw_curve(ax: Axes, curve: pd.DataFrame, color: str, interval: bool) -> object:
    # Starting from 1 shows the drop of those who die at time 0.
    time, survival = np.append(0, curve["time"]), np.append(1, curve["survival"])
    (line,) = ax.step(time, survival, where="post", color=color, linewidth=1.6)
    censored = curve[curve["censored"] > 0]
    ax.scatter(censored["time"], censored["survival"], s=22, color=color, marker="|", linewidth=0.8)
    if interval:
        lower, upper = curve["lower"].ffill(), curve["upper"].ffill()
        ax.fill_between(curve["time"], lower, upper, step="post", color=color, alpha=0.13, lw=0)
    return line


def _describe_tests(tests: pd.DataFrame, params: dict[str, Any]) -> str:
    p = tests.set_index("test")["p_value"]
    asymptotic, permuted = format_p(p["logrank"]), format_p(p["logrank_permutation"])
    text = f"Log-rank p {asymptotic}; permutation p {permuted}"
    if "cox_adjusted" in p:
        covariates = _style.label(", ".join(params["covariates"]), 32, 1)
        text += f"\nAdjusted for {covariates}: p {format_p(p['cox_adjusted'])}"
    return text


def _draw_at_risk(
    ax: Axes, curves: dict[str, pd.DataFrame], colors: dict[str, str], ticks: Array
) -> None:
    # Rows are set in points below the Axes, so they keep their spacing at any size of figure.
    def write(text: str, row: int, x: float, x_in: str, shift: float = 0, **style: Any) -> None:
        ax.annotate(
            text,
            (x, 0),
            (shift, -_TABLE_OFFSET_POINTS - row * _ROW_POINTS),
            xycoords=(x_in, "axes fraction"),
            textcoords="offset points",
            size="small",
            annotation_clip=False,
            **style,
        )

    write("Number at risk", 0, 0, "axes fraction", weight="bold")
    for row, (group, curve) in enumerate(curves.items(), start=1):
        write("■", row, 0, "axes fraction", -8, ha="right", color=colors[group])
        write(_style.label(group, 14, 1), row, 0, "axes fraction", -20, ha="right")
        counts = np.append(curve["at_risk"], 0)[np.searchsorted(curve["time"], ticks - 1e-9)]
        for tick, count in zip(ticks, counts, strict=True):
            write(str(count), row, tick, "data", ha="center")
