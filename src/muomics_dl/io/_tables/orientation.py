"""Telling whether a table's patients are in its rows or in its columns."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import combinations, product
from typing import TypeAlias

from ..._utils.errors import check_choice, examples
from .._decisions import STATED, AmbiguityError
from .._settings import AXES
from .column_names import FEATURE_IDS, key
from .measurements import Measurements
from .sample_ids import barcode, loose, no_shared_patient

Candidates: TypeAlias = dict[int, dict[str, str]]

_FEATURE_ID = re.compile(
    r"ENS[A-Z]*[GTP]\d{11}|FBgn\d|cg\d{8}|MIMAT\d|[a-z]{3}-(mi[rR]|let)-|.*_at$"
)
_FAMILIAR_GENES = frozenset({"a1bg", "a2m", "actb", "gapdh", "tp53", "egfr", "myc", "pten", "kras"})
_SAMPLED_IDS = 200


def axes_asked(patients_in: str | Mapping[str, str] | None, mods: Iterable[str]) -> dict[str, str]:
    """Read the argument `patients_in`, by modality."""
    if not isinstance(patients_in, Mapping):
        patients_in = dict.fromkeys(mods, patients_in) if patients_in is not None else {}
    for mod, axis in patients_in.items():
        check_choice("patients_in's modality", mod, list(mods))
        check_choice("patients_in", axis, AXES)
    return dict(patients_in)


def _mostly(ids: list[str], test: Callable[[str], object]) -> bool:
    sampled = ids[:: max(1, len(ids) // _SAMPLED_IDS)]
    return 2 * sum(bool(test(name)) for name in sampled) >= len(sampled)


def orient_alone(table: Measurements, asked: str | None, features: Collection[str]) -> None:
    """Settle a table by what the user says, its known `features`, or the look of its ids."""
    barcoded = [axis for axis in (0, 1) if _mostly(table.ids(axis), barcode)]
    familiar = [axis for axis in (0, 1) if _mostly(table.ids(axis), _FEATURE_ID.match)]
    known = set(features)
    hits = [len(known.intersection(table.ids(axis))) if known else 0 for axis in (0, 1)]
    if asked := asked or table.source.stated.patients_in:
        table.patient_axis, table.axis_evidence = AXES.index(asked), STATED
        if barcoded == [1 - table.patient_axis]:
            raise ValueError(
                f"patients_in={asked!r}, but the {AXES[barcoded[0]]} of {table.source} are "
                "TCGA barcodes. Name only the tables that need it: patients_in={mod: ...}."
            )
    elif len(barcoded) == 1:
        table.patient_axis, table.axis_evidence = barcoded[0], "their ids are TCGA barcodes"
    elif table.patient_axis is None and max(hits) > 2 * min(hits):
        table.patient_axis = hits.index(min(hits))
        table.axis_evidence = "the other axis has the features that were asked for"
    elif table.patient_axis is None and len(familiar) == 1:
        table.patient_axis = 1 - familiar[0]
        table.axis_evidence = "the other axis has ids of genes or probes"


def candidate_ids(table: Measurements) -> Candidates:
    """Map the `loose` ids of each axis that may be the patients to their spellings.

    The likelier axis comes first, since messages quote the first ids.
    """
    axes = (0, 1) if table.patient_axis is None else (table.patient_axis,)
    has_genes = key(table.corner) in FEATURE_IDS
    ordered = sorted(axes, key=lambda axis: -axis if has_genes else table.values.shape[axis])
    return {axis: {loose(name): name for name in table.ids(axis)} for axis in ordered}


def orient_together(
    tables: Mapping[str, Measurements], ids: Mapping[str, Candidates], clinical: Mapping[str, str]
) -> None:
    """Settle the other tables by the ids that they share. `ids` holds their `candidate_ids`."""
    if not clinical and all(table.patient_axis is None for table in tables.values()):
        _orient_a_pair(tables, ids)
    known = dict(clinical)
    waiting = dict(tables)
    while waiting:
        for mod, table in waiting.items():
            if table.patient_axis is None:
                table.patient_axis = _axis_with(known, ids[mod])
                table.axis_evidence = "other tables have the same ids"
            if table.patient_axis is not None:
                known |= ids[mod][table.patient_axis]
                del waiting[mod]
                break
        else:
            mod, table = next(iter(waiting.items()))
            if known and not any(known.keys() & axis for axis in ids[mod].values()):
                shown = [*table.ids(1)[:2], table.ids(0)[0]]
                raise no_shared_patient(table.source, shown, known.values())
            raise _undecided(table, alone=len(tables) == 1)


def _axis_with(known: Mapping[str, str], axes: Candidates) -> int | None:
    shares = [len(axes[axis].keys() & known) / len(axes[axis]) for axis in (0, 1)]
    best = int(shares[1] > shares[0])
    return best if shares[best] > 2 * shares[1 - best] else None


def _orient_a_pair(tables: Mapping[str, Measurements], ids: Mapping[str, Candidates]) -> None:
    """Find two tables that share one axis only. Two assays may share their genes as well."""
    for one, other in combinations(sorted(tables), 2):
        shared = {(i, j): ids[one][i].keys() & ids[other][j] for i, j in product((0, 1), repeat=2)}
        pairs = [pair for pair, names in shared.items() if names and not names & _FAMILIAR_GENES]
        if len(pairs) != 1:
            continue
        labelled_features = pairs[0] == (0, 0) and all(
            key(tables[mod].corner) in FEATURE_IDS for mod in (one, other)
        )
        if not labelled_features:
            tables[one].patient_axis, tables[other].patient_axis = pairs[0]
            tables[one].axis_evidence = tables[other].axis_evidence = "two assays share these ids"
            return


def _undecided(table: Measurements, alone: bool) -> ValueError:
    why = "" if alone else " The tables share no patient, or share their features too."
    return AmbiguityError(
        f"Cannot tell whether the patients of {table.source} are its rows "
        f"({examples(table.ids(0), 3)}) or its columns ({examples(table.ids(1), 3)}).{why} Pass "
        "patients_in='rows' or patients_in='columns', or a clinical table that lists them.",
        table.source.line("patients_in", "columns"),
    )
