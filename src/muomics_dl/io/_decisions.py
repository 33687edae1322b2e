"""The record of what the readers decide, and their refusals."""

import logging
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from .. import _data
from .._utils.errors import examples
from .._utils.progress import log
from ._settings import COHORT_FILE, CohortSettings, FileSettings, toml_line

_KEY = "reading"
_ONE = re.compile(
    r"\b(1 (?:\w+ ){0,2}?(?:patient|sample|id|row|file|feature|gene|line|protein|variant))s"
)
COHORT = "the cohort"  # the source of decisions about all the tables
STATED = "stated in the settings"


class Decision(NamedTuple):
    """A row of ``get.reading``. It is stored in ``uns``, so it names no patient."""

    source: str
    decision: str
    evidence: str
    option: str  # the line of cohort.toml that states it


class AmbiguityError(ValueError):
    """The input can be read in more ways than one, and a setting says which."""

    def __init__(self, problem: str, *lines: str) -> None:
        cure = f" To settle it, put this in {COHORT_FILE} (or settings=): {', or '.join(lines)}"
        super().__init__(problem + cure * bool(lines))


@dataclass
class Reading:
    """One call of a reader: its settings, and its decisions so far."""

    settings: CohortSettings
    decisions: list[Decision] = field(default_factory=list)
    has_specimens: bool = False  # two sample ids are never aliquots of one tissue
    samples_read: set[str] = field(default_factory=set)  # those that were not left out
    _seen: set[str] = field(default_factory=set)

    def source(self, key: str, label: str | None = None, alias: str = "") -> "Source":
        """Start on a table. The settings may know it by its `key`, or by an `alias`."""
        files = self.settings.files
        key = alias if alias in files and key not in files else key
        self._seen.add(key)
        return Source(key, label or key, files.get(key, FileSettings()), self)

    def file(self, path: Path, alias: str = "") -> "Source":
        """Start on a file."""
        return self.source(path.name, str(path), alias)

    def store(self, data: _data.Data) -> None:
        """Add the decisions to those that a cohort has."""
        needed = {name for name, file in self.settings.files.items() if file.role != "ignore"}
        if unused := sorted(needed - self._seen):
            raise ValueError(
                f"The settings describe {examples(unused)}, but the tables are "
                f"{examples(sorted(self._seen), 20)}. Correct the name, or remove its lines."
            )
        rows = list(dict.fromkeys([*stored_decisions(data), *self.decisions]))
        order = {name: i for i, name in enumerate(dict.fromkeys(row.source for row in rows))}
        rows.sort(key=lambda row: (row.source != COHORT, order[row.source]))
        table = pd.DataFrame(rows, columns=list(Decision._fields), dtype=object)
        _data.store(
            data, _KEY, tool=_KEY, params={}, sources=_data.Sources(), tables={"decisions": table}
        )


def stored_decisions(data: _data.Data) -> list[Decision]:
    """List the decisions that a cohort carries."""
    if _KEY not in _data.stored_keys(data, _KEY):
        return []
    table = _data.load(data, _KEY, _KEY).table("decisions")[list(Decision._fields)]
    return [Decision(*row) for row in table.fillna("").to_numpy().tolist()]


@dataclass
class Source:
    """One table that is being read."""

    key: str  # its name in the settings and in the decisions
    label: str  # its name in messages
    stated: FileSettings
    reading: Reading
    is_in_folder: bool = False  # it was found, and not passed

    def __str__(self) -> str:
        return self.label

    @property
    def encoding(self) -> str:
        """The encoding of its text."""
        return self.stated.encoding or self.reading.settings.encoding

    @property
    def decimal(self) -> str | None:
        """Its decimal mark, if the user has named one."""
        return self.stated.decimal or self.reading.settings.decimal

    def line(self, name: str, value: object) -> str:
        """Write the line that states one of this table's settings."""
        return toml_line("files", self.key, name, value=value)

    def decide(
        self,
        decision: str,
        evidence: str,
        option: str = "",
        *,
        ids: Collection[str] = (),
        warn: bool = False,
        first: bool = False,
    ) -> None:
        """Record a decision. The `ids` of the samples that it concerns go only to the log.

        With `first`, it is listed before this table's other decisions.
        """
        decision, rows = _ONE.sub(r"\1", decision), self.reading.decisions
        start = next(
            (i for i, row in enumerate(rows) if first and row.source == self.key), len(rows)
        )
        rows.insert(start, Decision(self.key, decision, evidence, option))
        log.log(
            logging.WARNING if warn else logging.INFO,
            f"{self.key}: {decision}{f': {examples(ids, 10)}' if ids else ''} ({evidence}).",
        )
