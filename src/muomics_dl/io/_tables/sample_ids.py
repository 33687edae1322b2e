"""Which patient a sample belongs to, and which spellings are one id."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from ..._utils.errors import examples

_BARCODE = re.compile(
    r"(?P<patient>TCGA[-._](?P<site>[A-Z\d]{2})[-._][A-Z\d]{4}|TARGET[-._]\d\d[-._][A-Z\d]{6})"
    r"(?:[-._](?P<code>\d\d)(?P<vial>[A-Z])?"
    r"(?:[-._]\d\d(?P<analyte>[A-Z])?(?:[-._](?P<plate>[A-Z\d]{4}))?)?(?:[-._].*)?)?",
    re.IGNORECASE,
)
_FILE_ENDING = re.compile(
    r"([._]?(aligned|sortedbycoord|sorted|out|markdup|dedup|filtered))*"
    r"\.(bam|sam|cram|cel|raw|mzml|wiff|(genes|isoforms)\.results|(?<=coord\.)out)(\.gz)?$",
    re.IGNORECASE,
)
_CHANGED_BY_R = re.compile(r"[^\w.]")


class Sample(NamedTuple):
    """What is known of a sample from its id, or from a sample sheet."""

    patient: str
    code: str = ""
    site: str = ""
    plate: str = ""
    vial: str = ""  # with the analyte, such as "AR"
    traits: tuple[tuple[str, str], ...] = ()  # the sheet's columns that may set it apart


def barcode(name: str) -> Sample | None:
    """Parse a TCGA or TARGET barcode of any length and spelling."""
    return _parse_barcode(name) if name[:2].upper() in ("TC", "TA") else None


@lru_cache(2**14)
def _parse_barcode(name: str) -> Sample | None:
    found = _BARCODE.fullmatch(name)
    if found is None:
        return None
    part = {group: text.upper() for group, text in found.groupdict("").items()}
    patient = re.sub("[._]", "-", part["patient"])
    return Sample(
        patient, part["code"], part["site"], part["plate"], part["vial"] + part["analyte"]
    )


def without_file_ending(name: str) -> str:
    """Cut the folder and the ending off a sample that is named for its file of raw data."""
    if "." not in name or not (found := _FILE_ENDING.search(name)):
        return name
    return re.split(r"[/\\]", name[: found.start()])[-1] or name


def loose(name: str) -> str:
    """Reduce an id to what survives a change of case and R's ``make.names``."""
    if sample := barcode(name):
        return sample.patient
    name = without_file_ending(name).lower()
    name = name if name.isalnum() else _CHANGED_BY_R.sub(".", name)
    return name[1:] if name[:1] == "x" and name[1:2].isdigit() else name


def _may_be_one(names: Iterable[str]) -> bool:
    """Tell ``A+`` from ``A-``: R turns a mark into a dot, and never into another mark."""
    marks = {"".join(_CHANGED_BY_R.findall(without_file_ending(name))) for name in names}
    return len({found.replace(" ", "-") for found in marks} - {""}) <= 1


class SampleSheet:
    """Whose each sample is, where its id is no barcode."""

    def __init__(self, samples: Mapping[str, Sample] | None = None) -> None:
        self.samples = dict(samples or {})
        self._spellings = defaultdict(list)
        for name in self.samples:
            self._spellings[loose(name)].append(name)

    def identify(self, name: str) -> Sample:
        """Look a sample up. Another spelling serves if only one fits."""
        if sample := barcode(name) or self.samples.get(name):
            return sample
        alike = self._spellings.get(loose(name), [])
        if len(alike) == 1 and _may_be_one([name, *alike]):
            return self.samples[alike[0]]
        return Sample(name)


def _lookalikes(tables: Sequence[Collection[str]], reduce: Callable[[str], str]) -> list[set[str]]:
    """Group the ids that reduce alike, unless one table tells them apart."""
    groups: defaultdict[str, set[str]] = defaultdict(set)
    for name in set[str]().union(*tables):
        groups[reduce(name)].add(name)
    members = [set(table) for table in tables]
    return [
        group
        for group in groups.values()
        if len(group) > 1 and all(len(group & table) <= 1 for table in members)
    ]


def _without_zeros(name: str) -> str:
    return name.lstrip("0") if name.isdigit() else name


def common_spellings(tables: Mapping[str, Collection[str]]) -> dict[str, str]:
    """Map each patient id that another table spells differently to one of the spellings."""
    if len(tables) < 2:
        return {}
    ids = list(tables.values())
    if stripped := sorted(map(sorted, _lookalikes(ids, _without_zeros))):
        places = [
            f"{name!r} in {next(table for table, names in tables.items() if name in names)}"
            for name in stripped[0]
        ]
        raise ValueError(
            f"{len(stripped)} patient ids differ only in leading zeros, such as "
            f"{' and '.join(places)}. A spreadsheet may have dropped them: spell the ids alike."
        )
    spellings = {}
    for group in filter(_may_be_one, _lookalikes(ids, loose)):
        untouched = min(group, key=lambda name: (len(name), name.count("."), name))
        spellings.update(dict.fromkeys(group - {untouched}, untouched))
    return spellings


def no_shared_patient(name: object, ids: Iterable[str], others: Iterable[str]) -> ValueError:
    """Make the error for a table that cannot be joined to the rest."""
    return ValueError(
        f"{name} shares no patient with the other tables. Its ids look like "
        f"{examples(list(ids)[:3])}, and theirs like {examples(list(others)[:3])}. "
        "Spell the ids alike, or leave this table out."
    )
