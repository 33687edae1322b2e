"""Filtered counts with the library sizes that make samples comparable."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..._stats.columnwise import map_columns
from ..._stats.library_size import cohort_factors
from ..._utils.arrays import Array
from .filtering import expressed

_PRIOR_READS = 2


@dataclass(frozen=True)
class Libraries:
    """The features that are kept, their counts, and each sample's total and factor."""

    kept: Array
    counts: Array
    sizes: Array
    factors: Array

    @classmethod
    def of(
        cls, counts: Array, groups: Array, *, rule: str, normalization: str, complete: bool
    ) -> Self:
        """Filter by expression and, if `complete`, drop features with a missing count."""
        incomplete = np.isnan(counts.sum(axis=0))
        filled = np.nan_to_num(counts) if incomplete.any() else counts
        kept = expressed(filled, groups, rule) & ~(incomplete & complete)
        filled = filled.compress(kept, axis=1)
        sizes = filled.sum(axis=1)
        if not kept.any():
            return cls(kept, filled, sizes, np.ones(len(sizes)))
        if not sizes.all():
            raise ValueError(
                f"{(sizes == 0).sum()} patients have no reads in any feature that passes the "
                "filter. Remove them, or pass expression_filter='none'."
            )
        factors = cohort_factors(filled, normalization)
        return cls(kept, counts[:, kept] if incomplete[kept].any() else filled, sizes, factors)

    @property
    def effective(self) -> Array:
        """The library sizes times their factors."""
        return self.sizes * self.factors

    def log_cpm(self, counts: Array) -> Array:
        """Return these samples' counts as log2 per million. Zeros tie, whatever their depth."""
        per_million = 1e6 / self.effective[:, None]
        prior = 1e6 * _PRIOR_READS / self.effective.mean()
        return map_columns(lambda block: np.log2(block * per_million + prior), counts)
