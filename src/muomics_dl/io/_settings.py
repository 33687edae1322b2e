"""What a user may state about a cohort's files, in ``cohort.toml`` or as ``settings=``."""

import json
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypeVar, get_args

from .._clinical.words import ENDPOINTS
from .._data import KINDS
from .._utils.errors import check_choice, check_count
from .._utils.files import PathLike
from .._utils.units import DAYS_IN

Samples: TypeAlias = Literal["primary", "tumor", "metastasis", "normal", "all"]
Axis: TypeAlias = Literal["rows", "columns"]
Settings: TypeAlias = PathLike | Mapping[str, Any]

COHORT_FILE = "cohort.toml"
AXES = get_args(Axis)
_CHOICES: dict[str, tuple[object, ...]] = {
    "samples": get_args(Samples),
    "decimal": (".", ","),
    "replicates": ("merge", "first"),
    "role": ("assay", "clinical", "ignore"),
    "kind": tuple(KINDS),
    "patients_in": AXES,
    "unit": tuple(DAYS_IN),
    "age_unit": tuple(DAYS_IN),
    "dates": ("day first", "month first"),
}
_SAMPLE_TYPES = ("primary", "recurrence", "metastasis", "normal", "other")
_S = TypeVar("_S", "EndpointSettings", "FileSettings", "CohortSettings")


@dataclass(frozen=True)
class EndpointSettings:
    """The columns of one endpoint: `time`, or `event_time` and `last_seen`; dates need `start`."""

    time: str | None = None
    unit: str | None = None
    event: str | None = None
    event_value: tuple[str, ...] | None = None
    event_time: str | None = None
    last_seen: tuple[str, ...] | None = None
    start: str | None = None
    dates: str | None = None


@dataclass(frozen=True)
class FileSettings:
    """What is stated about one file. None leaves the matter to the reader."""

    role: str | None = None
    name: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    sheet: str | None = None
    id_column: str | None = None
    patients_in: str | None = None
    kind: str | None = None
    measure: str | None = None
    not_patients: tuple[str, ...] = ()
    patients: tuple[str, ...] = ()
    bin_size: int | None = None
    patient_column: str | None = None
    sample_type_column: tuple[str, ...] | None = None
    age: str | None = None
    age_unit: str | None = None
    sex: str | None = None
    stage: str | None = None
    grade: str | None = None
    endpoints: dict[str, EndpointSettings | None] = field(default_factory=dict)  # None: not read


@dataclass(frozen=True)
class CohortSettings:
    """What is stated about a whole cohort."""

    samples: str = "primary"
    encoding: str = "utf-8-sig"
    decimal: str | None = None
    replicates: str | None = None
    types_in_ids: bool | None = None
    profiles: tuple[str, ...] | None = None
    workflow: tuple[str, ...] = ()
    sample_types: dict[str, str] = field(default_factory=dict)
    mutations: dict[str, bool] = field(default_factory=dict)
    files: dict[str, FileSettings] = field(default_factory=dict)


def read_toml(path: Path) -> dict[str, Any]:
    """Parse a settings file."""
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise ValueError(f"{path} is not valid TOML: {error}.") from None


def cohort_settings(settings: Settings | None, folder: Path | None, **given: Any) -> CohortSettings:
    """Check `settings`, or else the folder's own file. Arguments that are not None come first."""
    if settings is None and folder is not None and (folder / COHORT_FILE).is_file():
        settings = folder / COHORT_FILE
    if settings is None or isinstance(settings, Mapping):
        stated = dict(settings or {})
    else:
        stated = read_toml(Path(settings).expanduser())
    if misplaced := set(_table("run", stated.pop("run", {}))) & {"files", "sample_types"}:
        raise ValueError(
            f"{COHORT_FILE}: the lines that start with {min(misplaced)!r} must come before [run]."
        )
    stated |= {name: value for name, value in given.items() if value is not None}
    files = {
        name: _file(f"files.{toml_value(name)}", entries)
        for name, entries in _table("files", stated.pop("files", {})).items()
    }
    checked = replace(_checked(CohortSettings, "", stated), files=files)
    for word, sample_type in checked.sample_types.items():
        check_choice(f"sample_types.{toml_value(word)}", sample_type, _SAMPLE_TYPES)
    for word, counted in checked.mutations.items():
        check_choice(f"mutations.{toml_value(word)}", counted, (True, False))
    return checked


def _table(where: str, value: object) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise ValueError(f"The setting {where} must be a table of names and values, not {value!r}.")
    return {str(name): item for name, item in value.items()}


def _file(where: str, entries: object) -> FileSettings:
    stated = _table(where, entries)
    endpoints = {
        name: None
        if (columns := stated.pop(name)) is False
        else _checked(EndpointSettings, f"{where}.{name}.", _table(f"{where}.{name}", columns))
        for name in ENDPOINTS
        if name in stated
    }
    return replace(_checked(FileSettings, f"{where}.", stated), endpoints=endpoints)


def _checked(cls: type[_S], where: str, stated: dict[str, Any]) -> _S:
    types: dict[str, str] = {
        item.name: str(item.type) for item in fields(cls) if item.name != "endpoints"
    }
    values: dict[str, Any] = {}
    for name, value in stated.items():
        if name not in types:
            known = [*types, *(ENDPOINTS if cls is FileSettings else ())]
            raise ValueError(f"The setting {where}{name} is not known; choose from {known}.")
        if name in _CHOICES:
            check_choice(where + name, value, _CHOICES[name])
        elif "tuple" in types[name]:
            value = tuple(map(str, value if isinstance(value, list | tuple) else [value]))
        elif "dict" in types[name]:
            value = _table(where + name, value)
        elif "bool" in types[name]:
            check_choice(where + name, value, (True, False))
        elif "int" in types[name]:
            check_count(where + name, value)
        elif not isinstance(value, str):
            raise ValueError(f"The setting {where}{name} must be text in quotes, not {value!r}.")
        values[name] = value
    return cls(**values)


def toml_value(value: object) -> str:
    """Write a value as TOML."""
    if isinstance(value, EndpointSettings):
        stated = (f"{name} = {toml_value(item)}" for name, item in vars(value).items() if item)
        return f"{{ {', '.join(stated)} }}"
    return re.sub("\x7f", r"\\u007f", json.dumps(value, ensure_ascii=False))


def toml_line(*path: str, value: object) -> str:
    """Write the line of ``cohort.toml`` that states a setting. The path's second part is a name."""
    keys = [toml_value(part) if i == 1 else part for i, part in enumerate(path)]
    return f"{'.'.join(keys)} = {toml_value(value)}"
