"""The role of each file in a cohort's folder: an assay, a clinical table, or neither."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from mudata import MuData

from .._utils.errors import examples
from ._clinical.records import Records, read_records
from ._decisions import STATED, AmbiguityError, Reading, Source
from ._settings import COHORT_FILE
from ._sources.formats import read_assay
from ._sources.sample_files import counts_table, files_within, find_sample_files
from ._tables.archives import is_archive
from ._tables.cells import OPENERS, STRAY, WORKBOOKS, NotATableError
from ._tables.column_names import CLINICAL_WORDS, words, words_in
from ._tables.column_roles import ClinicalTableError, FeatureListError
from ._tables.measurements import Measurements
from ._tables.numbers import looks_numeric

# Files with these suffixes must be read. One with an unlisted suffix is read if it holds a table.
_TABLES = (*words(".tsv .csv .tab .gct .cct .cbt .tsi .maf .seg .h5ad .parquet .xls"), *WORKBOOKS)
_TEXT = (".txt", ".dat", ".data", ".counts")
_DOCUMENTS = words(
    ".md .rst .pdf .doc .docx .odt .rtf .ppt .pptx .html .htm .png .jpg .jpeg .gif .svg .tif .tiff "
    ".eps .py .r .rmd .qmd .sh .ipynb .json .yml .yaml .toml .xml .ini .log .md5 .bak .lock .db "
    ".gmt .gtf .gff .probemap .pt .safetensors .h5mu"
)
_UNREAD_DATA = words(
    ".rds .rda .rdata .h5 .hdf5 .loom .mtx .mat .npy .npz .pkl .feather .ods .tar .tgz .sav .dta "
    ".sas7bdat .vcf .bam .fastq .idat .cel .rcc"
)
_CLINICAL_NAMES = frozenset(
    words(
        "clinical clin survival phenotype phenotypes pheno metadata coldata samplesheet outcome "
        "outcomes endpoints response followup demographics covariates labels donor specimen tsi"
    )
)
_SHEET_NAME = re.compile(r"(samples?|patients?)([ _-]?(sheet|info|annotations?))?", re.I)
_ASSAY_WORD = re.compile(
    r"(m|mi|micro|lnc|sc)?rna(seq)?|(phospho)?prot(eins?|eom\w*)?|phospho\w*|meth(yl\w*)?|s?cn[av]s?|copy"
    r"|mut(ations?)?|maf|seg|expr(ession)?|counts?|tpm|[fr]pkm|rsem|rppa|gistic|olink|npx|genes?"
    r"|metabol\w*|lipid\w*|cytokines?|transcriptom\w*|betas?"
    r"|ihc|panel|cytometry|elisa|qpcr|(bio)?markers?|nanostring|luminex"
)
_FEW_FEATURES = 10  # with fewer, a table of no telling name is as likely to hold scores or outcomes
_MANY_COLUMNS = 30  # with more, all of numbers, it is as likely to be an assay


@dataclass
class Folder:
    """What was read from a folder."""

    tables: dict[str, Measurements] = field(default_factory=dict)
    clinical: list[Records] = field(default_factory=list)
    unnamed: list[str] = field(default_factory=list)  # assays that nothing but numbers show as such

    def add(self, mod: str, table: Measurements, evidence: str) -> None:
        """Take a table for an assay."""
        source = table.source
        check_modality_name(mod)
        if mod in self.tables:
            raise AmbiguityError(
                f"{self.tables[mod].source} and {source} would both be the modality {mod!r}.",
                source.line("role", "ignore"),
                source.line("name", f"{mod}_2"),
            )
        self.tables[mod] = table
        option = source.line("name", mod) if source.stated.name else ""
        source.decide(
            f"read as the assay {mod!r}", evidence, source.line("role", "assay"), first=True
        )
        if option:
            source.decide(f"the assay's name is {mod!r}", STATED, option)

    def check_sizes(self, mdata: MuData) -> None:
        """Refuse a small table of numbers that may describe the patients."""
        for mod in self.unnamed:
            is_small = mod in mdata.mod and mdata[mod].n_vars < _FEW_FEATURES
            # Tables about the patients have them in rows.
            if is_small and len(mdata.mod) > 1 and not self.tables[mod].was_transposed:
                source = self.tables[mod].source
                raise AmbiguityError(
                    f"{source} has only {examples(mdata[mod].var_names, 9)} for each patient. It "
                    "may be an assay, or may hold outcomes or scores, which must not be clustered.",
                    source.line("role", "clinical"),
                    source.line("role", "assay"),
                )


def check_modality_name(mod: object) -> None:
    """Refuse a name under which a modality cannot be saved."""
    if not isinstance(mod, str) or not mod.strip(".") or set(mod) & set("/\\"):
        raise ValueError(f"{mod!r} cannot name a modality: use a plain name with no slash.")


def _uncompressed(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in (*OPENERS, ".zip") else path


def modality_name(path: Path) -> str:
    """Name a modality for its file: ``rna.tsv.gz`` is ``rna``."""
    path = _uncompressed(path)
    return path.stem if path.suffix.lower() in (*_TABLES, *_TEXT) else path.name


def read_folder(folder: Path, reading: Reading, given: set[Path] | None) -> Folder:
    """Read a folder's tables. `given` has the clinical tables that take the place of its own."""
    found, stated = Folder(), reading.settings.files
    entries = [p for p in sorted(folder.iterdir()) if p.resolve() not in (given or ())]
    entries = [
        p for p in entries if p.name != COHORT_FILE and not p.name.startswith((".", "__MACOSX"))
    ]
    entries = _read_sample_files(folder, entries, reading, found)
    for path in entries:
        source = reading.file(path, modality_name(path) if path.name not in stated else "")
        source.is_in_folder = True
        if source.stated.role == "ignore":
            _ignore(source, STATED)
        elif path.is_dir():
            has_tables = any(_uncompressed(p).suffix.lower() in _TABLES for p in path.iterdir())
            is_output = (path / "muomics-dl.json").exists()
            _ignore(source, "it is a folder", warn=has_tables and not is_output)
        elif source.stated.role or _may_be_a_table(path, source):
            _read_file(path, source, found, with_clinical=given is None)
    # Xena's curated survival table is newer than the survival in its clinical matrix.
    found.clinical.sort(key=lambda records: "survival" not in records.source.key.lower())
    return found


def _ignore(source: Source, evidence: str, warn: bool = False) -> None:
    source.decide("not read", evidence, source.line("role", "ignore"), warn=warn)


def _read_sample_files(
    folder: Path, entries: list[Path], reading: Reading, found: Folder
) -> list[Path]:
    """Read the assays that have a file a sample, and return the entries that are left."""
    stated = reading.settings.files
    left = [path for path in entries if path.name in stated and stated[path.name].role == "ignore"]
    loose = []
    for path in sorted(set(entries) - set(left)):
        if path.is_dir() and (files := find_sample_files(files_within(path), minimum=2)):
            source = reading.file(path)
            found.add(
                source.stated.name or path.name,
                counts_table(files, source),
                "it has a file a sample",
            )
        else:
            loose.append(path)
    nested = [p for path in loose for p in (path.iterdir() if path.is_dir() else [path])]
    if files := find_sample_files(sorted(path for path in nested if path.is_file()), minimum=2):
        source = reading.source(".", str(folder))
        found.add(
            source.stated.name or "rna", counts_table(files, source), "it has a file a sample"
        )
        used = {path if path.parent == folder else path.parent for path in files.paths.values()}
        # STAR and RSEM leave logs and alignments beside each sample's counts.
        beside = [
            p
            for p in loose
            if re.search(r"(Log\.[\w.]*out|SJ\.out\.tab|\.ba[mi]|\.isoforms\.results)$", p.name)
        ]
        if beside:
            source.decide(f"{len(beside)} other files of the samples are not read", "their names")
        loose = [path for path in loose if path not in used and path not in beside]
    return sorted(left + loose)


def _may_be_a_table(path: Path, source: Source) -> bool:
    suffix = _uncompressed(path).suffix.lower()
    if STRAY.search(path.name):
        is_copy = path.name.startswith("~") or path.name.endswith("~")
        _ignore(source, "its name is that of a note or a copy", suffix in _TABLES and not is_copy)
    elif suffix in _DOCUMENTS:
        _ignore(source, f"{suffix} files are no tables of patients")
    elif suffix in _UNREAD_DATA or (is_archive(path) and suffix not in _TABLES):
        _ignore(source, "if it holds an assay, put that there as a table", warn=True)
    else:
        return True
    return False


def _read_file(path: Path, source: Source, found: Folder, with_clinical: bool) -> None:
    """Decide by the file's content, and by its name only where the content leaves it open."""
    role, mod, said = source.stated.role, modality_name(path), words_in(path.name)
    names_assay = any(map(_ASSAY_WORD.fullmatch, said))
    names_clinical = bool(_CLINICAL_NAMES.intersection(said) or _SHEET_NAME.fullmatch(mod))
    evidence = STATED if role else "its name"
    if role == "assay" or (role is None and (names_assay or not names_clinical)):
        is_open = role is None and (names_clinical or not names_assay)
        before = len(source.reading.decisions)
        try:
            table = read_assay(path, source, may_be_clinical=is_open)
        except ClinicalTableError as error:
            if not is_open:
                raise
            evidence = error.evidence
        except NotATableError as error:
            del source.reading.decisions[before:]
            promises = _uncompressed(path).suffix.lower() in _TABLES
            if role is None and (isinstance(error, FeatureListError) or not promises):
                _ignore(source, "it holds no table of numbers", warn=True)
                return
            if not names_clinical:
                cures = (source.line("role", other) for other in ("clinical", "ignore"))
                raise AmbiguityError(str(error), *cures) from None
        else:
            found.add(source.stated.name or mod, table, STATED if role else "it holds measurements")
            found.unnamed += [source.stated.name or mod] * (is_open and not table.kind)
            if table.has_characteristics and with_clinical:
                found.clinical.append(read_records(path, source))
            return
        del source.reading.decisions[before:]
    if not with_clinical:
        source.decide("not read", "other clinical tables were passed")
        return
    source.decide("read as a clinical table", evidence, source.line("role", "clinical"))
    found.clinical.append(records := read_records(path, source))
    if evidence == "its name" and _looks_like_an_assay(records):
        raise AmbiguityError(
            f"{source} has the name of a clinical table, and nothing but numbers in it.",
            source.line("role", "assay"),
            source.line("role", "clinical"),
        )


def _looks_like_an_assay(records: Records) -> bool:
    cells = records.cells
    names = (*cells.columns[:200], *cells.iloc[:200, 0])
    if min(cells.shape) < _MANY_COLUMNS or any(CLINICAL_WORDS & {*words_in(n)} for n in names):
        return False
    return bool(cells.iloc[:20, 1:200].map(looks_numeric).to_numpy().mean() > 0.5)
