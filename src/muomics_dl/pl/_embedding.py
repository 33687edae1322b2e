"""The patients in their embedding."""

from typing import Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .. import _data, _scanpy
from .._data import Data
from .._utils.errors import check_choice
from .._utils.seeds import Rng, resolve_seed
from . import _layout, _style

_AXIS_NAMES = {"X_pca": "PC", "X_umap": "UMAP", "X_tsne": "t-SNE", "X_mofa": "Factor"}
_MOST_LEVELS = 10  # a numeric column with more values is drawn on a colour scale


@_style.plot
def embedding(
    mdata: Data,
    *,
    color: str | None = "subtype",
    use_rep: str | None = None,
    basis: Literal["components", "umap"] = "components",
    components: tuple[int, int] = (1, 2),
    rng: Rng = 0,
    width: float | None = None,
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
    width
        The width of a new figure in inches: 3.5 for one column of a journal, 7.2 for two.
    ax
        Where to draw.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=60)
    >>> model = mu.tl.subtype(mdata, k=3)
    >>> mu.pl.embedding(mdata, color="age").get_xlabel()
    'Component 1'
    """
    check_choice("basis", basis, ("components", "umap"))
    if use_rep is None and color in _data.stored_keys(mdata, "consensus", "kmeans"):
        clustered = _data.load(mdata, str(color), "consensus", "kmeans").params["use_rep"][0]
        use_rep = clustered if clustered in mdata.obsm else None
    rep = _data.resolve_rep(mdata, use_rep)
    coordinates = _data.read_embedding(mdata, rep)
    name = _AXIS_NAMES.get(rep, "Component")
    if basis == "umap":
        layout = _scanpy.umap(coordinates.to_numpy(), resolve_seed(rng))
        name, coordinates = "UMAP", pd.DataFrame(layout, coordinates.index)
    if coordinates.shape[1] == 1:
        x, y = coordinates.iloc[:, 0].rank(method="first"), coordinates.iloc[:, 0]
        titles = ["Patients, ranked", f"{name} 1"]
    elif len(components) == 2 and all(1 <= number <= coordinates.shape[1] for number in components):
        x, y = (coordinates.iloc[:, number - 1] for number in components)
        titles = [f"{name} {number}" for number in components]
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

    width = width or 5.0
    ax = _style.axes(ax, width, min(4, 0.3 + 0.65 * width))
    ax.set(xlabel=titles[0], ylabel=titles[1])
    dots = {
        "s": np.clip(900 * _layout.room(ax)[0] / len(coordinates), 2, 18),
        "linewidths": 0,
        "rasterized": len(coordinates) > 5000,
    }
    if not known.all():
        ax.scatter(x[~known], y[~known], color=_style.MISSING, **dots)
    if is_scale:
        drawn = ax.scatter(
            x[known], y[known], c=values[known].astype(float), cmap="viridis", **dots
        )
        bar = ax.inset_axes((1.03, 0.15, 0.035, 0.7))
        ax.figure.colorbar(drawn, cax=_style.tidy(bar), label=_style.label(color, 30))
    elif color is not None:
        colors = _data.group_colors(mdata, color)
        ax.scatter(x[known], y[known], c=[colors[name] for name in values[known]], **dots)
        sizes = values.value_counts().to_dict()
        if not known.all():
            colors["no label"], sizes["no label"] = _style.MISSING, (~known).sum()
        _style.group_legend(ax, colors, sizes, color)
    return ax
