"""The multimodal stack: a tower a modality, then joint layers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .units import UNITS

BLOCK_PATIENTS = 4096  # encoded at once, which bounds the working copies


def evenly(length: int, most: int) -> int:
    """Return the stride that takes at most so many items."""
    return -(-length // most)


class Assay(NamedTuple):
    """One modality's values (patients, features), and their increasing places in the cohort."""

    values: Tensor
    rows: Tensor


class Cohort(NamedTuple):
    """Patients, each of whom has some of the assays.

    A cohort on which first layers are set has each feature's scale before it was normalised.
    """

    size: int
    assays: Mapping[str, Assay]
    variability: Mapping[str, Tensor] = {}

    def run(self, start: int, stop: int, step: int = 1) -> "Cohort":
        """Return the patients in a range of places."""
        assays = {}
        for name, (values, rows) in self.assays.items():
            first, last = torch.searchsorted(rows, rows.new_tensor([start, stop])).tolist()
            values, rows = values[first:last], rows[first:last] - start
            kept = slice(None) if step == 1 else rows % step == 0
            assays[name] = Assay(values[kept], rows[kept] // step)
        return Cohort(len(range(start, stop, step)), assays)

    def blocks(self, most: int) -> Iterator["Cohort"]:
        """Yield one run of patients after another; an empty cohort is one run."""
        for start in range(0, max(1, self.size), most):
            yield self.run(start, min(start + most, self.size))

    def sample(self, most: int) -> "Cohort":
        """Return at most so many patients, evenly spaced."""
        return self if self.size <= most else self.run(0, self.size, evenly(self.size, most))

    def to(self, device: torch.device | str, dtype: torch.dtype) -> "Cohort":
        """Move and convert the values."""
        assays = {
            name: Assay(values.to(device, dtype), rows.to(device))
            for name, (values, rows) in self.assays.items()
        }
        scales = {name: scale.to(device, dtype) for name, scale in self.variability.items()}
        return Cohort(self.size, assays, scales)


@dataclass
class Layer:
    """Weights that encode one level and decode it again.

    Both `weight` and `decoder` are (members, hidden, visible); without a `decoder` the layer is
    tied. A layer that was set in closed form has the `spread` (sd) of its hidden units, and
    may squash its input around a `pivot`.
    """

    weight: Tensor
    hidden_bias: Tensor
    visible_bias: Tensor
    hidden: str
    visible: str
    decoder: Tensor | None = None
    spread: Tensor | None = None
    pivot: Tensor | None = None

    @property
    def fixed(self) -> bool:
        """Whether the layer was set in closed form, so that gradient steps leave it alone."""
        return self.spread is not None

    @property
    def size(self) -> int:
        """The number of hidden units."""
        return self.weight.shape[1]

    @property
    def decoding_weight(self) -> Tensor:
        """The decoder, or the weight that it is tied to."""
        return self.weight if self.decoder is None else self.decoder

    def sense(self, values: Tensor) -> Tensor:
        """Return visible values as the weight sees them."""
        return values if self.pivot is None else (values - self.pivot).tanh_()

    def encode(self, values: Tensor) -> Tensor:
        """Map visible values to hidden ones."""
        return UNITS[self.hidden].forward(self.sense(values) @ self.weight.mT + self.hidden_bias)

    def decode(self, code: Tensor) -> Tensor:
        """Map hidden values to visible ones."""
        return UNITS[self.visible].forward(code @ self.decoding_weight + self.visible_bias)

    def complement(self, units: Tensor) -> None:
        """Make the marked units (members, 1, hidden) of a tied sigmoid layer give 1 - p for p.

        The layer reconstructs as before.
        """
        self.visible_bias += units.to(self.weight.dtype) @ self.weight
        self.weight *= torch.where(units.mT, -1, 1)
        self.hidden_bias *= torch.where(units, -1, 1)

    def map(self, change: Callable[[Tensor], Tensor]) -> "Layer":
        """Return the layer with a function applied to each tensor."""
        changed: dict[str, Any] = {name: change(value) for name, value in self.tensors().items()}
        return replace(self, **changed)

    def tensors(self) -> dict[str, Tensor]:
        """Return the tensors by field."""
        return {name: value for name, value in vars(self).items() if isinstance(value, Tensor)}


def encode(layers: Sequence[Layer], values: Tensor) -> Tensor:
    """Pass values up through the layers."""
    for layer in layers:
        values = layer.encode(values)
    return values


def decode(layers: Sequence[Layer], code: Tensor) -> Tensor:
    """Pass a code down through the layers."""
    for layer in reversed(layers):
        code = layer.decode(code)
    return code


def side_by_side(parts: Sequence[Tensor]) -> Tensor:
    """Join units, repeating the parts that all members share."""
    members = max(len(part) for part in parts)
    return torch.cat([part.expand(members, -1, -1) for part in parts], dim=2)


@dataclass
class Stack:
    """A tower a modality, and joint layers over the towers' codes laid side by side.

    `absent` holds the code (members, 1, units) that stands in for an assay a patient lacks.
    """

    towers: dict[str, list[Layer]]
    joint: list[Layer]
    absent: dict[str, Tensor]

    @property
    def layers(self) -> list[Layer]:
        """Every layer: the towers from the bottom up, then the joint ones."""
        return [*(layer for tower in self.towers.values() for layer in tower), *self.joint]

    @property
    def n_members(self) -> int:
        """How many networks the stack holds."""
        return max(len(layer.weight) for layer in self.layers)

    def tower_codes(self, cohort: Cohort) -> Tensor:
        """Return the tops of the towers side by side: the input of the joint layers."""
        codes = []
        for name, tower in self.towers.items():
            code = self.absent[name].expand(-1, cohort.size, -1)
            if name in cohort.assays:
                values, rows = cohort.assays[name]
                code = code.index_copy(1, rows, encode(tower, values[None]))
            codes.append(code)
        return side_by_side(codes)

    def top(self, cohort: Cohort) -> Tensor:
        """Return the topmost code."""
        return encode(self.joint, self.tower_codes(cohort))

    def truncated(self, tower_depth: int, joint_depth: int) -> "Stack":
        """Return the lower layers. A tower that is cut short has NaN for an absent assay."""
        towers = {name: tower[:tower_depth] for name, tower in self.towers.items()}
        absent = dict(self.absent)
        for name, tower in towers.items():
            if len(tower) < len(self.towers[name]):
                absent[name] = torch.full_like(tower[-1].hidden_bias, torch.nan)
        return Stack(towers, self.joint[:joint_depth], absent)

    def split(self, codes: Tensor) -> dict[str, Tensor]:
        """Undo the laying side by side of the towers' codes."""
        widths = [self.absent[name].shape[2] for name in self.towers]
        return dict(zip(self.towers, codes.split(widths, dim=2), strict=True))

    def reconstruct(self, cohort: Cohort, *, joint: bool) -> dict[str, Tensor]:
        """Decode every modality, from the joint top or its own tower's: the members' mean."""
        codes = self.tower_codes(cohort)
        if joint:
            codes = decode(self.joint, encode(self.joint, codes))
        outputs = {}
        for name, code in self.split(codes).items():
            tower = self.towers[name]
            # A decoder that is linear and common to all is applied once, to the mean.
            is_common = tower[-1].fixed and len(tower[-1].weight) == 1
            outputs[name] = decode(tower, code.mean(0, True) if is_common else code).mean(0)
        return outputs

    def map(self, change: Callable[[Tensor], Tensor]) -> "Stack":
        """Return the stack with a function applied to each tensor."""
        return Stack(
            {name: [layer.map(change) for layer in tower] for name, tower in self.towers.items()},
            [layer.map(change) for layer in self.joint],
            {name: change(code) for name, code in self.absent.items()},
        )

    def select(self, members: slice) -> "Stack":
        """Return some of the members."""
        return self.map(lambda tensor: tensor if len(tensor) == 1 else tensor[members])
