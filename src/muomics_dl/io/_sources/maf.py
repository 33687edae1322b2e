"""Mutation Annotation Format."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._utils.errors import examples
from ..._utils.files import PathLike
from .._assemble import assemble_one
from .._decisions import Reading, Source
from .._settings import Samples, Settings, cohort_settings
from .._tables.body import cleaned, find_column, read_body
from .._tables.cells import Sheet, existing, open_sheet
from .._tables.column_names import GENE_IDS, key, words
from .._tables.header import Header, find_header
from .._tables.measurements import Measurements, check_size, notes
from .._tables.sample_ids import barcode
from .long_table import SAMPLES
from .variant_classes import COUNTED, is_counted

_CLASSES = words(
    "variantclassification effect consequence consequencetype exonicfuncrefgene mutationtype "
    "mutationclass variantclass"
)
_COLUMNS = {
    "gene": ("Hugo_Symbol", (*GENE_IDS, "geneaffected")),
    "class": ("Variant_Classification", _CLASSES),
    "sample": ("Tumor_Sample_Barcode", ("tumorsamplebarcode", *SAMPLES)),
    "status": ("", ("mutationstatus",)),
    "validation": ("", ("validationstatus",)),
}
_SEQUENCED = re.compile(r"#\s*sequenced[_ ]samples\s*:?(.*)", re.I)
_MAX_CLASSES = 127  # they are stored as int8


def read_maf(
    path: PathLike,
    *,
    sequenced: Iterable[str] | None = None,
    samples: Samples | None = None,
    encoding: str | None = None,
    settings: Settings | None = None,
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
    samples, encoding, settings
        As in :func:`read_cohort`.

    Returns
    -------
    The genes with a non-silent mutation, in alphabetical order; ``uns["kind"]`` is ``"binary"``.
    ``layers["variant_class"]`` has each mutation's class, as its number from 1 in
    ``uns["variant_classes"]``. A gene with several mutations has the most damaging.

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
    if isinstance(sequenced, str):
        raise ValueError(f"sequenced={sequenced!r} must be a list of sample ids.")
    reading = Reading(cohort_settings(settings, None, samples=samples, encoding=encoding))
    source = reading.file(existing(path))
    with open_sheet(path, source) as sheet:
        table = maf_table(sheet, find_header(sheet), source, () if sequenced is None else sequenced)
    return assemble_one("mutations", table)


def is_maf(header: Header) -> bool:
    """Say whether a table lists mutations, one a line."""
    if len(header.names) > 1000:
        return False
    has = [find_column(header, keys) is not None for _, keys in _COLUMNS.values()]
    return all(has[:3]) or find_column(header, _CLASSES[:1]) is not None


def read_calls(sheet: Sheet, header: Header, *, with_sample: bool = True) -> pd.DataFrame:
    """Read the columns that matter, under the names of `_COLUMNS`."""
    found = {}
    for column, (title, keys) in _COLUMNS.items():
        if (position := find_column(header, keys)) is not None:
            found[column] = position
        elif title and (with_sample or column != "sample"):
            raise ValueError(
                f"{sheet.name} has no column {title!r}; it has {examples(header.names)}."
            )
    text = read_body(sheet, header, list(found.values())).text
    calls = pd.DataFrame(dict(zip(found, map(cleaned, text), strict=True)), dtype=object)
    # Files that were joined end to end repeat their header.
    return calls[calls["class"] != header.names[found["class"]]]


def maf_table(
    sheet: Sheet, header: Header, source: Source, sequenced: Iterable[str] = ()
) -> Measurements:
    """Read an open MAF file as genes by samples."""
    listed = [*map(str, sequenced)]
    for found in filter(None, map(_SEQUENCED.match, sheet.comments())):
        listed += found[1].replace(",", " ").split()
    return mutation_table(source, read_calls(sheet, header), listed)


def _samples(called: list[str], sequenced: list[str]) -> list[str]:
    """Add the samples without a call. Where calls name only the patient, they cover any sample."""
    found = [s for s in map(barcode, called) if s]
    covered = {(s.patient, s.code) for s in found}
    quiet = [
        name
        for name in sequenced
        if not (s := barcode(name))
        or covered.isdisjoint({(s.patient, ""), (s.patient, s.code or "01")})
    ]
    return list(dict.fromkeys([*called, *quiet]))


def mutation_table(source: Source, calls: pd.DataFrame, sequenced: list[str]) -> Measurements:
    """Make genes by samples from one mutation a line."""
    if len(unnamed := calls["gene"][calls["sample"] == ""]):
        raise ValueError(
            f"{source}: a mutation in {unnamed.iloc[0]!r} has no Tumor_Sample_Barcode."
        )
    columns = notes(_samples(calls["sample"].unique().tolist(), sequenced))
    if quiet := len(columns) - calls["sample"].nunique():
        source.decide(f"added {quiet} samples with no mutation", "they are listed as sequenced")
    calls = calls[is_counted(calls, source) & ~calls["gene"].isin(["", "Unknown", ".", "NA"])]
    if calls.empty:
        raise ValueError(f"{source} has no non-silent mutation in a named gene.")
    standard = {key(name): name for name in COUNTED}
    named = calls["class"].map({n: standard.get(key(n), n) for n in calls["class"].unique()})
    present = set(named)
    # A pipeline's own class may well be damaging, so it comes before missense.
    order = [
        *COUNTED[:-3],
        *sorted(present - set(COUNTED))[: _MAX_CLASSES - len(COUNTED)],
        *COUNTED[-3:],
    ]
    classes = [name for name in order if name in present]
    rows = notes(sorted(set(calls["gene"])))
    check_size(source, len(rows), len(columns))
    values = np.zeros((len(rows), len(columns)), np.float32)
    places = rows.index.get_indexer(calls["gene"]), columns.index.get_indexer(calls["sample"])
    severity = len(classes) - pd.Index(classes).get_indexer(named) % len(classes)
    np.maximum.at(values, places, severity.astype(np.float32))
    return Measurements(
        source, values, rows, columns, 1, "binary", names_only_samples=True, variant_classes=classes
    )
