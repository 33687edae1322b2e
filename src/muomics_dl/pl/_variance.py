"""How much of each assay an embedding explains."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from .. import _data, get
from . import _style

_COMPONENTS_APART = 4


@_style.plot
def variance(
    mdata: _data.Data,
    *,
    use_rep: str | None = None,
    width: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the share of each assay's variance that the embedding explains, by component.

    :func:`muomics_dl.get.variance` has the figures, and says how they are computed.

    Parameters
    ----------
    mdata
        A cohort that is normalised and has an embedding, as after :func:`muomics_dl.tl.subtype`.
    use_rep
        A key of ``obsm``; not needed if there is only one embedding of ours.
    width
        The width of a new figure in inches: 3.5 for one column of a journal, 7.2 for two.
    ax
        Where to draw. By default, in a new figure.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.acc()
    >>> mu.pp.normalize(mdata)
    >>> encoder = mu.tl.sda(mdata, epochs=5)
    >>> mu.pl.variance(mdata).get_xlabel()
    'Variance explained (%)'
    """
    table = get.variance(mdata, use_rep=use_rep)
    last = table["component"].max()
    table["component"] = table["component"].clip(upper=_COMPONENTS_APART + 1)
    shares = 100 * table.groupby(["modality", "component"])["share"].sum().clip(lower=0).unstack()
    shares = shares.loc[shares.sum(axis=1).sort_values(ascending=False, kind="stable").index]

    ax = _style.axes(ax, width or 4.5, max(1.3, 0.55 + 0.26 * len(shares)))
    starts = shares.cumsum(axis=1) - shares
    colors = colormaps["viridis"](np.linspace(0.05, 0.9, _COMPONENTS_APART + 1))
    bars = [
        ax.barh(range(len(shares)), shares[number], 0.68, starts[number], color=color)
        for number, color in zip(shares, colors, strict=False)
    ]
    ax.bar_label(bars[-1], [f"{total:.0f}%" for total in shares.sum(axis=1)], padding=2, size=7)
    _style.name_rows(ax, shares.index)
    ax.set(xlabel="Variance explained (%)", xlim=(0, max(1, 1.18 * shares.sum(axis=1).max())))
    names = [str(number) for number in shares]
    if last > len(names):
        names[-1] += f" to {last}"
    _style.side_legend(ax, bars, names, "Component")
    return ax
