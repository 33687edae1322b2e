"""The look that all plots share. It changes no global setting."""

import functools
import re
import textwrap
from collections.abc import Callable, Iterable, Mapping
from numbers import Real
from typing import Any, ParamSpec, TypeVar

import matplotlib as mpl
import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from . import _layout

COLUMN, PAGE = 3.5, 7.2  # a journal's widths, in inches
GREY = "#b0b0b0"
INK = "#222222"
MISSING = "#bdbdbd"  # no category is grey
UP, DOWN = "#c5362c", "#2a6fb0"
DIVERGING = "RdBu_r"
SEQUENTIAL = "Blues"
# Paul Tol's light colours and then darker ones, for the levels of a clinical feature.
LEVEL_COLORS = [
    *("#77aadd", "#ee8866", "#eedd88", "#44bb99", "#ffaabb", "#6a51a3", "#bbcc33", "#8c510a"),
    *("#99ddff", "#a50f15", "#004488", "#00564d", "#c994c7", "#666600", "#ee3377", "#000000"),
]

_FONT_POINTS = 8
_EMS_A_CHARACTER = 0.58
_SIDE_LEGEND_SHARE = 0.36  # of the width; a wider legend goes below
_THIN_LINES: dict[Any, float] = {
    "axes.linewidth": 0.6,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
}

P = ParamSpec("P")
Drawn = TypeVar("Drawn")


class _Wrapper(textwrap.TextWrapper):
    """Breaks lines at spaces, and after a hyphen, an underscore or a slash."""

    wordsep_re = re.compile(r"([ \t\n]+|[^ \t\n_/-]*[a-zA-Z][_/-](?=[a-zA-Z]))")


def plot(function: Callable[P, Drawn]) -> Callable[P, Drawn]:
    """Make a public plot set its text for print, and keep its labels within a user's Axes' cell."""

    @functools.wraps(function)
    def styled(*args: P.args, **kwargs: P.kwargs) -> Drawn:
        ax, width = kwargs.get("ax"), kwargs.get("width")
        if width is not None and not (isinstance(width, Real) and 2 <= float(width) <= 50):
            raise ValueError(f"width={width!r} must be from 2 to 50: it is in inches.")
        if width is not None and ax is not None:
            raise ValueError("width= is that of a new figure; with ax=, size your own figure.")
        size = min(mpl.rcParams["font.size"], _FONT_POINTS)
        with mpl.rc_context({"font.size": size, "axes.titlesize": "medium", **_THIN_LINES}):
            drawn = function(*args, **kwargs)
            if isinstance(ax, Axes):
                _layout.keep_in_cell(ax)
        return drawn

    return styled


def new_figure(width: float, height: float) -> Figure:
    """Open a figure, sized in inches, that lays itself out."""
    return plt.figure(
        figsize=(width, height), layout="constrained", FigureClass=_layout.PaperFigure
    )


def tidy(ax: Axes) -> Axes:
    """Drop the top and right spines, and fix the size of text that matplotlib adds later."""
    ax.spines[["top", "right"]].set_visible(False)
    size = mpl.rcParams["font.size"]
    ax.tick_params(labelsize=0.875 * size, length=2.5, pad=2)
    for axis in (ax.xaxis, ax.yaxis):
        axis.label.set_fontsize(size)
        axis.get_offset_text().set_fontsize(0.875 * size)
    return ax


def axes(ax: Axes | None, width: float = 5.5, height: float = 4.0) -> Axes:
    """Return the user's Axes, or those of a new figure."""
    return tidy(ax if ax is not None else new_figure(width, height).add_subplot())


def label(text: object, width: int = 24, lines: int = 2) -> str:
    """Wrap a user's text to fit, and keep matplotlib from reading it as mathematics."""
    wrapped = _Wrapper(width, drop_whitespace=False).wrap(str(text))
    wrapped = [line for line in wrapped if line.strip() or len(wrapped) > lines + 1]
    if len(wrapped) > lines:
        # Names often differ only at the end, so the middle goes.
        rest, tail = "".join(wrapped[lines - 1 :]).strip(), width // 3
        start, end = rest[: width - 1 - tail], rest[-tail:]
        # Stumps of words are dropped, where whole ones remain.
        start, end = start.rpartition(" ")[0] or start, end.partition(" ")[2] or end
        cut = f"{start}…{end}" if len(rest) > width else rest
        wrapped = [*wrapped[: lines - 1], cut]
    return "\n".join(filter(None, map(str.strip, wrapped))).replace("$", r"\$")


def ordinal_ramp(name: object) -> str:
    """Name the colour map of an ordered clinical feature, which is the same in every plot."""
    return "RdPu" if "grade" in str(name).lower() else "YlGn"


def characters(ax: Axes, share: float = 1, points: float = 7) -> int:
    """Estimate how many characters fit in a share of the width that a plot may fill."""
    return max(6, int(72 * share * _layout.room(ax)[0] / (points * _EMS_A_CHARACTER)))


def title(ax: Axes, text: str, share: float = 0.8) -> None:
    """Head a plot with lines that are wrapped to a share of its width."""
    lines = [label(line, characters(ax, share, 7.5), 3) for line in text.split("\n")]
    ax.set_title("\n".join(lines), loc="left", size=0.94 * mpl.rcParams["font.size"])


def name_rows(ax: Axes, names: Iterable[object], *, share: float = 0.36, lines: int = 2) -> None:
    """Name rows 0, 1, ... from the top down, in at most a share of the width."""
    wrapped = [label(name, min(60, characters(ax, share)), lines) for name in names]
    ax.set_yticks(range(len(wrapped)), wrapped, linespacing=0.95)
    ax.set_ylim(len(wrapped) - 0.5, -0.5)


def side_legend(
    ax: Axes, handles: list[Any], labels: list[str], title: str | None = None, ncols: int = 1
) -> None:
    """Put a legend right of the Axes or, where that would squeeze them, below. Call it last."""
    size = 0.875 * mpl.rcParams["font.size"]
    look: dict[str, Any] = {"title": title, "loc": "upper left", "alignment": "left"}
    look |= {"fontsize": size, "title_fontsize": size, "frameon": False, "borderaxespad": 0}
    look |= {"handlelength": 1.2, "handletextpad": 0.5, "labelspacing": 0.35, "borderpad": 0.1}
    width, height = _layout.room(ax)
    lines = "\n".join([*labels, title or ""]).split("\n")
    widest = ncols * (max(_layout.text_inches(line, size) for line in lines) + 0.25)
    names = ax.yaxis.get_tightbbox()
    row_names = 0 if names is None else max(0, names.width / ax.figure.dpi - 0.4)
    # Notes may stand beside the Axes already.
    beside = [text for text in ax.texts if text.get_window_extent().x0 > ax.bbox.x1]
    if (
        not beside
        and widest + row_names / 2 <= _SIDE_LEGEND_SHARE * width
        and len(lines) / ncols * size * 1.35 / 72 < 0.8 * height
    ):
        ax.legend(handles, labels, ncols=ncols, bbox_to_anchor=(1.02, 1), columnspacing=1, **look)
        return
    joined = [re.sub(r"(?<=[_/-])\n", "", text).replace("\n", " ") for text in labels]
    texts = [_Wrapper(characters(ax, 0.98, size)).fill(text) for text in joined]
    entry = max(_layout.text_inches(line, size) for line in "\n".join(texts).split("\n")) + 0.33
    legend = ax.legend(
        handles,
        texts,
        ncols=max(1, int(width / entry)),
        columnspacing=1,
        bbox_to_anchor=(0, 0),
        bbox_transform=_layout.below(ax),
        **look,
    )
    legend.set_in_layout(False)
    _layout.reserve_below(ax, legend.get_window_extent().height / ax.figure.dpi)


def group_legend(ax: Axes, colors: Mapping[str, str], sizes: Mapping[str, int], title: str) -> None:
    """Name each group's colour, with its number of patients."""
    names = [f"{label(name, 30)} ({sizes[name]:,})" for name in colors]
    patches = [Patch(color=color) for color in colors.values()]
    side_legend(ax, patches, names, label(title), ncols=-(-len(names) // 16))
