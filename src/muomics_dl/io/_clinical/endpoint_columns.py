"""Which columns of a clinical table hold an endpoint, and in what unit and coding."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..._clinical.words import ENDPOINTS, event_code, is_dead_or_alive, is_plain_yes_or_no
from ..._utils.errors import examples
from ..._utils.units import DAYS_IN
from .._decisions import AmbiguityError
from .._settings import EndpointSettings
from .._tables import outcome_names as known
from .._tables.column_names import key
from .._tables.numbers import looks_numeric
from .._tables.outcome_names import is_named, unit_in
from .dates import holds_dates
from .records import Records

LONGEST_YEARS = 60  # of follow-up

_LEGEND = r"(?:{0})\s*[=:]\s*(\d)|(\d)\s*[=:,]\s*(?:{0})"  # as in "status (1 = dead)"
_DEAD, _ALIVE = "dead|death|died|deceased|event", "alive|living|censored"


def _legend(name: str, words: str) -> str | None:
    # In "alive=0, dead=1", the 0 is not the dead's.
    found = [m[1] or m[2] for m in re.finditer(_LEGEND.format(words), name, re.I)]
    after = re.search(rf"(?:{words})\s*=\s*(\d)", name, re.I)
    return after[1] if after else found[0] if found else None


class EndpointColumns:
    """Finds and decodes one endpoint's columns. It looks at every row, in the cohort or not."""

    def __init__(self, records: Records, endpoint: str) -> None:
        self.records, self.endpoint = records, endpoint
        stated = records.source.stated.endpoints.get(endpoint) or EndpointSettings()
        for name in ("time", "event", "event_time", "start"):
            if column := getattr(stated, name):
                stated = replace(stated, **{name: records.stated(column)})  # type: ignore[arg-type]
        if stated.last_seen:
            stated = replace(stated, last_seen=tuple(map(records.stated, stated.last_seen)))
        self.found = stated

    def refusal(self, problem: str, *cures: Mapping[str, Any]) -> AmbiguityError:
        """Make a refusal. Each cure adds to what is settled so far."""
        source = self.records.source
        lines = [source.line(self.endpoint, replace(self.found, **cure)) for cure in cures]
        without = f"{source.line(self.endpoint, False)} to go without {ENDPOINTS[self.endpoint]}"
        return AmbiguityError(f"{source}: {problem}", *lines, without)

    def named(self, pattern: str) -> list[str]:
        """List the columns that have such a name and are not empty."""
        names = [name for name in self.records.cells if is_named(name, pattern)]
        return [name for name in names if self.records.known(name).any()]

    def find(self) -> EndpointSettings:
        """Settle whatever the user has not stated."""
        if not (self.found.time or self.found.event_time or self.found.last_seen):
            self._find_times()
        if not self.found.event:
            self._find_event()
        found = self.found
        if found.time and not found.event and is_named(found.time, known.VAGUE_TIME):
            stated = self.records.source.stated.endpoints.get(self.endpoint)
            self.found = replace(found, time=stated.time if stated else None)  # a time point
        times = [n for n in (found.time, found.event_time, *(found.last_seen or ())) if n]
        if found.event and not found.start and any(holds_dates(self.records, n) for n in times):
            self._find_start(times)
        return self.found

    def _find_times(self) -> None:
        bare = known.BARE[self.endpoint]
        names = [
            name
            for name in self._numeric(known.TIMES[self.endpoint])
            if not (is_named(name, bare) and self._holds_events(name))
        ]
        if self.endpoint == "os" and not names:
            death, seen = self._numeric(known.TIME_TO_DEATH), self._numeric(known.TIME_LAST_SEEN)
            tiers = (known.SURVIVAL_TIME, known.FOLLOW_UP_TIME)
            timed = [
                [n for n in self._numeric(tier) if not self._holds_events(n)] for tier in tiers
            ]
            if death or (seen and not any(timed)):
                seen += [name for name in timed[1] if name not in seen]
                self.found = replace(self.found, last_seen=tuple(seen))
                self._choose("event_time", death, self._same_times)
                return
            names = timed[0] or timed[1]
            dates = self.named(known.DEATH_DATE), self.named(known.LAST_SEEN_DATE)
            statuses = f"{known.EVENTS['os']}|{known.VITAL_STATUS}|{known.VAGUE_EVENT}"
            has_deaths = dates[0] or (dates[1] and (self.found.event or self.named(statuses)))
            if has_deaths and (self.found.start or self.named(known.START_DATE)) and not names:
                self.found = replace(self.found, last_seen=tuple(dates[1]))
                self._choose("event_time", dates[0], self._same_cells)
                if not self.found.start:
                    self._find_start([*dates[0], *dates[1]])
                return
            names = names or self._numeric(known.VAGUE_TIME)
        units = list(DAYS_IN)
        names.sort(key=lambda name: units.index(unit) if (unit := unit_in(name)) else len(units))
        self._choose("time", names, self._same_times)

    def _find_start(self, ends: list[str]) -> None:
        if not (starts := self.named(known.START_DATE)):
            problem = f"{ends[0]!r} holds dates, and no column says when follow-up began."
            raise self.refusal(problem, {"start": "..."})
        self._choose("start", starts, self._same_cells)

    def _find_event(self) -> None:
        time = self.found.time
        names = self.named(known.EVENTS[self.endpoint])
        bare = [name for name in self.named(known.BARE[self.endpoint]) if name != time]
        names += [name for name in bare if self._holds_events(name) or (time and not names)]
        has_times = bool(time or self.found.event_time or self.found.last_seen)
        if self.endpoint == "os" and not names:
            names = [n for n in self.named(known.VITAL_STATUS) if has_times or "status" in key(n)]
            names = names or (self._said_in_words() if has_times else [])
            vague = [n for n in self.named(known.VAGUE_EVENT) if self._has_an_event(n)]
            if names and time and is_named(time, known.VAGUE_TIME):
                names += vague  # the time may be that to either
            elif has_times and not names:
                names = vague
                self._check_no_rival(vague)
        self._choose("event", names, self._same_events)

    def _said_in_words(self) -> list[str]:
        """List the columns of any name that hold nothing but "dead" and "alive"."""
        others = [n for e in list(ENDPOINTS)[1:] for n in self.named(known.EVENTS[e])]
        return [
            name
            for name in self.records.cells
            if name not in others
            and (cells := set(self.records.known(name)) - {""})
            and all(map(is_dead_or_alive, cells))
        ]

    def _check_no_rival(self, vague: list[str]) -> None:
        """Refuse a column called "event" beside another time that has no event, or the same."""
        rivals = [(known.TIMES[e], known.EVENTS[e]) for e in list(ENDPOINTS)[1:]]
        for times, events in [*rivals, (known.RELAPSE_TIME, known.RELAPSE_EVENT)] if vague else ():
            found, theirs = self.named(times), self.named(events)
            # Of two such columns, as with PFI.time and PFI, one is the event.
            is_lone = len(found) == 1 and not theirs
            if found and (is_lone or any(self._same_cells(vague[0], name) for name in theirs)):
                problem = f"{vague[0]!r} may say who died, or may belong to {found[0]!r}."
                raise self.refusal(problem, {"event": vague[0]})

    def _choose(self, role: str, names: list[str], same: Callable[[str, str], bool]) -> None:
        if rivals := [name for name in names[1:] if not same(names[0], name)]:
            raise self.refusal(
                f"{examples([names[0], *rivals])} could each be the {role.replace('_', ' ')} of "
                f"{ENDPOINTS[self.endpoint]}, and they differ.",
                *({role: name} for name in (names[0], *rivals)),
            )
        self.found = replace(self.found, **{role: names[0] if names else None})  # type: ignore[arg-type]

    def _numeric(self, pattern: str) -> list[str]:
        """Leave out the time points and remarks that go by a time's name."""
        return [
            name
            for name in self.named(pattern)
            if unit_in(name)
            or any(map(looks_numeric, self.records.cells[name].unique()))
            or holds_dates(self.records, name)
        ]

    def _holds_events(self, name: str) -> bool:
        cells = set(self.records.known(name)) - {""}
        is_coded = all(event_code(cell, self.endpoint) is not None for cell in cells)
        return not unit_in(name) and (is_coded or cells == {"1", "2"})

    def _has_an_event(self, name: str) -> bool:
        return any(event_code(cell) in (0, 1) for cell in self.records.cells[name].unique())

    def _same_cells(self, one: str, other: str) -> bool:
        return bool(self.records.known(one).equals(self.records.known(other)))

    def _same_events(self, one: str, other: str) -> bool:
        return not ((self.events(one) - self.events(other).to_numpy()).abs() > 0).any()

    def _same_times(self, one: str, other: str) -> bool:
        """Say whether the second is the first, perhaps rounded in a coarser unit."""
        first, second = (self.records.numbers(name).to_numpy() for name in (one, other))
        first = first * DAYS_IN[unit_in(one) or "days"]
        steps = [
            DAYS_IN[unit] for unit in ([unit_in(other)] if unit_in(other) else DAYS_IN) if unit
        ]
        return any(
            not (np.abs(first - second * step) > step + 0.02 * np.abs(first)).any()
            for step in steps
        )

    def events(self, name: str) -> pd.Series:
        """Return 1 for each event and 0 for each censored row."""
        cells = self.records.known(name)
        values = sorted(set(cells) - {""})
        dead, alive = _legend(name, _DEAD), _legend(name, _ALIVE)
        marks = self.found.event_value or ([dead] if dead else [])
        if alive and not marks and len(others := set(values) - {alive}) == 1:
            marks = list(others)
        if marks:
            plain = {cell: cell.lower().removesuffix(".0") for cell in (*values, *marks)}
            if len(values) > 1 and not {plain[m] for m in marks} & {plain[v] for v in values}:
                raise self.refusal(f"{name!r} holds {examples(values)}, and not {examples(marks)}.")
            codes = {cell: float(plain[cell] in map(plain.get, marks)) for cell in values}
            return cells.map(codes).astype(float).rename(name)
        decoded = {cell: event_code(cell, self.endpoint) for cell in values}
        coded = [cell for cell in values if is_plain_yes_or_no(cell)]
        if is_named(name, known.MEANS_CENSORED):
            decoded |= {cell: 1 - (decoded[cell] or 0) for cell in coded}
            if key(name).endswith("cnsr"):  # CDISC numbers the reasons for censoring
                decoded |= {cell: 0.0 for cell in values if cell.isdigit() and int(cell) > 0}
        elif coded and is_named(name, known.MAY_MEAN_CENSORED):
            problem = f"in a column called {name!r}, {coded[-1]!r} may mean an event or none."
            raise self.refusal(problem, *({"event": name, "event_value": [v]} for v in coded))
        if strange := [cell for cell, code in decoded.items() if code is None]:
            raise self._unknown_events(name, values, strange)
        return cells.map(decoded).astype(float).rename(name)

    def _unknown_events(self, name: str, values: list[str], strange: list[str]) -> AmbiguityError:
        hint = ""
        if {value.removesuffix(".0") for value in values} <= {"1", "2"}:
            hint = " Coded 1/2, it does not say which is the event."
        elif len(strange) > 3 and all(map(looks_numeric, strange)):
            hint = " These look like times: are the time and the event swapped?"
        return self.refusal(
            f"column {name!r} should say who had the event (0/1, TRUE/FALSE, Alive/Dead), but "
            f"holds {examples(values if len(values) <= 5 else strange)}.{hint}",
            {"event": name, "event_value": strange[-1:]},
        )

    def unit(self, name: str) -> tuple[str, str] | None:
        """Return a time's unit and the evidence for it, if there is any."""
        records = self.records
        if self.found.unit:
            return self.found.unit, "the unit is stated"
        if unit := unit_in(name):
            return unit, "the names"
        for column in records.find([f"{key(name)}unit", f"{self.endpoint}unit", "avalu"]):
            units = {f"{cell.lower().rstrip('s')}s" for cell in records.known(column) if cell}
            if len(units) == 1 and units <= DAYS_IN.keys():
                return units.pop(), f"the unit in {column!r}"
        times = records.numbers(name).dropna().unique()
        codes = [777, 888, 998, 999, 7777, 8888, 9998, 9999]
        too_long = ((times > 12 * LONGEST_YEARS) & ~np.isin(times, codes)).sum()
        # A few such values may be slips, or codes for "unknown".
        if too_long >= max(2, len(times) / 4) or (len(times) > 4 and np.median(times) > 180):
            return "days", "the times are too long for months"
        if name.endswith(".time") and "_PATIENT" in records.cells:
            return "days", "Xena gives days"
        for column in self.named(known.TIME_TO_DEATH) + self.named(known.TIME_LAST_SEEN):
            is_equal = (records.numbers(column) == records.numbers(name)) & (
                records.numbers(name) > 0
            )
            if (unit := unit_in(column)) and is_equal.sum() >= 2:
                return unit, f"the times equal those in {column!r}"
        return None
