"""The evidence for each number of clusters."""

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from .. import _data, get
from .._cluster.strata import MIN_EXCESS
from .._cluster.verdict import headline
from .._data import Data
from . import _style


@_style.plot
def choose_k(mdata: Data, *, key: str = "subtype", width: float | None = None) -> Figure:
    """Draw what was found at each k: the consensus CDF, the PAC, and the evidence for groups.

    The third panel asks whether the strata are tighter than cuts of one population, which takes
    an interval above the dashed line. The last shows the shallowest valley around any group. A
    grey band marks the chosen k.

    Parameters
    ----------
    mdata
        A cohort clustered by :func:`~muomics_dl.tl.subtype` or :func:`~muomics_dl.tl.consensus`.
    key
        The `key_added` of that call.
    width
        The width of a new figure in inches: 3.5 for one column of a journal, 7.2 for two.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=150)
    >>> model = mu.tl.subtype(mdata)
    >>> mu.pl.choose_k(mdata).get_suptitle()
    '3 distinct subtypes'
    """
    table, verdict = get.choose_k(mdata, key=key), get.verdict(mdata, key=key)
    needed = _data.load(mdata, key, "consensus").values.get("min_excess", MIN_EXCESS)
    figure = _style.new_figure(width or _style.PAGE, 4.6)
    cdf, pac, excess, valley = map(_style.tidy, figure.subplots(2, 2).flat)
    line = {"color": _style.INK, "marker": "o", "markersize": 4}
    bar = {"color": _style.INK, "linestyle": "--", "linewidth": 0.8}
    pac.plot(table["k"], table["pac"], **line)  # type: ignore[arg-type]
    pac.set(title="Ambiguous pairs", ylabel="PAC", ylim=(0, None))
    excess.errorbar(table["k"], table["excess"], 2 * table["excess_sd"], **line)  # type: ignore[arg-type]
    excess.axhline(needed, **bar)  # type: ignore[arg-type]
    excess.set(title="Tightness of the strata", ylabel="Excess (log ratio)")
    valley.plot(table["k"], table["valley_z"], **line)  # type: ignore[arg-type]
    valley.set(title="Shallowest valley", ylabel="z")
    for ax in (pac, excess, valley):
        ax.set(xlabel="k", xlim=(table["k"].min() - 0.5, table["k"].max() + 0.5))
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        for k in table.loc[table["chosen"], "k"]:
            ax.axvspan(k - 0.25, k + 0.25, color=_style.GREY, alpha=0.35, linewidth=0)
    kinds = get.groups(mdata, key=key)["kind"].iloc[: verdict["k"]]
    figure.suptitle(headline(verdict["verdict"], verdict["k"], int((kinds == "distinct").sum())))
    _draw_cdfs(cdf, mdata, key)
    return figure


def _draw_cdfs(ax: Axes, mdata: Data, key: str) -> None:
    curves = get.choose_k(mdata, key=key, table="cdf").groupby("k")
    colors = mpl.colormaps["viridis"](np.linspace(0, 0.9, len(curves)))
    for (k, curve), color in zip(curves, colors, strict=True):
        width = 2.5 if curve["chosen"].all() else 1
        ax.plot(curve["consensus"], curve["cdf"], color=color, linewidth=width, label=str(k))
    ax.set(title="Consensus of the pairs", xlabel="Consensus", ylabel="CDF", ylim=(0, 1.02))
    _style.side_legend(ax, *ax.get_legend_handles_labels(), title="k", ncols=-(-len(curves) // 8))
