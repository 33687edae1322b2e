"""One feature by group."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import cbook
from matplotlib.axes import Axes

from .. import _data
from .._clinical.variables import known_groups
from .._utils.text import format_p
from ..get._values import measure_of, shown_values
from . import _style
from ._panels import stored_test

_FAR_OUT = 6  # interquartile ranges, past which a value would squeeze the others


@_style.plot
def feature(
    mdata: _data.Data,
    mod: str,
    name: str,
    *,
    groupby: str = "subtype",
    key: str = "differential",
    layer: str | None = None,
    width: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw one feature in each group: a point a patient over a box, or a mutation's frequency.

    Counts are shown as log2 per million, and other unlogged abundances as log2(x + 1). A box spans
    the quartiles, and its whiskers the values within 1.5 times that range. A wild value is drawn
    as an arrow at the edge.

    Parameters
    ----------
    mdata
        The cohort.
    mod
        The modality. That of :func:`muomics_dl.tl.score_sets` draws a gene set's scores.
    name
        The feature.
    groupby
        The ``obs`` column of groups.
    key
        The ``key_added`` of :func:`muomics_dl.tl.differential`. If it has tested these groups,
        each one's FDR is printed.
    layer
        Read this layer in place of ``X``.
    width
        The width of a new figure in inches: 3.5 for one column of a journal, 7.2 for two.
    ax
        Where to draw. By default, in a new figure.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mu.pl.feature(mu.datasets.acc(), "rna", "CDK1", groupby="subtype_coc").get_xlabel()
    'rna, log2 CPM'
    """
    mod = _data.modality_name(mdata, mod)
    table, unit = shown_values(mdata, mod, [name], layer)
    labels = known_groups(_data.compared_groups(mdata, groupby))
    by_group = dict(list(table[name].dropna().groupby(labels, observed=True)))
    if not by_group:
        raise ValueError(f"No patient with a label in {groupby!r} has a value of {name!r}.")
    result = stored_test(mdata, mod, key, groupby)
    colors = _data.group_colors(mdata, groupby)

    ax = _style.axes(ax, width or _style.COLUMN, 0.7 + 0.36 * len(by_group))
    if measure_of(mdata, mod, layer) == "mutation":
        shares = [100 * values.mean() for values in by_group.values()]
        ax.barh(range(len(shares)), shares, 0.6, color=[colors[group] for group in by_group])
        ax.set(xlim=(0, 100), xlabel="Mutated (%)")
    else:
        _draw_values(ax, by_group, colors)
        ax.set_xlabel(_style.label(f"{mod}, {unit}" if unit else mod, _style.characters(ax, 0.45)))
    names = [
        f"{group} (n\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}{len(values):,})"
        for group, values in by_group.items()
    ]
    _style.name_rows(ax, names, lines=3)
    _style.title(ax, name, 0.6)
    if result is not None and result.params["layer"] == layer:
        fdr = result.table("features").query("feature == @name").set_index("group")["fdr"]
        for row, value in enumerate(fdr.reindex(list(by_group))):
            if pd.notna(value):
                text = f"FDR\n{format_p(value).removeprefix('= ')}"
                ax.text(1.04, row, text, transform=ax.get_yaxis_transform(), va="center", size=6)
    return ax


def _draw_values(ax: Axes, by_group: dict[str, pd.Series], colors: dict[str, str]) -> None:
    quartiles = np.array([values.quantile([0.25, 0.75]) for values in by_group.values()])
    reach = _FAR_OUT * np.ptp(quartiles) or np.inf
    low, high = quartiles.min() - reach, quartiles.max() + reach
    size = np.clip(900 / sum(map(len, by_group.values())), 2.5, 9)
    for row, (group, values) in enumerate(by_group.items()):
        # Multiples of the golden ratio spread the points evenly, with no random numbers.
        heights = row + 0.56 * (np.arange(len(values)) * 0.618034 % 1 - 0.5)
        for marker, shown in (
            ("o", values.between(low, high)),
            ("<", values < low),
            (">", values > high),
        ):
            if shown.any():
                area = size if marker == "o" else 14
                x, y = values[shown].clip(low, high), heights[shown]
                ax.scatter(
                    x,
                    y,
                    area,
                    colors[group],
                    marker=marker,
                    alpha=0.7,
                    lw=0,
                    rasterized=len(x) > 2000,
                )
    boxes = pd.DataFrame(cbook.boxplot_stats([values.to_numpy() for values in by_group.values()]))
    line: dict[str, Any] = {"color": _style.INK, "linewidth": 0.7}
    ax.use_sticky_edges = False
    ax.barh(boxes.index, boxes["iqr"], 0.68, boxes["q1"], fill=False, ec=_style.INK, linewidth=0.7)
    ax.hlines(boxes.index, boxes["whislo"], boxes["q1"], **line)
    ax.hlines(boxes.index, boxes["q3"], boxes["whishi"], **line)
    ax.vlines(boxes["med"], boxes.index - 0.34, boxes.index + 0.34, color=_style.INK, linewidth=1.4)
