"""Downloads from the Genomic Data Commons: one file a sample, and a sample sheet."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from mudata import MuData

from ..._utils.errors import examples
from ..._utils.files import PathLike
from .._assemble import assemble
from .._clinical.records import Clinical, Records, read_given, read_records
from .._decisions import Reading, Source
from .._settings import COHORT_FILE, Samples, Settings, cohort_settings, toml_line
from .._tables.cells import STRAY, existing, open_sheet
from .._tables.column_names import words_in
from .._tables.header import find_header
from .._tables.measurements import Measurements
from .._tables.sample_ids import Sample, barcode
from .._tables.sample_types import CODES, code_of, combined, unknown_types
from .maf import mutation_table, read_calls
from .sample_files import join_files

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
# Words in a file's name that give its workflow, from the one preferred among equals.
_WORKFLOWS = ("ascat3", "ascat2", "wgs", "ascat", "absolute", "star", "htseq", "sesame")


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
    samples: Samples | None = None,
    encoding: str | None = None,
    settings: Settings | None = None,
) -> MuData:
    """Read a download from the GDC, which has one file a sample.

    Reads gene counts (STAR's unstranded counts, or HTSeq's) as ``rna``, and ``mirna``,
    ``methylation``, ``cna`` (gene level), ``protein`` and ``mutations``, whichever the sample
    sheet lists. Of several workflows for one assay, such as ASCAT and ABSOLUTE, the one with the
    most patients is read.

    Parameters
    ----------
    folder
        The unpacked download. Files are found by name, at any depth.
    sample_sheet
        The cart's sample sheet. By default ``gdc_sample_sheet*.tsv`` in the folder.
    clinical
        Clinical tables. By default ``clinical*.tsv`` and ``follow_up*.tsv``, in the folder or in a
        subfolder.
    samples, encoding, settings
        As in :func:`read_cohort`.

    Returns
    -------
    The cohort, as from :func:`read_cohort`.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.io.read_gdc("gdc_download/", clinical="clinical.tsv")  # doctest: +SKIP
    """
    root = existing(folder)
    reading = Reading(cohort_settings(settings, root, samples=samples, encoding=encoding))
    return read_download(root, reading, clinical, sample_sheet)


def read_download(
    root: Path, reading: Reading, clinical: Clinical | None, sample_sheet: PathLike | None = None
) -> MuData:
    """Read an unpacked download."""
    sheets = find_sample_sheets(root) if sample_sheet is None else [existing(sample_sheet)]
    if not sheets:
        raise FileNotFoundError(
            f"{root} has no gdc_sample_sheet*.tsv, and only that says whose each file is. Download "
            "it from the cart, and put it there or pass it as sample_sheet=."
        )
    listings = [read_records(path, reading.file(path)) for path in sheets]
    entries = _entries(root, listings)
    records, described = read_given(clinical, reading), []
    for name in ("clinical*.tsv", "follow_up*.tsv") if clinical is None else ():
        described += sorted([*root.glob(name), *root.glob(f"*/{name}")])[::-1]
    cases = {entry.sample.patient for entry in entries}
    for path in described:
        source = reading.source(path.relative_to(root).as_posix(), str(path))
        with open_sheet(path, source) as sheet:
            if len(sheet.head) < 2 or source.stated.role == "ignore":
                source.decide("not read", "it has no rows, or is to be ignored")
                continue
        table = read_records(path, source)
        if path.name.startswith("follow_up") and not table.cells.isin(cases).any(axis=None):
            source.decide("not read", "it has none of the patients")
            continue
        source.decide("read as a clinical table", "its name")
        records.append(table)
    used = {*sheets, *described, *(entry.path for entry in entries), root / COHORT_FILE}
    unread = [p for p in sorted(root.rglob("*")) if p.is_file() and p not in used]
    if others := [p.name for p in unread if not STRAY.search(p.name) and p.parent.name != "logs"]:
        evidence = "the sample sheet does not list them as data that is read"
        listings[0].source.decide(f"left out {len(others)} files", evidence, ids=others, warn=True)

    by_type = defaultdict(list)
    for entry in entries:
        by_type[entry.data_type].append(entry)
    tables = {}
    for data_type, group in by_type.items():
        mod, kind, *columns = _DATA_TYPES.get(data_type, ("mutations", "binary"))
        source = reading.source(mod, f"The GDC's {mod} files")
        group = _of_one_workflow(group, source)
        source.decide(f"read as the assay {mod!r}", f"{len(group)} files of {data_type}")
        if data_type == _MUTATIONS:
            tables[mod] = _read_mafs(group, source)
        else:
            tables[mod] = join_files([(e.name, e.path) for e in group], columns, kind, source)
            tables[mod].uns |= {"copy_number_scale": "copies"} if mod == "cna" else {}
    return assemble(tables, records, reading, known_samples={e.name: e.sample for e in entries})


def _of_one_workflow(entries: list[_Entry], source: Source) -> list[_Entry]:
    """Keep the files of one workflow, since the values of two are not to be mixed."""
    groups = defaultdict(list)
    for entry in entries:
        said = words_in(entry.path.name.lower())
        groups[next((name for name in _WORKFLOWS if name in said), "other")].append(entry)
    if len(groups) == 1:
        return entries
    asked = source.reading.settings.workflow
    order = [name for name in (*_WORKFLOWS, "other") if name in groups]
    sizes = {name: len({entry.sample.patient for entry in groups[name]}) for name in order}
    chosen = next((name for name in asked if name in groups), max(sizes, key=sizes.__getitem__))
    counts = ", ".join(f"{name} has {size}" for name, size in sizes.items())
    option = toml_line("workflow", value=list(dict.fromkeys([*asked, chosen])))
    source.decide(
        f"read only the workflow {chosen!r}", f"of the patients, {counts}", option, warn=True
    )
    return groups[chosen]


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
                entries[paths[0]] = _Entry(
                    paths[0], data_type, *_tumor(case, name, sample_type, records.source)
                )
            else:
                absent.append(file_name)
    if unread:
        sheets[0].source.decide(f"left out {examples(sorted(unread))}", "these types are not read")
    if not entries:
        raise ValueError(
            f"None of the files that {sheets[0].source} lists can be read from {root}: it lists "
            f"{examples(absent or sorted(unread), 2)}. Is it the sample sheet of this download?"
        )
    if absent:
        decision = f"did not find {len(absent)} files"
        sheets[0].source.decide(decision, "the sample sheet lists them", ids=absent, warn=True)
    return sorted(entries.values(), key=lambda entry: entry.name)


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
        row.append(",".join("\t".join(part) for part in parts))
    return rows


def _tumor(cases: str, names: str, types: str, source: Source) -> tuple[str, Sample]:
    """Name a file's sample. One made from a tumour and its normal lists both, with commas."""
    settings, listed = source.reading.settings, []
    for name, described in zip(map(str.strip, names.split(",")), types.split(","), strict=False):
        codes = {
            w: code_of(w, settings.sample_types) for w in map(str.strip, described.split("\t"))
        }
        unknown = [word for word, code in codes.items() if code is None]
        if unknown and not barcode(name) and settings.samples != "all":
            raise unknown_types(str(source), unknown)
        listed.append((name, combined(CODES["other"] if c is None else c for c in codes.values())))
    name, code = min(listed, key=lambda pair: pair[1] in ("10", "11"))
    return name, Sample(cases.split(",")[0].strip(), code)


def _read_mafs(entries: list[_Entry], source: Source) -> Measurements:
    calls = [pd.DataFrame(columns=["gene", "class", "sample"], dtype=object)]
    for entry in entries:
        with open_sheet(entry.path, source) as sheet:
            if len(sheet.head) - len(sheet.comments()) > 1:  # a tumour may have no mutation
                found = read_calls(sheet, find_header(sheet), with_sample=False)
                calls.append(found.assign(sample=entry.name))
    joined = pd.concat(calls, ignore_index=True).fillna("")
    return mutation_table(source, joined, [entry.name for entry in entries])
