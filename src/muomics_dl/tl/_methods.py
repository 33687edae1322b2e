"""The methods that `tl.compare` runs: each turns normalised values into k clusters."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Literal, get_args

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA

from .._cluster.consensus import consensus_labels
from .._cluster.kmeans import best_kmeans, by_falling_size
from .._encode.settings import network_settings
from .._encode.training import LEAST_PATIENTS, train_encoder
from .._nn.settings import ModelName, NetworkSettings
from .._normalize.inputs import Assay, Inputs
from .._normalize.scaler import Scaler
from .._utils.arrays import Array
from .._utils.seeds import stream
from ._clustering import side_by_side

MethodName = Literal["sda", "dbn", "pca", "kmeans", "single"]
METHODS = get_args(MethodName)

Method = Callable[[Inputs, int, int], pd.Series]  # from inputs, k and a seed, to cluster numbers


def chosen_methods(
    names: Collection[str], scalers: Mapping[str, Scaler], device: str
) -> dict[str, Method]:
    """Name and bind the methods; ``"single"`` stands for the SdA on each assay alone."""
    network = partial(_network, scalers, device)
    methods: dict[str, Method] = {
        "sda": partial(network, "sda", list(scalers)),
        "dbn": partial(network, "dbn", list(scalers)),
        "pca": _pca,
        "kmeans": _kmeans,
    }
    methods = {name: method for name, method in methods.items() if name in names}
    if "single" in names and (len(scalers) > 1 or "sda" not in names):
        methods |= {f"{mod} alone": partial(network, "sda", [mod]) for mod in scalers}
    return methods


def _narrowed(inputs: Inputs, mods: Collection[str], k: int) -> Inputs:
    assays = {mod: inputs.assays[mod] for mod in mods}
    assays = {mod: assay for mod, assay in assays.items() if len(assay.rows) >= LEAST_PATIENTS}
    kept = Inputs(inputs.patients, assays).with_assays()
    if len(kept.patients) < 2 * k:
        raise ValueError(f"{len(kept.patients)} patients are too few for {k} clusters.")
    return kept


def _network(
    scalers: Mapping[str, Scaler],
    device: str,
    model: ModelName,
    mods: Collection[str],
    inputs: Inputs,
    k: int,
    seed: int,
) -> pd.Series:
    inputs = _narrowed(inputs, mods, k)
    used = {mod: scalers[mod] for mod in inputs.assays}
    encoder, _ = train_encoder(used, inputs, network_settings(model), seed=seed, device=device)
    return pd.Series(consensus_labels(encoder.embed(inputs), k, seed), inputs.patients)


def _equally_weighted(values: Array) -> Array:
    return values / (np.sqrt(values.var(axis=0).sum()) or 1)


def _pca(inputs: Inputs, k: int, seed: int) -> pd.Series:
    inputs = _narrowed(inputs, inputs.assays, k)
    assays = {
        mod: Assay(assay.rows, _equally_weighted(assay.values), assay.coverage)
        for mod, assay in inputs.assays.items()
    }
    values = side_by_side(Inputs(inputs.patients, assays))
    size = min(NetworkSettings.n_components, *values.shape)
    scores = PCA(size, svd_solver="randomized", random_state=seed % 2**32).fit_transform(values)
    return pd.Series(consensus_labels(scores, k, seed), inputs.patients)


def _kmeans(inputs: Inputs, k: int, seed: int) -> pd.Series:
    inputs = _narrowed(inputs, inputs.assays, k)
    labels = best_kmeans(side_by_side(inputs), k, stream(seed, "kmeans"))
    return pd.Series(by_falling_size(labels), inputs.patients)
