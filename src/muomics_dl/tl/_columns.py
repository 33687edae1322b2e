"""Arguments that name clinical columns."""

from collections.abc import Collection, Iterable

import pandas as pd

from .. import _data
from .._clinical.variables import read_variable
from .._utils.arguments import as_list


def named_columns(
    data: _data.Data,
    argument: str,
    names: str | Iterable[str] | None,
    patients: pd.Index,
    *,
    taken: Collection[str],
) -> list[pd.Series]:
    """Read each column once, as numbers or categories, refusing those that have another role."""
    if names is None:
        return []
    names = as_list(names)
    for name in names:
        if name in taken:
            raise ValueError(f"{argument}= has {name!r}, which cannot be tested against itself.")
    return [read_variable(_data.column(data, name).loc[patients]) for name in names]
