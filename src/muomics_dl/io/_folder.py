"""Which files of a folder are assays, and which are clinical tables."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from .._utils.errors import examples
from .._utils.progress import log
from ._lines import OPENERS, WORKBOOKS
from ._vocabulary import words

# Files with these suffixes must be read. Others, as Xena's and R's often are, may be tables.
_TABLES = (*words(".tsv .csv .tab .gct .cct .cbt .tsi .maf .h5ad .xls"), *WORKBOOKS)
_NOT_TABLES = words(
    ".md .rst .pdf .doc .docx .ppt .pptx .html .png .jpg .jpeg .svg .tif .tiff .json .yaml "
    ".yml .toml .xml .ini .log .py .ipynb .r .rmd .rproj .rds .rdata .sh .zip .tar .tgz "
    ".bak .tmp .lock .swp .part .md5 .summary .h5mu .safetensors .gmt .db .lnk .probemap"
)
_STRAY = re.compile(
    r"^[.~]|~$|^(read_?me|licen[cs]e|manifest|notes?|changelog|citation|md5sums?|todo)(?![a-z])",
    re.I,
)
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
    return path.with_suffix("") if path.suffix.lower() in OPENERS else path


def is_surely_a_table(path: Path) -> bool:
    """Say whether a file's name promises a table."""
    return _uncompressed(path).suffix.lower() in _TABLES


def modality_name(path: Path) -> str:
    """Name a modality for its file: ``rna.tsv.gz`` is ``rna``."""
    path = _uncompressed(path)
    return path.stem if path.suffix.lower() in (*_TABLES, ".txt") else path.name


def list_folder(folder: Path) -> Folder:
    """Sort a folder's files by their names. Subfolders are not looked into."""
    found, skipped = Folder(), []
    for path in sorted(path for path in folder.iterdir() if not path.is_dir()):
        name = modality_name(path)
        if _STRAY.search(path.name) or _uncompressed(path).suffix.lower() in _NOT_TABLES:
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
