"""The look that all plots share. It changes no global setting."""

import textwrap
from collections.abc import Mapping
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

GREY = "#b0b0b0"
INK = "#222222"
DIVERGING = "RdBu_r"
SEQUENTIAL = "Blues"
# Paul Tol's light colours, for the levels of a clinical feature: no subtype has them.
LEVEL_COLORS = [
    *("#77aadd", "#ee8866", "#eedd88", "#ffaabb"),
    *("#99ddff", "#44bb99", "#bbcc33", "#dddddd"),
]


def new_figure(width: float, height: float) -> Figure:
    """Open a figure, sized in inches, that lays itself out."""
    return plt.figure(figsize=(width, height), layout="constrained")


def tidy(ax: Axes) -> Axes:
    """Drop the top and right spines."""
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def axes(ax: Axes | None, width: float = 5.5, height: float = 4.0) -> Axes:
    """Return the user's Axes, or those of a new figure."""
    return tidy(ax if ax is not None else new_figure(width, height).add_subplot())


def label(text: object, width: int = 24, lines: int = 2) -> str:
    """Wrap a user's text to fit, and keep matplotlib from reading it as mathematics."""
    wrapped = textwrap.wrap(str(text), width, drop_whitespace=False)
    if len(wrapped) > lines:
        # Names often differ only at the end, so the middle goes.
        rest, tail = "".join(wrapped[lines - 1 :]).strip(), width // 3
        cut = f"{rest[: width - 1 - tail]}…{rest[-tail:]}" if len(rest) > width else rest
        wrapped = [*wrapped[: lines - 1], cut]
    return "\n".join(filter(None, map(str.strip, wrapped))).replace("$", r"\$")


def side_legend(
    ax: Axes, handles: list[Any], labels: list[str], title: str | None = None, ncols: int = 1
) -> None:
    """Put a legend to the right of the Axes, where it covers nothing."""
    ax.legend(
        handles,
        labels,
        title=title,
        ncols=ncols,
        loc="upper left",
        bbox_to_anchor=(1.02, 1),
        borderaxespad=0,
        frameon=False,
        fontsize="small",
        alignment="left",
    )


def group_legend(ax: Axes, colors: Mapping[str, str], sizes: Mapping[str, int], title: str) -> None:
    """Name each group's colour, with its number of patients."""
    names = [f"{label(name)} ({sizes[name]:,})" for name in colors]
    patches = [Patch(color=color) for color in colors.values()]
    side_legend(ax, patches, names, label(title), ncols=-(-len(names) // 16))
