"""Fitting the scalers of a whole cohort, and reading the values that a network may learn from."""

from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import replace

import numpy as np
import pandas as pd

from .. import _data
from .._data import Data, Matrix
from .._presets import PRESETS
from .._stats.columnwise import threads_from_blas
from .._utils.arguments import Names, as_list
from .._utils.arrays import Array
from .._utils.errors import MissingStepError
from .._utils.progress import log
from .covariates import check_covariates, read_covariates
from .inputs import Inputs, normalized_inputs
from .quality.check import check_samples
from .scaler import Scaler
from .scaler_fit import Fit, NoUsableFeatureError, fit_scaler
from .scaler_store import (
    discard_scaler,
    excluded_features,
    fitted_on_others,
    library_sizes,
    normalized_mods,
    store_scaler,
    stored_scalers,
)
from .screening import without_bad_samples
from .settings import ScalerSettings, choose_settings, sample_settings
from .value_scale import value_scale

_MIN_PATIENTS = 3
_PREPARATION = {
    "gu2019": "mu.pp.normalize(mdata, preset='gu2019')",
    "young2017": "mu.pp.discretize(mdata, normals=...) and mu.pp.filter_bernoulli(mdata)",
}


def normalize_for(
    data: Data, mods: Names | None, preset: str | None
) -> tuple[dict[str, Scaler], Inputs]:
    """Return the scalers and normalised values that ``tl.subtype`` trains on.

    A scaling that the user asked for is kept. Any other is fitted for the preset, and stored. The
    samples are checked, unless they are scaled as in one of the papers.
    """
    if preset is not None and "normalize" not in PRESETS[preset]:
        return training_inputs(data, mods, preset)
    scalers = _complete_scalers(data, mods, preset, normalized_mods(data, mods, automatic=False))
    scalers, inputs, sizes = _normalized(data, scalers)
    if not _follows_a_paper(data, scalers):
        check_samples(data, scalers, inputs, sizes)
    return scalers, _to_train_on(data, scalers, inputs)


def check_quality(data: Data, mods: Names | None, keep: pd.Index | None) -> None:
    """Run quality control, first normalising with the defaults what has not been normalised."""
    with _data.writing(data):
        scalers = _complete_scalers(data, mods, None, normalized_mods(data, mods))
        check_samples(data, *_normalized(data, scalers), keep)


def training_inputs(
    data: Data, mods: Names | None = None, preset: str | None = None
) -> tuple[dict[str, Scaler], Inputs]:
    """Read a cohort's scalers, and apply them to the patients whom they were meant for.

    A scaler that was fitted before the cohort was split is fitted again, though not stored, so
    that nothing trained here knows the patients who were held out. With a preset, the modalities
    are by default those prepared for it, if any.
    """
    if preset is not None and mods is None:
        mods = normalized_mods(data, preset=preset) or None
    try:
        scalers, inputs, _ = _normalized(data, stored_scalers(data, mods))
    except MissingStepError:
        if preset is None:
            raise
        raise MissingStepError(
            f"The cohort is not prepared for preset={preset!r}. Run {_PREPARATION[preset]} first."
        ) from None
    return scalers, _to_train_on(data, scalers, inputs)


def refit_on(data: Data, scalers: Mapping[str, Scaler], patients: pd.Index) -> dict[str, Scaler]:
    """Fit a cohort's stored scalers on some of its patients, selecting the features anew."""
    return {mod: _refit(data, mod, scaler, patients).scaler for mod, scaler in scalers.items()}


def transfer_scaler(
    data: Data, mod: str, scaler: Scaler, patients: pd.Index | None = None
) -> Scaler:
    """Fit a scaler's features on another cohort's modality, whatever scale that comes on.

    A feature that the cohort lacks keeps its old values, and reads as missing.
    """
    settings, old = scaler.settings, scaler.fitted
    values = _data.matrix(data, mod, settings.layer)
    values = values if patients is None else values.restrict(patients)
    if settings.kind in ("counts", "continuous", "intensities") and settings.scale == "zscore":
        scale = value_scale(data, mod, settings.layer)
        if not scale.kind == settings.kind == "counts":
            settings = replace(settings, **sample_settings(scale, settings.library))
    keep_all = replace(
        settings, n_features=None, max_missing=1.0, deduplicate=False, drop_constant=False
    )
    fresh = fit_scaler(
        values,
        keep_all,
        covariates=read_covariates(data, mod, settings),
        exclude=values.features.difference(old.index),
    ).scaler
    fitted = fresh.fitted.combine_first(old).loc[old.index, old.columns]
    # What the cohort lacks is never read, so any feature's correction may stand for it.
    correction = fresh.correction.take(fresh.features.get_indexer(old.index))
    return Scaler(settings, fresh.samples, fitted, correction)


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
    matrices = _training_matrices(data, settings)
    for mod in matrices:
        check_covariates(data, mod, settings[mod])
    covariates = {mod: read_covariates(data, mod, settings[mod]) for mod in matrices}

    def attempt(mod: str) -> Fit | str:
        try:
            excluded = (exclude or {}).get(mod, ())
            return fit_scaler(
                matrices[mod], settings[mod], covariates=covariates[mod], exclude=excluded
            )
        except NoUsableFeatureError as error:
            return str(error)

    with threads_from_blas() as threads, ThreadPoolExecutor(threads) as pool:
        jobs = {mod: pool.submit(copy_context().run, attempt, mod) for mod in matrices}
        outcomes = {mod: job.result() for mod, job in jobs.items()}
    fits = {mod: x for mod, x in outcomes.items() if isinstance(x, Fit)}
    unusable = {mod: x for mod, x in outcomes.items() if isinstance(x, str)}
    if required and not fits:
        raise NoUsableFeatureError(f"{' '.join(unusable.values())} Check the values.")
    with _data.writing(data):
        for mod, cause in unusable.items():
            log.warning("%s It is left out.", cause)
            discard_scaler(data, mod)
        for mod, fit in fits.items():
            store_scaler(data, mod, fit, preset=preset, automatic=automatic)
            log.info(_describe(mod, fit))
    return fits


def _complete_scalers(
    data: Data, mods: Names | None, preset: str | None, kept: list[str]
) -> dict[str, Scaler]:
    """Read the scalers that are `kept`, and fit and store the other modalities'."""
    rest = [mod for mod in _data.modalities(data, mods) if mod not in kept]
    settings = {mod: choose_settings(data, mod, preset) for mod in rest}
    fits = fit_and_store(data, settings, preset=preset, automatic=True, required=not kept)
    stored = stored_scalers(data, kept) if kept else {}
    return dict(sorted({**stored, **{mod: fit.scaler for mod, fit in fits.items()}}.items()))


def _normalized(
    data: Data, stored: Mapping[str, Scaler]
) -> tuple[dict[str, Scaler], Inputs, dict[str, Array | None]]:
    """Apply a cohort's stored scalers; return them, the values, and the library sizes."""
    scalers, sizes = dict(stored), {}
    for mod, scaler in stored.items():
        if fitted_on_others(data, mod):
            log.info("%s: the scaling saw patients who are not here, so it is fitted again.", mod)
            scaler = scalers[mod] = _refit(data, mod, scaler, _data.patients(data)).scaler
            sizes[mod] = scaler.samples.relative_sizes(
                _data.matrix(data, mod, scaler.settings.layer)
            )
        else:
            sizes[mod] = library_sizes(data, mod, scaler)
    return scalers, normalized_inputs(data, scalers, sizes=sizes), sizes


def _follows_a_paper(data: Data, scalers: Mapping[str, Scaler]) -> bool:
    """Say whether a preset prepared the values: the papers left no sample out."""
    return any(normalized_mods(data, list(scalers), preset=preset) for preset in PRESETS)


def _to_train_on(data: Data, scalers: Mapping[str, Scaler], inputs: Inputs) -> Inputs:
    if not _follows_a_paper(data, scalers):
        inputs = without_bad_samples(data, inputs)
    return inputs.with_modalities(every=any(x.settings.complete for x in scalers.values()))


def _refit(data: Data, mod: str, scaler: Scaler, patients: pd.Index) -> Fit:
    settings = scaler.settings
    if settings.complete:
        patients = patients.intersection(_with_every_modality(data, normalized_mods(data)))
    values = _data.matrix(data, mod, settings.layer).restrict(patients)
    _check_size(values, f"modality {mod!r}")
    covariates = read_covariates(data, mod, settings)
    return fit_scaler(values, settings, covariates=covariates, exclude=excluded_features(data, mod))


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
        settings.zeros_missing and "zeros missing",
        settings.is_logged and "already logged",
        settings.library and f"{settings.library} factors",
        settings.log and "log2",
        settings.quantile and "quantile normalisation",
        *(f"batches of {name!r} corrected" for name in as_list(settings.batch)),
        *(f"{name!r} regressed out" for name in as_list(settings.regress_out)),
        settings.scale != "none" and settings.scale,
    ]
    dropped = ", ".join(f"{n} {why}" for why, n in reasons[reasons != ""].value_counts().items())
    return (
        f"{mod}: {settings.kind} ({', '.join(step for step in steps if step) or 'as given'}); "
        f"kept {len(scaler.features)} of {len(reasons)} features; dropped {dropped or 'none'}"
    )
