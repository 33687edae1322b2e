"""Grouping a search's trials into jobs whose members train together, and running one."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .._encode.settings import as_arguments
from .._encode.training import members_of
from .._nn.build import build
from .._nn.fit import fit
from .._nn.settings import NetworkSettings
from .._nn.stack import Unit
from .folds import Fold
from .scoring import Score, scorer

_MOST_MEMBERS = 256  # more are no faster, and a job is what an interruption loses


class Trial(NamedTuple):
    """One setting on one fold."""

    settings: NetworkSettings
    fold: Fold

    @property
    def key(self) -> str:
        """What identifies the trial within a search."""
        return f"{self.fold.number} {describe(self.settings)}"


class TrialResult(NamedTuple):
    """A trial's scores, or why it has none."""

    training_score: float
    score: float
    failure: str


def describe(settings: NetworkSettings) -> str:
    """Return text that is equal for equal settings."""
    return json.dumps(as_arguments(settings), sort_keys=True)


@dataclass(frozen=True)
class Job:
    """Trials of one shape. It carries its data, so a scheduler can run it again anywhere."""

    trials: Sequence[Trial]
    visible: Mapping[str, Unit]
    score: Score
    seed: int
    device: str

    @np.errstate(over="ignore", invalid="ignore")  # in the scores of members that diverged
    def run(self) -> dict[str, TrialResult]:
        """Train and score the trials."""
        folds = {trial.fold.number: trial.fold for trial in self.trials}
        place = {number: place for place, number in enumerate(folds)}
        cohorts = [fold.training for fold in folds.values()]
        members = [
            member
            for settings, fold in self.trials
            for member in members_of(settings, self.seed, place[fold.number])
        ]
        stack = build(cohorts, members, self.visible)
        stack, _, failures = fit(stack, cohorts, members, self.device, alone=False)
        scorers = [
            [
                scorer(self.score, part, training, self.seed + fold.number)
                for part in (training, fold.held_out)
            ]
            for training, fold in zip(cohorts, folds.values(), strict=True)
        ]
        results, size = {}, self.trials[0].settings.n_members
        for start, trial in zip(range(0, len(members), size), self.trials, strict=True):
            network = stack.select(slice(start, start + size))
            training_score, score = (judge(network) for judge in scorers[place[trial.fold.number]])
            causes = [failures[x] for x in range(start, start + size) if x in failures]
            if not math.isfinite(training_score + score):
                causes.append("The score is not finite")
            results[trial.key] = (
                TrialResult(math.nan, math.nan, causes[0])
                if causes
                else TrialResult(training_score, score, "")
            )
        return results


def _bytes_needed(trial: Trial) -> int:
    """Estimate a trial's peak: its weights and their training state, its outputs, and a batch."""
    settings, cohort = trial.settings, trial.fold.training
    chains, top, widest = [], 0, 0
    for mod, (values, _) in cohort.modalities.items():
        width = values.shape[1]
        chains.append(
            [width, *[settings.n_axes] * bool(settings.n_axes), *settings.tower_sizes(mod, width)]
        )
        top, widest = top + chains[-1][-1], widest + width
    chains.append([top, *settings.joint_layers])
    weights = sum(a * b for chain in chains for a, b in pairwise(chain))
    units = top + sum(sum(chain[1:]) for chain in chains)
    copies = (5 if settings.optimizer == "adam" else 3) * (
        1 if settings.layerwise and not settings.tune_epochs else 2
    )
    batch = min(settings.batch_size, cohort.size) * (widest + units)
    return 4 * settings.n_members * (copies * weights + 3 * cohort.size * units + 8 * batch)


def _sharing_order(trial: Trial) -> tuple[float, ...]:
    settings = trial.settings
    rates = settings.learning_rate, settings.corruption, settings.tune_learning_rate
    return trial.fold.number, *rates, settings.epochs, settings.tune_epochs


def batches(trials: Sequence[Trial], *, memory: float) -> Iterator[list[Trial]]:
    """Group trials by shape, within a budget in bytes. One that exceeds it runs alone."""
    by_shape = defaultdict(list)
    for trial in trials:
        # Within one fold, members share the closed-form layers, which saves more than batching.
        fold = trial.fold.number if trial.settings.n_axes else trial.fold.shape
        weights = trial.fold.training.weights.values() if trial.settings.weigh_modalities else ()
        by_shape[describe(trial.settings.common()), fold, *weights].append(trial)
    for group in by_shape.values():
        group.sort(key=_sharing_order)
        fitting = min(
            memory // _bytes_needed(group[0]), _MOST_MEMBERS // group[0].settings.n_members
        )
        size = math.ceil(len(group) / math.ceil(len(group) / max(1, fitting)))
        yield from (group[start : start + size] for start in range(0, len(group), size))
