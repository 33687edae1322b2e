"""What an encoder makes of patients, as a whole and one assay at a time."""

import numpy as np
import pandas as pd

from .._encode.encoder import Encoder
from .._normalize.inputs import Inputs, ModalityInputs
from .._utils.arrays import Array

_MOST_HALVED = 128


def fill_of(encoder: Encoder, mod: str) -> Array:
    """Return the normalised value that stands for each feature where it is missing."""
    return encoder.scalers[mod].fitted["fill"].to_numpy(np.float32)


def only(inputs: Inputs, kept: Array) -> Inputs:
    """Keep the assays marked in a (patients, assays) mask, and the patients who then have one."""
    assays = {}
    for place, (mod, modality) in enumerate(inputs.modalities.items()):
        keep = np.broadcast_to(kept, (len(inputs.patients), len(inputs.modalities)))[
            modality.rows, place
        ]
        parts = modality.rows, modality.values, modality.coverage
        assays[mod] = modality if keep.all() else ModalityInputs(*(part[keep] for part in parts))
    return Inputs(inputs.patients, assays).with_modalities()


def coverage_of(inputs: Inputs) -> Array:
    """Return the share of each assay's features that each patient has: (patients, assays)."""
    coverage = np.zeros((len(inputs.patients), len(inputs.modalities)))
    for place, modality in enumerate(inputs.modalities.values()):
        coverage[modality.rows, place] = modality.coverage
    return coverage


def view(encoder: Encoder, mod: str, values: Array) -> Array:
    """Return how far one assay alone moves patients from where one with no assay would lie."""
    count = len(values)
    alone = Inputs(
        pd.RangeIndex(count + 1), {mod: ModalityInputs(np.arange(count), values, np.ones(count))}
    )
    embedding = encoder.embed(alone).astype(np.float64)
    return embedding[:-1] - embedding[-1]


def views_of(encoder: Encoder, inputs: Inputs, basis: Array) -> Array:
    """Project each assay's view on a rule's directions: (patients, assays, directions)."""
    views = np.zeros((len(inputs.patients), len(inputs.modalities), basis.shape[1]))
    for place, (mod, modality) in enumerate(inputs.modalities.items()):
        if len(modality.rows):
            views[modality.rows, place] = view(encoder, mod, modality.values) @ basis
    return views


def feature_noise(
    encoder: Encoder, inputs: Inputs, views: Array, basis: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Return each assay's view with no feature, and its error covariance with a random half."""
    blanks, noises = [], []
    for place, (mod, modality) in enumerate(inputs.modalities.items()):
        fill = fill_of(encoder, mod)
        picked = rng.permutation(len(modality.rows))[:_MOST_HALVED]
        kept = rng.integers(2, size=(len(picked), len(fill)), dtype=bool)
        halved = np.vstack([fill, np.where(kept, modality.values[picked], fill)])
        blank, *halves = view(encoder, mod, halved) @ basis
        errors = (
            2 * np.reshape(halves, (-1, len(blank))) - blank - views[modality.rows[picked], place]
        )
        blanks.append(blank)
        noises.append(errors.T @ errors / max(1, len(errors)))
    return np.array(blanks), np.array(noises)
