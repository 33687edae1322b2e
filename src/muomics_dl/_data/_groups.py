"""Columns of labels: reading them as groups, writing ours, and their colours."""

import colorsys

import numpy as np
import pandas as pd

from .._utils.errors import NothingToCompareError
from .._utils.text import natural_key
from ._access import Data, column
from ._write import write_obs, writing

MAX_GROUPS = 100
CLUSTERING_TOOLS = ("consensus", "kmeans")

# Okabe and Ito's colours, then Paul Tol's muted ones: both suit colour-blind readers.
_PALETTE = [
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"),
    *("#332288", "#999933", "#882255", "#44aa99", "#ddcc77", "#aa4499", "#117733", "#555555"),
]


def group_name(value: object) -> str:
    """Spell a label; a column with gaps holds 2 as 2.0."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def groups(data: Data, groupby: str) -> pd.Series:
    """Read a column as a string categorical with no unused category, for all patients."""
    labels = column(data, groupby)
    if isinstance(labels.dtype, pd.CategoricalDtype):
        found = list(labels.cat.remove_unused_categories().cat.categories)
    else:
        found = sorted(labels.dropna().unique().tolist(), key=natural_key)
    if len(found) > MAX_GROUPS:
        raise ValueError(
            f"obs[{groupby!r}] has {len(found)} different values, and at most {MAX_GROUPS} groups "
            "can be compared. Cut it into groups first, for example with pandas.qcut."
        )
    names = pd.Index(dict.fromkeys(map(group_name, found)), dtype=object)
    return (
        labels.astype(object).map(group_name, na_action="ignore").astype(pd.CategoricalDtype(names))
    )


def compared_groups(data: Data, groupby: str) -> pd.Series:
    """Read `groups`, refusing a column with fewer than two."""
    labels = groups(data, groupby)
    if len(labels.cat.categories) >= 2:
        return labels
    result = data.uns.get(groupby)
    if isinstance(result, dict) and result.get("values", {}).get("verdict") == "none":
        raise NothingToCompareError(
            "There is nothing to compare: clustering found nothing beyond one population, so all "
            f"patients share one label in obs[{groupby!r}]. Pass k= to cut the cohort anyway."
        )
    held = "a single group" if labels.count() else "no labels"
    raise NothingToCompareError(f"There is nothing to compare: obs[{groupby!r}] holds {held}.")


def palette(n_colors: int) -> list[str]:
    """Return distinct colours, the first 14 of them safe for colour-blind readers."""
    hues = np.arange(max(0, n_colors - len(_PALETTE))) * 0.618 % 1
    extra = [bytes(int(255 * v) for v in colorsys.hsv_to_rgb(hue, 0.6, 0.8)) for hue in hues]
    return [*_PALETTE, *(f"#{rgb.hex()}" for rgb in extra)][:n_colors]


def group_colors(data: Data, groupby: str) -> dict[str, str]:
    """Map each group to its colour, following scanpy's `uns[f"{groupby}_colors"]`."""
    used = list(groups(data, groupby).cat.categories)
    labels = column(data, groupby)
    is_categorical = isinstance(labels.dtype, pd.CategoricalDtype)
    names = [group_name(name) for name in labels.cat.categories] if is_categorical else used
    colors = list(data.uns.get(f"{groupby}_colors", []))
    if len(colors) < len(names):
        colors = palette(len(names))
    return {name: str(color) for name, color in zip(names, colors, strict=False) if name in used}


def write_labels(data: Data, key: str, labels: pd.Series, colors: list[str] | None = None) -> None:
    """Write a categorical column, and the colours that our plots and scanpy's then share."""
    with writing(data):
        write_obs(data, {key: labels})
        data.uns[f"{key}_colors"] = colors or palette(len(labels.cat.categories))
