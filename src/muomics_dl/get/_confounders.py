"""The table of ``tl.confounders``."""

import pandas as pd

from .. import _data


def confounders(
    mdata: _data.Data, *, key: str = "confounders", table: str = "tests"
) -> pd.DataFrame:
    """Return the table from :func:`muomics_dl.tl.confounders`, from the strongest factor down.

    A row has the ``factor``, its ``strength`` and whether it is ``strong``; the ``test``,
    ``effect``, ``p_value`` and ``fdr``; and the ``group`` that the factor sets apart most, with
    that ``group_effect``. Its ``role`` is ``"batch"``, ``"sex"`` or ``"measurement"`` for a
    recorded technical factor, ``"derived"`` for one read from the assays, and ``"unknown"`` for any
    other column, which may well be biology. ``corrected`` says whether normalisation removed it.
    For a batch or a measurement, ``variance`` is the share of a normalised assay's variance that
    it explains, beside the groups' ``group_variance``.

    Parameters
    ----------
    mdata
        The cohort.
    key
        The tool's ``key_added``.
    table
        There is one: ``"tests"``.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=60, n_vars={"rna": 100})
    >>> mu.tl.confounders(mdata, groupby="true_subtype")
    >>> "rna_depth" in mu.get.confounders(mdata)["factor"].tolist()
    True
    """
    return _data.load(mdata, key, "confounders").table(table)
