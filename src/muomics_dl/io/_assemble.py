"""Joining tables and clinical data into a cohort: the step that every reader ends with."""

from collections import Counter
from collections.abc import Mapping, Sequence

import pandas as pd
from anndata import AnnData
from mudata import MuData

from .. import _data
from .._utils.errors import examples
from .._utils.progress import log
from ._clinical.endpoints import SurvivalSettings
from ._clinical.join import clinical_columns
from ._clinical.records import Records, identify_rows, sample_sheet
from ._tables.annotations import categories
from ._tables.measurements import Measurements
from ._tables.modality import to_modality
from ._tables.orientation import candidate_ids, orient_alone, orient_together
from ._tables.sample_ids import (
    SAMPLE_CODES,
    Sample,
    barcode,
    common_spellings,
    identify,
    loose,
    no_shared_patient,
)


def assemble(
    tables: Mapping[str, Measurements],
    clinical: Sequence[Records],
    samples: str,
    patients_in: str | Mapping[str, str] | None = None,
    sheet: Mapping[str, Sample] | None = None,
) -> MuData:
    """Build the cohort. `sheet` gives the patients of samples, by `loose` id."""
    orient_alone(tables, patients_in)
    ids = {mod: candidate_ids(table) for mod, table in tables.items()}
    candidates = set[str]().union(*(axis for axes in ids.values() for axis in axes.values()))
    identify_rows(clinical, candidates | {loose(s.patient) for s in (sheet or {}).values()})
    sheet = {**sample_sheet(clinical), **(sheet or {})}
    listed = {name for records in clinical for name in records.cells.index}
    listed |= {sample.patient for records in clinical for sample in records.samples}
    known = set(map(loose, listed))
    orient_together(tables, ids, known)
    known.update(*(ids[mod][table.patient_axis or 0] for mod, table in tables.items()))
    for table in tables.values():
        _check_annotations(table, known)

    mods = {mod: to_modality(mod, tables[mod], sheet, samples) for mod in sorted(tables)}
    mods = _with_patients(mods, samples)
    _respell(mods, listed)
    _check_overlap(mods, {mod: table.source for mod, table in tables.items()})
    with _data.mudata_options():
        mdata = MuData(mods)
    code = SAMPLE_CODES[samples][0] if samples != "all" else None
    targets = {
        name: identify(name, sheet) if code is None else Sample(name, code)
        for name in mdata.obs_names
    }
    # mudata matches rows by position; the columns are made in its own order.
    mdata.obs = clinical_columns(clinical, targets, SurvivalSettings())
    if samples == "all":
        patients = pd.concat(adata.obs["patient"].astype(object) for adata in mods.values())
        mdata.obs["patient"] = categories(patients.groupby(level=0).first()[mdata.obs_names])
    return mdata


def _check_annotations(table: Measurements, patients: set[str]) -> None:
    """Refuse a patient's column that was taken for the ids, or set aside for holding no number."""
    if table.patient_axis == 1 and (
        barcode(table.corner) or loose(table.corner) in patients - {""}
    ):
        raise ValueError(
            f"{table.source} has no column of feature ids: its first column is that of patient "
            f"{table.corner!r}. Put the ids first."
        )
    for name, cells in table.rows.items():
        if table.patient_axis == 1 and loose(str(name)) in patients:
            raise ValueError(
                f"{table.source}: the column of patient {name!r} holds text, such as "
                f"{max(cells.iloc[:100])!r}. Correct it, or write NA where a value is missing."
            )
    if len(table.rows.columns):
        log.info(f"{table.source}: {examples(table.rows.columns)} are annotations, not values.")


def _with_patients(mods: dict[str, AnnData], samples: str) -> dict[str, AnnData]:
    empty = [mod for mod, adata in mods.items() if not adata.n_obs]
    if len(empty) == len(mods):
        raise ValueError(
            f"No sample in {examples(empty)} is of the type that samples={samples!r} asks for. "
            "The others are 'primary', 'tumor', 'metastasis', 'normal' and 'all'."
        )
    if empty:
        log.warning(f"Left out {examples(empty)}: no sample there fits samples={samples!r}.")
    return {mod: adata for mod, adata in mods.items() if adata.n_obs}


def _respell(mods: dict[str, AnnData], clinical: set[str]) -> None:
    ids = {mod: set(adata.obs_names) for mod, adata in mods.items()}
    spellings = common_spellings(ids | {"the clinical table": clinical} if clinical else ids)
    for mod, adata in mods.items():
        if changed := [name for name in adata.obs_names if name in spellings]:
            log.info(f"{mod}: took {changed[0]!r} for {spellings[changed[0]]!r}, and so on.")
            adata.obs = adata.obs.rename(index=spellings)


def _check_overlap(mods: dict[str, AnnData], sources: dict[str, str]) -> None:
    assays = Counter(name for adata in mods.values() for name in adata.obs_names)
    for mod, adata in mods.items():
        alone = [name for name in adata.obs_names if assays[name] == 1] if len(mods) > 1 else []
        if len(alone) == adata.n_obs:
            raise no_shared_patient(sources[mod], alone, assays.keys() - set(alone))
        only_here = f"; in no other assay: {examples(alone, 3)}" if alone else ""
        log.info(f"{mod}: {adata.n_obs} patients, {adata.n_vars} features{only_here}.")
