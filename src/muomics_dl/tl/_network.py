"""What the tools that train a network share."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from .. import _data
from .._encode.encoder import Encoder, pooled
from .._encode.recipes import make_recipe, settings_of
from .._encode.training import train_encoder
from .._normalize.inputs import Inputs, training_inputs
from .._normalize.scaler import Scaler
from .._normalize.scaler_store import KEY as NORMALIZE
from .._normalize.scaler_store import normalized_mods
from .._utils.errors import MissingStepError
from .._utils.progress import log
from .._utils.seeds import Rng, resolve_seed

_FAINT_CODE = 1e-3
_PREPARATION = {
    "gu2019": "mu.pp.normalize(mdata, preset='gu2019')",
    "young2017": "mu.pp.discretize(mdata, normals=...) and mu.pp.filter_bernoulli(mdata)",
}


def check_slots(mdata: _data.Data, tool: str, key_added: str | None) -> None:
    """Refuse, before training, slots that are not ours to write."""
    _data.modalities(mdata)
    _data.check_key(mdata, key_added or tool)
    rep = key_added or f"X_{tool}"
    _data.check_writable(mdata, [rep, f"{rep}_members"], "obsm")


def prepared_inputs(
    mdata: _data.Data, mods: str | Iterable[str] | None, preset: str | None
) -> tuple[dict[str, Scaler], Inputs]:
    """Read the training values; by default, of the modalities prepared for the preset, if any."""
    if preset is None:
        return training_inputs(mdata, mods)
    if mods is None:
        ready = normalized_mods(mdata)
        stored = {mod: _data.load(mdata, NORMALIZE, NORMALIZE, mod=mod) for mod in ready}
        mods = [mod for mod in ready if stored[mod].params["preset"] == preset] or None
    try:
        return training_inputs(mdata, mods)
    except MissingStepError:
        raise MissingStepError(
            f"The cohort is not prepared for preset={preset!r}. Run {_PREPARATION[preset]} first."
        ) from None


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
    members = encoder.embed_members(inputs)
    codes = pd.DataFrame(pooled(members), index=inputs.patients)
    _data.write_embedding(
        mdata,
        codes,
        tool=tool,
        key_added=key_added,
        params={**settings_of(encoder.recipe), "mods": list(encoder.scalers), **params},
        sources=sources,
        tables={**tables, "layers": encoder.layers},
        members=members if len(members) > 1 else None,
    )
    if (span := float((codes.max() - codes.min()).max())) < _FAINT_CODE:
        log.warning(
            "%s: the embedding spans only %.1g, so the top layer has all but collapsed. Lower "
            "layers hold more: see encoder.transform(mdata, level=).",
            tool,
            span,
        )
    log.info(
        "%s: embedded %d of %d patients in %d dimensions",
        tool,
        len(codes),
        len(_data.patients(mdata)),
        codes.shape[1],
    )


def train(
    mdata: _data.Data,
    tool: str,
    *,
    preset: str | None,
    mods: str | Iterable[str] | None,
    device: str | None,
    rng: Rng,
    key_added: str | None,
    **settings: Any,
) -> Encoder:
    """Train on a cohort's stored normalisation, and write the result."""
    recipe, seed = make_recipe(tool, preset, **settings), resolve_seed(rng)
    check_slots(mdata, tool, key_added)
    scalers, inputs = prepared_inputs(mdata, mods, preset)
    encoder, losses = train_encoder(scalers, inputs, recipe, seed=seed, device=device)
    write(
        mdata,
        encoder,
        inputs,
        tool=tool,
        key_added=key_added,
        params={"preset": preset, "seed": seed},
        sources=_data.Sources(results=[(mod, NORMALIZE) for mod in scalers]),
        tables={"losses": losses},
    )
    return encoder


def check_encoder(encoder: object) -> None:
    """Refuse what is not an encoder."""
    if not isinstance(encoder, Encoder):
        raise TypeError(
            f"Expected an Encoder, not {type(encoder).__name__}. Pass what mu.tl.sda or mu.tl.dbn "
            "returned; a model has one as model.encoder."
        )


def modality_sources(encoder: Encoder, names: Mapping[str, str]) -> _data.Sources:
    """Name the values that an encoder read, given the cohort's name for each of its modalities."""
    layers = {mod: encoder.scalers[mod].settings.layer for mod in names if mod in encoder.scalers}
    layer = layers[min(layers)]
    return _data.Sources(mods=[names[mod] for mod in layers if layers[mod] == layer], layer=layer)
