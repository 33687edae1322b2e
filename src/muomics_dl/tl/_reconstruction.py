"""How well a network gives its input back."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from .. import _data
from .._data._patients import picked
from .._encode.encoder import Encoder, check_encoder
from .._nn.scores import feature_correlations, squared_error
from .._normalize.inputs import Inputs, matching_modalities
from .._normalize.scaler_store import fitted_on_others, normalized_mods, stored_scalers
from .._utils.errors import StaleResultError, examples


def reconstruction(
    mdata: _data.Data,
    encoder: Encoder,
    *,
    held_out: str | Iterable[str | bool] | None = None,
    key_added: str = "reconstruction",
) -> None:
    """Score the reconstruction of each modality, from its own tower and from the joint top.

    The score of Gu and Zhao (2019) is the correlation of each feature with its reconstruction,
    across patients, averaged over features. That of Young et al. (2017) is the squared error.

    Parameters
    ----------
    mdata
        Any cohort with some of the encoder's assays. It is scaled as the training cohort was.
    encoder
        What :func:`~muomics_dl.tl.sda`, :func:`~muomics_dl.tl.dbn` or
        :func:`~muomics_dl.tl.fine_tune` returned.
    held_out
        The patients on whom the encoder was not trained, to be scored apart from the others: their
        names, a boolean mask or a boolean `obs` column. Give it whenever you report a score,
        since those of the training patients flatter a network.
    key_added
        The key in `uns`.

    Returns
    -------
    Nothing. Writes ``uns["reconstruction"]``, which :func:`~muomics_dl.get.reconstruction` reads.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.acc()
    >>> training = mdata[:70].copy()
    >>> mu.pp.normalize(training)
    >>> encoder = mu.tl.sda(training)
    >>> mu.tl.reconstruction(mdata, encoder, held_out=mdata.obs_names[70:])
    >>> list(mu.get.reconstruction(mdata)["patients"].unique())
    ['training', 'held out']
    """
    check_encoder(encoder)
    _data.modalities(mdata)
    _data.check_key(mdata, key_added)
    inputs = encoder.inputs(mdata)
    if any(scaler.settings.complete for scaler in encoder.scalers.values()):
        complete = inputs.present.sum(axis=1) == len(encoder.scalers)
        inputs = inputs.restrict(complete) if complete.any() else inputs
    parts = {"all": inputs}
    if held_out is not None:
        is_out = inputs.patients.isin(picked(mdata, "held_out", held_out))
        _check_held_out(mdata, encoder, inputs.patients[is_out], inputs.patients[~is_out])
        parts = {"training": inputs.restrict(~is_out), "held out": inputs.restrict(is_out)}
    rows = [
        {"modality": mod, "level": level, "patients": name, **scores}
        for level in (("modality", "joint") if encoder.stack.joint else ("modality",))
        for name, part in parts.items()
        for mod, scores in _scores(encoder, part, joint=level == "joint")
    ]
    _data.store(
        mdata,
        key_added,
        tool="reconstruction",
        params={"model": encoder.recipe.model},
        sources=encoder.sources(matching_modalities(mdata, encoder.scalers)),
        tables={"scores": pd.DataFrame(rows)},
    )


def _check_held_out(
    mdata: _data.Data, encoder: Encoder, held_out: pd.Index, training: pd.Index
) -> None:
    """Refuse held-out patients whom the encoder can be shown to have seen."""
    patient_of = _data.sample_patients(mdata)
    if split := sorted({*patient_of[held_out]} & {*patient_of[training]}):
        raise ValueError(
            f"held_out= has some samples but not others of the patients {examples(split)}. "
            "Hold out all of a patient's samples."
        )
    for mod in {*normalized_mods(mdata)} & {*encoder.scalers}:
        with suppress(StaleResultError):  # a scaling of other values says nothing of these
            is_same = stored_scalers(mdata, mod)[mod].fitted.equals(encoder.scalers[mod].fitted)
            is_affected = held_out.isin(_data.modality(mdata, mod).obs_names).any()
            if is_same and is_affected and not fitted_on_others(mdata, mod):
                raise ValueError(
                    f"The encoder's scaling of {mod!r} was fitted on this whole cohort, held-out "
                    "patients included. Train on a copy of the cohort without them."
                )


def _scores(
    encoder: Encoder, inputs: Inputs, *, joint: bool
) -> Iterator[tuple[str, dict[str, Any]]]:
    # What comes down from a single unit may vary too little for single precision.
    for mod, decoded in encoder.reconstruct(inputs, joint=joint, dtype=np.float64).items():
        modality = inputs.modalities[mod]
        if len(modality.rows):
            values, output = modality.values, decoded[modality.rows]
            correlations = feature_correlations(values, output)
            means = encoder.scalers[mod].fitted["fill"].to_numpy()
            scores = {
                "correlation": correlations.mean() if len(correlations) else np.nan,
                "squared_error": squared_error(values, output),
                "baseline_error": squared_error(values, means),
                "n_patients": len(values),
                "n_features": len(correlations),
            }
            yield mod, scores
