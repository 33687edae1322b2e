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
from ._panels import grid, handed_back

_DEFAULT_PANELS = 6
_MAX_LEVELS = 8


@_style.plot
def clinical(
    mdata: _data.Data,
    *,
    key: str = "clinical",
    features: str | Iterable[str] | None = None,
    width: float | None = None,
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
    width
        The width of a new figure in inches: 3.5 for one column of a journal, 7.2 for two.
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
    height = 1.25 + (0.24 if max(map(len, colors)) > 18 else 0.17) * len(colors)
    panels = (
        grid(len(names), width, 2.3 if max(map(len, colors)) < 12 else 3.4, height)
        if ax is None
        else [_style.tidy(ax)]
    )
    for name, panel in zip(names, panels, strict=True):
        _draw_feature(panel, tests.loc[name], summary[summary["feature"] == name], colors)
    return handed_back(panels)


def _draw_feature(ax: Axes, test: pd.Series, cells: pd.DataFrame, colors: dict[str, str]) -> None:
    groups = list(cells["group"].unique())
    _style.name_rows(ax, groups)
    verdict = "not tested" if np.isnan(test["fdr"]) else f"FDR {format_p(test['fdr'])}"
    _style.title(ax, f"{test.name}, {verdict}", 0.6 if max(map(len, groups)) > 8 else 0.8)
    if test["kind"] == "numeric":
        _draw_quartiles(ax, cells, [colors[group] for group in groups])
    else:
        _draw_shares(ax, cells, ordered=test["kind"] == "ordinal")


def _draw_quartiles(ax: Axes, cells: pd.DataFrame, colors: list[str]) -> None:
    places = np.arange(len(cells))
    ax.use_sticky_edges = False
    ax.barh(places, cells["q3"] - cells["q1"], height=0.5, left=cells["q1"], color=colors)
    ax.scatter(cells["median"], places, 16, "white", edgecolors=_style.INK, zorder=3)
    ax.locator_params(axis="x", nbins=4)
    ax.set_xlabel("Median and quartiles")


def _draw_shares(ax: Axes, cells: pd.DataFrame, *, ordered: bool) -> None:
    levels = cells["level"]
    if not ordered and levels.nunique() > _MAX_LEVELS:
        common = cells.groupby("level")["count"].sum().nlargest(_MAX_LEVELS - 1).index
        cells = cells.assign(level=levels.where(levels.isin(common), "(all others)"))
        levels = pd.Series([*common, "(all others)"])
    shares = cells.pivot_table("percent", "group", "level", aggfunc="sum")
    shares = shares.reindex(index=cells["group"].unique(), columns=levels.unique())
    steps = colormaps[_style.ordinal_ramp(cells["feature"].iloc[0])](
        np.linspace(0.25, 0.95, shares.shape[1])
    )
    starts = shares.cumsum(axis=1) - shares
    bars = [
        ax.barh(
            range(len(shares)), shares[level], 0.7, starts[level], color=color, ec="white", lw=0.5
        )
        for level, color in zip(shares, steps if ordered else _style.LEVEL_COLORS, strict=False)
    ]
    ax.set(xlim=(0, 100), xticks=[0, 50, 100], xlabel="Patients (%)")
    _style.side_legend(ax, bars, [_style.label(level, 22, 1) for level in shares])
