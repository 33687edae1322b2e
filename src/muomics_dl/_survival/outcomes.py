"""Reading and checking a cohort's times and events."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._clinical.variables import as_categories, as_numbers, as_text
from .._clinical.words import event_code
from .._utils.arrays import Array
from .._utils.errors import NothingToCompareError, examples


def read_outcomes(time: pd.Series, event: pd.Series) -> pd.DataFrame:
    """Return the columns ``time``, ``event`` (0 or 1) and ``left_out``, with a row a patient.

    ``left_out`` says why a patient cannot be used, and is empty for the others. Where it is not
    empty, ``time`` and ``event`` are missing. Columns that cannot be right are refused.
    """
    events, times = read_events(event), as_numbers(time)
    _check_plausible(times, events)
    censored = events == 0
    problems = {
        "no time and no status": times.isna() & events.isna(),
        "time but no status": events.isna(),
        "event but no time": times.isna() & ~censored,
        "censored but no time": times.isna(),
        "negative time": times < 0,
    }
    left_out = np.select(list(problems.values()), list(problems), default="")
    usable = left_out == ""
    if not (events[usable] == 1).any():
        raise ValueError(
            f"No patient has both a time in {time.name!r} and an event in {event.name!r}, so "
            "there is no survival to compare. Name other columns with time= and event=."
        )
    return pd.DataFrame(
        {"time": times.where(usable), "event": events.where(usable), "left_out": left_out}
    )


def read_events(values: pd.Series) -> pd.Series:
    """Return 1 for an event, 0 for a censored patient and NaN where it is not known."""
    text = as_text(values)
    meaning = {value: event_code(value) for value in text.dropna().unique()}
    if None in meaning.values():
        found = list(as_categories(text).cat.categories)
        cure = (
            "If 1 means censored and 2 an event, as in R, subtract 1."
            if {value.split(":")[0].removesuffix(".0") for value in found} <= {"1", "2"}
            else "Recode it; if these are times, pass the column as time= instead."
        )
        raise ValueError(
            f"Column {values.name!r} must be 1 (event) or 0 (censored), true or false, or dead or "
            f"alive, but has {examples(found)}. {cure}"
        )
    return text.map(meaning).astype(np.float64)


def _check_plausible(times: pd.Series, events: pd.Series) -> None:
    if times.isna().all():
        return
    if times.dropna().isin([0, 1]).all():
        raise ValueError(
            f"Column {times.name!r} holds only 0 and 1, like events. Pass follow-up times as time=."
        )
    censored = events == 0
    if censored.any() and not (times[censored] >= 0).any():
        raise ValueError(
            f"None of the {censored.sum()} censored patients has a time in {times.name!r}, so a "
            "curve would show only the dead. Fill in the time of their last follow-up."
        )
    unknown = (times.notna() & events.isna()).sum()
    if not censored.any() and unknown > events.count() / 10 > 0:
        raise ValueError(
            f"Column {events.name!r} marks events, but nobody as censored, and is blank for "
            f"{unknown} patients with a time, so a curve would show only the dead. Fill in 0 for "
            "those who had no event."
        )


def labelled_outcomes(
    time: ArrayLike, event: ArrayLike, labels: ArrayLike
) -> tuple[Array, Array, pd.Series]:
    """Keep the patients who have a label and an outcome; the three are matched by position."""
    outcomes = read_outcomes(_unindexed(time, "time"), _unindexed(event, "event"))
    groups = as_categories(_unindexed(labels, "labels"))
    keep = groups.notna() & (outcomes["left_out"] == "")
    groups = groups[keep].cat.remove_unused_categories()
    if len(groups.cat.categories) < 2:
        raise NothingToCompareError("Fewer than two groups have patients with survival data.")
    return outcomes["time"][keep].to_numpy(), outcomes["event"][keep].to_numpy() == 1, groups


def _unindexed(values: ArrayLike, name: str) -> pd.Series:
    return pd.Series(values, name=name).reset_index(drop=True)
