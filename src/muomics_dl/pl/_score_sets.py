"""The patients' scores of the gene sets that best part the groups."""

import numpy as np
from matplotlib.axes import Axes

from .. import _data
from .._clinical.variables import known_groups
from .._pathways.overlap import leading_sets
from .._utils.errors import check_count
from ..get._score_sets import scores_modality
from ._heatmap import Tracks, heatmap
from ._heatmap_blocks import quick_test
from ._panels import stored_test


def score_sets(
    mdata: _data.Data,
    mod: str | None = None,
    *,
    groupby: str = "subtype",
    n_sets: int = 3,
    tracks: Tracks = (),
    key: str = "differential",
    width: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each patient's scores, as z-scores, of the gene sets that best part the groups.

    Of sets that share half of their genes, only the best is drawn. To name the sets yourself, pass
    ``features={"rna_sets": [...]}`` to :func:`heatmap`; for one set, use :func:`feature`.

    Parameters
    ----------
    mdata
        A cohort on which :func:`muomics_dl.tl.score_sets` has run.
    mod
        The modality that was scored, or that of its scores; not needed if there is one result.
    groupby
        The ``obs`` column of groups.
    n_sets
        How many significant sets to take from each group and direction.
    tracks
        ``obs`` columns to draw above, or a dict from columns to the titles to print.
    key
        The ``key_added`` of :func:`muomics_dl.tl.differential` on the scores. If that has not
        run, a t-test chooses the sets.
    width
        The width of a new figure in inches: 3.5 for one column of a journal, 7.2 for two.
    ax
        Where to draw. By default, in a new figure.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.acc()
    >>> cycle = ["CDK1", "CCNB1", "CCNE1", "E2F1", "FOXM1", "PCNA", "TYMS", "CHEK1"]
    >>> scores = mu.tl.score_sets(mdata, "rna", gene_sets={"cycle": cycle}, min_size=5)
    >>> mu.pl.score_sets(mdata, groupby="subtype_c1").get_yticklabels()[-1].get_text()
    'cycle'
    """
    check_count("n_sets", n_sets)
    mod = scores_modality(mdata, mod)
    members = _data.load(mdata, "score_sets", "score_sets", mod=mod).table("members")
    result = stored_test(mdata, mod, key, groupby)
    labels = known_groups(_data.compared_groups(mdata, groupby)).dropna()
    table = quick_test(mdata, mod, labels) if result is None else result.table("features")
    found = table[table["significant"]].rename(columns={"feature": "gene_set"}).merge(members)
    found["direction"] = np.where(found["effect"] > 0, "up", "down")
    names = leading_sets(found, "genes", n_sets)["gene_set"].tolist()
    return heatmap(
        mdata, groupby=groupby, features={mod: names}, tracks=tracks, key=key, width=width, ax=ax
    )
