"""Narrowing a tidy table."""

import pandas as pd

from .._utils.errors import check_choice


def of_group(table: pd.DataFrame, group: str | None) -> pd.DataFrame:
    """Keep one group's rows, or all if `group` is None."""
    if group is None:
        return table
    check_choice("group", str(group), table["group"].unique())
    return table[table["group"] == str(group)].reset_index(drop=True)
