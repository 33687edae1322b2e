"""What an encoder makes of patients, as a whole and one assay at a time."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import DTypeLike

from .._encode.encoder import Encoder
from .._nn.stack import Cohort, Modality
from .._normalize.inputs import Inputs, ModalityInputs
from .._utils.arrays import Array, block_slices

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


def embed(encoder: Encoder, tops: Array, present: Array) -> Array:
    """Finish the forward pass from the towers' tops, in their precision, as if only `present`."""
    stack = encoder.stack
    stack = replace(stack, joint=[x.map(lambda y: y.astype(tops.dtype)) for x in stack.joint])
    absent = stack.tower_tops(Cohort(1, {}))
    parts = []
    for rows in block_slices(max(1, len(present)), stack.n_members * tops.shape[2]):
        shown = np.where(present[rows].repeat(stack.widths, axis=1), tops[:, rows], absent)
        parts.append(encoder.from_tops(stack, shown, present[rows]).mean(axis=0))
    return np.concatenate(parts)


def views_of(encoder: Encoder, tops: Array, present: Array, basis: Array) -> Array:
    """Return how far each assay alone moves patients from the origin: (patients, assays, axes)."""
    views, alone = np.zeros((*present.shape, basis.shape[1])), np.eye(present.shape[1], dtype=bool)
    start = origin(encoder, tops.dtype, basis)
    for place, has in enumerate(present.T):
        if has.any():
            shown = np.tile(alone[place], (has.sum(), 1))
            views[has, place] = embed(encoder, tops[:, has], shown) @ basis - start
    return views


def origin(encoder: Encoder, dtype: DTypeLike, basis: Array) -> Array:
    """Return where a patient with no assay would lie."""
    tops = encoder.stack.tower_tops(Cohort(1, {})).astype(dtype)
    return embed(encoder, tops, np.zeros((1, len(encoder.scalers)), bool))[0] @ basis


def feature_noise(
    encoder: Encoder,
    inputs: Inputs,
    views: Array,
    basis: Array,
    shortcuts: Mapping[str, Array],
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """Return each assay's view with no feature, and its error covariance with a random half."""
    blanks, noises, stack = [], [], encoder.stack
    start = origin(encoder, np.float32, basis)
    for place, (mod, modality) in enumerate(inputs.modalities.items()):
        fill = fill_of(encoder, mod)
        picked = rng.permutation(len(modality.rows))[:_MOST_HALVED]
        kept = rng.integers(2, size=(len(picked), len(fill)), dtype=bool)
        halved = np.vstack([fill, np.where(kept, modality.values[picked], fill)])
        tops = stack.tower_tops(
            Cohort(len(halved), {mod: Modality(halved, np.arange(len(halved)))})
        )
        alone = np.tile(np.arange(len(stack.towers)) == place, (len(halved), 1))
        blank, *halves = embed(encoder, tops, alone) @ basis - start
        whole = views[modality.rows[picked], place]
        errors = 2 * np.reshape(halves, (-1, len(blank))) - blank - whole
        if mod in shortcuts:
            errors += (2 * halved[1:] - fill - modality.values[picked]) @ shortcuts[mod]
        blanks.append(blank)
        noises.append(errors.T @ errors / max(1, len(errors)))
    return np.array(blanks), np.array(noises)
