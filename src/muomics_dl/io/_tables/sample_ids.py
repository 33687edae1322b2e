"""Which patient a sample belongs to, and which spellings are one id."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from ..._utils.errors import examples

# TCGA's sample type codes, in order of preference. An id without one is a primary tumour.
_PRIMARY = ("01", "03", "09", "")
SAMPLE_CODES = {
    "primary": _PRIMARY,
    "tumor": (*_PRIMARY, "05", "02", "04", "40", "06", "07"),
    "metastasis": ("06", "07"),
    "normal": ("11", "10", "12", "14"),
}
SAMPLE_CHOICES = (*SAMPLE_CODES, "all")

_CODE_WORDS = (
    ("blood derived normal", "10"),
    (r"normal|adjacent|non.?tumou?r|^nat$", "11"),
    ("metasta", "06"),
    ("recurr|relapse", "02"),
    ("new primary", "05"),
    ("primary|tumou?r", "01"),
)
_BARCODE = re.compile(
    r"(?P<patient>TCGA[-._](?P<site>[A-Z\d]{2})[-._][A-Z\d]{4}|TARGET[-._]\d\d[-._][A-Z\d]{6})"
    r"(?:[-._](?P<code>\d\d)[A-Z]?(?:[-._]\d\d[A-Z]?[-._](?P<plate>[A-Z\d]{4}))?(?:[-._].*)?)?",
    re.IGNORECASE,
)
_CHANGED_BY_R = re.compile(r"[^\w.]")


class Sample(NamedTuple):
    """What is known of a sample from its id, or from a sample sheet."""

    patient: str
    code: str = ""
    site: str = ""
    plate: str = ""


def barcode(name: str) -> Sample | None:
    """Parse a TCGA or TARGET barcode of any length and spelling."""
    found = _BARCODE.fullmatch(name)
    if found is None:
        return None
    patient, code, site, plate = ((found[part] or "").upper() for part in Sample._fields)
    return Sample(re.sub("[._]", "-", patient), code, site, plate)


def identify(name: str, sheet: Mapping[str, Sample]) -> Sample:
    """Say whose sample this is. `sheet` is keyed by `loose` ids."""
    return barcode(name) or (sheet.get(loose(name)) if sheet else None) or Sample(name)


def code_of(description: str) -> str:
    """Turn a sample type in words, such as ``Solid Tissue Normal``, into its code."""
    text = description.lower()
    return next((code for words, code in _CODE_WORDS if re.search(words, text)), "")


def type_of(code: str) -> str:
    """Name a sample type code."""
    for name in ("primary", "metastasis", "normal"):
        if code in SAMPLE_CODES[name]:
            return name
    return "other tumor" if code in SAMPLE_CODES["tumor"] else "other"


def loose(name: str) -> str:
    """Reduce an id to what survives a change of case and R's ``make.names``."""
    if sample := barcode(name):
        return sample.patient
    name = _CHANGED_BY_R.sub(".", name.lower())
    return name[1:] if name[:1] == "x" and name[1:2].isdigit() else name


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
    for group in _lookalikes(ids, loose):
        untouched = min(group, key=lambda name: (len(name), name.count("."), name))
        spellings.update(dict.fromkeys(group - {untouched}, untouched))
    return spellings


def no_shared_patient(name: str, ids: Iterable[str], others: Iterable[str]) -> ValueError:
    """Make the error for a table that cannot be joined to the rest."""
    return ValueError(
        f"{name} shares no patient with the other tables. Its ids look like "
        f"{examples(list(ids)[:3])}, and theirs like {examples(sorted(others)[:3])}. "
        "Spell the ids alike, or leave this table out."
    )
