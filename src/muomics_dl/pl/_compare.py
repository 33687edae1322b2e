"""Methods side by side."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .. import _data, get
from .._utils.errors import check_choice
from . import _style
from ._number_grid import number_grid

_COLORS = {"method": "#0072b2", "column": _style.GREY}
_TITLES = {
    "stability": "Stability\n(ARI with resamples)",
    "survival": "Survival\n(log-rank \u2212log10 p)",
    "seconds": "Time\n(seconds)",
}


def compare(
    mdata: _data.Data, *, key: str = "compare", panel: str | None = None, ax: Axes | None = None
) -> Axes | Figure:
    """Draw the methods' agreement, stability, survival and time.

    Parameters
    ----------
    mdata
        A cohort on which :func:`muomics_dl.tl.compare` has run.
    key
        That tool's ``key_added``.
    panel
        Only ``"agreement"``, ``"stability"``, ``"survival"`` or ``"seconds"``.
    ax
        Where to draw one panel; by default, the agreement.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=60, n_vars={"rna": 100})
    >>> mu.pp.normalize(mdata)
    >>> mu.tl.compare(mdata, groupby="true_subtype", methods=["pca", "kmeans"])
    >>> len(mu.pl.compare(mdata).axes)
    4
    """
    table = get.compare(mdata, key=key)
    caution, table = table.attrs["caution"], table.set_index("method")
    table["survival"] = -np.log10(table["p_value"].clip(lower=1e-300))
    shown = ["agreement", *(name for name in _TITLES if table[name].notna().any())]
    height, grid_width = 2.4 + 0.36 * len(table), 1.2 + 0.46 * len(table)
    figure = None
    if panel is None and ax is None:
        widths = [grid_width, *[1.9] * (len(shown) - 1)]
        figure = _style.new_figure(sum(widths) + 1.4, height)
        places = figure.subplots(1, len(shown), width_ratios=widths, squeeze=False)[0]
    else:
        check_choice("panel", panel or "agreement", shown)
        shown, places = [panel or "agreement"], [_style.axes(ax, grid_width + 1.6, height)]

    for name, place in zip(shown, places, strict=True):
        if name == "agreement":
            pairs = get.compare(mdata, key=key, table="agreement")
            grid = pairs.pivot(index="method", columns="other", values="ari")
            number_grid(
                place, grid.reindex(index=table.index, columns=table.index), "{:.2f}", top=1
            )
            place.set_title("Agreement\n(ARI)", size="medium")
            continue
        values = table[name].reset_index(drop=True).dropna()
        colors = table["source"].iloc[values.index].map(_COLORS)
        bars = _style.tidy(place).barh(values.index, values, height=0.65, color=colors)
        place.bar_label(
            bars, fmt="%.2f" if name == "stability" else "%.1f", padding=2, size="small"
        )
        names = [_style.label(method) if figure is None else "" for method in table.index]
        place.set_yticks(range(len(table)), names)
        place.set(ylim=(len(table) - 0.5, -0.5), xmargin=0.3)
        place.set_title(_TITLES[name], size="medium")
        if name == "survival":
            place.set_xlabel(_style.label(caution, 26, 4), size="small", style="italic")
    return figure or places[0]
