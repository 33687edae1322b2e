"""A cohort's normalised values, aligned by patient: what networks and clustering start from."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from .. import _data
from .._data import Data
from .._utils.arrays import Array, block_slices
from .._utils.errors import examples
from .._utils.progress import log
from .batch_correction import DETECTION, Correction
from .covariates import read_covariates
from .scaler import Scaler


@dataclass(frozen=True)
class ModalityInputs:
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
    """The patients with at least one assay, sorted by name, and their values in each modality."""

    patients: pd.Index
    modalities: dict[str, ModalityInputs]

    @property
    def present(self) -> Array:
        """Who has which assay: patients by modalities."""
        present = np.zeros((len(self.patients), len(self.modalities)), bool)
        for position, modality in enumerate(self.modalities.values()):
            present[modality.rows, position] = True
        return present

    def restrict(self, keep: Array) -> Self:
        """Return the patients marked in a boolean mask."""
        if keep.all():
            return self
        new_rows = np.cumsum(keep) - 1
        modalities = {}
        for mod, modality in self.modalities.items():
            kept = keep[modality.rows]
            modalities[mod] = ModalityInputs(
                new_rows[modality.rows[kept]], modality.values[kept], modality.coverage[kept]
            )
        return type(self)(self.patients[keep], modalities)

    def with_modalities(self, *, every: bool = False) -> Self:
        """Return the patients who have an assay, or every one."""
        return self.restrict(self.present.sum(axis=1) >= (len(self.modalities) if every else 1))


def normalized_inputs(
    data: Data,
    scalers: Mapping[str, Scaler],
    patients: pd.Index | None = None,
    *,
    sizes: Mapping[str, Array | None] | None = None,
) -> Inputs:
    """Apply scalers to any cohort, or to some of its patients.

    A modality that the cohort lacks has no rows. An AnnData stands for the modality with which
    it shares most features. Library `sizes` that are given are not computed again.
    """
    everyone = _data.patients(data)
    everyone = everyone if patients is None else everyone[everyone.isin(patients)]
    sources = matching_modalities(data, scalers)
    modalities = {}
    for mod, scaler in sorted(scalers.items()):
        rows, scaled = np.empty(0, np.intp), np.empty((0, len(scaler.features)), np.float32)
        if mod in sources:
            values = _data.matrix(data, sources[mod], scaler.settings.layer).restrict(everyone)
            rows = everyone.get_indexer(values.patients)
            covariates = read_covariates(data, sources[mod], scaler.settings)
            _warn_of_unknown(mod, scaler.correction, covariates, values.patients)
            scaled = scaler.transform(values, covariates, (sizes or {}).get(mod))
        modalities[mod] = _filled(rows, scaled, scaler.fitted["fill"].to_numpy())
    return Inputs(everyone, modalities).with_modalities()


def matching_modalities(data: Data, scalers: Mapping[str, Scaler]) -> dict[str, str]:
    """Map each scaler that the cohort can feed to the cohort's name for that modality."""
    # Picking a few patients from a MuData leaves the assays that they lack there, but empty.
    present = {mod: x for mod, x in _data.modalities(data).items() if 0 not in x.shape}
    if list(present) == [_data.LONE_MODALITY]:
        features = present[_data.LONE_MODALITY].var_names

        def jaccard(mod: str) -> float:
            wanted = scalers[mod].features
            shared = int(wanted.isin(features).sum())
            return shared / (len(wanted) + len(features) - shared)

        best = max(sorted(scalers), key=jaccard)
        return {best: _data.LONE_MODALITY}
    if list(scalers) == [_data.LONE_MODALITY] and len(_data.modalities(data)) == len(present) == 1:
        return {_data.LONE_MODALITY: next(iter(present))}
    return {mod: mod for mod in scalers if mod in present}


def _warn_of_unknown(
    mod: str, correction: Correction, covariates: pd.DataFrame, patients: pd.Index
) -> None:
    """Say so where patients cannot be corrected as the training cohort was."""
    for name, terms in correction.terms.groupby("column", sort=False):
        if name not in (*covariates, DETECTION):
            instead = (
                "it is estimated from their values" if len(correction.mean) else "theirs is not"
            )
            warnings.warn(
                f"Modality {mod!r} was corrected for {name!r}, but these {len(patients)} patients "
                f"have no such column, so {instead}. Add it to obs if you know it.",
                stacklevel=3,
            )
        elif terms["origin"].isna().all():
            levels = covariates.loc[patients, name].dropna()
            if len(new := levels[~levels.isin(terms["level"])]):
                log.warning(
                    "%s: %d patients are not corrected for %r, as their batches are new (%s).",
                    *(mod, len(new), name, examples(new.unique())),
                )


def _filled(rows: Array, scaled: Array, fill: Array) -> ModalityInputs:
    coverage = np.empty(len(rows))
    for run in block_slices(*scaled.shape):
        missing = np.isnan(scaled[run])
        coverage[run] = 1 - np.count_nonzero(missing, axis=1) / scaled.shape[1]
        np.copyto(scaled[run], fill, where=missing)
    has = coverage > 0
    return (
        ModalityInputs(rows, scaled, coverage)
        if has.all()
        else ModalityInputs(rows[has], scaled[has], coverage[has])
    )


def normalized_frame(data: Data, mod: str, scaler: Scaler) -> pd.DataFrame:
    """Apply one scaler: the patients who have the assay, by the selected features."""
    inputs = normalized_inputs(data, {mod: scaler})
    return pd.DataFrame(inputs.modalities[mod].values, inputs.patients, scaler.features)
