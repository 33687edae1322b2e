"""One file a sample, as salmon, kallisto, RSEM, STAR, HTSeq and the GDC write them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..._utils.progress import progress_bar
from .._decisions import Source
from .._tables.body import Body, cleaned, positions, read_body
from .._tables.cells import STRAY, open_sheet, read_lines
from .._tables.header import Header, find_header
from .._tables.measurements import Measurements, check_size, notes
from .._tables.measures import settle_measure
from .._tables.numbers import is_text

_STRANDS = ["unstranded", "stranded_first", "stranded_second"]
# The endings of each program's files, and the columns of the ids and of the counts.
_PROGRAMS = {
    "salmon, by gene": (r"(quant)?\.genes\.sf", "Name", "NumReads"),
    "salmon": (r"(quant)?\.sf", "Name", "NumReads"),
    "kallisto": (r"abundance\.tsv", "target_id", "est_counts"),
    "RSEM": (r"(rsem)?\.genes\.results", "gene_id", "expected_count"),
    "STAR": (r"ReadsPerGene\.out\.tab", "gene_id", "unstranded"),
    "HTSeq": (r"([._-]?(htseq|counts?))*\.(txt|tsv|tab|out|counts?|htseq)", "gene_id", "count"),
}
_ANNOTATIONS = ("gene_name", "gene_type")
_STRANDED_SHARE = 0.8  # of the reads on one strand, from which a library counts as stranded


class SampleFiles(NamedTuple):
    """The files that one program wrote, by sample."""

    program: str
    paths: dict[str, Path]


def find_sample_files(files: Sequence[Path], minimum: int = 1) -> SampleFiles | None:
    """Pick out the files of the first program that has enough of them."""
    for program, (ending, *_) in _PROGRAMS.items():
        pattern = re.compile(rf"(?P<sample>.*?)[._-]?(?:{ending})(\.gz)?", re.I)
        found = {
            p: m["sample"]
            for p in files
            if (m := pattern.fullmatch(p.name)) and not STRAY.search(p.name)
        }
        if program == "HTSeq":
            found = {path: name for path, name in found.items() if _has_bare_counts(path)}
        if len(found) < (max(2, minimum) if program == "HTSeq" else minimum):
            continue
        folders = [re.sub(r"[._-](quant|salmon|kallisto|star)$", "", p.parent.name) for p in found]
        for names in (list(found.values()), folders):
            if all(names) and len(set(names)) == len(names):
                return SampleFiles(program, dict(zip(names, found, strict=True)))
        raise ValueError(
            f"The files of {program}, such as {next(iter(found))}, do not say whose they are. "
            "Name each file, or its folder, for its sample."
        )
    return None


def files_within(folder: Path) -> list[Path]:
    """List the files in a folder, and in the folders that it holds."""
    return sorted(path for path in (*folder.glob("*"), *folder.glob("*/*")) if path.is_file())


def _has_bare_counts(path: Path) -> bool:
    with suppress(ValueError):
        return bool(re.fullmatch(r"[^\t]+\t\d+\s*", next(read_lines(path, "utf-8-sig"), "")))
    return False


def counts_table(files: SampleFiles, source: Source) -> Measurements:
    """Join the samples' counts."""
    _, ids, column = _PROGRAMS[files.program]
    evidence = f"{len(files.paths)} files of {files.program}"
    offered = [column, source.stated.measure or column]
    if files.program == "STAR":
        offered, (column, evidence) = _STRANDS, _strand(list(files.paths.values()), source)
    column = settle_measure(source, offered, [column], evidence)
    kind = None if column.lower() in ("tpm", "fpkm") else "counts"
    return join_files(list(files.paths.items()), [ids, column], kind, source)


def _strand(paths: list[Path], source: Source) -> tuple[str, str]:
    """Choose among STAR's three columns, by the strand that the reads of a few samples are on."""
    chosen, shares = set(), []
    for path in paths[:: 1 + len(paths) // 8]:
        body = _read_file(path, ["gene_id", *_STRANDS[1:]], source)[1]
        is_gene = [not name.startswith("N_") for name in cleaned(body.text[0])]
        first, second = body.values[is_gene].sum(axis=0, dtype=np.float64)
        shares.append(first / max(1, first + second))
        is_stranded = max(first, second) > _STRANDED_SHARE * (first + second)
        chosen.add(_STRANDS[1 + int(second > first)] if is_stranded else _STRANDS[0])
    evidence = f"STAR puts {min(shares):.0%} to {max(shares):.0%} of the reads on the first strand"
    return chosen.pop() if len(chosen) == 1 else _STRANDS[0], evidence


def _read_file(
    path: Path, columns: list[str], source: Source, annotations: Sequence[str] = ()
) -> tuple[list[str], Body]:
    """Read one sample's features and values; also name the annotations that it has."""
    with open_sheet(path, source) as sheet:
        number, first = sheet.head[0]
        # HTSeq, STAR and SeSAMe write no header.
        bare = {2: columns, 4: [columns[0], *_STRANDS]}.get(len(first))
        is_bare = bare and not is_text(first[1])
        top = [cells for _, cells in sheet.head]
        header = Header(bare, top, [number]) if bare and is_bare else find_header(sheet)
        extra = [name for name in annotations if name in header.names]
        ids, *values = positions(sheet, header, columns)
        return extra, read_body(sheet, header, [ids, *positions(sheet, header, extra)], values, ".")


def join_files(
    files: Sequence[tuple[str, Path]], columns: list[str], kind: str | None, source: Source
) -> Measurements:
    """Stack the samples' files, given the names of their columns of ids and of values."""
    extra, first = _read_file(files[0][1], columns, source, _ANNOTATIONS)
    ids, *described = map(cleaned, first.text)
    features = notes(ids, dict(zip(extra, described, strict=True)))
    check_size(source, len(files), len(features))
    rows = [first.values[:, 0]]
    with progress_bar(f"Reading {source.key}", len(files) - 1, "file") as bar:
        for _, path in files[1:]:
            body = _read_file(path, columns, source)[1]
            values = body.values[:, 0]
            if not body.text[0].equals(first.text[0]):
                found = pd.Index(cleaned(body.text[0]))
                if kind == "counts" and set(found) != set(ids):
                    raise ValueError(
                        f"{path} lists other features than {files[0][1]} does ({len(found)} and "
                        f"{len(features)}). Is one truncated, or from another annotation?"
                    )
                # Array platforms and antibody sets differ within a project.
                features = features.reindex(features.index.union(found, sort=False))
                values = pd.Series(values, found).reindex(features.index).to_numpy()
            rows.append(values)
            bar.update()
    matrix = np.full((len(rows), len(features)), np.nan, np.result_type(*{r.dtype for r in rows}))
    for i, row in enumerate(rows):
        matrix[i, : len(row)] = row
    names = notes([name for name, _ in files])
    return Measurements(
        source, matrix, names, features.fillna(""), 0, kind, names_only_samples=True
    )
