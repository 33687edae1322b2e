"""The consensus matrix."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb

from .. import _data
from .._cluster.consensus import consensus_matrix
from .._cluster.kmeans import evenly_spaced
from .._cluster.trees import leaf_order
from .._data import Data
from ..get._clustering import consensus_runs
from . import _style

_MOST_DRAWN = 1500  # more patients than a figure has pixels


@_style.plot
def consensus(
    mdata: Data,
    *,
    k: int | None = None,
    key: str = "subtype",
    ax: Axes | None = None,
    width: float | None = None,
) -> Axes:
    """Draw the consensus matrix, cluster by cluster.

    A distinct group is kept whole in every resample, so only the strata can be blurred here.

    Parameters
    ----------
    mdata
        A cohort on which :func:`~muomics_dl.tl.subtype` or :func:`~muomics_dl.tl.consensus` has
        run. Of more than 1,500 patients, an even sample is drawn.
    k
        Any k that was tried; by default the chosen one.
    key
        The `key_added` of that call.
    ax
        Where to draw; a new figure by default.
    width
        The width of a new figure in inches: 3.5 for one column of a journal, 7.2 for two.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=60)
    >>> model = mu.tl.subtype(mdata, k=3)
    >>> mu.pl.consensus(mdata).get_title()
    'Consensus at k = 3'
    """
    labels, resamples = consensus_runs(mdata, k, key)
    names = list(labels.cat.categories)
    colors = dict(zip(names, _data.palette(len(names)), strict=True))
    if labels.name == key:
        colors = _data.group_colors(mdata, key)
    shown = evenly_spaced(len(labels), _MOST_DRAWN)
    matrix, numbers = consensus_matrix(resamples[:, shown]), labels.cat.codes.to_numpy()[shown]
    blocks = [np.flatnonzero(numbers == number) for number in range(len(names))]
    order = np.concatenate([rows[leaf_order(1 - matrix[np.ix_(rows, rows)])] for rows in blocks])

    ax = _style.axes(ax, width or 5.5, 0.8 * (width or 5.5))
    image = ax.imshow(matrix[np.ix_(order, order)], cmap=_style.SEQUENTIAL, vmin=0, vmax=1)
    strip = np.array([to_rgb(colors[name]) for name in names])[numbers[order]]
    for bounds, pixels in (
        ((0, 1.01, 1, 0.03), strip[None]),
        ((-0.04, 0, 0.03, 1), strip[:, None]),
    ):
        side = ax.inset_axes(bounds)
        side.imshow(pixels, aspect="auto", interpolation="nearest")
        side.set_axis_off()
    ax.set(xticks=[], yticks=[], ylabel=f"{len(labels):,} patients")
    ax.yaxis.set_label_coords(-0.06, 0.5)
    ax.spines[:].set_visible(False)
    ax.set_title(f"Consensus at k = {len(names)}", pad=16)
    bar = ax.inset_axes((0.25, -0.06, 0.5, 0.03))
    ax.figure.colorbar(
        image, cax=bar, orientation="horizontal", label="Share of resamples together"
    )
    _style.group_legend(ax, colors, labels.value_counts().to_dict(), key)
    return ax
