"""Carrying an encoder to another cohort."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from .. import _data
from .._nn.build import build
from .._nn.modality_weights import structure_weights
from .._nn.settings import NetworkSettings
from .._nn.stack import Unit
from .._nn.transfer import narrowed, with_synthetic_patients
from .._normalize.cohort import transfer_scaler
from .._normalize.inputs import Inputs, matching_modalities, normalized_inputs
from .._normalize.scaler import Scaler
from .._normalize.screening import without_bad_samples
from .._utils.errors import examples
from .encoder import Encoder, as_cohort
from .settings import as_arguments, network_settings
from .training import LEAST_PATIENTS, check_sizes, finish, members_of

_SGD_SLOWDOWN = 20  # gu2019 trained at 0.01, and transferred at 0.0005


def further_settings(encoder: Encoder, given: Mapping[str, Any]) -> NetworkSettings:
    """Return the settings with which to go on: those of the last stage, unless others are given."""
    settings = as_arguments(encoder.recipe)
    if settings["tune_epochs"]:  # the layers are untied, so they cannot be trained one by one
        last = {"epochs": settings["tune_epochs"], "learning_rate": settings["tune_learning_rate"]}
        settings |= {"layerwise": False, "tune_epochs": 0, **last}
    if settings["optimizer"] == "sgd":
        settings["learning_rate"] /= _SGD_SLOWDOWN
    settings |= {name: value for name, value in given.items() if value is not None}
    return network_settings(encoder.recipe.model, **settings)


def _matrices(
    data: _data.Data, encoder: Encoder, mods: str | Iterable[str] | None
) -> dict[str, _data.Matrix]:
    """Open the modalities that have enough patients and some of the encoder's features."""
    wanted, matrices = _data.modalities(data, mods), {}
    for mod, name in matching_modalities(data, encoder.scalers).items():
        scaler = encoder.scalers[mod]
        if name in wanted:
            values = _data.matrix(data, name, scaler.settings.layer)
            if (
                len(values.patients) >= LEAST_PATIENTS
                and scaler.features.isin(values.features).any()
            ):
                matrices[mod] = values
    if not matrices:
        raise ValueError(
            f"None of the encoder's modalities ({examples(encoder.scalers, 20)}) is in this cohort "
            f"with features of the same names and at least {LEAST_PATIENTS} patients."
        )
    return matrices


def refitted(
    data: _data.Data, encoder: Encoder, mods: str | Iterable[str] | None
) -> tuple[dict[str, Scaler], Inputs]:
    """Fit the scaling of the features that the cohort shares with the encoder, and apply it."""
    matrices = _matrices(data, encoder, mods)
    patients = _data.patients(data)
    if any(scaler.settings.complete for scaler in encoder.scalers.values()):
        for values in matrices.values():
            patients = patients.intersection(values.patients)
        if len(patients) < LEAST_PATIENTS:
            raise ValueError(
                f"This encoder trains on patients with every assay, and there are {len(patients)}. "
                "Leave the scarce modality out with mods=."
            )
    scalers = {
        mod: transfer_scaler(data, x.name, encoder.scalers[mod].restrict(x.features), patients)
        for mod, x in matrices.items()
    }
    return scalers, without_bad_samples(data, normalized_inputs(data, scalers, patients))


def overlap(encoder: Encoder, scalers: Mapping[str, Scaler]) -> pd.DataFrame:
    """Count the encoder's features that were carried over."""
    rows = [
        (mod, len(old.features), len(scalers[mod].features) if mod in scalers else 0)
        for mod, old in encoder.scalers.items()
    ]
    table = pd.DataFrame(rows, columns=["modality", "n_features", "n_matched"])
    return table.assign(share=table["n_matched"] / table["n_features"])


def train_further(
    encoder: Encoder,
    scalers: Mapping[str, Scaler],
    inputs: Inputs,
    settings: NetworkSettings,
    *,
    seed: int,
    device: str,
) -> tuple[Encoder, pd.DataFrame]:
    """Train a copy of an encoder on what `refitted` returned."""
    check_sizes(inputs)
    old = encoder.scalers
    kept = {mod: old[mod].features.isin(scalers[mod].features) for mod in scalers}
    means = {mod: old[mod].fitted["fill"].to_numpy() for mod in scalers}
    stack = narrowed(encoder.stack, kept, means)
    cohort = as_cohort(inputs, scalers)
    cohort = cohort._replace(weights=structure_weights(cohort))
    members = members_of(settings, seed)
    if settings.starts_at_optimum or all(layer.fixed for layer in stack.layers):
        # A few small steps would never reach the new cohort's optimum, so it is solved for.
        visible: dict[str, Unit] = dict.fromkeys(scalers, "linear")
        pooled = with_synthetic_patients(cohort, stack)
        stack = build([pooled._replace(weights=structure_weights(pooled))], members, visible)
    return finish(stack, scalers, cohort, members, device)
