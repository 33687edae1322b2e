"""The methods that `tl.compare` runs: each turns normalised values into k clusters."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from typing import Literal, get_args

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA

from .. import _scanpy
from .._cluster.consensus import consensus_labels
from .._cluster.kmeans import best_kmeans, by_falling_size
from .._encode.settings import network_settings
from .._encode.training import LEAST_PATIENTS, train_encoder
from .._nn.settings import ModelName, NetworkSettings
from .._normalize.inputs import Inputs
from .._normalize.scaler import Scaler
from .._utils.arrays import Array
from .._utils.seeds import stream
from ._clustering import side_by_side

MethodName = Literal["sda", "dbn", "pca", "kmeans", "single", "leiden"]
METHODS = get_args(MethodName)
DEFAULT_METHODS = METHODS[:-1]  # Leiden needs an extra

Method = Callable[[Inputs, int, int], pd.Series]  # from inputs, k and a seed, to cluster numbers


def chosen_methods(
    names: Collection[str], scalers: Mapping[str, Scaler], device: str
) -> dict[str, Method]:
    """Name and bind the methods; ``"single"`` stands for the SdA on each assay alone."""
    if "leiden" in names and find_spec("igraph") is None:
        raise ImportError("methods='leiden' needs igraph: pip install 'muomics-dl[leiden]'.")
    network = partial(_network, scalers, device)
    methods: dict[str, Method] = {
        "sda": partial(network, "sda", list(scalers), consensus_labels),
        "dbn": partial(network, "dbn", list(scalers), consensus_labels),
        "leiden": partial(network, "sda", list(scalers), _leiden),
        "pca": _pca,
        "kmeans": _kmeans,
    }
    methods = {name: method for name, method in methods.items() if name in names}
    if "single" in names and (len(scalers) > 1 or "sda" not in names):
        methods |= {
            f"{mod} alone": partial(network, "sda", [mod], consensus_labels) for mod in scalers
        }
    return methods


def _narrowed(inputs: Inputs, mods: Collection[str], k: int) -> Inputs:
    modalities = {mod: inputs.modalities[mod] for mod in mods}
    modalities = {mod: x for mod, x in modalities.items() if len(x.rows) >= LEAST_PATIENTS}
    kept = Inputs(inputs.patients, modalities).with_modalities()
    if len(kept.patients) < 2 * k:
        raise ValueError(f"{len(kept.patients)} patients are too few for {k} clusters.")
    return kept


def _network(
    scalers: Mapping[str, Scaler],
    device: str,
    model: ModelName,
    mods: Collection[str],
    cluster: Callable[[Array, int, int], Array],
    inputs: Inputs,
    k: int,
    seed: int,
) -> pd.Series:
    inputs = _narrowed(inputs, mods, k)
    used = {mod: scalers[mod] for mod in inputs.modalities}
    encoder, _ = train_encoder(used, inputs, network_settings(model), seed=seed, device=device)
    inputs = encoder.select(inputs)
    return pd.Series(cluster(encoder.embed(inputs), k, seed), inputs.patients)


def _leiden(embedding: Array, k: int, seed: int) -> Array:
    return by_falling_size(_scanpy.leiden(embedding, k, seed))


def _equally_weighted(values: Array) -> Array:
    return values / (np.sqrt(values.var(axis=0).sum()) or 1)


def _pca(inputs: Inputs, k: int, seed: int) -> pd.Series:
    inputs = _narrowed(inputs, inputs.modalities, k)
    modalities = {
        mod: replace(x, values=_equally_weighted(x.values)) for mod, x in inputs.modalities.items()
    }
    values = side_by_side(Inputs(inputs.patients, modalities))
    size = min(NetworkSettings.n_components, *values.shape)
    scores = PCA(size, svd_solver="randomized", random_state=seed % 2**32).fit_transform(values)
    return pd.Series(consensus_labels(scores, k, seed), inputs.patients)


def _kmeans(inputs: Inputs, k: int, seed: int) -> pd.Series:
    inputs = _narrowed(inputs, inputs.modalities, k)
    labels = best_kmeans(side_by_side(inputs), k, stream(seed, "kmeans"))
    return pd.Series(by_falling_size(labels), inputs.patients)
