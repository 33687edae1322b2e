"""What drives each subtype."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from .. import _data, get
from .._utils.errors import check_count
from . import _style
from ._number_grid import number_grid
from ._panels import panels

_UP, _DOWN = "#d55e00", "#0072b2"


def importance(
    mdata: _data.Data,
    *,
    key: str = "importance",
    table: str = "modalities",
    group: str | None = None,
    n_features: int = 12,
    ax: Axes | None = None,
) -> Axes | Figure:
    """Draw each modality's share in each subtype, or each subtype's leading features.

    Parameters
    ----------
    mdata
        A cohort on which :func:`muomics_dl.tl.importance` has run.
    key
        That tool's ``key_added``.
    table
        ``"modalities"`` for a grid of shares; ``"features"`` for a panel a subtype.
    group
        One subtype; by default, all.
    n_features
        How many features a panel shows.
    ax
        Where to draw, if there is one panel.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=60, n_vars={"rna": 100, "protein": 30})
    >>> mu.pp.normalize(mdata)
    >>> mu.tl.importance(mdata, mu.tl.classifier(mdata, mu.tl.sda(mdata), groupby="true_subtype"))
    >>> len(mu.pl.importance(mdata, table="features").axes)
    3
    """
    check_count("n_features", n_features)
    rows = get.importance(mdata, key=key, table=table, group=group)
    groups = list(rows["group"].unique())
    if table == "modalities":
        shares = rows.pivot(index="group", columns="modality", values="share").loc[groups]
        ax = _style.axes(ax, 2.6 + 0.8 * shares.shape[1], 1.6 + 0.42 * len(shares))
        number_grid(ax, shares, "{:.0%}", top=shares.max(axis=None))
        ax.set(ylabel="Subtype", title="Share in the subtype")
        return ax
    drawn, places = panels(groups, ax, 4.4, 1.3 + 0.22 * n_features)
    for name, panel in zip(groups, places, strict=True):
        _draw_features(panel, rows[rows["group"] == name].head(n_features))
        panel.set_title(_style.label(name))
    handles = [Patch(color=_UP, label="higher"), Patch(color=_DOWN, label="lower")]
    if len(places) == 1:
        _style.side_legend(places[0], handles, ["higher", "lower"], "In the subtype")
    else:
        drawn.legend(handles=handles, loc="outside lower center", ncols=2, frameon=False)
    return drawn


def _draw_features(ax: Axes, rows: pd.DataFrame) -> None:
    colors = [_UP if effect > 0 else _DOWN for effect in rows["effect"]]
    ax.barh(range(len(rows)), rows["share"], height=0.7, color=colors)
    names = [
        f"{_style.label(row.feature, 20, 1)} ({_style.label(row.modality, 12, 1)})"
        for row in rows.itertuples()
    ]
    ax.set_yticks(range(len(rows)), names, size="small")
    ax.set(ylim=(len(rows) - 0.5, -0.5), xlabel="Share in the subtype")
    ax.xaxis.set_major_locator(MaxNLocator(3))
    ax.xaxis.set_major_formatter(PercentFormatter(1))
