"""How close a reconstruction is. Values are (patients, features)."""

import numpy as np

from .._utils.arrays import Array


def _unit_columns(values: Array) -> Array:
    """Centre each column and give it a length of one; a constant column becomes NaN."""
    # Spanning 0 to 1 first makes constants exact, and keeps tiny squares from underflowing.
    spanned = (values - values.min(0)) / np.ptp(values, axis=0)
    spanned -= spanned.mean(0)
    return spanned / np.linalg.norm(spanned, axis=0)


@np.errstate(invalid="ignore")
def feature_correlations(values: Array, reconstruction: Array) -> Array:
    """Return Pearson's correlation across patients, for the features where it is defined."""
    correlations = (_unit_columns(reconstruction) * _unit_columns(values)).sum(0)
    return correlations[np.isfinite(correlations)]


def squared_error(values: Array, reconstruction: Array) -> float:
    """Sum the squared error over features, and average it over patients."""
    errors = values - reconstruction
    return float(np.vecdot(errors, errors).mean(dtype=np.float64))
