"""Finding overall survival in a clinical table, and reading it as days and events."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..._clinical.words import UNKNOWN, event_code
from ..._utils.errors import check_choice, examples
from ..._utils.progress import log
from ..._utils.units import DAYS_IN
from .._tables.annotations import blanked
from .._tables.column_names import DEATH, EVENTS, LAST_SEEN, TIME, VAGUE_EVENTS, key
from .._tables.numbers import looks_numeric, not_a_number, parse_cells
from .records import Records

_LONGEST_IN_MONTHS = 720  # so larger times can only be days


@dataclass(frozen=True)
class SurvivalSettings:
    """The columns that the user names, where the table's own names do not tell."""

    time: str | None = None
    event: str | None = None
    time_unit: str | None = None

    def __post_init__(self) -> None:
        if self.time_unit is not None:
            check_choice("time_unit", self.time_unit, DAYS_IN)


@dataclass
class Outcomes:
    """Survival as each row of a table has it, in days."""

    event: pd.Series | None
    if_dead: pd.Series | None
    if_alive: pd.Series | None


def numbers(records: Records, name: str, cells: pd.Series | None = None) -> pd.Series:
    """Read a column that must hold numbers."""
    cells = blanked(records.cells[name] if cells is None else cells, UNKNOWN)
    values, bad = parse_cells(cells.tolist(), records.notation(name))
    if (bad := bad | np.isinf(values)).any():
        where = f"{records.source}, row {cells.index[bad.argmax()]!r}, column {name!r}"
        raise not_a_number(where, cells.iloc[bad.argmax()])
    return pd.Series(values, cells.index, name=name)


def read_outcomes(records: Records, named: SurvivalSettings) -> Outcomes:
    """Read whatever the table has of overall survival."""
    time = _time_column(records, named)
    death, last_seen = records.find(DEATH), records.find(LAST_SEEN)
    event = _event(records, named, has_times=bool(time or death or last_seen))
    days = _in_days(records, time, named) if time else None
    if days is not None:
        return Outcomes(event, days, days)
    if not (death or last_seen):
        return Outcomes(event, None, None)
    return Outcomes(event, _latest(records, death), _latest(records, last_seen))


def check_events(records: Records, named: SurvivalSettings) -> None:
    """Refuse a table whose column of events cannot be read."""
    has_times = _time_column(records, named) or records.find((*DEATH, *LAST_SEEN))
    _event(records, named, bool(has_times))


def _latest(records: Records, names: list[str]) -> pd.Series:
    latest = pd.Series(np.nan, records.cells.index)
    for name in names:
        latest = np.fmax(latest, numbers(records, name).to_numpy())
    return latest.rename(names[0] if names else None)


def _is_filled(records: Records, name: str) -> bool:
    return bool(blanked(records.cells[name], UNKNOWN).any())


def _time_column(records: Records, named: SurvivalSettings) -> str | None:
    if named.time is not None:
        return named.time if named.time in records.cells else None
    ranked = []
    for name in records.cells:
        found = TIME.fullmatch(key(name))
        if found is None or not _is_filled(records, name):
            continue
        is_overall = found["what"] in ("os", "overallsurvival")
        is_bare = key(name) in ("os", "survival", "overallsurvival")
        if is_bare and _is_event(records, name):
            continue
        if not found["unit"] and not records.cells[name].map(looks_numeric).any():
            continue  # a time point, or a remark
        # "time" or "follow-up" may be anything; dates of death and last contact say more.
        if is_overall or not records.find(DEATH):
            ranked.append((not is_overall, found["unit"] != "days", not found["unit"], name))
    return min(ranked)[-1] if ranked else None


def _in_days(records: Records, name: str, named: SurvivalSettings) -> pd.Series | None:
    stated = re.search(rf"({'|'.join(DAYS_IN)})$", key(name))
    unit = named.time_unit or (stated[0] if stated else None)
    times = numbers(records, name)
    for unit_column in records.find([f"{key(name)}unit", "osunit"]) if unit is None else ():
        factors = records.cells[unit_column].str.lower().map(DAYS_IN)
        if factors[times.notna().to_numpy()].notna().all():
            return times * factors.to_numpy()
    # OS.time is the name that the TCGA's own survival tables give to days.
    is_tcga = name == "OS.time" and not (times % 1 > 0).any()
    if unit is None and (is_tcga or times.max() > _LONGEST_IN_MONTHS):
        unit = "days"
    if unit is not None:
        return times * DAYS_IN[unit]
    problem = (
        f"{records.source}: column {name!r} does not say whether it holds days or months. Name "
        f"it os_days or os_months, or call mu.io.add_clinical(mdata, table, time={name!r}, "
        "time_unit='months')."
    )
    if named.time is not None:
        raise ValueError(problem)
    log.warning(problem)
    return None


def _codes(cells: pd.Series) -> tuple[pd.Series, list[str]]:
    """Return 1 for each death and 0 for each survivor, and the values that are neither."""
    codes = {cell: event_code(cell) for cell in cells.unique()}
    return cells.map(codes).astype(float), [cell for cell, code in codes.items() if code is None]


def _is_event(records: Records, name: str) -> bool:
    codes, strange = _codes(records.cells[name])
    return not strange and bool(codes.notna().any())


def _event(records: Records, named: SurvivalSettings, has_times: bool) -> pd.Series | None:
    if named.event is not None:
        return _strict_event(records, named.event) if named.event in records.cells else None
    # Beside OS.time, OS is the event that goes with it; elsewhere it may be the time.
    bare = [n for n in records.find(["os", "overallsurvival"]) if _is_event(records, n)]
    names = [*records.find(EVENTS[:3]), *bare, *records.find(EVENTS[3:])]
    if has_times:
        names += records.find(["os"]) if records.find(["ostime"]) else []
        vague = records.find(VAGUE_EVENTS)
        names += [name for name in vague if _codes(records.cells[name])[0].notna().any()]
    filled = [name for name in names if _is_filled(records, name)]
    return _strict_event(records, (filled or names)[0]) if names else None


def _strict_event(records: Records, name: str) -> pd.Series:
    codes, strange = _codes(records.cells[name])
    if not strange:
        return codes.rename(name)
    values = sorted(set(blanked(records.cells[name], UNKNOWN)) - {""})
    cure = "Recode them as 1 for a death and 0 for a censored patient."
    if {value.removesuffix(".0") for value in values} <= {"1", "2"}:
        cure = f"Coded 1/2, it does not say which is death. {cure}"
    elif len(strange) > 3 and not parse_cells(strange, records.notation(name))[1].any():
        cure = "These look like times: are the time and the event swapped?"
    shown = values if len(values) <= 5 else strange
    raise ValueError(
        f"{records.source}: column {name!r} should say who died (0/1, TRUE/FALSE, Alive/Dead), "
        f"but holds {examples(shown)}. {cure}"
    )
