"""What the readers decided."""

import pandas as pd

from .. import _data
from .._data import Data

_COLUMNS = ["source", "decision", "evidence", "option"]


def reading(mdata: Data) -> pd.DataFrame:
    """List every decision that was made while the cohort was read.

    Read it once for each new cohort. It says which file had which role, where the patients were
    found, which samples were merged or left out, and which columns became survival.

    Parameters
    ----------
    mdata
        A cohort from one of the readers in ``mu.io``. Any other has no decisions.

    Returns
    -------
    A row a decision, with the file (``source``), the ``decision``, its ``evidence``, and the
    ``option``: the line of ``cohort.toml`` that states it, and that you change to overrule it.
    The table counts samples and names none; their ids are in the ``muomics_dl`` log.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> decisions = mu.get.reading(mu.datasets.acc())
    >>> decisions.query("source == 'rna.tsv.gz'")["decision"].tolist()[:3]
    ["read as the assay 'rna'", "the rows' ids are in ...", 'the patients are in columns']
    """
    _data.modalities(mdata)
    if "reading" not in _data.stored_keys(mdata, "reading"):
        return pd.DataFrame(columns=_COLUMNS, dtype=object)
    return _data.load(mdata, "reading", "reading").table("decisions")[_COLUMNS].fillna("")
