"""Correlation between the input and its reconstruction."""

import numpy as np
from matplotlib.axes import Axes

from .. import _data, get
from . import _style

_LEVELS = {"modality": "From its tower", "joint": "From the joint top"}


@_style.plot
def reconstruction(
    mdata: _data.Data,
    *,
    key: str = "reconstruction",
    width: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw how well each modality is reconstructed, from its tower and from the joint top.

    Parameters
    ----------
    mdata
        A cohort on which ``tl.reconstruction`` has run.
    key
        The result's key in `uns`.
    width
        The width of a new figure in inches: 3.5 for one column of a journal, 7.2 for two.
    ax
        Where to draw. By default, in a new figure.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.acc()
    >>> mu.pp.normalize(mdata)
    >>> mu.tl.reconstruction(mdata, mu.tl.sda(mdata, epochs=5))
    >>> len(mu.pl.reconstruction(mdata).patches)
    8
    """
    scores = get.reconstruction(mdata, key=key)
    mods = list(scores["modality"].unique())
    series = scores.groupby(["level", "patients"], sort=False)
    ax = _style.axes(ax, width or 6, 0.7 + len(mods) * max(0.3, 0.12 * series.ngroups))
    colors = dict(zip(_LEVELS, _data.palette(2), strict=True))
    height = 0.8 / series.ngroups
    handles = {}
    for place, ((level, patients), rows) in enumerate(series):
        middles = np.array([mods.index(mod) for mod in rows["modality"]])
        name = _LEVELS[level] + ("" if patients == "all" else f", {patients}")
        handles[name] = ax.barh(
            middles - 0.4 + (place + 0.5) * height,
            rows["correlation"],
            height * 0.9,
            color=colors[level],
            alpha=0.45 if patients == "held out" else 1,
        )
    _style.name_rows(ax, mods)
    ax.set(xlabel="Mean correlation with the reconstruction")
    ax.set(xlim=(min(0, ax.get_xlim()[0]), 1))
    _style.side_legend(ax, list(handles.values()), list(handles))
    return ax
