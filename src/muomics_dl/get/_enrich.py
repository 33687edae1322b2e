import pandas as pd

from .. import _data
from ._rows import of_group
from ._values import in_words


def enrich(
    mdata: _data.Data,
    mod: str | None = None,
    *,
    group: str | None = None,
    key: str = "enrich",
    table: str = "gene_sets",
) -> pd.DataFrame:
    """Return the result of :func:`muomics_dl.tl.enrich`.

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
            A row for each ``group``, ``direction`` and ``gene_set``, the smallest p-value first:
            the ``change`` in the assay's words, such as ``"less methylated"``,
            ``fold_enrichment``, ``p_value``, ``fdr``, ``significant``, the counts behind them
            (``n_overlap``, ``n_set``, ``n_selected``, ``n_background``), the ``genes`` in the
            overlap, and ``descriptive``.
        ``"matching"``
            A row a group: which ``identifiers`` were used, how many features were tested and how
            many matched, and how many sets were tested and skipped for their size.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=60, n_vars={"protein": 40})
    >>> mu.tl.differential(mdata, groupby="true_subtype")
    >>> mu.tl.enrich(mdata, gene_sets={"first ten": mdata["protein"].var_names[:10]})
    >>> mu.get.enrich(mdata, table="matching")["n_matched"].tolist()
    [10, 10, 10]
    """
    mod = _data.modality_name(mdata, mod)
    rows = _data.load(mdata, key, "enrich", mod=mod).table(table)
    return of_group(in_words(mdata, mod, rows) if table == "gene_sets" else rows, group)
