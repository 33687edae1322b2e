"""What an encoder makes of patients, as a whole and one assay at a time."""

import numpy as np
import pandas as pd

from .._encode.encoder import Encoder
from .._normalize.inputs import Assay, Inputs
from .._utils.arrays import Array
from .evidence import Measured

_MOST_HALVED = 128


def fill_of(encoder: Encoder, mod: str) -> Array:
    """Return the normalised value that stands for each feature where it is missing."""
    return encoder.scalers[mod].fitted["fill"].to_numpy(np.float32)


def only(inputs: Inputs, kept: Array) -> Inputs:
    """Keep the assays marked in a (patients, assays) mask, and the patients who then have one."""
    assays = {}
    for place, (mod, assay) in enumerate(inputs.assays.items()):
        own = np.broadcast_to(kept, (len(inputs.patients), len(inputs.assays)))[assay.rows, place]
        parts = assay.rows, assay.values, assay.coverage
        assays[mod] = assay if own.all() else Assay(*(part[own] for part in parts))
    return Inputs(inputs.patients, assays).with_assays()


def coverage_of(inputs: Inputs) -> Array:
    """Return the share of each assay's features that each patient has: (patients, assays)."""
    coverage = np.zeros((len(inputs.patients), len(inputs.assays)))
    for place, assay in enumerate(inputs.assays.values()):
        coverage[assay.rows, place] = assay.coverage
    return coverage


def view(encoder: Encoder, mod: str, values: Array) -> Array:
    """Return how far one assay alone moves patients from where one with no assay would lie."""
    count = len(values)
    alone = Inputs(pd.RangeIndex(count + 1), {mod: Assay(np.arange(count), values, np.ones(count))})
    codes = encoder.embed(alone).astype(np.float64)
    return codes[:-1] - codes[-1]


def measure(encoder: Encoder, inputs: Inputs, codes: Array, basis: Array) -> Measured:
    """Project the patients' embedding, and each assay's view of them, on a rule's directions."""
    views = np.zeros((len(codes), len(inputs.assays), basis.shape[1]))
    for place, (mod, assay) in enumerate(inputs.assays.items()):
        if len(assay.rows):
            views[assay.rows, place] = view(encoder, mod, assay.values) @ basis
    return Measured(codes @ basis, views, coverage_of(inputs))


def feature_noise(
    encoder: Encoder, inputs: Inputs, views: Array, basis: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Return each assay's view with no feature, and its error covariance with a random half."""
    blanks, noises = [], []
    for place, (mod, assay) in enumerate(inputs.assays.items()):
        fill = fill_of(encoder, mod)
        picked = rng.permutation(len(assay.rows))[:_MOST_HALVED]
        kept = rng.integers(2, size=(len(picked), len(fill)), dtype=bool)
        halved = np.vstack([fill, np.where(kept, assay.values[picked], fill)])
        blank, *halves = view(encoder, mod, halved) @ basis
        errors = 2 * np.reshape(halves, (-1, len(blank))) - blank - views[assay.rows[picked], place]
        blanks.append(blank)
        noises.append(errors.T @ errors / max(1, len(errors)))
    return np.array(blanks), np.array(noises)
