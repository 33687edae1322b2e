"""A cohort's normalised values, aligned by patient: what networks and clustering start from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from .. import _data
from .._data import Data
from .._utils.arrays import Array, block_slices
from .scaler import Scaler
from .scaler_store import stored_scalers


@dataclass(frozen=True)
class Assay:
    """One modality of the patients who have it.

    Attributes
    ----------
    rows
        Their positions in `Inputs.patients`, increasing.
    values
        Their normalised values (float32), with what is missing filled in.
    coverage
        The share of the selected features that each has measured.
    """

    rows: Array
    values: Array
    coverage: Array


@dataclass(frozen=True)
class Inputs:
    """The patients with at least one assay, sorted by name, and each modality's `Assay`."""

    patients: pd.Index
    assays: dict[str, Assay]

    @property
    def present(self) -> Array:
        """Who has which assay: patients by modalities."""
        present = np.zeros((len(self.patients), len(self.assays)), bool)
        for position, assay in enumerate(self.assays.values()):
            present[assay.rows, position] = True
        return present

    def restrict(self, keep: Array) -> Self:
        """Return the patients marked in a boolean mask."""
        if keep.all():
            return self
        new_rows = np.cumsum(keep) - 1
        assays = {}
        for mod, assay in self.assays.items():
            kept = keep[assay.rows]
            assays[mod] = Assay(
                new_rows[assay.rows[kept]], assay.values[kept], assay.coverage[kept]
            )
        return type(self)(self.patients[keep], assays)

    def with_assays(self, *, every: bool = False) -> Self:
        """Return the patients who have an assay, or every one."""
        return self.restrict(self.present.sum(axis=1) >= (len(self.assays) if every else 1))


def batches_of(data: Data, mod: str, batch: str | None) -> pd.Series | None:
    """Read a batch column as text, preferring the modality's own; None if there is none."""
    for name in () if batch is None else (f"{mod}:{batch}", batch):
        if _data.has_column(data, name):
            return _data.column(data, name).astype(object).map(_data.group_name, na_action="ignore")
    return None


def normalized_inputs(
    data: Data, scalers: Mapping[str, Scaler], patients: pd.Index | None = None
) -> Inputs:
    """Apply scalers to any cohort, or to some of its patients.

    A modality that the cohort lacks has no rows. An AnnData stands for the modality with which
    it shares most features.
    """
    everyone = _data.patients(data)
    everyone = everyone if patients is None else everyone[everyone.isin(patients)]
    sources = matching_modalities(data, scalers)
    assays = {}
    for mod, scaler in sorted(scalers.items()):
        rows, scaled = np.empty(0, np.intp), np.empty((0, len(scaler.features)), np.float32)
        if mod in sources:
            values = _data.matrix(data, sources[mod], scaler.settings.layer).restrict(everyone)
            rows = everyone.get_indexer(values.patients)
            scaled = scaler.transform(values, batches_of(data, mod, scaler.settings.batch))
        assays[mod] = _filled(rows, scaled, scaler.fitted["fill"].to_numpy())
    return Inputs(everyone, assays).with_assays()


def training_inputs(
    data: Data, mods: str | Iterable[str] | None = None
) -> tuple[dict[str, Scaler], Inputs]:
    """Read a cohort's own scalers and apply them to the patients whom they were meant for."""
    scalers = stored_scalers(data, mods)
    inputs = normalized_inputs(data, scalers)
    if any(scaler.settings.complete for scaler in scalers.values()):
        inputs = inputs.with_assays(every=True)
    return scalers, inputs


def matching_modalities(data: Data, scalers: Mapping[str, Scaler]) -> dict[str, str]:
    """Map each scaler that the cohort can feed to the cohort's name for that modality."""
    # Picking a few patients from a MuData leaves the assays that they lack there, but empty.
    present = {mod: own for mod, own in _data.modalities(data).items() if 0 not in own.shape}
    if list(present) == [_data.LONE_MODALITY]:
        features = present[_data.LONE_MODALITY].var_names

        def jaccard(mod: str) -> float:
            own = scalers[mod].features
            shared = int(own.isin(features).sum())
            return shared / (len(own) + len(features) - shared)

        best = max(sorted(scalers), key=jaccard)
        return {best: _data.LONE_MODALITY}
    if list(scalers) == [_data.LONE_MODALITY] and len(_data.modalities(data)) == len(present) == 1:
        return {_data.LONE_MODALITY: next(iter(present))}
    return {mod: mod for mod in scalers if mod in present}


def _filled(rows: Array, scaled: Array, fill: Array) -> Assay:
    coverage = np.empty(len(rows))
    for run in block_slices(*scaled.shape):
        missing = np.isnan(scaled[run])
        coverage[run] = 1 - np.count_nonzero(missing, axis=1) / scaled.shape[1]
        np.copyto(scaled[run], fill, where=missing)
    has = coverage > 0
    return (
        Assay(rows, scaled, coverage) if has.all() else Assay(rows[has], scaled[has], coverage[has])
    )


def normalized_frame(data: Data, mod: str, scaler: Scaler) -> pd.DataFrame:
    """Apply one scaler: the patients who have the assay, by the selected features."""
    inputs = normalized_inputs(data, {mod: scaler})
    return pd.DataFrame(inputs.assays[mod].values, inputs.patients, scaler.features)
