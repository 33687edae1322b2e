"""Running a search's stages, and tabulating them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from joblib import Parallel, delayed
from joblib.parallel import get_active_backend

from .._encode.training import visible_units
from .._nn.device import resolve_device
from .._nn.settings import NetworkSettings
from .._normalize.scaler import Scaler
from .._utils.progress import progress_bar
from .checkpoint import Checkpoint
from .folds import Fold
from .jobs import Job, Trial, batches
from .scoring import Score


def _parallel(n_jobs: int | None) -> Parallel:
    # joblib's "multiprocessing" back end cannot hand results over as they come, and it forks, which
    # neither OpenMP nor CUDA survives. "loky" runs local processes too.
    backend = None if get_active_backend()[0].supports_return_generator else "loky"
    return Parallel(n_jobs, backend, return_as="generator_unordered", batch_size=1)


def workers_device(device: str | None, n_jobs: int | None) -> str:
    """Resolve the device where the jobs will run: a cluster's workers may have a GPU."""
    (name,) = _parallel(n_jobs)([delayed(resolve_device)(device)])
    return name


@dataclass(frozen=True)
class Runner:
    """What stays the same throughout a search."""

    folds: Sequence[Fold]
    scalers: Mapping[str, Scaler]
    checkpoint: Checkpoint
    score: Score
    seed: int
    memory: float
    n_jobs: int | None
    device: str

    def run(self, candidates: Sequence[NetworkSettings]) -> pd.DataFrame:
        """Return the scores of each candidate (`setting`, by position) on each `fold`."""
        done = self.checkpoint.results
        trials = [Trial(settings, fold) for settings in candidates for fold in self.folds]
        distinct = list({trial.key: trial for trial in trials}.values())
        # Jobs are formed before finished ones are left out, so a resumed search forms the same.
        jobs = [
            Job(
                part,
                visible_units(part[0].settings, self.scalers),
                self.score,
                self.seed,
                self.device,
            )
            for part in batches(distinct, memory=self.memory)
            if not all(trial.key in done for trial in part)
        ]
        with progress_bar("search", len(distinct), "fit") as bar:
            bar.update(len(distinct) - sum(len(job.trials) for job in jobs))
            for results in _parallel(self.n_jobs)(delayed(job.run)() for job in jobs):
                self.checkpoint.add(results)
                bar.update(len(results))
        rows = [
            {
                "setting": place // len(self.folds),
                "fold": trial.fold.number,
                **done[trial.key]._asdict(),
            }
            for place, trial in enumerate(trials)
        ]
        return pd.DataFrame(rows)


def summarize(by_fold: pd.DataFrame) -> pd.DataFrame:
    """Average each setting over the folds. One that failed on any fold has no score."""
    groups = by_fold.groupby("setting")
    table = groups[["training_score", "score"]].mean().assign(score_sd=groups["score"].std())
    failure = groups["failure"].max()
    return table.mask(failure != "").assign(failure=failure)


def as_cell(value: Any) -> Any:
    """Write layer sizes as text, such as 500-50."""
    if isinstance(value, Mapping):
        return ", ".join(f"{mod} {as_cell(sizes)}" for mod, sizes in sorted(value.items()))
    return "-".join(map(str, value)) or "none" if isinstance(value, tuple) else value
