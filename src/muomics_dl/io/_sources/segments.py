"""Copy-number segments, as bins along the genome."""

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._utils.arrays import Array
from ..._utils.errors import check_count, examples
from ..._utils.files import PathLike
from ..._utils.text import natural_key
from .._assemble import assemble_one
from .._decisions import Reading, Source
from .._settings import Samples, Settings, cohort_settings
from .._tables.annotations import chromosome
from .._tables.body import cleaned, find_column, read_body
from .._tables.cells import Sheet, existing, open_sheet
from .._tables.column_names import (
    CHROMOSOMES,
    ENDS,
    GENE_IDS,
    PATIENT_IDS,
    STARTS,
    SUMMARIES,
    key,
    words,
)
from .._tables.header import Header, find_header
from .._tables.measurements import Measurements, check_size, notes
from .._tables.measures import settle_measure
from .long_table import SAMPLES

BIN_SIZE = 1_000_000
_SAMPLES = (*SAMPLES, "gdcaliquot", "id")
_RATIOS = words("segmentmean segmean log2 log2ratio logr segcn cnlrmedian value")
_COPIES = words("copynumber totalcn totalcopynumber modaltotalcn tcnem tcn cn")


def read_segments(
    path: PathLike,
    *,
    bin_size: int = BIN_SIZE,
    samples: Samples | None = None,
    encoding: str | None = None,
    settings: Settings | None = None,
) -> AnnData:
    """Read copy-number segments as patients by genomic bins.

    A bin's value is the mean of the segments in it, weighted by their lengths there. It is missing
    where a sample has no segment. :func:`read_cohort` takes the file, or this result, as an assay.

    Parameters
    ----------
    path
        A table with a sample, a chromosome, a start and an end on each line, and a log2 ratio
        (``Segment_Mean``, ``seg.mean``) or a number of copies (``Copy_Number``).
    bin_size
        The length of a bin, in bases. Smaller bins show focal events, and take more memory.
    samples, encoding, settings
        As in :func:`read_cohort`.

    Returns
    -------
    The bins that any sample covers, in the genome's order, with ``chromosome``, ``start`` and
    ``end`` in ``var``. The values keep the file's scale, which ``uns["copy_number_scale"]`` gives
    as ``"log2 ratio"`` or ``"copies"``.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import muomics_dl as mu
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "cohort.seg")
    ...     _ = path.write_text('''ID chrom loc.start loc.end seg.mean
    ...         P1 8 1 1500000 0.5
    ...         P1 8 1500001 2000000 1.5''')
    ...     mu.io.read_segments(path).to_df()
        8:1-1000000  8:1000001-2000000
    P1          0.5                1.0
    """
    check_count("bin_size", bin_size)
    reading = Reading(cohort_settings(settings, None, samples=samples, encoding=encoding))
    source = reading.file(existing(path))
    with open_sheet(path, source) as sheet:
        header = find_header(sheet)
        if not is_segments(header):
            raise ValueError(
                f"{path} is not a list of segments, which has a sample, a chromosome, a start, an "
                f"end and a value on each line; it has {examples(header.names, 10)}."
            )
        return assemble_one("cna", segment_table(sheet, header, source, bin_size))


def is_segments(header: Header) -> bool:
    """Say whether a table has a sample and a stretch of the genome on each line."""
    if len(header.names) > 100 or find_column(header, GENE_IDS) is not None:
        return False
    has_place = all(find_column(header, keys) is not None for keys in (CHROMOSOMES, STARTS, ENDS))
    # "ID" alone may name a probe, and the other columns the patients.
    has_value = find_column(header, (*_RATIOS, *_COPIES)) is not None
    return has_place and find_column(header, _SAMPLES if has_value else SAMPLES) is not None


def segment_table(
    sheet: Sheet, header: Header, source: Source, bin_size: int = BIN_SIZE
) -> Measurements:
    """Average the segments over bins."""
    size = source.stated.bin_size or bin_size
    value = find_column(header, _RATIOS + _COPIES)
    problem = (
        f"lists segments or variants, and none of {examples(header.names, 15)} is a copy number"
    )
    fitting = [] if value is None else [header.names[value]]
    value = header.names.index(settle_measure(source, header.names, fitting, "its name", problem))
    sample, chrom, start, end = (
        find_column(header, keys) or 0 for keys in (_SAMPLES, CHROMOSOMES, STARTS, ENDS)
    )
    patient = find_column(header, PATIENT_IDS)
    text = [sample, chrom, *([] if patient is None or patient == sample else [patient])]
    body = read_body(sheet, header, text, [start, end, value], source.decimal)
    cells = [np.array(cleaned(column), dtype=object) for column in body.text]
    kept = ~pd.Series(cells[0]).str.lower().isin(SUMMARIES).to_numpy()
    names, chromosomes, *patients = (column[kept] for column in cells)
    starts, ends, values = body.values[kept].astype(np.float64).T
    unnamed = (names == "") | (chromosomes == "")
    if (bad := ~((starts >= 0) & (starts <= ends) & (ends < 2**32)) | unnamed).any():
        i = int(bad.argmax())
        raise ValueError(
            f"{source}: the segment of {names[i]!r} on {chromosomes[i]!r} from {starts[i]:.0f} to "
            f"{ends[i]:.0f} needs a sample, a chromosome, and a start that is not after its end."
        )
    columns, sample_ids = pd.factorize(names)
    spelled = pd.Series(chromosomes).map({name: chromosome(name) for name in set(chromosomes)})
    ordered = sorted(set(spelled), key=lambda name: (not name.isdigit(), natural_key(name)))
    codes = pd.Index(ordered).get_indexer(spelled)
    starts, ends = np.maximum(starts, 1).astype(np.int64) - 1, np.maximum(ends, 1).astype(np.int64)
    n_bins = pd.Series(-(-ends // size)).groupby(codes).max().to_numpy()
    check_size(source, int(n_bins.sum()), len(sample_ids))
    offsets = (np.cumsum(n_bins) - n_bins)[codes] * size  # lays the chromosomes end to end
    means = np.full((len(sample_ids), n_bins.sum()), np.nan, np.float32)
    for column, rows in pd.Series(columns).groupby(columns).indices.items():
        rows = rows[np.isfinite(values[rows])]
        first, last = starts[rows] + offsets[rows], ends[rows] + offsets[rows]
        means[column] = _bin_means(first, last, values[rows], size, means.shape[1])

    covered = np.flatnonzero(np.isfinite(means).any(axis=0))
    within = np.searchsorted(np.cumsum(n_bins), covered, side="right")
    at = (covered - (np.cumsum(n_bins) - n_bins)[within]) * size
    places = list(zip([ordered[i] for i in within], at.tolist(), strict=True))
    bins = notes(
        [f"{name}:{at + 1}-{at + size}" for name, at in places],
        {
            "chromosome": [name for name, _ in places],
            "start": [str(at + 1) for _, at in places],
            "end": [str(at + size) for _, at in places],
        },
    )
    firsts = np.unique(columns, return_index=True)[1]
    whose = notes(sample_ids, {"patient": patients[0][firsts].tolist()} if patients else {})
    table = Measurements(
        source, means[:, covered].T, bins, whose, 1, "copy_number", names_only_samples=True
    )
    is_copies = key(header.names[value]) in _COPIES
    table.uns["copy_number_scale"] = "copies" if is_copies else "log2 ratio"
    evidence = "it is a list of segments"
    source.decide(f"averaged over bins of {size:,} bases", evidence, source.line("bin_size", size))
    return table


def _bin_means(starts: Array, ends: Array, values: Array, size: int, n_bins: int) -> Array:
    """Weight each segment, from its start up to its end, by the bases that it has in each bin."""
    first = starts // size
    spans = (ends - 1) // size - first + 1
    segments = np.repeat(np.arange(len(spans)), spans)
    bins = first[segments] + np.arange(len(segments)) - (np.cumsum(spans) - spans)[segments]
    bases = np.minimum(ends[segments], (bins + 1) * size) - np.maximum(
        starts[segments], bins * size
    )
    covered = np.bincount(bins, bases, n_bins)
    return np.bincount(bins, bases * values[segments], n_bins) / np.where(covered, covered, np.nan)
