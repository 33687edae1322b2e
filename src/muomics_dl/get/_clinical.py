"""The tables of ``tl.clinical``."""

import pandas as pd

from .. import _data
from .._clinical.table_one import lay_out
from .._utils.errors import check_choice


def clinical(mdata: _data.Data, *, key: str = "clinical", table: str = "tests") -> pd.DataFrame:
    """Return a table from :func:`muomics_dl.tl.clinical`.

    Parameters
    ----------
    mdata
        The cohort.
    key
        The tool's ``key_added``.
    table
        ``"tests"``
            A row a feature: its ``kind``, ``test``, ``effect``, ``p_value`` and ``fdr``.
        ``"summary"``
            A row a feature, level and group: ``count`` and ``percent`` of the known values, or
            ``median``, ``q1`` and ``q3``.
        ``"table1"``
            Both as text, with a column a group, ready for a paper.
        ``"groups"``
            The groups' sizes.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.acc()
    >>> mu.tl.clinical(mdata, groupby="subtype_coc", columns="sex")
    >>> mu.get.clinical(mdata, table="table1")["level"].tolist()
    ['female', 'male']
    """
    result = _data.load(mdata, key, "clinical")
    check_choice("table", table, [*sorted(result.tables), "table1"])
    return lay_out(**result.tables) if table == "table1" else result.table(table)
