"""Whether a difference between values is a fold change."""

import numpy as np

from .._utils.arrays import Array
from .counts.libraries import Libraries
from .t_tests import side_moments

SCALES = ("log2", "linear", "other")

_LARGEST_LOG = 50
_SMALLEST_Z_SPREAD = 0.7  # nine in ten z-scored features spread more; logged ones seldom do


def infer_scale(values: Array, kind: str) -> str:
    """Tell logged values, unlogged abundances, and those with no fold change apart."""
    if kind not in ("continuous", "copy_number"):
        return "linear" if kind == "counts" else "other"
    low, high = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
    if kind == "copy_number":
        is_log_ratio = low < 0 and (np.abs(values - np.rint(values)) > 0).any()
        return "log2" if is_log_ratio else "other"
    if low >= -1 and high <= 1:  # proportions, or differences between them
        return "other"
    if low >= 0:
        return "linear" if high > _LARGEST_LOG else "log2"
    return "other" if max(-low, high) > _LARGEST_LOG or _standardized(values) else "log2"


def varies(values: Array) -> Array:
    """Mark the columns that hold at least two different values."""
    return np.fmax.reduce(values, axis=0) > np.fmin.reduce(values, axis=0)


def _standardized(values: Array) -> bool:
    variances = side_moments(values, np.ones((len(values), 1)))[2, 0, 0]
    spreads = np.sqrt(variances[varies(values)])
    return bool(len(spreads) and np.quantile(spreads, 0.1) > _SMALLEST_Z_SPREAD)


def logged(values: Array, kind: str, scale: str) -> Array:
    """Return counts as log2 per million, other unlogged values as log2(x + 1), and the rest."""
    if kind == "counts":
        one_group = np.zeros(len(values), int)
        libraries = Libraries.of(
            values, one_group, rule="none", normalization="tmm", complete=False
        )
        return libraries.log_cpm(values)
    return np.log2(values + 1) if scale == "linear" else values


def check_counts(values: Array, mod: str, method: str) -> None:
    """Refuse values that cannot be read counts. Fractional estimates, such as RSEM's, pass."""
    low, high = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
    if low < 0:
        cause, cure = "has negative values, so it is logged or scaled", "'moderated' or 'wilcoxon'"
    elif high > _LARGEST_LOG:
        return
    elif (np.abs(values - np.rint(values)) > 0).any():
        cause = f"has fractions and nothing above {high:.3g}, so it is logged or scaled"
        cure = "'moderated' or 'wilcoxon'"
    elif high <= 1:
        cause, cure = "holds only 0 and 1", "'fisher'"
    else:
        return
    raise ValueError(
        f"method={method!r} needs raw counts, but modality {mod!r} {cause}. "
        f"Use method={cure}, or pass layer= a layer of counts."
    )
