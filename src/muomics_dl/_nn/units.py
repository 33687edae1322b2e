"""The derivatives of the kinds of unit, and the loss of those that can be visible."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from .stack import Unit

# Each activation's chain rule, as a function of (gradient, output).
BACKWARD: dict[Unit, Callable[[Tensor, Tensor], Tensor]] = {
    "linear": lambda gradient, output: gradient,
    "sigmoid": torch.ops.aten.sigmoid_backward.default,
    "tanh": torch.ops.aten.tanh_backward.default,
}


def loss_and_error(drive: Tensor, target: Tensor, unit: Unit) -> tuple[Tensor, Tensor]:
    """Return each entry's loss and its derivative by `drive`, which is overwritten.

    Sigmoid units pay the cross-entropy and linear ones half the squared error, so that the
    derivative is output minus target for both.
    """
    if unit == "sigmoid":
        loss = functional.softplus(drive).addcmul_(drive, target, value=-1)
        return loss, drive.sigmoid_().sub_(target)
    error = drive.sub_(target)
    return error.square().mul_(0.5), error


def total(values: Tensor) -> Tensor:
    """Sum each member's values, in at least single precision."""
    by_patient = values.sum(2)
    return by_patient.sum(1, dtype=torch.promote_types(values.dtype, torch.float32))
