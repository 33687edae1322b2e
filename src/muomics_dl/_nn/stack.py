"""The multimodal stack, a tower a modality and then joint layers, and its forward pass.

The pass runs on numpy arrays, so that a saved model needs no torch, and as it is on tensors.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from scipy.special import expit

Values: TypeAlias = Any  # a numpy array or a torch tensor
Unit: TypeAlias = Literal["linear", "sigmoid", "tanh"]

BLOCK_PATIENTS = 4096  # encoded at once, which bounds the working copies


def library(values: Values) -> Any:
    """Return numpy or torch, whichever the values belong to."""
    if isinstance(values, np.ndarray):
        return np
    import torch

    return torch


def activate(unit: Unit, drive: Values) -> Values:
    """Apply a kind of unit's activation function."""
    if unit == "sigmoid":
        return expit(drive) if isinstance(drive, np.ndarray) else drive.sigmoid()
    return library(drive).tanh(drive) if unit == "tanh" else drive


def evenly(length: int, most: int) -> int:
    """Return the stride that takes at most so many items."""
    return -(-length // most)


class Modality(NamedTuple):
    """One modality's values (patients, features), and their increasing places in the cohort."""

    values: Values
    rows: Values


class Cohort(NamedTuple):
    """Patients, each of whom has some of the modalities.

    A cohort on which first layers are set has each feature's `variability`, its scale before it
    was normalised, and the `weights` of the modalities by their structure.
    """

    size: int
    modalities: Mapping[str, Modality]
    variability: Mapping[str, Values] = {}
    weights: Mapping[str, float] = {}

    def _range(self, start: int, stop: int, step: int = 1) -> "Cohort":
        modalities = {}
        for mod, (values, rows) in self.modalities.items():
            inside = slice(*(int(library(rows).searchsorted(rows, x)) for x in (start, stop)))
            values, rows = values[inside], rows[inside] - start
            kept = slice(None) if step == 1 else rows % step == 0
            modalities[mod] = Modality(values[kept], rows[kept] // step)
        return Cohort(len(range(start, stop, step)), modalities)

    def present(self, mods: Sequence[str]) -> Values:
        """Say who has which of the modalities, as a numpy array (patients, modalities)."""
        present = np.zeros((self.size, len(mods)), bool)
        for place, mod in enumerate(mods):
            if mod in self.modalities:
                present[np.asarray(self.modalities[mod].rows), place] = True
        return present

    def blocks(self, most: int) -> Iterator["Cohort"]:
        """Yield one run of patients after another; an empty cohort is one run."""
        for start in range(0, max(1, self.size), most):
            yield self._range(start, min(start + most, self.size))

    def sample(self, most: int) -> "Cohort":
        """Return at most so many patients, evenly spaced."""
        return self if self.size <= most else self._range(0, self.size, evenly(self.size, most))

    def map(self, change: Callable[[Values], Values]) -> "Cohort":
        """Return the cohort with a function applied to each modality's values and rows."""
        changed = {mod: Modality(*map(change, parts)) for mod, parts in self.modalities.items()}
        return self._replace(modalities=changed)


@dataclass
class Layer:
    """Weights that encode one level and decode it again.

    Both `weight` and `decoder` are (members, hidden, visible); without a `decoder` the layer is
    tied. A layer that was set in closed form has the `spread` (sd) of its hidden units, and
    may squash its input around a `pivot`.
    """

    weight: Values
    hidden_bias: Values
    visible_bias: Values
    hidden: Unit
    visible: Unit
    decoder: Values = None
    spread: Values = None
    pivot: Values = None

    @property
    def fixed(self) -> bool:
        """Whether the layer was set in closed form, so that gradient steps leave it alone."""
        return self.spread is not None

    @property
    def size(self) -> int:
        """The number of hidden units."""
        return self.weight.shape[1]

    def squashed(self, values: Values) -> Values:
        """Return visible values as the weight sees them."""
        return values if self.pivot is None else activate("tanh", values - self.pivot)

    def encode(self, values: Values) -> Values:
        """Map visible values to hidden ones."""
        return activate(self.hidden, self.squashed(values) @ self.weight.mT + self.hidden_bias)

    def decode(self, hidden: Values) -> Values:
        """Map hidden values to visible ones."""
        weight = self.weight if self.decoder is None else self.decoder
        return activate(self.visible, hidden @ weight + self.visible_bias)

    def map(self, change: Callable[[Values], Values]) -> "Layer":
        """Return the layer with a function applied to each array."""
        return replace(self, **{name: change(value) for name, value in self.arrays().items()})

    def arrays(self) -> dict[str, Values]:
        """Return the arrays by field."""
        return {name: value for name, value in vars(self).items() if hasattr(value, "shape")}


def encode(layers: Sequence[Layer], values: Values) -> Values:
    """Pass values up through the layers."""
    for layer in layers:
        values = layer.encode(values)
    return values


def decode(layers: Sequence[Layer], hidden: Values) -> Values:
    """Pass hidden values down through the layers."""
    for layer in reversed(layers):
        hidden = layer.decode(hidden)
    return hidden


def side_by_side(parts: Sequence[Values]) -> Values:
    """Join units, repeating the parts that all members share."""
    xp, members = library(parts[0]), max(len(part) for part in parts)
    return xp.concatenate([xp.broadcast_to(x, (members, *x.shape[1:])) for x in parts], axis=2)


@dataclass
class Stack:
    """A tower a modality, and joint layers over the towers' tops laid side by side.

    `absent` holds the top (members, 1, units) that stands in for a modality that a patient lacks.
    """

    towers: dict[str, list[Layer]]
    joint: list[Layer]
    absent: dict[str, Values]

    @property
    def layers(self) -> list[Layer]:
        """Every layer: the towers from the bottom up, then the joint ones."""
        return [*(layer for tower in self.towers.values() for layer in tower), *self.joint]

    @property
    def n_members(self) -> int:
        """How many networks the stack holds."""
        return max(len(layer.weight) for layer in self.layers)

    @property
    def widths(self) -> list[int]:
        """The number of units at the top of each tower."""
        return [self.absent[mod].shape[2] for mod in self.towers]

    @property
    def weights(self) -> list[float]:
        """How much each modality counts: the mean variance of its closed-form units, or else 1."""
        firsts = (tower[0] for tower in self.towers.values())
        return [float((layer.spread**2).mean()) if layer.fixed else 1.0 for layer in firsts]

    def tower_tops(self, cohort: Cohort) -> Values:
        """Return the tops of the towers side by side: the input of the joint layers."""
        tops = []
        for mod, tower in self.towers.items():
            top = library(self.absent[mod]).tile(self.absent[mod], (1, cohort.size, 1))
            if mod in cohort.modalities:
                values, rows = cohort.modalities[mod]
                top[:, rows] = encode(tower, values[None])
            tops.append(top)
        return side_by_side(tops)

    def top(self, cohort: Cohort) -> Values:
        """Return the values of the topmost layer."""
        return encode(self.joint, self.tower_tops(cohort))

    def denoised(self, tops: Values) -> Values:
        """Pass the towers' tops up through the joint layers and down again."""
        return decode(self.joint, encode(self.joint, tops))

    def truncated(self, tower_depth: int, joint_depth: int) -> "Stack":
        """Return the lower layers. A tower that is cut short has NaN for an absent modality."""
        towers = {mod: tower[:tower_depth] for mod, tower in self.towers.items()}
        absent = dict(self.absent)
        for mod, tower in towers.items():
            if len(tower) < len(self.towers[mod]):
                absent[mod] = tower[-1].hidden_bias * np.nan
        return Stack(towers, self.joint[:joint_depth], absent)

    def split(self, tops: Values) -> dict[str, Values]:
        """Undo the laying side by side of the towers' tops."""
        places = zip(self.towers, np.cumsum(self.widths), self.widths, strict=True)
        return {mod: tops[:, :, end - width : end] for mod, end, width in places}

    def reconstruct(self, cohort: Cohort, *, joint: bool) -> dict[str, Values]:
        """Decode every modality, from the joint top or its tower's: the members' mean."""
        tops, outputs = self.tower_tops(cohort), {}
        for mod, top in self.split(self.denoised(tops) if joint else tops).items():
            tower = self.towers[mod]
            # A decoder that is linear and common to all is applied once, to the mean.
            is_common = tower[-1].fixed and len(tower[-1].weight) == 1
            outputs[mod] = decode(tower, top.mean(0)[None] if is_common else top).mean(0)
        return outputs

    def map(self, change: Callable[[Values], Values]) -> "Stack":
        """Return the stack with a function applied to each array."""
        return Stack(
            {mod: [layer.map(change) for layer in tower] for mod, tower in self.towers.items()},
            [layer.map(change) for layer in self.joint],
            {mod: change(top) for mod, top in self.absent.items()},
        )

    def select(self, members: slice) -> "Stack":
        """Return some of the members."""
        return self.map(lambda values: values if len(values) == 1 else values[members])
