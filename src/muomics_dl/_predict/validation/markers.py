"""Whether a reference cohort's markers set the same groups apart in a second cohort."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ..._normalize.inputs import Inputs, ModalityInputs
from ..._stats.multiple_testing import fdr
from ..._utils.arrays import Array
from ..model import Model
from ..prediction import Prediction, PredictionSettings
from ..views import fill_of
from .recurrence import contrasts, signature_p, standardized

_LEAST_PATIENTS = 3
_MOST_HIDDEN = 0.5  # of an assay's features
_LABEL_EVERYONE = PredictionSettings(abstain=False, min_coverage=0)

_FEATURE_COLUMNS = ["modality", "group", "feature", "reference_effect", "query_effect"]
_MARKER_COLUMNS = ["modality", "group", "n_markers", "same_direction", "effect_ratio", "p_value"]


def marker_recurrence(
    model: Model,
    reference: Prediction,
    query: Inputs,
    *,
    n_markers: int,
    n_null: int,
    rng: np.random.Generator,
) -> dict[str, pd.DataFrame]:
    """Return a row for each modality and group, and one for each of their markers.

    Markers would recur even in noise if they helped to assign the labels. So for each modality the
    query is labelled again, without that modality's markers.
    """
    k = len(model.groups)
    chosen = {
        mod: _strongest(model, mod, reference, modality, n_markers)
        for mod, modality in query.modalities.items()
        if min(len(modality.rows), len(reference.inputs.modalities[mod].rows))
        >= 2 * _LEAST_PATIENTS
    }
    rows, features = [], []
    for mod, markers in chosen.items():
        modality = query.modalities[mod]
        blind = model.predict(_without(model, query, mod, markers), _LABEL_EVERYONE)
        labels = blind.labels.cat.codes.to_numpy()[modality.rows]
        for group, known in markers.items():
            if not _can_be_compared(labels == group):
                continue
            values = standardized(modality.values[:, known.index])
            found, signs = contrasts(labels, k)[group] @ values, np.sign(known.to_numpy())
            p_value = signature_p(values @ signs, labels == group, n_null, rng)
            ratio = found @ signs / known.abs().sum()
            name = model.groups[group]
            rows.append((mod, name, len(known), np.mean(found * signs > 0), ratio, p_value))
            names = model.encoder.scalers[mod].features[known.index]
            features += [(mod, name, *row) for row in zip(names, known, found, strict=True)]
    table = pd.DataFrame(rows, columns=_MARKER_COLUMNS)
    return {
        "markers": table.assign(fdr=fdr(table["p_value"].to_numpy(float))),
        "marker_effects": pd.DataFrame(features, columns=_FEATURE_COLUMNS),
    }


def _can_be_compared(inside: Array) -> bool:
    return bool(min(inside.sum(), (~inside).sum()) >= _LEAST_PATIENTS)


def _strongest(
    model: Model, mod: str, reference: Prediction, query: ModalityInputs, n_markers: int
) -> dict[int, pd.Series]:
    """Return each group's largest effects in the reference, among what the query has measured."""
    modality, k = reference.inputs.modalities[mod], len(model.groups)
    labels = reference.labels.cat.codes.to_numpy()[modality.rows]
    shared = np.flatnonzero((query.values != fill_of(model.encoder, mod)).mean(axis=0) > 0.5)
    effects = contrasts(labels, k) @ standardized(modality.values[:, shared])
    count = min(n_markers, int(_MOST_HIDDEN * len(shared) / k))
    markers = {}
    for group, effect in enumerate(effects):
        if count and effect.any() and _can_be_compared(labels == group):
            top = np.argsort(-np.abs(effect), kind="stable")[:count]
            markers[group] = pd.Series(effect[top], shared[top])
    return markers


def _without(model: Model, inputs: Inputs, mod: str, markers: Mapping[int, pd.Series]) -> Inputs:
    modality, fill = inputs.modalities[mod], fill_of(model.encoder, mod)
    hidden = sorted({place for known in markers.values() for place in known.index})
    lost = (modality.values[:, hidden] != fill[hidden]).sum(axis=1) / len(fill)
    values = modality.values.copy()
    values[:, hidden] = fill[hidden]
    rest = ModalityInputs(modality.rows, values, (modality.coverage - lost).clip(min=1 / len(fill)))
    return Inputs(inputs.patients, inputs.modalities | {mod: rest})
