"""A signature's weights, and its accuracy at each size of panel."""

from typing import Literal

import pandas as pd

from .. import _data


def signature(
    mdata: _data.Data,
    *,
    key: str = "signature",
    table: Literal["features", "accuracy", "groups"] = "features",
) -> pd.DataFrame:
    """Return the result of ``tl.signature``.

    Parameters
    ----------
    mdata
        The training cohort.
    key
        That tool's ``key_added``.
    table
        ``"features"``
            The whole classifier, to save with ``to_csv``: a row of intercepts, then each `feature`,
            strongest first, with a column ``weight_<subtype>`` for each subtype. :doc:`/signature`
            shows how to apply it in R or a spreadsheet.
        ``"accuracy"``
            For panels of `n_features`: the `accuracy` in five-fold cross-validation, its standard
            error `se`, and the `balanced_accuracy`, in which each subtype counts alike. Each fold
            picks its own panel. The size that was returned is `chosen`.
        ``"groups"``
            Each `group`'s `kind`, its `n_patients`, and the chosen panel's `accuracy` on them.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=60, n_vars={"rna": 200})
    >>> _ = mu.tl.signature(mdata, "rna", groupby="true_subtype", n_features=20)
    >>> list(mu.get.signature(mdata))
    ['feature', 'weight_1', 'weight_2', 'weight_3']
    """
    rows = _data.load(mdata, key, "signature").table(table)
    if table != "features":
        return rows
    wide = rows.pivot(index="feature", columns="group", values="weight")
    wide = wide.loc[rows["feature"].unique(), rows["group"].unique()]
    return wide.add_prefix("weight_").rename_axis(columns=None).reset_index()
