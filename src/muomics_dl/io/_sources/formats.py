"""Telling what kind of file an assay is, and sending it to its reader."""

from pathlib import Path

import anndata
import mudata
import pandas as pd
from anndata import AnnData

from ... import _data
from .._decisions import Source
from .._tables.cells import Sheet, open_sheet
from .._tables.column_names import CLINICAL_WORDS, key, words_in
from .._tables.column_roles import ClinicalTableError
from .._tables.frames import anndata_table, as_text, frame_sheet, frame_table
from .._tables.header import Header, find_header
from .._tables.matrix import read_matrix
from .._tables.measurements import Measurements
from .._tables.numbers import looks_numeric
from .gct import gct_table, is_gct
from .geo_series import check_whole, has_values, is_series_matrix
from .long_table import SAMPLES, is_long, long_table
from .maf import is_maf, maf_table
from .proteomics import program_of, protein_table
from .sample_files import counts_table, files_within, find_sample_files
from .segments import is_segments, segment_table

# Files that are not read, by how they start.
_OTHER_FORMATS = {
    "<Header>": "a NanoString RCC file. Export the samples' counts from nSolver as one table",
    "##fileformat=VCF": "a VCF file. Annotate it and convert it to a MAF, as vcf2maf does",
    "%%MatrixMarket": "a Matrix Market file. Read it with scanpy, and pass the AnnData",
    "^": "a GEO SOFT file. Download the series matrix instead",
}
_GISTIC_RATIOS = " - CN values"


def open_stored(path: Path) -> _data.Data:
    """Open an h5ad or h5mu file."""
    read = mudata.read_h5mu if path.suffix.lower() == ".h5mu" else anndata.read_h5ad
    try:
        with _data.mudata_options():
            return read(path)
    except (OSError, KeyError, ValueError) as error:
        raise ValueError(f"{path} is truncated, or is no {path.suffix} file ({error}).") from None


def read_assay(
    item: Path | pd.DataFrame | AnnData, source: Source, *, may_be_clinical: bool = False
) -> Measurements:
    """Read a table of any known format.

    With `may_be_clinical`, words such as age or response in its header make it a clinical table.
    """
    if isinstance(item, Path) and item.suffix.lower() in (".parquet", ".h5ad"):
        item = pd.read_parquet(item) if item.suffix.lower() == ".parquet" else open_stored(item)
    if isinstance(item, AnnData):
        return anndata_table(source, item)
    if isinstance(item, pd.DataFrame):
        header = Header(as_text(item.columns.get_level_values(0)), [], [])
        if not (is_maf(header) or is_segments(header) or program_of(header) or is_long(header)):
            return frame_table(source, item)
        return _read_sheet(frame_sheet(source, item), source, may_be_clinical)
    if item.is_dir():
        if files := find_sample_files(files_within(item)):
            return counts_table(files, source)
        raise ValueError(
            f"{item} is a folder, with no files of salmon, kallisto, RSEM, STAR or HTSeq."
        )
    with open_sheet(item, source) as sheet:
        return _read_sheet(sheet, source, may_be_clinical)


def _read_sheet(sheet: Sheet, source: Source, may_be_clinical: bool) -> Measurements:
    for start, what in _OTHER_FORMATS.items():
        if sheet.head[0][1][0].startswith(start):
            raise ValueError(f"{source} is {what}.")
    if is_gct(sheet):
        return gct_table(sheet, source)
    if is_series_matrix(sheet) and not has_values(sheet):
        raise ClinicalTableError(source, "a GEO series' characteristics and no values")
    header = find_header(sheet)
    if is_maf(header):
        return maf_table(sheet, header, source)
    top = header.rows[0]
    has_units = len(header.rows) > 1 and not top[0] and not any(map(looks_numeric, top))
    body = header.skipping(int(has_units))
    if is_segments(header):
        return segment_table(sheet, body, source)
    if program := program_of(header):
        return protein_table(sheet, body, source, program)
    if may_be_clinical and not is_series_matrix(sheet):
        _refuse_clinical_words(header, source)
    if is_long(header):
        return long_table(sheet, body, source)
    table = read_matrix(sheet, header, source)
    if is_series_matrix(sheet):
        check_whole(sheet)
        table.has_characteristics = table.names_only_samples = True
    if header.names[0] == "Unique Name" and any(n.endswith(_GISTIC_RATIOS) for n in table.ids(0)):
        table.keep_rows([name.endswith(_GISTIC_RATIOS) for name in table.ids(0)])
        table.rows = table.rows.rename(index=lambda name: name.removesuffix(_GISTIC_RATIOS))
        table.kind, table.patient_axis = "copy_number", 1
        source.decide("read each peak's copy number", "GISTIC lists it again as an unsigned call")
    return table


def _refuse_clinical_words(header: Header, source: Source) -> None:
    has_numbers = any(looks_numeric(cell) for row in header.rows for cell in row[1:])
    if key(header.names[0]) in SAMPLES and not has_numbers:
        raise ClinicalTableError(source, "the patients' ids and no numbers")
    for names in (header.names[1:200], [row[0] for row in header.rows]):
        # "Day 1" and "Group_A2" may be samples.
        found = [
            n for n in names if CLINICAL_WORDS & {*words_in(n)} and not any(map(str.isdigit, n))
        ]
        if found and 5 * len(found) >= len(names):
            raise ClinicalTableError(source, repr(found[0]))
