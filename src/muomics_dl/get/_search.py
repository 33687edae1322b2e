"""The settings that a search tried."""

import pandas as pd

from .. import _data


def search(mdata: _data.Data, *, key: str = "search", table: str = "settings") -> pd.DataFrame:
    """Return the result of ``tl.search``.

    Parameters
    ----------
    mdata
        The cohort.
    key
        The result's key in `uns`.
    table
        ``"settings"`` has a row a `setting`, in the order tried: its `stage`, the values that were
        varied, the mean `training_score` and held-out `score`, the `score_sd` over folds, the
        cause of a `failure` (else empty), and whether it was `selected`. ``"folds"`` has the
        scores of each `setting` on each `fold`.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=60, n_vars={"rna": 200})
    >>> mu.pp.normalize(mdata)
    >>> best = mu.tl.search(mdata, grid={"epochs": [2, 10]})
    >>> mu.get.search(mdata, table="folds").shape
    (6, 5)
    """
    return _data.load(mdata, key, "search").table(table)
