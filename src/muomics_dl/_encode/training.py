"""Training an encoder from normalised values. Nothing is stored."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from .._nn.build import build
from .._nn.fit import fit
from .._nn.modality_weights import structure_weights
from .._nn.readout import fit_readout
from .._nn.settings import Member, NetworkSettings
from .._nn.stack import Cohort, Stack, Unit
from .._normalize.inputs import Inputs
from .._normalize.scaler import Scaler
from .._utils.arrays import Array
from .._utils.errors import examples
from .._utils.seeds import stream
from .encoder import Encoder, as_cohort, only_modalities

LEAST_PATIENTS = 3


def members_of(settings: NetworkSettings, seed: int, fold: int = 0) -> list[Member]:
    """Give each of a network's members a seed."""
    seeds = (stream(seed, "member", place).integers(2**63) for place in range(settings.n_members))
    return [Member(settings, int(x), fold, number) for number, x in enumerate(seeds)]


def visible_units(settings: NetworkSettings, scalers: Mapping[str, Scaler]) -> dict[str, Unit]:
    """Return each modality's kind of visible unit, refusing settings that do not fit them."""
    if isinstance(settings.tower_layers, Mapping) and set(settings.tower_layers) != set(scalers):
        raise ValueError(f"tower_layers must name exactly the modalities {examples(scalers, 20)}.")
    unbounded = [mod for mod, scaler in scalers.items() if not scaler.unit_interval]
    if settings.visible == "bernoulli" and unbounded:
        raise ValueError(
            f"These settings need values between 0 and 1, and those of {examples(unbounded)} are "
            "not. For gu2019 run mu.pp.normalize(mdata, preset='gu2019') first; for young2017, "
            "mu.pp.discretize and mu.pp.filter_bernoulli. Or leave them out with mods=."
        )
    gaussian = scalers if settings.visible == "gaussian" else unbounded
    return {mod: "linear" if mod in gaussian else "sigmoid" for mod in scalers}


def check_sizes(inputs: Inputs) -> None:
    """Refuse a modality with too few patients to learn from."""
    for mod, modality in inputs.modalities.items():
        if len(modality.rows) < LEAST_PATIENTS:
            raise ValueError(
                f"Only {len(modality.rows)} of the training patients have modality {mod!r}, and a "
                f"network needs {LEAST_PATIENTS}. Leave it out with mods=."
            )


def _loss_table(by_stage: Mapping[str, Array]) -> pd.DataFrame:
    columns = ["stage", "member", "epoch", "loss"]
    tables = []
    for stage, losses in by_stage.items():
        member, epoch = np.nonzero(~np.isnan(losses.T))
        values = stage, member, epoch + 1, losses[epoch, member]
        tables.append(pd.DataFrame(dict(zip(columns, values, strict=True))))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=columns)


def finish(
    stack: Stack,
    scalers: Mapping[str, Scaler],
    cohort: Cohort,
    members: Sequence[Member],
    device: str,
) -> tuple[Encoder, pd.DataFrame]:
    """Train a stack that is built, and fit its read-out. Returns the losses too."""
    settings = members[0].settings
    stack, losses, _ = fit(stack, [cohort], members, device, alone=True)
    readout = fit_readout(stack, cohort, settings.n_components) if settings.n_components else None
    return Encoder(dict(scalers), settings, stack, readout), _loss_table(losses)


def train_encoder(
    scalers: Mapping[str, Scaler],
    inputs: Inputs,
    settings: NetworkSettings,
    *,
    seed: int,
    device: str,
) -> tuple[Encoder, pd.DataFrame]:
    """Train on the inputs that the scalers gave; return the encoder and its table of losses.

    The encoder lacks the modalities that hold only noise, so they change nothing.
    """
    check_sizes(inputs)
    visible = visible_units(settings, scalers)
    weights = structure_weights(as_cohort(inputs)) if settings.weigh_modalities else {}
    scalers = {mod: scaler for mod, scaler in scalers.items() if weights.get(mod, 1)}
    cohort = as_cohort(only_modalities(inputs, scalers), scalers)._replace(weights=weights)
    members = members_of(settings, seed)
    return finish(build([cohort], members, visible), scalers, cohort, members, device)
