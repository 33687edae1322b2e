"""Enriched gene sets by group."""

import numpy as np
from matplotlib.axes import Axes

from .. import _data, get
from . import _style
from ._set_grid import set_grid


@_style.plot
def enrichment(
    mdata: _data.Data,
    mod: str | None = None,
    *,
    group: str | None = None,
    key: str = "enrich",
    n_sets: int | None = None,
    width: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the most enriched gene sets: a triangle wherever one is significant, larger if more so.

    Sets that share half of their significant genes are folded into the best of them.

    Parameters
    ----------
    mdata
        A cohort on which :func:`muomics_dl.tl.enrich` has run.
    mod
        The modality; not needed if there is only one.
    group
        Draw only this group.
    key
        That tool's ``key_added``.
    n_sets
        How many sets to take from each group and direction. By default as many as fit, up to eight.
    width
        The width of a new figure in inches: 3.5 for one column of a journal, 7.2 for two.
    ax
        Where to draw.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=60, n_vars={"rna": 200})
    >>> mu.tl.differential(mdata, "rna", groupby="true_subtype")
    >>> best = mu.get.differential(mdata, "rna", group="1").query("effect > 0")["feature"][:6]
    >>> mu.tl.enrich(mdata, "rna", gene_sets={"markers of 1": best})
    >>> mu.pl.enrichment(mdata, "rna").get_yticklabels()[0].get_text()
    'markers of 1'
    """
    table = get.enrich(mdata, mod, group=group, key=key)
    params = _data.load(mdata, key, "enrich", mod=_data.modality_name(mdata, mod)).params
    return set_grid(
        table,
        genes="genes",
        size=-np.log10(table["fdr"].clip(lower=1e-300)),
        size_title="\N{MINUS SIGN}log10 FDR",
        max_fdr=params["max_fdr"],
        colors=_data.group_colors(mdata, params["groupby"]),
        n_sets=n_sets,
        width=width,
        ax=ax,
    )
