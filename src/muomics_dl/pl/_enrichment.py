"""Enriched gene sets by group."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from .. import _data, get
from .._utils.arrays import Array
from .._utils.errors import check_count
from . import _style
from ._panels import say_empty

_MARKERS = {"up": "^", "down": "v"}
_DEFAULT_ROWS = 24


def enrichment(
    mdata: _data.Data,
    mod: str | None = None,
    *,
    group: str | None = None,
    key: str = "enrich",
    n_sets: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the most enriched gene sets: a triangle wherever one is significant, larger if more so.

    Parameters
    ----------
    mdata
        A cohort on which :func:`muomics_dl.tl.enrich` has run.
    mod
        The modality; not needed if there is only one.
    group
        Draw only this group.
    key
        That tool's ``key_added``.
    n_sets
        How many sets to take from each group and direction. By default up to eight, and fewer
        with many groups.
    ax
        Where to draw.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=60, n_vars={"rna": 200})
    >>> mu.tl.differential(mdata, "rna", groupby="true_subtype")
    >>> best = mu.get.differential(mdata, "rna", group="1").query("effect > 0")["feature"][:6]
    >>> mu.tl.enrich(mdata, "rna", gene_sets={"markers of 1": best})
    >>> mu.pl.enrichment(mdata, "rna").get_yticklabels()[0].get_text()
    'markers of 1'
    """
    table = get.enrich(mdata, mod, group=group, key=key)
    params = _data.load(mdata, key, "enrich", mod=_data.modality_name(mdata, mod)).params
    colors = _data.group_colors(mdata, params["groupby"])
    groups = pd.Index(table["group"].unique())
    found = table[table["significant"]]
    lists = found.groupby(["group", "direction"], sort=False)
    if n_sets is None:
        n_sets = int(np.clip(_DEFAULT_ROWS // max(lists.ngroups, 1), 1, 8))
    check_count("n_sets", n_sets)
    sets = pd.Index(lists.head(n_sets)["gene_set"].unique())
    ax = _style.axes(ax, 5.2 + 0.5 * len(groups), max(2.6, 1.6 + 0.36 * len(sets)))
    if sets.empty:
        say_empty(ax, f"No gene set is enriched at an FDR of {params['max_fdr']:g}")
        return ax

    found = found[found["gene_set"].isin(sets)]
    evidence = -np.log10(found["fdr"].clip(lower=1e-300))
    strongest = max(2.0, np.ceil(evidence.max()))
    for (direction, marker), shift in zip(_MARKERS.items(), (-0.17, 0.17), strict=True):
        rows = found[found["direction"] == direction]
        ax.scatter(
            groups.get_indexer(rows["group"]) + shift,
            sets.get_indexer(rows["gene_set"]),
            s=_areas(evidence[rows.index].to_numpy(), strongest),
            color=[colors[name] for name in rows["group"]],
            marker=marker,
            linewidths=0,
            label=direction,
        )
    _label_axes(ax, groups, sets)
    _legend(ax, strongest)
    return ax


def _areas(evidence: Array, strongest: float) -> Array:
    return 20 + 130 * evidence / strongest


def _label_axes(ax: Axes, groups: pd.Index, sets: pd.Index) -> None:
    names = [_style.label(name, 20, 1) for name in groups]
    angle, side = (40, "right") if max(map(len, names)) > 4 else (0, "center")
    ax.set_xticks(range(len(groups)), names, rotation=angle, ha=side, rotation_mode="anchor")
    ax.set_yticks(range(len(sets)), [_style.label(name, 46) for name in sets], fontsize=8)
    ax.set(xlim=(-0.5, len(groups) - 0.5), ylim=(len(sets) - 0.4, -0.6), axisbelow=True)
    ax.grid(color="#eeeeee")


def _legend(ax: Axes, strongest: float) -> None:
    levels = np.unique(np.linspace(2, strongest, 3).round())
    marks = [(marker, 60.0) for marker in _MARKERS.values()]
    marks += [("^", area) for area in _areas(levels, strongest)]
    handles = [
        Line2D([], [], marker=marker, markersize=area**0.5, color="#777777", linestyle="", mew=0)
        for marker, area in marks
    ]
    labels = [f"genes {direction}" for direction in _MARKERS]
    _style.side_legend(ax, handles, labels + [f"FDR $10^{{-{level:.0f}}}$" for level in levels])
