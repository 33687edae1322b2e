"""Joining clinical tables to a cohort."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ... import _data
from ..._clinical.words import ENDPOINTS, MISSING
from ..._data import Data
from ..._utils.errors import check_choice, examples
from ..._utils.units import DAYS_IN
from .._decisions import Reading
from .._settings import EndpointSettings, Settings, cohort_settings
from .._tables.annotations import CODE, blanked, one_spelling, typed
from .._tables.column_names import is_id_name
from .._tables.numbers import Notation, looks_numeric
from .._tables.sample_ids import Sample, barcode, common_spellings, loose, no_shared_patient
from .._tables.sample_types import SAMPLE_CODES, types_in_ids
from .covariates import read_covariates
from .endpoints import days_followed, read_endpoints
from .records import Clinical, Records, agreed, one_a_patient, read_given
from .row_ids import identify_rows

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
    encoding: str | None = None,
    settings: Settings | None = None,
) -> None:
    """Add clinical data to a cohort, matched by patient id.

    Writes the table's columns to ``obs``, as numbers or categories. Where the table has them, it
    also writes ``os_days`` and ``os_event``, other endpoints such as ``pfs_days`` and
    ``pfs_event``, and ``age``, ``sex``, ``stage`` and ``grade``. :doc:`/reading` lists the names
    that are known, and :func:`~muomics_dl.get.reading` says which columns were used.

    Parameters
    ----------
    mdata
        The cohort.
    clinical
        A file or a data frame, from Xena, Firehose, biotab, the GDC, cBioPortal, LinkedOmics,
        ICGC, CPTAC or GEO, or your own. Of several tables, the first that has a column supplies it.
    time, event
        The columns of survival time and of death, where their names are not known ones.
    time_unit
        ``"days"``, ``"weeks"``, ``"months"`` or ``"years"``, where the time's name does not say.
    overwrite
        Replace columns of the same name. By default the table may fill their gaps, and must not
        contradict them.
    decimal, encoding, settings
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
    # The rows are there already, so no sample is chosen by its type.
    reading = Reading(
        cohort_settings(settings, None, samples="all", decimal=decimal, encoding=encoding)
    )
    tables = read_given(clinical, reading)
    _state_survival(tables, EndpointSettings(time, time_unit, event))
    patients = names.to_series()
    if _data.has_column(mdata, "patient"):
        patients = _data.column(mdata, "patient").astype(object).fillna(patients).astype(str)
    targets = {name: barcode(name) or Sample(patient) for name, patient in patients.items()}
    known = {loose(name): name for name in (*names, *patients)}
    hints = {
        name: sample
        for records in tables
        for column in {records.cells.columns[0], *filter(is_id_name, records.cells)}
        for name, sample in types_in_ids(set(records.cells[column]), set(known.values())).items()
        if loose(sample.patient) in known and loose(name) not in known
    }
    identify_rows(tables, known | {loose(name): name for name in hints}, hints)
    columns = clinical_columns(tables, targets)
    if not overwrite:
        for name in columns.columns.intersection(mdata.obs.columns):
            columns[name] = _filled_in(_data.column(mdata, name), columns[name])
    with _data.writing(mdata):
        for name, values in columns.items():
            mdata.obs[name] = values.reindex(mdata.obs_names)
        reading.store(mdata)


def _state_survival(tables: Sequence[Records], named: EndpointSettings) -> None:
    """Apply the arguments that name survival to the tables that have such columns."""
    if named.unit is not None:
        check_choice("time_unit", named.unit, DAYS_IN)
    present = [column for records in tables for column in records.cells]
    for name in {named.time, named.event} - {None, *present}:
        raise ValueError(f"No clinical column {name!r}; there are {examples(present, 15)}.")
    for records in tables:
        stated = records.source.stated
        given = {
            role: value
            for role, value in vars(named).items()
            if value and (role == "unit" or value in records.cells)
        }
        if (named.time or named.event) and not given.keys() - {"unit"}:
            survival = None
        elif given:
            survival = replace(stated.endpoints.get("os") or EndpointSettings(), **given)
        else:
            continue
        records.source.stated = replace(stated, endpoints=stated.endpoints | {"os": survival})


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


def clinical_columns(tables: Sequence[Records], targets: Mapping[str, Sample]) -> pd.DataFrame:
    """Make the `obs` columns of the cohort's rows, whose names and patients are in `targets`."""
    index = pd.Index(list(targets), dtype=object)
    matches = [(records, _matched(records, targets)) for records in tables]
    followed = pd.Series(np.nan, index)
    for records, rows in matches:
        followed = np.fmax(followed, days_followed(records, rows).reindex(index))
    columns: dict[str, pd.Series] = {}
    for records, rows in matches:
        found = _columns_of(records, rows, followed)
        # A time and an event belong together, so a table that has both replaces a lone one.
        for pair in ({f"{name}_days", f"{name}_event"} for name in ENDPOINTS):
            if pair <= found.keys() and not pair <= columns.keys():
                columns |= {name: found[name] for name in sorted(pair)}
        if repeated := [
            name for name in found if columns.get(name, found[name]) is not found[name]
        ]:
            records.source.decide(f"left out {examples(repeated)}", "an earlier table has them")
        columns |= {name: values for name, values in found.items() if name not in columns}
    return pd.DataFrame({name: values.reindex(index) for name, values in columns.items()}, index)


def _matched(records: Records, targets: Mapping[str, Sample]) -> pd.Series:
    """Find the positions of the rows that describe the cohort, under the names of its rows."""
    row_ids = records.cells.index.tolist()
    theirs = {*row_ids, *(sample.patient for sample in records.samples)}
    ours = {*targets, *(sample.patient for sample in targets.values())}
    spelled = common_spellings(
        {
            "the cohort": [name for name in ours if not barcode(name)],
            str(records.source): [name for name in theirs if not barcode(name)],
        }
    )
    by_sample, by_patient = defaultdict(list), defaultdict(list)
    for i in _primary_diagnoses(records):
        patient = records.samples[i].patient
        by_patient[spelled.get(patient, patient)].append(i)
        if row_ids[i] != patient:
            by_sample[spelled.get(row_ids[i], row_ids[i])].append(i)

    rows, names, samples_read = [], [], records.source.reading.samples_read
    for name, target in targets.items():
        found = by_sample.get(spelled.get(name, name))
        if not found:
            found = by_patient.get(spelled.get(target.patient, target.patient), [])
            read = [i for i in found if row_ids[i] in samples_read and row_ids[i] != target.patient]
            found = _closest(read or found, records.samples, target.code)
        rows += found
        names += [name] * len(found)
    if not rows:
        raise no_shared_patient(records.source, row_ids, targets)
    source = records.source
    if lacking := sorted(targets.keys() - set(names)):
        evidence = f"it has rows for the other {len(set(names))}"
        source.decide(f"no row for {len(lacking)} patients", evidence, ids=lacking, warn=True)
    used = {records.samples[i].patient for i in rows}
    if unused := sorted({sample.patient for sample in records.samples} - used):
        source.decide(f"left out {len(unused)} patients", "they are in no assay", ids=unused)
    return pd.Series(rows, pd.Index(names, dtype=object))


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


def _columns_of(records: Records, rows: pd.Series, followed: pd.Series) -> dict[str, pd.Series]:
    standard = read_endpoints(records, rows, followed)
    records = replace(records, cells=records.cells.iloc[rows.to_numpy()].set_axis(rows.index))
    for name, values in read_covariates(records).items():
        standard[name] = None if values is None else agreed(records.source, values)
    columns, blurred = {}, []
    for name in records.cells:
        if (ours := standard.get(name)) is not None:
            columns[name] = ours
            continue
        # The tools would take a column under one of our names for checked.
        stored = f"{name}_unread" if name in standard and records.known(name).any() else name
        columns[stored], conflicts = one_a_patient(_typed(records, name))
        blurred += [name] * bool(len(conflicts))
    if blurred:
        evidence = "a patient's rows disagree"
        records.source.decide(f"some values of {examples(blurred)} are missing", evidence)
    return columns | {name: values for name, values in standard.items() if values is not None}


def _typed(records: Records, name: str) -> pd.Series:
    cells = records.cells[name]
    if name in records.dtypes:
        return blanked(cells, MISSING).astype(records.dtypes[name])
    filled = [cell for cell in records.known(name).unique() if cell]
    words = [cell for cell in filled if not looks_numeric(cell)]
    holds_codes = is_id_name(name) or any(map(CODE.match, filled))
    if 0 < len(words) <= 3 and len(filled) > 2 * len(words) and not holds_codes:
        evidence = f"among its numbers is {examples(words, 3)}"
        records.source.decide(f"{name!r} is read as text", evidence, warn=True)
    if not words:
        return typed(cells, records.notation(name))
    return typed(one_spelling(cells, 3) if len(filled) <= _MAX_LEVELS else cells, Notation())
