"""The values on which a gap is sought: each feature's normal scores, or given coordinates.

Skewed, heavy-tailed and saturating features bend one population until its tails look like groups.
Normal scores undo any such bend, and leave only the gaps on which several features agree.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from .._utils.arrays import Array, block_slices
from .._utils.seeds import stream

_N_BINS = 128  # values are ranked by counting them into bins, which needs no sort
_FEW_LEVELS = 8
_NARROW = 200  # features
_VARIABILITY_POWER = 0.75


class ModalityValues(NamedTuple):
    """One assay of the patients at `rows`, each feature's original scale, and its weight."""

    rows: Array
    values: Array
    variability: Array
    weight: float


@dataclass(frozen=True)
class NormalScores:
    """A table from each feature's values to its weighted normal scores."""

    low: Array
    step: Array
    table: Array  # (features, bins)

    @classmethod
    def fit(cls, values: Array, weights: Array) -> tuple[Self, Array]:
        """Fit the table, and return the scores of the patients on whom it was fitted."""
        n_patients, n_features = values.shape
        low = values.min(axis=0)
        step = np.maximum(values.max(axis=0) - low, 1e-12) / np.float32(_N_BINS - 0.5)
        quantiles = ndtri((np.arange(2 * n_patients + 1) + 0.5) / (2 * n_patients + 1))
        quantiles, rng = quantiles.astype(np.float32), stream(0, "ties")
        table = np.empty((n_features, _N_BINS), np.float32)
        scores = np.empty(values.shape, np.float32)
        for block in block_slices(n_features, 16 * max(n_patients, _N_BINS)):
            bins = _bins(values[:, block], low[block], step[block])
            counts = np.bincount(bins.ravel(), minlength=bins.shape[1] * _N_BINS)
            counts = counts.reshape(-1, _N_BINS)
            below = counts.cumsum(axis=1) - counts
            middles = quantiles[2 * below + counts]
            part = middles.take(bins)
            # The step between two tied values is no gap, so where it could pass for one, ties
            # are broken at random.
            levels = np.count_nonzero(counts, axis=1)
            has_spike = (n_features < _NARROW) & (counts.max(axis=1) > n_patients / 5)
            tied = (levels > 1) & ((levels <= _FEW_LEVELS) | has_spike)
            first, count = below.take(bins[:, tied]), counts.take(bins[:, tied])
            part[:, tied] = quantiles[2 * (first + rng.integers(count)) + 1]
            center = part.mean(axis=0)
            part -= center
            spread = np.sqrt(np.einsum("ij,ij->j", part, part) / n_patients)
            gain = np.where(levels > 1, weights[block] / spread.clip(min=1e-6), 0)
            np.multiply(part, gain, out=scores[:, block])
            table[block] = (middles - center[:, None]) * gain[:, None]
        return cls(low, step, table), scores

    def transform(self, values: Array) -> Array:
        """Return further patients' scores."""
        high = self.low + self.step * np.float32(_N_BINS - 0.5)
        return self.table.take(_bins(values.clip(self.low, high), self.low, self.step))


def _bins(values: Array, low: Array, step: Array) -> Array:
    """Return each value's position in a flattened (features, bins) table."""
    bins = np.minimum((values - low) / step, _N_BINS - 1).astype(np.intp)
    bins += np.arange(len(low)) * _N_BINS
    return bins


class Profiles:
    """The patients' values in each modality, fitted on the sample in which groups are sought.

    A missing assay is zeros, and a patient's other assays are scaled up to the usual length.

    Attributes
    ----------
    sample
        The positions of the patients who count as evidence.
    blocks
        Their centred values in each modality: (sample, features).
    present
        Who has which modality: (modalities, patients).
    gain
        The factor on each patient's values: 1 for those who have every assay.
    """

    def __init__(
        self,
        modalities: Mapping[str, ModalityValues],
        n_patients: int,
        sample: Array,
        *,
        rank: bool,
    ) -> None:
        self.sample, self.n_patients, self.is_ranked = sample, n_patients, rank
        self._modalities = {
            mod: modality
            for mod, modality in modalities.items()
            if modality.weight > 0 and np.isin(modality.rows, sample).sum() > 1
        }
        everyone = np.arange(n_patients)
        self.present = np.array([np.isin(everyone, x.rows) for x in self._modalities.values()])
        weights = np.array([modality.weight for modality in self._modalities.values()])
        share = weights @ self.present / weights.sum()
        self.gain = (1 / np.sqrt(np.where(share > 0, share, 1))).astype(np.float32)
        self._transforms: dict[str, Callable[[Array], Array]] = {}
        self.blocks, self._centers = {}, {}
        for mod, modality in self._modalities.items():
            has, values = _values_of(modality, sample)
            scale = modality.variability.astype(np.float32) ** _VARIABILITY_POWER
            scale *= modality.weight**0.5 / np.linalg.norm(scale)
            if rank:
                scores, values = NormalScores.fit(values, scale)
                self._transforms[mod] = scores.transform
            else:
                self._transforms[mod] = scale.__mul__
                values = values * scale
            block = self._placed(values, has, sample)
            self._centers[mod] = block.mean(axis=0)
            block -= self._centers[mod]
            self.blocks[mod] = block

    @classmethod
    def of_points(cls, points: Array, sample: Array) -> Self:
        """Take coordinates as they are."""
        modality = ModalityValues(np.arange(len(points)), points, np.ones(points.shape[1]), 1.0)
        return cls({"": modality}, len(points), sample, rank=False)

    def project(self, rows: Array, coefficients: Array) -> Array:
        """Return ``coefficients @ kernel(sample, rows)``, without building that kernel."""
        projected = np.zeros((len(coefficients), len(rows)), np.float32)
        for mod, modality in self._modalities.items() if len(rows) else ():
            directions = coefficients @ self.blocks[mod]
            for run in block_slices(len(rows), 8 * directions.shape[1]):
                has, values = _values_of(modality, rows[run])
                values = self._transforms[mod](values)
                block = self._placed(values, has, rows[run]) - self._centers[mod]
                projected[:, run] += directions @ block.T
        return projected

    def _placed(self, values: Array, has: Array, rows: Array) -> Array:
        if self.present.all():
            return values.astype(np.float32, copy=False)
        block = np.zeros((len(rows), values.shape[1]), np.float32)
        block[has] = values * self.gain[rows[has], None]
        return block


def _values_of(modality: ModalityValues, rows: Array) -> tuple[Array, Array]:
    """Return which of some patients have a modality, and a copy of their values."""
    places = np.searchsorted(modality.rows, rows).clip(max=len(modality.rows) - 1)
    has = modality.rows[places] == rows
    return has, modality.values[places[has]]
