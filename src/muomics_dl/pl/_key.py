"""Several titled legends and colour bars, set in rows below a plot."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import Colormap
from matplotlib.text import Text

from .._utils.arrays import Array
from . import _layout, _style

SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * 0.04  # inches

_POINTS = 6.5
_LINE = 0.135
_BAR = 0.55
_SHADES = 24
_SWATCH, _SPACE, _GAP = 0.115, 0.08, 0.14


@dataclass
class _Piece:
    """A word, a swatch with its name, or a colour bar: what a line may not break."""

    width: float = 0
    texts: list[tuple[float, str, str]] = field(default_factory=list)  # x, text, weight
    shapes: list[tuple[Array, Any]] = field(default_factory=list)  # corners, colour


class Key:
    """Gathers legends, and then lets them flow across the width that the plot has."""

    def __init__(self, ax: Axes) -> None:
        self._ax = ax
        self._sections: list[list[_Piece]] = []

    def levels(
        self, title: str, colors: Mapping[str, Any], shapes: Sequence[Array] | None = None
    ) -> None:
        """Add a swatch for each name. `shapes` are polygons around the origin, in inches."""
        pieces = self._start(title)
        for (name, color), shape in zip(
            colors.items(), shapes or [SQUARE] * len(colors), strict=True
        ):
            piece = _Piece(max(_SWATCH, np.ptp(shape[:, 0]) + 0.03))
            piece.shapes.append((np.add(shape, [np.ptp(shape[:, 0]) / 2, 0]), color))
            pieces.append(self._write(piece, name))

    def scale(self, title: str, cmap: Colormap, low: float, high: float) -> None:
        """Add a colour bar between its two limits."""
        piece = self._write(_Piece(), _number(low))
        edges = piece.width + 0.03 + np.linspace(0, _BAR, _SHADES + 1)
        for left, color in zip(edges, cmap(np.linspace(0, 1, _SHADES)), strict=False):
            corners = np.column_stack([[left, edges[-1], edges[-1], left], SQUARE[:, 1]])
            piece.shapes.append((corners, color))
        piece.width = edges[-1] + 0.03
        self._start(title).append(self._write(piece, _number(high)))

    def note(self, text: str) -> None:
        """Add a few words."""
        self._start("").append(self._write(_Piece(), text))

    def draw(self) -> None:
        """Draw below everything else, so call it last."""
        ax, place = self._ax, _layout.below(self._ax)
        width = _layout.room(ax)[0] - 2 * _layout.MARGIN
        x, y, shapes = 0.0, -_LINE / 2, []
        for pieces in self._sections:
            if x and x + sum(piece.width + _SPACE for piece in pieces) - _SPACE > width:
                x, y = 0, y - _LINE
            top = y
            for piece in pieces:
                if x and x + piece.width > width:
                    x, y = 0, y - _LINE
                for offset, text, weight in piece.texts:
                    look: dict[str, Any] = {
                        "size": _POINTS,
                        "weight": weight,
                        "va": "center_baseline",
                    }
                    word = Text(x + offset, y, text, transform=place, clip_on=False, **look)
                    ax.add_artist(word).set_in_layout(False)
                shapes += [(np.add(corners, [x, y]), color) for corners, color in piece.shapes]
                x += piece.width + _SPACE
            x = x + _GAP if y == top else width  # what has wrapped keeps its last line to itself
        corners, colors = zip(*shapes, strict=True)
        swatches = PolyCollection(corners, facecolors=colors, lw=0, transform=place, clip_on=False)
        ax.add_collection(swatches, autolim=False).set_in_layout(False)
        _layout.reserve_below(ax, _LINE / 2 - y)

    def _start(self, title: str) -> list[_Piece]:
        self._sections.append([self._write(_Piece(), title, "bold")] if title else [])
        return self._sections[-1]

    def _write(self, piece: _Piece, text: str, weight: str = "normal") -> _Piece:
        text = _style.label(text, _style.characters(self._ax, 0.95, _POINTS), 1)
        piece.texts.append((piece.width, text, weight))
        piece.width += _layout.text_inches(text, _POINTS, weight)
        return piece


def _number(value: float) -> str:
    text = f"{value:,.0f}" if 100 <= abs(value) < 1e7 else f"{value:.3g}"
    return text.replace("-", "\N{MINUS SIGN}")
