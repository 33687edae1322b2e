"""What clinical tables say of the samples: their tissue, and whose they are."""

from collections import Counter
from collections.abc import Mapping, Sequence

import pandas as pd

from ..._clinical.words import event_code, is_plain_yes_or_no
from ..._utils.errors import check_choice, examples
from .._decisions import STATED, Source
from .._settings import toml_line
from .._tables.column_names import key, words, words_in
from .._tables.sample_ids import Sample, barcode
from .._tables.sample_types import CODES, code_of, combined, is_preparation, unknown_types
from .records import Records

# Columns that are about the type of sample, whatever they hold;
_SURELY = words("sampletype tissuetype specimentype tumornormal tumournormal tumordescriptor")
# if they hold one known word;
_LIKELY = words("tissue tumortype tumourtype tumortissuesite sampleclass samplegroup")
# and, for want of those, if they set normal tissue against something.
_PERHAPS = words(
    "diseasestate disease diagnosis sourcename source type group condition class status "
    "specimen site timepoint tumorornormal tumourornormal tissuestatus samplestatus tissuesource"
)
_FLAGS = {"istumor": True, "istumour": True, "isnormal": False}  # whether yes is a tumour
_NAMES = {code: name for name, code in CODES.items()} | {"10": "normal", "05": "recurrence"}


def sample_codes(source: Source, cells: pd.DataFrame, matters: Sequence[bool]) -> list[str]:
    """Give each row's sample type code, or none. Only the rows that matter must be understood."""
    if not any(matters):
        return [""] * len(cells)
    settings, stated = source.reading.settings, source.stated.sample_type_column
    relevant = cells[list(matters)]

    def decoded(name: str) -> dict[str, str | None]:
        return {cell: _code(name, cell, settings.sample_types) for cell in relevant[name].unique()}

    if stated is None:
        tiers = [
            [name for name in cells if key(name) in keys]
            for keys in ((*_SURELY, *_LIKELY, *_FLAGS), _PERHAPS)
        ]
        names = [n for n in tiers[0] if _gives_types(n, decoded(n))]
        names = names or [n for n in tiers[1] if _gives_types(n, decoded(n))][:1]
    else:
        names = list(filter(None, stated))
    columns = []
    for name in names:
        check_choice(f"{source}: sample_type_column", name, cells.columns)
        codes = decoded(name)
        unknown = [cell for cell, code in codes.items() if code is None]
        if unknown and settings.samples != "all":
            none = source.line("sample_type_column", [])
            raise unknown_types(f"{source}: {name!r}", unknown, none)
        every = {cell: _code(name, cell, settings.sample_types) for cell in cells[name].unique()}
        columns.append(cells[name].map(every).fillna(CODES["other"]))
        option = source.line("sample_type_column", names)
        is_vague = not stated and key(name) in _PERHAPS and settings.samples != "all"
        evidence = STATED if stated else "its words" + "; samples='all' keeps every type" * is_vague
        source.decide(f"{name!r} gives the samples' types", evidence, option, warn=is_vague)
        for cell, count in Counter(relevant[name]).items():
            if key(name) not in _FLAGS and (sample_type := _NAMES.get(codes[cell] or "")):
                option = toml_line("sample_types", cell, value=sample_type)
                source.decide(
                    f"{cell!r} means {sample_type}", f"the word of {count} of the samples", option
                )
    return [combined(row) for row in zip(*columns, strict=True)] if columns else [""] * len(cells)


def _code(column: str, cell: str, stated: Mapping[str, str]) -> str | None:
    if key(column) in _FLAGS and is_plain_yes_or_no(cell):
        return CODES["primary" if bool(event_code(cell)) == _FLAGS[key(column)] else "normal"]
    return code_of(cell, stated)


def _gives_types(name: str, codes: dict[str, str | None]) -> bool:
    known = set(codes.values()) - {None, ""}
    if key(name) in (*_SURELY, *_FLAGS):
        unknown = [cell for cell, code in codes.items() if code is None]
        return bool(known) or (len(unknown) > 1 and not all(map(is_preparation, unknown)))
    if key(name) in _LIKELY:  # "Adenocarcinoma" among histologies is no type of sample
        said = {word for cell, code in codes.items() if code for word in words_in(cell)}
        telling = {"primary"} if key(name).startswith("tumo") else {"primary", "tumor", "tumour"}
        return bool(known - {"01"} or said & telling)
    # "Normal" alone may be a subtype of breast cancer, and "control" an arm of a trial.
    is_plain = any({"healthy", "adjacent"} & {*words_in(cell)} for cell in codes)
    is_of_disease = key(name) in _PERHAPS[:4]
    has_primary = any("primary" in words_in(cell) for cell, code in codes.items() if code == "01")
    if known & {"10", "11"}:
        return "01" in known or is_plain or is_of_disease
    return has_primary and len(known) > 1


def listed_samples(tables: Sequence[Records]) -> dict[str, Sample]:
    """Collect what the tables say of samples whose own ids do not tell."""
    found: dict[str, Sample] = {}
    for records in tables:
        for name, sample in zip(records.cells.index, records.samples, strict=True):
            if barcode(name):
                continue
            other = found.setdefault(name, sample)
            patients = {other.patient, sample.patient} - {name}
            if len(patients) > 1:
                raise ValueError(
                    f"{records.source} gives sample {name!r} to two patients: "
                    f"{examples(sorted(patients))}. Correct one of the rows."
                )
            # Of an id with a row for each tissue, the tumour's counts.
            code = min(filter(None, (other.code, sample.code)), default="")
            found[name] = Sample(
                min(patients, default=name), code, traits=other.traits + sample.traits
            )
    return found
