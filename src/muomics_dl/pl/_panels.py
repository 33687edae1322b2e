"""What several plots share: a panel for each group, an empty plot, a test to quote."""

import math

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .. import _data
from .._utils.errors import examples
from . import _style


def grid(n_panels: int, width: float | None, narrowest: float, height: float) -> list[Axes]:
    """Open a figure with as many panels in a row as are at least `narrowest` inches wide."""
    width = width or (_style.PAGE if n_panels > 1 else _style.COLUMN)
    rows = math.ceil(n_panels / max(1, int(width / narrowest)))
    columns = math.ceil(n_panels / rows)
    figure = _style.new_figure(width, height * rows)
    cells = figure.add_gridspec(rows, columns)
    return [_style.tidy(figure.add_subplot(cells[place])) for place in range(n_panels)]


def panels(
    groups: list[str], ax: Axes | None, width: float | None, narrowest: float, height: float
) -> tuple[Axes | Figure, list[Axes]]:
    """Return what a plot hands back, and an Axes for each group."""
    if ax is not None and len(groups) > 1:
        raise ValueError(f"There are {len(groups)} groups to draw; with ax=, name one with group=.")
    axes = grid(len(groups), width, narrowest, height) if ax is None else [_style.tidy(ax)]
    return handed_back(axes), axes


def handed_back(axes: list[Axes]) -> Axes | Figure:
    """Return the only Axes, or the figure of several."""
    figure = axes[0].figure
    return figure if len(axes) > 1 and isinstance(figure, Figure) else axes[0]


def say_empty(ax: Axes, message: str) -> None:
    """Fill an Axes that has nothing to draw with the reason."""
    ax.text(0.5, 0.5, message, transform=ax.transAxes, ha="center", va="center", color="#666666")
    ax.set_axis_off()


def stored_test(mdata: _data.Data, mod: str, key: str, groupby: str) -> _data.Result | None:
    """Return the modality's differential test, if there is one of these groups."""
    if key not in _data.stored_keys(mdata, "differential", mod=mod):
        return None
    if _data.load(mdata, key, "differential", mod=mod, check=False).params["groupby"] != groupby:
        return None
    return _data.load(mdata, key, "differential", mod=mod)


def only_modality(mod: str | None, fitting: list[str], need: str) -> str:
    """Resolve the `mod` of a plot that needs one kind of modality."""
    if len(fitting) > 1:
        raise ValueError(f"Name a modality: one of {examples(fitting)}.")
    if not fitting:
        raise ValueError(f"{need}, and {f'{mod!r} has other values' if mod else 'there is none'}.")
    return fitting[0]
