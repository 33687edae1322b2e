"""Age, sex, stage and grade under one name each, whatever the source calls them."""

import re
from collections.abc import Callable

import pandas as pd

from ..._clinical.words import UNKNOWN
from ..._utils.progress import log
from ..._utils.units import DAYS_IN
from .._tables.annotations import blanked, categories, one_spelling, typed
from .._tables.numbers import looks_numeric
from .endpoints import numbers
from .records import Records

_AGES = (
    "age ageyears ageatinitialpathologicdiagnosis ageatindex yearstobirth diagnosisage "
    "daystobirth birthdaysto ageatdiagnosis"
)
_OLDEST = 130
_BOUND = re.compile(r"^[<>≤≥]=? ?(?=\d)|(?<=\d)(\+| or older)$")  # registries cap ages: ">89"
_SEXES = {"m": "male", "f": "female", "male": "male", "female": "female"}


def _stage(cell: str) -> str:
    return re.sub(r"^STAGE[ _]*", "", cell.upper())


_TEXT_COLUMNS: dict[str, tuple[str, Callable[[str], str]]] = {
    "sex": ("sex gender sexatbirth", lambda cell: _SEXES.get(cell.lower(), cell)),
    "stage": (
        "stage ajccpathologictumorstage ajccpathologicstage pathologicstage tumorstage "
        "tumourstage figostage clinicalstage ajccclinicalstage",
        _stage,
    ),
    "grade": (
        "grade neoplasmhistologicgrade histologicalgrade histologicgrade tumorgrade tumourgrade",
        lambda cell: re.sub(r"^g(?=[\dx]$)", "G", cell),
    ),
}


def read_covariates(records: Records) -> dict[str, pd.Series]:
    """Read the standard columns that the table has, each named for the column it came from."""
    found = {"age": _age(records)}
    for standard, (keys, respell) in _TEXT_COLUMNS.items():
        if filled := _filled(records, standard, keys):
            name, cells = filled[0]
            if name == standard and name in records.dtypes:
                found[standard] = cells.astype(records.dtypes[name])
            else:
                cells = one_spelling(cells if name == standard else cells.map(respell))
                found[standard] = typed(cells, records.notation(name)).rename(name)
    return {standard: column for standard, column in found.items() if column is not None}


def _filled(records: Records, standard: str, keys: str) -> list[tuple[str, pd.Series]]:
    names = sorted(records.find(keys.split()), key=lambda name: name != standard)
    columns = [(name, blanked(records.cells[name], UNKNOWN)) for name in names]
    return [(name, cells) for name, cells in columns if cells.any()]


def _age(records: Records) -> pd.Series | None:
    """Read the age in years. Projects in one GDC table give it in different columns."""
    age = None
    for name, cells in _filled(records, "age", _AGES):
        unbounded = cells.str.replace(_BOUND, "", regex=True)
        if unbounded[unbounded != ""].map(looks_numeric).mean() < 0.5:
            if name == "age":  # age groups
                return categories(cells).rename(name)
            continue
        years = numbers(records, name, unbounded)
        if years.median() < -_OLDEST:  # days from the diagnosis back to the birth
            years = -years // DAYS_IN["years"]
        if name == "age":
            return years
        if years.median() <= _OLDEST:
            age = years if age is None else age.where(age.notna(), years.to_numpy())
        elif age is None:
            log.warning(f"{records.source}: {name!r} is too large for years, so it is not 'age'.")
    return age
