"""Reading an argument that picks out some patients."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from .. import _data
from .._utils.errors import examples


def picked(data: _data.Data, argument: str, choice: str | Iterable[str | bool]) -> pd.Index:
    """Return the patients given by name, by a boolean mask, or by a boolean `obs` column."""
    marks = _data.column(data, choice).dropna() if isinstance(choice, str) else choice
    if not isinstance(marks, pd.Series):
        marks = pd.Series(list(marks))
        if marks.dtype == np.bool_ and len(marks) == len(data.obs_names):
            marks.index = data.obs_names
    if pd.api.types.infer_dtype(marks) == "boolean":
        names = marks.index[marks.fillna(False).astype(bool)]
    elif isinstance(choice, str):
        raise ValueError(
            f"{argument}={choice!r} must name a column of True and False, but that holds "
            f"{examples(marks.unique())}. Pass a mask, such as mdata.obs[{choice!r}] == value."
        )
    else:
        names = pd.Index(marks)
    if len(unknown := names.difference(_data.patients(data))):
        raise ValueError(f"{argument}= names patients who are not there: {examples(unknown)}.")
    if not len(names):
        raise ValueError(f"{argument}= picks no patient.")
    return names
