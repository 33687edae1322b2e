"""Clinical features by group."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .. import _data, get
from .._utils.arguments import as_list
from .._utils.errors import check_choice
from .._utils.text import format_p
from . import _style

_DEFAULT_PANELS = 6
_MAX_LEVELS = 8


def clinical(
    mdata: _data.Data,
    *,
    key: str = "clinical",
    features: str | Iterable[str] | None = None,
    ax: Axes | None = None,
) -> Axes | Figure:
    """Draw clinical features by group: shares of each level, or medians and quartiles.

    Parameters
    ----------
    mdata
        A cohort on which :func:`muomics_dl.tl.clinical` has run.
    key
        That tool's ``key_added``.
    features
        Which to draw, a panel each. By default, the table's first six.
    ax
        Where to draw a single feature.

    Returns
    -------
    The Axes for one feature; the Figure for several.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.acc()
    >>> mu.tl.clinical(mdata, groupby="subtype_coc", columns=["age", "stage"])
    >>> len(mu.pl.clinical(mdata).axes)
    2
    """
    tests = get.clinical(mdata, key=key).set_index("feature")
    summary = get.clinical(mdata, key=key, table="summary")
    if features is None:
        features = tests.index[:_DEFAULT_PANELS]
    names = as_list(features)
    for name in names:
        check_choice("features", name, tests.index)
    if not names or (ax is not None and len(names) > 1):
        raise ValueError("Name the features to draw with features=: just one, if ax is given.")

    colors = _data.group_colors(mdata, _data.load(mdata, key, "clinical").params["groupby"])
    height = max(2.3, 1.1 + 0.34 * len(colors))
    width = 4.8 + 0.06 * min(24, max(map(len, colors)))
    if len(names) == 1:
        panels = [_style.axes(ax, width + 0.5, height)]
    else:
        n_rows = (len(names) + 1) // 2
        figure = _style.new_figure(2 * width, n_rows * height)
        panels = [_style.tidy(figure.add_subplot(n_rows, 2, i + 1)) for i in range(len(names))]
    for name, panel in zip(names, panels, strict=True):
        _draw_feature(panel, tests.loc[name], summary[summary["feature"] == name], colors)
    return panels[0] if len(names) == 1 else figure


def _draw_feature(ax: Axes, test: pd.Series, cells: pd.DataFrame, colors: dict[str, str]) -> None:
    groups = list(cells["group"].unique())
    if test["kind"] == "numeric":
        _draw_quartiles(ax, cells, [colors[group] for group in groups])
    else:
        _draw_shares(ax, cells, ordered=test["kind"] == "ordinal")
    ax.set_yticks(range(len(groups)), [_style.label(group) for group in groups], size="small")
    ax.set_ylim(len(groups) - 0.4, -0.6)
    verdict = "not tested" if np.isnan(test["fdr"]) else f"FDR {format_p(test['fdr'])}"
    ax.set_title(f"{_style.label(test.name, 26, 1)}\n{verdict}", loc="left", size="medium")


def _draw_quartiles(ax: Axes, cells: pd.DataFrame, colors: list[str]) -> None:
    places = np.arange(len(cells))
    ax.use_sticky_edges = False
    ax.barh(places, cells["q3"] - cells["q1"], height=0.5, left=cells["q1"], color=colors)
    ax.scatter(cells["median"], places, 30, "white", edgecolors=_style.INK, zorder=3)
    ax.locator_params(axis="x", nbins=5)
    ax.set_xlabel("Median and quartiles")


def _draw_shares(ax: Axes, cells: pd.DataFrame, *, ordered: bool) -> None:
    levels = cells["level"]
    if not ordered and levels.nunique() > _MAX_LEVELS:
        common = cells.groupby("level")["count"].sum().nlargest(_MAX_LEVELS - 1).index
        cells = cells.assign(level=levels.where(levels.isin(common), "(all others)"))
        levels = pd.Series([*common, "(all others)"])
    shares = cells.pivot_table("percent", "group", "level", aggfunc="sum")
    shares = shares.reindex(index=cells["group"].unique(), columns=levels.unique())
    steps = colormaps["Purples"](np.linspace(0.25, 0.95, shares.shape[1]))
    starts = shares.cumsum(axis=1) - shares
    bars = [
        ax.barh(range(len(shares)), shares[level], 0.7, starts[level], color=color, ec="white")
        for level, color in zip(shares, steps if ordered else _style.LEVEL_COLORS, strict=False)
    ]
    ax.set(xlim=(0, 100), xticks=[0, 25, 50, 75, 100], xlabel="Patients (%)")
    _style.side_legend(ax, bars, [_style.label(level, 22, 1) for level in shares])
