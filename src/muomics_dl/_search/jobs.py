"""Grouping a search's trials into jobs whose members train together, and running one."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import torch

from .._encode.recipes import settings_of
from .._encode.training import members_of, resolve_device
from .._nn.build import build
from .._nn.fit import fit
from .._nn.recipe import Recipe
from .folds import Fold
from .scoring import scorer

_MOST_MEMBERS = 256  # more are no faster, and a job is what an interruption loses


class Trial(NamedTuple):
    """One setting on one fold."""

    recipe: Recipe
    fold: Fold

    @property
    def key(self) -> str:
        """What identifies the trial within a search."""
        return f"{self.fold.number} {describe(self.recipe)}"


class Outcome(NamedTuple):
    """A trial's scores, or why it has none."""

    training_score: float
    score: float
    failure: str


def describe(recipe: Recipe) -> str:
    """Return text that is equal for equal recipes."""
    return json.dumps(settings_of(recipe), sort_keys=True)


@dataclass(frozen=True)
class Job:
    """Trials of one shape. It carries its data, so a scheduler can run it again anywhere."""

    trials: Sequence[Trial]
    visible: Mapping[str, str]
    score: str
    seed: int
    device: str | None

    @torch.inference_mode()
    def run(self) -> dict[str, Outcome]:
        """Train and score the trials."""
        device = resolve_device(self.device)
        folds = {trial.fold.number: trial.fold for trial in self.trials}
        place = {number: place for place, number in enumerate(folds)}
        cohorts = [fold.training.to(device, torch.float32) for fold in folds.values()]
        members = [
            member
            for recipe, fold in self.trials
            for member in members_of(recipe, self.seed, place[fold.number])
        ]
        stack = build(cohorts, members, self.visible)
        failures = fit(stack, cohorts, members, alone=False).failures
        scorers = [
            [
                scorer(self.score, part, training, self.seed + fold.number)
                for part in (training, fold.held_out.to(device, torch.float32))
            ]
            for training, fold in zip(cohorts, folds.values(), strict=True)
        ]
        outcomes, size = {}, self.trials[0].recipe.n_members
        for start, trial in zip(range(0, len(members), size), self.trials, strict=True):
            own = stack.select(slice(start, start + size))
            training_score, score = (judge(own) for judge in scorers[place[trial.fold.number]])
            causes = [failures[x] for x in range(start, start + size) if x in failures]
            if not math.isfinite(training_score + score):
                causes.append("The score is not finite")
            outcomes[trial.key] = (
                Outcome(math.nan, math.nan, causes[0])
                if causes
                else Outcome(training_score, score, "")
            )
        return outcomes


def _bytes_needed(trial: Trial) -> int:
    """Estimate a trial's peak: its weights and their training state, its codes, and a batch."""
    recipe, cohort = trial.recipe, trial.fold.training
    chains, top, widest = [], 0, 0
    for mod, assay in cohort.assays.items():
        width = assay.values.shape[1]
        chains.append(
            [width, *[recipe.n_axes] * bool(recipe.n_axes), *recipe.tower_sizes(mod, width)]
        )
        top, widest = top + chains[-1][-1], widest + width
    chains.append([top, *recipe.joint_layers])
    weights = sum(a * b for chain in chains for a, b in pairwise(chain))
    units = top + sum(sum(chain[1:]) for chain in chains)
    copies = (5 if recipe.optimizer == "adam" else 3) * (
        1 if recipe.layerwise and not recipe.tune_epochs else 2
    )
    batch = min(recipe.batch_size, cohort.size) * (widest + units)
    return 4 * recipe.n_members * (copies * weights + 3 * cohort.size * units + 8 * batch)


def _sharing_order(trial: Trial) -> tuple[float, ...]:
    own = trial.recipe
    rates = own.learning_rate, own.corruption, own.tune_learning_rate
    return trial.fold.number, *rates, own.epochs, own.tune_epochs


def batches(trials: Sequence[Trial], *, memory: float) -> Iterator[list[Trial]]:
    """Group trials by shape, within a budget in bytes. One that exceeds it runs alone."""
    by_shape = defaultdict(list)
    for trial in trials:
        # Within one fold, members share the closed-form layers, which saves more than batching.
        fold = trial.fold.number if trial.recipe.n_axes else trial.fold.shape
        by_shape[describe(trial.recipe.common()), fold].append(trial)
    for group in by_shape.values():
        group.sort(key=_sharing_order)
        fitting = min(memory // _bytes_needed(group[0]), _MOST_MEMBERS // group[0].recipe.n_members)
        size = math.ceil(len(group) / math.ceil(len(group) / max(1, fitting)))
        yield from (group[start : start + size] for start in range(0, len(group), size))
