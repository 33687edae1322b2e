"""The evidence for each number of clusters."""

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from .. import get
from .._cluster.verdict import MIN_EXCESS, valley_needed
from .._data import Data
from . import _style

_HEADINGS = {
    "distinct": "{k} distinct subtypes",
    "gradient": "A gradient, cut into {k} groups",
    "none": "Nothing beyond one population",
}


def choose_k(mdata: Data, *, key: str = "subtype") -> Figure:
    """Draw the consensus CDFs, the PAC, and the two kinds of evidence behind the verdict.

    Dashed lines mark what the verdict asks for, and a grey band the chosen k.

    Parameters
    ----------
    mdata
        A cohort clustered by :func:`~muomics_dl.tl.subtype` or :func:`~muomics_dl.tl.consensus`.
    key
        Its `key_added`.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=150)
    >>> model = mu.tl.subtype(mdata)
    >>> mu.pl.choose_k(mdata).get_suptitle()
    '3 distinct subtypes'
    """
    table, verdict = get.choose_k(mdata, key=key), get.verdict(mdata, key=key)
    figure = _style.new_figure(8, 5.8)
    cdf, pac, excess, valley = map(_style.tidy, figure.subplots(2, 2).flat)
    _draw_cdfs(cdf, mdata, key)
    line = {"color": _style.INK, "marker": "o", "markersize": 4}
    bar = {"color": _style.INK, "linestyle": "--", "linewidth": 0.8}
    pac.plot(table["k"], table["pac"], **line)  # type: ignore[arg-type]
    pac.set(title="Ambiguous pairs", ylabel="PAC", ylim=(0, None))
    excess.errorbar(table["k"], table["excess"], 2 * table["excess_sd"], **line)  # type: ignore[arg-type]
    excess.axhline(MIN_EXCESS, **bar)  # type: ignore[arg-type]
    excess.set(title="Tighter than one population?", ylabel="Excess tightness (log ratio)")
    valley.plot(table["k"], table["valley_z"], **line)  # type: ignore[arg-type]
    valley.plot(table["k"], valley_needed(table["k"]), drawstyle="steps-mid", **bar)  # type: ignore[arg-type]
    valley.set(title="A valley between every pair?", ylabel="Shallowest valley (z)")
    for ax in (pac, excess, valley):
        ax.set(xlabel="k", xlim=(table["k"].min() - 0.5, table["k"].max() + 0.5))
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        for k in table.loc[table["chosen"], "k"]:
            ax.axvspan(k - 0.25, k + 0.25, color=_style.GREY, alpha=0.35, linewidth=0)
    figure.suptitle(_HEADINGS[verdict["verdict"]].format(k=verdict["k"]))
    return figure


def _draw_cdfs(ax: Axes, mdata: Data, key: str) -> None:
    curves = get.choose_k(mdata, key=key, table="cdf").groupby("k")
    colors = mpl.colormaps["viridis"](np.linspace(0, 0.9, len(curves)))
    for (k, curve), color in zip(curves, colors, strict=True):
        width = 2.5 if curve["chosen"].all() else 1
        ax.plot(curve["consensus"], curve["cdf"], color=color, linewidth=width, label=str(k))
    ax.set(title="Consensus of the pairs", xlabel="Consensus", ylabel="CDF", ylim=(0, 1.02))
    _style.side_legend(ax, *ax.get_legend_handles_labels(), title="k", ncols=-(-len(curves) // 8))
