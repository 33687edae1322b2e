"""Fitting the scalers of a whole cohort, and reading the values that a network may learn from."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from .. import _data
from .._data import Data, Matrix
from .._presets import PRESETS
from .._utils.arguments import Names
from .._utils.progress import log
from .inputs import Inputs, batches_of, normalized_inputs
from .scaler import Scaler
from .scaler_fit import Fit, NoUsableFeatureError, fit_scaler, refit_scaler
from .scaler_store import (
    discard_scaler,
    excluded_features,
    fitted_on_others,
    normalized_mods,
    store_scaler,
    stored_scalers,
)
from .settings import ScalerSettings, choose_settings

_MIN_PATIENTS = 3


def normalize_for(
    data: Data, mods: Names | None, preset: str | None
) -> tuple[dict[str, Scaler], Inputs]:
    """Return the scalers and normalised values that ``tl.subtype`` trains on.

    A scaling that the user asked for is kept. Any other is fitted for the preset, and stored.
    """
    if preset is not None and "normalize" not in PRESETS[preset]:
        return training_inputs(data, mods or normalized_mods(data, preset=preset) or None)
    asked_for = normalized_mods(data, mods, automatic=False)
    rest = [mod for mod in _data.modalities(data, mods) if mod not in asked_for]
    settings = {mod: choose_settings(data, mod, preset) for mod in rest}
    fits = fit_and_store(data, settings, preset=preset, automatic=True, required=not asked_for)
    return _training_inputs(data, stored_scalers(data, asked_for) if asked_for else {}, fits)


def training_inputs(data: Data, mods: Names | None = None) -> tuple[dict[str, Scaler], Inputs]:
    """Read a cohort's scalers, and apply them to the patients whom they were meant for.

    A scaler that was fitted before the cohort was split is fitted again, though not stored, so
    that nothing trained here knows the patients who were held out.
    """
    return _training_inputs(data, stored_scalers(data, mods), {})


def refit_on(data: Data, scalers: Mapping[str, Scaler], patients: pd.Index) -> dict[str, Scaler]:
    """Fit a cohort's stored scalers on some of its patients, selecting the features anew."""
    return {mod: _refit(data, mod, scaler, patients).scaler for mod, scaler in scalers.items()}


def transfer_scaler(
    data: Data, mod: str, scaler: Scaler, patients: pd.Index | None = None
) -> Scaler:
    """Fit a scaler's features on another cohort's modality, whatever scale that comes on.

    A feature that the cohort lacks keeps its old values, and reads as missing.
    """
    values = _data.matrix(data, mod, scaler.settings.layer)
    values = values if patients is None else values.restrict(patients)
    return refit_scaler(scaler, values, batches_of(data, mod, scaler.settings.batch))


def fit_and_store(
    data: Data,
    settings: Mapping[str, ScalerSettings],
    *,
    preset: str | None,
    exclude: Mapping[str, Collection[str]] | None = None,
    automatic: bool = False,
    required: bool = True,
) -> dict[str, Fit]:
    """Fit and store the scalers. A modality with no usable feature is left out.

    If that leaves none and one is `required`, the cohort is refused.
    """
    fits, unusable = {}, {}
    for mod, values in _training_matrices(data, settings).items():
        batches, excluded = batches_of(data, mod, settings[mod].batch), (exclude or {}).get(mod, ())
        try:
            fits[mod] = fit_scaler(values, settings[mod], batches=batches, exclude=excluded)
        except NoUsableFeatureError as error:
            unusable[mod] = str(error)
    if required and not fits:
        raise NoUsableFeatureError(f"{' '.join(unusable.values())} Check the values.")
    with _data.writing(data):
        for mod, cause in unusable.items():
            log.warning("%s It is left out.", cause)
            discard_scaler(data, mod)
        for mod, fit in fits.items():
            store_scaler(data, mod, fit.scaler, fit.reasons, preset=preset, automatic=automatic)
            log.info(_describe(mod, fit))
    return fits


def _training_inputs(
    data: Data, stored: Mapping[str, Scaler], fresh: Mapping[str, Fit]
) -> tuple[dict[str, Scaler], Inputs]:
    fits, patients = dict(fresh), _data.patients(data)
    for mod, scaler in stored.items():
        if fitted_on_others(data, mod):
            log.info("%s: the scaling saw patients who are not here, so it is fitted again.", mod)
            fits[mod] = _refit(data, mod, scaler, patients)
    scalers = dict(sorted({**stored, **{mod: fit.scaler for mod, fit in fits.items()}}.items()))
    inputs = normalized_inputs(data, scalers, fits=fits)
    complete = any(scaler.settings.complete for scaler in scalers.values())
    return scalers, inputs.with_modalities(every=complete)


def _refit(data: Data, mod: str, scaler: Scaler, patients: pd.Index) -> Fit:
    settings = scaler.settings
    if settings.complete:
        patients = patients.intersection(_with_every_modality(data, normalized_mods(data)))
    values = _data.matrix(data, mod, settings.layer).restrict(patients)
    _check_size(values, f"modality {mod!r}")
    batches = batches_of(data, mod, settings.batch)
    return fit_scaler(values, settings, batches=batches, exclude=excluded_features(data, mod))


def _training_matrices(data: Data, settings: Mapping[str, ScalerSettings]) -> dict[str, Matrix]:
    matrices = {mod: _data.matrix(data, mod, chosen.layer) for mod, chosen in settings.items()}
    if complete := any(chosen.complete for chosen in settings.values()):
        shared = _measured_in_all(data, matrices.values())
        matrices = {mod: values.restrict(shared) for mod, values in matrices.items()}
    for mod, values in matrices.items():
        _check_size(values, "every assay" if complete else f"modality {mod!r}")
    return matrices


def _with_every_modality(data: Data, mods: list[str]) -> pd.Index:
    layers = {mod: scaler.settings.layer for mod, scaler in stored_scalers(data, mods).items()}
    return _measured_in_all(data, [_data.matrix(data, mod, layers[mod]) for mod in mods])


def _measured_in_all(data: Data, matrices: Collection[Matrix]) -> pd.Index:
    shared = _data.patients(data)
    for values in matrices:
        measured = [np.isfinite(rows).any(axis=1) for _, rows in values.row_blocks()]
        shared = shared.intersection(values.patients[np.concatenate(measured)])
    return shared


def _check_size(values: Matrix, what: str) -> None:
    if len(values.patients) < _MIN_PATIENTS:
        raise ValueError(
            f"Only {len(values.patients)} patients have {what}, too few to fit a scaling. "
            "Leave the scarce modality out with mods=."
        )


def _describe(mod: str, fit: Fit) -> str:
    scaler, reasons, settings = fit.scaler, fit.reasons, fit.scaler.settings
    steps = [
        settings.library and f"{settings.library} counts per million",
        settings.log and "log2",
        settings.quantile and "quantile normalisation",
        settings.batch and f"{len(scaler.batch_offsets)} batches of {settings.batch!r} centred",
        settings.scale != "none" and settings.scale,
    ]
    dropped = ", ".join(f"{n} {why}" for why, n in reasons[reasons != ""].value_counts().items())
    return (
        f"{mod}: {settings.kind} ({', '.join(step for step in steps if step) or 'as given'}); "
        f"kept {len(scaler.features)} of {len(reasons)} features; dropped {dropped or 'none'}"
    )
