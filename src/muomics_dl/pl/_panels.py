"""A panel for each group."""

import math

from matplotlib.axes import Axes

from . import _style


def panels(groups: list[str], ax: Axes | None, width: float, height: float) -> list[Axes]:
    """Return an Axes for each group, each of this size in inches."""
    if len(groups) == 1:
        return [_style.axes(ax, width, height)]
    if ax is not None:
        raise ValueError(f"There are {len(groups)} groups to draw; with ax=, name one with group=.")
    columns = 2 if len(groups) == 4 else min(len(groups), 3)
    rows = math.ceil(len(groups) / columns)
    figure = _style.new_figure(width * columns, height * rows)
    return [_style.tidy(figure.add_subplot(rows, columns, i + 1)) for i in range(len(groups))]


def say_empty(ax: Axes, message: str) -> None:
    """Fill an Axes that has nothing to draw with the reason."""
    ax.text(0.5, 0.5, message, transform=ax.transAxes, ha="center", va="center", color="#666666")
    ax.set_axis_off()
