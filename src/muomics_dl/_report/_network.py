"""The section on the network behind the groups, and its methods."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import pandas as pd

from .. import _data, get, pl
from .._data import Result
from .._utils.errors import StaleResultError
from ._blocks import Block, Download, Note, Plot, Table
from ._study import AbsentError, Study
from ._words import counted, decimals, listed, percent, plain

_PAPERS = {"gu2019": "Gu and Zhao 2019", "young2017": "Young et al. 2017"}
_NETWORKS = {
    "sda": "a stacked denoising autoencoder (Vincent et al. 2010)",
    "dbn": "a deep belief network (Hinton and Salakhutdinov 2006)",
    "fine_tune": "a saved network that was fine-tuned on this cohort",
}
# Each has a plot and a getter of its own name, which are loaded only if it has run.
_FURTHER_TOOLS = {
    "reconstruction": "How well the network restores each assay",
    "compare": "Methods side by side",
    "search": "The search over the network's settings",
}


def network(study: Study) -> Iterator[Block]:
    """Show what each assay contributed, and what else is known of the network."""
    with suppress(AbsentError, StaleResultError):
        yield from _training(study)
    with suppress(AbsentError):
        yield from _importance(study)
    for tool, description in _FURTHER_TOOLS.items():
        with suppress(AbsentError):
            key, _ = study.result(tool)
            yield Plot(tool, f"{description}.", partial(getattr(pl, tool), study.data, key=key))
            yield Download(tool, description, getattr(get, tool)(study.data, key=key))


def _training(study: Study) -> Iterator[Block]:
    rep = study.clustering.params["use_rep"][0]
    if not (key := _data.embeddings(study.data).get(rep)):
        return
    training = _data.load_training(study.data, rep)
    if len(weights := _weights(training)) > 1:
        table = pd.DataFrame({"Weight": decimals(weights, 2)}).reset_index(names="Assay")
        yield Table("Each assay's weight, from 0 for noise to 1.", table)
        if len(noise := weights.index[weights == 0]):
            yield Note(f"The network left out {listed(noise)}, as no more structured than noise.")
    yield Plot(
        "variance",
        "The share of each assay's variance that the embedding explains.",
        partial(pl.variance, study.data, use_rep=rep),
    )
    description = "The training loss in each epoch"
    if training.params["layerwise"]:  # the default starts at an optimum, so its curve is noise
        yield Plot("training", f"{description}.", partial(pl.training, study.data, key=key))
    yield Download("training", description, get.training(study.data, key=key))


def _weights(training: Result) -> pd.Series:
    if "modalities" not in training.tables or not training.params.get("weigh_modalities"):
        return pd.Series(dtype=float)
    return training.tables["modalities"].set_index("modality")["weight"]


def _importance(study: Study) -> Iterator[Block]:
    key, result = study.result("importance")
    shares = result.table("modalities")
    if set(shares["group"]) != set(study.labels.cat.categories):  # another model's
        return
    if shares["modality"].nunique() > 1:
        caption = "Each assay's share in what sets each of the model's groups apart."
        yield Plot("importance", caption, partial(pl.importance, study.data, key=key))
        yield Download("importance_assays", "Each assay's share in each group", shares)
    features = result.table("features")
    yield Download("importance_features", "Each feature's share in each group", features)


def methods(study: Study) -> Iterator[str]:
    """Describe how the patients were embedded."""
    for rep in study.clustering.params["use_rep"]:
        if rep not in _data.embeddings(study.data):
            what = "the normalised features" if rep == "X" else "an embedding made beforehand"
            yield f"Clustering used {what}."
            continue
        training = _data.load_training(study.data, rep)
        params = training.params
        width = counted(_data.read_embedding(study.data, rep).shape[1], "dimension")
        recipe = f", following {_PAPERS[params['preset']]}" if params["preset"] else ""
        yield (
            f"Patients were embedded in {width} from {listed(map(plain, params['mods']))} by "
            f"{_NETWORKS[training.tool]}{recipe}."
        )
        yield from _inputs(training)
        yield from _fitting(params)


def _inputs(training: Result) -> Iterator[str]:
    params = training.params
    if params["n_axes"]:
        has_others = len(params["mods"]) > 1
        weighed = {
            "its variability": params.get("variability_power"),
            "its bimodality": params.get("bimodality_power") and not has_others,
            "its agreement among similar patients": params.get("n_neighbours"),
            "how little other features repeat it": params.get("redundancy_power"),
        }
        if reasons := [words for words, counts in weighed.items() if counts]:
            yield f"Each feature was weighted by {listed(reasons)}."
        if has_others and params.get("n_neighbours"):
            yield "Similar patients were found chiefly from the other assays."
        if has_others and params.get("bimodality_power"):
            yield "Bimodal features counted for more where the other assays had little weight."
        yield f"Each assay entered as up to {params['n_axes']} principal components."
    if len(weights := _weights(training)) > 1:
        each = listed(f"{plain(str(mod))} {weight:.2f}" for mod, weight in weights.items())
        yield (
            "Assays were weighted by how far their structure exceeds that of noise, by their size "
            f"and by their agreement with the others: {each}."
        )


def _fitting(params: dict[str, Any]) -> Iterator[str]:
    layers = [_layers("assay", params["tower_layers"]), _layers("joint", params["joint_layers"])]
    if any(layers):
        yield f"The network had {listed(filter(None, layers))}."
    epochs = ("at most " if params["patience"] else "") + counted(params["epochs"], "epoch")
    if params["layerwise"]:
        epochs += " for each layer"
    if params["tune_epochs"]:
        epochs += f" and {params['tune_epochs']} more end to end"
    hidden = [
        params["corruption"] and f"{percent(params['corruption'])} of inputs",
        len(params["mods"]) > 1
        and params["modality_dropout"]
        and f"{percent(params['modality_dropout'])} of assays",
    ]
    task = f", with {listed(filter(None, hidden))} hidden at random" if any(hidden) else ""
    yield f"It was trained for {epochs}{task} (seed {params['seed']})."
    if params.get("n_neighbours") and params.get("neighbour_pull") and not params["layerwise"]:
        yield (
            f"Its target was each patient moved {percent(params['neighbour_pull'])} of the way to "
            f"the mean of up to {params['n_neighbours']} nearest neighbours."
        )
    if params["n_members"] > 1:
        yield f"The outputs of {params['n_members']} such networks were pooled."


def _layers(which: str, sizes: list[int] | dict[str, list[int]]) -> str:
    if isinstance(sizes, dict):
        return listed(f"{_layers(which, units)} for {plain(mod)}" for mod, units in sizes.items())
    return f"{which} layers of {listed(sizes)} units" if sizes else ""
