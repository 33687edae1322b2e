"""Narrowing a tidy table."""

import pandas as pd

from .. import _data
from .._utils.errors import check_choice


def of_group(
    table: pd.DataFrame, group: str | None, among: pd.Series | None = None
) -> pd.DataFrame:
    """Keep one group's rows, or all if `group` is None. A group `among` these may have none."""
    if group is None:
        return table
    name = _data.group_name(group)
    check_choice("group", name, (table["group"] if among is None else among).unique())
    return table[table["group"] == name].reset_index(drop=True)
