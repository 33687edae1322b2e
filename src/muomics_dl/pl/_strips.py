"""Pictures with a column a patient, stacked in strips on one Axes."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, ListedColormap
from matplotlib.patches import Patch
from matplotlib.transforms import ScaledTranslation

from .._clinical.variables import variable_type
from .._utils.arrays import Array
from . import _style

MISSING = "#d9d9d9"
ROW_INCHES = 0.15

_GAP = 0.5  # between strips, in rows
_MAX_LEVELS = len(_style.LEVEL_COLORS)
_RAMPS = ("Purples", "YlOrBr", "Greens", "RdPu")


class Strips:
    """Draws strips from the top down, under a bar of the patients' groups."""

    def __init__(self, ax: Axes, labels: pd.Series, colors: dict[str, str]) -> None:
        self.ax, self._labels = ax, labels
        self._top, self._n_ramps, self._n_levels = 0.0, 0, 0
        self._ticks: dict[float, str] = {}
        self._legend: list[tuple[str, str]] = []
        sizes = labels.value_counts()
        names = [
            f"{_style.label(name, 22, 1)} (n = {sizes[name]})" for name in labels.cat.categories
        ]
        self._levels(labels, [colors[name] for name in labels.cat.categories], names)

    def image(
        self, values: Array, names: list[str], cmap: Colormap, low: float, high: float
    ) -> Any:
        """Draw rows by patients, and return the image."""
        bottom = self._top + len(values)
        image = self.ax.imshow(
            values,
            cmap=cmap.with_extremes(bad=MISSING),
            vmin=low,
            vmax=high,
            extent=(0, values.shape[1], bottom, self._top),
            aspect="auto",
            interpolation="none",
        )
        self._ticks |= {
            self._top + row + 0.5: _style.label(name, 28, 1) for row, name in enumerate(names)
        }
        self._top = bottom + _GAP
        return image

    def track(self, variable: pd.Series) -> None:
        """Draw a clinical variable: numbers and scales in shades, other levels in colours."""
        kind, name = variable_type(variable), _style.label(variable.name, 16, 1)
        ramp = colormaps[_RAMPS[self._n_ramps % len(_RAMPS)]]
        self._n_ramps += kind != "categorical"
        if kind == "numeric":
            shades = ListedColormap(ramp(np.linspace(0.1, 0.95, 64)))
            ends = variable.min(), variable.max()
            self.image(variable.to_numpy()[None], [str(variable.name)], shades, *ends)
            for end, shade in zip(ends, (shades(0.0), shades(1.0)), strict=True):
                self.explain(shade, f"{name}: {end:.4g}")
            return
        levels = variable.cat.categories
        if kind == "ordinal":
            colors = list(ramp(np.linspace(0.15, 0.95, len(levels))))
        elif len(levels) <= _MAX_LEVELS:
            colors = np.roll(_style.LEVEL_COLORS, -self._n_levels)[: len(levels)].tolist()
            self._n_levels += len(levels)
        else:
            raise ValueError(
                f"Track {variable.name!r} has {len(levels)} levels, and colours can tell at most "
                f"{_MAX_LEVELS} apart. Merge some, or leave it out of tracks=."
            )
        self._levels(
            variable, colors, [f"{name}: {_style.label(level, 18, 1)}" for level in levels]
        )

    def explain(self, color: Any, text: str) -> None:
        """Add a line to the legend."""
        self._legend.append((color, text))

    def finish(self, legend_inches: float) -> None:
        """Part the groups, name the rows, and set the legend this far to the right."""
        ax = self.ax
        if any(np.ma.is_masked(image.get_array()) for image in ax.images):
            self.explain(MISSING, "not measured")
        for edge in np.flatnonzero(np.diff(self._labels.cat.codes)) + 1:
            ax.axvline(float(edge), color="white", linewidth=1.5)
        ax.set(xlim=(0, len(self._labels)), ylim=(self._top - _GAP, 0), xticks=[])
        ax.set_xlabel(f"{len(self._labels)} patients", fontsize=8)
        ax.set_yticks(list(self._ticks), list(self._ticks.values()), fontsize=7)
        ax.tick_params(length=0)
        ax.spines[:].set_visible(False)
        ax.legend(
            [Patch(facecolor=color) for color, _ in self._legend],
            [text for _, text in self._legend],
            loc="upper left",
            bbox_to_anchor=(1, 1),
            bbox_transform=ax.transAxes
            + ScaledTranslation(legend_inches, 0, ax.figure.dpi_scale_trans),
            borderaxespad=0,
            frameon=False,
            fontsize=7,
            handlelength=1,
            labelspacing=0.3,
            ncols=1 + len(self._legend) // max(1, int(ax.bbox.height / ax.figure.dpi / 0.13)),
        )

    def _levels(self, variable: pd.Series, colors: list[Any], names: list[str]) -> None:
        codes = variable.cat.codes.where(variable.notna()).to_numpy(float)
        self.image(
            codes[None], [str(variable.name)], ListedColormap(colors), -0.5, len(colors) - 0.5
        )
        self._legend += zip(colors, names, strict=True)
