"""Building a model from an encoder and labels."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from .._encode.encoder import Encoder
from .._normalize.inputs import Assay, Inputs
from .._utils.arrays import Array
from .._utils.seeds import stream
from .evidence import fit_evidence
from .model import Model
from .novelty import MOST_PATIENTS, Pattern, fit_pattern
from .rule import fit_rule
from .views import feature_noise, fill_of, measure

_MOST_PATIENTS = 4000
_LEAST_OF_A_GROUP = 20


def fit_model(
    encoder: Encoder,
    inputs: Inputs,
    labels: pd.Series,
    colors: Mapping[str, str],
    *,
    seed: int,
) -> Model:
    """Fit a model to normalised values and their labels (`_data.groups`, `_data.group_colors`)."""
    labels = labels.reindex(inputs.patients).cat.remove_unused_categories()
    groups = list(labels.cat.categories)
    if not groups:
        raise ValueError(
            f"No patient has both a label in obs[{labels.name!r}] and one of the encoder's assays."
        )
    rng = stream(seed, "classifier")
    used = balanced_sample(labels.cat.codes.to_numpy(), rng)
    labelled, numbers = inputs.restrict(used), labels.cat.codes.to_numpy(np.intp)[used]
    codes = encoder.embed(labelled)
    rule = fit_rule(codes, numbers, len(groups), rng)
    measured = measure(encoder, labelled, codes, rule.basis)
    blank, noise = feature_noise(encoder, labelled, measured.views, rule.basis, rng)
    evidence = fit_evidence(measured, numbers, len(groups), blank, noise)
    patterns = {
        mod: _pattern(assay, fill_of(encoder, mod), rng) for mod, assay in inputs.assays.items()
    }
    colors = {group: colors[group] for group in groups}
    return Model(encoder, groups, colors, rule, evidence, patterns)


def balanced_sample(numbers: Array, rng: np.random.Generator) -> Array:
    """Mark the labelled patients; of very many, a sample that leaves out no group."""
    order = rng.permutation(np.flatnonzero(numbers >= 0))
    place_in_group = pd.Series(numbers[order]).groupby(numbers[order]).cumcount().to_numpy()
    used = np.zeros(len(numbers), bool)
    used[order[:_MOST_PATIENTS]] = used[order[place_in_group < _LEAST_OF_A_GROUP]] = True
    return used


def _pattern(assay: Assay, fill: Array, rng: np.random.Generator) -> Pattern:
    picked = rng.permutation(len(assay.rows))[:MOST_PATIENTS]
    return fit_pattern(assay.values[picked] - fill, assay.coverage[picked], rng)
