import pandas as pd

from .. import _data
from ._rows import of_group


def correlate(
    mdata: _data.Data,
    mod: str | None = None,
    *,
    group: str | None = None,
    key: str = "correlate",
    table: str = "features",
) -> pd.DataFrame:
    """Return the result of :func:`muomics_dl.tl.correlate`.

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
        ``"features"``
            A row for each feature and group, the highest correlation of each group first:
            ``feature``, ``group``, ``correlation``, ``p_value``, ``fdr``, ``significant``, the
            ``reason`` if there is no correlation, and ``descriptive``.
        ``"groups"``
            A row a group: patients on each side and left out, features tested, up and down.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=60, n_vars={"protein": 30})
    >>> mu.tl.correlate(mdata, groupby="true_subtype")
    >>> mu.get.correlate(mdata, table="groups")["n_tested"].tolist()
    [30, 30, 30]
    """
    result = _data.load(mdata, key, "correlate", mod=_data.modality_name(mdata, mod))
    return of_group(result.table(table), group)
