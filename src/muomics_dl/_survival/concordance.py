"""Harrell's concordance of Cox models, on patients that they were not fitted to."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from .._utils.arrays import Array
from .._utils.seeds import stream
from .likelihood import PartialLikelihood

_N_FOLDS = 5
# Keeps a coefficient finite in a fold where its level has no events, and is otherwise slight.
_RIDGE = 0.1


def cross_validate(
    time: Array, event: Array, designs: dict[str, Array], *, seed: int
) -> pd.DataFrame:
    """Return each design's concordance (columns) in each held-out fold (rows).

    Folds are scored apart, because the risk scores of two fits are not on one scale.
    """
    from lifelines.utils import concordance_index

    scores = []
    for held_out in _folds(event, seed):
        fitted, times, events = ~held_out, time[held_out], event[held_out]
        if not event[fitted].any() or not (times[events] < times.max(initial=0)).any():
            continue  # nothing to learn from, or no pair of patients to rank
        row = []
        for design in designs.values():
            likelihood = PartialLikelihood(time[fitted], event[fitted], design[fitted])
            # Rounded, so that equal patients tie whatever order the sums were taken in.
            risk = np.round(design[held_out] @ likelihood.maximize(_RIDGE)[0], 9)
            row.append(concordance_index(times, -risk, events))
        scores.append(row)
    return pd.DataFrame(scores, columns=list(designs), dtype=np.float64)


def _folds(event: Array, seed: int) -> Iterator[Array]:
    """Yield folds with even shares of the events. Small cohorts are split up to five times."""
    for repeat in range(int(np.clip(5000 // len(event), 1, 5))):
        order = np.lexsort((stream(seed, "folds", repeat).random(len(event)), event))
        folds = np.argsort(order) % _N_FOLDS
        yield from (folds == fold for fold in range(_N_FOLDS))
