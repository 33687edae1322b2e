"""From a table to a modality: one row a patient, and one column a feature."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from ... import _data
from ..._utils.arrays import Array, block_slices
from ..._utils.errors import examples
from .._decisions import STATED, Source
from .._settings import toml_line
from .annotations import storable_names, typed_table, with_positions
from .column_names import SUMMARIES, words
from .column_roles import refuse_outcomes
from .measurements import Measurements, as_cells
from .numbers import narrowed
from .sample_choice import row_names
from .sample_ids import Sample, SampleSheet
from .sample_types import type_of

_COUNTERS = frozenset(
    {"N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"}
    | {
        f"{prefix}{name}"
        for prefix in ("", "__", "X__")
        for name in ("no_feature", "ambiguous", "too_low_aQual", "not_aligned")
    }
    | {"alignment_not_unique", "__alignment_not_unique", "X__alignment_not_unique"}
)
_DATE = re.compile(
    r"\d\d?[-. ]+(Mar|Mrz|Sep|Oct|Dec)|(Mar|Sep|Oct|Dec)-\d\d|\d{4}-\d\d-\d\d 00:00:00"
)
_RULES = {"counts": "summed", "binary": "merged (1 if any is 1)"}
_OF_THE_PATIENT = frozenset(
    words("age gender stage grade batch purity bmi time event status relapse recurrence response")
)


def to_modality(mod: str, table: Measurements, sheet: SampleSheet) -> AnnData:
    """Choose the samples asked for, and merge repeats. The result may have no patients."""
    table.put_patients_in_rows()
    source = table.source
    refuse_outcomes(source, table.ids(1))
    features, counted = _real_features(table)
    kind = source.stated.kind or table.kind or counted
    rows = _measured_samples(table)
    names = table.rows.index[rows].tolist()
    found = [sheet.identify(name) for name in names]
    labels = row_names(source, names, found)
    kept = [i for i, label in enumerate(labels) if label]
    obs = _with_sample_columns(table.rows.iloc[rows], found, source).iloc[kept]
    obs.index = pd.Index([labels[i] for i in kept], dtype=object)
    var = _with_dates_apart(source, table.columns.iloc[features])

    matrix = _gather(table.values, rows[kept], features)
    table.values = np.empty((0, 0))  # a large table is held only twice at once
    if len(obs) and not (obs.index.is_unique and var.index.is_unique):
        rule = kind or _inferred_kind(mod, matrix)
        _record_merges(source, obs.index, var.index, rule)
        matrix, obs = _merge(matrix, obs, rule)
        matrix, var = _merge(matrix.T, var, rule)
        matrix = np.ascontiguousarray(matrix.T)
    uns: dict[str, Any] = dict(table.uns)
    layers = {}
    if kind:
        uns["kind"] = kind
        evidence = STATED if source.stated.kind else "the file's format"
        source.decide(f"the values are of the kind {kind!r}", evidence, source.line("kind", kind))
    if table.variant_classes:
        uns["variant_classes"] = table.variant_classes
        codes = np.where(matrix > 0, len(table.variant_classes) + 1 - matrix, 0)
        layers["variant_class"], matrix = codes.astype(np.int8), np.minimum(matrix, 1)
    obs = typed_table(obs, text=("site", "plate", "patient"))
    var = typed_table(with_positions(var), text=("chromosome",))
    return AnnData(matrix, obs=obs, var=var, uns=uns, layers=layers)


def _real_features(table: Measurements) -> tuple[Array, str | None]:
    """Leave out totals, an aligner's counters and ages; whole counters show counts."""
    names = table.ids(1)
    counters = [j for j, name in enumerate(names) if name in _COUNTERS]
    lowered = list(map(str.lower, names))
    clinical = [j for j, name in enumerate(lowered) if name in _OF_THE_PATIENT]
    dropped = counters + clinical + [j for j, name in enumerate(lowered) if name in SUMMARIES]
    if len(dropped) == len(names):
        raise ValueError(f"{table.source} has no features, only {examples(names)}.")
    if dropped:
        shown = examples([names[j] for j in dropped], 10)
        table.source.decide(f"not taken for features: {shown}", "their names")
    for j in clinical:
        table.rows[names[j]] = as_cells(table.values[:, j])
    counts = table.values[:, counters]
    is_counts = counters and (counts == np.rint(counts)).all()
    return np.delete(np.arange(len(names)), dropped), "counts" if is_counts else None


def _with_dates_apart(source: Source, var: pd.DataFrame) -> pd.DataFrame:
    """Keep MARC1 and MARCH1 two genes, though a spreadsheet has made both ``1-Mar``."""
    names = var.index.to_numpy(copy=True)
    dates = [j for j, name in enumerate(names) if "-" in name or name[:1].isdigit()]
    if not (dates := [j for j in dates if _DATE.fullmatch(names[j])]):
        return var
    evidence = f"a spreadsheet has turned gene symbols into dates: {examples(names[dates])}"
    source.decide(f"kept a date as the name of {len(dates)} features", evidence, warn=True)
    names[dates] = storable_names(names[dates])
    return var.set_axis(pd.Index(names, dtype=object))


def _measured_samples(table: Measurements) -> Array:
    empty = np.isnan(np.fmax.reduce(table.values, axis=1))
    if empty.all():
        raise ValueError(f"{table.source} has no sample with a value.")
    if empty.any():
        ids = table.rows.index[empty].tolist()
        table.source.decide(f"left out {len(ids)} samples", "they have no value at all", ids=ids)
    return np.flatnonzero(~empty)


def _with_sample_columns(
    obs: pd.DataFrame, found: Sequence[Sample], source: Source
) -> pd.DataFrame:
    columns = {"site": [s.site for s in found], "plate": [s.plate for s in found]}
    if source.reading.settings.samples == "all":
        listed = obs.get("patient", [""] * len(obs))
        obs = obs.assign(
            patient=[
                s.patient if s.patient != name else patient or name
                for s, name, patient in zip(found, obs.index, listed, strict=True)
            ]
        )
        if any(s.code for s in found):
            columns["sample_type"] = [type_of(s.code) for s in found]
    return obs.assign(**{n: cells for n, cells in columns.items() if any(cells) and n not in obs})


def _record_merges(source: Source, patients: pd.Index, features: pd.Index, kind: str) -> None:
    rule, replicates = _RULES.get(kind, "averaged"), source.reading.settings.replicates
    if len(repeated := patients[patients.duplicated()].unique()):
        source.decide(
            f"the samples of {len(repeated)} patients were {rule}",
            STATED if replicates else "they are aliquots of one tissue",
            toml_line("replicates", value=replicates) if replicates else "",
            ids=repeated.tolist(),
        )
    if len(repeated := features[features.duplicated()].unique()):
        evidence = f"they are listed more than once: {examples(repeated, 3)}"
        source.decide(f"the rows of {len(repeated)} features were {rule}", evidence)


def _gather(values: Array, rows: Array, columns: Array) -> Array:
    """Copy a selection into row-major order, in blocks small enough to transpose in cache."""
    if values.flags.c_contiguous and values.shape == (len(rows), len(columns)):
        return values
    result = np.empty((len(rows), len(columns)), values.dtype)
    if values.flags.c_contiguous:
        for part in block_slices(len(rows), values.shape[1]):
            result[part] = values[rows[part]].take(columns, axis=1)
    else:
        for part in block_slices(len(columns), 16 * len(values)):
            result[:, part] = values.T[columns[part]].take(rows, axis=1).T
    return result


def _inferred_kind(mod: str, matrix: Array) -> str:
    with _data.mudata_options():
        return _data.kind_of(MuData({mod: AnnData(matrix)}), mod)


def _merge(values: Array, axis: pd.DataFrame, kind: str) -> tuple[Array, pd.DataFrame]:
    """Merge the rows that share a name, into the place of the first."""
    if axis.index.is_unique:
        return values, axis
    first, repeated = ~axis.index.duplicated(), np.flatnonzero(axis.index.duplicated(keep=False))
    merged, merged_axis = values[first], axis[first].copy()
    groups = pd.Series(repeated).groupby(axis.index[repeated].to_numpy()).indices
    places = merged_axis.index.get_indexer(list(groups))
    members = [repeated[group] for group in groups.values()]
    combined = narrowed(np.stack([_combine(values[rows], kind) for rows in members]))
    merged = merged.astype(np.result_type(merged, combined), copy=False)
    merged[places] = combined
    for j, (_, column) in enumerate(axis.items()):
        cells = column.to_numpy()
        merged_axis.iloc[places, j] = [
            ";".join(sorted(set(cells[rows]) - {""})) for rows in members
        ]
    return merged, merged_axis


def _combine(rows: Array, kind: str) -> Array:
    if kind == "binary":
        return np.fmax.reduce(rows)
    present = (~np.isnan(rows)).sum(axis=0)
    with np.errstate(invalid="ignore"):
        total = np.nansum(np.sort(rows, axis=0), axis=0, dtype=np.float64)
    return np.where(present, total / (1 if kind == "counts" else np.maximum(present, 1)), np.nan)
