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


@_style.plot
def importance(
    mdata: _data.Data,
    *,
    key: str = "importance",
    table: str = "modalities",
    group: str | None = None,
    n_features: int = 12,
    width: float | None = None,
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
    width
        The width of a new figure in inches: 3.5 for one column of a journal, 7.2 for two.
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
        ax = _style.axes(
            ax, width or min(_style.PAGE, 2 + 0.55 * shares.shape[1]), 0.9 + 0.28 * len(shares)
        )
        number_grid(ax, shares, "{:.0%}", top=shares.max(axis=None))
        ax.set(ylabel="Subtype", title="Share in the subtype")
        return ax
    drawn, places = panels(groups, ax, width, 2.3, 0.8 + 0.13 * n_features)
    for name, panel in zip(groups, places, strict=True):
        _draw_features(panel, rows[rows["group"] == name].head(n_features))
        _style.title(panel, name, 0.5)
    handles = [Patch(color=_style.UP, label="higher"), Patch(color=_style.DOWN, label="lower")]
    if len(places) == 1:
        _style.side_legend(places[0], handles, ["higher", "lower"], "In the subtype")
    else:
        drawn.legend(handles=handles, loc="outside lower center", ncols=2, frameon=False)
    return drawn


def _draw_features(ax: Axes, rows: pd.DataFrame) -> None:
    colors = [_style.UP if effect > 0 else _style.DOWN for effect in rows["effect"]]
    ax.barh(range(len(rows)), rows["share"], height=0.7, color=colors)
    names = [
        f"{_style.label(row.feature, 14, 1)} ({_style.label(row.modality, 11, 1)})"
        for row in rows.itertuples()
    ]
    ax.set_yticks(range(len(rows)), names, size=6.5)
    ax.set(ylim=(len(rows) - 0.5, -0.5), xlabel="Share")
    ax.xaxis.set_major_locator(MaxNLocator(2))
    ax.xaxis.set_major_formatter(PercentFormatter(1))
