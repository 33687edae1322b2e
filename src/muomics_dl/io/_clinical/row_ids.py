"""Whom each row of a clinical table describes."""

from collections.abc import Mapping, Sequence

import pandas as pd

from ..._clinical.words import MISSING
from .._decisions import STATED, AmbiguityError
from .._tables.column_names import (
    IDS,
    PATIENT_IDS,
    PATIENTS_IN_COLUMNS,
    ROW_NUMBERS,
    SAMPLE_IDS,
    SUMMARIES,
    is_id_name,
    key,
    words,
    words_in,
)
from .._tables.sample_ids import Sample, barcode, loose, no_shared_patient
from .records import Records, text_frame
from .sample_sheet import sample_codes

# Aliquots of one tissue may differ in these.
_TECHNICAL = frozenset(
    words("aliquot replicate rep lane run batch plate well rin file fastq bam library reads")
)


def identify_rows(
    tables: Sequence[Records], known: Mapping[str, str], hints: Mapping[str, Sample]
) -> None:
    """Index each table's rows by their ids.

    `known` maps the cohort's `loose` ids to their spellings, and `hints` has what the ids
    themselves say of the samples.
    """
    known = dict(known)
    # Sample sheets come first: they bring the patient ids that the other tables go by.
    for records in sorted(tables, key=lambda records: not records.find(SAMPLE_IDS)):
        _index_rows(records, _id_column(records, known), known, hints)
        known |= {loose(sample.patient): sample.patient for sample in records.samples}


def _matches(ids: Sequence[str], known: Mapping[str, str]) -> int:
    return len(known.keys() & set(map(loose, set(ids) - {""})))


def _id_column(records: Records, known: Mapping[str, str]) -> str:
    """Put the patients in rows, and find the column that names them."""
    source, header = records.source, list(records.cells)
    counts = _candidates(records, known)
    is_named = any(count and key(name) in IDS for name, count in counts.items())
    in_columns = key(header[0]) in PATIENTS_IN_COLUMNS or (
        not is_named and _matches(header[1:], known) > max(counts.values())
    )
    if source.stated.patients_in == "columns" or (in_columns and not source.stated.patients_in):
        names, *rows = records.cells.reset_index(drop=True).T.reset_index().to_numpy().tolist()
        records.cells, records.dtypes = text_frame(names, rows), {}
        records.cells = records.cells.drop(columns=records.find(["compositeelementref"]))
        option = source.line("patients_in", "columns")
        source.decide("the patients are in columns", "the header has their ids", option)
        counts = _candidates(records, known)
    if source.stated.id_column is not None:
        name = records.stated(source.stated.id_column)
        counts = {name: _matches(records.cells[name].tolist(), known)}
    else:
        name = _best(records, counts, known)
    if not counts[name]:
        raise no_shared_patient(source, records.cells[name].unique(), known.values())
    if key(name) not in IDS and loose(name) in known:
        raise ValueError(
            f"{source} has no header: its first row is that of patient {name!r}. "
            "Add a row of column names."
        )
    evidence = STATED if source.stated.id_column else f"{counts[name]} of them are in the assays"
    source.decide(f"the ids are in {name!r}", evidence, source.line("id_column", name))
    return name


def _candidates(records: Records, known: Mapping[str, str]) -> dict[str, int]:
    """Count the cohort's ids in the columns that are named for ids, or else in every column."""
    cells = records.cells
    named = {name: _matches(cells[name].tolist(), known) for name in filter(is_id_name, cells)}
    if any(count and 2 * count >= cells[name].nunique() for name, count in named.items()):
        return named
    counts = named | {n: _matches(cells[n].tolist(), known) for n in cells if n not in named}
    others = [count for name, count in counts.items() if not _is_row_number(records, name)]
    return named if named and 2 * max(named.values()) > max(others) > 0 else counts


def _is_row_number(records: Records, name: str) -> bool:
    """Say whether a column is what R and pandas write: nameless, and counting from 0 or 1."""
    cells = records.cells[name]
    if key(name) not in ROW_NUMBERS or not cells.str.fullmatch(r"0|[1-9]\d{0,8}").all():
        return False
    return bool(cells.is_unique and cells.astype(int).max() <= 2 * len(cells))


def _best(records: Records, counts: dict[str, int], known: Mapping[str, str]) -> str:
    """Choose the column with the most ids, unless another would pair the rows differently."""
    cells, source = records.cells, records.source
    best = max(counts, key=counts.__getitem__)
    if not counts[best]:
        return best
    if _is_row_number(records, best):
        others = sorted(set(counts) - {best}, key=lambda name: (-counts[name], name))
        if others and cells[others[0]].equals(cells[best]):
            return others[0]
        raise AmbiguityError(
            f"{source}: the first column has no name, and may hold row numbers and not the "
            "patients' ids.",
            *(source.line("id_column", name) for name in [*others[:1], best] if counts[name]),
        )
    mine = cells[best].map(loose)
    for name, count in counts.items():
        if name != best and count >= 0.9 * counts[best] and not _is_row_number(records, name):
            theirs = cells[name].map(loose)
            moved = (mine != theirs) & mine.isin(known) & theirs.isin(set(mine))
            if 2 * moved.sum() > count:
                raise AmbiguityError(
                    f"{source}: {best!r} and {name!r} hold the assays' ids, in other orders.",
                    source.line("id_column", best),
                    source.line("id_column", name),
                )
    return best


def _index_rows(
    records: Records, id_column: str, known: Mapping[str, str], hints: Mapping[str, Sample]
) -> None:
    """Index the rows by their sample, or by their patient if the table names no samples."""
    cells = records.cells[[_names_someone(name, known) for name in records.cells[id_column]]]
    is_by_patient = key(id_column) in PATIENT_IDS
    row_ids = cells[((records.find(SAMPLE_IDS) if is_by_patient else []) or [id_column])[0]]
    row_ids = row_ids.where(row_ids != "", cells[id_column])
    patients = cells[id_column if is_by_patient else _patient_column(records, cells, id_column)]
    # A barcode says what it is, and rows outside the cohort need not be understood.
    matters = [
        not barcode(name) and (loose(name) in known or loose(patient) in known)
        for name, patient in zip(row_ids, patients, strict=True)
    ]
    codes = sample_codes(records.source, cells, matters)
    telling = [n for n in cells if not is_id_name(n) and _TECHNICAL.isdisjoint(words_in(n))]
    telling += [str(row_ids.name)] * records.source.reading.has_specimens
    has_several = patients.duplicated(keep=False)
    records.samples = []
    for name, patient, code, several, row in zip(
        row_ids, patients, codes, has_several, cells[telling].to_numpy(), strict=True
    ):
        hint = Sample(name) if code else hints.get(name, Sample(name))
        patient = _patient(patient) if patient != name else ""
        traits = tuple(zip(telling, row, strict=True)) if several else ()
        sample = Sample(patient or hint.patient, code or hint.code, traits=traits)
        records.samples.append(barcode(name) or sample)
    unnamed = [n for n in cells if n.startswith("column_") and not cells[n].any()]
    records.cells = cells.drop(columns=[id_column, *unnamed]).set_axis(row_ids.rename(None))
    records.find_mark()


def _patient_column(records: Records, cells: pd.DataFrame, id_column: str) -> str:
    source = records.source
    if source.stated.patient_column is not None:
        return records.stated(source.stated.patient_column or id_column)
    for name in records.find(PATIENT_IDS)[:1]:
        filled = cells[name][cells[name].map(_patient) != ""]
        if key(id_column) in SAMPLE_IDS or not filled.is_unique:
            option = source.line("patient_column", name)
            source.decide(f"{name!r} says whose each sample is", "its name", option)
            return name
    return id_column


def _patient(name: str) -> str:
    if sample := barcode(name):
        return sample.patient
    return "" if name.lower() in MISSING else name


def _names_someone(name: str, known: Mapping[str, str]) -> bool:
    """Tell a patient's row from totals, units, and the further header rows of a biotab file."""
    is_other = name.lower() in SUMMARIES or key(name) in IDS or name.startswith("CDE_ID")
    return bool(name) and (not is_other or loose(name) in known)
