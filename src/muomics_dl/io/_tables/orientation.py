"""Telling whether a table's patients are in its rows or in its columns."""

import re
from collections.abc import Callable, Iterable, Mapping
from itertools import combinations, product

from ..._utils.errors import check_choice, examples
from .column_names import FEATURE_IDS, key
from .measurements import Measurements
from .sample_ids import barcode, loose, no_shared_patient

AXES = ("rows", "columns")

_FEATURE_ID = re.compile(
    r"ENS[A-Z]*[GTP]\d{11}|FBgn\d|cg\d{8}|MIMAT\d|[a-z]{3}-(mi[rR]|let)-|.*_at$"
)
_FAMILIAR_GENES = frozenset({"a1bg", "a2m", "actb", "gapdh", "tp53", "egfr", "myc", "pten", "kras"})
_SAMPLED_IDS = 200


def check_patients_in(patients_in: str | Mapping[str, str] | None, mods: Iterable[str]) -> None:
    """Refuse a bad `patients_in` argument."""
    if isinstance(patients_in, Mapping):
        for mod, axis in patients_in.items():
            check_choice("patients_in's modality", mod, list(mods))
            check_choice("patients_in", axis, AXES)
    elif patients_in is not None:
        check_choice("patients_in", patients_in, AXES)


def _mostly(ids: list[str], test: Callable[[str], object]) -> bool:
    sampled = ids[:: max(1, len(ids) // _SAMPLED_IDS)]
    return 2 * sum(bool(test(name)) for name in sampled) >= len(sampled)


def orient_alone(
    tables: Mapping[str, Measurements], patients_in: str | Mapping[str, str] | None
) -> None:
    """Settle the tables that the user, the format, or the look of the ids settles."""
    for mod, table in tables.items():
        asked = patients_in.get(mod) if isinstance(patients_in, Mapping) else patients_in
        barcoded = [axis for axis in (0, 1) if _mostly(table.ids(axis), barcode)]
        features = [axis for axis in (0, 1) if _mostly(table.ids(axis), _FEATURE_ID.match)]
        if asked is not None:
            table.patient_axis = AXES.index(asked)
            if barcoded == [1 - table.patient_axis]:
                raise ValueError(
                    f"patients_in={asked!r}, but the {AXES[barcoded[0]]} of {table.source} are "
                    "TCGA barcodes. Name only the tables that need it: patients_in={mod: ...}."
                )
        elif len(barcoded) == 1:
            table.patient_axis = barcoded[0]
        elif table.patient_axis is None and len(features) == 1:
            table.patient_axis = 1 - features[0]


def candidate_ids(table: Measurements) -> dict[int, set[str]]:
    """Return the `loose` ids of each axis that may be the patients."""
    axes = (0, 1) if table.patient_axis is None else (table.patient_axis,)
    return {axis: set(map(loose, table.ids(axis))) for axis in axes}


def orient_together(
    tables: Mapping[str, Measurements], ids: Mapping[str, dict[int, set[str]]], clinical: set[str]
) -> None:
    """Settle the other tables by the ids that they share. `ids` holds their `candidate_ids`."""
    if not clinical and all(table.patient_axis is None for table in tables.values()):
        _orient_a_pair(tables, ids)
    known = set(clinical)
    waiting = dict(tables)
    while waiting:
        for mod, table in waiting.items():
            if table.patient_axis is None:
                table.patient_axis = _axis_with(known, ids[mod])
            if table.patient_axis is not None:
                known |= ids[mod][table.patient_axis]
                del waiting[mod]
                break
        else:
            mod, table = next(iter(waiting.items()))
            if known and not any(known & axis for axis in ids[mod].values()):
                shown = [*table.ids(1)[:2], table.ids(0)[0]]
                raise no_shared_patient(table.source, shown, known)
            raise _undecided(table, alone=len(tables) == 1)


def _axis_with(known: set[str], axes: dict[int, set[str]]) -> int | None:
    shares = [len(axes[axis] & known) / len(axes[axis]) for axis in (0, 1)]
    best = int(shares[1] > shares[0])
    return best if shares[best] > 2 * shares[1 - best] else None


def _orient_a_pair(
    tables: Mapping[str, Measurements], ids: Mapping[str, dict[int, set[str]]]
) -> None:
    """Find two tables that share one axis only. Two assays may share their genes as well."""
    for one, other in combinations(sorted(tables), 2):
        shared = {(i, j): ids[one][i] & ids[other][j] for i, j in product((0, 1), repeat=2)}
        pairs = [pair for pair, names in shared.items() if names and not names & _FAMILIAR_GENES]
        if len(pairs) != 1:
            continue
        labelled_features = pairs[0] == (0, 0) and all(
            key(tables[mod].corner) in FEATURE_IDS for mod in (one, other)
        )
        if not labelled_features:
            tables[one].patient_axis, tables[other].patient_axis = pairs[0]
            return


def _undecided(table: Measurements, alone: bool) -> ValueError:
    why = "" if alone else " The tables share no patient, or share their features too."
    return ValueError(
        f"Cannot tell whether the patients of {table.source} are its rows "
        f"({examples(table.ids(0), 3)}) or its columns ({examples(table.ids(1), 3)}).{why} Pass "
        "patients_in='rows' or patients_in='columns', or a clinical table that lists them."
    )
