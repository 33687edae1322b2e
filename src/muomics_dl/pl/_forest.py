"""Hazard ratios with their intervals."""

from typing import Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator
from matplotlib.transforms import ScaledTranslation

from .. import _data
from .._utils.errors import check_choice
from .._utils.text import format_p, format_ratio
from . import _layout, _style
from ._kaplan_meier import endpoint_title
from ._panels import say_empty

_WIDEST_RATIO = 100  # an interval that goes further ends in an arrow
_ROOM_FOR_P = 4.5  # inches


@_style.plot
def forest(
    mdata: _data.Data,
    *,
    key: str = "survival",
    model: Literal["alone", "adjusted"] | None = None,
    width: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a Cox model's hazard ratios and their 95% intervals, for the groups and covariates.

    Parameters
    ----------
    mdata
        A cohort on which :func:`muomics_dl.tl.survival` has run.
    key
        That tool's ``key_added``.
    model
        ``"alone"`` for the groups by themselves, or ``"adjusted"`` for the model that also has the
        covariates. By default the second, if it was fitted.
    width
        The width of a new figure in inches: 3.5 for one column of a journal, 7.2 for two. Under
        4.5 the p-values are left out.
    ax
        Where to draw. By default, in a new figure.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.acc()
    >>> mu.tl.survival(mdata, groupby="subtype_coc", covariates="age")
    >>> [label.get_text() for label in mu.pl.forest(mdata).get_yticklabels()]
    ['COC1', 'COC2', 'COC3', 'age, per unit']
    """
    result = _data.load(mdata, key, "survival")
    fitted = list(result.table("cox")["model"].unique())
    if model is not None:
        check_choice("model", model, fitted)
    if not fitted:
        ax = _style.axes(ax, width or _style.COLUMN, 1)
        say_empty(ax, "No Cox model could be fitted")
        return ax
    model = model or fitted[-1]
    rows = _rows(result, model, _data.group_colors(mdata, result.params["groupby"]))
    row_inches = 0.24 if rows["name"].str.len().max() > 16 else 0.19
    ax = _style.axes(ax, width or 5.5, 0.85 + row_inches * len(rows))
    _draw_intervals(ax, rows)
    _write_numbers(ax, rows)
    _style.name_rows(ax, rows["name"], share=0.33)
    ax.set_xlabel("Hazard ratio")
    test = result.table("tests").set_index("test").loc["cox" + "_adjusted" * (model == "adjusted")]
    counts = f"{test['n_patients']:,} patients, {test['n_events']:,} events"
    _style.title(ax, f"{endpoint_title(result.params['time'])}\n{counts}", 0.64)
    ax.set_ylim(top=-1.4)
    return ax


def _rows(result: _data.Result, model: str, colors: dict[str, str]) -> pd.DataFrame:
    """Stack the reference, the other groups and the covariates."""
    groups = result.table("cox").query("model == @model")
    reference = groups["reference"].iloc[0]
    groups = groups.set_index("group")
    groups = groups.reindex([name for name in colors if name == reference or name in groups.index])
    prefix = f"{result.params['groupby']} " if groups.index.str.isdigit().all() else ""
    groups = groups.assign(name=prefix + groups.index, color=groups.index.map(colors))
    groups["is_reference"] = groups.index == reference
    covariates = result.table("covariates")
    if model != "adjusted" or covariates.empty:
        return groups.reset_index(drop=True)
    names = [
        f"{row.covariate} {row.level} vs {row.baseline}"
        if pd.notna(row.baseline) and row.baseline
        else f"{row.covariate}, per unit"
        for row in covariates.itertuples()
    ]
    covariates = covariates.assign(name=names, color=_style.INK, is_reference=False)
    columns = ["name", "color", "is_reference", "hazard_ratio", "lower", "upper", "p_value"]
    return pd.concat([groups[columns], covariates[columns]], ignore_index=True)


def _draw_intervals(ax: Axes, rows: pd.DataFrame) -> None:
    low = np.clip(rows["lower"].fillna(1).min() / 1.15, 1 / _WIDEST_RATIO, 0.5)
    high = np.clip(rows["upper"].fillna(1).max() * 1.15, 2, _WIDEST_RATIO)
    ends = rows[["lower", "upper"]].clip(low, high)
    ax.axvline(1, color=_style.GREY, linewidth=0.7, zorder=0)
    ax.hlines(rows.index, ends["lower"], ends["upper"], color=rows["color"], linewidth=1.2)
    ratios = rows["hazard_ratio"].mask(rows["is_reference"], 1)
    ax.scatter(ratios, rows.index, 18, rows["color"].tolist(), marker="s", linewidths=0, zorder=3)
    for side, marker in (("lower", "<"), ("upper", ">")):
        cut = rows[rows[side].notna() & (rows[side] != ends[side])]
        ax.scatter(
            ends.loc[cut.index, side], cut.index, 10, _style.INK, marker=marker, lw=0, clip_on=False
        )
    ax.set_xscale("log")
    # The finest round ticks that fit.
    for base in (2.0, 4.0, 10.0):
        ticks = base ** np.arange(
            np.ceil(np.emath.logn(base, low)), np.emath.logn(base, high) + 1e-9
        )
        if len(ticks) <= 1.2 * _layout.room(ax)[0] and ticks.min() >= (0.25 if base < 10 else 0):
            break
    ax.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    ax.xaxis.set_minor_locator(NullLocator())
    ax.set_xlim(low, high)
    ax.spines["left"].set_visible(False)
    ax.tick_params(axis="y", length=0)


def _write_numbers(ax: Axes, rows: pd.DataFrame) -> None:
    ratios = [
        "reference" if row.is_reference else format_ratio(row.hazard_ratio, row.lower, row.upper)
        for row in rows.itertuples()
    ]
    columns = {"HR (95% CI)": ratios}
    if _layout.room(ax)[0] >= _ROOM_FOR_P:
        columns["p"] = [
            "" if np.isnan(p) else format_p(p).removeprefix("= ") for p in rows["p_value"]
        ]
    inches = 0.08
    for head, texts in columns.items():
        place = ax.get_yaxis_transform() + ScaledTranslation(inches, 0, ax.figure.dpi_scale_trans)
        for row, text in enumerate([head, *texts], start=-1):
            weight = "bold" if row < 0 else "normal"
            ax.text(1, row, text, transform=place, va="center", size=7, weight=weight)
        inches += 0.12 + _layout.text_inches(max([head, *texts], key=len), 7)
