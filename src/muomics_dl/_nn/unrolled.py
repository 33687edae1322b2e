"""The learner that tunes a whole stack, unrolled into an encoder and an untied decoder."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from .loop import Learner, StageSettings, TrainingData
from .noise import Noise
from .parameters import Parameter
from .settings import NetworkSettings
from .stack import Layer, Stack, Unit, activate
from .units import BACKWARD, loss_and_error, total


class Target(NamedTuple):
    """A modality's values, whether each patient has them (0 or 1), and their weight in the loss.

    The decoder is to give back the `goal`, or the values themselves where there is none.
    """

    values: TrainingData
    present: TrainingData
    weight: float
    goal: TrainingData | None = None


class _Half:
    """The encoding or the decoding half of a layer. It remembers its last pass."""

    def __init__(self, weight: Parameter, bias: Parameter, unit: Unit, *, encodes: bool) -> None:
        self._weight, self._bias, self._encodes = weight, bias, encodes
        self.unit = unit

    def drive(self, values: Tensor) -> Tensor:
        self._values = values
        product = self._weight.up if self._encodes else self._weight.down
        return product(values, self._bias.value).to(self._bias.dtype)

    def forward(self, values: Tensor) -> Tensor:
        self._out = activate(self.unit, self.drive(values))
        return self._out

    def through_unit(self, gradient: Tensor) -> Tensor:
        return BACKWARD[self.unit](gradient, self._out)

    def through_weight(self, error: Tensor) -> Tensor:
        product = self._weight.down if self._encodes else self._weight.up
        return product(error).to(self._bias.dtype)

    def descend(self, error: Tensor, rate: Tensor) -> None:
        factors = (error, self._values) if self._encodes else (self._values, error)
        self._weight.descend_outer([factors], rate, 1 / error.shape[1])
        self._bias.descend(error.sum(1, keepdim=True), rate, 1 / error.shape[1])


def _forward(halves: Sequence[_Half], values: Tensor) -> Tensor:
    for half in halves:
        values = half.forward(values)
    return values


def _backward(
    halves: Sequence[_Half], gradient: Tensor, rate: Tensor, *, from_drive: bool, to_input: bool
) -> Tensor:
    """Take a step in each half, last first, and return the gradient at their input if asked."""
    for half in reversed(halves):
        error = gradient if from_drive and half is halves[-1] else half.through_unit(gradient)
        if to_input or half is not halves[0]:
            gradient = half.through_weight(error)
        half.descend(error, rate)
    return gradient


class Unrolled(Learner):
    """Backpropagation through the encoder and the decoder (Hinton and Salakhutdinov 2006).

    Corruption sets entries to zero and scales up the rest; it also hides whole modalities, as if
    the patient lacked them. `jitter` is each member's sd of noise on the towers' tops.
    The loss counts the modalities that a patient has, hidden or not.
    Either every tower has layers to train, or none has.
    """

    def __init__(
        self,
        name: str,
        members: Sequence[StageSettings],
        settings: NetworkSettings,
        stack: Stack,
        targets: Mapping[str, Target],
        jitter: Tensor | None = None,
    ) -> None:
        super().__init__(name, members, settings, stack.layers[0].weight)
        self._stack, self._targets = stack, [targets[mod] for mod in stack.towers]
        towers = [self._unroll(tower) for tower in stack.towers.values()]
        self._encoders, self._decoders = zip(*towers, strict=True)
        self._has_towers = bool(self._encoders[0])
        self._joint = [half for side in self._unroll(stack.joint) for half in side]
        self._widths = stack.widths
        self._dropout = self.rate.new_tensor(settings.modality_dropout)
        self._jitter = jitter
        self._corrupts = any(member.corruption for member in members)
        # A stream apart, or what is hidden would depend on whether any member is corrupted.
        seeds = [members[member].seed for member in self.running]
        self.hiding = Noise(seeds, f"{name} hiding", self.rate.device)
        self._open()

    def _unroll(self, layers: Sequence[Layer]) -> tuple[list[_Half], list[_Half]]:
        up, down = [], []
        for layer in layers:
            if layer.decoder is None:
                layer.decoder = layer.weight.clone()
            encoding = self.learn(layer.weight, is_weight=True), self.learn(layer.hidden_bias)
            decoding = self.learn(layer.decoder, is_weight=True), self.learn(layer.visible_bias)
            up.append(_Half(*encoding, layer.hidden, encodes=True))
            down.append(_Half(*decoding, layer.visible, encodes=False))
        return up, down[::-1]

    def _open(self) -> None:
        dtype = self.rate.dtype
        self._read = [target.values.reader(self.running, dtype) for target in self._targets]
        self._read_goals = [x.goal and x.goal.reader(self.running, dtype) for x in self._targets]
        flags = [target.present for target in self._targets]
        present = TrainingData(torch.cat([flag.values for flag in flags], 2), flags[0].sources)
        self._read_present = present.reader(self.running, dtype)
        self._absent = [
            self._stack.absent[mod].expand(len(self.members), -1, -1)[self.running]
            for mod in self._stack.towers
        ]
        self._weights = self.rate.new_tensor([target.weight for target in self._targets])

    def keep(self, runs: list[int]) -> None:
        """Go on with some of the runs."""
        super().keep(runs)
        self.hiding.keep(runs)
        self._open()

    def _corrupt(self, clean: Tensor) -> Tensor:
        if not self._corrupts:
            return clean
        return self.noise.survivors(clean, self.corruption).mul_(clean).div_(1 - self.corruption)

    def _shown(self, present: Tensor) -> Tensor:
        shown = self.hiding.survivors(present, self._dropout).mul_(present)
        return torch.where(shown.any(2, keepdim=True), shown, present)

    def step(self, rows: Tensor, rate: Tensor) -> Tensor:
        """Take one gradient step."""
        clean = [read(rows) for read in self._read]
        present = self._read_present(rows)
        shown = self._shown(present).split(1, 2)
        tops = [
            torch.lerp(absent, _forward(encoder, self._corrupt(values)), is_shown)
            for absent, encoder, values, is_shown in zip(
                self._absent, self._encoders, clean, shown, strict=True
            )
        ]
        joined = torch.cat(tops, 2)
        if self._jitter is not None:
            joined.addcmul_(self.hiding.jitter(joined), self._jitter[self.running])
        if self._has_towers:
            restored = _forward(self._joint, joined).split(self._widths, 2)
            outputs = [
                (decoder[-1].drive(_forward(decoder[:-1], top)), decoder[-1].unit)
                for decoder, top in zip(self._decoders, restored, strict=True)
            ]
        else:
            drive = self._joint[-1].drive(_forward(self._joint[:-1], joined))
            outputs = [(part, self._joint[-1].unit) for part in drive.split(self._widths, 2)]

        losses, gradients = [], []
        goals = [read(rows) if read else x for read, x in zip(self._read_goals, clean, strict=True)]
        weights = (present * self._weights).split(1, 2)
        for (drive, unit), target, weight, decoder in zip(
            outputs, goals, weights, self._decoders, strict=True
        ):
            loss, error = loss_and_error(drive, target, unit)
            losses.append(total(loss.mul_(weight)))
            gradients.append(
                _backward(decoder, error.mul_(weight), rate, from_drive=True, to_input=True)
            )
        gradient = _backward(
            self._joint,
            torch.cat(gradients, 2),
            rate,
            from_drive=not self._has_towers,
            to_input=self._has_towers,
        )
        if self._has_towers:
            parts = gradient.split(self._widths, 2)
            for encoder, part, is_shown in zip(self._encoders, parts, shown, strict=True):
                _backward(encoder, part * is_shown, rate, from_drive=False, to_input=False)
        return torch.stack(losses).sum(0)
