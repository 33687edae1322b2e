"""Whether groups, and their markers, recur in a second cohort."""

import numpy as np
import pandas as pd

from ..._cluster.kmeans import evenly_spaced
from ..._cluster.null import null_cohorts
from ..._normalize.inputs import Inputs, ModalityInputs
from ..._stats.multiple_testing import fdr
from ..._utils.arrays import Array, block_slices
from ..model import Model
from ..prediction import Prediction, PredictionSettings
from ..views import fill_of

_MOST_PATIENTS = 500
_N_DRAWS = 8  # null patients for each real one


def in_group_proportions(points: Array, labels: Array, k: int) -> Array:
    """Return the share whose nearest neighbour has their label: in each group, then overall.

    This is the in-group proportion of Kapp and Tibshirani (2007); NaN for an empty group.
    """
    points = (points - points.mean(axis=0)).astype(np.float32)
    closeness = points @ points.T - 0.5 * np.square(points).sum(axis=1)
    np.fill_diagonal(closeness, -np.inf)
    same = labels[closeness.argmax(axis=1)] == labels
    sizes = np.bincount(labels, minlength=k)
    return np.append(np.bincount(labels, same, k) / np.where(sizes, sizes, np.nan), same.mean())


def cluster_recurrence(
    model: Model,
    prediction: Prediction,
    settings: PredictionSettings,
    n_null: int,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """Compare in-group proportions with those of one population of the same mean and covariance.

    Any cut of any cloud keeps most neighbours together, so shuffled labels would be no null. Null
    patients go through the model as the real ones did. As a label does not depend on the company,
    a few are drawn for each real patient, and each null cohort takes one of them at random.

    There is a row for each group, and a last one for all patients.
    """
    labels, k = prediction.labels, len(model.groups)
    labels = labels.iloc[evenly_spaced(len(labels), _MOST_PATIENTS)]
    points = prediction.embedding.loc[labels.index].to_numpy()
    observed = in_group_proportions(points, labels.cat.codes.to_numpy(), k)

    inputs = prediction.inputs.restrict(prediction.inputs.patients.isin(labels.index))
    drawn = model.predict(_null_inputs(model, inputs, rng), settings)
    labelled = drawn.labels.cat.codes
    points = drawn.embedding.loc[labelled.index].to_numpy()
    stands_for, null_labels = labelled.index.to_numpy() % len(labels), labelled.to_numpy()
    scores = []
    for _ in range(n_null):
        # Each real patient's first draw; second ones only stand in for those who got no label.
        order = rng.permutation(len(points))
        repeated = np.ones(len(order), bool)
        repeated[np.unique(stands_for[order], return_index=True)[1]] = False
        picked = order[np.argsort(repeated, kind="stable")[: len(labels)]]
        scores.append(in_group_proportions(points[picked], null_labels[picked], k))
    null = pd.DataFrame(scores)
    p_values = (((null >= observed).sum() + 1) / (null.count() + 1)).where(~np.isnan(observed))
    table = pd.DataFrame({"igp": observed, "igp_null": null.mean(), "p_value": p_values})
    return table.assign(fdr=np.append(fdr(p_values.to_numpy()[:-1]), np.nan))


def _null_inputs(model: Model, inputs: Inputs, rng: np.random.Generator) -> Inputs:
    """Lay null cohorts end to end; each patient lacks the assays and features of a real one."""
    n_patients = len(inputs.patients)
    patterns = np.unique(inputs.present, axis=0, return_inverse=True)[1].ravel()
    # A null cohort is a mixture of the real patients, and that of the identity gives its weights.
    weights = null_cohorts(np.eye(n_patients, dtype=np.float32), patterns, _N_DRAWS, rng)
    starts = n_patients * np.arange(_N_DRAWS)[:, None]
    modalities = {}
    for mod, real in inputs.modalities.items():
        fill = fill_of(model.encoder, mod)
        values = np.concatenate(weights[:, real.rows[:, None], real.rows]) @ (real.values - fill)
        modalities[mod] = ModalityInputs(
            (starts + real.rows).ravel(), values + fill, np.tile(real.coverage, _N_DRAWS)
        )
    return Inputs(pd.RangeIndex(_N_DRAWS * n_patients), modalities)


def contrasts(labels: Array, k: int) -> Array:
    """Return (..., groups, patients) weights that take each group's mean less the others' mean."""
    members = labels[..., None, :] == np.arange(k)[:, None]
    sizes = members.sum(axis=-1, keepdims=True)
    others = labels.shape[-1] - sizes
    weights = np.where(members, 1 / sizes.clip(min=1), -1 / others.clip(min=1))
    return np.where((sizes > 0) & (others > 0), weights, 0)


def standardized(values: Array) -> Array:
    """Give each feature a mean of 0 and an sd of 1; a constant one becomes 0."""
    centred = values - values.mean(axis=0)
    sd = np.sqrt(np.square(centred).mean(axis=0))
    return centred / np.where(sd > 1e-6, sd, np.inf)


def signature_p(signature: Array, inside: Array, n_null: int, rng: np.random.Generator) -> float:
    """Return the one-sided permutation p that a score is higher inside a group than outside."""
    observed, as_high = signature[inside].sum(), 0
    for runs in block_slices(n_null, len(inside)):
        shuffled = rng.permuted(np.tile(inside, (runs.stop - runs.start, 1)), axis=1)
        as_high += int((shuffled @ signature >= observed - 1e-9).sum())
    return (as_high + 1) / (n_null + 1)
