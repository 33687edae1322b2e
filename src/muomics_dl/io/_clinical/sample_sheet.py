"""What clinical tables say of the samples: their tissue, and whose they are."""

from collections import Counter
from collections.abc import Mapping, Sequence

import pandas as pd

from ..._clinical.words import event_code, is_plain_yes_or_no
from ..._utils.errors import check_choice, examples
from .._decisions import STATED, AmbiguityError, Reading, Source
from .._settings import toml_line
from .._tables.column_names import key, words, words_in
from .._tables.outcome_names import is_outcome_name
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
_PERSONAL = words("age sex gender")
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
    is_of_disease = key(name) in _PERHAPS[:4] and "N" not in codes  # which may be for no
    has_primary = any("primary" in words_in(cell) for cell, code in codes.items() if code == "01")
    if known & {"10", "11"}:
        return "01" in known or is_plain or is_of_disease
    return has_primary and len(known) > 1


def letters_are_types(
    lettered: Mapping[str, Sample], tables: Sequence[Records], reading: Reading
) -> bool:
    """Tell N01, the normal tissue of T01, from N01, a patient of another site."""
    normals = [name for name, sample in lettered.items() if sample.code == "11"]
    if not normals or reading.settings.types_in_ids or reading.settings.samples == "all":
        return bool(reading.settings.types_in_ids)
    tumors = {name[1:]: name for name, sample in lettered.items() if sample.code == "01"}
    pairs = [(name, tumors[name[1:]]) for name in normals if name[1:] in tumors]
    listed = {name for records in tables for name in records.cells.index}
    if any(sample.code for records in tables for sample in records.samples):
        return False  # a column says it
    if listed.isdisjoint(normals) and not listed.isdisjoint(tumors.values()):
        return True
    for records in tables:
        personal = [n for n in records.cells if is_outcome_name(n) or key(n) in _PERSONAL]
        for name in personal:
            cell = records.known(name).to_dict()
            if any(cell.get(n) and cell.get(t) and cell[n] != cell[t] for n, t in pairs):
                return False
    raise AmbiguityError(
        f"{examples(pairs[0] if pairs else normals[:1])} may be a patient's normal tissue and "
        "tumour, or patients from two sites.",
        toml_line("types_in_ids", value=True),
        toml_line("types_in_ids", value=False),
    )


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
