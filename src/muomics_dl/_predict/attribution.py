"""What sets each group apart, in the model's own eyes."""

import numpy as np
import pandas as pd
import torch

from .._encode.encoder import as_cohort
from .._nn.stack import Cohort, Modality
from .._normalize.inputs import Inputs
from .._utils.arrays import BLOCK_VALUES, Array
from .contrasts import contrasts
from .model import Model
from .views import fill_of, only

_N_STEPS = 6


def attributions(model: Model, inputs: Inputs, labels: Array) -> dict[str, Array]:
    """Split each group's lead over the other patients among the features: (groups, features).

    These are integrated gradients (Sundararajan et al. 2017) of the group's score less the mean of
    the others', from a blank patient to each real one, in the group less outside it.
    """
    k = len(model.groups)
    weights = model.required_network.rule.basis @ model.required_network.rule.weights
    leads = torch.tensor(weights - weights.mean(axis=1, keepdims=True), dtype=torch.float32)
    sides = torch.tensor(contrasts(labels, k), dtype=torch.float32)
    fills = {mod: torch.tensor(fill_of(model.encoder, mod)) for mod in inputs.modalities}
    totals = {mod: torch.zeros(k, len(fill)) for mod, fill in fills.items()}
    nodes, widths = np.polynomial.legendre.leggauss(_N_STEPS)
    most = max(1, BLOCK_VALUES // sum(map(len, fills.values())))
    blocks = as_cohort(inputs).map(torch.as_tensor).blocks(most)
    stack = model.encoder.stack.map(torch.tensor)
    for block, side in zip(blocks, sides.split(most, dim=1), strict=True):
        rises = {mod: assay.values - fills[mod] for mod, assay in block.modalities.items()}
        for node, width in zip((nodes + 1) / 2, widths / 2, strict=True):
            path = {mod: (fills[mod] + node * rise).requires_grad_() for mod, rise in rises.items()}
            assays = {
                mod: Modality(path[mod], assay.rows) for mod, assay in block.modalities.items()
            }
            with torch.enable_grad():
                embedding = model.encoder.forward(stack, Cohort(block.size, assays))
                gaps = ((embedding.mean(0) @ leads).T * side).sum(1).unbind()
            for group, gap in enumerate(gaps):
                slopes = torch.autograd.grad(gap, list(path.values()), retain_graph=True)
                for mod, slope in zip(path, slopes, strict=True):
                    totals[mod][group] += width * (slope * rises[mod]).sum(0)
    return {mod: total.double().numpy() for mod, total in totals.items()}


def importance_tables(model: Model, inputs: Inputs, labels: Array) -> dict[str, pd.DataFrame]:
    """Return each feature's and each modality's share in each group that has patients."""
    parts = attributions(model, inputs, labels)
    leads = np.sum([part.sum(axis=1) for part in parts.values()], axis=0)
    k, groups = len(model.groups), np.unique(labels)
    features, modalities = [], []
    for place, (mod, modality) in enumerate(inputs.modalities.items()):
        if not len(modality.rows):
            continue
        is_this = np.arange(len(inputs.modalities)) == place
        without, alone = (_kept(model, inputs, labels, mask) for mask in (~is_this, is_this))
        without = without[without.index.isin(alone.index)]
        effects = contrasts(labels[modality.rows], k) @ modality.values
        for group in groups:
            names = {"group": model.groups[group], "modality": mod}
            shares = parts[mod][group] / (leads[group] or np.nan)
            columns = {"feature": model.encoder.scalers[mod].features, "share": shares}
            features.append(pd.DataFrame(names | columns | {"effect": effects[group]}))
            kept = [kept[labels[kept.index] == group].mean() for kept in (without, alone)]
            modalities.append(
                names | {"share": shares.sum(), "kept_without": kept[0], "kept_alone": kept[1]}
            )
    tables = {"modalities": pd.DataFrame(modalities), "features": pd.concat(features)}
    return {name: _by_group_and_share(table, model.groups) for name, table in tables.items()}


def _kept(model: Model, inputs: Inputs, labels: Array, mask: Array) -> pd.Series:
    """Say, by position, which of the patients who have one of some assays keep their label."""
    left = only(inputs, mask)
    rows = inputs.patients.get_indexer(left.patients)
    found = model.required_network.predict(left, abstain=False)
    return pd.Series(found.probabilities.to_numpy().argmax(axis=1) == labels[rows], rows)


def _by_group_and_share(table: pd.DataFrame, groups: list[str]) -> pd.DataFrame:
    order = np.lexsort([-table["share"].to_numpy(), pd.Index(groups).get_indexer(table["group"])])
    return table.iloc[order]
