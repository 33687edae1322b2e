"""Which columns of a table are ids, annotations and measurements."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from ..._utils.errors import examples
from .cells import NotATableError
from .column_names import (
    ANNOTATIONS,
    IDS,
    MEASURES,
    PATIENTS_IN_COLUMNS,
    POSITIONS,
    SUMMARIES,
    is_survival_name,
    key,
)
from .numbers import is_text, looks_numeric
from .sample_ids import barcode

# Files whose numeric columns would pass for patients, by a column that gives each away.
_OTHER_FILES = {
    "the output for one sample. Read a GDC download with mu.io.read_gdc, or join the samples' "
    "files into one table": (
        "unstranded readcount expectedcount rawcount numreads estcounts betavalue "
        "proteinexpression copynumber"
    ),
    "a list of segments. Summarise them by gene first, as GISTIC does": "segmentmean segmean",
    "a table of test results": "log2foldchange logfc padj",
    "a GDC sample sheet. Pass its folder to mu.io.read_gdc": "fileid",
}
_SECOND_HEADERS = IDS | ANNOTATIONS | {"", "unit", "units", "group", "class", "label", "condition"}
_RSEM = r"\.(genes|isoforms)\.results$"
_SAMPLE_FILE = re.compile(rf"([._]?(Aligned|sorted|sortedByCoord|out))*\.(bam|sam|cram)$|{_RSEM}")
_FRACTION = re.compile(r"-?\d*[.,]\d+")


class ClinicalTableError(ValueError):
    """A table that was expected to hold measurements holds outcomes."""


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


def find_roles(
    source: str, names: list[str], rows: list[list[str]], described: int = 0
) -> ColumnRoles:
    """Work out the columns' roles. The first `described` rows are known to describe columns."""
    keys = [key(name) for name in names]
    _refuse_other_files(source, names, keys, rows)
    rows = [row + [""] * (len(names) - len(row)) for row in rows]
    extra = described or _count_header_rows(keys, rows)
    above, rows = rows[:extra], rows[extra:]
    if not rows:
        raise ValueError(f"{source} has a header and no rows of numbers. Is the file truncated?")
    columns = list(zip(*rows, strict=False))[: len(names)]
    kind, wanted, labels = _choose_measure(source, names, above)
    id_column = _id_column(source, keys, columns)
    others = [j for j in wanted if j != id_column and (names[j] or any(columns[j]))]
    first_barcode = _first_barcode(names)
    annotations = {
        j: labels[j] or f"column_{j + 1}"
        for j in others
        if j < first_barcode or _is_annotation(labels[j], columns[j])
    }
    values = [j for j in others if j not in annotations and names[j].lower() not in SUMMARIES]
    if not names[0] and id_column:
        annotations.pop(0, None)  # row numbers
        values = [j for j in values if j]
    _check_value_columns(source, names, values, columns)
    in_columns = keys[0] in PATIENTS_IN_COLUMNS or any(
        keys[j] in ANNOTATIONS and any(map(looks_numeric, columns[j])) for j in annotations
    )
    if all(re.search(_RSEM, names[j]) for j in values):
        kind = "counts"
    described_by = {row[0]: [row[j] for j in values] for row in above if row[0]}
    return ColumnRoles(
        id_column,
        annotations,
        values,
        _sample_names([names[j] for j in values]),
        {name: cells for name, cells in described_by.items() if described or len(set(cells)) > 1},
        extra,
        1 if in_columns else None,
        kind,
    )


def _refuse_other_files(
    source: str, names: list[str], keys: list[str], rows: list[list[str]]
) -> None:
    for what, telltales in _OTHER_FILES.items():
        if found := set(telltales.split()).intersection(keys):
            name = names[keys.index(min(found))]
            raise ValueError(f"{source} has a column {name!r}, so it is {what}.")
    refuse_outcomes(source, [row[0] for row in rows])
    refuse_outcomes(source, names)


def refuse_outcomes(source: str, names: Sequence[str]) -> None:
    """Refuse survival among the features. Users put it at one end or the other."""
    for name in (*names[:200], *names[-200:]):
        if is_survival_name(name):
            raise ClinicalTableError(
                f"{source} has {name!r} in it, so it is a clinical table, and outcomes must not "
                "be read as measurements. Pass it as clinical=, or remove the clinical columns."
            )


def _count_header_rows(keys: list[str], rows: list[list[str]]) -> int:
    for count, row in enumerate(rows):
        is_labelled = key(row[0]) in _SECOND_HEADERS or (keys[0], count) == ("hybridizationref", 0)
        if not is_labelled or any(map(looks_numeric, row[1:])):
            return count
    return len(rows)


def _choose_measure(
    source: str, names: list[str], above: list[list[str]]
) -> tuple[str | None, list[int], list[str]]:
    """Keep one of a sample's several columns, which Firehose tells apart in a second header."""
    everything = list(range(len(names)))
    second = [key(cell) for cell in above[0]] if above else []
    measure = next((measure for measure in MEASURES if measure in second), None)
    if measure is None:
        repeats = Counter(names)
        if second and min(repeats[name] for name in names[1:]) > 1 and len(set(second[1:])) > 1:
            raise ValueError(
                f"{source} has several columns for each sample "
                f"({examples(dict.fromkeys(above[0][1:]))}). Keep one of them."
            )
        return None, everything, names
    samples = {name for name, cell in zip(names, second, strict=False) if cell == measure}
    wanted, labels = [], list(names)
    for j in everything:
        if names[j] not in samples or second[j] == measure:
            wanted.append(j)
        elif second[j] in ANNOTATIONS and second.index(second[j]) == j:
            wanted.append(j)
            labels[j] = above[0][j]
    return MEASURES[measure], wanted, labels


def _is_text_column(cells: tuple[str, ...]) -> bool:
    return not any(map(looks_numeric, cells)) and any(map(is_text, cells))


def _id_column(source: str, keys: list[str], columns: list[tuple[str, ...]]) -> int:
    if "proteinantibody" in keys:  # TCGA-Assembler: a gene has several antibodies
        return keys.index("proteinantibody")
    first = columns[0]
    named = [j for j, name in enumerate(keys) if name in IDS]
    if keys[0] in POSITIONS:
        if not named:
            raise ValueError(
                f"{source} starts with a position on the genome, and has no column of ids. "
                "Put the features' ids first, or name their column 'id'."
            )
        return named[0]
    if keys[0] in IDS or keys[0] in ANNOTATIONS or _is_text_column(first):
        return 0
    if not any(map(is_text, first)):
        if named:
            return named[0]
        is_row_number = first[0] in ("0", "1") and not keys[0]
        second = columns[1] if len(columns) > 1 else ()
        if is_row_number and _is_text_column(second) and len(set(second)) > len(first) / 2:
            return 1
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


def _is_annotation(name: str, cells: tuple[str, ...]) -> bool:
    return key(name) in ANNOTATIONS or (_is_text_column(cells) and not barcode(name))


def _check_value_columns(
    source: str, names: list[str], values: list[int], columns: list[tuple[str, ...]]
) -> None:
    if not values:
        raise NotATableError(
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
                "ids. Files of one sample each, from the GDC, are read by mu.io.read_gdc."
            )


def _sample_names(names: list[str]) -> list[str]:
    """Shorten the paths that featureCounts and RSEM write to the part that tells them apart."""
    if not all(map(_SAMPLE_FILE.search, names)):
        return names
    paths = [PurePosixPath(name.replace("\\", "/")) for name in names]
    for short in ([_SAMPLE_FILE.sub("", p.name) for p in paths], [p.parent.name for p in paths]):
        if all(short) and len(set(short)) == len(names):
            return short
    return names
