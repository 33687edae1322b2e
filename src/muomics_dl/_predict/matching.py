"""Reading a new cohort as a model expects it."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from .. import _data
from .._normalize.cohort import transfer_scaler
from .._normalize.inputs import (
    Inputs,
    ModalityInputs,
    matching_modalities,
    normalized_inputs,
)
from .._normalize.scaler import Scaler
from .._utils.errors import examples
from .model import Model

_LEAST_TO_REFIT = 10


def matched_names(
    data: _data.Data, model: Model, mods: str | Iterable[str] | None = None
) -> dict[str, str]:
    """Map each of the model's modalities that the cohort can feed to the cohort's name for it."""
    scalers, chosen = model.encoder.scalers, _data.modalities(data, mods)
    names = {
        mod: name
        for mod, name in matching_modalities(data, scalers).items()
        if name in chosen and scalers[mod].features.isin(chosen[name].var_names).any()
    }
    if not names:
        wanted = (f"{mod!r} with {examples(x.features, 2)}" for mod, x in scalers.items())
        given = (f"{mod!r} with {examples(x.var_names, 2)}" for mod, x in chosen.items())
        raise ValueError(
            f"The cohort has none of the model's features. The model reads {'; '.join(wanted)}. "
            f"The cohort has {'; '.join(given)}. Rename the modalities or the features to match."
        )
    return names


def model_inputs(
    data: _data.Data, model: Model, names: dict[str, str], *, refit: bool = False
) -> Inputs:
    """Normalise the named modalities, for all patients; the model's others get no patients."""
    scalers = {mod: model.encoder.scalers[mod] for mod in names}
    if refit:
        scalers = {mod: _refitted(data, names[mod], scaler) for mod, scaler in scalers.items()}
    read, everyone = normalized_inputs(data, scalers), _data.patients(data)
    places = everyone.get_indexer(read.patients)
    modalities = {
        mod: ModalityInputs(
            np.empty(0, np.intp), np.empty((0, len(x.features)), np.float32), np.empty(0)
        )
        for mod, x in sorted(model.encoder.scalers.items())
    }
    modalities |= {mod: replace(x, rows=places[x.rows]) for mod, x in read.modalities.items()}
    return Inputs(everyone, modalities)


def _refitted(data: _data.Data, mod: str, scaler: Scaler) -> Scaler:
    """Fit a scaler's features anew, on whatever scale the other platform reports."""
    settings = scaler.settings
    values = _data.matrix(data, mod, settings.layer)
    if len(values.patients) < _LEAST_TO_REFIT:
        raise ValueError(
            f"refit_scaling needs a cohort, but only {len(values.patients)} patients have {mod!r} "
            f"and it takes {_LEAST_TO_REFIT}. Leave that modality out with mods=, or do not refit."
        )
    fresh = transfer_scaler(data, mod, scaler)
    # The model recognises a gap by the value that fills it.
    return replace(fresh, fitted=fresh.fitted.assign(fill=scaler.fitted["fill"]))


def coverage_table(
    data: _data.Data, model: Model, names: dict[str, str], read: Inputs, used: Inputs
) -> pd.DataFrame:
    """Count, for each of the model's modalities, the features found and the patients used."""
    rows = []
    for mod, modality in read.modalities.items():
        features = model.encoder.scalers[mod].features
        given = _data.modality(data, names[mod]).var_names if mod in names else []
        rows.append(
            {
                "modality": mod,
                "n_features": len(features),
                "n_found": int(features.isin(given).sum()),
                "coverage": float(modality.coverage.mean()) if len(modality.rows) else 0.0,
                "n_patients": len(modality.rows),
                "n_used": len(used.modalities[mod].rows),
            }
        )
    return pd.DataFrame(rows)
