"""Whether groups recur in a second cohort."""

import numpy as np
import pandas as pd

from ..._cluster.kmeans import evenly_spaced
from ..._cluster.null import null_cohorts
from ..._normalize.inputs import Inputs, ModalityInputs
from ..._stats.multiple_testing import fdr
from ..._utils.arrays import Array
from ..prediction import Route
from ..views import only

_MOST_PATIENTS = 500
_PATIENTS_ALIKE = 5  # on average, for each combination of assays
_N_DRAWS = 8  # null patients for each real one


def in_group_proportions(points: Array, labels: Array, k: int) -> Array:
    """Return the share whose nearest neighbour has their label: in each group, then overall.

    This is the in-group proportion of Kapp and Tibshirani (2007); NaN for an empty group.
    """
    same = labels[_closeness(points).argmax(axis=1)] == labels
    sizes = np.bincount(labels, minlength=k)
    return np.append(np.bincount(labels, same, k) / np.where(sizes, sizes, np.nan), same.mean())


def _closeness(points: Array) -> Array:
    """Return minus half the squared distance from each row's patient to every other patient."""
    points = (points - points.mean(axis=0)).astype(np.float32)
    halves = 0.5 * np.square(points).sum(axis=1)
    closeness = points @ points.T - halves - halves[:, None]
    np.fill_diagonal(closeness, -np.inf)
    return closeness


def _crowding(points: Array, labels: Array) -> float:
    """Return the mean ratio of the distances to the nearest like and the nearest unlike patient."""
    closeness, same = _closeness(points), labels == labels[:, None]
    like, unlike = (closeness.max(axis=1, where=x, initial=-np.inf) for x in (same, ~same))
    return float(np.sqrt(np.abs(like / np.minimum(unlike, -1e-12))).mean())


def cluster_recurrence(
    route: Route,
    inputs: Inputs,
    *,
    abstain: bool,
    n_null: int,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """Compare in-group proportions with those of one population of the same mean and covariance.

    Any cut of any cloud keeps most neighbours together, so shuffled labels would be no null. Null
    patients take the route that the real ones did. As a label does not depend on the company,
    a few are drawn for each real patient, and each null cohort takes one of them at random.

    There is a row for each group, and a last one for all patients.
    """
    places = np.arange(len(inputs.patients))
    inputs = inputs.restrict(np.isin(places, evenly_spaced(len(places), _MOST_PATIENTS)))
    inputs = only(inputs, _widespread(inputs.present))
    real = route.predict(inputs, abstain=False)
    labels, k = real.labels.cat.codes.to_numpy(), real.probabilities.shape[1]
    observed = in_group_proportions(real.embedding, labels, k)

    null_inputs = _null_inputs(route, inputs, rng)
    drawn = route.predict(null_inputs, abstain=abstain)
    if len(drawn.labels) < len(labels):  # too few to fill one cohort
        drawn = route.predict(null_inputs, abstain=False)
    labelled = drawn.labels.cat.codes
    points = drawn.embedding[labelled.index]
    stands_for, null_labels = labelled.index.to_numpy() % len(labels), labelled.to_numpy()
    scores, n_looser = [], 0
    crowding = _crowding(real.embedding, labels) if observed[-1] == 1 else None
    for _ in range(n_null):
        # Each real patient's first draw; second ones only stand in for those who got no label.
        order = rng.permutation(len(points))
        repeated = np.ones(len(order), bool)
        repeated[np.unique(stands_for[order], return_index=True)[1]] = False
        picked = order[np.argsort(repeated, kind="stable")[: len(labels)]]
        scores.append(in_group_proportions(points[picked], null_labels[picked], k))
        # A proportion cannot pass 1, so there the width of the gaps breaks a tie.
        if crowding is not None and scores[-1][-1] == 1:
            n_looser += _crowding(points[picked], null_labels[picked]) > crowding
    null = pd.DataFrame(scores)
    as_high = (null >= observed).sum()
    as_high.iloc[-1] -= n_looser
    p_values = ((as_high + 1) / (null.count() + 1)).where(~np.isnan(observed))
    table = pd.DataFrame({"igp": observed, "igp_null": null.mean(), "p_value": p_values})
    return table.assign(fdr=np.append(fdr(p_values.to_numpy()[:-1]), np.nan))


def _widespread(present: Array) -> Array:
    """Mark the assays to test on: the commonest, for as long as patients share their combinations.

    A null cohort mixes patients who have the same assays, so with none alike it would be the real.
    """
    order, n_used = np.argsort(-present.sum(axis=0), kind="stable"), present.shape[1]
    most = len(present) / _PATIENTS_ALIKE
    while n_used > 1 and len(np.unique(present[:, order[:n_used]], axis=0)) > most:
        n_used -= 1
    return np.isin(np.arange(present.shape[1]), order[:n_used])


def _null_inputs(route: Route, inputs: Inputs, rng: np.random.Generator) -> Inputs:
    """Lay null cohorts end to end; each patient lacks the assays and features of a real one."""
    n_patients = len(inputs.patients)
    patterns = np.unique(inputs.present, axis=0, return_inverse=True)[1].ravel()
    # A null cohort is a mixture of the real patients, and that of the identity gives its weights.
    weights = null_cohorts(np.eye(n_patients, dtype=np.float32), patterns, _N_DRAWS, rng)
    starts = n_patients * np.arange(_N_DRAWS)[:, None]
    modalities = {}
    for mod, real in inputs.modalities.items():
        centre, mixing = route.centre(mod), weights[:, real.rows[:, None], real.rows]
        values = np.concatenate(mixing) @ np.nan_to_num(real.values - centre) + centre
        values[np.tile(np.isnan(real.values), (_N_DRAWS, 1))] = np.nan
        rows, coverage = (starts + real.rows).ravel(), np.tile(real.coverage, _N_DRAWS)
        modalities[mod] = ModalityInputs(rows, values, coverage)
    return Inputs(pd.RangeIndex(_N_DRAWS * n_patients), modalities)
