"""Checks of the values that a test is given."""

import numpy as np

from .._utils.arrays import Array

_LARGEST_LOG = 50


def varies(values: Array) -> Array:
    """Mark the columns that hold at least two different values."""
    return np.fmax.reduce(values, axis=0) > np.fmin.reduce(values, axis=0)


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
