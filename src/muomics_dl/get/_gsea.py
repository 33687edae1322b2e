"""The tables of ``tl.gsea``."""

from typing import Literal

import pandas as pd

from .. import _data
from ._rows import of_group
from ._values import in_words


def gsea(
    mdata: _data.Data,
    mod: str | None = None,
    *,
    group: str | None = None,
    key: str = "gsea",
    table: Literal["gene_sets", "ranking", "members"] = "gene_sets",
) -> pd.DataFrame:
    """Return the result of :func:`muomics_dl.tl.gsea`.

    Parameters
    ----------
    mdata
        The cohort.
    mod
        The modality; not needed if there is only one.
    group
        Return only this group's rows.
    key
        The ``key_added`` of the run.
    table
        ``"gene_sets"``
            A row for each ``group`` and ``gene_set``, the smallest p-value first. ``direction`` is
            ``"up"`` or ``"down"``, and ``change`` says it in the assay's words, such as
            ``"less methylated"``. Then come GSEA's ``enrichment_score``, ``nes``, ``p_value`` (at
            least 1e-10) and ``fdr``; ``patient_fdr``, from the test between patients;
            ``significant``, which needs both; the sizes; and the genes of the ``leading_edge``.
        ``"ranking"``
            Each ``group``'s genes from the top down, with the ``score`` that ranks them.
        ``"members"``
            The ``genes`` of each tested ``gene_set`` that the modality has.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=60, n_vars={"protein": 40})
    >>> mu.tl.differential(mdata, groupby="true_subtype")
    >>> mu.tl.gsea(mdata, gene_sets={"first ten": mdata["protein"].var_names[:10]})
    >>> mu.get.gsea(mdata)["n_set"].tolist()
    [10, 10, 10]
    """
    mod = _data.modality_name(mdata, mod)
    rows = _data.load(mdata, key, "gsea", mod=mod).table(table)
    if table == "members":
        return rows
    return of_group(in_words(mdata, mod, rows) if table == "gene_sets" else rows, group)
