"""What a modality measures, judged from the bulk of its values so that no one cell decides."""

import re
from typing import Literal, TypeAlias, get_args

import numpy as np
import pandas as pd

from .._utils.arrays import Array
from .._utils.errors import check_choice
from ._access import Data, modality
from ._matrix import Matrix, matrix

Kind: TypeAlias = Literal["counts", "continuous", "intensities", "betas", "copy_number", "binary"]
KINDS = get_args(Kind)

STRAY_SHARE = 0.02  # of the cells may break a kind's rule

_COPY_NUMBER_NAME = re.compile(r"(?<![a-z])(s?cn[av]s?|cn|copy[ _-]?num\w*|gistic)(?![a-z])", re.I)
_BULK_FEATURES, _LEAST_FEATURES, _BULK_VALUES = 2048, 128, 2**19
_LEAST_INTENSITY = 50  # counts that reach zero also take the values just above it


class Bulk:
    """All patients' values for features drawn by name, so whatever their order."""

    def __init__(self, values: Matrix) -> None:
        size = np.clip(_BULK_VALUES // len(values.patients), _LEAST_FEATURES, _BULK_FEATURES)
        hashes = pd.util.hash_array(values.features.to_numpy(), categorize=False)
        self.source = values
        self.block = values.read(np.sort(np.argsort(hashes)[:size]))
        self.block[np.isinf(self.block)] = np.nan
        self.sorted = np.sort(self.block[~np.isnan(self.block)])
        self.positive = self.sorted[self.sorted.searchsorted(np.float32(0), "right") :]

    def quantile(self, level: float, *, positive: bool = False) -> float:
        """Return a quantile of the values, or of the positive ones; NaN if there is none."""
        values = self.positive if positive else self.sorted
        return float(values[round(level * (len(values) - 1))]) if len(values) else np.nan

    def share(self, low: float, high: float) -> float:
        """Return the share of the values from `low` to `high`, both included."""
        start = self.sorted.searchsorted(np.float32(low))
        stop = self.sorted.searchsorted(np.float32(high), "right")
        return float((stop - start) / max(1, len(self.sorted)))

    @property
    def negative_share(self) -> float:
        """The share of the values below zero."""
        return 1 - self.share(0, np.inf) if len(self.sorted) else 0.0

    @property
    def is_unlogged(self) -> bool:
        """Whether values pile up near zero and have a long tail, as no logarithm has."""
        top, shoulder = (self.quantile(level, positive=True) for level in (0.999, 0.9))
        if self.quantile(0.01) < -0.25 * self.quantile(0.99):
            return False
        if self.quantile(0.995, positive=True) > 100:
            return True
        if top <= 1:  # proportions, if each patient's add up to one
            sums = np.nansum(self.source.read(rows=slice(9)), axis=1)
            return self.source.shape[1] > 1 and bool(np.allclose(sums, 1, atol=0.01))
        return (
            top > 6 * shoulder and len(self.positive) >= 1000 and self.negative_share < STRAY_SHARE
        )

    def least_beside_zeros(self) -> Array:
        """Return the least positive value of each feature that also has zeros."""
        is_zero = self.block == 0
        has_zeros = is_zero[~is_zero.all(axis=1)].any(axis=0)  # an empty library says nothing
        block = self.block[:, has_zeros]
        least = np.where(block > 0, block, np.inf).min(axis=0)
        return least[np.isfinite(least)]


def declared_kind(data: Data, mod: str | None, layer: str | None) -> str | None:
    """Return the kind that a reader, or the user, put into ``uns["kind"]``."""
    uns = modality(data, mod).uns
    if layer is not None or "kind" not in uns:
        return None
    check_choice("uns['kind']", uns["kind"], KINDS)
    return str(uns["kind"])


def kind_of(data: Data, mod: str | None, layer: str | None = None) -> str:
    """Return the kind that `pp.normalize` settled on, or a reader declared, or the values show."""
    fitted = modality(data, mod).uns.get("normalize", {}).get("params", {})
    if "kind" in fitted and fitted.get("layer") == layer:
        return str(fitted["kind"])
    return declared_kind(data, mod, layer) or infer_kind(Bulk(matrix(data, mod, layer)))


def infer_kind(bulk: Bulk) -> Kind:
    """Return the first kind that the values fit."""
    zeros, ones, enough = bulk.share(0, 0), bulk.share(1, 1), 1 - STRAY_SHARE
    is_whole = _whole_share(bulk.sorted[bulk.sorted != 0]) >= enough
    # A few tumours have two mutations in a gene.
    if not len(bulk.sorted) or (is_whole and ones >= enough * (1 - zeros) - 1e-12):
        return "binary"
    # Log ratios look like any other continuous assay, so the name has to tell.
    are_calls = is_whole and bulk.share(-2, 2) >= enough and bulk.share(-2, -1) > 0
    if are_calls or _COPY_NUMBER_NAME.search(bulk.source.name):
        return "copy_number"
    if bulk.negative_share > STRAY_SHARE:
        return "continuous"
    if not bulk.is_unlogged:
        is_unit = bulk.share(0, 1) >= enough and bulk.quantile(0.999) < 1.5
        return "counts" if is_whole else "betas" if is_unit else "continuous"
    if _are_intensities(bulk):
        return "intensities"
    lowest = bulk.quantile(0.01)
    if lowest > 1 and bulk.share(lowest, lowest) > 5 * STRAY_SHARE + 10 / len(bulk.sorted):
        return "continuous"  # array signals, raised to a floor and perhaps rounded
    # RSEM and salmon share out only the reads that are ambiguous, so many counts stay whole.
    n_whole = _whole_share(bulk.positive) * len(bulk.positive)
    are_estimates = n_whole > 10 + 0.2 * len(bulk.positive) and lowest < _LEAST_INTENSITY
    return "counts" if is_whole or are_estimates else "continuous"


def _whole_share(values: Array) -> float:
    return float((values == np.rint(values)).mean()) if len(values) else 1.0


def _are_intensities(bulk: Bulk) -> bool:
    """Say whether values stop far above zero: at a mass spectrometer's limit of detection."""
    if bulk.source.shape[1] < 10:  # a few genes may all be that abundant
        return False
    least = bulk.least_beside_zeros()
    if bulk.share(0, 0) > 0.005 and len(least) >= 10:
        return bool(np.quantile(least, 0.1) > _LEAST_INTENSITY)
    has_gaps = np.isnan(bulk.block).mean() > STRAY_SHARE
    return bulk.quantile(0.01, positive=True) > (1e3 if has_gaps else 1e4)
