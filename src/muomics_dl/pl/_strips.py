"""Pictures with a column a patient, stacked in strips on one Axes."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, ListedColormap

from .. import _data
from .._clinical.variables import read_variable, variable_type
from .._utils.arrays import Array
from . import _layout, _style
from ._key import Key

ROW_INCHES = 0.105
TRACK_ROWS = 1.25
HEADING_ROWS = 1.6

_MOST_POINTS = 6.5
_RAMPS = ("YlOrBr", "GnBu", "OrRd", "BuPu")


def read_tracks(mdata: _data.Data, tracks: dict[str, str], patients: pd.Index) -> list[pd.Series]:
    """Read the columns that are known for any of these patients, each under its title."""
    variables = [
        read_variable(_data.column(mdata, name).loc[patients]).rename(title)
        for name, title in tracks.items()
    ]
    for variable in variables:
        if variable_type(variable) == "categorical" and variable.nunique() > len(
            _style.LEVEL_COLORS
        ):
            raise ValueError(
                f"Track {variable.name!r} has {variable.nunique()} levels, and colours can tell at "
                f"most {len(_style.LEVEL_COLORS)} apart. Merge some, or leave it out of tracks=."
            )
    return [variable for variable in variables if variable.count()]


class Strips:
    """Draws strips from the top down, under a bar of the patients' groups."""

    def __init__(self, ax: Axes, labels: pd.Series, colors: dict[str, str]) -> None:
        self.ax, self.key, self._labels = ax, Key(ax), labels
        self.top, self._n_ramps, self._n_levels = 0.0, 0, 0
        self._ordinal_ramps: set[str] = set()
        self._names: dict[float, str] = {}
        sizes = labels.value_counts(sort=False)
        self._levels(labels, {f"{name} (n = {n:,})": colors[name] for name, n in sizes.items()})

    def image(
        self, values: Array, names: list[str], cmap: Colormap, low: float, high: float
    ) -> Any:
        """Draw rows by patients, and return the image."""
        bottom = self.top + len(values)
        image = self.ax.imshow(
            values,
            cmap=cmap.with_extremes(bad=_style.MISSING),
            vmin=low,
            vmax=high,
            extent=(0, values.shape[1], bottom, self.top),
            aspect="auto",
            interpolation="none",
        )
        self._names |= {self.top + row + 0.5: name for row, name in enumerate(names)}
        self.top = bottom + TRACK_ROWS - 1
        return image

    def heading(self, text: str) -> None:
        """Name the strip that follows."""
        self.top += HEADING_ROWS - (TRACK_ROWS - 1)
        name = _style.label(text, _style.characters(self.ax, 0.5), 1)
        self.ax.text(0, self.top - 0.3, name, size=_MOST_POINTS, weight="bold", in_layout=False)

    def track(self, variable: pd.Series) -> None:
        """Draw a clinical variable: numbers and scales in shades, other levels in colours."""
        kind, name = variable_type(variable), str(variable.name)
        usual = _style.ordinal_ramp(name)
        if kind == "ordinal" and usual not in self._ordinal_ramps:
            ramp = colormaps[usual]
            self._ordinal_ramps.add(usual)
        else:
            ramp = colormaps[_RAMPS[self._n_ramps % len(_RAMPS)]]
            self._n_ramps += kind != "categorical"
        if kind == "numeric":
            shades = ListedColormap(ramp(np.linspace(0.1, 0.95, 64)))
            ends = variable.min(), variable.max()
            self.image(variable.to_numpy()[None], [name], shades, *ends)
            self.key.scale(name, shades, *ends)
            return
        levels = variable.cat.categories
        if kind == "ordinal":
            colors = list(ramp(np.linspace(0.25, 0.95, len(levels))))
        else:
            colors = np.roll(_style.LEVEL_COLORS, -self._n_levels)[: len(levels)].tolist()
            self._n_levels += len(levels)
        self._levels(variable, dict(zip(levels, colors, strict=True)))

    def finish(self, *, top: float = 0, share: float = 0.3) -> float:
        """Part the groups, name the rows in a share of the width, and draw the key.

        Returns the size of text, in points, that fits a row.
        """
        ax, n_patients = self.ax, len(self._labels)
        if any(np.ma.is_masked(image.get_array()) for image in ax.images):
            self.key.levels("", {"not measured": _style.MISSING})
        bottom = self.top - (TRACK_ROWS - 1)
        edges = np.flatnonzero(np.diff(self._labels.cat.codes)) + 1
        ax.vlines(edges, 0, bottom, color="white", linewidth=1.2)
        ax.set(xlim=(0, n_patients), ylim=(bottom, top), xticks=[], yticks=[])
        ax.spines[:].set_visible(False)
        self.key.draw()
        height = _layout.room(ax)[1] - _layout.depth(ax) - 2 * _layout.MARGIN
        points = float(np.clip(0.92 * 72 * height / (bottom - top), 1, _MOST_POINTS))
        if points >= 3:  # smaller names could not be read
            width = _style.characters(ax, share, points)
            names = [_style.label(name, width, 1) for name in self._names.values()]
            ax.tick_params(length=0, labelsize=points)
            ax.set_yticks(list(self._names), names)
        return points

    def _levels(self, variable: pd.Series, colors: dict[str, Any]) -> None:
        levels = variable.cat.codes.where(variable.notna()).to_numpy(float)
        palette = ListedColormap(list(colors.values()))
        self.image(levels[None], [str(variable.name)], palette, -0.5, len(colors) - 0.5)
        self.key.levels(str(variable.name), colors)
