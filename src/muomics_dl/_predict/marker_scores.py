"""Each group's markers summed into one score, for what the embedding does not show.

A few patients hardly move a network, and they lie further out along its axes than new patients of
their group will. These scores are cross-fitted, so that training patients look as new ones do.
"""

import numpy as np

from .._utils.arrays import Array
from .rule import stratified_folds
from .signature.markers import t_statistics

_LEAST_T = 2.0
_LEAST_PATIENTS = 10


def fit_marker_scores(
    deviations: Array, labels: Array, k: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Return the (features, groups) weights, and each patient's scores by others' weights.

    The scores have an sd of 1 within groups.
    """
    held_out = np.zeros((len(labels), k))
    if len(labels) < _LEAST_PATIENTS:
        return np.zeros((deviations.shape[1], k)), held_out
    sd = np.sqrt(np.einsum("ij,ij->j", deviations, deviations) / len(labels))

    def weights(used: Array) -> Array:
        t_values = t_statistics(deviations[used], labels[used], k)
        shrunk = np.sign(t_values) * (np.abs(t_values) - _LEAST_T).clip(min=0)
        shrunk /= np.linalg.norm(shrunk, axis=1, keepdims=True) + 1e-9
        return (shrunk / np.where(sd > 1e-6, sd, np.inf)).T.astype(np.float32)

    folds = stratified_folds(labels, rng)
    for fold in np.unique(folds):
        held_out[folds == fold] = deviations[folds == fold] @ weights(folds != fold)
    members = np.eye(k)[labels]
    means = members.T @ held_out / members.sum(axis=0).clip(min=1)[:, None]
    unit = (held_out - means[labels]).std(axis=0)
    unit = np.where(unit > 1e-6, unit, np.inf)
    return weights(folds >= 0) / unit, held_out / unit
