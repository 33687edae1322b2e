"""Whether a patient who has only copy number shows the gains and losses of the model's disease.

Distance from the training cohort cannot tell: most of any genome is unchanged, and every cohort
has rare events. So such a patient must resemble the mean profile of one of the groups.
"""

from dataclasses import dataclass

import numpy as np

from .._normalize.scaler import Scaler
from .._utils.arrays import Array
from .signature.markers import group_moments

_LEAST_TYPICAL = 0.12  # the share of training patients who would fall short
_ENOUGH_CORRELATION = 0.37


@dataclass(frozen=True)
class CopyNumberProfiles:
    """Each group's mean profile, the size of a typical change, and the correlation needed."""

    profiles: Array
    unit: Array
    least_correlation: Array

    def correlations(self, values: Array, scaler: Scaler) -> Array:
        """Correlate normalised values with the profile that they resemble most."""
        changes, measured = _changes(values, scaler)
        changes = _centred(np.tanh(changes / self.unit), measured)
        means = measured @ self.profiles.T / measured.sum(axis=1, keepdims=True).clip(min=1)
        lengths = measured @ self.profiles.T**2 - means**2 * measured.sum(axis=1, keepdims=True)
        lengths = np.sqrt(lengths.clip(min=0)) * np.linalg.norm(changes, axis=1, keepdims=True)
        return (changes @ self.profiles.T / (lengths + 1e-9)).max(axis=1)


def _changes(values: Array, scaler: Scaler) -> tuple[Array, Array]:
    """Undo the centring of each feature, since here its mean is the point."""
    center, scale, fill = scaler.fitted[["center", "scale", "fill"]].to_numpy(np.float32).T
    measured = (values != fill).astype(np.float32)
    return _centred(values * scale + center, measured), measured


def _centred(values: Array, measured: Array) -> Array:
    counts = measured.sum(axis=1, keepdims=True).clip(min=1)
    return (values - (values * measured).sum(axis=1, keepdims=True) / counts) * measured


def fit_copy_number_profiles(
    values: Array, labels: Array, k: int, scaler: Scaler
) -> CopyNumberProfiles:
    """Summarise the normalised values of labelled patients."""
    changes, _ = _changes(values, scaler)
    unit = 1.5 * changes.std(keepdims=True)[0] + np.float32(1e-6)
    profiles = group_moments(np.tanh(changes / unit), labels, k)[0]
    found = CopyNumberProfiles(profiles, unit, np.zeros(1)).correlations(values, scaler)
    least = np.quantile(found, [_LEAST_TYPICAL]).clip(max=_ENOUGH_CORRELATION)
    return CopyNumberProfiles(profiles, unit, least)
