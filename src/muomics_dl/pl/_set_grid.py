"""Gene sets by groups, with a triangle wherever one is significant."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .._pathways.overlap import leading_sets
from .._utils.arrays import Array
from .._utils.errors import check_count
from . import _layout, _style
from ._key import Key
from ._panels import say_empty

_MARKERS = {"up": "^", "down": "v"}
_TRIANGLE = np.array([[-1, -1], [1, -1], [0, 1]]) / 2 / 72
_DEFAULT_ROWS = 24
_ROW_INCHES = 0.215
_TALL = 12  # rows, past which the groups are named on top too
_LONGEST_SLANTED = 14  # characters


def set_grid(
    table: pd.DataFrame,
    *,
    genes: str,
    size: pd.Series,
    size_title: str,
    max_fdr: float,
    colors: dict[str, str],
    n_sets: int | None,
    width: float | None,
    ax: Axes | None,
) -> Axes:
    """Draw the leading sets of a `table` of tests, folded by its column `genes`."""
    groups = pd.Index(table["group"].unique())
    found = table[table["significant"]]
    if n_sets is None:
        n_rows = _DEFAULT_ROWS if ax is None else (_layout.room(ax)[1] - 0.7) / _ROW_INCHES
        n_lists = max(found.groupby(["group", "direction"]).ngroups, 1)
        n_sets = int(np.clip(n_rows // n_lists, 1, 8))
    check_count("n_sets", n_sets)
    leading = leading_sets(found, genes, n_sets)
    sets = pd.Index(leading["gene_set"])
    width = width or min(_style.PAGE, 4.2 + 0.35 * len(groups))
    ax = _style.axes(ax, width, max(0.8, 0.3 + _ROW_INCHES * len(sets)))
    if sets.empty:
        say_empty(ax, f"No gene set is enriched at an FDR of {max_fdr:g}")
        return ax

    found = found[found["gene_set"].isin(sets)]
    largest = np.ceil(size[found.index].max())
    share = np.clip(1 - 0.3 * len(groups) / _layout.room(ax)[0] - 0.06, 0.52, 0.75)
    column_points = 72 * (0.94 - share) * _layout.room(ax)[0] / len(groups)
    has_both = found.duplicated(["group", "gene_set"], keep=False)

    def side(values: Array) -> Array:
        return min(11, column_points) * np.sqrt(0.1 + 0.9 * values / largest)

    for (direction, marker), shift in zip(_MARKERS.items(), (-0.2, 0.2), strict=True):
        rows = found[found["direction"] == direction]
        ax.scatter(
            groups.get_indexer(rows["group"]) + shift * has_both[rows.index].to_numpy(),
            sets.get_indexer(rows["gene_set"]),
            s=side(size[rows.index].to_numpy()) ** 2,
            color=_style.UP if direction == "up" else _style.DOWN,
            marker=marker,
            linewidths=0,
        )
    names = [
        f"{row.gene_set} (+{row.n_similar})" if row.n_similar else row.gene_set
        for row in leading.itertuples()
    ]
    _style.name_rows(ax, names, share=share)
    ax.set(xlim=(-0.5, len(groups) - 0.5), axisbelow=True)
    ax.grid(color="#eeeeee", linewidth=0.6)

    key = Key(ax)
    ax.tick_params(axis="x", labeltop=len(sets) > _TALL)
    _name_groups(ax, key, {group: colors[group] for group in groups}, column_points)
    words = table.groupby("direction")["change"].first()
    arrows = {"up": (_style.UP, 6 * _TRIANGLE), "down": (_style.DOWN, -6 * _TRIANGLE)}
    drawn = [direction for direction in arrows if direction in words]
    key.levels("", {words[d]: arrows[d][0] for d in drawn}, [arrows[d][1] for d in drawn])
    levels = np.unique(np.linspace(1, largest, 3).round())
    sizes = [points * _TRIANGLE for points in side(levels)]
    key.levels(size_title, {f"{level:.0f}": "#555555" for level in levels}, sizes)
    if leading["n_similar"].any():
        key.note("(+n): overlapping sets folded in")
    key.draw()
    return ax


def _name_groups(ax: Axes, key: Key, colors: dict[str, str], column_points: float) -> None:
    """Name the columns or, where the names do not fit, give them colours that the key names."""
    names = [_style.label(name, max(2, int(column_points / 4.4)), 99) for name in colors]
    fits = all(
        len(name.split()) == len(group.split()) and name.count("\n") < 2
        for name, group in zip(names, colors, strict=True)
    )
    if fits:
        ax.set_xticks(range(len(colors)), names)
    elif max(map(len, colors)) <= _LONGEST_SLANTED:
        slanted = [_style.label(name) for name in colors]
        ax.set_xticks(range(len(colors)), slanted, rotation=45, ha="right", rotation_mode="anchor")
        for tick in ax.xaxis.get_major_ticks():
            tick.label2.set(horizontalalignment="left")
        n_sides = 1 + tick.label2.get_visible()
        _layout.grow(ax, n_sides * 0.7 * _layout.text_inches(max(slanted, key=len), 7))
    else:
        ax.set_xticks(range(len(colors)), ["■"] * len(colors))
        for tick, color in zip(ax.xaxis.get_major_ticks(), colors.values(), strict=True):
            for square in (tick.label1, tick.label2):
                square.set(color=color, size=9)
        key.levels("", colors)
