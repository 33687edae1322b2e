"""Tables to MuData."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypeAlias

import pandas as pd
from anndata import AnnData
from mudata import MuData

from .._clinical.words import ENDPOINTS
from .._data import Data
from .._utils.arguments import as_list
from .._utils.files import PathLike
from ._assemble import assemble
from ._clinical.join import add_clinical
from ._clinical.records import Clinical, Records, listed, read_given, read_records
from ._decisions import Reading
from ._folder import Folder, check_modality_name, modality_name, read_folder
from ._settings import Axis, Samples, Settings, cohort_settings
from ._sources.cbioportal import is_study, read_study
from ._sources.formats import open_stored, read_assay
from ._sources.gdc import find_sample_sheets, read_download
from ._tables.archives import unpacked
from ._tables.cells import existing
from ._tables.frames import anndata_table
from ._tables.orientation import axes_asked
from ._tables.sample_ids import barcode

Assay: TypeAlias = PathLike | pd.DataFrame | AnnData

_FLOATS = {"age", *(f"{name}_{part}" for name in ENDPOINTS for part in ("days", "event"))}


def read_cohort(
    source: PathLike | Mapping[str, Assay],
    *,
    clinical: Clinical | None = None,
    samples: Samples | None = None,
    patients_in: Axis | Mapping[str, Axis] | None = None,
    features: Iterable[str] | Mapping[str, Iterable[str]] | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    settings: Settings | None = None,
) -> MuData:
    """Read one table an assay, and join them by patient id.

    Tables may have the patients in rows or in columns, and values are never transformed. Where a
    file can be read in two ways, it is refused, and the message gives the setting that decides.
    :func:`~muomics_dl.get.reading` lists what was decided, and :doc:`/reading` has the formats
    and the rules.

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
        ``"primary"`` (the default); ``"tumor"`` (the primary, or else a recurrence or a
        metastasis); ``"metastasis"``; ``"normal"``; or ``"all"``, for one row a sample, with its
        patient in ``obs["patient"]``.
    patients_in
        ``"rows"`` or ``"columns"``, for all tables or by modality. Needed only where neither the
        ids nor the format tell.
    features
        Names of features that the tables have, such as a model's, for all tables or by modality.
        They show which way round a table is, even one of a single patient. They filter nothing.
    decimal
        ``"."`` or ``","``. Needed only for numbers with thousands separators, and where
        ``1.234`` could be either.
    encoding
        The encoding of the text files, if it is not UTF-8.
    settings
        A file like ``cohort.toml``, or a dictionary of the same shape, that states what would
        otherwise be inferred. By default the folder's own ``cohort.toml``. Arguments come first.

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
    if isinstance(source, pd.DataFrame | AnnData | MuData):
        raise TypeError("Give each table a name: mu.io.read_cohort({'rna': table}).")
    given = {"samples": samples, "decimal": decimal, "encoding": encoding}
    if isinstance(source, Mapping):
        reading = Reading(cohort_settings(settings, None, **given))
        found = _read_tables(dict(source), clinical, reading)
    else:
        with unpacked(existing(source)) as path:
            reading = Reading(cohort_settings(settings, path if path.is_dir() else None, **given))
            if path.suffix.lower() == ".h5mu":
                return _read_h5mu(path, clinical, reading, settings)
            if not path.is_dir():
                found = _read_tables({modality_name(path): path}, clinical, reading)
            elif is_study(path):
                return read_study(path, reading, clinical)
            elif find_sample_sheets(path):
                return read_download(path, reading, clinical)
            else:
                found = _read_folder(path, clinical, reading)
    if not isinstance(features, Mapping):
        features = dict.fromkeys(found.tables, as_list(features))
    mdata = assemble(
        found.tables,
        found.clinical,
        reading,
        patients_in=axes_asked(patients_in, found.tables),
        features=_by_table(features, found),
    )
    found.check_sizes(mdata)
    return mdata


def _by_table(features: Mapping[str, Iterable[str]], found: Folder) -> dict[str, list[str]]:
    """Give each table its features, or all of them if its file has another name."""
    named = {mod: as_list(names) for mod, names in features.items()}
    return {
        mod: named.get(mod) or [n for names in named.values() for n in names]
        for mod in found.tables
    }


def _read_folder(folder: Path, clinical: Clinical | None, reading: Reading) -> Folder:
    paths = {existing(t).resolve() for t in listed(clinical) if not isinstance(t, pd.DataFrame)}
    found = read_folder(folder, reading, None if clinical is None else paths)
    if not found.tables:
        raise ValueError(
            f"{folder} has no table of measurements, such as rna.tsv or mirna.csv.gz. A subfolder "
            "is read only if it has a file for each sample."
        )
    found.clinical += read_given(clinical, reading)
    return found


def _read_tables(items: dict[str, Assay], clinical: Clinical | None, reading: Reading) -> Folder:
    if clinical is None and len(items) > 1:
        clinical = items.pop("clinical", None)
    if not items:
        raise ValueError("There is no table to read: give at least one modality.")
    for mod, item in items.items():
        check_modality_name(mod)
        if not isinstance(item, pd.DataFrame | AnnData):
            items[mod] = existing(item)
    found = Folder(clinical=read_given(clinical, reading))
    for mod, item in items.items():
        if isinstance(item, Path):
            source = reading.file(item, mod)
            item = open_stored(item) if item.suffix.lower() == ".h5ad" else item
        else:
            what = "AnnData" if isinstance(item, AnnData) else "data frame"
            source = reading.source(mod, f"The {what} {mod!r}")
        found.add(mod, table := read_assay(item, source), "it was passed as one")
        if clinical is None and isinstance(item, Path) and table.has_characteristics:
            found.clinical.append(read_records(item, source))
        elif clinical is None and isinstance(item, AnnData) and len(items) == 1:
            is_clinical = bool(set(item.obs) - {"site", "plate", "patient"})
            found.clinical = _obs_as_clinical(item, reading) if is_clinical else []
    return found


def _obs_as_clinical(data: Data, reading: Reading) -> list[Records]:
    # mudata 0.3 copies the modalities' columns here, with a colon in their names.
    obs = pd.DataFrame(data.obs[[name for name in data.obs if ":" not in name]])
    return read_given(obs.rename_axis("sample") if len(obs.columns) else None, reading)


def _read_h5mu(
    path: Path, clinical: Clinical | None, reading: Reading, settings: Settings | None
) -> MuData:
    """Return a saved cohort as it is, unless its rows are still aliquots and not patients."""
    mdata, stated = open_stored(path), reading.settings
    # mudata reads whole floats back as integers, and as nullable ones if any is missing.
    mdata.obs = mdata.obs.astype({name: float for name in mdata.obs if _was_float(mdata.obs[name])})
    has_aliquots = any(sample and sample.plate for sample in map(barcode, mdata.obs_names))
    if stated.samples == "primary" and not has_aliquots:
        if clinical is not None:
            add_clinical(
                mdata, clinical, decimal=stated.decimal, encoding=stated.encoding, settings=settings
            )
        return mdata
    tables = {
        mod: anndata_table(reading.source(mod, f"{path} ({mod})"), adata)
        for mod, adata in mdata.mod.items()
    }
    records = (
        _obs_as_clinical(mdata, reading) if clinical is None else read_given(clinical, reading)
    )
    return assemble(tables, records, reading)


def _was_float(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf" and (column.name in _FLOATS or bool(column.hasnans))
