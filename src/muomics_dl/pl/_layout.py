"""How much room a plot has, and how to put things below it without squeezing it."""

from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.gridspec import GridSpecFromSubplotSpec, SubplotSpec
from matplotlib.textpath import text_to_path
from matplotlib.transforms import (
    Affine2D,
    Bbox,
    ScaledTranslation,
    Transform,
    TransformedBbox,
    blended_transform_factory,
)

# By default matplotlib saves an SVG's text as outlines, and a PDF's in a font that journals refuse.
EDITABLE_TEXT: dict[Any, Any] = {"svg.fonttype": "none", "pdf.fonttype": 42, "ps.fonttype": 42}
MARGIN = 0.05  # inches


class PaperFigure(Figure):
    """A figure that a plot opened for itself: it may grow, and is saved with editable text."""

    def savefig(self, fname: Any, **kwargs: Any) -> None:  # type: ignore[override]
        """Save as any figure does."""
        with mpl.rc_context(EDITABLE_TEXT):
            super().savefig(fname, **kwargs)


class _Spacer(Artist):
    """Nothing, but a layout makes room for it."""

    def __init__(self, box: TransformedBbox) -> None:
        super().__init__()
        self._box = box
        self.set_clip_on(False)

    def get_window_extent(self, renderer: Any = None) -> Bbox:
        return self._box.frozen()


def cell(ax: Axes) -> Bbox:
    """Return the part of its figure that falls to an Axes and its labels, in fractions."""
    spec = ax.get_subplotspec()
    return ax.get_position() if spec is None else _cell_of(spec)


def _cell_of(spec: SubplotSpec) -> Bbox:
    grid = spec.get_gridspec()
    x, y = (
        np.append(0, np.cumsum(ratios)) / np.sum(ratios)
        for ratios in (grid.get_width_ratios(), grid.get_height_ratios())
    )
    columns, rows = spec.colspan, spec.rowspan
    corners = np.array([[x[columns.start], 1 - y[rows.stop]], [x[columns.stop], 1 - y[rows.start]]])
    if isinstance(grid, GridSpecFromSubplotSpec):
        outer = _cell_of(grid._subplot_spec)  # type: ignore[attr-defined]
        corners = outer.min + corners * outer.size
    return Bbox(corners)


def room(ax: Axes) -> tuple[float, float]:
    """Return the width and the height of the Axes' `cell`, in inches."""
    box = cell(ax).transformed(ax.figure.transSubfigure)
    return float(box.width / ax.figure.dpi), float(box.height / ax.figure.dpi)


def text_inches(text: str, points: float, weight: str = "normal") -> float:
    """Measure the width of a line of text, with some to spare for a screen's coarse pixels."""
    font = FontProperties(size=points, weight=weight)
    return 1.03 * text_to_path.get_text_width_height_descent(text, font, ismath=False)[0] / 72


def _origin_at(x: float, coordinates: Any) -> Transform:
    """Shift to the point (x, 0) of other coordinates, wherever a layout later puts it."""
    return ScaledTranslation(x, 0, coordinates)


def below(ax: Axes) -> Transform:
    """Return coordinates in inches, from the cell's left edge and from under all that is drawn."""
    inches = ax.figure.dpi_scale_trans
    edge = _origin_at(cell(ax).x0, ax.figure.transSubfigure)
    foot = _origin_at(0, ax.transAxes)
    shifted = Affine2D().translate(MARGIN, -depth(ax) - MARGIN) + inches
    return blended_transform_factory(shifted + edge, shifted + foot)


def reserve_below(ax: Axes, inches: float) -> None:
    """Make room for what was drawn `below`: by a taller figure, if it is the plot's own."""
    reach = depth(ax) + MARGIN + inches
    at_foot = ax.figure.dpi_scale_trans + _origin_at(0, ax.transAxes)
    ax.add_artist(_Spacer(TransformedBbox(Bbox([[0, -reach], [0.1, 0]]), at_foot)))
    grow(ax, MARGIN + inches)


def grow(ax: Axes, inches: float) -> None:
    """Make the figure taller, if the plot opened it for this Axes alone."""
    if isinstance(ax.figure, PaperFigure) and len(ax.figure.axes) == 1:
        ax.figure.set_figheight(ax.figure.get_figheight() + inches)


def depth(ax: Axes) -> float:
    """Measure how far the Axes' labels reach below it, in inches."""
    ax.apply_aspect()
    hanging = [a for a in (*ax.child_axes, *ax.artists, *ax.texts) if a.get_in_layout()]
    boxes = [artist.get_tightbbox() for artist in (ax.xaxis, *hanging)]
    lowest = min([ax.bbox.y0, *(box.y0 for box in boxes if box is not None and box.height)])
    return (ax.bbox.y0 - lowest) / ax.figure.dpi


def keep_in_cell(ax: Axes) -> None:
    """Shrink an Axes until its labels fit its cell, if its figure has no layout to do so."""
    figure = ax.figure.figure
    if figure is None or figure.get_layout_engine() or ax.get_subplotspec() is None:
        return
    to_pixels = ax.figure.transSubfigure
    allowed = cell(ax).transformed(to_pixels).padded(-MARGIN * figure.dpi)
    for _ in range(2):  # labels move as the Axes shrinks
        used = ax.get_tightbbox(for_layout_only=True) or ax.bbox
        box = ax.get_position(original=True).transformed(to_pixels)
        low, high = allowed.get_points() + ax.bbox.get_points() - used.get_points()
        fitted = Bbox(np.array([np.maximum(box.min, low), np.minimum(box.max, high)]))
        if fitted.width > 0.1 * allowed.width and fitted.height > 0.1 * allowed.height:
            ax.set_position(fitted.transformed(to_pixels.inverted()))
            ax.set_in_layout(True)
