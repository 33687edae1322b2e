"""Joining tables and clinical data into a cohort: the step that every reader ends with."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

import pandas as pd
from anndata import AnnData
from mudata import MuData

from .. import _data
from .._utils.errors import examples
from ._clinical.join import clinical_columns
from ._clinical.records import Records
from ._clinical.row_ids import identify_rows
from ._clinical.sample_sheet import letters_are_types, listed_samples, sample_codes
from ._decisions import COHORT, Reading, Source
from ._settings import AXES, CohortSettings, FileSettings, toml_line
from ._tables.annotations import categories
from ._tables.measurements import Measurements
from ._tables.modality import to_modality
from ._tables.non_patients import set_aside_non_patients
from ._tables.orientation import candidate_ids, orient_alone, orient_together
from ._tables.sample_ids import (
    Sample,
    SampleSheet,
    barcode,
    common_spellings,
    loose,
    no_shared_patient,
)
from ._tables.sample_types import SAMPLE_CODES, types_in_ids


def assemble(
    tables: Mapping[str, Measurements],
    clinical: Sequence[Records],
    reading: Reading,
    *,
    patients_in: Mapping[str, str] | None = None,
    features: Mapping[str, Collection[str]] | None = None,
    known_samples: Mapping[str, Sample] | None = None,
) -> MuData:
    """Build the cohort. `known_samples` says whose samples are, where the source itself does."""
    samples = reading.settings.samples
    _record_settings(reading)
    for mod, table in tables.items():
        orient_alone(table, (patients_in or {}).get(mod), (features or {}).get(mod, ()))
    ids = {mod: candidate_ids(table) for mod, table in tables.items()}
    hints = _hints(tables.values(), reading)
    known: dict[str, str] = {}
    for axis in (axis for axes in ids.values() for axis in axes.values()):
        axis |= {loose(hints[n].patient): hints[n].patient for n in axis.values() if n in hints}
        known |= axis
    known_samples = dict(known_samples or {})
    patients = [sample.patient for sample in known_samples.values()]
    noted = [name for table in tables.values() for name in _noted_patients(table).values()]
    lettered = _take_lettered(hints)
    identify_rows(clinical, known | {loose(name): name for name in patients + noted}, hints)
    hints |= lettered if letters_are_types(lettered, clinical, reading) else {}
    listed = {name for records in clinical for name in records.cells.index}
    listed |= {sample.patient for records in clinical for sample in records.samples}
    orient_together(tables, ids, {loose(name): name for name in sorted(listed) + noted})

    by_table = {mod: set(ids[mod][table.patient_axis or 0]) for mod, table in tables.items()}
    stated = {
        n: s for n, s in listed_samples(clinical).items() if s[:2] != (n, "") or n not in hints
    }
    told = {*map(loose, listed), *(loose(n) for n in (*hints, *known_samples))}
    mods = {}
    for mod, table in sorted(tables.items()):
        elsewhere = told.union(*(names for other, names in by_table.items() if other != mod))
        _put_patients_in_rows(table, elsewhere)
        set_aside_non_patients(table, told, elsewhere)
        sheet = SampleSheet(hints | stated | known_samples)
        _record_hints(table, {n: s for n, s in hints.items() if sheet.identify(n)[:2] == s[:2]})
        sheet = SampleSheet(sheet.samples | _noted_samples(table, sheet, elsewhere))
        mods[mod] = to_modality(mod, table, sheet)
    sources = {mod: table.source for mod, table in tables.items()}
    mods = _with_patients(mods, sources, samples)
    _respell(mods, sources, listed)
    _check_overlap(mods, sources)
    with _data.mudata_options():
        mdata = MuData(mods)
    if samples == "all":
        whose = pd.concat(adata.obs["patient"].astype(object) for adata in mods.values())
        whose = whose.groupby(level=0).first()[mdata.obs_names]
        targets = {n: Sample(whose[n], sheet.identify(n).code) for n in mdata.obs_names}
    else:
        targets = {name: Sample(name, SAMPLE_CODES[samples][0]) for name in mdata.obs_names}
    # mudata matches rows by position; the columns are made in its own order.
    mdata.obs = clinical_columns(clinical, targets)
    if samples == "all":
        mdata.obs["patient"] = categories(whose)
    reading.store(mdata)
    return mdata


def assemble_one(mod: str, table: Measurements) -> AnnData:
    """Make an assay that stands alone."""
    source = table.source
    hints = _hints([table], source.reading)
    lettered = _take_lettered(hints)
    hints |= lettered if letters_are_types(lettered, [], source.reading) else {}
    table.put_patients_in_rows()
    _record_hints(table, hints)
    adata = to_modality(mod, table, SampleSheet(hints))
    _with_patients({mod: adata}, {mod: source}, source.reading.settings.samples)
    source.reading.store(adata)
    return adata


def _record_settings(reading: Reading) -> None:
    cohort = Source(COHORT, COHORT, FileSettings(), reading)
    for name in ("samples", "encoding", "decimal", "replicates", "types_in_ids"):
        value = getattr(reading.settings, name)
        is_default = value == getattr(CohortSettings, name)
        if name == "samples" or not is_default:
            evidence = "the default" if is_default else "it was asked for"
            cohort.decide(f"{name} is {value!r}", evidence, toml_line(name, value=value))


def _hints(tables: Iterable[Measurements], reading: Reading) -> dict[str, Sample]:
    """Read the samples' types from the ids of each axis that may be the patients."""
    axes = [
        table.ids(axis)
        for table in (() if reading.settings.types_in_ids is False else tables)
        for axis in ((0, 1) if table.patient_axis is None else (table.patient_axis,))
        if table.patient_axis is not None
        or table.values.shape[axis] <= max(1000, table.values.shape[1 - axis])  # not the genes
    ]
    first = [types_in_ids(ids) for ids in axes]
    patients = {s.patient for found in first for s in found.values()}.union(*axes)
    hints: dict[str, Sample] = {}
    for ids, found in zip(axes, first, strict=True):
        hints |= found or types_in_ids(ids, patients)
    return hints


def _take_lettered(hints: dict[str, Sample]) -> dict[str, Sample]:
    """Remove the types that rest on a first letter, as in N01, which may stand for a site."""
    names = [n for n, sample in hints.items() if sample.patient == n and not n[1:2].isalpha()]
    return {name: hints.pop(name) for name in names}


def _record_hints(table: Measurements, hints: Mapping[str, Sample]) -> None:
    if found := [name for name in table.ids(0) if name in hints]:
        table.source.decide(
            f"took the type of {len(found)} samples from their ids",
            "they start or end in a word such as N, T or normal",
            toml_line("types_in_ids", value=True),
            ids=found,
        )


def _noted_patients(table: Measurements) -> dict[str, str]:
    """Return whose the samples are, where the table itself says so."""
    axis = table.columns if table.patient_axis == 1 else table.rows
    return {n: p for n, p in axis["patient"].items() if p} if "patient" in axis else {}


def _noted_samples(
    table: Measurements, sheet: SampleSheet, elsewhere: set[str]
) -> dict[str, Sample]:
    """Add what the table's own annotations say of the samples to what the sheet says."""
    names, whose = table.ids(0), _noted_patients(table)
    found = [sheet.identify(name) for name in names]
    matters = [not barcode(name) and not s.code for name, s in zip(names, found, strict=True)]
    codes = sample_codes(table.source, table.rows, matters if len(table.rows.columns) else [])
    # Its rows stay samples, unless the other tables go by patient.
    if not elsewhere.isdisjoint(map(loose, names)) or elsewhere.isdisjoint(
        map(loose, whose.values())
    ):
        whose = {}
    return {
        name: sample._replace(patient=whose.get(name, sample.patient), code=sample.code or code)
        for name, sample, code in zip(names, found, codes, strict=True)
        if code or name in whose
    }


def _put_patients_in_rows(table: Measurements, listed: set[str]) -> None:
    """Refuse a patient's column that was taken for the ids, or set aside for holding no number."""
    source, axis = table.source, AXES[table.patient_axis or 0]
    if axis == "columns":
        if barcode(table.corner) or loose(table.corner) in listed - {""}:
            raise ValueError(
                f"{source} has no column of feature ids: its first column is that of patient "
                f"{table.corner!r}. Put the ids first."
            )
        for name, cells in table.rows.items():
            if loose(str(name)) in listed and name not in source.stated.not_patients:
                raise ValueError(
                    f"{source}: the column of patient {name!r} holds text, such as "
                    f"{max(cells.iloc[:100])!r}. Correct it, or write NA where a value is missing."
                )
    source.decide(
        f"the patients are in {axis}", table.axis_evidence, source.line("patients_in", axis)
    )
    if len(table.rows.columns) and not table.names_only_samples:
        evidence = "they hold text, or have the names of annotations"
        source.decide(f"taken for annotations: {examples(table.rows.columns, 20)}", evidence)
    table.put_patients_in_rows()


def _with_patients(
    mods: dict[str, AnnData], sources: Mapping[str, Source], samples: str
) -> dict[str, AnnData]:
    empty = [mod for mod, adata in mods.items() if not adata.n_obs]
    if len(empty) == len(mods):
        raise ValueError(
            f"No sample in {examples(empty)} is of the type that samples={samples!r} asks for. "
            "The others are 'primary', 'tumor', 'metastasis', 'normal' and 'all'."
        )
    for mod in empty:
        sources[mod].decide("left out the assay", f"no sample fits samples={samples!r}", warn=True)
    return {mod: adata for mod, adata in mods.items() if adata.n_obs}


def _respell(mods: dict[str, AnnData], sources: Mapping[str, Source], clinical: set[str]) -> None:
    ids = {mod: set(adata.obs_names) for mod, adata in mods.items()}
    spellings = common_spellings(ids | {"the clinical table": clinical} if clinical else ids)
    for mod, adata in mods.items():
        if changed := [f"{n} as {spellings[n]}" for n in adata.obs_names if n in spellings]:
            evidence = "another table has them in other case or punctuation, or with no file ending"
            sources[mod].decide(f"respelled {len(changed)} ids", evidence, ids=changed)
            adata.obs = adata.obs.rename(index=spellings)
            if "patient" in adata.obs:
                whose = adata.obs["patient"].astype(object).fillna("")
                adata.obs["patient"] = categories(whose.map(lambda n: spellings.get(n, n)))


def _check_overlap(mods: dict[str, AnnData], sources: Mapping[str, Source]) -> None:
    assays = Counter(name for adata in mods.values() for name in adata.obs_names)
    for mod, adata in mods.items():
        alone = [name for name in adata.obs_names if assays[name] == 1] if len(mods) > 1 else []
        if len(alone) == adata.n_obs:
            raise no_shared_patient(sources[mod], alone, sorted(assays.keys() - set(alone)))
        evidence = f"{len(alone)} of them in no other assay" if alone else "as read"
        sources[mod].decide(
            f"{mod!r} has {adata.n_obs} patients and {adata.n_vars} features", evidence
        )
