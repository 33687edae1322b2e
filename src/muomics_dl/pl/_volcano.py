"""Effect against evidence."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .. import _data, get
from .._utils.errors import check_count
from ..get._values import CHANGES, measure_of
from . import _layout, _style
from ._panels import panels, say_empty

_SMALLEST_P = 1e-300
_LABEL_GAP = 0.06  # of the Axes' height
_LABELS_A_SIDE = 15
_FONT_SIZE = 6.5
_DOWN = "#555555"


@_style.plot
def volcano(
    mdata: _data.Data,
    mod: str | None = None,
    *,
    group: str | None = None,
    key: str = "differential",
    n_labels: int = 10,
    width: float | None = None,
    ax: Axes | None = None,
) -> Axes | Figure:
    """Draw each feature's effect against its p-value.

    Significant features take the colour of the group in which they are higher. The horizontal
    axis is the log2 fold change where there is one, and otherwise the log2 odds ratio or the
    difference in means.

    Parameters
    ----------
    mdata
        A cohort on which :func:`muomics_dl.tl.differential` has run.
    mod
        The modality; not needed if there is only one.
    group
        The group to draw. By default each has a panel, but of two that mirror each other only
        the first.
    key
        That tool's ``key_added``.
    n_labels
        How many of the strongest significant features to name; at most 15 fit on each side.
    width
        The width of a new figure in inches: 3.5 for one column of a journal, 7.2 for two.
    ax
        Where to draw a single group.

    Returns
    -------
    The Axes for one group; the Figure for several.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=60, n_vars={"rna": 200})
    >>> mu.tl.differential(mdata, "rna", groupby="true_subtype")
    >>> mu.pl.volcano(mdata, "rna", group="2").get_title()
    '2 vs rest'
    """
    check_count("n_labels", n_labels, minimum=0)
    table = get.differential(mdata, mod, group=group, key=key)
    params = _data.load(mdata, key, "differential", mod=_data.modality_name(mdata, mod)).params
    words = CHANGES[measure_of(mdata, _data.modality_name(mdata, mod), params["layer"])]
    colors = _data.group_colors(mdata, params["groupby"])
    shown = list(table["group"].unique())
    if len(colors) == 2:
        shown = shown[:1]
    drawn, axes = panels(shown, ax, width, 3.4, 2.5)
    for name, panel in zip(shown, axes, strict=True):
        others = [other for other in colors if other != name]
        reference = params["reference"] or (others[0] if len(others) == 1 else None)
        sides = f"{name} vs {reference or 'rest'}"
        panel.set_title(_style.label(sides, _style.characters(panel, 0.8, 8), 3))
        tested = table[(table["group"] == name) & table["p_value"].notna()]
        if tested.empty:
            say_empty(panel, "No feature could be tested")
        else:
            _draw(
                panel, tested, (colors[name], colors.get(reference or "", _DOWN)), words, n_labels
            )
    return drawn


def _effects(tested: pd.DataFrame) -> tuple[pd.Series, str]:
    kind = tested["effect_kind"].iloc[0]
    if tested["log2_fc"].notna().any():
        return tested["log2_fc"], "log$_2$ fold change"
    if kind == "rank_biserial":  # it fixes the p-value, so the points would lie on one curve
        x = tested["mean_group"] - tested["mean_reference"]
        # One wild z-score can move a mean by hundreds, and would squeeze the rest into a line.
        limit = max(3 * x.abs().quantile(0.95), x.abs().head(_LABELS_A_SIDE).max())
        note = f", clipped at ±{limit:.2g}" if x.abs().max() > limit else ""
        return x.clip(-limit, limit), f"Difference in means{note}"
    return tested["effect"], "Difference in means" if kind == "difference" else "log$_2$ odds ratio"


def _draw(
    ax: Axes, tested: pd.DataFrame, colors: tuple[str, str], words: dict[str, str], n_labels: int
) -> None:
    x, x_label = _effects(tested)
    points = tested.assign(x=x, y=-np.log10(tested["p_value"].clip(lower=_SMALLEST_P)))
    found = points[points["significant"]]
    up, down = found[found["effect"] > 0], found[found["effect"] <= 0]
    crowded = len(points) > 2000
    for part, color in (
        (points[~points["significant"]], "#cccccc"),
        (up, colors[0]),
        (down, colors[1]),
    ):
        ax.scatter(part["x"], part["y"], 3 if crowded else 6, color=color, lw=0, rasterized=crowded)

    named = found.head(n_labels)
    # The names stand in the margins, clear of every point.
    named = named.assign(
        name=[_style.label(name, _style.characters(ax, 0.24), 1) for name in named["feature"]]
    )
    inner = _half_width_left(ax, list(named["name"]))
    reach = (x.abs().max() or 1) / (2 * inner - 0.04)
    top = max(points["y"].max(), 2) * 1.16
    ax.set(xlim=(-reach, reach), ylim=(0, top), xlabel=x_label, ylabel="$-$log$_{10}$ p")
    for side, part, word, color in ((1, up, "up", colors[0]), (-1, down, "down", colors[1])):
        ax.text(
            0.5 + side * 0.025,
            0.99,
            f"{len(part):,} {words[word]}",
            transform=ax.transAxes,
            ha="left" if side > 0 else "right",
            va="top",
            color=color,
            fontsize=_FONT_SIZE,
        )
        on_side = named[(named["x"] > 0) == (side > 0)].head(_LABELS_A_SIDE)
        _name_points(ax, on_side, side * inner, top)


def _half_width_left(ax: Axes, names: list[str]) -> float:
    """Return the share of the Axes' width between its middle and a margin that fits the names."""
    widest = max((_layout.text_inches(name, _FONT_SIZE) for name in names), default=0)
    return max(0.49 - widest / (0.8 * _layout.room(ax)[0]), 0.15)


def _name_points(ax: Axes, points: pd.DataFrame, offset: float, top: float) -> None:
    steps = _LABEL_GAP * np.arange(len(points))
    heights = np.minimum.accumulate(points["y"].to_numpy() / top + steps)
    heights = np.maximum(heights, _LABEL_GAP * len(points)) - steps
    for point, height in zip(points.itertuples(), heights, strict=True):
        ax.annotate(
            point.name,
            (point.x, point.y),
            (0.5 + offset, height),
            textcoords="axes fraction",
            ha="left" if offset > 0 else "right",
            va="center",
            fontsize=_FONT_SIZE,
            arrowprops={
                "arrowstyle": "-",
                "color": _style.GREY,
                "linewidth": 0.5,
                "relpos": (0 if offset > 0 else 1, 0.5),
                "shrinkA": 0,
            },
        )
