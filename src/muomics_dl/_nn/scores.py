"""How close a reconstruction is. Values are (patients, features)."""

from torch import Tensor


def feature_correlations(values: Tensor, reconstruction: Tensor) -> Tensor:
    """Return Pearson's correlation across patients, for the features where it is defined."""
    varies = (values.amax(0) > values.amin(0)) & (reconstruction.amax(0) > reconstruction.amin(0))
    first, second = (part[:, varies].double() for part in (values, reconstruction))
    first, second = first - first.mean(0), second - second.mean(0)
    return (first * second).sum(0) / (first.square().sum(0) * second.square().sum(0)).sqrt()


def squared_error(values: Tensor, reconstruction: Tensor) -> float:
    """Sum the squared error over features, and average it over patients."""
    return float((values - reconstruction).square_().sum(1).double().mean())
