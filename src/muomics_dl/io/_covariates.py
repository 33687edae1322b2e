"""Age, sex, stage and grade under one name each, whatever the source calls them."""

import re
import unicodedata
from collections.abc import Callable

import pandas as pd

from .._utils.progress import log
from ._annotations import UNKNOWN, blanked, categories, typed
from ._numbers import looks_numeric
from ._outcomes import DAYS_IN, numbers
from ._records import Records

_AGES = (
    "age ageyears ageatinitialpathologicdiagnosis ageatindex yearstobirth diagnosisage "
    "ageatdiagnosis daystobirth birthdaysto"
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
        for name, cells in _filled(records, standard, keys):
            if name in records.dtypes and name == standard:
                found[standard] = cells.astype(records.dtypes[name])
                break
            cells = _one_spelling(cells if name == standard else cells.map(respell))
            found[standard] = typed(cells, records.notation(name)).rename(name)
            break
    return {standard: column for standard, column in found.items() if column is not None}


def _filled(records: Records, standard: str, keys: str) -> list[tuple[str, pd.Series]]:
    names = sorted(records.find(keys.split()), key=lambda name: name != standard)
    columns = [(name, blanked(records.cells[name], UNKNOWN)) for name in names]
    return [(name, cells) for name, cells in columns if cells.any()]


def _one_spelling(cells: pd.Series) -> pd.Series:
    """Let ``Male``, ``male`` and ``male.`` be one category, spelled as most rows have it."""
    commonest: dict[str, str] = {}
    spellings = {}
    counts = cells.value_counts()
    for cell in sorted(counts.index, key=lambda cell: (-counts[cell], len(cell), cell.swapcase())):
        plain = unicodedata.normalize("NFKC", cell).lower().rstrip(".")
        spellings[cell] = commonest.setdefault(plain, cell)
    return cells.map(spellings)


def _age(records: Records) -> pd.Series | None:
    for name, cells in _filled(records, "age", _AGES):
        unbounded = cells.str.replace(_BOUND, "", regex=True)
        if unbounded[unbounded != ""].map(looks_numeric).mean() < 0.5:
            if name == "age":  # age groups
                return categories(cells).rename(name)
            continue
        years = numbers(records, name, unbounded)
        if years.median() < -_OLDEST:  # days from the diagnosis back to the birth
            return (-years // DAYS_IN["years"]).rename(name)
        if name == "age" or years.median() <= _OLDEST:
            return years
        log.warning(f"{records.source}: {name!r} is too large for years, so it is not 'age'.")
    return None
