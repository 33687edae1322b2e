"""Mutation Annotation Format."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._utils.errors import check_choice, examples
from ..._utils.files import PathLike
from ..._utils.progress import log
from .._tables.body import cleaned, positions, read_body
from .._tables.cells import Sheet, open_sheet
from .._tables.column_names import key, words
from .._tables.header import Header, find_header
from .._tables.measurements import Measurements, check_size, notes
from .._tables.modality import to_modality
from .._tables.sample_ids import SAMPLE_CHOICES, barcode, identify

_COLUMNS = ("Hugo_Symbol", "Tumor_Sample_Barcode", "Variant_Classification")
_NON_SILENT = words(
    "Missense_Mutation Nonsense_Mutation Nonstop_Mutation Frame_Shift_Del Frame_Shift_Ins "
    "In_Frame_Del In_Frame_Ins Splice_Site Translation_Start_Site Missense Nonsense Indel "
    "Splice_Site_SNP Splice_Site_Del Splice_Site_Ins Start_Codon_SNP Start_Codon_Del "
    "Start_Codon_Ins Stop_Codon_Del Stop_Codon_Ins Read-through"
)
_SILENT = words(
    "Silent Intron IGR RNA lincRNA 3'UTR 5'UTR 3'Flank 5'Flank Splice_Region "
    "Targeted_Region De_novo_Start_InFrame De_novo_Start_OutOfFrame Fusion Unknown"
)
_COUNTED = {key(name): name in _NON_SILENT for name in (*_NON_SILENT, *_SILENT, "", "NA")}
_SEQUENCED = re.compile(r"#\s*sequenced_samples:(.*)")


def read_maf(
    path: PathLike,
    *,
    sequenced: Iterable[str] | None = None,
    samples: str = "primary",
    encoding: str = "utf-8-sig",
) -> AnnData:
    """Read a MAF file as patients by genes: 1 where a gene has a non-silent mutation.

    A patient who is not in the file, nor in `sequenced`, gets no row: beside other assays, their
    mutations are missing, not wild type. :func:`read_cohort` takes the file, or this result, as
    one of its modalities.

    Parameters
    ----------
    path
        The file, which may be compressed.
    sequenced
        Samples that were sequenced. Those in which nothing was found get a row of zeros.
    samples, encoding
        As in :func:`read_cohort`.

    Returns
    -------
    The genes with a non-silent mutation, in alphabetical order; ``uns["kind"]`` is ``"binary"``.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import muomics_dl as mu
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "calls.maf")
    ...     _ = path.write_text('''Hugo_Symbol Tumor_Sample_Barcode Variant_Classification
    ...         TP53 P1 Missense_Mutation
    ...         TP53 P2 Silent''')
    ...     mu.io.read_maf(path).to_df()
        TP53
    P1   1.0
    P2   0.0
    """
    check_choice("samples", samples, SAMPLE_CHOICES)
    if isinstance(sequenced, str):
        raise ValueError(f"sequenced={sequenced!r} must be a list of sample ids.")
    with open_sheet(path, encoding) as sheet:
        table = maf_table(sheet, find_header(sheet), () if sequenced is None else sequenced)
    adata = to_modality("mutations", table, {}, samples)
    if not adata.n_obs:
        raise ValueError(f"No sample in {path} is of the type that samples={samples!r} asks for.")
    log.info(f"mutations: {adata.n_obs} patients, {adata.n_vars} genes.")
    return adata


def is_maf(header: Header) -> bool:
    """Say whether a table lists mutations."""
    return len(header.names) < 1000 and key(_COLUMNS[2]) in map(key, header.names)


def maf_table(sheet: Sheet, header: Header, sequenced: Iterable[str] = ()) -> Measurements:
    """Read an open MAF file as genes by samples."""
    listed = [*map(str, sequenced)]
    for found in filter(None, map(_SEQUENCED.match, sheet.comments())):
        listed += found[1].split()
    genes, barcodes, classes = map(
        cleaned, read_body(sheet, header, positions(sheet, header, _COLUMNS)).text
    )
    return mutation_table(sheet.name, genes, barcodes, classes, listed)


def _samples(called: list[str], sequenced: list[str]) -> list[str]:
    """Add the samples without a call. Where calls name only the patient, they cover any sample."""
    names = dict.fromkeys(called)
    covered = {s.patient for s in map(barcode, names) if s and not s.code}
    quiet = [name for name in sequenced if identify(name, {}).patient not in covered]
    return list(names | dict.fromkeys(quiet))


def mutation_table(
    source: str, genes: list[str], barcodes: list[str], classes: list[str], sequenced: list[str]
) -> Measurements:
    """Make genes by samples from one mutation a line."""
    if "" in barcodes:
        raise ValueError(
            f"{source}: a mutation in {genes[barcodes.index('')]!r} has no Tumor_Sample_Barcode."
        )
    if strange := sorted(c for c in set(classes) if key(c) not in _COUNTED):
        raise ValueError(
            f"{source}: cannot tell whether the Variant_Classification {examples(strange)} is "
            "silent. Use the MAF specification's terms, such as Missense_Mutation and Silent."
        )
    calls = pd.DataFrame({"gene": genes, "sample": barcodes}, dtype=object)
    counted = pd.Series(classes).isin([c for c in set(classes) if _COUNTED[key(c)]])
    calls = calls[counted & ~calls["gene"].isin(["", "Unknown", "."])]
    if calls.empty:
        raise ValueError(f"{source} has no non-silent mutation in a named gene.")
    rows = notes(sorted(set(calls["gene"])))
    columns = notes(_samples(barcodes, sequenced))
    check_size(source, len(rows), len(columns))
    values = np.zeros((len(rows), len(columns)), np.float32)
    values[rows.index.get_indexer(calls["gene"]), columns.index.get_indexer(calls["sample"])] = 1
    return Measurements(source, values, rows, columns, 1, "binary")
