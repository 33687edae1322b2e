"""The patients in their embedding."""

from typing import Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .. import _data, _scanpy
from .._data import Data
from .._utils.errors import check_choice
from .._utils.seeds import Rng, resolve_seed
from . import _style

_MOST_LEVELS = 10  # a numeric column with more values is drawn on a colour scale


def embedding(
    mdata: Data,
    *,
    color: str | None = "subtype",
    use_rep: str | None = None,
    basis: Literal["components", "umap"] = "components",
    components: tuple[int, int] = (1, 2),
    rng: Rng = 0,
    ax: Axes | None = None,
) -> Axes:
    """Draw two dimensions of an embedding; one of a single unit is drawn against its rank.

    Parameters
    ----------
    mdata
        A cohort with an embedding.
    color
        An ``obs`` column of groups or numbers, or None. Patients with no value are grey.
    use_rep
        A key of ``obsm``. By default the one that `color` was clustered on, or else the only
        one of ours.
    basis
        ``"umap"`` lays out all the dimensions with scanpy's UMAP. Its first call spends up to a
        minute compiling, and it draws islands even where there is only a gradient.
    components
        The dimensions, counted from 1.
    rng
        Seeds UMAP.
    ax
        Where to draw.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=60)
    >>> model = mu.tl.subtype(mdata, k=3)
    >>> mu.pl.embedding(mdata, color="age").get_xlabel()
    'X_sda 1'
    """
    check_choice("basis", basis, ("components", "umap"))
    if use_rep is None and color in _data.stored_keys(mdata, "consensus", "kmeans"):
        clustered = _data.load(mdata, str(color), "consensus", "kmeans").params["use_rep"][0]
        use_rep = clustered if clustered in mdata.obsm else None
    rep = _data.resolve_rep(mdata, use_rep)
    coordinates = _data.read_embedding(mdata, rep)
    if basis == "umap":
        layout = _scanpy.umap(coordinates.to_numpy(), resolve_seed(rng))
        rep, coordinates = "UMAP", pd.DataFrame(layout, coordinates.index)
    if coordinates.shape[1] == 1:
        x, y = coordinates.iloc[:, 0].rank(method="first"), coordinates.iloc[:, 0]
        titles = ["Patients, ranked", rep]
    elif len(components) == 2 and all(1 <= number <= coordinates.shape[1] for number in components):
        x, y = (coordinates.iloc[:, number - 1] for number in components)
        titles = [f"{rep} {number}" for number in components]
    else:
        raise ValueError(
            f"components={components} must be two numbers from 1 to {coordinates.shape[1]}."
        )
    values = pd.Series(np.nan, coordinates.index) if color is None else _data.column(mdata, color)
    is_scale = values.dtype.kind in "iuf" and values.nunique() > _MOST_LEVELS
    if color is not None and not is_scale:
        values = _data.groups(mdata, color)
    values = values.loc[coordinates.index]
    known = values.notna()

    ax = _style.axes(ax, 6, 4.2)
    dots = {
        "s": np.clip(6000 / len(coordinates), 2, 26),
        "linewidths": 0,
        "rasterized": len(coordinates) > 5000,
    }
    if not known.all():
        ax.scatter(x[~known], y[~known], color=_style.GREY, **dots)
    if is_scale:
        drawn = ax.scatter(
            x[known], y[known], c=values[known].astype(float), cmap="viridis", **dots
        )
        ax.figure.colorbar(drawn, ax=ax, label=_style.label(color, 40), shrink=0.7)
    elif color is not None:
        colors = _data.group_colors(mdata, color)
        ax.scatter(x[known], y[known], c=[colors[name] for name in values[known]], **dots)
        _style.group_legend(ax, colors, values.value_counts().to_dict(), color)
    ax.set(xlabel=_style.label(titles[0], 50), ylabel=_style.label(titles[1], 40))
    return ax
