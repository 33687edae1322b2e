"""Survival for the tools that use it where there is any."""

import pandas as pd

from .. import _data
from .._normalize.screening import counted_once
from .._survival import read_outcomes

_DEFAULTS = ("os_days", "os_event")


def outcome_columns(data: _data.Data, time: str, event: str) -> list[str]:
    """List the survival columns that are there, refusing an absent one that the user named."""
    names = [
        name for name in (time, event) if name not in _DEFAULTS or _data.has_column(data, name)
    ]
    for name in names:
        _data.column(data, name)
    return names


def with_outcomes(data: _data.Data, labels: pd.Series, time: str, event: str) -> pd.DataFrame:
    """Return the `time`, `event` and `label` of the patients who have all three, each once."""
    outcomes = read_outcomes(_data.column(data, time), _data.column(data, event))
    known = outcomes[["time", "event"]].assign(label=labels).dropna()
    return known.loc[counted_once(data, known.index)]
