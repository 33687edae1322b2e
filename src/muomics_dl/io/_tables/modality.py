"""From a table to a modality: one row a patient, and one column a feature."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from ... import _data
from ..._utils.arrays import Array, block_slices
from ..._utils.errors import examples
from ..._utils.progress import log
from .annotations import typed_table
from .column_names import ANNOTATIONS, SUMMARIES, key
from .column_roles import refuse_outcomes
from .measurements import Measurements
from .numbers import narrowed
from .sample_ids import SAMPLE_CODES, Sample, barcode, identify, loose, type_of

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


def to_modality(
    mod: str, table: Measurements, sheet: Mapping[str, Sample], samples: str
) -> AnnData:
    """Choose the samples asked for, and merge repeats. The result may have no patients."""
    values, obs, var = table.values, table.rows, table.columns
    if table.patient_axis == 1:
        values, obs, var = values.T, var, obs
    refuse_outcomes(table.source, var.index.tolist())
    features, kind = _real_features(mod, values, var.index.tolist())
    kind = table.kind or kind
    rows = _measured_samples(mod, values, obs.index.tolist())
    names = obs.index[rows].tolist()
    _check_repeats(table.source, names)
    found = [identify(name, sheet) for name in names]
    labels = _labels(mod, names, found, samples)
    kept = [i for i, label in enumerate(labels) if label]
    _check_aliquots(table.source, [(names[i], found[i]) for i in kept], samples)
    obs = _with_sample_columns(obs.iloc[rows], found, samples).iloc[kept]
    obs.index = pd.Index([labels[i] for i in kept], dtype=object)
    var = var.iloc[features]

    matrix = _gather(values, rows[kept], features)
    table.values = values = np.empty((0, 0))  # a large table is held only twice at once
    if len(obs) and not (obs.index.is_unique and var.index.is_unique):
        rule = kind or _kind_of(mod, matrix)
        matrix, obs = _merge(f"{mod}: patients with several samples", matrix, obs, rule)
        matrix, var = _merge(f"{mod}: features listed more than once", matrix.T, var, rule)
        matrix = np.ascontiguousarray(matrix.T)
    uns = {"kind": kind} if kind else {}
    obs = typed_table(obs, text=("site", "plate", "patient"))
    return AnnData(matrix, obs=obs, var=typed_table(var), uns=uns)


def _real_features(mod: str, values: Array, names: list[str]) -> tuple[Array, str | None]:
    """Leave out totals and an aligner's counters; whole counters show that these are counts."""
    counters = [j for j, name in enumerate(names) if name in _COUNTERS]
    dropped = counters + [j for j, name in enumerate(names) if name.lower() in SUMMARIES]
    if dropped:
        log.info(f"{mod}: dropped {examples([names[j] for j in dropped])}, which are not features.")
    if len(dropped) == len(names):
        raise ValueError(f"{mod} has no features, only {examples(names)}.")
    if dates := [name for name in names if _DATE.fullmatch(name)]:
        log.warning(f"{mod}: a spreadsheet has turned gene symbols into dates: {examples(dates)}.")
    is_counts = counters and (values[:, counters] == np.rint(values[:, counters])).all()
    return np.delete(np.arange(len(names)), dropped), "counts" if is_counts else None


def _measured_samples(mod: str, values: Array, names: list[str]) -> Array:
    empty = np.isnan(np.fmax.reduce(values, axis=1))
    other = np.array([name.lower() in SUMMARIES or key(name) in ANNOTATIONS for name in names])
    for dropped, why in ((empty, "have no value at all"), (other, "are not samples")):
        if dropped.any():
            log.info(f"{mod}: dropped {examples(np.array(names)[dropped])}, which {why}.")
    if (empty | other).all():
        raise ValueError(f"{mod} has no sample with a value, only {examples(names)}.")
    return np.flatnonzero(~empty & ~other)


def _check_repeats(source: str, names: list[str]) -> None:
    counts = Counter(names)
    # Aliquots whose barcodes were cut short do repeat, but not three times each.
    most = 3 if barcode(names[0]) else 2
    if len(names) > 3 and most * len(counts) <= len(names):
        raise ValueError(
            f"{source} repeats most of its sample ids ({examples(counts)}). Are they names of "
            "groups, or has the table one value a line? Give each sample one row or column, "
            "with an id of its own."
        )


def _labels(mod: str, names: list[str], found: list[Sample], samples: str) -> list[str]:
    """Give each sample the name of its row in the result, or none if it is left out."""
    if samples == "all":
        return [
            f"{sample.patient}-{sample.code or '01'}" if barcode(name) else name
            for name, sample in zip(names, found, strict=True)
        ]
    ranks = {code: rank for rank, code in enumerate(SAMPLE_CODES[samples])}
    best: dict[str, int] = {}
    for sample in found:
        if sample.code in ranks:
            best[sample.patient] = min(ranks[sample.code], best.get(sample.patient, len(ranks)))
    labels = [s.patient if ranks.get(s.code, -1) == best.get(s.patient) else "" for s in found]
    dropped: dict[str, list[str]] = {}
    for name, sample, label in zip(names, found, labels, strict=True):
        if not label:
            dropped.setdefault(type_of(sample.code), []).append(name)
    for sample_type, ids in dropped.items():
        log.info(
            f"{mod}: left out {len(ids)} {sample_type} samples, since samples={samples!r}: "
            f"{examples(ids, 3)}."
        )
    lost = {s.patient for s in found if s.code in SAMPLE_CODES["tumor"]} - best.keys()
    if lost and samples == "primary":
        log.warning(
            f"{mod}: left out {examples(sorted(lost), 3)}, whose only tumour samples are not "
            "primary. samples='tumor' keeps them."
        )
    return labels


def _check_aliquots(source: str, kept: list[tuple[str, Sample]], samples: str) -> None:
    """Refuse to merge a patient's samples unless something says that they are one tissue."""
    seen: dict[str, str] = {}
    for name, sample in kept if samples != "all" else ():
        if not sample.code and loose(seen.setdefault(sample.patient, name)) != loose(name):
            raise ValueError(
                f"{source}: {seen[sample.patient]!r} and {name!r} both belong to patient "
                f"{sample.patient!r}, and nothing says that they are one tumour. Pass "
                "samples='all' to keep them apart, or add a sample_type column (primary, normal, "
                "metastasis) to the sample sheet."
            )


def _with_sample_columns(obs: pd.DataFrame, found: Sequence[Sample], samples: str) -> pd.DataFrame:
    columns = {"site": [s.site for s in found], "plate": [s.plate for s in found]}
    if samples == "all":
        columns["patient"] = [s.patient for s in found]
        if any(s.code for s in found):
            columns["sample_type"] = [type_of(s.code) for s in found]
    return obs.assign(**{n: cells for n, cells in columns.items() if any(cells) and n not in obs})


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


def _kind_of(mod: str, matrix: Array) -> str:
    with _data.mudata_options():
        return _data.kind_of(MuData({mod: AnnData(matrix)}), mod)


def _merge(what: str, values: Array, axis: pd.DataFrame, kind: str) -> tuple[Array, pd.DataFrame]:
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
    log.info(f"{what} were {_RULES.get(kind, 'averaged')}: {examples(groups, 3)}.")
    return merged, merged_axis


def _combine(rows: Array, kind: str) -> Array:
    if kind == "binary":
        return np.fmax.reduce(rows)
    present = (~np.isnan(rows)).sum(axis=0)
    with np.errstate(invalid="ignore"):
        total = np.nansum(np.sort(rows, axis=0), axis=0, dtype=np.float64)
    return np.where(present, total / (1 if kind == "counts" else np.maximum(present, 1)), np.nan)
