"""Fitting each modality's normalisation."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from .. import _data
from .._data import Data, Matrix
from .._normalize.inputs import batches_of, normalized_frame
from .._normalize.sample_scale import LIBRARY_METHODS, looks_unlogged
from .._normalize.scaler import Scaler, Scaling
from .._normalize.scaler_fit import SCALES, NoUsableFeatureError, fit_scaler
from .._normalize.scaler_store import KEY, discard_scaler, store_scaler
from .._presets import apply_preset
from .._utils.arguments import as_list
from .._utils.errors import check_choice, check_count, examples
from .._utils.progress import log as logger

T = TypeVar("T")

_MIN_PATIENTS = 3

_DEFAULTS: dict[str, Any] = {
    "library": "tmm",
    "quantile": False,
    "scale": "zscore",
    "n_features": 3000,
    "max_missing": 0.3,
    "deduplicate": _data.KINDS,
    "drop_constant": True,
    "complete": False,
}


def normalize(
    mdata: Data,
    *,
    mods: str | Iterable[str] | None = None,
    kinds: str | Mapping[str, str] | None = None,
    layer: str | Mapping[str, str] | None = None,
    batch: str | Mapping[str, str] | None = None,
    exclude: Iterable[str] | Mapping[str, Iterable[str]] | None = None,
    preset: str | None = None,
    library: str | Mapping[str, str] | None = None,
    log: bool | Mapping[str, bool] | None = None,
    quantile: bool | Mapping[str, bool] | None = None,
    scale: str | Mapping[str, str] | None = None,
    n_features: int | str | Mapping[str, int | str] | None = None,
    max_missing: float | None = None,
    deduplicate: bool | None = None,
    drop_constant: bool | None = None,
    complete: bool | None = None,
    key_added: str | None = None,
) -> None:
    """Fit each modality's transform, feature selection and scaling.

    ``X`` is left as it is. What is stored are the fitted values, which later steps apply to this
    cohort and to new patients alike; :func:`~muomics_dl.get.normalized` returns the matrix. Most
    arguments take one value for all modalities, or a dictionary with a value for some.

    Parameters
    ----------
    mdata
        The cohort.
    mods
        The modalities to normalise; all by default.
    kinds
        ``"counts"``, ``"continuous"``, ``"betas"``, ``"copy_number"`` or ``"binary"``. By default
        what the reader declared, or else what the values show. Non-integers are counts only when
        declared.
    layer
        Read this layer in place of ``X``.
    batch
        An ``obs`` column of known batches; each batch's mean shift is removed from each feature.
        Batches of under five patients are left as they are.
    exclude
        Features to leave out, such as the genes on the sex chromosomes. ``"XIST"`` also matches
        ``XIST|7503``.
    preset
        ``"gu2019"``: patients with every assay, identical copy-number features once, counts per
        million with no logarithm, and min-max scaling of all features.
    library
        How counts are scaled: ``"tmm"`` (default), ``"upper_quartile"`` or ``"total"``.
    log
        Take log2. By default for counts, and for continuous values that look unlogged.
    quantile
        Give every patient the same distribution of values. Off by default.
    scale
        ``"zscore"`` (default; from outlier-proof moments, clipped at 3), ``"minmax"`` or
        ``"none"``.
    n_features
        How many of the most variable features to keep: 3,000 by default, or ``"all"``.
    max_missing
        Drop a feature that is missing for more than this share of patients; 0.3 by default. Other
        missing and infinite values are read as the feature's mean.
    deduplicate
        Count identical features once. On by default.
    drop_constant
        Drop features that are constant but for outliers, or hardly counted. On by default.
    complete
        Use only the patients who have every modality. Off by default.
    key_added
        Also write the normalised values to this layer; features not selected are NaN there.

    Returns
    -------
    Nothing. Writes to each modality ``var["selected"]``, the fitted values in ``var["norm_*"]``,
    and ``uns["normalize"]``, which holds the settings and how many features were dropped and why.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=60)
    >>> mu.pp.normalize(mdata, n_features={"rna": 500})
    >>> mdata["rna"].uns["normalize"]["params"]["kind"], int(mdata["rna"].var["selected"].sum())
    ('counts', 500)
    """
    names = list(_data.modalities(mdata, mods))
    options = {
        "kind": kinds,
        "layer": layer,
        "batch": batch,
        "library": library,
        "log": log,
        "quantile": quantile,
        "scale": scale,
        "n_features": n_features,
        "max_missing": max_missing,
        "deduplicate": deduplicate,
        "drop_constant": drop_constant,
        "complete": complete,
    }
    for value in (*options.values(), exclude):
        if isinstance(value, Mapping) and value:
            _data.modalities(mdata, value)
    settings = {}
    for mod in names:
        own = {name: _for_modality(value, mod) for name, value in options.items()}
        settings[mod] = _settings(mdata, mod, apply_preset(preset, "normalize", _DEFAULTS, **own))
        _data.check_key(mdata, KEY, mod=mod)
        if key_added is not None:
            _data.check_writable(_data.modality(mdata, mod), [key_added], "layers")
    matrices = _training_matrices(mdata, settings)
    excluded = _excluded(matrices, exclude)
    with _data.writing(mdata):
        unusable = []
        for mod, values in matrices.items():
            batches = batches_of(mdata, mod, settings[mod].batch)
            try:
                scaler, reasons = fit_scaler(
                    values, settings[mod], batches=batches, exclude=excluded[mod]
                )
            except NoUsableFeatureError as error:
                unusable.append(str(error))
                if len(unusable) == len(matrices):
                    raise NoUsableFeatureError(f"{' '.join(unusable)} Check the values.") from None
                logger.warning("%s It is left out.", error)
                discard_scaler(mdata, mod)
                continue
            store_scaler(mdata, mod, scaler, reasons, preset=preset)
            logger.info(_describe(mod, scaler, reasons))
            if key_added is not None:
                _data.write_layer(mdata, mod, key_added, normalized_frame(mdata, mod, scaler))


def _for_modality(value: T | Mapping[str, T], mod: str) -> T | None:
    return value.get(mod) if isinstance(value, Mapping) else value


def _settings(mdata: Data, mod: str, options: dict[str, Any]) -> Scaling:
    layer, batch = options["layer"], options["batch"]
    kind = options["kind"] or _data.kind_of(mdata, mod, layer, refresh=True)
    check_choice("kinds", kind, _data.KINDS)
    check_choice("library", options["library"], LIBRARY_METHODS)
    check_choice("scale", options["scale"], SCALES)
    if options["n_features"] != "all":
        check_count("n_features", options["n_features"])
    if not 0 <= options["max_missing"] <= 1:
        raise ValueError(f"max_missing={options['max_missing']} must lie between 0 and 1.")
    if batch is not None and batches_of(mdata, mod, batch) is None:
        raise ValueError(
            f"No column {batch!r} in obs for modality {mod!r}. If only some modalities have "
            f"batches, name them: batch={{'modality': {batch!r}}}."
        )
    log = options["log"]
    if log is None:
        is_unlogged = kind == "continuous" and looks_unlogged(_data.matrix(mdata, mod, layer))
        log = kind == "counts" or is_unlogged
    deduplicate = options["deduplicate"]
    return Scaling(
        **{
            **options,
            "kind": kind,
            "log": bool(log),
            "library": options["library"] if kind == "counts" else None,
            "n_features": None if options["n_features"] == "all" else int(options["n_features"]),
            "deduplicate": kind in deduplicate
            if isinstance(deduplicate, tuple)
            else bool(deduplicate),
        }
    )


def _training_matrices(mdata: Data, settings: Mapping[str, Scaling]) -> dict[str, Matrix]:
    matrices = {mod: _data.matrix(mdata, mod, own.layer) for mod, own in settings.items()}
    complete = any(own.complete for own in settings.values())
    if complete:
        shared = _data.patients(mdata)
        for values in matrices.values():
            measured = np.concatenate(
                [np.isfinite(rows).any(axis=1) for _, rows in values.row_blocks()]
            )
            shared = shared.intersection(values.patients[measured])
        matrices = {mod: values.restrict(shared) for mod, values in matrices.items()}
    for mod, values in matrices.items():
        if len(values.patients) < _MIN_PATIENTS:
            who = "every assay" if complete else f"modality {mod!r}"
            raise ValueError(
                f"Only {len(values.patients)} patients have {who}, too few to fit a scaling. "
                "Leave the scarce modality out with mods=."
            )
    return matrices


def _excluded(
    matrices: Mapping[str, Matrix], exclude: Iterable[str] | Mapping[str, Iterable[str]] | None
) -> dict[str, pd.Index]:
    if not isinstance(exclude, Mapping):
        exclude = dict.fromkeys(matrices, as_list(exclude))
    excluded, asked = {}, []
    for mod, values in matrices.items():
        names = as_list(exclude.get(mod))
        asked += names
        excluded[mod] = values.features[:0]
        if names:
            # TP53|7157 is named by either part, and an Ensembl id without its version.
            parts = values.features.to_series().str.replace(r"^(ENS\w+)\.\d+", r"\1", regex=True)
            named = parts.str.split("|").explode().isin(names)
            excluded[mod] = named.index[named].union(values.features.intersection(names))
    if asked and not any(map(len, excluded.values())):
        raise ValueError(
            f"exclude= names no feature of any modality: {examples(asked)}. It takes feature "
            f"names, such as {examples(next(iter(matrices.values())).features[:2])}."
        )
    return excluded


def _describe(mod: str, scaler: Scaler, reasons: pd.Series) -> str:
    settings = scaler.settings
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
