"""The result of GSEA: the leading sets, or one set's running sums."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .. import _data
from .._pathways.random_sets import SMALLEST_P
from .._pathways.running_sum import walk
from .._utils.errors import examples
from .._utils.text import format_p
from ..get._rows import of_group
from ..get._values import CHANGES, in_words, measure_of
from . import _style
from ._set_grid import set_grid

_RUG = 0.07  # the height of a group's row of members


@_style.plot
def gsea(
    mdata: _data.Data,
    mod: str | None = None,
    *,
    gene_set: str | None = None,
    group: str | None = None,
    key: str = "gsea",
    n_sets: int | None = None,
    width: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the leading gene sets of each group, or one set's running sum in each.

    A triangle marks a significant set. It points the way of the change, and grows with the
    normalised enrichment score (NES). Sets that share half of their leading edge are folded into
    the best of them.

    Parameters
    ----------
    mdata
        A cohort on which :func:`muomics_dl.tl.gsea` has run.
    mod
        The modality; not needed if there is only one.
    gene_set
        Draw this set's running sums, with a tick for each of its genes, in place of the overview.
    group
        Draw only this group.
    key
        That tool's ``key_added``.
    n_sets
        How many sets to take from each group and direction. By default as many as fit, up to eight.
    width
        The width of a new figure in inches: 3.5 for one column of a journal, 7.2 for two.
    ax
        Where to draw. By default, in a new figure.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=60, n_vars={"rna": 200})
    >>> mu.tl.differential(mdata, "rna", groupby="true_subtype")
    >>> best = mu.get.differential(mdata, "rna", group="1").query("effect > 0")["feature"][:10]
    >>> mu.tl.gsea(mdata, "rna", gene_sets={"markers of 1": best})
    >>> mu.pl.gsea(mdata, "rna").get_yticklabels()[0].get_text()
    'markers of 1'
    >>> mu.pl.gsea(mdata, "rna", gene_set="markers of 1").get_ylabel()
    'Running enrichment score'
    """
    mod = _data.modality_name(mdata, mod)
    result = _data.load(mdata, key, "gsea", mod=mod)
    table = of_group(in_words(mdata, mod, result.table("gene_sets")), group)
    colors = _data.group_colors(mdata, result.params["groupby"])
    if gene_set is None:
        return set_grid(
            table,
            genes="leading_edge",
            size=table["nes"].abs(),
            size_title="|NES|",
            max_fdr=result.params["max_fdr"],
            colors=colors,
            n_sets=n_sets,
            width=width,
            ax=ax,
        )
    rows = table[table["gene_set"] == gene_set]
    if rows.empty:
        names = table["gene_set"].unique()
        raise ValueError(f"gene_set={gene_set!r} was not tested; there are {examples(names)}.")
    ax = _style.axes(ax, width or _style.COLUMN, 2.3 + 0.06 * len(rows))
    ax.set(ylabel="Running enrichment score", xlabel="Genes, ranked")
    ax.set_xticks([0, 1], CHANGES[measure_of(mdata, mod)].values())
    for text, side in zip(ax.get_xticklabels(), ("left", "right"), strict=True):
        text.set(horizontalalignment=side)
    _style.title(ax, gene_set)
    _draw_running_sums(ax, result, rows, colors)
    return ax


def _draw_running_sums(
    ax: Axes, result: _data.Result, rows: pd.DataFrame, colors: dict[str, str]
) -> None:
    members = result.table("members").set_index("gene_set").loc[rows["gene_set"].iloc[0], "genes"]
    rankings = result.table("ranking").groupby("group")
    lines, ticks = [], []
    for group in rows["group"]:
        ranking = rankings.get_group(group)
        places = np.flatnonzero(ranking["gene"].isin(members.split(", ")))
        after, before = walk(ranking["score"].abs().to_numpy(), places)
        ticks.append(places / len(ranking))
        x, y = np.r_[0, ticks[-1].repeat(2), 1], np.r_[0, np.c_[before, after].ravel(), 0]
        lines += ax.plot(x, y, color=colors[group], linewidth=1.1)
    low, high = ax.get_ylim()
    ax.set_yticks([tick for tick in ax.get_yticks() if low <= tick <= high])
    step = _RUG * (high - low)
    for row, (group, x) in enumerate(zip(rows["group"], ticks, strict=True)):
        ax.vlines(
            x, low - step * (row + 0.9), low - step * (row + 0.1), color=colors[group], lw=0.4
        )
    ax.axhline(0, color=_style.GREY, linewidth=0.6, zorder=0)
    ax.set(xlim=(0, 1), ylim=(low - step * len(rows), high))
    labels = [
        f"{_style.label(row.group, 28, 1)}: NES {row.nes:.2f}, "
        + (
            f"FDR {format_p(row.fdr).replace('=', '<' if row.p_value <= SMALLEST_P else '=')}"
            if row.significant
            else "not significant"
        )
        for row in rows.itertuples()
    ]
    _style.side_legend(ax, lines, labels)
