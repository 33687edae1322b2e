"""The one training loop, and what a learner must offer to plug into it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from .._utils.arrays import Array
from .._utils.seeds import stream
from .noise import Noise
from .parameters import AdamParameter, DeferredWeight, Parameter
from .settings import NetworkSettings

LARGE_WEIGHT = 2**16


class StageSettings(NamedTuple):
    """One member's settings for one stage of training.

    Members with equal `origin` start from the same weights and see the same data.
    """

    seed: int
    rate: float
    corruption: float
    epochs: int
    origin: Hashable


class TrainingData(NamedTuple):
    """Values (sources, patients, units), and the source that each member reads."""

    values: Tensor
    sources: list[int]

    def reader(self, members: list[int], dtype: torch.dtype) -> Callable[[Tensor], Tensor]:
        """Return a function from (members, batch) rows to (members, batch, units) values."""
        _, patients, units = self.values.shape
        flat = self.values.reshape(-1, units)
        starts = torch.tensor([[self.sources[x] * patients] for x in members], device=flat.device)
        return lambda rows: torch.embedding(flat, rows + starts).to(dtype)


def _has_fast_bfloat16(weight: Tensor) -> bool:
    # Elsewhere a CPU emulates bfloat16, more slowly than it computes in single precision.
    is_single = weight.device.type == "cpu" and weight.dtype == torch.float32
    return is_single and torch.cpu._is_avx512_bf16_supported()


class Learner(ABC):
    """Trains some layers, one batch at a time.

    Members that differ only in their number of epochs share one run, and leave it as they finish.
    """

    def __init__(
        self, name: str, members: Sequence[StageSettings], settings: NetworkSettings, like: Tensor
    ) -> None:
        self.name, self.members, self.settings = name, members, settings
        self.decays = settings.optimizer == "adam"
        paths = [member if self.decays else member._replace(epochs=0) for member in members]
        self.run_of = [paths.index(path) for path in paths]
        self.running = sorted(set(self.run_of))
        leaders = [members[member] for member in self.running]
        self.rate = like.new_tensor([leader.rate for leader in leaders]).view(-1, 1, 1)
        self.corruption = like.new_tensor([leader.corruption for leader in leaders]).view(-1, 1, 1)
        self.noise = Noise([leader.seed for leader in leaders], f"{name} noise", like.device)
        self.parameters: list[Parameter] = []

    def learn(self, home: Tensor, *, is_weight: bool = False) -> Parameter:
        """Put one of a layer's tensors under training."""
        parameter: Parameter
        if self.settings.optimizer == "adam":
            relative = self.settings.relative_steps and is_weight
            parameter = AdamParameter(home, self.running, relative=relative)
        elif is_weight and home[0].numel() >= LARGE_WEIGHT:
            rounds = self.settings.precision == "auto" and _has_fast_bfloat16(home)
            dtype = torch.bfloat16 if rounds else home.dtype
            parameter = DeferredWeight(home, self.running, dtype)
        else:
            parameter = Parameter(home, self.running)
        self.parameters.append(parameter)
        return parameter

    def keep(self, runs: list[int]) -> None:
        """Go on with some of the runs."""
        self.running = [self.running[run] for run in runs]
        self.rate, self.corruption = self.rate[runs], self.corruption[runs]
        self.noise.keep(runs)
        for parameter in self.parameters:
            parameter.keep(runs)

    @abstractmethod
    def step(self, rows: Tensor, rate: Tensor) -> Tensor:
        """Learn from the (runs, batch) rows; return each run's loss, summed over them."""


class _Order:
    """The rows of each epoch, from one stream a seed."""

    def __init__(self, learner: Learner, n_rows: int) -> None:
        self._learner, self._n_rows = learner, n_rows
        self._streams = {x.seed: stream(x.seed, learner.name, "order") for x in learner.members}
        self._drawn: dict[int, Array] = {}
        self._n_drawn = min(n_rows, learner.settings.epoch_size or n_rows)
        # A start at the optimum is only worsened by noisy steps, so a small cohort fills its batch
        # with copies, which are corrupted differently.
        fills = learner.settings.starts_at_optimum
        self._copies = max(1, learner.settings.batch_size // n_rows) if fills else 1
        self.size = self._n_drawn * self._copies

    def batches(self) -> Sequence[Tensor]:
        learner = self._learner
        if learner.settings.shuffle or self._n_drawn < self._n_rows or not self._drawn:
            self._drawn = {
                seed: np.tile(rng.choice(self._n_rows, self._n_drawn, replace=False), self._copies)
                for seed, rng in self._streams.items()
            }
        rows = np.stack([self._drawn[learner.members[member].seed] for member in learner.running])
        return torch.from_numpy(rows).to(learner.rate.device).split(learner.settings.batch_size, 1)


def _rate(learner: Learner, epoch: int) -> Tensor:
    if not learner.decays:
        return learner.rate
    done = [epoch / learner.members[member].epochs for member in learner.running]
    shares = [(1 + math.cos(math.pi * part)) / 2 for part in done]
    return learner.rate * learner.rate.new_tensor(shares).view(-1, 1, 1)


def train(learner: Learner, n_rows: int) -> Iterator[Array]:
    """Train until every member has finished, stalled or diverged, and update the layers.

    Yields each epoch's mean loss a patient, by member: NaN once a member has stopped, and infinite
    where it diverged.
    """
    settings, order = learner.settings, _Order(learner, n_rows)
    run_of = np.array(learner.run_of)
    epochs = np.array([member.epochs for member in learner.members])
    waiting = epochs > 0
    best, best_epoch = np.full(len(epochs), np.inf), np.zeros(len(epochs))
    epoch = 0
    while waiting.any():
        needed = set(run_of[waiting].tolist())
        if len(needed) < len(learner.running):
            learner.keep([run for run, member in enumerate(learner.running) if member in needed])
        rate = _rate(learner, epoch)
        sums = torch.stack([learner.step(rows, rate) for rows in order.batches()]).sum(0)
        runs = np.searchsorted(learner.running, run_of[waiting])
        loss = np.full(len(epochs), np.nan)
        loss[waiting] = sums.nan_to_num(math.inf, math.inf, math.inf).cpu().numpy()[runs]
        yield loss / order.size

        epoch += 1
        best_epoch[loss < best] = epoch
        best = np.fmin(best, loss)
        finished = np.isinf(loss) | (epochs == epoch)
        if settings.patience and epoch >= settings.min_epochs:
            finished |= epoch - best_epoch >= settings.patience
        finished &= waiting
        if finished.any():
            for parameter in learner.parameters:
                parameter.deliver(runs[finished[waiting]].tolist(), finished.nonzero()[0].tolist())
            waiting &= ~finished
