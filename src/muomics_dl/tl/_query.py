"""Reading a new cohort as a model's encoder expects it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from .. import _data
from .._normalize.inputs import Assay, Inputs, batches_of, matching_modalities, normalized_inputs
from .._normalize.sample_scale import looks_unlogged
from .._normalize.scaler import Scaler
from .._normalize.scaler_fit import refit_scaler
from .._predict.model import Model
from .._predict.prediction import MIN_COVERAGE, TOO_LITTLE, Prediction, predict
from .._utils.arrays import Array
from .._utils.errors import examples
from ._network import modality_sources

_LEAST_TO_REFIT = 10


@dataclass(frozen=True)
class Query:
    """A cohort's normalised values, its prediction and coverage, and why some get no label."""

    inputs: Inputs
    prediction: Prediction
    coverage: pd.DataFrame
    reasons: pd.Series
    sources: _data.Sources
    groups: list[str]

    @property
    def assigned(self) -> Array:
        """Mark those of the prediction's patients who get a label."""
        return ~self.prediction.inputs.patients.isin(self.reasons.index)

    @property
    def labels(self) -> pd.Series:
        """Their labels, with all of the model's groups as categories."""
        best = pd.Categorical.from_codes(self.prediction.best, pd.Index(self.groups, dtype=object))
        return pd.Series(best, self.prediction.inputs.patients)[self.assigned]


def check_share(name: str, value: float) -> None:
    """Refuse an argument that is not between 0 and 1."""
    if not 0 <= value <= 1:
        raise ValueError(f"{name}={value!r} must lie between 0 and 1.")


def read_query(
    data: _data.Data,
    model: Model,
    *,
    mods: str | Iterable[str] | None = None,
    refit: bool = False,
    abstain: bool = True,
    min_coverage: float = MIN_COVERAGE,
) -> Query:
    """Normalise a cohort and put it to a model."""
    check_share("min_coverage", min_coverage)
    encoder = model.encoder
    chosen = _data.modalities(data, mods)
    names = {
        mod: own
        for mod, own in matching_modalities(data, encoder.scalers).items()
        if own in chosen and encoder.scalers[mod].features.isin(chosen[own].var_names).any()
    }
    if not names:
        wanted = (f"{mod!r} with {examples(x.features, 2)}" for mod, x in encoder.scalers.items())
        given = (f"{mod!r} with {examples(x.var_names, 2)}" for mod, x in chosen.items())
        raise ValueError(
            f"The cohort has none of the model's features. The model reads {'; '.join(wanted)}. "
            f"The cohort has {'; '.join(given)}. Rename the modalities or the features to match."
        )
    scalers = {mod: encoder.scalers[mod] for mod in names}
    if refit:
        scalers = {mod: _refitted(data, names[mod], own) for mod, own in scalers.items()}
    inputs = _with_every_assay(normalized_inputs(data, scalers), model)
    prediction = predict(model, inputs, min_coverage)

    reasons = pd.Series(f"{TOO_LITTLE}: none of the model's assays", _data.patients(data))
    reasons[inputs.patients] = f"{TOO_LITTLE}: no assay has {min_coverage:.0%} of its features"
    reasons = reasons.drop(prediction.inputs.patients)
    if abstain:
        reasons = pd.concat([reasons, prediction.doubts.dropna()])
    coverage = _coverage(data, model, names, inputs, prediction.inputs)
    return Query(
        inputs, prediction, coverage, reasons, modality_sources(encoder, names), model.groups
    )


def _refitted(data: _data.Data, mod: str, scaler: Scaler) -> Scaler:
    """Fit a scaler's features anew, on whatever scale the other platform reports."""
    settings = scaler.settings
    values = _data.matrix(data, mod, settings.layer)
    if len(values.patients) < _LEAST_TO_REFIT:
        raise ValueError(
            f"refit_scaling needs a cohort, but only {len(values.patients)} patients have {mod!r} "
            f"and it takes {_LEAST_TO_REFIT}. Leave that modality out with mods=, or do not refit."
        )
    if settings.kind in ("counts", "continuous") and settings.scale == "zscore":
        if _data.kind_of(data, mod, settings.layer) == "counts":
            settings = replace(settings, kind="counts", library=settings.library or "tmm", log=True)
        else:
            settings = replace(
                settings, kind="continuous", library=None, log=looks_unlogged(values)
            )
    batches = batches_of(data, mod, settings.batch)
    fresh = refit_scaler(replace(scaler, settings=settings), values, batches)
    # The model recognises a gap by the value that fills it.
    return replace(fresh, fitted=fresh.fitted.assign(fill=scaler.fitted["fill"]))


def _with_every_assay(inputs: Inputs, model: Model) -> Inputs:
    """Give the assays that were not read no patients."""
    assays = {
        mod: inputs.assays.get(mod)
        or Assay(np.empty(0, np.intp), np.empty((0, len(own.features)), np.float32), np.empty(0))
        for mod, own in sorted(model.encoder.scalers.items())
    }
    return Inputs(inputs.patients, assays)


def _coverage(
    data: _data.Data, model: Model, names: dict[str, str], read: Inputs, used: Inputs
) -> pd.DataFrame:
    rows = []
    for mod, assay in read.assays.items():
        features = model.encoder.scalers[mod].features
        given = _data.modality(data, names[mod]).var_names if mod in names else []
        rows.append(
            {
                "modality": mod,
                "n_features": len(features),
                "n_found": int(features.isin(given).sum()),
                "coverage": float(assay.coverage.mean()) if len(assay.rows) else 0.0,
                "n_patients": len(assay.rows),
                "n_used": len(used.assays[mod].rows),
            }
        )
    return pd.DataFrame(rows)
