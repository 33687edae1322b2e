"""The gap that sets each distinct group apart."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .. import _data, get
from .._data import Data
from .._utils.errors import NothingToCompareError
from . import _style

_ROW_INCHES = 0.62
_AXIS = (-0.6, 1.6)
_N_BINS = 66


@_style.plot
def gaps(mdata: Data, *, key: str = "subtype", width: float | None = None) -> Figure:
    """Draw, for each distinct group, the gap between its patients and everyone else.

    Each row is a histogram along the direction that best tells a group from its nearest
    neighbour. Every patient is placed by a fit that left them out, so the fit cannot make the gap.
    Counts are on a square-root scale, on which a small group stays visible.

    Parameters
    ----------
    mdata
        A cohort in which :func:`~muomics_dl.tl.subtype` or :func:`~muomics_dl.tl.consensus` found
        a distinct group.
    key
        The `key_added` of that call.
    width
        The width of a new figure in inches: 3.5 for one column of a journal, 7.2 for two.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=150)
    >>> model = mu.tl.subtype(mdata)
    >>> len(mu.pl.gaps(mdata).axes)
    3
    """
    table = get.groups(mdata, key=key).query("kind == 'distinct'")
    if table.empty:
        raise NothingToCompareError("No group is distinct, so there is no gap to draw.")
    if f"{key}_gaps" not in mdata.obsm:
        raise NothingToCompareError("This result holds no gaps. Run mu.tl.consensus again.")
    places = _data.read_obsm(mdata, f"{key}_gaps").dropna().set_axis(table["group"], axis=1)
    members = get.groups(mdata, key=key, table="members").loc[places.index]
    labels, colors = _data.groups(mdata, key).loc[places.index], _data.group_colors(mdata, key)
    figure = _style.new_figure(width or _style.PAGE, 0.5 + _ROW_INCHES * len(table))
    rows = figure.subplots(len(table), sharex=True, squeeze=False)[:, 0]
    for ax, (_, group) in zip(rows, table.iterrows(), strict=True):
        name = group["group"]
        _histogram(_style.tidy(ax), places[name], labels.where(members[name]), colors)
        close = ", a close call" if group["close_call"] else ""
        heading = f"{group['n_patients']:,} patients, separation {group['separation']:.2f}{close}"
        shown = _style.label(name, _style.characters(ax, 0.85, 8), 1)
        gap = " " if len(shown) + len(heading) < _style.characters(ax, 0.85, 8) else "\n"
        ax.set_title(f"{shown}:{gap}{heading}", loc="left", pad=2)
    rows[-1].set_xticks([0, 0.5, 1], ["nearest other", "border", "this group"])
    figure.supylabel("Patients", size="medium")
    return figure


def _histogram(ax: Axes, places: pd.Series, inside: pd.Series, colors: dict[str, str]) -> None:
    """Stack the other patients in grey, then each of the group's labels in its colour."""
    edges, below = np.linspace(*_AXIS, _N_BINS + 1), np.zeros(_N_BINS)
    layers = [(inside.isna(), _style.MISSING)]
    layers += [(inside == name, colors[name]) for name in inside.dropna().unique()]
    for rows, color in layers:
        above = below + np.histogram(places[rows].clip(*_AXIS), edges)[0]
        ax.stairs(above, edges, baseline=below, fill=True, color=color, linewidth=0)
        below = above
    ax.axvline(0.5, color=_style.INK, linestyle=":", linewidth=0.6)
    ax.set_yscale("function", functions=(lambda count: np.sqrt(np.abs(count)), np.square))
    ax.set(xlim=_AXIS, ylim=(0, below.max()), yticks=sorted({1, int(below.max())}))
