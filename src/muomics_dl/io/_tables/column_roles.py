"""Which columns of a table are ids, annotations and measurements."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from ..._utils.errors import check_choice, examples
from .._decisions import STATED, AmbiguityError, Source
from .cells import NotATableError
from .column_names import (
    ANNOTATIONS,
    FEATURE_IDS,
    IDS,
    PATIENTS_IN_COLUMNS,
    POSITIONS,
    ROW_NUMBERS,
    SUMMARIES,
    is_id_name,
    key,
)
from .measures import choose_measure
from .numbers import is_text, looks_numeric
from .outcome_names import is_outcome_name
from .sample_ids import barcode, without_file_ending

_MUTATIONS = (
    "a list of mutations, which needs the columns Hugo_Symbol, Tumor_Sample_Barcode and "
    "Variant_Classification"
)
# Files whose numeric columns would pass for patients, by a column that gives each away.
_OTHER_FILES = {
    "the output for one sample. Put all the samples' files into one folder and read that, or "
    "read a GDC download with mu.io.read_gdc": (
        "unstranded readcount expectedcount rawcount numreads estcounts betavalue "
        "proteinexpression copynumber"
    ),
    "a list of segments, and lacks a column for the sample, the chromosome, the start or the "
    "end": "segmentmean segmean",
    _MUTATIONS: "taltcount hgvsp hgvspshort proteinchange tumorseqallele2",
    "a table of test results": "log2foldchange logfc padj",
    "a GDC sample sheet. Pass its folder to mu.io.read_gdc": "fileid",
}
_SECOND_HEADERS = IDS | ANNOTATIONS | {"", "unit", "units", "group", "class", "label", "condition"}
_RSEM = r"\.(genes|isoforms)\.results$"
_ALIGNED = re.compile(rf"\.(bam|sam|cram)$|{_RSEM}")
_FRACTION = re.compile(r"-?\d*[.,]\d+")


class ClinicalTableError(ValueError):
    """A table that was expected to hold measurements describes the patients."""

    def __init__(self, source: Source, content: str) -> None:
        super().__init__(
            f"{source} has {content} in it, so it is a clinical table, and outcomes must not be "
            "read as measurements. Pass it as clinical=, or remove the clinical columns."
        )
        self.evidence = f"it has {content} in it"


class FeatureListError(NotATableError):
    """A table describes genes or probes, and measures nothing."""


@dataclass
class ColumnRoles:
    """The role of each column, by position."""

    id_column: int
    annotations: dict[int, str]
    values: list[int]
    value_ids: list[str]
    value_notes: dict[str, list[str]] = field(default_factory=dict)
    header_rows: int = 0  # rows below the header that still describe the columns
    patient_axis: int | None = None
    kind: str | None = None


def find_roles(source: Source, names: list[str], rows: list[list[str]]) -> ColumnRoles:
    """Work out the columns' roles from the header and the first rows."""
    keys = [key(name) for name in names]
    for what, telltales in _OTHER_FILES.items():
        if found := set(telltales.split()).intersection(keys):
            name = names[keys.index(min(found))]
            problem = f"{source} has a column {name!r}, so it is {what}."
            raise AmbiguityError(problem, *[source.line("role", "ignore")] * source.is_in_folder)
    if {"ref", "alt"} <= set(keys):
        raise ValueError(f"{source} has the columns ref and alt, so it is {_MUTATIONS}.")
    refuse_outcomes(source, [row[0] for row in rows])
    refuse_outcomes(source, names)
    rows = [row + [""] * (len(names) - len(row)) for row in rows]
    extra = _count_header_rows(keys, rows)
    above, rows = rows[:extra], rows[extra:]
    if not rows:
        raise ValueError(f"{source} has a header and no rows of numbers. Is the file truncated?")
    columns = list(zip(*rows, strict=False))[: len(names)]
    labels, kind = choose_measure(source, names, above)
    id_column = _id_column(source, names, keys, columns)
    others = [j for j in labels if j != id_column and (names[j] or any(columns[j]))]
    if id_column and keys[0] in ROW_NUMBERS:
        others = [j for j in others if j]
    first_barcode = _first_barcode(names)
    annotations = {
        j: labels[j] or f"column_{j + 1}"
        for j in others
        if j < first_barcode
        or (keys[j] if labels[j] == names[j] else key(labels[j])) in ANNOTATIONS
        or (_is_text_column(columns[j]) and not barcode(labels[j]))
    }
    values = [j for j in others if j not in annotations]
    _check_value_columns(source, names, values, columns)
    in_columns = keys[0] in PATIENTS_IN_COLUMNS or any(
        keys[j] in ANNOTATIONS and any(map(looks_numeric, columns[j])) for j in annotations
    )
    described_by = {row[0]: [row[j] for j in values] for row in above if row[0]}
    return ColumnRoles(
        id_column,
        annotations,
        values,
        _sample_names([labels[j] for j in values]),
        {name: cells for name, cells in described_by.items() if len(set(cells)) > 1},
        extra,
        1 if in_columns else None,
        "counts" if all(re.search(_RSEM, names[j]) for j in values) else kind,
    )


def refuse_outcomes(source: Source, names: Sequence[str]) -> None:
    """Refuse survival among the features. Users put it at one end or the other."""
    for name in filter(is_outcome_name, (*names[:200], *names[200:][-200:])):
        raise ClinicalTableError(source, repr(name))


def _count_header_rows(keys: list[str], rows: list[list[str]]) -> int:
    for count, row in enumerate(rows):
        is_labelled = key(row[0]) in _SECOND_HEADERS or (keys[0], count) == ("hybridizationref", 0)
        if not is_labelled or any(map(looks_numeric, row[1:])):
            return count
    return len(rows)


def _is_text_column(cells: tuple[str, ...]) -> bool:
    return not any(map(looks_numeric, cells)) and any(map(is_text, cells))


def _id_column(
    source: Source, names: list[str], keys: list[str], columns: list[tuple[str, ...]]
) -> int:
    shown = [name or f"column_{j + 1}" for j, name in enumerate(names)]
    if (stated := source.stated.id_column) is not None:
        check_choice(f"{source}: id_column", stated, shown)
        found, evidence = shown.index(stated), STATED
    else:
        found = _find_id_column(source, names, keys, columns)
        evidence = "its name and its cells" if found else "it is the first column"
    name = shown[found]
    if not barcode(name):
        source.decide(f"the rows' ids are in {name!r}", evidence, source.line("id_column", name))
    return found


def _find_id_column(
    source: Source, names: list[str], keys: list[str], columns: list[tuple[str, ...]]
) -> int:
    if "proteinantibody" in keys:  # TCGA-Assembler: a gene has several antibodies
        return keys.index("proteinantibody")
    first = columns[0]
    is_labelled = keys[0] in IDS or keys[0] in ANNOTATIONS
    if keys[0] not in POSITIONS and (is_labelled or any(map(is_text, first))):
        return 0
    if named := [j for j, name in enumerate(names) if is_id_name(name)]:
        return named[0]
    if keys[0] in POSITIONS:
        raise AmbiguityError(
            f"{source} starts with a position on the genome, and has no column of ids.",
            source.line("id_column", "..."),
        )
    is_row_number = keys[0] in ROW_NUMBERS and all(cell.isdigit() for cell in first)
    second = columns[1] if len(columns) > 1 else ()
    is_counted = is_row_number and first[0] in ("0", "1")
    if is_counted and _is_text_column(second) and len(set(second)) > len(first) / 2:
        return 1
    is_whole = second and all(cell.isdigit() for cell in second) and len({*second}) == len(second)
    if is_counted and is_whole and len(first) > 5 and any(map(_FRACTION.fullmatch, columns[-1])):
        raise AmbiguityError(
            f"{source} starts with what may be row numbers, and then {names[1]!r} may be the ids.",
            source.line("id_column", names[1]),
            source.line("id_column", names[0] or "column_1"),
        )
    if fractions := [cell for cell in first if _FRACTION.fullmatch(cell)]:
        raise ValueError(
            f"{source} has no column of ids: its first column holds values such as "
            f"{fractions[0]!r}. Put the features' or the patients' ids first."
        )
    return 0


def _first_barcode(names: list[str]) -> int:
    """Find where the barcodes start, if they fill the header; columns before are not patients."""
    lead = next((j for j, name in enumerate(names[:20]) if barcode(name)), 0)
    return lead if all(barcode(name) for name in names[lead:] if name) else 0


def _check_value_columns(
    source: Source, names: list[str], values: list[int], columns: list[tuple[str, ...]]
) -> None:
    if all(names[j].lower() in SUMMARIES for j in values):
        raise (FeatureListError if key(names[0]) in FEATURE_IDS else NotATableError)(
            f"{source} has no column of numbers; its columns are {examples(names)}. "
            "If it describes the patients, pass it as clinical=."
        )
    if unnamed := [j for j in values if not names[j]]:
        raise ValueError(
            f"{source}: column {unnamed[0] + 1} has values, such as {max(columns[unnamed[0]])!r}, "
            "and no name in the header. Name it or remove it."
        )
    header = [names[j] for j in values]
    if not any(map(is_text, header)) and key(names[0]) not in IDS:
        is_one_sample = len(header) == 1 and is_text(names[0])
        if is_one_sample or len(set(header)) < len(header) or any(map(_FRACTION.fullmatch, header)):
            raise ValueError(
                f"{source} has no header: its first row is {examples(names, 3)}. Add a row of "
                "ids. Files of one sample each are read from a folder that holds them all, or "
                "by mu.io.read_gdc."
            )


def _sample_names(names: list[str]) -> list[str]:
    """Shorten the paths that featureCounts and RSEM write to the part that tells them apart."""
    if not all(map(_ALIGNED.search, names)):
        return names
    folders = [PurePosixPath(name.replace("\\", "/")).parent.name for name in names]
    for short in (list(map(without_file_ending, names)), folders):
        if all(short) and len(set(short)) == len(names):
            return short
    return names
