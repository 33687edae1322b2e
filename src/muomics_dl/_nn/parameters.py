"""Tensors under training, and how a gradient changes them.

A weight's gradient is a sum of outer products of hidden and visible values. Learners hand over
those factors, so that a large weight never has to hold its gradient.
"""

from collections.abc import Sequence
from typing import TypeAlias

import torch
from torch import Tensor

Factors: TypeAlias = Sequence[tuple[Tensor, Tensor]]

_CACHED_VALUES = 2**18
_LEAST_ONEDNN_PRODUCT = (
    2**21
)  # multiplications a member; below it, the call costs more than it saves
_HAS_ONEDNN = (
    hasattr(torch.ops.mkldnn, "_linear_pointwise")
    and torch.backends.mkldnn.is_available()
    and "AVX" in torch.backends.cpu.get_cpu_capability()
)


def _suits_onednn(left: Tensor, right: Tensor) -> bool:
    is_large = left.shape[1] * left.shape[2] * right.shape[2] >= _LEAST_ONEDNN_PRODUCT
    return _HAS_ONEDNN and is_large and left.dtype == torch.float32 and left.device.type == "cpu"


def product(left: Tensor, right: Tensor, bias: Tensor | None = None) -> Tensor:
    """Multiply each member's matrices, and add its bias.

    ``torch.bmm`` calls MKL, which runs at half of oneDNN's speed on AMD's processors.
    """
    if not _suits_onednn(left, right):
        return torch.bmm(left, right) if bias is None else torch.baddbmm(bias, left, right)
    linear = torch.ops.mkldnn._linear_pointwise
    parts = [linear(x, y.mT, None, "none", [], "") for x, y in zip(left, right, strict=True)]
    result = parts[0][None] if len(parts) == 1 else torch.stack(parts)
    return result if bias is None else result.add_(bias)


class Parameter:
    """A working copy of a layer's tensor, changed by plain gradient descent.

    `rate` is (members, 1, 1) throughout, and `scale` turns a sum over a batch into a mean.
    """

    def __init__(self, home: Tensor, members: list[int]) -> None:
        self._home = home
        self.value = home[members]
        self.dtype = home.dtype  # of the visible values that go in and come out

    def keep(self, members: list[int]) -> None:
        """Go on with some of the members."""
        self.value = self.value[members]

    def deliver(self, members: list[int], places: list[int]) -> None:
        """Write finished members to their places in the layer."""
        self._home[places] = self.value[members]

    def up(self, visible: Tensor, bias: Tensor | None = None) -> Tensor:
        """Multiply visible values by the weight."""
        return product(visible, self.value.mT, bias)

    def down(self, hidden: Tensor, bias: Tensor | None = None) -> Tensor:
        """Multiply hidden values by the weight."""
        return product(hidden, self.value, bias)

    def descend(self, gradient: Tensor, rate: Tensor, scale: float) -> None:
        """Step against a gradient."""
        self.value.addcmul_(gradient.to(self.value.dtype), rate, value=-scale)

    def descend_outer(self, factors: Factors, rate: Tensor, scale: float) -> None:
        """Step against the sum of ``hidden.mT @ visible`` over the factors."""
        for hidden, visible in factors:
            self.value.baddbmm_((hidden * rate).mT, visible, alpha=-scale)


class AdamParameter(Parameter):
    """A parameter changed by Adam (Kingma and Ba 2015); importing torch.optim takes seconds.

    If `relative`, the rate is a share of each member's root mean square at the start.
    """

    def __init__(self, home: Tensor, members: list[int], *, relative: bool = False) -> None:
        super().__init__(home, members)
        size = self.value.square().mean((1, 2), keepdim=True).sqrt()
        self._unit = size if relative else torch.ones_like(size)
        self._mean = torch.zeros_like(self.value)
        self._square = torch.zeros_like(self.value)
        self._steps = 0

    def keep(self, members: list[int]) -> None:
        """Go on with some of the members."""
        super().keep(members)
        self._mean, self._square = self._mean[members], self._square[members]
        self._unit = self._unit[members]

    def descend(self, gradient: Tensor, rate: Tensor, scale: float) -> None:
        """Step against a gradient, which is overwritten."""
        self._steps += 1
        self._mean.lerp_(gradient.mul_(scale), 0.1)
        self._square.lerp_(gradient.square_(), 0.001)
        unbias = (1 - 0.999**self._steps) ** 0.5
        spread = torch.sqrt(self._square, out=gradient).add_(1e-8 * unbias)
        step = torch.div(self._mean, spread, out=gradient)
        super().descend(step, rate * self._unit, unbias / (1 - 0.9**self._steps))

    def descend_outer(self, factors: Factors, rate: Tensor, scale: float) -> None:
        """Step against the sum of ``hidden.mT @ visible`` over the factors."""
        gradient = product(factors[0][0].mT, factors[0][1])
        for hidden, visible in factors[1:]:
            gradient.baddbmm_(hidden.mT, visible)
        self.descend(gradient, rate, scale)


class DeferredWeight(Parameter):
    """A large weight under plain gradient descent, whose steps are kept as factors for a while.

    Passes over a weight that outgrows the cache cost more than the arithmetic. Products take the
    waiting factors into account, so the steps are those of `Parameter`, in fewer passes. With a
    narrower `dtype`, products read a rounded copy while steps add up in full precision.
    """

    def __init__(self, home: Tensor, members: list[int], dtype: torch.dtype) -> None:
        super().__init__(home, members)
        self.dtype = dtype
        self._rounded = self.value.to(dtype)
        self._waiting: list[tuple[Tensor, Tensor]] = []
        # Beyond this rank, multiplying by the factors costs more than the passes that it saves.
        self._most_waiting = home.shape[1] // 8

    def keep(self, members: list[int]) -> None:
        """Go on with some of the members."""
        super().keep(members)
        self._rounded = self.value.to(self.dtype)
        self._waiting = [(hidden[members], visible[members]) for hidden, visible in self._waiting]

    def deliver(self, members: list[int], places: list[int]) -> None:
        """Write finished members to their places in the layer."""
        super().deliver(members, places)
        for hidden, visible in self._waiting:
            self._home[places] += hidden[members].mT @ visible[members]

    def up(self, visible: Tensor, bias: Tensor | None = None) -> Tensor:
        """Multiply visible values by the weight."""
        columns = visible.to(self.dtype).mT
        if _suits_onednn(self._rounded, columns):
            flipped = product(columns.mT, self._rounded.mT).mT
        else:  # the right operand is repacked, so that should be the smaller one
            flipped = torch.bmm(self._rounded, columns)
        for hidden, past in self._waiting:
            flipped.baddbmm_(hidden.mT, torch.bmm(past, columns))
        result = flipped.mT.to(self.value.dtype, memory_format=torch.contiguous_format)
        return result if bias is None else result.add_(bias)

    def down(self, hidden: Tensor, bias: Tensor | None = None) -> Tensor:
        """Multiply hidden values by the weight."""
        hidden = hidden.to(self.dtype)
        result = product(hidden, self._rounded)
        for past, visible in self._waiting:
            result.baddbmm_(torch.bmm(hidden, past.mT), visible)
        return result if bias is None else result.add_(bias.to(self.dtype))

    def descend_outer(self, factors: Factors, rate: Tensor, scale: float) -> None:
        """Step against the sum of ``hidden.mT @ visible`` over the factors."""
        step = rate * -scale
        new = [((left * step).to(self.dtype), right.to(self.dtype)) for left, right in factors]
        hidden, visible = (torch.cat(side, 1) for side in zip(*self._waiting, *new, strict=True))
        self._waiting = [(hidden, visible)]
        if hidden.shape[1] > self._most_waiting:
            self._apply(*self._waiting.pop())

    def _apply(self, hidden: Tensor, visible: Tensor) -> None:
        if self._rounded is self.value:
            self.value.baddbmm_(hidden.mT, visible)
            return
        torch.bmm(hidden.mT, visible, out=self._rounded)
        pieces = (tensor.view(-1).split(_CACHED_VALUES) for tensor in (self.value, self._rounded))
        for exact, rounded in zip(*pieces, strict=True):
            rounded.copy_(exact.add_(rounded))
