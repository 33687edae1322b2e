"""Methods side by side."""

import pandas as pd

from .. import _data
from .._utils.errors import check_choice


def compare(mdata: _data.Data, *, key: str = "compare", table: str = "methods") -> pd.DataFrame:
    """Return the result of ``tl.compare``.

    Choosing a method by its survival p-value invalidates that p-value.

    Parameters
    ----------
    mdata
        The cohort.
    key
        That tool's ``key_added``.
    table
        ``"methods"``
            A row for each `method` or column of labels: its sizes; ``ari_<column>``, its adjusted
            Rand index with each column; `stability`, that with its reruns on resamples; the
            log-rank `p_value` and `p_permutation`; `seconds`; and a `note` on what failed.
        ``"agreement"``
            The `ari` of every pair, over the `n_patients` whom both label.
        ``"labels"``
            Indexed by `patient`, each method's labels.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=60, n_vars={"rna": 100})
    >>> mu.pp.normalize(mdata)
    >>> mu.tl.compare(mdata, k=3, methods=["pca", "kmeans"])
    >>> list(mu.get.compare(mdata, table="labels"))
    ['pca', 'kmeans']
    """
    check_choice("table", table, ["methods", "agreement", "labels"])
    result = _data.load(mdata, key, "compare")
    if table == "labels":
        return _data.read_obsm(mdata, f"{key}_labels").rename_axis("patient")
    rows = result.table(table)
    if table == "methods":
        agreement = result.table("agreement").set_index(["other", "method"])["ari"]
        for name in result.params["labels"]:
            values = rows["method"].map(agreement[name])
            rows.insert(rows.columns.get_loc("stability"), f"ari_{name}", values)
        rows.attrs["caution"] = result.values["caution"]
    return rows
