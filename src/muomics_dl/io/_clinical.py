"""Clinical tables."""

from pathlib import Path

import pandas as pd
from mudata import MuData

from .._utils.files import PathLike


def add_clinical(mdata: MuData, clinical: PathLike | pd.DataFrame) -> None:
    """Add a clinical table's columns to ``obs``, matched by patient id."""
    if not isinstance(clinical, pd.DataFrame):
        clinical = pd.read_csv(Path(clinical), sep="\t", index_col=0)
    for name, column in clinical.reindex(mdata.obs_names).items():
        numeric = pd.api.types.is_numeric_dtype(column)
        mdata.obs[name] = column.astype(float if numeric else "category")
