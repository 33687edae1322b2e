"""Downloads from the Genomic Data Commons: one file a sample, and a sample sheet."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from mudata import MuData

from ..._utils.errors import check_choice, examples
from ..._utils.files import PathLike
from ..._utils.progress import log, progress_bar
from .._assemble import assemble
from .._clinical.records import Clinical, Records, read_records
from .._tables.body import Body, cleaned, positions, read_body
from .._tables.cells import existing, open_sheet
from .._tables.header import Header, find_header
from .._tables.measurements import Measurements, TextSettings, check_size, notes
from .._tables.numbers import is_text
from .._tables.sample_ids import SAMPLE_CHOICES, Sample, code_of, loose
from .maf import mutation_table

# The sheet's Data Type: the modality, its kind, and the columns of the ids and of the values.
_DATA_TYPES = {
    "Gene Expression Quantification": ("rna", "counts", "gene_id", "unstranded"),
    "miRNA Expression Quantification": ("mirna", "counts", "miRNA_ID", "read_count"),
    "Methylation Beta Value": ("methylation", "betas", "Composite Element REF", "Beta_value"),
    "Gene Level Copy Number": ("cna", "copy_number", "gene_id", "copy_number"),
    "Protein Expression Quantification": (
        "protein",
        "continuous",
        "peptide_target",
        "protein_expression",
    ),
}
_MUTATIONS = "Masked Somatic Mutation"
_ANNOTATIONS = ("gene_name", "gene_type")


class _Entry(NamedTuple):
    path: Path
    data_type: str
    name: str
    sample: Sample


def read_gdc(
    folder: PathLike,
    *,
    sample_sheet: PathLike | None = None,
    clinical: Clinical | None = None,
    samples: str = "primary",
    encoding: str = "utf-8-sig",
) -> MuData:
    """Read a download from the GDC, which has one file a sample.

    Reads gene counts (STAR's unstranded counts, or HTSeq's) as ``rna``, and ``mirna``,
    ``methylation``, ``cna`` (gene level), ``protein`` and ``mutations``, whichever the sample
    sheet lists.

    Parameters
    ----------
    folder
        The unpacked download. Files are found by name, at any depth.
    sample_sheet
        The cart's sample sheet. By default ``gdc_sample_sheet*.tsv`` in the folder.
    clinical
        Clinical tables. By default the ``clinical*.tsv`` in the folder, or in a subfolder.
    samples, encoding
        As in :func:`read_cohort`.

    Returns
    -------
    The cohort, as from :func:`read_cohort`.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.io.read_gdc("gdc_download/", clinical="clinical.tsv")  # doctest: +SKIP
    """
    check_choice("samples", samples, SAMPLE_CHOICES)
    options, root = TextSettings(encoding), existing(folder)
    sheets = find_sample_sheets(root) if sample_sheet is None else [sample_sheet]
    if not sheets:
        raise FileNotFoundError(
            f"{root} has no gdc_sample_sheet*.tsv, and only that says whose each file is. Download "
            "it from the cart, and put it there or pass it as sample_sheet=."
        )
    entries = _entries(root, read_records(list(sheets), options))
    if clinical is None:
        clinical = sorted([*root.glob("clinical*.tsv"), *root.glob("*/clinical*.tsv")])[::-1]
    records = read_records(clinical, options)

    by_type = defaultdict(list)
    for entry in entries:
        by_type[entry.data_type].append(entry)
    tables = {
        _DATA_TYPES[data_type][0]: _read_files(group, encoding)
        for data_type, group in by_type.items()
        if data_type != _MUTATIONS
    }
    if _MUTATIONS in by_type:
        tables["mutations"] = _read_mafs(by_type[_MUTATIONS], encoding)
    return assemble(tables, records, samples, sheet={loose(e.name): e.sample for e in entries})


def find_sample_sheets(folder: Path) -> list[Path]:
    """List the GDC sample sheets in a folder."""
    return sorted(folder.glob("gdc_sample_sheet*"))


def _entries(root: Path, sheets: list[Records]) -> list[_Entry]:
    """Pair the sheets' rows with the files that are there."""
    on_disk = defaultdict(list)
    for path in sorted(root.rglob("*")):
        on_disk[path.name.removesuffix(".gz")].append(path)
    entries, absent, unread = {}, [], set()
    for records in sheets:
        for row in _sheet_rows(records):
            file_id, file_name, data_type, case, name, sample_type = row
            if data_type not in (*_DATA_TYPES, _MUTATIONS) or ".FPKM" in file_name:
                unread.add("FPKM" if ".FPKM" in file_name else data_type)
                continue
            # Older downloads give every sample's file the same name.
            paths = on_disk.get(file_name.removesuffix(".gz"), [])
            paths = [p for p in paths if p.parent.name == file_id] or paths[: len(paths) == 1]
            if paths:
                entries[paths[0]] = _Entry(paths[0], data_type, *_tumor(case, name, sample_type))
            else:
                absent.append(file_name)
    if unread:
        log.info(f"Left out the files of type {examples(sorted(unread))}.")
    if not entries:
        raise ValueError(
            f"None of the files that {sheets[0].source} lists can be read from {root}: it lists "
            f"{examples(absent or sorted(unread), 2)}. Is it the sample sheet of this download?"
        )
    if absent:
        log.warning(f"{len(absent)} files of the sample sheet are absent: {examples(absent, 2)}.")
    if unlisted := [p.name for p in root.glob("*-*-*-*-*") if p.is_dir() and not _used(p, entries)]:
        log.warning(f"Nothing was read from the folders {examples(unlisted, 2)}.")
    return sorted(entries.values(), key=lambda entry: entry.name)


def _used(folder: Path, entries: dict[Path, _Entry]) -> bool:
    return any(path in entries for path in folder.iterdir())


def _sheet_rows(records: Records) -> list[list[str]]:
    wanted = ["fileid", "filename", "datatype", "caseid", "sampleid"]
    types = records.find(["sampletype"]) or records.find(["tissuetype", "tumordescriptor"])
    if len(records.find(wanted)) != len(wanted) or not types:
        raise ValueError(
            f"{records.source} is not a GDC sample sheet, which has File ID, File Name, Data Type, "
            f"Case ID, Sample ID and Sample Type; it has {examples(records.cells.columns)}."
        )
    rows = records.cells[records.find(wanted)].to_numpy().tolist()
    for row, cells in zip(rows, records.cells[types].to_numpy().tolist(), strict=True):
        parts = zip(*(cell.split(",") for cell in cells), strict=False)
        row.append(",".join(" ".join(part) for part in parts))
    return rows


def _tumor(cases: str, names: str, types: str) -> tuple[str, Sample]:
    """Name a file's sample. One made from a tumour and its normal lists both, with commas."""
    listed = zip(names.split(","), map(code_of, types.split(",")), strict=False)
    name, code = min(listed, key=lambda pair: pair[1] in ("10", "11"))
    return name.strip(), Sample(cases.split(",")[0].strip(), code)


def _read_sample(path: Path, columns: list[str], encoding: str) -> tuple[list[str], Body]:
    """Read one sample's features and values; also name the annotations that it has."""
    with open_sheet(path, encoding) as sheet:
        number, first = sheet.head[0]
        is_bare = len(first) == 2 and not is_text(first[1])  # HTSeq and SeSAMe write no header
        header = Header(columns, [first], [number]) if is_bare else find_header(sheet)
        extra = [name for name in _ANNOTATIONS if name in header.names]
        ids, value, *described = positions(sheet, header, columns + extra)
        return extra, read_body(sheet, header, [ids, *described], [value], ".")


def _read_files(entries: list[_Entry], encoding: str) -> Measurements:
    mod, kind, *columns = _DATA_TYPES[entries[0].data_type]
    extra, first = _read_sample(entries[0].path, columns, encoding)
    ids, *described = map(cleaned, first.text)
    features = notes(ids, dict(zip(extra, described, strict=True)))
    check_size(f"The GDC's {mod} files", len(entries), len(features))
    rows = [first.values[:, 0]]
    with progress_bar(f"Reading {mod}", len(entries) - 1, "file") as bar:
        for entry in entries[1:]:
            body = _read_sample(entry.path, columns, encoding)[1]
            values = body.values[:, 0]
            if not body.text[0].equals(first.text[0]):
                found = pd.Index(cleaned(body.text[0]))
                if kind == "counts" and not found.equals(features.index):
                    raise ValueError(
                        f"{entry.path} lists other features than {entries[0].path} does "
                        f"({len(found)} and {len(features)}). Is one truncated, or from another "
                        "data release?"
                    )
                # Array platforms and antibody sets differ within a project.
                features = features.reindex(features.index.union(found, sort=False))
                values = pd.Series(values, found).reindex(features.index).to_numpy()
            rows.append(values)
            bar.update()
    matrix = np.full((len(rows), len(features)), np.nan, np.result_type(*{r.dtype for r in rows}))
    for i, row in enumerate(rows):
        matrix[i, : len(row)] = row
    names = notes([entry.name for entry in entries])
    return Measurements(f"The GDC's {mod} files", matrix, names, features.fillna(""), 0, kind)


def _read_mafs(entries: list[_Entry], encoding: str) -> Measurements:
    genes, names, classes = [], [], []
    for entry in entries:
        with open_sheet(entry.path, encoding) as sheet:
            if len(sheet.head) - len(sheet.comments()) > 1:  # a tumour may have no mutation
                header = find_header(sheet)
                wanted = positions(sheet, header, ["Hugo_Symbol", "Variant_Classification"])
                text = read_body(sheet, header, wanted).text
                genes += cleaned(text[0])
                classes += cleaned(text[1])
                names += [entry.name] * len(text[0])
    return mutation_table("The GDC's MAF files", genes, names, classes, [e.name for e in entries])
