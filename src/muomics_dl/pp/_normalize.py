"""Fitting each modality's normalisation."""

from collections.abc import Iterable, Mapping
from typing import Literal, TypeVar

from .. import _data
from .._data import Data
from .._normalize.cohort import fit_and_store
from .._normalize.feature_names import named_features
from .._normalize.inputs import normalized_frame
from .._normalize.scaler_store import KEY
from .._normalize.settings import Library, Scale, choose_settings
from .._utils.arguments import Names

T = TypeVar("T")


def normalize(
    mdata: Data,
    *,
    mods: Names | None = None,
    kinds: str | Mapping[str, str] | None = None,
    layer: str | Mapping[str, str] | None = None,
    batch: Names | Mapping[str, Names] | None = None,
    regress_out: Names | Mapping[str, Names] | None = None,
    exclude: Iterable[str] | Mapping[str, Iterable[str]] | None = None,
    preset: Literal["gu2019"] | None = None,
    library: Library | Mapping[str, Library] | None = None,
    log: bool | Mapping[str, bool] | None = None,
    quantile: bool | Mapping[str, bool] | None = None,
    scale: Scale | Mapping[str, Scale] | None = None,
    n_features: int | Literal["all"] | Mapping[str, int | Literal["all"]] | None = None,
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
        What a modality measures: ``"counts"``, ``"continuous"``, ``"intensities"`` (mass
        spectrometry, where zero means missing), ``"betas"``, ``"copy_number"`` or ``"binary"``. By
        default what the reader declared, or else what the values show. Give it if the log shows
        a wrong one.
    layer
        Read this layer in place of ``X``.
    batch
        One or several ``obs`` columns that name batches, such as plates or studies. Each batch's
        shift and spread are removed from each feature, as in ComBat. Batches of under five patients
        are left as they are. :func:`~muomics_dl.tl.differential` adjusts for the same columns.
    regress_out
        One or several ``obs`` columns of numbers, such as purity, whose linear effect is removed
        from each feature. A missing value is estimated from the patient's profile.
    exclude
        Features to leave out, such as the genes on the sex chromosomes. ``"XIST"`` also matches
        ``XIST|7503``.
    preset
        ``"gu2019"``: patients with every assay, identical copy-number features once, counts per
        million with no logarithm, and min-max scaling of all features.
    library
        How each sample's depth or loading is found in counts and other abundances: ``"tmm"``
        (default), ``"upper_quartile"`` or ``"total"``. ``"none"`` keeps the samples' levels, as
        after normalising to spike-ins.
    log
        Whether to take log2. By default, of counts and of other values that look unlogged. Give
        it if the log shows a wrong choice.
    quantile
        Give every patient the same distribution of values. Turn it on for arrays that have not
        been normalised against each other.
    scale
        ``"zscore"`` (default; clipped at 3, and robust to outliers), ``"minmax"`` for a network
        that needs values from 0 to 1, or ``"none"``.
    n_features
        How many of the most variable features to keep: 3,000 by default, or ``"all"``. Lower it
        if the subtypes lie in few features.
    max_missing
        Drop a feature that is missing for more than this share of patients; 0.3 by default. Raise
        it for patchy proteomics. Other missing and infinite values are read as the feature's mean.
    deduplicate
        Count identical features once, such as the genes of one copy-number segment. On by default.
    drop_constant
        Drop features that are constant but for outliers, or hardly counted. Turn it off to keep
        every gene of a chosen panel.
    complete
        Use only the patients who have every modality, as some other tools must. Off by default.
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
        "regress_out": regress_out,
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
        given = {name: _for_modality(value, mod) for name, value in options.items()}
        settings[mod] = choose_settings(mdata, mod, preset, **given)
        _data.check_key(mdata, KEY, mod=mod)
        if key_added is not None:
            _data.check_writable(_data.modality(mdata, mod), [key_added], "layers")
    excluded = named_features(mdata, names, exclude)
    with _data.writing(mdata):
        fits = fit_and_store(mdata, settings, preset=preset, exclude=excluded)
        if key_added is not None:
            for mod, fit in fits.items():
                _data.write_layer(mdata, mod, key_added, normalized_frame(mdata, mod, fit.scaler))


def _for_modality(value: T | Mapping[str, T], mod: str) -> T | None:
    return value.get(mod) if isinstance(value, Mapping) else value
