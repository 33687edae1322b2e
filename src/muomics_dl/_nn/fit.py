"""Training a stack in stages: layer by layer, end to end, or one after the other."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from operator import itemgetter
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from .._utils.arrays import Array
from .._utils.progress import progress_bar
from .joint_start import penalty
from .layerwise import Boltzmann, Denoising
from .loop import Learner, StageSettings, TrainingData, train
from .neighbours import neighbour_means
from .settings import Member, NetworkSettings
from .stack import BLOCK_PATIENTS, Cohort, Layer, Stack, encode, side_by_side
from .unrolled import Target, Unrolled

END_TO_END = "end to end"
_COLLAPSED_RANGE = 1e-6  # of a unit's size
_SATURATED = 0.99
_CHECKED_PATIENTS = 64


class TrainingError(ValueError):
    """A loss turned non-finite, or a layer's output collapsed to a constant."""


class Trained(NamedTuple):
    """A stack, each stage's losses (epochs, members), and why each failed member failed."""

    stack: Stack
    losses: dict[str, Array]
    failures: dict[int, str]


def _stacked(tensors: Sequence[Tensor]) -> Tensor:
    return tensors[0][None] if len(tensors) == 1 else torch.stack(list(tensors))


def _encoded(layer: Layer, values: Tensor) -> Tensor:
    return torch.cat([layer.encode(block) for block in values.split(BLOCK_PATIENTS, 1)], 1)


def _through(layer: Layer, data: TrainingData) -> TrainingData:
    """Encode the data, which then has a source a member unless the layer is common to all."""
    if len(layer.weight) == 1 == len(data.values):
        return TrainingData(_encoded(layer, data.values), data.sources)
    hidden = [
        _encoded(layer.map(itemgetter(slice(member, member + 1))), data.values[source, None])
        for member, source in enumerate(data.sources)
    ]
    return TrainingData(torch.cat(hidden), [*range(len(hidden))])


def _stage_settings(member: Member, *, tuning: bool, first: bool) -> StageSettings:
    settings = member.settings
    layerwise = settings.learning_rate, settings.epochs
    rate, epochs = (settings.tune_learning_rate, settings.tune_epochs) if tuning else layerwise
    # What came before this stage decides whether two members may share its run.
    origin = member.fold, None if first else layerwise
    return StageSettings(member.seed, rate, settings.corruption, epochs, origin)


def _pulled_to_neighbours(
    targets: Mapping[str, Target], settings: NetworkSettings
) -> dict[str, Target]:
    """Set each patient's goal part of the way to their neighbours' mean: the clustering loss."""
    goals = {mod: x.values.values.cpu().numpy().copy() for mod, x in targets.items()}
    present = {mod: x.present.values.cpu().numpy() for mod, x in targets.items()}
    for source, tops in enumerate(side_by_side([*goals.values()])):
        rows = {mod: np.flatnonzero(flags[source]) for mod, flags in present.items()}
        for mod, means in neighbour_means(tops, rows, settings.n_neighbours).items():
            values = goals[mod][source, rows[mod]]
            goals[mod][source, rows[mod]] += settings.neighbour_pull * (means @ values - values)
    return {
        mod: x._replace(goal=x.values._replace(values=x.values.values.new_tensor(goals[mod])))
        for mod, x in targets.items()
    }


class _Trainer:
    """One call of `fit`, with the stack and the folds as tensors."""

    def __init__(
        self, stack: Stack, folds: Sequence[Cohort], members: Sequence[Member], *, alone: bool
    ) -> None:
        self.stack, self.folds, self.members, self.alone = stack, folds, members, alone
        self.settings, self.size = members[0].settings, folds[0].size
        self.losses: dict[str, Array] = {}
        self.failures: dict[int, str] = {}

    def fail(self, failed: Array, cause: str) -> None:
        if self.alone and failed.any():
            raise TrainingError(f"{cause}. Lower the learning rate, or check the normalisation.")
        for member in failed.nonzero()[0].tolist():
            self.failures.setdefault(member, cause)

    def run(self, learner: Learner, n_rows: int) -> None:
        cause = f"The loss of stage {learner.name!r} is not finite"
        epochs = max(member.epochs for member in learner.members)
        with progress_bar(learner.name, epochs, "epoch") if self.alone else nullcontext() as bar:
            losses = []
            for loss in train(learner, n_rows):
                losses.append(loss)
                self.fail(np.isinf(loss), cause)
                if bar is not None:
                    bar.update()
        self.losses[learner.name] = np.array(losses)

    def check_output(self, name: str, hidden: Tensor) -> None:
        low, high = hidden.amin(1), hidden.amax(1)
        varies = (high - low > _COLLAPSED_RANGE * torch.maximum(high, -low)).any(1)
        for passed, cause in (
            ((high - low).isfinite().all(1), "is not finite"),
            (varies, "collapsed to the same for all patients"),
        ):
            failed = ~passed.expand(len(self.members)).cpu().numpy()
            self.fail(failed, f"The output of {name!r} {cause}")

    def bottom(self, mod: str) -> TrainingData:
        """Return the input of a tower's trained layers."""
        values = _stacked([fold.modalities[mod].values for fold in self.folds])
        data = TrainingData(values, [member.fold for member in self.members])
        first = self.stack.towers[mod][0]
        return _through(first, data) if first.fixed else data

    def aligned(self, mod: str, data: TrainingData, filler: Tensor) -> TrainingData:
        """Put a modality's patients at their places in the cohort, and the filler elsewhere."""
        n_sources, n_patients, n_units = data.values.shape
        if n_patients == self.size:
            return data
        fold_of = {x: member.fold for x, member in zip(data.sources, self.members, strict=True)}
        rows = [self.folds[fold_of.get(x, 0)].modalities[mod].rows for x in range(n_sources)]
        places = _stacked(rows)[:, :, None].expand_as(data.values)
        filled = filler.expand(n_sources, self.size, n_units).scatter(1, places, data.values)
        return data._replace(values=filled)

    def train_layers(
        self, name: str, layers: Sequence[Layer], data: TrainingData, *, first: bool
    ) -> TrainingData:
        """Train layers one by one, each on the output of the last; return the top one's."""
        learner = Boltzmann if self.settings.model == "dbn" else Denoising
        for depth, layer in enumerate(layers, 1):
            if layer.fixed:
                continue
            stage = f"{name} {depth}"
            members = [_stage_settings(x, tuning=False, first=first) for x in self.members]
            self.run(learner(stage, members, self.settings, layer, data), data.values.shape[1])
            if self.stack.joint and layer is self.stack.joint[-1]:
                self.unsaturate(layer, data)
            data, first = _through(layer, data), False
            self.check_output(stage, data.values)
        return data

    def unsaturate(self, layer: Layer, data: TrainingData) -> None:
        """Make top units that are always on give 1 - p: floats tell values apart near 0, not 1.

        The layer reconstructs as before.
        """
        flipped = _through(layer, data).values.amin(1, keepdim=True) > _SATURATED
        is_final = [not member.settings.tune_epochs for member in self.members]
        flipped &= flipped.new_tensor(is_final).view(-1, 1, 1)
        layer.visible_bias += flipped.to(layer.weight.dtype) @ layer.weight
        layer.weight *= torch.where(flipped.mT, -1, 1)
        layer.hidden_bias *= torch.where(flipped, -1, 1)

    def layerwise(self) -> None:
        tops = []
        for mod, tower in self.stack.towers.items():
            top = self.train_layers(mod, tower, self.bottom(mod), first=True)
            self.stack.absent[mod] = top.values.mean(1, keepdim=True)
            tops.append(self.aligned(mod, top, self.stack.absent[mod]).values)
        joined = TrainingData(side_by_side(tops), top.sources)
        self.train_layers("joint", self.stack.joint, joined, first=False)

    def targets(self) -> dict[str, Target]:
        bottoms = {mod: self.bottom(mod) for mod in self.stack.towers}
        mean_width = float(np.mean([data.values.shape[2] for data in bottoms.values()]))
        targets = {}
        for mod, data in bottoms.items():
            ones = data._replace(values=torch.ones_like(data.values[:, :, :1]))
            values, present = (self.aligned(mod, x, x.values.new_zeros(1)) for x in (data, ones))
            # A closed-form layer has its modality's weight in the variance of its units already.
            # Squared, as more of a small panel's variance can be restored than of a genome's.
            is_weighed = self.settings.weigh_modalities and not self.settings.n_axes
            weight = self.folds[0].weights.get(mod, 1) ** 2 if is_weighed else 1
            targets[mod] = Target(values, present, weight * mean_width / data.values.shape[2])
        if self.settings.n_axes and self.settings.n_neighbours and self.settings.neighbour_pull:
            return _pulled_to_neighbours(targets, self.settings)
        return targets

    def end_to_end(self) -> None:
        settings, tuning = self.settings, self.settings.layerwise
        members = [_stage_settings(x, tuning=tuning, first=not tuning) for x in self.members]
        towers = {
            mod: [x for x in tower if not x.fixed] for mod, tower in self.stack.towers.items()
        }
        upper = replace(self.stack, towers=towers)
        if not upper.layers or not any(member.epochs for member in members):
            return
        targets, jitter = self.targets(), None
        if len(targets) == 1:
            settings = replace(settings, modality_dropout=0.0)
        if settings.starts_at_optimum:
            # The noise for which the start's ridge stands.
            inputs = [target.values for target in targets.values()]
            ridges = penalty(side_by_side([data.values for data in inputs]), settings.ridge)
            sd = ridges[inputs[0].sources].sqrt().view(-1, 1, 1)
            jitter = (1 - settings.modality_dropout) * sd
        self.run(Unrolled(END_TO_END, members, settings, upper, targets, jitter), self.size)
        step = max(1, self.size // _CHECKED_PATIENTS)
        tops = [
            torch.lerp(
                upper.absent[mod],
                encode(towers[mod], values.values[:, ::step][values.sources]),
                present.values[:, ::step][present.sources],
            )
            for mod, (values, present, *_) in targets.items()
        ]
        self.check_output(END_TO_END, encode(upper.joint, side_by_side(tops)))


@torch.inference_mode()
def fit(
    stack: Stack, folds: Sequence[Cohort], members: Sequence[Member], device: str, *, alone: bool
) -> Trained:
    """Train a stack, whose arrays may be overwritten, on a device.

    The folds have one shape, and the members one `NetworkSettings.common`. A job that runs `alone`
    shows progress and raises at the first failure; otherwise failures are recorded and the other
    members go on.
    """
    moved = partial(torch.as_tensor, device=device)
    trainer = _Trainer(stack.map(moved), [fold.map(moved) for fold in folds], members, alone=alone)
    if trainer.settings.layerwise:
        trainer.layerwise()
    trainer.end_to_end()
    trained = trainer.stack.map(lambda tensor: tensor.cpu().numpy())
    return Trained(trained, trainer.losses, trainer.failures)
