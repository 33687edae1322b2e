"""Tables to MuData."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import TypeAlias

import anndata
import mudata
import pandas as pd
from anndata import AnnData
from mudata import MuData

from .. import _data
from .._data import Data
from .._utils.errors import check_choice
from .._utils.files import PathLike
from .._utils.progress import log
from ._assemble import assemble
from ._clinical.join import add_clinical
from ._clinical.records import Clinical, read_records
from ._folder import is_surely_a_table, list_folder, modality_name
from ._sources.cbioportal import read_cbioportal
from ._sources.gdc import find_sample_sheets, read_gdc
from ._tables.archives import is_archive, unpacked
from ._tables.cells import NotATableError, existing
from ._tables.column_roles import ClinicalTableError
from ._tables.frames import anndata_table, frame_table
from ._tables.matrix import read_table
from ._tables.measurements import Measurements, TextSettings
from ._tables.orientation import check_patients_in
from ._tables.sample_ids import SAMPLE_CHOICES, barcode

Source: TypeAlias = PathLike | pd.DataFrame | AnnData

_ASSAY_NAME = re.compile(r"rna|expr|count|prot|rppa|meth|cn[av]|copy|mut", re.I)


def read_cohort(
    source: PathLike | Mapping[str, Source],
    *,
    clinical: Clinical | None = None,
    samples: str = "primary",
    patients_in: str | Mapping[str, str] | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
) -> MuData:
    """Read one table an assay, and join them by patient id.

    Tables may be delimited text (compressed or not), xlsx, GCT, MAF, Parquet or h5ad, with the
    patients in rows or in columns. Values are never transformed. Aliquots of a tumour, and rows of
    one gene, are averaged, or summed if they are counts. :doc:`/reading` has every rule.

    Parameters
    ----------
    source
        A folder or its archive, whose files give the modalities their names (``rna.tsv.gz`` is
        ``"rna"``); a mapping from names to files, data frames or AnnData objects; one such file;
        or an h5mu file. A cBioPortal study or a GDC download goes to its own reader.
    clinical
        One clinical table or several, as for :func:`add_clinical`. By default those in the
        folder, such as ``clinical.tsv`` or ``samples.tsv``.
    samples
        Which of a patient's samples to read, where barcodes or a sample sheet tell them apart:
        ``"primary"``; ``"tumor"`` (the primary, or else a recurrence or a metastasis);
        ``"metastasis"``; ``"normal"``; or ``"all"``, for one row a sample.
    patients_in
        ``"rows"`` or ``"columns"``, for all tables or by modality. Needed only where neither the
        ids nor the format tell.
    decimal
        ``"."`` or ``","``. Needed only for numbers with thousands separators, and where
        ``1.234`` could be either.
    encoding
        The encoding of the text files.

    Returns
    -------
    The cohort, patients in rows. Clinical data is in ``obs``, with survival as ``os_days`` and
    ``os_event``. Each modality has its annotations in ``var``, the barcodes' ``site`` and
    ``plate`` in its own ``obs``, and ``uns["kind"]`` if the source says what it holds.

    Examples
    --------
    >>> import pandas as pd
    >>> import muomics_dl as mu
    >>> rna = pd.DataFrame({"P1": [5, 0], "P2": [7, 3]}, index=["TP53", "MYC"])
    >>> clinical = pd.DataFrame(
    ...     {"patient": ["P2", "P1"], "OS_MONTHS": [12, 24], "OS_STATUS": ["Dead", "Alive"]}
    ... )
    >>> mdata = mu.io.read_cohort({"rna": rna}, clinical=clinical)
    >>> mdata.obs[["os_days", "os_event"]]
        os_days  os_event
    P1   730.50       0.0
    P2   365.25       1.0
    """
    check_choice("samples", samples, SAMPLE_CHOICES)
    options = TextSettings(encoding, decimal)
    if isinstance(source, pd.DataFrame | AnnData | MuData):
        raise TypeError("Give each table a name: mu.io.read_cohort({'rna': table}).")
    if not isinstance(source, Mapping):
        path = existing(source)
        if path.is_dir() or is_archive(path):
            with unpacked(path) as folder:
                return _read_folder(folder, clinical, samples, patients_in, options)
        if path.suffix.lower() == ".h5mu":
            return _read_h5mu(path, clinical, samples, options)
        source = {modality_name(path): path}

    sources = dict(source)
    if clinical is None and len(sources) > 1:
        clinical = sources.pop("clinical", None)
    _check_sources(sources)
    check_patients_in(patients_in, sources)
    records = read_records(clinical, options)
    sources = {mod: _opened(item) for mod, item in sources.items()}
    tables = {mod: _table(mod, item, options) for mod, item in sources.items()}
    if clinical is None and len(sources) == 1:
        records = read_records([_obs(item) for item in sources.values() if _has_obs(item)], options)
    return assemble(tables, records, samples, patients_in)


def _check_sources(sources: Mapping[str, Source]) -> None:
    if not sources:
        raise ValueError("There is no table to read: give at least one modality.")
    for mod, item in sources.items():
        if not isinstance(mod, str) or not mod.strip(".") or set(mod) & set("/\\"):
            raise ValueError(f"{mod!r} cannot name a modality: use a plain name with no slash.")
        if not isinstance(item, pd.DataFrame | AnnData):
            existing(item)


def _stored(path: Path) -> Data:
    """Open an h5ad or h5mu file."""
    read = mudata.read_h5mu if path.suffix.lower() == ".h5mu" else anndata.read_h5ad
    try:
        with _data.mudata_options():
            return read(path)
    except (OSError, KeyError, ValueError) as error:
        raise ValueError(f"{path} is truncated, or is no {path.suffix} file ({error}).") from None


def _opened(item: Source) -> Source:
    if isinstance(item, pd.DataFrame | AnnData):
        return item
    path = existing(item)
    if path.suffix.lower() == ".parquet":
        return pd.read_parquet(path)
    return _stored(path) if path.suffix.lower() == ".h5ad" else path


def _has_obs(item: Source) -> bool:
    return isinstance(item, AnnData) and bool(set(item.obs) - {"site", "plate"})


def _obs(data: Data) -> pd.DataFrame:
    return pd.DataFrame(data.obs).rename_axis("sample")


def _table(mod: str, item: Source, options: TextSettings) -> Measurements:
    if isinstance(item, pd.DataFrame):
        return frame_table(f"The data frame {mod!r}", item, options)
    if isinstance(item, AnnData):
        return anndata_table(f"The AnnData {mod!r}", item)
    return read_table(existing(item), options)


def _read_folder(
    folder: Path,
    clinical: Clinical | None,
    samples: str,
    patients_in: str | Mapping[str, str] | None,
    options: TextSettings,
) -> MuData:
    if (folder / "meta_study.txt").is_file():
        return read_cbioportal(
            folder, clinical=clinical, samples=samples, encoding=options.encoding
        )
    if find_sample_sheets(folder):
        return read_gdc(folder, clinical=clinical, samples=samples, encoding=options.encoding)
    files = list_folder(folder)
    given = clinical if isinstance(clinical, list | tuple) else [clinical]
    named = {existing(item).resolve() for item in given if isinstance(item, str | Path)}
    assays = {mod: path for mod, path in files.assays.items() if path.resolve() not in named}
    check_patients_in(patients_in, assays)
    records = read_records(files.clinical if clinical is None else clinical, options)
    tables = {}
    for mod, path in assays.items():
        try:
            tables[mod] = _table(mod, _opened(path), options)
        except ClinicalTableError:
            if _ASSAY_NAME.search(mod):
                raise
            log.warning(f"{path} holds survival, so it is a clinical table and not an assay.")
            records += read_records(path if clinical is None else None, options)
        except NotATableError as error:
            if is_surely_a_table(path):
                raise
            log.warning(f"Ignored: {error}")
    if not tables:
        raise ValueError(
            f"{folder} has no table of measurements, such as rna.tsv or mirna.csv.gz. "
            "Subfolders are not read."
        )
    return assemble(tables, records, samples, patients_in)


def _read_h5mu(
    path: Path, clinical: Clinical | None, samples: str, options: TextSettings
) -> MuData:
    """Return a saved cohort as it is, unless its rows are still aliquots and not patients."""
    mdata = _stored(path)
    found = [barcode(name) for name in mdata.obs_names]
    # mudata reads whole floats back as integers, and as nullable ones if any is missing.
    mdata.obs = mdata.obs.astype({name: float for name in mdata.obs if _was_float(mdata.obs[name])})
    if samples == "primary" and not any(sample and sample.plate for sample in found):
        if clinical is not None:
            add_clinical(mdata, clinical, decimal=options.decimal, encoding=options.encoding)
        return mdata
    tables = {mod: anndata_table(f"{path} ({mod})", adata) for mod, adata in mdata.mod.items()}
    if clinical is None and _cohort_columns(mdata.obs):
        clinical = _obs(mdata)[_cohort_columns(mdata.obs)]
    return assemble(tables, read_records(clinical, options), samples)


def _was_float(column: pd.Series) -> bool:
    is_standard = column.name in ("os_days", "os_event", "age")
    return column.dtype.kind in "iuf" and (is_standard or bool(column.hasnans))


def _cohort_columns(obs: pd.DataFrame) -> list[str]:
    """List a cohort's columns, less the copies that mudata 0.3 makes of its modalities'."""
    return [name for name in obs if ":" not in name]
