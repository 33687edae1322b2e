"""How a reference cohort's markers differ between the same groups in a second cohort.

This describes, and tests nothing: features that vary together do so in unrelated cancers too.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..._normalize.inputs import Inputs, ModalityInputs
from ..._utils.arrays import Array
from ..contrasts import contrasts
from ..prediction import Route

_LEAST_PATIENTS = 3
_MOST_PASSES = 4
_MOST_HIDDEN = 0.5  # of an assay's features

_FEATURE_COLUMNS = ["modality", "group", "feature", "reference_effect", "query_effect"]
_MARKER_COLUMNS = ["modality", "group", "n_markers", "same_direction", "effect_ratio"]


def marker_effects(
    route: Route,
    groups: Sequence[str],
    reference: Inputs,
    reference_labels: Array,
    query: Inputs,
    n_markers: int,
) -> dict[str, pd.DataFrame]:
    """Return a row for each modality and group, and one for each of their markers.

    Markers would agree even in noise if they helped to assign the labels. So for each modality the
    query is labelled again without its markers; many modalities share a few such passes.
    """
    chosen, blinded = {}, {}
    for mod, new in query.modalities.items():
        old = reference.modalities[mod]
        if min(len(new.rows), len(old.rows)) < 2 * _LEAST_PATIENTS:
            continue
        measured = ~np.isnan(new.values) & (new.values != route.gap(mod))
        shared = np.flatnonzero(measured.mean(axis=0) > 0.5)
        known = _effects(old.values[:, shared], reference_labels[old.rows], len(groups))
        count = min(n_markers, int(_MOST_HIDDEN * len(shared) / len(groups)))
        tops = np.argsort(-np.abs(known), axis=1, kind="stable")[:, :count]
        hidden, values = shared[np.unique(tops)], new.values.copy()
        values[:, hidden] = route.gap(mod)[hidden]
        coverage = new.coverage - measured[:, hidden].sum(axis=1) / values.shape[1]
        blinded[mod] = ModalityInputs(new.rows, values, coverage.clip(min=1 / values.shape[1]))
        chosen[mod] = shared, tops, known
    rows, features = [], []
    labels: dict[str, Array] = {}
    for start in range(min(_MOST_PASSES, len(blinded))):
        mods = list(blinded)[start::_MOST_PASSES]
        inputs = Inputs(query.patients, query.modalities | {mod: blinded[mod] for mod in mods})
        blind = route.predict(inputs, abstain=False).probabilities.to_numpy().argmax(axis=1)
        labels |= dict.fromkeys(mods, blind)
    for mod, (shared, tops, known) in chosen.items():
        new = query.modalities[mod]
        found = _effects(new.values[:, shared], labels[mod][new.rows], len(groups))
        for group, top, before, after in zip(groups, tops, known, found, strict=True):
            before, after, names = before[top], after[top], route.features(mod)[shared[top]]
            if before.any() and after.any():
                ratio = after @ np.sign(before) / np.abs(before).sum()
                rows.append((mod, group, len(top), np.mean(before * after > 0), ratio))
                features += [(mod, group, *row) for row in zip(names, before, after, strict=True)]
    return {
        "markers": pd.DataFrame(rows, columns=_MARKER_COLUMNS),
        "marker_effects": pd.DataFrame(features, columns=_FEATURE_COLUMNS),
    }


def _effects(values: Array, labels: Array, k: int) -> Array:
    """Return each group's mean less the others', in sd; 0 where either side is too small."""
    counts = (~np.isnan(values)).sum(axis=0).clip(min=1)
    centred = np.nan_to_num(values - np.nansum(values, axis=0) / counts)
    sd = np.sqrt(np.square(centred).mean(axis=0))
    sizes = np.bincount(labels, minlength=k)
    comparable = np.minimum(sizes, len(labels) - sizes) >= _LEAST_PATIENTS
    return contrasts(labels, k) @ centred / np.where(sd > 1e-6, sd, np.inf) * comparable[:, None]
