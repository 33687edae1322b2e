"""A heatmap of each group's markers."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes

from .. import _data
from .._clinical.variables import known_groups, read_variable
from .._differential.scales import logged
from .._utils.arguments import as_list
from .._utils.errors import MissingStepError, check_count, examples
from . import _style
from ._panels import say_empty
from ._strips import ROW_INCHES, Strips

_DEFAULT_TRACKS = re.compile("age|sex|gender|stage|grade", re.I)
_DEFAULT_ROWS = 60
_Z_LIMIT = 2.5


def markers(
    mdata: _data.Data,
    *,
    mods: str | Iterable[str] | None = None,
    key: str = "differential",
    n_features: int | None = None,
    tracks: str | Iterable[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each group's markers in every modality, with patients in columns under clinical tracks.

    Markers are a group's strongest significant features that are higher in it, then those that
    are lower. Each row shows z-scores, of log2 values where the test used those.

    Parameters
    ----------
    mdata
        A cohort on which :func:`muomics_dl.tl.differential` has run.
    mods
        The modalities; by default all that have a result.
    key
        That tool's ``key_added``.
    n_features
        How many markers to take for each group and modality. By default up to ten, and fewer
        with many groups or modalities.
    tracks
        ``obs`` columns to draw above. By default age, sex, stage and grade, where present.
    ax
        Where to draw.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=60, n_vars={"rna": 200, "protein": 40})
    >>> for mod in mdata.mod:
    ...     mu.tl.differential(mdata, mod, groupby="true_subtype")
    >>> ax = mu.pl.markers(mdata, n_features=2, tracks=["stage"])
    >>> [label.get_text() for label in ax.get_yticklabels()][:2]
    ['true_subtype', 'stage']
    """
    results = _results(mdata, mods, key)
    groupby = next(iter(results.values())).params["groupby"]
    labels = _ordered_labels(mdata, groupby, list(results))
    if n_features is None:
        n_features = int(np.clip(_DEFAULT_ROWS // (len(results) * labels.nunique()), 1, 10))
    check_count("n_features", n_features)
    variables = _tracks(mdata, tracks, labels)
    blocks = {
        mod: _z_scores(mdata, mod, result, chosen).reindex(labels.index)
        for mod, result in results.items()
        if (chosen := _choose(result.table("features"), n_features))
    }
    n_rows = 1.5 * (1 + len(variables)) + sum(block.shape[1] + 0.5 for block in blocks.values())
    ax = _style.axes(ax, 10.5, max(3.2, 0.9 + ROW_INCHES * n_rows))
    if not blocks:
        say_empty(ax, "No feature is significant")
        return ax

    strips = Strips(ax, labels, _data.group_colors(mdata, groupby))
    for variable in variables:
        strips.track(variable)
    for mod, block in blocks.items():
        colors = colormaps[_style.DIVERGING]
        image = strips.image(block.to_numpy().T, list(block), colors, -_Z_LIMIT, _Z_LIMIT)
        name, middle = _style.label(mod, 12, 1), np.mean(image.get_extent()[2:])
        ax.text(1.01, middle, name, transform=ax.get_yaxis_transform(), va="center", fontsize=8)
    strips.finish(legend_inches=1)
    height = ax.bbox.height / ax.figure.dpi
    bar_axes = ax.inset_axes((0.75, -0.16 / height, 0.25, 0.08 / height))
    bar = ax.figure.colorbar(image, cax=bar_axes, orientation="horizontal", ticks=[-2, 0, 2])
    bar.set_label("z-score", fontsize=7, labelpad=1)
    bar_axes.tick_params(labelsize=7, length=2)
    return ax


def _results(
    mdata: _data.Data, mods: str | Iterable[str] | None, key: str
) -> dict[str, _data.Result]:
    names = list(_data.modalities(mdata, mods))
    if mods is None:
        names = [mod for mod in names if key in _data.stored_keys(mdata, "differential", mod=mod)]
    if not names:
        raise MissingStepError(
            f"No modality has a result under {key!r}. Run mu.tl.differential(mdata, mod) first."
        )
    results = {mod: _data.load(mdata, key, "differential", mod=mod) for mod in names}
    groupings = sorted({result.params["groupby"] for result in results.values()})
    if len(groupings) > 1:
        raise ValueError(
            f"The modalities were tested by different columns, {examples(groupings)}. Pass mods= "
            "those that share one."
        )
    return results


def _ordered_labels(mdata: _data.Data, groupby: str, mods: list[str]) -> pd.Series:
    """Sort patients by group, then by the assays they lack, so that gaps form blocks."""
    labels = known_groups(_data.groups(mdata, groupby)).loc[_data.patients(mdata, mods)].dropna()
    lacking = sorted((~labels.index.isin(_data.patients(mdata, mod)) for mod in mods), key=np.sum)
    return labels.iloc[np.lexsort([*lacking, labels.cat.codes])].cat.remove_unused_categories()


def _tracks(
    mdata: _data.Data, tracks: str | Iterable[str] | None, labels: pd.Series
) -> list[pd.Series]:
    if tracks is None:
        usual = filter(_DEFAULT_TRACKS.fullmatch, _data.column_names(mdata))
        tracks = [name for name in usual if name != labels.name]
    names = as_list(tracks)
    variables = [read_variable(_data.column(mdata, name).loc[labels.index]) for name in names]
    return [variable for variable in variables if variable.count()]


def _choose(table: pd.DataFrame, n_features: int) -> list[str]:
    """Let each group take its higher markers before any takes a lower one; list them by group."""
    found = table[table["significant"]]
    chosen: dict[str, list[str]] = {group: [] for group in found["group"].unique()}
    for side in (found[found["effect"] > 0], found[found["effect"] < 0]):
        for group, rows in side.groupby("group", sort=False):
            taken = [name for names in chosen.values() for name in names]
            free = rows.loc[~rows["feature"].isin(taken), "feature"]
            chosen[group] += list(free.head(n_features - len(chosen[group])))
    return [name for names in chosen.values() for name in names]


def _z_scores(
    mdata: _data.Data, mod: str, result: _data.Result, features: list[str]
) -> pd.DataFrame:
    params = result.params
    matrix = _data.matrix(mdata, mod, params["layer"])
    values = matrix.read(dtype=np.float64)
    values[np.isinf(values)] = np.nan
    is_counts = params["normalization"] is not None
    measured = np.nansum(values, axis=1) > 0 if is_counts else np.ones(len(values), bool)
    values = logged(values[measured], "counts" if is_counts else "continuous", params["scale"])
    columns = matrix.features.get_indexer(features)
    frame = pd.DataFrame(values[:, columns], index=matrix.patients[measured], columns=features)
    # One wild value would flatten the rest of its row, so the extremes do not set the scale.
    tamed = frame.clip(frame.quantile(0.01), frame.quantile(0.99), axis=1)
    return (frame - tamed.mean()) / tamed.std().where(tamed.nunique() > 1, frame.std())
