"""The heatmap of a differential test's markers."""

from matplotlib.axes import Axes

from .. import _data
from .._utils.arguments import Names, as_list
from .._utils.errors import MissingStepError, examples
from ..get._values import in_usual_order
from ._heatmap import Tracks, heatmap


def markers(
    mdata: _data.Data,
    *,
    mods: Names | None = None,
    key: str = "differential",
    n_features: int | None = None,
    tracks: Tracks = None,
    width: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw :func:`heatmap` for the modalities and the groups of a differential test.

    Parameters
    ----------
    mdata
        A cohort on which :func:`muomics_dl.tl.differential` has run.
    mods
        The modalities, from the top down; by default all that have a result.
    key
        That tool's ``key_added``.
    n_features
        How many markers to take for each group and modality. By default as many as fit, up to ten.
    tracks
        ``obs`` columns to draw above. By default age, sex, stage and grade, where present.
    width
        The width of a new figure in inches: 3.5 for one column of a journal, 7.2 for two.
    ax
        Where to draw. By default, in a new figure.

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
    names = as_list(mods) or [
        mod
        for mod in in_usual_order(mdata, _data.modalities(mdata))
        if key in _data.stored_keys(mdata, "differential", mod=mod)
    ]
    if not names:
        raise MissingStepError(
            f"No modality has a result under {key!r}. Run mu.tl.differential(mdata, mod) first."
        )
    results = [_data.load(mdata, key, "differential", mod=mod, check=False) for mod in names]
    groupby, *others = sorted({result.params["groupby"] for result in results})
    if others:
        raise ValueError(
            f"The modalities were tested by different columns, {examples([groupby, *others])}. "
            "Pass mods= those that share one."
        )
    return heatmap(
        mdata,
        groupby=groupby,
        mods=names,
        n_features=n_features,
        tracks=tracks,
        key=key,
        width=width,
        ax=ax,
    )
