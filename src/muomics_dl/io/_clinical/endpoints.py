"""Survival and the other endpoints, as days and events."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..._clinical.words import ENDPOINTS
from ..._utils.errors import examples
from ..._utils.progress import log
from ..._utils.units import DAYS_IN
from .._decisions import STATED, AmbiguityError
from .._tables import outcome_names as known
from .._tables.outcome_names import is_named, unit_in
from .dates import AmbiguousDatesError, day_numbers
from .endpoint_columns import LONGEST_YEARS, EndpointColumns
from .records import Records, agreed


def read_endpoints(
    records: Records, rows: pd.Series, followed: pd.Series
) -> dict[str, pd.Series | None]:
    """Read the table's endpoints. None marks a column of ours that it has and that is unusable.

    `rows` has the positions of the rows that describe the cohort, by patient, and `followed` is
    each patient's last day of follow-up in any table.
    """
    source = records.source
    columns: dict[str, pd.Series | None] = {}
    for endpoint, title in ENDPOINTS.items():
        found: dict[str, pd.Series | None] = {}
        unread = dict.fromkeys((f"{endpoint}_days", f"{endpoint}_event"))
        is_stated = endpoint in source.stated.endpoints
        if is_stated and source.stated.endpoints[endpoint] is None:
            source.decide(f"{title} is not read", STATED, source.line(endpoint, False))
            found |= unread
        else:
            try:
                found |= _read(EndpointColumns(records, endpoint), rows, followed)
            except ValueError as error:
                if endpoint == "os" or is_stated:
                    raise
                # The cohort may well be analysed without this one.
                log.warning(f"The {title} is not read. {error}")
                why = str(error).removeprefix(f"{source}: ")
                why = why if isinstance(error, AmbiguityError) else "the warning says why"
                source.decide(f"{title} is not read", why, source.line(endpoint, False))
                found |= unread
        columns |= found
    return columns


def days_followed(records: Records, rows: pd.Series) -> pd.Series:
    """Return each patient's latest follow-up, from the columns that give it in days."""
    names = [n for n in records.cells if is_named(n, known.TIME_LAST_SEEN) and unit_in(n) == "days"]
    if "os" in records.source.stated.endpoints and not records.source.stated.endpoints["os"]:
        names = []
    times = (pd.to_numeric(records.cells[name], errors="coerce") for name in names)
    return _latest([_of(rows, time.where(time % 1 == 0)) for time in times], rows)


def _of(rows: pd.Series, values: pd.Series) -> pd.Series:
    return values.iloc[rows.to_numpy()].set_axis(rows.index)


def _latest(times: list[pd.Series], rows: pd.Series) -> pd.Series:
    patients = rows.index.unique()
    if not times:
        return pd.Series(np.nan, patients)
    return pd.concat(times).groupby(level=0).max().reindex(patients)


def _read(columns: EndpointColumns, rows: pd.Series, followed: pd.Series) -> dict[str, pd.Series]:
    found, source, endpoint = columns.find(), columns.records.source, columns.endpoint
    names = [name for name in (found.time, found.event_time, *(found.last_seen or ())) if name]
    can_infer = found.event_time and found.last_seen
    # A time of known unit is kept without an event, which another table may have.
    if not (found.event or can_infer or (found.time and columns.unit(found.time))):
        if found.time or found.event_time:
            why = f"no column says who had the event, beside {examples(names)}"
            source.decide(f"{ENDPOINTS[endpoint]} is not read", why, warn=True)
        return {}
    times, evidence = _in_days(columns, list(dict.fromkeys(names)))
    times = {name: _of(rows, values) for name, values in times.items()}
    at_event = agreed(source, times[found.event_time]) if found.event_time else None
    last_seen = _latest([times[name] for name in found.last_seen or ()], rows)
    event = days = None
    if found.event:
        event = agreed(source, _of(rows, columns.events(found.event)))
    elif at_event is not None:
        event = at_event.notna().astype(float).where(at_event.notna() | last_seen.notna())
        evidence += f"; those with a value in {found.event_time!r} had the event"
    if found.time:
        days = agreed(source, times[found.time])
    elif event is not None and (names or (endpoint == "os" and followed.notna().any())):
        if endpoint == "os" and not found.start:
            last_seen = np.fmax(last_seen, followed.reindex(last_seen.index))
        days = _by_status(event, at_event, last_seen)
    if event is None and days is None:
        return {}
    used = examples(list(dict.fromkeys([*names, *filter(None, [found.event])])))
    option = source.line(endpoint, columns.found)
    source.decide(f"{ENDPOINTS[endpoint]} is from {used}", evidence or "its name", option)
    if event is None:
        why = "it is needed for any test, and may be in another table"
        source.decide(f"found no event of {ENDPOINTS[endpoint]}", why)
    if endpoint == "os" and event is not None and days is not None:
        doubtful = _alive_with_a_death(columns, rows, event, days, at_event)
        event, days = event.mask(doubtful), days.mask(doubtful)
    both = {f"{endpoint}_days": days, f"{endpoint}_event": event}
    return {name: values for name, values in both.items() if values is not None}


def _by_status(event: pd.Series, at_event: pd.Series | None, last_seen: pd.Series) -> pd.Series:
    """Take the time of the event for those who had it, and the last contact for the others."""
    if at_event is None:
        return last_seen.where(event.notna())
    if last_seen.isna().all() and at_event[event == 0].notna().mean() > 0.5:
        return at_event.where(event.notna())  # one column serves the living too
    return at_event.where(event == 1, last_seen.where(event == 0))


def _in_days(columns: EndpointColumns, names: list[str]) -> tuple[dict[str, pd.Series], str]:
    """Convert the columns of times, and say how."""
    records, found = columns.records, columns.found
    if found.start and names:
        try:
            dates = day_numbers(records, [found.start, *names], found.dates)
        except AmbiguousDatesError as error:
            cures = ({"dates": order} for order in ("day first", "month first"))
            raise columns.refusal(str(error), *cures) from None
        times = {name: (dates[name] - dates[found.start].to_numpy()).rename(name) for name in names}
        return times, f"they are dates, counted from {found.start!r}"
    times, units, evidence = {}, set(), ""
    for name in names:
        values = records.numbers(name)
        if (settled := columns.unit(name)) is None:
            problem = f"column {name!r} does not say whether it holds days or months."
            raise columns.refusal(problem, {"unit": "months"}, {"unit": "days"})
        unit, evidence = settled
        units.add(unit)
        times[name] = values * DAYS_IN[unit]
        filled = values.dropna()
        is_short = len(filled) >= 10 and filled.max() < 240 and (filled % 1 > 0).mean() > 0.5
        if unit == "days" and is_short and not found.unit:
            problem = f"column {name!r} is named for days, and holds small fractions, as months do."
            raise columns.refusal(problem, {"unit": "months"}, {"unit": "days"})
        if times[name].max() > LONGEST_YEARS * DAYS_IN["years"]:
            raise columns.refusal(
                f"column {name!r} holds {values.max():g}, which in {unit} is over {LONGEST_YEARS} "
                "years. If it is a code for a missing time, write NA in its place. It may also be "
                "a date, or in another unit.",
                {"start": "..."},
                {"unit": "..."},
            )
    if len(units) == 1:
        columns.found = replace(found, unit=min(units))
    return times, f"in {' and '.join(sorted(units))}: {evidence}" if units else ""


def _alive_with_a_death(
    columns: EndpointColumns,
    rows: pd.Series,
    event: pd.Series,
    days: pd.Series,
    death: pd.Series | None,
) -> pd.Series:
    """Find the living who have a date of death, and whom no later contact shows to be alive."""
    records, found = columns.records, columns.found
    doubtful = pd.Series(False, event.index)
    # A curated endpoint may stop counting, after five years for example, before a death.
    is_curated = found.event and is_named(found.event, f"{known.EVENTS['os']}|{known.BARE['os']}")
    others = columns.named(known.TIME_TO_DEATH) + columns.named(known.DEATH_DATE)
    name = found.event_time or next(iter(others), None)
    if not name or (is_curated and found.time) or name == found.time:
        return doubtful
    if name in (found.last_seen or ()) or (death is not None and death.equals(days)):
        return doubtful  # the column is the follow-up of the living too
    cells = records.known(name)
    has_date = _of(rows, (cells != "") & (cells != "0")).groupby(level=0).any()[event.index]
    contradicted = has_date & (event == 0)
    if contradicted.sum() > max(2, has_date.sum() / 2):
        problem = f"most patients with a value in {name!r} are alive by {found.event!r}."
        raise columns.refusal(f"{problem} Is its coding reversed?", {"event_value": ["0"]})
    doubtful = contradicted & ~(days > death) if death is not None else contradicted
    for who, decision in (
        (doubtful, "left out the survival of {} patients"),
        (contradicted & ~doubtful, "kept {} patients as alive, since they were seen later"),
    ):
        if who.any():
            evidence = f"they are alive by {found.event!r}, and have a value in {name!r}"
            ids = who.index[who].tolist()
            records.source.decide(decision.format(len(ids)), evidence, ids=ids, warn=True)
    return doubtful
