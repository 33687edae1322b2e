"""Training an encoder from normalised values. Nothing is stored."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import torch

from .._nn.build import build
from .._nn.fit import Record, fit
from .._nn.readout import fit_readout
from .._nn.recipe import Member, Recipe
from .._nn.stack import Cohort, Stack
from .._normalize.inputs import Inputs
from .._normalize.scaler import Scaler
from .._utils.errors import examples
from .._utils.seeds import stream
from .encoder import Encoder, as_cohort

LEAST_PATIENTS = 3


def resolve_device(device: str | torch.device | None) -> torch.device:
    """Choose CUDA if there is one and nothing else is asked for; refuse a device that is absent."""
    if device is None:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.zeros(1, device=device).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ValueError(
            f"device={device!r} cannot be used ({str(error).splitlines()[0]}). Pass device='cpu'."
        ) from error


def members_of(recipe: Recipe, seed: int, fold: int = 0) -> list[Member]:
    """Give each member of a recipe a seed of its own."""
    seeds = (stream(seed, "member", place).integers(2**63) for place in range(recipe.n_members))
    return [Member(recipe, int(own), fold) for own in seeds]


def visible_units(recipe: Recipe, scalers: Mapping[str, Scaler]) -> dict[str, str]:
    """Return each modality's kind of visible unit, refusing a recipe that does not fit them."""
    if isinstance(recipe.tower_layers, Mapping) and set(recipe.tower_layers) != set(scalers):
        raise ValueError(f"tower_layers must name exactly the modalities {examples(scalers, 20)}.")
    unbounded = [mod for mod, scaler in scalers.items() if not scaler.unit_interval]
    if recipe.visible == "bernoulli" and unbounded:
        raise ValueError(
            f"These settings need values between 0 and 1, and those of {examples(unbounded)} are "
            "not. For gu2019 run mu.pp.normalize(mdata, preset='gu2019') first; for young2017, "
            "mu.pp.discretize and mu.pp.filter_bernoulli. Or leave them out with mods=."
        )
    gaussian = scalers if recipe.visible == "gaussian" else unbounded
    return {mod: "linear" if mod in gaussian else "sigmoid" for mod in scalers}


def check_sizes(inputs: Inputs) -> None:
    """Refuse a modality with too few patients to learn from."""
    for mod, assay in inputs.assays.items():
        if len(assay.rows) < LEAST_PATIENTS:
            raise ValueError(
                f"Only {len(assay.rows)} of the training patients have modality {mod!r}, and a "
                f"network needs {LEAST_PATIENTS}. Leave it out with mods=."
            )


def _loss_table(record: Record) -> pd.DataFrame:
    columns = ["stage", "member", "epoch", "loss"]
    tables = []
    for stage, losses in record.losses.items():
        member, epoch = np.nonzero(~np.isnan(losses.T))
        values = stage, member, epoch + 1, losses[epoch, member]
        tables.append(pd.DataFrame(dict(zip(columns, values, strict=True))))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=columns)


def finish(
    stack: Stack, scalers: Mapping[str, Scaler], cohort: Cohort, members: Sequence[Member]
) -> tuple[Encoder, pd.DataFrame]:
    """Train a stack that is built, and fit its read-out. Returns the losses too."""
    recipe = members[0].recipe
    with torch.inference_mode():
        record = fit(stack, [cohort], members, alone=True)
    # A copy made outside inference mode can be differentiated.
    stack = stack.map(lambda tensor: tensor.to("cpu", copy=True))
    readout = fit_readout(stack, cohort, recipe.n_components) if recipe.n_components else None
    return Encoder(dict(scalers), recipe, stack, readout), _loss_table(record)


def train_encoder(
    scalers: Mapping[str, Scaler],
    inputs: Inputs,
    recipe: Recipe,
    *,
    seed: int,
    device: str | torch.device | None = None,
) -> tuple[Encoder, pd.DataFrame]:
    """Train on the inputs that the scalers gave; return the encoder and its table of losses."""
    check_sizes(inputs)
    visible = visible_units(recipe, scalers)
    cohort = as_cohort(inputs, scalers).to(resolve_device(device), torch.float32)
    members = members_of(recipe, seed)
    return finish(build([cohort], members, visible), scalers, cohort, members)
