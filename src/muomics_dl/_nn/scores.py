"""How close a reconstruction is. Values are (patients, features)."""

from torch import Tensor


def _unit_columns(values: Tensor) -> Tensor:
    """Centre each column and give it a length of one; a constant column becomes NaN."""
    low = values.amin(0)
    # Spanning 0 to 1 first makes constants exact, and keeps tiny squares from underflowing.
    spanned = (values - low).div_(values.amax(0) - low)
    spanned -= spanned.mean(0)
    return spanned.div_(spanned.square().sum(0).sqrt_())


def feature_correlations(values: Tensor, reconstruction: Tensor) -> Tensor:
    """Return Pearson's correlation across patients, for the features where it is defined."""
    correlations = _unit_columns(reconstruction).mul_(_unit_columns(values)).sum(0)
    return correlations[correlations.isfinite()]


def squared_error(values: Tensor, reconstruction: Tensor) -> float:
    """Sum the squared error over features, and average it over patients."""
    return float((values - reconstruction).square_().sum(1).double().mean())
