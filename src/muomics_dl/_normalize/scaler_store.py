"""Keeping a scaler in its modality: fitted values in `var`, settings in `uns["normalize"]`."""

from dataclasses import asdict

import numpy as np
import pandas as pd

from .. import _data
from .._data import Data
from .._data._storable import plain
from .._utils.arguments import Names
from .._utils.arrays import Array
from .._utils.errors import MissingStepError, StaleResultError, examples
from .batch_correction import Correction
from .provenance import (
    forget_source,
    has_changed,
    record_source,
    recorded_sizes,
    saw_other_patients,
)
from .sample_scale import SampleScale
from .scaler import FITTED, Scaler
from .scaler_fit import Fit
from .selection import REASONS
from .settings import ScalerSettings

KEY = "normalize"


def store_scaler(
    data: Data,
    mod: str,
    fit: Fit,
    *,
    preset: str | None = None,
    automatic: bool = False,
) -> None:
    """Store a modality's scaler, replacing an earlier one. It is `automatic` if no user asked."""
    scaler, reasons = fit.scaler, fit.reasons
    values = _data.matrix(data, mod, scaler.settings.layer)
    places = scaler.features.get_indexer(values.features)
    fitted = np.where(places >= 0, scaler.fitted.to_numpy().T[:, places], np.float32(np.nan))
    reference = scaler.samples.reference
    with _data.writing(data):
        _data.write_var(
            data,
            mod,
            {
                "selected": places >= 0,
                "norm_dropped": pd.Categorical(reasons),
                **{f"norm_{name}": column for name, column in zip(FITTED, fitted, strict=True)},
                "norm_reference": (
                    reference.reindex(values.features).to_numpy() if len(reference) else None
                ),
            },
        )
        _data.store(
            data,
            KEY,
            mod=mod,
            tool=KEY,
            params={**asdict(scaler.settings), "preset": preset},
            values={
                "dropped": reasons[reasons != ""].value_counts().sort_index().to_dict(),
                "n_selected": len(scaler.features),
                "automatic": automatic,
                **record_source(data, mod, values, fit.sizes),
            },
            tables=_tables(scaler),
            # A scaler stays valid for a subset of the cohort, so it checks its source itself.
            sources=_data.Sources(),
        )


def discard_scaler(data: Data, mod: str) -> None:
    """Remove a modality's scaler, if it has one."""
    _data.discard(data, KEY, mod=mod)
    columns = ["selected", *(f"norm_{name}" for name in (*FITTED, "reference", "dropped"))]
    forget_source(data, mod)
    _data.write_var(data, mod, dict.fromkeys(columns))


def normalized_mods(
    data: Data, mods: Names | None = None, *, preset: str | None = None, automatic: bool = True
) -> list[str]:
    """List those of the modalities that hold a scaler.

    With a `preset`, only its scalers count; without `automatic`, only those that a user asked for.
    """
    stored = {
        mod: _record(data, mod)
        for mod in _data.modalities(data, mods)
        if _data.stored_keys(data, KEY, mod=mod)
    }
    return [
        mod
        for mod, result in stored.items()
        if preset in (None, result.params["preset"])
        and (automatic or not result.values.get("automatic"))
    ]


def stored_settings(data: Data, mod: str) -> ScalerSettings:
    """Return the settings of a modality that has been normalised."""
    return _settings(_record(data, mod))


def layer_settings(data: Data, mod: str, layer: str | None) -> ScalerSettings | None:
    """Return the settings with which this layer of a modality was normalised, if it was."""
    if not _data.stored_keys(data, KEY, mod=mod):
        return None
    settings = stored_settings(data, mod)
    return settings if settings.layer == layer else None


def fitted_on_others(data: Data, mod: str) -> bool:
    """Say whether a modality's scaler was fitted on patients who have since been taken out."""
    result = _record(data, mod)
    values = _data.matrix(data, mod, result.params["layer"])
    return saw_other_patients(data, mod, values, result.values)


def library_sizes(data: Data, mod: str, scaler: Scaler) -> Array | None:
    """Return the relative library sizes under a modality's stored scaler; None if it takes none."""
    if not scaler.settings.library:
        return None
    values = _data.matrix(data, mod, scaler.settings.layer)
    sizes = recorded_sizes(data, mod, values, _record(data, mod).values)
    return scaler.samples.relative_sizes(values) if sizes is None else sizes


def excluded_features(data: Data, mod: str) -> pd.Index:
    """Return the features that a new fit must leave out, as the user did not want them."""
    var = _data.feature_table(data, mod)
    # What is neither selected nor dropped by the fit was excluded, or deselected by hand.
    by_the_fit = var.get("norm_dropped", pd.Series("", var.index)).isin(REASONS[1:])
    return var.index[~var["selected"].to_numpy(bool) & ~by_the_fit]


def stored_scalers(data: Data, mods: Names | None = None) -> dict[str, Scaler]:
    """Read the scalers of `mods`; by default, of every modality that has one."""
    ready = normalized_mods(data, mods)
    lacking = [mod for mod in _data.modalities(data, mods) if mod not in ready]
    if lacking and (mods is not None or not ready):
        raise MissingStepError(
            f"Not normalised yet: {examples(lacking)}. Run mu.pp.normalize(mdata) first."
        )
    return {mod: _stored_scaler(data, mod) for mod in ready}


def _record(data: Data, mod: str) -> _data.Result:
    """Read a scaler's settings and counts without its tables, which take longer."""
    entry = _data.modality(data, mod).uns[KEY]
    return _data.Result(KEY, plain(entry["params"]), plain(entry["values"]), {})


def _settings(result: _data.Result) -> ScalerSettings:
    return ScalerSettings(**{name: x for name, x in result.params.items() if name != "preset"})


def _stored_scaler(data: Data, mod: str) -> Scaler:
    result = _data.load(data, KEY, KEY, mod=mod)
    settings = _settings(result)
    values = _data.matrix(data, mod, settings.layer)
    var = _data.feature_table(data, mod).set_axis(values.features)
    columns = {f"norm_{name}": name for name in FITTED}
    if not {"selected", *columns} <= set(var) or has_changed(data, mod, values, result.values):
        raise StaleResultError(
            f"Modality {mod!r} has changed since it was normalised. Run mu.pp.normalize again."
        )
    fitted = var.loc[var["selected"].to_numpy(bool), list(columns)].rename(columns=columns)
    if fitted.empty or fitted.isna().any(axis=None):
        raise StaleResultError(
            f"var['selected'] of {mod!r} is empty, or names features with no fitted scaling. Run "
            "mu.pp.normalize again, choosing features with n_features= and exclude=."
        )
    fitted = fitted.sort_index()
    reference = var.get("norm_reference", pd.Series([], dtype=np.float64)).dropna()
    quantiles = np.array(result.tables.get("quantiles", {"value": []})["value"])
    samples = SampleScale(settings, reference, quantiles)
    return Scaler(settings, samples, fitted, _stored_correction(result, fitted.index))


def _tables(scaler: Scaler) -> dict[str, pd.DataFrame]:
    correction, quantiles = scaler.correction, scaler.samples.quantiles
    tables = {"quantiles": pd.DataFrame({"value": quantiles})} if len(quantiles) else {}
    if not (n_terms := len(correction.terms)):
        return tables
    features = scaler.features
    return tables | {
        "terms": correction.terms,
        "means": pd.DataFrame({"feature": features, "mean": correction.mean}),
        # Term after term, with the features in the order of "means".
        "effects": pd.DataFrame(
            {
                "term": np.repeat(np.arange(n_terms, dtype=np.int32), len(features)),
                "shift": correction.shifts.ravel(),
                "spread": correction.spreads.ravel(),
            }
        ),
    }


def _stored_correction(result: _data.Result, features: pd.Index) -> Correction:
    if "batch_offsets" in result.tables:  # format 1
        table = result.table("batch_offsets")
        offsets = table.pivot(index="batch", columns="feature", values="offset")
        shifts = offsets.reindex(columns=features).to_numpy(np.float32)
        return Correction.of_offsets(result.params["batch"], list(offsets.index), shifts)
    if "terms" not in result.tables:
        return Correction.none(len(features))
    terms, means, effects = map(result.table, ("terms", "means", "effects"))
    shifts, spreads = (effects[x].to_numpy().reshape(len(terms), -1) for x in ("shift", "spread"))
    correction = Correction(terms, shifts, spreads, means["mean"].to_numpy())
    return correction.take(pd.Index(means["feature"]).get_indexer(features))
