"""A panel for each group."""

import math

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from . import _style


def panels(
    groups: list[str], ax: Axes | None, width: float, height: float
) -> tuple[Axes | Figure, list[Axes]]:
    """Return what a plot hands back, and an Axes of this size in inches for each group."""
    if len(groups) == 1:
        only = _style.axes(ax, width, height)
        return only, [only]
    if ax is not None:
        raise ValueError(f"There are {len(groups)} groups to draw; with ax=, name one with group=.")
    columns = 2 if len(groups) == 4 else min(len(groups), 3)
    rows = math.ceil(len(groups) / columns)
    figure = _style.new_figure(width * columns, height * rows)
    return figure, [
        _style.tidy(figure.add_subplot(rows, columns, i + 1)) for i in range(len(groups))
    ]


def say_empty(ax: Axes, message: str) -> None:
    """Fill an Axes that has nothing to draw with the reason."""
    ax.text(0.5, 0.5, message, transform=ax.transAxes, ha="center", va="center", color="#666666")
    ax.set_axis_off()
