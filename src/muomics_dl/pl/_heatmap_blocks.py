"""An assay's block of a heatmap: which features it shows, and on which scale."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import Colormap, LinearSegmentedColormap, ListedColormap

from .. import _data
from .._differential.t_tests import moderated
from .._stats.linear import Contrasts
from .._stats.multiple_testing import fdr
from ..get._markers import distinct_markers, rank_markers
from ..get._values import measure_of, ploidy_of, robust_z_scores, shown_values
from . import _style
from ._key import Key

UNALTERED = "#f4f1ea"

_Z_LIMIT = 2.5
_MAX_FDR = 0.05
_COPIES = LinearSegmentedColormap.from_list("copies", [_style.DOWN, "white", _style.UP])
_GISTIC = {
    "deep loss": "#143c73",
    "loss": "#8db6dc",
    "neutral": UNALTERED,
    "gain": "#eda194",
    "amplified": "#a51c14",
}


@dataclass(frozen=True)
class ColorScale:
    """How a block's values become colours. With `levels`, the values are those classes in turn."""

    title: str
    cmap: Colormap
    low: float
    high: float
    levels: dict[str, Any] | None = None

    def explain(self, key: Key, mods: list[str]) -> None:
        """Add the scale to a key, under the names of the modalities that share it."""
        title = f"{', '.join(mods)} ({self.title})" if self.title else ", ".join(mods)
        if self.levels:
            key.levels(title, self.levels)
        else:
            key.scale(title, self.cmap, self.low, self.high)


def read_block(
    mdata: _data.Data, mod: str, features: list[str], layer: str | None
) -> tuple[pd.DataFrame, ColorScale]:
    """Return patients by features: abundances as z-scores, and the rest as they were measured."""
    values, _ = shown_values(mdata, mod, features, layer)
    measure, numbers = measure_of(mdata, mod, layer), values.to_numpy()
    known = numbers[~np.isnan(numbers)]
    if measure == "mutation":
        return values, _classes({"wild type": UNALTERED, "mutated": _style.INK}, 0)
    if measure == "abundance" or not known.size:
        z_scores = pd.DataFrame(robust_z_scores(numbers), values.index, values.columns)
        return z_scores, ColorScale("z-score", colormaps[_style.DIVERGING], -_Z_LIMIT, _Z_LIMIT)
    if measure == "copy_number":
        neutral = ploidy_of(mdata, mod, layer).neutral
        if neutral == 0 and np.isin(known, range(-2, 3)).all():
            return values, _classes(_GISTIC, -2)
        unit = {0: "log2 ratio", 1: "log2(copies + 1)", 2: "copies"}[int(neutral)]
        reach = 2 if neutral == 2 else 0.8
        return values, ColorScale(unit, _COPIES, neutral - reach, neutral + reach)
    if known.min() >= 0 and known.max() <= 100:
        unit, top = ("beta", 1) if known.max() <= 1 else ("%", 100)
        return values, ColorScale(unit, colormaps["viridis"], 0, top)
    reach = float(f"{np.quantile(np.abs(known), 0.98):.1g}") or 1
    return values, ColorScale("less to more", colormaps["PuOr_r"], -reach, reach)


def _classes(colors: dict[str, str], first: int) -> ColorScale:
    palette = ListedColormap(list(colors.values()))
    return ColorScale("", palette, first - 0.5, first + len(colors) - 0.5, colors)


def choose_rows(
    mdata: _data.Data, mod: str, result: _data.Result | None, labels: pd.Series, n_features: int
) -> dict[str, str]:
    """Map each row's name to its feature: the markers of a stored test, or else of a quick one."""
    table = quick_test(mdata, mod, labels) if result is None else result.table("features")
    layer = None if result is None else result.params["layer"]
    markers = distinct_markers(rank_markers(mdata, mod, table, str(labels.name), layer), n_features)
    return dict(zip(markers["name"], markers["feature"], strict=True))


def quick_test(mdata: _data.Data, mod: str, labels: pd.Series) -> pd.DataFrame:
    """Test each group against the rest on clipped z-scores, in the columns of a stored test."""
    values, _ = shown_values(mdata, mod)
    values = values.loc[values.index.intersection(labels.index)]
    values = values.loc[:, values.max() > values.min()]
    members = pd.get_dummies(labels.loc[values.index], dtype=float)
    members = members.loc[:, members.sum().between(2, len(members) - 2)]
    columns = ["feature", "group", "effect", "p_value", "fdr", "mean_group"]
    tables = []
    if members.size and values.size:
        contrasts = Contrasts(members.to_numpy(), np.empty((len(members), 0)))
        with np.errstate(divide="ignore", invalid="ignore"):
            effects, _, p_values = moderated(robust_z_scores(values.to_numpy()), contrasts)
        for group, effect, p_value in zip(members, effects, p_values, strict=True):
            means = values[members[group] > 0].mean().to_numpy()
            cells = values.columns, group, effect, p_value, fdr(p_value), means
            table = pd.DataFrame(dict(zip(columns, cells, strict=True)))
            tables.append(table.iloc[np.lexsort([-np.abs(effect), p_value])])
    table = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=columns)
    return table.assign(significant=table["fdr"] <= _MAX_FDR)
