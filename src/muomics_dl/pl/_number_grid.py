"""A small table of numbers, shaded by their size."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from . import _layout, _style


def number_grid(ax: Axes, table: pd.DataFrame, form: str, *, top: float) -> None:
    """Write each number in its cell, on a shade that runs from 0 to `top`."""
    values = table.to_numpy(float)
    ax.imshow(values, cmap=_style.SEQUENTIAL, vmin=0, vmax=top, aspect="auto")
    points = min(7, 72 * 0.6 * _layout.room(ax)[0] / table.shape[1] / 2.5)
    for (row, column), value in np.ndenumerate(values):
        if not np.isnan(value):
            color = "white" if value > 0.6 * top else _style.INK
            text = form.format(value)
            ax.text(column, row, text, ha="center", va="center", color=color, size=points)
    names = [_style.label(name, 20, 1) for name in table.columns]
    ax.set_xticks(range(len(names)), names, rotation=40, ha="right", rotation_mode="anchor")
    _style.name_rows(ax, table.index, share=0.32)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
