"""What the tools that train a network share."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from .. import _data
from .._encode.encoder import Encoder, pooled
from .._encode.settings import as_arguments
from .._encode.training import train_encoder
from .._nn.device import resolve_device
from .._nn.settings import NetworkSettings
from .._nn.threads import modality_threads
from .._normalize.cohort import training_inputs
from .._normalize.inputs import Inputs, matching_modalities, normalized_inputs
from .._normalize.scaler import Scaler
from .._normalize.scaler_store import KEY as NORMALIZE
from .._normalize.screening import near_copies, sample_table
from .._utils.arguments import Names
from .._utils.progress import log
from .._utils.seeds import Rng, resolve_seed

_FAINT_SPAN = 1e-3


def check_slots(mdata: _data.Data, tool: str, key_added: str | None) -> None:
    """Refuse, before training, slots that are not ours to write."""
    _data.modalities(mdata)
    _data.check_key(mdata, key_added or tool)
    rep = key_added or f"X_{tool}"
    _data.check_writable(mdata, [rep, f"{rep}_members"], "obsm")


def without_copies(mdata: _data.Data, inputs: Inputs) -> Inputs:
    """Drop the patients whom quality control found to repeat another, who would count twice."""
    return inputs.restrict(~inputs.patients.isin(near_copies(mdata).index))


def _unused_outliers(mdata: _data.Data, encoder: Encoder, used: pd.Index) -> Inputs | None:
    """Read the patients who were not trained on because all their samples are outliers.

    Unlike a failed sample, an outlier is a measurement, so it has a place among the others.
    """
    names = matching_modalities(mdata, encoder.scalers).values()
    tables = [table for mod in names if (table := sample_table(mdata, mod)) is not None]
    outliers = {patient for x in tables for patient in x.index[x["outlier"]]}
    failed = {patient for x in tables for patient in x.index[x["failure"] != ""]}
    patients = pd.Index(sorted(outliers - failed)).difference(used)
    if patients.empty or any(scaler.settings.complete for scaler in encoder.scalers.values()):
        return None
    return normalized_inputs(mdata, encoder.scalers, patients)


def write(
    mdata: _data.Data,
    encoder: Encoder,
    inputs: Inputs,
    *,
    tool: str,
    key_added: str | None,
    params: Mapping[str, Any],
    sources: _data.Sources,
    tables: Mapping[str, pd.DataFrame],
) -> None:
    """Write the embedding and the record of its training."""
    weights = pd.Series(encoder.stack.weights, [*encoder.stack.towers], name="weight")
    weights = weights.reindex([*inputs.modalities], fill_value=0).rename_axis("modality")
    for mod in weights.index[weights == 0]:
        log.warning("%s: %r is left out, as its features share no more than noise does.", tool, mod)
    inputs = encoder.select(inputs)
    members, patients = encoder.embed_members(inputs), inputs.patients
    if outliers := _unused_outliers(mdata, encoder, patients):
        members = np.hstack([members, encoder.embed_members(outliers)])
        patients = patients.append(outliers.patients)
    embedding = pd.DataFrame(pooled(members), index=patients)
    _data.write_embedding(
        mdata,
        embedding,
        tool=tool,
        key_added=key_added,
        params={**as_arguments(encoder.recipe), "mods": list(encoder.scalers), **params},
        sources=sources,
        tables={**tables, "layers": encoder.layers, "modalities": weights.reset_index()},
        members=members if len(members) > 1 else None,
    )
    if (span := float((embedding.max() - embedding.min()).max())) < _FAINT_SPAN:
        log.warning(
            "%s: the embedding spans only %.1g, so the top layer has all but collapsed. Lower "
            "layers hold more: see encoder.transform(mdata, level=).",
            tool,
            span,
        )
    log.info(
        "%s: embedded %d of %d patients in %d dimensions",
        tool,
        len(embedding),
        len(_data.patients(mdata)),
        embedding.shape[1],
    )


def train_and_store(
    mdata: _data.Data,
    scalers: Mapping[str, Scaler],
    inputs: Inputs,
    settings: NetworkSettings,
    *,
    preset: str | None,
    seed: int,
    device: str,
    key_added: str | None,
) -> Encoder:
    """Train a network on the values that the cohort's stored scalers gave, and write the result."""
    learned_from = without_copies(mdata, inputs)
    with modality_threads(len(inputs.patients)):
        encoder, losses = train_encoder(scalers, learned_from, settings, seed=seed, device=device)
        write(
            mdata,
            encoder,
            inputs,
            tool=settings.model,
            key_added=key_added,
            params={"preset": preset, "seed": seed, "device": device},
            sources=_data.Sources(results=[(mod, NORMALIZE) for mod in scalers]),
            tables={"losses": losses},
        )
    return encoder


def train(
    mdata: _data.Data,
    settings: NetworkSettings,
    *,
    preset: str | None,
    mods: Names | None,
    device: str | None,
    rng: Rng,
    key_added: str | None,
) -> Encoder:
    """Check the arguments of ``tl.sda`` or ``tl.dbn``, read the cohort, and train."""
    seed, device = resolve_seed(rng), resolve_device(device)
    check_slots(mdata, settings.model, key_added)
    scalers, inputs = training_inputs(mdata, mods, preset)
    return train_and_store(
        mdata,
        scalers,
        inputs,
        settings,
        preset=preset,
        seed=seed,
        device=device,
        key_added=key_added,
    )
