"""Technical factors against the groups."""

import pandas as pd
from matplotlib.axes import Axes

from .. import _data, get
from .._clinical.confounding import STRONG_EFFECT
from .._utils.text import format_p
from . import _style

_COLORS = {  # shades of one hue, so that they are not taken for the groups'
    "strong": "#67000d",
    "moderate": "#cb4335",
    "weak": "#f5b7a8",
    "none": _style.GREY,
    "other": "#c6b8dc",
}
_LEGEND = {
    "strong": "technical: strong",
    "moderate": "technical: moderate",
    "weak": "technical: weak",
    "none": "technical: not significant",
    "other": "other column",
}
_MOST_OTHERS = 8


@_style.plot
def confounders(
    mdata: _data.Data,
    *,
    key: str = "confounders",
    width: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each factor's effect size, over all groups and for the group that it affects most.

    Every technical factor is drawn, then up to eight other columns that the groups follow.

    Parameters
    ----------
    mdata
        A cohort on which :func:`muomics_dl.tl.confounders` has run.
    key
        That tool's ``key_added``.
    width
        The width of a new figure in inches: 3.5 for one column of a journal, 7.2 for two.
    ax
        Where to draw.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=60, n_vars={"rna": 100})
    >>> mu.tl.confounders(mdata, groupby="true_subtype")
    >>> mu.pl.confounders(mdata).get_xlabel()
    'Effect size, corrected for chance'
    """
    table = get.confounders(mdata, key=key)
    if "role" in table:  # of the columns that are not technical, only the closest few
        other = table[table["role"] == "unknown"]
        closest = other[other["strength"].isin(["strong", "moderate"])].head(_MOST_OTHERS)
        table = pd.concat(
            [table.drop(other.index), closest.assign(strength="other")], ignore_index=True
        )
    ax = _style.axes(ax, width or _style.PAGE, max(2.0, 0.8 + 0.22 * len(table)))
    tested = table[table["strength"] != "untested"]
    handles, labels = [], []
    for strength, color in _COLORS.items():
        rows = tested[tested["strength"] == strength]
        if len(rows):
            handles.append(ax.barh(rows.index, rows["effect"], height=0.65, color=color))
            labels.append(_LEGEND[strength])
    points = ax.scatter(tested["group_effect"], tested.index, 14, _style.INK, marker="D", zorder=3)
    line = ax.axvline(STRONG_EFFECT, color=_style.INK, linestyle=":", linewidth=1)
    for place, row in enumerate(table.itertuples()):
        text = "not tested" if row.strength == "untested" else f"FDR {format_p(row.fdr)}"
        ax.text(1.03, place, text, transform=ax.get_yaxis_transform(), va="center", size=6.5)
    _style.name_rows(ax, table["description"])
    ax.set(xlim=(-0.015, 1.03), xticks=[0, 0.5, 1], xlabel="Effect size, corrected for chance")
    extras = ["most affected group", "threshold for strong"]
    _style.side_legend(ax, [*handles, points, line], labels + extras)
    return ax
