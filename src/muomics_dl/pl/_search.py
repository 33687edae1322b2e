"""Held-out score against a setting."""

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from .. import _data, get
from .._utils.errors import check_choice, check_count
from .._utils.text import natural_key
from . import _style

_SCORES = {
    "masked_error": "Held-out error on hidden entries",
    "squared_error": "Held-out squared error",
    "correlation": "Held-out correlation (sum of modalities)",
}
_LAYERS = ("tower_layers", "joint_layers")
_MOST_CURVES = 12


@_style.plot
def search(
    mdata: _data.Data,
    *,
    x: str | None = None,
    color: str | None = None,
    layer: int = 1,
    stage: str | None = None,
    key: str = "search",
    width: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each setting's held-out score, with curves through the best at each value of `x`.

    Parameters
    ----------
    mdata
        A cohort on which ``tl.search`` has run.
    x
        A setting that was varied. By default layer sizes, or else the one with the most values.
    color
        The setting that has a curve for each value. By default the next most varied; against
        layer sizes, the depth and the size of the top layer.
    layer
        Whose size to draw, where `x` is layer sizes; 1 is the lowest.
    stage
        ``"random"`` or ``"grid"``; by default the last that ran.
    key
        The result's key in `uns`.
    width
        The width of a new figure in inches: 3.5 for one column of a journal, 7.2 for two.
    ax
        Where to draw. By default, in a new figure.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=60, n_vars={"rna": 200})
    >>> mu.pp.normalize(mdata)
    >>> best = mu.tl.search(mdata, grid={"joint_layers": [[16, 4], [64, 4]], "epochs": [5]})
    >>> mu.pl.search(mdata).get_xlabel()
    'Units in layer 1 of joint_layers'
    """
    table = get.search(mdata, key=key)
    score = _data.load(mdata, key, "search").params["score"]
    stage = stage or table["stage"].iloc[-1]
    check_choice("stage", stage, table["stage"].unique())
    table = table[table["stage"] == stage]
    x, color = _settings_to_draw(table, x, color)
    points, x_label, title = _points(table.dropna(subset="score"), x, color, layer)

    ax = _style.axes(ax, width or 5.5, 3)
    curves = points.groupby("curve", sort=False)
    handles: dict[str, Artist] = {}
    for (name, rows), ink in zip(curves, _data.palette(curves.ngroups), strict=True):
        ax.scatter(rows["x"], rows["score"], s=10, color=ink, alpha=0.35, linewidths=0)
        best = rows.groupby("x")["score"].agg("max" if score == "correlation" else "min")
        line = "-" if stage == "grid" and points["x"].dtype.kind in "if" else ""
        (handles[name],) = ax.plot(best.index, best, f"o{line}", color=ink, markersize=4, lw=1.2)
    if (chosen := points[points["selected"]]).size:
        handles["selected"] = ax.scatter(
            chosen["x"], chosen["score"], s=140, facecolors="none", edgecolors=_style.INK, zorder=3
        )
    if points["x"].dtype.kind in "if" and points["x"].max() >= 30 * points["x"].min() > 0:
        ax.set_xscale("log")
    if n_failed := int(table["score"].isna().sum()):
        ax.set_title(f"{n_failed} of {len(table)} settings failed", loc="left", fontsize="small")
    ax.set(xlabel=x_label, ylabel=_SCORES[score])
    handles.pop("", None)
    if handles:
        _style.side_legend(ax, list(handles.values()), list(map(_style.label, handles)), title)
    return ax


def _settings_to_draw(
    table: pd.DataFrame, x: str | None, color: str | None
) -> tuple[str, str | None]:
    counts = table.loc[:, "stage":"training_score"].iloc[:, 1:-1].nunique()
    counts = counts.sort_values(ascending=False, kind="stable")
    varied = counts.index[counts > 1]
    x = x or next((name for name in varied if name in _LAYERS), counts.index[0])
    check_choice("x", x, counts.index)
    if color is not None:
        check_choice("color", color, counts.index[counts <= _MOST_CURVES])
    elif x not in _LAYERS:
        most = min(_MOST_CURVES, len(table) // 2)
        color = next((name for name in varied if name != x and counts[name] <= most), None)
    return x, color


def _text(value: object) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def _points(
    table: pd.DataFrame, x: str, color: str | None, layer: int
) -> tuple[pd.DataFrame, str, str | None]:
    """Return the points (`x`, `curve`, `score`, `selected`), the x label and a legend title."""
    points = table[["score", "selected"]].assign(x=table[x], curve="")
    if color is not None:
        points = points.assign(curve=table[color].map(_text)).loc[table[color].sort_values().index]
    if table[x].dtype.kind in "if":
        return points, x, color
    if x not in _LAYERS or not table[x].str.fullmatch(r"\d+(-\d+)*").all():
        return points.assign(x=points["x"].map(_style.label)), x, color
    sizes = table[x].map(lambda text: [int(size) for size in text.split("-")])
    check_count("layer", layer)
    check_choice("layer", layer, range(1, sizes.map(len).max() + 1))
    if color is None:
        names = sizes.map(
            lambda units: (
                f"{len(units)} layers, top {units[-1]}"
                if len(units) > layer
                else f"layer {layer} on top"
            )
        )
        points = points.assign(curve=names).loc[
            sorted(names.index, key=lambda row: natural_key(names[row]))
        ]
    points = points.assign(x=sizes.str[layer - 1]).dropna(subset="x")
    return points, f"Units in layer {layer} of {x}", color
