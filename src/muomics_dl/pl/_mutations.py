"""Who carries which mutation."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap

from .. import _data, get
from .._clinical.variables import known_groups
from .._utils.arguments import as_list
from .._utils.errors import check_count, examples
from .._utils.text import format_p
from . import _style
from ._panels import say_empty
from ._strips import ROW_INCHES, Strips

_WILD_TYPE = "#f5f5f5"


def mutations(
    mdata: _data.Data,
    mod: str | None = None,
    *,
    groupby: str = "subtype",
    features: str | Iterable[str] | None = None,
    n_features: int = 20,
    key: str = "differential",
    layer: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw an oncoprint: genes in rows, and patients in columns by group.

    Beside each gene stands the share of patients who carry it. If
    :func:`muomics_dl.tl.differential` has tested these groups, the significant genes come first,
    with their smallest FDR.

    Parameters
    ----------
    mdata
        The cohort.
    mod
        A modality of 0/1 values; not needed if there is only one such.
    groupby
        The ``obs`` column of groups.
    features
        The genes to draw. By default the significant ones, then the most often mutated.
    n_features
        How many genes to draw, if they are not named.
    key
        The ``key_added`` of the test, if there was one.
    layer
        Read this layer in place of ``X``.
    ax
        Where to draw.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=60, n_vars={"mutations": 30})
    >>> ax = mu.pl.mutations(mdata, groupby="true_subtype", n_features=5)
    >>> ax.images[1].get_array().shape
    (5, 60)
    """
    check_count("n_features", n_features)
    mod = _binary_modality(mdata, mod, layer)
    labels = known_groups(_data.compared_groups(mdata, groupby)).dropna()
    matrix = _data.matrix(mdata, mod, layer).restrict(labels.index)
    carried = pd.DataFrame(matrix.read(), index=matrix.patients, columns=matrix.features)
    carried = carried.dropna(how="all")
    fdr = _significant(mdata, mod, groupby, key, layer)
    if features is None:
        frequent = carried.sum().sort_index().sort_values(ascending=False, kind="stable")
        names = list(dict.fromkeys([*fdr.index, *frequent.index[frequent > 0]]))[:n_features]
    else:
        names = as_list(features)
        if unknown := [name for name in names if name not in carried]:
            raise ValueError(f"Modality {mod!r} has no feature {examples(unknown)}.")
    ax = _style.axes(ax, 10, max(2.0, 0.7 + 1.2 * ROW_INCHES * (len(names) + 1.5)))
    if not names or carried.empty:
        say_empty(ax, "No labelled patient carries a mutation")
        return ax

    # Carriers of the first gene come first, then of the second: the usual staircase.
    carried, labels = carried[names], labels.loc[carried.index].cat.remove_unused_categories()
    order = np.lexsort([*-carried.fillna(0).to_numpy().T[::-1], labels.cat.codes])
    strips = Strips(ax, labels.iloc[order], _data.group_colors(mdata, groupby))
    colors = ListedColormap([_WILD_TYPE, _style.INK])
    top = strips.image(carried.to_numpy()[order].T, names, colors, 0, 1).get_extent()[3]
    ax.hlines(top + np.arange(1, len(names)), 0, len(order), color="white", linewidth=1.5)
    for row, (name, share) in enumerate(carried.mean().fillna(0).items()):
        note = f"{share:.0%}" + (f"   FDR {format_p(fdr[name])}" if name in fdr else "")
        ax.text(
            1.01, top + row + 0.5, note, transform=ax.get_yaxis_transform(), va="center", size=7
        )
    strips.explain(_style.INK, "mutated")
    strips.finish(legend_inches=1.35 if fdr.index.isin(names).any() else 0.5)
    return ax


def _binary_modality(mdata: _data.Data, mod: str | None, layer: str | None) -> str:
    if mod is None and layer is None:
        names = list(_data.modalities(mdata))
    else:
        names = [_data.modality_name(mdata, mod)]
    binary = [name for name in names if _data.kind_of(mdata, name, layer) == "binary"]
    if len(binary) > 1:
        raise ValueError(f"Name a modality: one of {examples(binary)}.")
    if not binary:
        raise ValueError(f"An oncoprint needs values of 0 and 1, and {examples(names)} has others.")
    return binary[0]


def _significant(
    mdata: _data.Data, mod: str, groupby: str, key: str, layer: str | None
) -> pd.Series:
    """Return the smallest FDR of each significant gene, rising."""
    if key in _data.stored_keys(mdata, "differential", mod=mod):
        params = _data.load(mdata, key, "differential", mod=mod, check=False).params
        if (params["groupby"], params["layer"]) == (groupby, layer):
            table = get.differential(mdata, mod, key=key)
            return (
                table[table["significant"]]
                .groupby("feature")["fdr"]
                .min()
                .sort_values(kind="stable")
            )
    return pd.Series(dtype=float)
