"""Which files of a folder are assays, and which are clinical tables."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from .._utils.errors import examples
from .._utils.progress import log
from ._tables.archives import is_archive
from ._tables.cells import OPENERS, STRAY, WORKBOOKS
from ._tables.column_names import words

# Files with these suffixes must be read. Text files, and Xena's and R's with no suffix, may be.
_TABLES = (*words(".tsv .csv .tab .gct .cct .cbt .tsi .maf .h5ad .parquet .xls"), *WORKBOOKS)
_TEXT = (".txt", ".dat", ".data", ".counts")
_SUFFIX = re.compile(r"\.([a-z\d]{1,7}|probemap|safetensors)")
_UNREAD_DATA = words(".rds .rda .rdata .h5 .hdf5 .loom .mtx .mat .npy .pkl .feather .ods .tar .tgz")
_CLINICAL = re.compile(
    r"clinical|(?<![a-z])clin(?![a-z])|survival|phenotype|\.tsi$"
    r"|^(samples?|patients?|pheno|metadata|coldata|sample[ _-]?(sheet|info|annotations?))\.",
    re.I,
)


@dataclass
class Folder:
    """The files to read."""

    assays: dict[str, Path] = field(default_factory=dict)
    clinical: list[Path] = field(default_factory=list)


def _uncompressed(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in (*OPENERS, ".zip") else path


def is_surely_a_table(path: Path) -> bool:
    """Say whether a file's name promises a table."""
    return _uncompressed(path).suffix.lower() in _TABLES


def modality_name(path: Path) -> str:
    """Name a modality for its file: ``rna.tsv.gz`` is ``rna``."""
    path = _uncompressed(path)
    return path.stem if path.suffix.lower() in (*_TABLES, *_TEXT) else path.name


def list_folder(folder: Path) -> Folder:
    """Sort a folder's files by their names. Subfolders are not looked into."""
    found, skipped = Folder(), []
    for path in sorted(path for path in folder.iterdir() if not path.is_dir()):
        name = modality_name(path)
        suffix = _uncompressed(path).suffix.lower()
        if STRAY.search(path.name):
            skipped.append(path.name)
        elif suffix in _UNREAD_DATA or (is_archive(path) and not is_surely_a_table(path)):
            log.warning(f"Ignored {path}. If it holds an assay, put that there as a table.")
        elif _SUFFIX.fullmatch(suffix) and suffix not in (*_TABLES, *_TEXT):
            skipped.append(path.name)
        elif _CLINICAL.search(path.name):
            found.clinical.append(path)
        elif found.assays.setdefault(name, path) != path:
            raise ValueError(
                f"{found.assays[name]} and {path.name} would both be the modality {name!r}. "
                "Remove or rename one."
            )
    if skipped:
        log.info(f"{folder}: ignored {examples(skipped)}.")
    # Xena's curated survival table is newer than the survival in its clinical matrix.
    found.clinical.sort(key=lambda path: "survival" not in path.name.lower())
    return found
