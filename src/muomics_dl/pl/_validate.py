"""Whether a model's findings recur in a second cohort."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator, PercentFormatter

from .. import _data, get
from .._utils.errors import check_choice
from .._utils.text import format_p
from . import _style
from ._panels import grid, handed_back, say_empty

_NEW = "#0072b2"

Tables = Callable[..., pd.DataFrame]


@_style.plot
def validate(
    mdata: _data.Data,
    *,
    key: str = "validate",
    panel: str | None = None,
    width: float | None = None,
    ax: Axes | None = None,
) -> Axes | Figure:
    """Draw a second cohort's proportions, clusters, markers and hazard ratios.

    Parameters
    ----------
    mdata
        A cohort on which :func:`muomics_dl.tl.validate` has run.
    key
        That tool's ``key_added``.
    panel
        Only ``"proportions"``, ``"clusters"``, ``"markers"`` or ``"hazards"``.
    width
        The width of a new figure in inches: 3.5 for one column of a journal, 7.2 for two.
    ax
        Where to draw one panel; by default, the proportions.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> cohort = mu.datasets.simulate(n_obs=140, n_vars={"rna": 200})
    >>> first, second = cohort[:80].copy(), cohort[80:].copy()
    >>> mu.pp.normalize(first)
    >>> model = mu.tl.classifier(first, mu.tl.sda(first), groupby="true_subtype")
    >>> mu.tl.validate(second, model, reference=first, n_permutations=99)
    >>> len(mu.pl.validate(second).axes)
    4
    """
    tables = partial(get.validate, mdata, key=key)
    summary = tables().set_index("check")
    height = max(2.2, 1.1 + 0.25 * len(tables(table="groups")))
    if panel is not None or ax is not None:
        check_choice("panel", panel or "proportions", _PANELS)
        return _draw(
            _style.axes(ax, width or _style.COLUMN, height), panel or "proportions", summary, tables
        )
    panels = grid(len(_PANELS), width, 3.4, height)
    return handed_back(
        [_draw(place, name, summary, tables) for name, place in zip(_PANELS, panels, strict=True)]
    )


def _draw(ax: Axes, name: str, summary: pd.DataFrame, tables: Tables) -> Axes:
    title, draw = _PANELS[name]
    ax.set_title(title, size="medium")
    if np.isnan(summary.loc[name, "value"]):
        say_empty(ax, _style.label(summary.loc[name, "finding"], 44, 5))
    else:
        draw(ax, tables)
    return ax


def _name_rows(ax: Axes, rows: pd.DataFrame) -> None:
    _style.name_rows(ax, rows["group"], share=0.32)


def _intervals(ax: Axes, places: pd.Index, rows: pd.DataFrame, color: str) -> object:
    """Draw the three columns of `rows`: a point, and the two ends of its interval."""
    point, lower, upper = rows.to_numpy(float).T
    ax.hlines(places, lower, upper, color=color)
    return ax.scatter(point, places, 14, color, zorder=3, clip_on=False)


def _proportions(ax: Axes, tables: Tables) -> None:
    rows = tables(table="groups")
    old = ax.barh(rows.index, rows["training_share"], height=0.6, color=_style.GREY)
    new = _intervals(ax, rows.index, rows[["share", "lower", "upper"]], _NEW)
    _name_rows(ax, rows)
    ax.set_xlabel("Share of labelled patients")
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    _style.side_legend(ax, [old, new], ["training", "this cohort\n(95% interval)"])


def _clusters(ax: Axes, tables: Tables) -> None:
    rows = tables(table="groups")
    null = ax.barh(rows.index, rows["igp_null"].fillna(0), height=0.6, color=_style.GREY)
    found = ax.scatter(rows["igp"], rows.index, 14, _NEW, zorder=3, clip_on=False)
    for place, fdr in rows["fdr"].dropna().items():
        ax.text(
            1.03,
            place,
            f"FDR {format_p(fdr)}",
            transform=ax.get_yaxis_transform(),
            va="center",
            size=6.5,
        )
    _name_rows(ax, rows)
    ax.set(xlim=(0, 1.03), xticks=[0, 0.5, 1], xlabel="In-group proportion")
    _style.side_legend(ax, [null, found], ["one population", "this cohort"])


def _markers(ax: Axes, tables: Tables) -> None:
    by_modality = tables(table="marker_effects").groupby("modality")
    handles = [
        ax.scatter(x["reference_effect"], x["query_effect"], 8, color, alpha=0.6, linewidths=0)
        for (_, x), color in zip(by_modality, _data.palette(len(by_modality)), strict=True)
    ]
    ax.axhline(0, color=_style.GREY, linewidth=0.8, zorder=0)
    ax.axline((0, 0), slope=1, color=_style.INK, linestyle=":", linewidth=1)
    ax.set(xlabel="Effect in the reference (sd)", ylabel="Effect in this cohort (sd)")
    _style.side_legend(ax, handles, [_style.label(mod, 16) for mod in by_modality.groups])


def _hazards(ax: Axes, tables: Tables) -> None:
    rows = tables(table="hazards")
    handles = []
    for cohort, offset, color in (("reference", -0.15, "#777777"), ("query", 0.15, _NEW)):
        columns = [f"{cohort}_{name}" for name in ("hazard_ratio", "lower", "upper")]
        handles.append(_intervals(ax, rows.index + offset, rows[columns], color))
    ax.axvline(1, color=_style.INK, linestyle=":", linewidth=1)
    _name_rows(ax, rows)
    ax.set_xscale("log")
    low, high = ax.get_xlim()
    ax.xaxis.set_major_locator(LogLocator(2 if high / low < 20 else 10))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_minor_locator(NullLocator())
    ax.set_xlabel(f"Hazard ratio to {_style.label(rows['reference'].iloc[0], 24, 1)}")
    _style.side_legend(ax, handles, ["reference", "this cohort"])


_PANELS = {
    "proportions": ("Subtype proportions", _proportions),
    "clusters": ("Do the clusters recur?", _clusters),
    "markers": ("Do the markers agree?", _markers),
    "hazards": ("Do the hazard ratios recur?", _hazards),
}
