"""Age, sex, stage and grade under one name each, whatever the source calls them."""

import re
from collections.abc import Callable

import pandas as pd

from ..._utils.units import DAYS_IN
from .._decisions import STATED
from .._tables.annotations import categories, one_spelling, typed
from .._tables.numbers import looks_numeric
from .._tables.outcome_names import unit_in
from .records import Records

_AGES = (
    "age ageyears ageinyears ageatinitialpathologicdiagnosis ageatindex yearstobirth diagnosisage "
    "daystobirth birthdaysto ageatdiagnosis donorageatdiagnosis ageatdiagnosisyears "
    "ageatdiagnosisindays agedays ageindays agemonths ageinmonths ageinmonth"
)
_OLDEST = 120
_BOUND = re.compile(r"^[<>≤≥]=? ?(?=\d)|(?<=\d)(\+| or older)$")  # registries cap ages: ">89"
_SEXES = {"m": "male", "f": "female", "male": "male", "female": "female"}


def _stage(cell: str) -> str:
    return re.sub(r"^STAGE[ _]*", "", cell.upper())


_TEXT_COLUMNS: dict[str, tuple[str, Callable[[str], str]]] = {
    "sex": ("sex gender sexatbirth donorsex", lambda cell: _SEXES.get(cell.lower(), cell)),
    "stage": (
        "stage ajccpathologictumorstage ajccpathologicstage pathologicstage tumorstage "
        "tumourstage tumorstagepathological pathologicalstage "
        "figostage clinicalstage ajccclinicalstage",
        _stage,
    ),
    "grade": (
        "grade neoplasmhistologicgrade histologicalgrade histologicgrade tumorgrade tumourgrade",
        lambda cell: re.sub(r"^g(?=[\dx]$)", "G", cell),
    ),
}


def read_covariates(records: Records) -> dict[str, pd.Series | None]:
    """Read the standard columns, each named for the column it came from. None is no age."""
    found = {"age": _age(records)}
    for standard, (keys, respell) in _TEXT_COLUMNS.items():
        for name in _filled(records, standard, keys)[:1]:
            cells = records.known(name)
            if name == standard and name in records.dtypes:
                found[standard] = cells.astype(records.dtypes[name])
            else:
                cells = one_spelling(cells if name == standard else cells.map(respell))
                found[standard] = typed(cells, records.notation(name)).rename(name)
            _record(records, standard, [name])
    return found


def _filled(records: Records, standard: str, keys: str) -> list[str]:
    if (stated := getattr(records.source.stated, standard)) is not None:
        return [records.stated(stated)] if stated else []
    names = sorted(records.find(keys.split()), key=lambda name: name != standard)
    return [name for name in names if records.known(name).any()]


def _record(records: Records, standard: str, names: list[str]) -> None:
    source = records.source
    evidence = STATED if getattr(source.stated, standard) else "its name"
    option = source.line(standard, names[0]) if len(names) == 1 else ""
    source.decide(f"{standard} is from {' or '.join(map(repr, names))}", evidence, option)


def _age(records: Records) -> pd.Series | None:
    """Read the age in years. Projects in one GDC table give it in different columns."""
    age, used = None, []
    for name in _filled(records, "age", _AGES):
        cells = records.known(name).str.replace(_BOUND, "", regex=True)
        if cells[cells != ""].map(looks_numeric).mean() < 0.5:
            if name == "age":  # age groups
                return categories(records.known(name)).rename(name)
        elif (age is None or age.isna().any()) and (
            years := _years(records, name, cells)
        ) is not None:
            used += [name] * (age is None or bool((age.isna() & years.notna().to_numpy()).any()))
            age = years if age is None else age.where(age.notna(), years.to_numpy())
        if name == "age":
            break
    if age is None:
        return None
    _record(records, "age", used)
    if (impossible := (age < 0) | (age > _OLDEST)).any():
        ids = age.index[impossible].unique().tolist()
        evidence = f"it is not between 0 and {_OLDEST} years"
        records.source.decide(
            f"left out the age of {len(ids)} patients", evidence, ids=ids, warn=True
        )
        return age.mask(impossible)
    return age


def _years(records: Records, name: str, cells: pd.Series) -> pd.Series | None:
    source, values = records.source, records.numbers(name, cells)
    is_gdc = values.median() > 12 * _OLDEST and name.endswith("age_at_diagnosis")  # in days
    unit = source.stated.age_unit or unit_in(name) or ("days" if is_gdc else "years")
    if unit != "years":
        # Days to birth are counted back from the diagnosis.
        return values.abs() * DAYS_IN[unit] // DAYS_IN["years"]
    # A few may be slips or codes. More show that the column is in months or days.
    if (values.dropna().abs().unique() > _OLDEST).mean() <= 0.1 or (
        values.abs().median() <= _OLDEST and len(set(values[values.abs() > _OLDEST])) == 1
    ):
        return values
    unit = "months" if values.abs().max() < 12 * _OLDEST else "days"
    evidence = f"it is too large for years; {source.line('age_unit', unit)} would read it"
    source.decide(f"{name!r} is not read as the age", evidence, warn=True)
    return None
