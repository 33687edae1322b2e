"""Splitting a cohort, with features selected and scaled on each training part alone."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from .. import _data
from .._encode.encoder import as_cohort
from .._encode.training import check_sizes
from .._nn.modality_weights import structure_weights
from .._nn.stack import Cohort
from .._normalize.cohort import refit_on
from .._normalize.inputs import Inputs, normalized_inputs
from .._normalize.scaler import Scaler
from .._normalize.screening import counted_once, without_bad_samples
from .._utils.arrays import Array
from .._utils.seeds import stream

_LEAST_HELD_OUT = 3


@dataclass(frozen=True)
class Fold:
    """Training and held-out patients, both scaled with the training patients' values."""

    number: int
    training: Cohort
    held_out: Cohort

    @property
    def shape(self) -> tuple[int, ...]:
        """What folds must share to train together."""
        return self.training.size, *(
            n for x in self.training.modalities.values() for n in x.values.shape
        )


def _assign(inputs: Inputs, n_folds: int, seed: int) -> Array:
    """Deal the patients out at random, evenly within each pattern of assays."""
    draws = stream(seed, "search folds").random(len(inputs.patients))
    return np.lexsort([draws, *inputs.present.T]).argsort() % n_folds


def make_folds(
    data: _data.Data,
    scalers: Mapping[str, Scaler],
    inputs: Inputs,
    *,
    n_folds: int,
    folds_used: int,
    seed: int,
) -> list[Fold]:
    """Prepare the first folds of a split, from one sample a patient."""
    inputs = inputs.restrict(inputs.patients.isin(counted_once(data, inputs.patients)))
    size = len(inputs.patients)
    if size < _LEAST_HELD_OUT * n_folds:
        raise ValueError(
            f"n_folds={n_folds} leaves fewer than {_LEAST_HELD_OUT} of the {size} patients in a "
            "fold. Use fewer folds."
        )
    assigned = _assign(inputs, n_folds, seed)
    # Those left over always train, so that all folds are of one size.
    assigned[[np.flatnonzero(assigned == fold)[0] for fold in range(size % n_folds)]] = -1
    folds = []
    for number in range(folds_used):
        check_sizes(inputs.restrict(assigned != number))
        training, held_out = (
            inputs.patients[assigned != number],
            inputs.patients[assigned == number],
        )
        refitted = refit_on(data, scalers, training)
        seen, unseen = (
            as_cohort(without_bad_samples(data, normalized_inputs(data, refitted, x)), refitted)
            for x in (training, held_out)
        )
        folds.append(Fold(number, seen._replace(weights=structure_weights(seen)), unseen))
    return folds
