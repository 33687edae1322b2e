"""Training a stack in stages: layer by layer, end to end, or one after the other."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from operator import itemgetter

import numpy as np
import torch
from torch import Tensor

from .._utils.arrays import Array
from .._utils.progress import progress_bar
from .joint_start import penalty
from .layerwise import Boltzmann, Denoising
from .loop import Course, Learner, Schedule, Table, train
from .recipe import Member, Recipe
from .stack import BLOCK_PATIENTS, Cohort, Layer, Stack, side_by_side
from .unrolled import Target, Unrolled

END_TO_END = "end to end"
_COLLAPSED_RANGE = 1e-6  # of a unit's size
_SATURATED = 0.99
_CHECKED_PATIENTS = 64


class TrainingError(ValueError):
    """A loss turned non-finite, or a code collapsed to a constant."""


@dataclass
class Record:
    """Each stage's losses (epochs, members), and the cause for each member that failed."""

    losses: dict[str, Array] = field(default_factory=dict)
    failures: dict[int, str] = field(default_factory=dict)


def _has_fast_bfloat16(device: torch.device) -> bool:
    # Elsewhere a CPU emulates bfloat16, more slowly than it computes in single precision.
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def _schedule(recipe: Recipe, like: Tensor) -> Schedule:
    may_round = recipe.precision == "auto" and like.dtype == torch.float32
    return Schedule(
        batch_size=recipe.batch_size,
        optimizer=recipe.optimizer,
        relative_steps=recipe.relative_steps,
        shuffle=recipe.shuffle,
        decay=recipe.optimizer == "adam",
        epoch_size=recipe.epoch_size,
        patience=recipe.patience,
        min_epochs=recipe.min_epochs,
        low_precision=may_round and _has_fast_bfloat16(like.device),
    )


def _stacked(tensors: Sequence[Tensor]) -> Tensor:
    return tensors[0][None] if len(tensors) == 1 else torch.stack(list(tensors))


def _encoded(layer: Layer, values: Tensor) -> Tensor:
    return torch.cat([layer.encode(block) for block in values.split(BLOCK_PATIENTS, 1)], 1)


def _spread(values: Tensor, rows: Tensor, filler: Tensor, size: int) -> Tensor:
    """Put values (sources, patients, units) at their rows (sources, patients) in the cohort."""
    if values.shape[1] == size:
        return values
    places = rows[:, :, None].expand_as(values)
    return filler.expand(len(values), size, values.shape[2]).scatter(1, places, values)


class _Fit:
    """One call of `fit`."""

    def __init__(
        self, stack: Stack, folds: Sequence[Cohort], members: Sequence[Member], *, alone: bool
    ) -> None:
        self.stack, self.folds, self.members, self.alone = stack, folds, members, alone
        self.recipe, self.size = members[0].recipe, folds[0].size
        self.schedule = _schedule(self.recipe, stack.layers[0].weight)
        self.record = Record()

    def fail(self, failed: Array, cause: str) -> None:
        if self.alone and failed.any():
            raise TrainingError(f"{cause}. Lower the learning rate, or check the normalisation.")
        for member in failed.nonzero()[0].tolist():
            self.record.failures.setdefault(member, cause)

    def run(self, learner: Learner, n_rows: int) -> None:
        cause = f"The loss of stage {learner.name!r} is not finite"
        epochs = max(course.epochs for course in learner.courses)
        bar = progress_bar(learner.name, epochs, "epoch") if self.alone else None

        def on_epoch(loss: Array) -> None:
            if bar is not None:
                self.fail(np.isinf(loss), cause)
                bar.update()

        try:
            losses = self.record.losses[learner.name] = train(learner, n_rows, on_epoch)
        finally:
            if bar is not None:
                bar.close()
        self.fail(np.isinf(losses).sum(0) > 0, cause)

    def check_code(self, name: str, code: Tensor) -> None:
        low, high = code.amin(1), code.amax(1)
        varies = (high - low > _COLLAPSED_RANGE * torch.maximum(high, -low)).any(1)
        for passed, cause in (
            ((high - low).isfinite().all(1), "is not finite"),
            (varies, "collapsed to the same for all patients"),
        ):
            self.fail(
                ~passed.expand(len(self.members)).cpu().numpy(), f"The code of {name!r} {cause}"
            )

    def course(self, member: Member, *, tuning: bool, first: bool) -> Course:
        own = member.recipe
        # What came before this stage, and with it whether two members may share its run.
        past = () if first else (own.learning_rate, own.epochs)
        rate, epochs = (
            (own.tune_learning_rate, own.tune_epochs) if tuning else (own.learning_rate, own.epochs)
        )
        return Course(member.seed, rate, own.corruption, epochs, (member.fold, *past))

    def through(self, layer: Layer, table: Table) -> Table:
        """Encode a table, which then has a source a member unless the layer is common to all."""
        if len(layer.weight) == 1 == len(table.values):
            return Table(_encoded(layer, table.values), table.sources)
        codes = [
            _encoded(layer.map(itemgetter(slice(member, member + 1))), table.values[source, None])
            for member, source in enumerate(table.sources)
        ]
        return Table(torch.cat(codes), range(len(codes)))

    def bottom(self, mod: str) -> Table:
        """Return the input of a tower's trained layers."""
        values = _stacked([fold.assays[mod].values for fold in self.folds])
        table = Table(values, [member.fold for member in self.members])
        first = self.stack.towers[mod][0]
        return self.through(first, table) if first.fixed else table

    def rows(self, mod: str, table: Table) -> Tensor:
        """Return the places in the cohort of each source's patients."""
        rows = _stacked([fold.assays[mod].rows for fold in self.folds])
        fold_of = dict(zip(table.sources, self.members, strict=True))
        return rows[[fold_of[s].fold if s in fold_of else 0 for s in range(len(table.values))]]

    def climb(self, name: str, layers: Sequence[Layer], table: Table, *, first: bool) -> Table:
        """Train layers one by one, each on the code of the last; return the top code."""
        recipe = self.recipe
        for depth, layer in enumerate(layers, 1):
            if layer.fixed:
                continue
            stage = f"{name} {depth}"
            courses = [self.course(member, tuning=False, first=first) for member in self.members]
            arguments = stage, courses, self.schedule, layer, table
            learner = (
                Boltzmann(*arguments, gibbs_steps=recipe.gibbs_steps, persistent=recipe.persistent)
                if recipe.model == "dbn"
                else Denoising(*arguments)
            )
            self.run(learner, table.values.shape[1])
            if self.stack.joint and layer is self.stack.joint[-1]:
                self.unsaturate(layer, table)
            table, first = self.through(layer, table), False
            self.check_code(stage, table.values)
        return table

    def unsaturate(self, layer: Layer, table: Table) -> None:
        """Turn over the top units that are always on: floats tell values apart near 0, not 1."""
        saturated = self.through(layer, table).values.amin(1, keepdim=True) > _SATURATED
        is_final = [not member.recipe.tune_epochs for member in self.members]
        layer.complement(saturated & saturated.new_tensor(is_final).view(-1, 1, 1))

    def layerwise(self) -> None:
        tops = []
        for mod, tower in self.stack.towers.items():
            top = self.climb(mod, tower, self.bottom(mod), first=True)
            self.stack.absent[mod] = top.values.mean(1, keepdim=True)
            tops.append(_spread(top.values, self.rows(mod, top), self.stack.absent[mod], self.size))
        self.climb("joint", self.stack.joint, Table(side_by_side(tops), top.sources), first=False)

    def targets(self) -> dict[str, Target]:
        bottoms = {mod: self.bottom(mod) for mod in self.stack.towers}
        mean_width = float(np.mean([table.values.shape[2] for table in bottoms.values()]))
        targets = {}
        for mod, table in bottoms.items():
            values, present = (
                Table(
                    _spread(part, self.rows(mod, table), part.new_zeros(1), self.size),
                    table.sources,
                )
                for part in (table.values, torch.ones_like(table.values[:, :, :1]))
            )
            targets[mod] = Target(values, present, mean_width / table.values.shape[2])
        return targets

    def end_to_end(self) -> None:
        tuning = self.recipe.layerwise
        courses = [self.course(member, tuning=tuning, first=not tuning) for member in self.members]
        towers = {
            mod: [layer for layer in tower if not layer.fixed]
            for mod, tower in self.stack.towers.items()
        }
        upper = replace(self.stack, towers=towers)
        if not upper.layers or not any(course.epochs for course in courses):
            return
        targets, jitter = self.targets(), None
        dropout = self.recipe.modality_dropout if len(targets) > 1 else 0.0
        if self.recipe.starts_at_optimum:
            # The noise for which the start's ridge stands.
            tables = [target.values for target in targets.values()]
            ridges = penalty([table.values for table in tables], self.recipe.ridge)
            jitter = (1 - dropout) * ridges[tables[0].sources].sqrt().view(-1, 1, 1)
        learner = Unrolled(
            END_TO_END,
            courses,
            self.schedule,
            upper,
            targets,
            modality_dropout=dropout,
            jitter=jitter,
        )
        self.run(learner, self.size)
        self.check_code(END_TO_END, self.sampled_tops())

    def sampled_tops(self) -> Tensor:
        """Return each member's top code for a sample of its patients."""
        tops = [self.stack.top(fold.sample(_CHECKED_PATIENTS)) for fold in self.folds]
        if len(tops) == 1:
            return tops[0]
        return torch.stack([tops[member.fold][place] for place, member in enumerate(self.members)])


def fit(stack: Stack, folds: Sequence[Cohort], members: Sequence[Member], *, alone: bool) -> Record:
    """Train a stack in place. The folds have one shape, and the members one `Recipe.common`.

    A job that runs `alone` shows progress and raises at the first failure; otherwise failures are
    recorded and the other members go on.
    """
    job = _Fit(stack, folds, members, alone=alone)
    if job.recipe.layerwise:
        job.layerwise()
    job.end_to_end()
    return job.record
