"""Survival curves."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from .. import _data, get
from .._clinical.words import endpoint_name
from .._utils.arrays import Array
from .._utils.errors import check_choice
from .._utils.text import format_p, format_ratio
from .._utils.units import DAYS_IN
from . import _layout, _style

_MOST_BANDS = 4  # more would hide the curves
_ROW_POINTS = 9
_TABLE_OFFSET_POINTS = 34
_LONGEST_ROW_NAME = 6  # characters; the legend has the longer ones


@_style.plot
def kaplan_meier(
    mdata: _data.Data,
    *,
    key: str = "survival",
    intervals: bool | None = None,
    at_risk: bool = True,
    hazard_ratios: bool = True,
    unit: str | None = None,
    width: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each group's survival curve, with censor marks, p-values and the numbers at risk.

    The legend gives the hazard ratios of the Cox model of the groups alone. If covariates were
    named, that model has only the patients who have them all.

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
    hazard_ratios
        Whether the legend gives hazard ratios, with their 95% intervals.
    unit
        ``"days"``, ``"months"`` or ``"years"``: show times, which must be days, in this unit. By
        default years if the time column's name says "days", and otherwise the times as they are.
    width
        The width of a new figure in inches: 3.5 for one column of a journal, 7.2 for two.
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
    result = _data.load(mdata, key, "survival")
    params = result.params
    table = get.survival(mdata, key=key, table="curves")
    if unit is None and "days" in params["time"].lower():
        unit = "years"
    table["time"] /= DAYS_IN[unit or "days"]
    curves = dict(list(table.groupby("group", sort=False)))
    colors = _data.group_colors(mdata, params["groupby"])
    if intervals is None:
        intervals = len(curves) <= _MOST_BANDS

    table_height = at_risk * (len(curves) + 1) * _ROW_POINTS / 72
    width = width or 6.0
    ax = _style.axes(ax, width, min(3.2, 1.3 + 0.36 * width) + table_height)
    lines = [_draw_curve(ax, curve, colors[group], intervals) for group, curve in curves.items()]
    end, inches = table["time"].max(), _layout.room(ax)[0]
    digits = len(str(max(table["at_risk"].max(), int(end))))
    n_ticks = int(np.clip(0.62 * (inches - 0.3) / (0.06 * digits + 0.16), 2, 9))
    ticks = MaxNLocator(n_ticks, steps=[1, 2, 3, 5, 10]).tick_values(0, end)
    ticks = ticks[ticks <= end]
    ax.set(xlim=(-0.04 * end, 1.03 * end), ylim=(0, 1.03), xticks=ticks)
    ax.set_ylabel(_style.label(endpoint_title(params["time"]), 28))
    ax.set_xlabel(f"Time ({unit})" if unit else _style.label(params["time"], 40, 1))
    _style.title(
        ax, _describe_tests(result.table("tests"), params, "; " if inches >= 3.4 else "\n"), 0.84
    )
    if at_risk:
        _draw_at_risk(ax, curves, colors, ticks)
    sizes = {group: curve["at_risk"].iloc[0] for group, curve in curves.items()}
    _draw_legend(ax, lines, sizes, result, hazard_ratios)
    return ax


def endpoint_title(time: str) -> str:
    """Name the endpoint of a column of times, to begin a line."""
    name = endpoint_name(time)
    return name[:1].upper() + name[1:]


def _draw_legend(
    ax: Axes, lines: list[object], sizes: dict[str, int], result: _data.Result, with_ratios: bool
) -> None:
    labels = {group: f"{_style.label(group, 30)} (n = {n})" for group, n in sizes.items()}
    title, ratios = _style.label(result.params["groupby"]), result.table("cox")
    if with_ratios and len(ratios := ratios[ratios["model"] == "alone"]):
        gap = "\n" if max(map(len, sizes)) > _LONGEST_ROW_NAME else " "
        for row in ratios.itertuples():
            labels[row.group] += f",{gap}HR {format_ratio(row.hazard_ratio, row.lower, row.upper)}"
        title += f"\nHR (95% CI) against {_style.label(ratios['reference'].iloc[0], 24, 1)}"
    _style.side_legend(ax, lines, list(labels.values()), title)


def _draw_curve(ax: Axes, curve: pd.DataFrame, color: str, interval: bool) -> object:
    # Starting from 1 shows the drop of those who die at time 0.
    time, survival = np.append(0, curve["time"]), np.append(1, curve["survival"])
    (line,) = ax.step(time, survival, where="post", color=color, linewidth=1.2)
    censored = curve[curve["censored"] > 0]
    ax.scatter(censored["time"], censored["survival"], s=14, color=color, marker="|", linewidth=0.6)
    if interval:
        lower, upper = curve["lower"].ffill(), curve["upper"].ffill()
        ax.fill_between(curve["time"], lower, upper, step="post", color=color, alpha=0.13, lw=0)
    return line


def _describe_tests(tests: pd.DataFrame, params: dict[str, Any], separator: str) -> str:
    p = tests.set_index("test")["p_value"]
    asymptotic, permuted = (
        format_p(p["logrank"]),
        format_p(p["logrank_permutation"], params["n_permutations"]),
    )
    text = f"Log-rank p {asymptotic}{separator}permutation p {permuted}"
    if "cox_adjusted" in p:
        covariates = ", ".join(params["covariates"])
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
            size=7,
            annotation_clip=False,
            **style,
        )

    write("Number at risk", 0, 0, "axes fraction", weight="bold")
    for row, (group, curve) in enumerate(curves.items(), start=1):
        write("■", row, 0, "axes fraction", -5, ha="right", color=colors[group])
        if max(map(len, curves)) <= _LONGEST_ROW_NAME:
            write(_style.label(group), row, 0, "axes fraction", -14, ha="right")
        counts = np.append(curve["at_risk"], 0)[np.searchsorted(curve["time"], ticks - 1e-9)]
        for tick, count in zip(ticks, counts, strict=True):
            write(str(count), row, tick, "data", ha="center")
