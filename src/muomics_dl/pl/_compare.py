"""Methods side by side."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .. import _data, get
from .._utils.errors import check_choice
from . import _style
from ._number_grid import number_grid
from ._panels import grid, handed_back

_COLORS = {"method": "#0072b2", "column": _style.GREY}
_TITLES = {
    "stability": "Stability\n(ARI)",
    "survival": "Survival\n(\u2212log10 p)",
    "seconds": "Time\n(seconds)",
}


@_style.plot
def compare(
    mdata: _data.Data,
    *,
    key: str = "compare",
    panel: str | None = None,
    width: float | None = None,
    ax: Axes | None = None,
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
    width
        The width of a new figure in inches: 3.5 for one column of a journal, 7.2 for two.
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
    height = 0.95 + 0.26 * len(table)
    if panel is None and ax is None:
        places = _places(len(shown) - 1, width or _style.PAGE, height)
    else:
        check_choice("panel", panel or "agreement", shown)
        shown, places = [panel or "agreement"], [_style.axes(ax, width or _style.COLUMN, height)]

    for name, place in zip(shown, places, strict=True):
        if name == "agreement":
            pairs = get.compare(mdata, key=key, table="agreement")
            indices = pairs.pivot(index="method", columns="other", values="ari")
            number_grid(
                place, indices.reindex(index=table.index, columns=table.index), "{:.2f}", top=1
            )
            place.set_title("Agreement\n(ARI)", size="medium")
            continue
        values = table[name].reset_index(drop=True).dropna()
        colors = table["source"].iloc[values.index].map(_COLORS)
        bars = place.barh(values.index, values, height=0.65, color=colors)
        place.bar_label(
            bars, fmt="%.2f" if name == "stability" else "%.1f", padding=2, size="small"
        )
        spec = place.get_subplotspec()
        is_named = len(places) == 1 or (spec is not None and spec.is_first_col())
        _style.name_rows(place, table.index if is_named else [""] * len(table), share=0.32)
        place.set(xmargin=0.3)
        place.set_title(_TITLES[name], size="medium")
        if name == "survival":
            place.set_xlabel(_style.label(caution, 24, 5), size="small", style="italic")
    return handed_back(places)


def _places(n_bars: int, width: float, height: float) -> list[Axes]:
    """Open the agreement and the bar charts: in a row on a page, and otherwise in a column."""
    if width < 6:
        return grid(1 + n_bars, width, width, height)
    figure = _style.new_figure(width, height + 0.3)
    row = figure.subplots(1, 1 + n_bars, width_ratios=[3, *[1] * n_bars], squeeze=False)
    return [_style.tidy(ax) for ax in row.flat]
