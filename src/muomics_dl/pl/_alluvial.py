"""How one grouping of the patients flows into another."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .. import _data
from .._clinical.variables import as_text, known_groups
from . import _layout, _style

_UNKNOWN = "not known"
_NODE = 0.05  # its width, where the two sides are 1 apart
_GAP = 0.02  # between nodes, as a share of the patients
_LINE_INCHES = 0.105


@_style.plot
def alluvial(
    mdata: _data.Data,
    column: str,
    *,
    groupby: str = "subtype",
    width: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw where each group's patients fall in another classification, such as a published one.

    A ribbon is as thick as it has patients. The title gives the adjusted Rand index over the
    patients who have both labels: 1 for the same groups, and about 0 for unrelated ones.

    Parameters
    ----------
    mdata
        The cohort.
    column
        The ``obs`` column to compare with. Patients who lack it flow into "not known".
    groupby
        The ``obs`` column of groups. Patients with no label are left out.
    width
        The width of a new figure in inches: 3.5 for one column of a journal, 7.2 for two.
    ax
        Where to draw. By default, in a new figure.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> ax = mu.pl.alluvial(mu.datasets.acc(), "subtype_c1", groupby="subtype_coc")
    >>> [label.get_text() for label in ax.get_xticklabels()]
    ['subtype_coc', 'subtype_c1']
    """
    from sklearn.metrics import adjusted_rand_score

    groups = known_groups(_data.compared_groups(mdata, groupby)).dropna()
    others = as_text(_data.groups(mdata, column)).loc[groups.index]
    both = others.notna()
    if not both.any():
        raise ValueError(f"No patient has a label in both {groupby!r} and {column!r}.")
    counts = pd.crosstab(groups.to_numpy(), others.fillna(_UNKNOWN).to_numpy())
    counts = counts.loc[groups.cat.categories]
    # Each class stands at the mean height of its patients' groups, so that few ribbons cross.
    heights = (np.arange(len(counts)) @ counts / counts.sum()).mask(counts.columns == _UNKNOWN)
    counts = counts[heights.sort_values(kind="stable").index]

    ax = _style.axes(ax, width or 4.5, max(2.6, 0.8 + 0.42 * max(counts.shape)))
    colors = _data.group_colors(mdata, groupby)
    left = _draw_nodes(ax, counts.sum(axis=1), 0, [colors[name] for name in counts.index])
    shades = [_style.MISSING if name == _UNKNOWN else "#444444" for name in counts]
    right = _draw_nodes(ax, counts.sum(), 1, shades)
    _draw_ribbons(ax, counts, left, right, colors)
    names = [_style.label(name, _style.characters(ax, 0.3), 2) for name in (groupby, column)]
    ax.set_xticks([-_NODE / 2, 1 + _NODE / 2], names, weight="bold")
    ax.set(xlim=(-_NODE, 1 + _NODE), yticks=[], ymargin=0.02)
    ax.invert_yaxis()
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    index = adjusted_rand_score(groups[both], others[both])
    ax.set_title(f"ARI {index:z.2f} (n = {both.sum():,})")
    return ax


def _draw_nodes(ax: Axes, sizes: pd.Series, side: int, colors: list[str]) -> pd.Series:
    """Draw and name one side's nodes, centred on 0, and return where each begins."""
    width = _style.characters(ax, 0.3)
    names = [_style.label(f"{name} ({n:,})", width, 3) for name, n in sizes.items()]
    # A small node is given the room that its name needs.
    lines = np.array([name.count("\n") + 1 for name in names]) * _LINE_INCHES
    slots = sizes.astype(float)
    for _ in range(10):
        needed = lines * slots.sum() / max(_layout.room(ax)[1] - 0.6, lines.sum())
        slots = np.maximum(sizes + _GAP * sizes.sum(), needed)
    middles = slots.cumsum() - slots / 2 - slots.sum() / 2
    ax.barh(middles, _NODE, sizes, left=1 if side else -_NODE, color=colors, linewidth=0)
    ax.update_datalim([(0, -slots.sum() / 2), (0, slots.sum() / 2)])
    for name, middle in zip(names, middles, strict=True):
        ax.annotate(
            name,
            (1 + _NODE if side else -_NODE, middle),
            (3 if side else -3, 0),
            textcoords="offset points",
            ha="left" if side else "right",
            va="center",
            size=7,
            linespacing=0.95,
            annotation_clip=False,
        )
    return middles - sizes / 2


def _draw_ribbons(
    ax: Axes, counts: pd.DataFrame, left: pd.Series, right: pd.Series, colors: dict[str, str]
) -> None:
    x = np.linspace(0, 1, 40)
    bend = (1 - np.cos(np.pi * x)) / 2
    starts = (counts.cumsum(axis=1) - counts).add(left, axis=0)
    ends = (counts.cumsum() - counts).add(right, axis=1)
    for (group, other), n in counts.stack().loc[lambda n: n > 0].items():
        top = starts.loc[group, other] * (1 - bend) + ends.loc[group, other] * bend
        ax.fill_between(x, top, top + n, color=colors[group], alpha=0.55, linewidth=0)
