"""The ``[run]`` table of ``cohort.toml``, which is judged as the command line is."""

from collections.abc import Iterator
from dataclasses import fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from ..io._cohort_file import run_settings
from ._arguments import UsageError, parse
from ._settings import CommandSettings

# Reading has its own tables in the file, and a file that was sent along must not choose what is
# overwritten.
_NOT_KEYS = {
    *("command", "cohort", "clinical", "samples", "patients_in", "decimal", "encoding", "write"),
    *("out", "overwrite", "reuse", "verbose", "quiet"),
    *("mod", "groupby", "n_features", "features"),
    *("model_file", "feature_map", "abstain", "min_confidence", "reference"),
}
KEYS = [field.name for field in fields(CommandSettings) if field.name not in _NOT_KEYS]
_SWITCHES = ("keep_flagged", "patient_ids")
_OUTCOME = {"endpoints", "time", "event"}


def with_run_table(given: dict[str, Any]) -> CommandSettings:
    """Fill in from the cohort's file what the command line left out."""
    folder = given["cohort"]
    stated = {}
    for written, value in run_settings(folder).items():
        key = written.replace("-", "_")
        try:
            stated[key] = _read(key, value)
        except ValueError as error:
            raise ValueError(f"{folder / 'cohort.toml'}, [run], {written}: {error}") from None
        if isinstance(stated[key], Path):
            stated[key] = folder / stated[key]
    if _OUTCOME & set(given):  # they are ways to say one thing
        stated = {key: value for key, value in stated.items() if key not in _OUTCOME}
    return CommandSettings(**stated | given)


def _read(key: str, value: object) -> Any:
    if key not in KEYS:
        hint = "".join(f" Did you mean {near}?" for near in get_close_matches(key, KEYS, 1))
        raise ValueError(f"there is no such key.{hint} The keys are {', '.join(KEYS)}.")
    if isinstance(value, bool) != (key in _SWITCHES):
        raise ValueError(f"it {'must' if key in _SWITCHES else 'cannot'} be true or false.")
    if isinstance(value, bool):
        return value
    if key == "names" and isinstance(value, list):
        value = {str(number): name for number, name in enumerate(value, 1)}
    option, items = f"--{key.replace('_', '-')}", list(_items(value))
    if not items and isinstance(value, list | dict) and key != "covariates":
        return getattr(CommandSettings(command="run"), key)
    words = [f"{option}={item}" for item in items] or [option]
    try:
        parsed = parse(["run", ".", "--out=.", *words])[key]
    except UsageError as error:
        raise ValueError(f"{str(error).removeprefix('argument ').partition(': ')[2]}.") from None
    if isinstance(value, list | dict) and not isinstance(parsed, list | dict):
        raise ValueError("it takes one value, and not several.")
    return parsed


def _items(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        yield from (f"{name}={item}" for name, items in value.items() for item in _items(items))
    elif isinstance(value, list):
        yield from (item for items in value for item in _items(items))
    else:
        yield str(value)
