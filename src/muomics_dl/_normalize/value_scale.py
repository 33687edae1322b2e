"""The one decision on a modality's scale, which normalisation, markers and prediction share."""

import re
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import numpy as np

from .._data import KINDS, Data, matrix, modality
from .._data._kinds import STRAY_SHARE, Bulk, declared_kind, infer_kind
from .._utils.arrays import Array
from .._utils.errors import check_choice
from .refusals import refuse_codes, refuse_mixed_scales

Form: TypeAlias = Literal["log2", "linear", "other"]

_PRIOR_READS = 2.0
LARGEST_LOG = 50
_SMALLEST_Z_SPREAD = 0.7  # nine in ten z-scored features spread more; logged ones seldom do
_LEAST_FEATURES = 50  # fewer cannot tell a sample's loading from its biology
_METHYLATION_NAME = re.compile(r"meth|dnam|cpg|m.?val", re.I)


@dataclass(frozen=True)
class ValueScale:
    """How to read a modality's numbers.

    Attributes
    ----------
    kind
        What they measure.
    form
        Whether they are unlogged abundances, logarithms, or neither, with no fold change.
    has_depth
        Whether a sample's values rise and fall together with its depth or loading.
    floor
        The stored value that stands for nothing detected, if there is one.
    prior
        What to add, in unlogged units above the floor, before taking a logarithm.
    zeros_missing
        Whether a zero means that the feature was not measured.
    """

    kind: str
    form: Form
    has_depth: bool = False
    floor: float | None = None
    prior: float = 0.0
    zeros_missing: bool = False


def value_scale(
    data: Data, mod: str, layer: str | None = None, *, kind: str | None = None
) -> ValueScale:
    """Decide a modality's scale from the bulk of its values, refusing those that have none."""
    bulk = Bulk(matrix(data, mod, layer))
    refuse_codes(bulk)
    kind = kind or declared_kind(data, mod, layer) or infer_kind(bulk)
    check_choice("kinds", kind, KINDS)
    if kind == "copy_number":
        is_ratio = bulk.negative_share > 0 and (bulk.sorted != np.rint(bulk.sorted)).mean() > 0.1
        return ValueScale(kind, "log2" if is_ratio else "other")
    stated = modality(data, mod).uns.get("scale") if layer is None else None
    if kind in ("betas", "binary") or not len(bulk.sorted) or stated == "other":
        return ValueScale(kind, "other")
    if stated is not None:
        check_choice("uns['scale']", stated, get_args(Form))
    refuse_mixed_scales(bulk)
    if kind == "counts":
        if bulk.negative_share > 5 * STRAY_SHARE:
            raise ValueError(
                f"Modality {mod!r} is treated as counts but has negative values. "
                f"Give raw counts, or fit with kinds={{{mod!r}: 'continuous'}}."
            )
        return ValueScale(kind, "linear", has_depth=True, floor=0.0, prior=_PRIOR_READS)
    form = stated or _form(bulk, kind)
    is_wide = bulk.source.shape[1] >= _LEAST_FEATURES
    if kind == "intensities":
        return ValueScale(kind, form, has_depth=is_wide, zeros_missing=True)
    if form == "other" or (form == "log2" and not _are_abundances(bulk)):
        return ValueScale(kind, form)
    # In logarithms of intensities, zeros lie far below every measured value.
    if form == "log2" and bulk.share(0, 0) > 0 == bulk.share(1e-9, 2) and bulk.quantile(0.01) >= 0:
        gap = bulk.quantile(0.001, positive=True)
        if gap > 0.3 * bulk.quantile(0.5, positive=True):
            return ValueScale(kind, form, has_depth=is_wide, zeros_missing=True)
    return ValueScale(kind, form, is_wide, *_floor_and_prior(bulk, form))


def _form(bulk: Bulk, kind: str) -> Form:
    low, high = bulk.quantile(0.001), bulk.quantile(0.999)
    if bulk.is_unlogged or (kind == "intensities" and high > LARGEST_LOG):
        return "linear"
    if (low >= -1 and high <= 1) or max(-low, high) > LARGEST_LOG:
        return "other"  # proportions or percentages, or differences between them
    if bulk.negative_share <= STRAY_SHARE:
        return "log2"
    spreads = _moments(bulk)[1]
    is_standardized = len(spreads) and np.quantile(spreads, 0.1) > _SMALLEST_Z_SPREAD
    return "other" if is_standardized and not _are_abundances(bulk) else "log2"


def _moments(bulk: Bulk) -> tuple[Array, Array]:
    """Return the means and standard deviations of the features that vary."""
    varies = np.fmax.reduce(bulk.block, axis=0) > np.fmin.reduce(bulk.block, axis=0)
    block = bulk.block[:, varies]
    return np.nanmean(block, axis=0), np.nanstd(block, axis=0, ddof=1)


def _are_abundances(bulk: Bulk) -> bool:
    """Tell logged abundances from log ratios and M-values, whose level in a sample is biology."""
    if _METHYLATION_NAME.search(bulk.source.name) or bulk.negative_share > 0.25:
        return False
    if bulk.negative_share <= STRAY_SHARE:
        return True
    means, spreads = _moments(bulk)
    return bool(len(means) and means.std() > np.median(spreads))


def _floor_and_prior(bulk: Bulk, form: Form) -> tuple[float | None, float]:
    """Find the value for nothing, and the prior that steadies the logarithm there."""
    strays = bulk.negative_share if bulk.negative_share <= STRAY_SHARE else 0
    lowest = bulk.quantile(strays + 0.001)
    is_shared = bulk.share(lowest, lowest) > STRAY_SHARE + 10 / len(bulk.sorted)
    if lowest and is_shared and (form == "log2" or lowest > 0):
        # Values were raised to a floor, or a constant was added to them.
        return lowest, 2**lowest if form == "log2" else lowest
    if lowest and form == "log2":
        return None, 0.0
    if form == "linear" and 1 < bulk.quantile(0.995) <= 100:
        return 0.0, 1.0  # ratios to a reference, which have no reads
    if lowest < 0:  # background was subtracted, and its noise is the unit
        return 0.0, -_PRIOR_READS * bulk.quantile(bulk.negative_share / 2)
    return 0.0, _PRIOR_READS * _one_read(bulk, is_logged=form == "log2")


def _one_read(bulk: Bulk, *, is_logged: bool) -> float:
    """Estimate what one read is worth at the mean depth, from the features that reach zero."""

    def unlogged(values: Array | float) -> Array:
        return np.exp2(values, dtype=np.float64) - 1 if is_logged else np.asarray(values)

    n_positive, n_zeros = (np.count_nonzero(x, axis=0) for x in (bulk.block > 0, bulk.block == 0))
    rare = bulk.block[:, n_zeros > 2 * n_positive]
    ordered, n_seen = np.sort(np.where(rare > 0, rare, np.inf), axis=1), (rare > 0).sum(axis=1)
    rows = np.flatnonzero(n_seen >= 5)
    if len(rows) > len(rare) / 2:  # where a rare feature is seen at all, it is mostly once
        depths = 1 / unlogged(ordered[rows, (0.3 * n_seen[rows]).astype(int)])
        found = 1 / depths.clip(max=10 * np.median(depths)).mean()
        found = 1 if np.isclose(depths, 1).mean() > 0.5 else found  # these are reads
    elif len(least := bulk.least_beside_zeros()) >= 10:
        found = unlogged(np.median(least))
    else:
        found = unlogged(bulk.quantile(0, positive=True) / 100)
    return float(min(found, unlogged(bulk.quantile(0.3, positive=True))))
