"""Joining clinical tables to a cohort."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ... import _data
from ..._clinical.words import MISSING, UNKNOWN
from ..._data import Data
from ..._utils.errors import examples
from ..._utils.progress import log
from .._tables.annotations import CODE, blanked, one_spelling, typed
from .._tables.column_names import IDS, key
from .._tables.measurements import TextSettings
from .._tables.numbers import Notation, looks_numeric
from .._tables.sample_ids import (
    SAMPLE_CODES,
    Sample,
    barcode,
    common_spellings,
    loose,
    no_shared_patient,
)
from .covariates import read_covariates
from .endpoints import Outcomes, SurvivalSettings, check_events, read_outcomes
from .records import Clinical, Records, identify_rows, read_records

_MAX_LEVELS = 50  # a column with more values holds ids or remarks, which stay as typed


def add_clinical(
    mdata: Data,
    clinical: Clinical,
    *,
    time: str | None = None,
    event: str | None = None,
    time_unit: str | None = None,
    overwrite: bool = False,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
) -> None:
    """Add clinical data to a cohort, matched by patient id.

    Writes the table's columns to ``obs``, as numbers or categories, and from them
    ``obs["os_days"]``, ``obs["os_event"]``, ``obs["age"]``, ``obs["sex"]``, ``obs["stage"]`` and
    ``obs["grade"]`` where the table has them. :doc:`/reading` lists the names that are known.

    Parameters
    ----------
    mdata
        The cohort.
    clinical
        A file or a data frame, from Xena, Firehose, biotab, the GDC, cBioPortal or LinkedOmics,
        or your own. Of a list of tables, the first that has a column supplies it.
    time, event
        The columns of survival time and of death, where their names are not known ones.
    time_unit
        ``"days"``, ``"weeks"``, ``"months"`` or ``"years"``, where the time's name does not say.
    overwrite
        Replace columns of the same name. By default the table may fill their gaps, and must not
        contradict them.
    decimal, encoding
        As in :func:`read_cohort`.

    Examples
    --------
    >>> import pandas as pd
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.acc()
    >>> table = pd.DataFrame({"patient": ["tcga-or-a5j1"], "smoker": ["yes"]})
    >>> mu.io.add_clinical(mdata, table)
    >>> mdata.obs["smoker"].dropna().to_dict()
    {'TCGA-OR-A5J1': 'yes'}
    """
    names = _data.patients(mdata)
    named = SurvivalSettings(time, event, time_unit)
    tables = read_records(clinical, TextSettings(encoding, decimal))
    patients = names.to_series()
    if _data.has_column(mdata, "patient"):
        patients = _data.column(mdata, "patient").astype(object).fillna(patients).astype(str)
    targets = {name: barcode(name) or Sample(patient) for name, patient in patients.items()}
    identify_rows(tables, set(map(loose, [*names, *patients])))
    columns = clinical_columns(tables, targets, named)
    if not overwrite:
        for name in columns.columns.intersection(mdata.obs.columns):
            columns[name] = _filled_in(_data.column(mdata, name), columns[name])
    with _data.writing(mdata):
        for name, values in columns.items():
            mdata.obs[name] = values.reindex(mdata.obs_names)


def _filled_in(old: pd.Series, new: pd.Series) -> pd.Series:
    both = old.notna() & new.notna()
    if old.dtype.kind in "biuf" and new.dtype.kind in "biuf":
        differ = ~np.isclose(old[both].astype(float), new[both].astype(float))
        merged = old.where(old.notna(), new)
    else:
        differ = (old[both].astype(str) != new[both].astype(str)).to_numpy()
        merged = old.astype(object).where(old.notna(), new.astype(object))
        merged = merged.map(str, na_action="ignore").astype("category")
    if differ.any():
        who = old[both].index[differ][0]
        raise ValueError(
            f"obs[{old.name!r}] is already there, and the table contradicts it: {who!r} has "
            f"{old[who]} and would get {new[who]}. Pass overwrite=True, or rename the column."
        )
    return merged if (old.isna() & new.notna()).any() else old


def clinical_columns(
    tables: Sequence[Records], targets: Mapping[str, Sample], named: SurvivalSettings
) -> pd.DataFrame:
    """Make the `obs` columns of the cohort's rows, whose names and patients are in `targets`."""
    for name in (named.time, named.event):
        if name is not None and not any(name in records.cells for records in tables):
            present = [column for records in tables for column in records.cells]
            raise ValueError(f"No clinical column {name!r}; there are {examples(present, 15)}.")
    columns: dict[str, pd.Series] = {}
    for records in tables:
        # In a few patients, events coded 1/2 could pass for 0/1, so every row is looked at.
        check_events(records, named)
        found = _columns_of(_matched(records, targets), named)
        # A time and an event belong together, so a table that has both replaces a lone one.
        if {"os_days", "os_event"} <= found.keys() and not {
            "os_days",
            "os_event",
        } <= columns.keys():
            columns |= {name: found[name] for name in ("os_days", "os_event")}
        columns |= {name: values for name, values in found.items() if name not in columns}
    index = pd.Index(list(targets), dtype=object)
    return pd.DataFrame({name: values.reindex(index) for name, values in columns.items()}, index)


def _matched(records: Records, targets: Mapping[str, Sample]) -> Records:
    """Keep the rows that describe the cohort, indexed by the names of its rows."""
    row_ids = records.cells.index.tolist()
    theirs = {*row_ids, *(sample.patient for sample in records.samples)}
    ours = {*targets, *(sample.patient for sample in targets.values())}
    spelled = common_spellings(
        {
            "the cohort": [name for name in ours if not barcode(name)],
            records.source: [name for name in theirs if not barcode(name)],
        }
    )
    by_sample, by_patient = defaultdict(list), defaultdict(list)
    for i in _primary_diagnoses(records):
        patient = records.samples[i].patient
        by_patient[spelled.get(patient, patient)].append(i)
        if row_ids[i] != patient:
            by_sample[spelled.get(row_ids[i], row_ids[i])].append(i)

    rows, names = [], []
    for name, target in targets.items():
        found = by_sample.get(spelled.get(name, name))
        if not found:
            found = by_patient.get(spelled.get(target.patient, target.patient), [])
            found = _closest(found, records.samples, target.code)
        rows += found
        names += [name] * len(found)
    if not rows:
        raise no_shared_patient(records.source, row_ids, targets)
    _log_unmatched(records, targets, names, rows)
    return replace(records, cells=records.cells.iloc[rows].set_axis(pd.Index(names, dtype=object)))


def _primary_diagnoses(records: Records) -> list[int]:
    """List the rows, less those that the GDC gives to a patient's other cancers."""
    rows = range(len(records.samples))
    for name in records.find(["diagnosisisprimarydisease"]):
        is_other = (records.cells[name].str.lower() == "false").tolist()
        has_primary = {records.samples[i].patient for i in rows if not is_other[i]}
        return [i for i in rows if not is_other[i] or records.samples[i].patient not in has_primary]
    return list(rows)


def _closest(rows: list[int], samples: list[Sample], code: str) -> list[int]:
    """Of a patient's rows, keep those of the sample's own type, or else of the tumour."""
    for wanted in (code or "01", *SAMPLE_CODES["tumor"]) if len(rows) > 1 else ():
        if any(samples[i].code == wanted for i in rows):
            return [i for i in rows if samples[i].code in (wanted, "")]
    return rows


def _log_unmatched(
    records: Records, targets: Mapping[str, Sample], names: list[str], rows: list[int]
) -> None:
    log.info(f"{records.source}: clinical data for {len(set(names))} of {len(targets)} patients.")
    if lacking := sorted(targets.keys() - set(names)):
        log.warning(f"{records.source} has no row for {examples(lacking)}.")
    used = {records.samples[i].patient for i in rows}
    if unused := sorted({sample.patient for sample in records.samples} - used):
        log.info(f"{records.source}: {len(unused)} ids match no assay: {examples(unused, 3)}.")


def _columns_of(records: Records, named: SurvivalSettings) -> dict[str, pd.Series]:
    standard = _survival(records.source, read_outcomes(records, named))
    for name, values in read_covariates(records).items():
        standard[name] = _agreed(records.source, values)
    columns, blurred = {}, []
    for name in records.cells:
        if name in standard:
            columns[name] = standard[name]
            continue
        columns[name], conflicts = _one_a_patient(_typed(records, name))
        if len(conflicts):
            blurred.append(name)
    if blurred:
        log.info(
            f"{records.source}: where a patient's rows disagree, {examples(blurred)} are missing."
        )
    return columns | standard


def _typed(records: Records, name: str) -> pd.Series:
    cells = records.cells[name]
    if name in records.dtypes:
        return blanked(cells, MISSING).astype(records.dtypes[name])
    filled = [cell for cell in blanked(cells, UNKNOWN).unique() if cell]
    words = [cell for cell in filled if not looks_numeric(cell)]
    if 0 < len(words) <= 3 and len(filled) > 2 * len(words) and not _holds_codes(name, filled):
        log.warning(
            f"{records.source}: {name!r} is read as text, since among its numbers is "
            f"{examples(words, 3)}."
        )
    if not words:
        return typed(cells, records.notation(name))
    return typed(one_spelling(cells, 3) if len(filled) <= _MAX_LEVELS else cells, Notation())


def _holds_codes(name: str, cells: list[str]) -> bool:
    return key(name) in IDS or any(map(CODE.match, cells))


def _one_a_patient(values: pd.Series) -> tuple[pd.Series, pd.Index]:
    """Merge each patient's rows. Those who have two values get none, and are listed."""
    if values.index.is_unique:
        return values, values.index[:0]
    known = values.dropna()
    distinct = known[~pd.DataFrame({"who": known.index, "value": known.array}).duplicated().values]
    clash = distinct.index.duplicated(keep=False)
    return distinct[~clash], distinct.index[clash]


def _agreed(source: str, values: pd.Series) -> pd.Series:
    merged, conflicts = _one_a_patient(values)
    if len(conflicts):
        raise ValueError(
            f"{source}: patient {conflicts[0]!r} is on several rows, which conflict on "
            f"{values.name!r}: {examples(values[conflicts[0]].dropna().unique())}. "
            "Keep one row a patient."
        )
    return merged


def _survival(source: str, outcomes: Outcomes) -> dict[str, pd.Series]:
    columns = {}
    if outcomes.event is not None:
        columns["os_event"] = _agreed(source, outcomes.event)
    if outcomes.if_dead is None or outcomes.if_alive is None:
        return columns
    days = outcomes.if_dead
    if outcomes.if_alive is not days:
        if outcomes.event is None:
            log.warning(f"{source} has days to death and no vital status, so no survival is read.")
            return columns
        status = columns["os_event"].reindex(days.index).to_numpy()
        chosen = np.select([status == 1, status == 0], [days, outcomes.if_alive], np.nan)
        days = pd.Series(chosen, days.index, name=f"{days.name} or {outcomes.if_alive.name}")
    sources = [values.name for values in (days, outcomes.event) if values is not None]
    log.info(f"{source}: survival is from {examples(sources)}.")
    return {"os_days": _agreed(source, days), **columns}
