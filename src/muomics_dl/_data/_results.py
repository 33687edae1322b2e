"""Results in `uns`: settings, tidy tables, and a record of what they were computed from."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import pandas as pd

from .._utils.errors import MissingStepError, StaleResultError, check_choice, examples
from . import _fingerprints as fingerprints
from ._access import Data, column, derived_modalities, modality, read_obsm
from ._groups import groups
from ._matrix import matrix
from ._storable import check_name, plain, plain_table, storable, storable_table
from ._write import writing

FORMAT_VERSION = 2

_GROUP_COLUMNS = ("group", "reference", "parent")


@dataclass(frozen=True)
class Sources:
    """What a result depends on. When any of it changes, the result is stale."""

    groupby: str | None = None  # its groups may be renamed; `load` follows
    partitions: Sequence[str] = ()  # further label columns
    columns: Sequence[str] = ()
    reps: Sequence[str] = ()
    mods: Sequence[str] = ()
    layer: str | None = None  # of `mods`
    results: Sequence[tuple[str | None, str]] = ()  # (modality or None, key) of other results

    def entries(self) -> Iterator[tuple[str, str, str]]:
        """Yield the kind, name and place of each source."""
        yield from (("groups", name, "") for name in (self.groupby, *self.partitions) if name)
        yield from (("column", name, "") for name in self.columns)
        yield from (("obsm", name, "") for name in self.reps)
        yield from (("modality", name, self.layer or "") for name in self.mods)
        yield from (("result", key, mod or "") for mod, key in self.results)


class _Tables(Mapping[str, pd.DataFrame]):
    """Tables that are converted when first read, since most callers want one of several."""

    def __init__(
        self, stored: Mapping[str, pd.DataFrame], convert: Callable[[pd.DataFrame], pd.DataFrame]
    ) -> None:
        self._stored = stored
        self._read = cache(lambda name: convert(stored[name]))

    def __getitem__(self, name: str) -> pd.DataFrame:
        return self._read(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._stored)

    def __len__(self) -> int:
        return len(self._stored)


@dataclass(frozen=True)
class Result:
    """A stored result, with plain Python values and the groups' current names."""

    tool: str
    params: dict[str, Any]
    values: dict[str, Any]
    tables: Mapping[str, pd.DataFrame]

    def table(self, name: str) -> pd.DataFrame:
        """Return one table, naming the others if there is no such one."""
        check_choice("table", name, sorted(self.tables))
        return self.tables[name]


def _uns(data: Data, mod: str | None) -> Any:
    return (data if mod is None else modality(data, mod)).uns


def _tool_of(entry: object) -> str | None:
    return (
        str(entry["tool"])
        if isinstance(entry, Mapping) and "format" in entry and "tool" in entry
        else None
    )


def _digest(data: Data, kind: str, name: str, place: str) -> str:
    match kind:
        case "groups":
            return fingerprints.partition_digest(groups(data, name))
        case "column":
            return fingerprints.column_digest(column(data, name))
        case "obsm":
            return fingerprints.rows_digest(read_obsm(data, name))
        case "modality":
            if name in derived_modalities(data):  # it is only as fresh as what it was computed from
                for key in stored_keys(data, "score_sets", mod=name):
                    _digest(data, "result", key, name)
            return fingerprints.matrix_digest(matrix(data, name, place or None))
    entry = _uns(data, place or None)[name]
    if _changed_source(data, entry):
        raise StaleResultError(f"uns[{name!r}] is stale; run mu.tl.{entry['tool']} again.")
    return str(entry["fingerprint"])


def _changed_source(data: Data, entry: Mapping[str, Any]) -> str | None:
    for kind, name, place, recorded in plain(entry["sources"]):
        try:
            unchanged = _digest(data, kind, name, place) == recorded
        except (KeyError, ValueError):  # the source is gone
            unchanged = False
        if not unchanged:
            slot = {"groups": "obs", "column": "obs", "result": "uns"}.get(kind, kind)
            return f"{slot}[{name!r}]"
    return None


def _group_names(data: Data, groupby: str) -> list[str]:
    # In order of first patient, which renaming leaves alone.
    return list(groups(data, groupby).dropna().unique())


def check_key(data: Data, key: str, *, mod: str | None = None) -> None:
    """Refuse a key that cannot be saved, or under which `uns` holds something of the user's."""
    check_name(key)
    uns = _uns(data, mod)
    if key in uns and _tool_of(uns[key]) is None:
        raise ValueError(
            f"uns[{key!r}] is already there and muomics_dl did not write it. "
            "Pass another key_added, or rename what is there."
        )


def store(
    data: Data,
    key: str,
    *,
    tool: str,
    params: Mapping[str, Any],
    sources: Sources,
    tables: Mapping[str, pd.DataFrame] | None = None,
    values: Mapping[str, Any] | None = None,
    mod: str | None = None,
) -> None:
    """Store a result in the cohort's `uns`, or in that of `mod`.

    Tables are long, with no row a patient and no user's text in a column name. A group's name
    belongs in a column called `group` or `reference`, where `load` keeps it current.
    """
    check_key(data, key, mod=mod)
    recorded = [[*entry, _digest(data, *entry)] for entry in sources.entries()]
    entry = {
        "format": FORMAT_VERSION,
        "tool": tool,
        "params": storable(params),
        "values": storable(values or {}),
        "tables": {name: storable_table(table) for name, table in (tables or {}).items()},
        "sources": storable(recorded),
        "fingerprint": fingerprints.digest(json.dumps([plain(params), recorded], sort_keys=True)),
    }
    if sources.groupby is not None:
        entry["groups"] = {"column": sources.groupby, "names": _group_names(data, sources.groupby)}
    with writing(data):
        _uns(data, mod)[key] = entry


def discard(data: Data, key: str, *, mod: str | None = None) -> None:
    """Remove a result of ours, if there is one."""
    if _tool_of(_uns(data, mod).get(key)):
        with writing(data):
            del _uns(data, mod)[key]


def stored_keys(data: Data, *tools: str, mod: str | None = None) -> list[str]:
    """List the keys under which any of these tools has left a result; without any, all."""
    found = {key: tool for key, entry in _uns(data, mod).items() if (tool := _tool_of(entry))}
    return sorted(key for key, tool in found.items() if tool in tools or not tools)


def grouping_of(data: Data, key: str, *, mod: str | None = None) -> str | None:
    """Name the column whose groups a stored result speaks of, if there is one."""
    return _uns(data, mod)[key].get("groups", {}).get("column")


def load(data: Data, key: str, *tools: str, mod: str | None = None, check: bool = True) -> Result:
    """Read the result that one of `tools` left under `key`, refusing a stale one if `check`."""
    entry = _uns(data, mod).get(key)
    tool = _tool_of(entry)
    if tool is None or (tools and tool not in tools):
        call = f"mu.tl.{tools[0]}(mdata{'' if mod is None else f', {mod!r}'})"
        others = stored_keys(data, *tools, mod=mod)
        hint = f", or pass key= one of {examples(others)}" if others else ""
        raise MissingStepError(f"There is no result under {key!r}. Run {call} first{hint}.")
    if entry["format"] > FORMAT_VERSION:
        raise ValueError(f"uns[{key!r}] was written by a newer muomics_dl; upgrade to read it.")
    if check and (changed := _changed_source(data, entry)):
        raise StaleResultError(
            f"The result under {key!r} is stale: {changed} has changed since it was computed. "
            f"Run mu.tl.{tool} again."
        )
    tables = _Tables(entry["tables"], plain_table)
    result = Result(tool, plain(entry["params"]), plain(entry["values"]), tables)
    if not check or "groups" not in entry:
        return result
    then, now = plain(entry["groups"]["names"]), _group_names(data, entry["groups"]["column"])
    return with_group_names(result, dict(zip(then, now, strict=True))) if then != now else result


def with_group_names(result: Result, names: Mapping[str, str]) -> Result:
    """Return a result in which groups have other names."""

    def renamed(table: pd.DataFrame) -> pd.DataFrame:
        named = table[table.columns.intersection(_GROUP_COLUMNS)]
        return table.assign(
            **{x: named[x].map(names).where(named[x].isin(names), named[x]) for x in named}
        )

    params = dict(result.params)
    if params.get("reference") in names:
        params["reference"] = names[params["reference"]]
    return Result(result.tool, params, result.values, _Tables(result.tables, renamed))


def rewrite(data: Data, key: str, result: Result, *, mod: str | None = None) -> None:
    """Store a result again, as it reads under its groups' present names."""
    entry = dict(_uns(data, mod)[key])
    entry["params"] = storable(result.params)
    entry["tables"] = {name: storable_table(table) for name, table in result.tables.items()}
    if groupby := grouping_of(data, key, mod=mod):
        entry["groups"] = {"column": groupby, "names": _group_names(data, groupby)}
    _uns(data, mod)[key] = entry
