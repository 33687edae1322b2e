"""Random numbers for members that train together, each from a separate stream."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from .._utils.seeds import stream

_LEVELS = 2**16
_LEAST_DRAW = 2**16  # small layers draw for many steps at once


class Noise:
    """The members' streams for one purpose. Members with one seed see the same numbers.

    A draw is cut into 16-bit numbers, which is three times as fast as drawing floats, and resolves
    a probability to 1 in 65,536.
    """

    def __init__(self, seeds: Sequence[int], purpose: str, device: torch.device) -> None:
        self._seeds = list(seeds)
        self._device = device
        self._generators = {
            seed: torch.Generator(device).manual_seed(int(stream(seed, purpose).integers(2**63)))
            for seed in seeds
        }
        self._unused = torch.empty(1, 0, dtype=torch.int16, device=device)

    def keep(self, members: list[int]) -> None:
        """Go on with some of the members."""
        self._seeds = [self._seeds[member] for member in members]
        self._generators = {seed: self._generators[seed] for seed in self._seeds}
        if len(self._unused) > 1:
            self._unused = self._unused[members if len(self._generators) > 1 else members[:1]]

    def _by_member(self, draws: dict[int, Tensor]) -> Tensor:
        if len(draws) == 1:
            return draws[self._seeds[0]][None]
        return torch.stack([draws[seed] for seed in self._seeds])

    def _levels(self, like: Tensor) -> Tensor:
        """Draw whole numbers below `_LEVELS`, one for each of a member's entries."""
        _, patients, units = like.shape
        count = patients * units
        if self._unused.shape[1] < count:
            words = math.ceil(max(count, _LEAST_DRAW) / 4)
            draws = {
                seed: torch.empty(words, dtype=torch.int64, device=self._device).random_(
                    -(2**63), None, generator=generator
                )
                for seed, generator in self._generators.items()
            }
            self._unused = self._by_member(draws).view(torch.int16)
        taken, self._unused = self._unused[:, :count], self._unused[:, count:]
        return taken.view(torch.uint16).to(like.dtype).view(-1, patients, units)

    def sample(self, probability: Tensor) -> Tensor:
        """Draw 1 with the given probability and 0 otherwise."""
        return probability.mul(_LEVELS).gt_(self._levels(probability))

    def survivors(self, like: Tensor, probability: Tensor) -> Tensor:
        """Draw 0 with each member's probability and 1 otherwise."""
        threshold = probability.mul(_LEVELS).to(like.dtype)
        levels = self._levels(like).expand_as(like)
        return torch.ge(levels, threshold, out=torch.empty_like(like))

    def jitter(self, like: Tensor) -> Tensor:
        """Draw uniform numbers with mean 0 and sd 1, at a third of the cost of Gaussian ones."""
        return self._levels(like).sub_((_LEVELS - 1) / 2).mul_(12**0.5 / _LEVELS)

    def normal(self, like: Tensor) -> Tensor:
        """Draw standard Gaussian numbers."""
        return self._by_member(
            {
                seed: torch.empty_like(like[0]).normal_(generator=generator)
                for seed, generator in self._generators.items()
            }
        )
