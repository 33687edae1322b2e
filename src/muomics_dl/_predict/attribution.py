"""What sets each group apart, in the model's own eyes."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch

from .._encode.encoder import as_cohort
from .._nn.stack import Cohort, activate, encode, side_by_side
from .._normalize.inputs import Inputs
from .._utils.arrays import Array, block_slices
from .._utils.errors import NothingToCompareError
from .contrasts import contrasts
from .network import NetworkClassifier
from .views import coverage_of, embed, origin, views_of

_N_STEPS = 6


def attributions(network: NetworkClassifier, inputs: Inputs, labels: Array) -> dict[str, Array]:
    """Split each group's lead over the other patients among the features: (groups, features).

    These are integrated gradients (Sundararajan et al. 2017) of the group's score less the mean of
    the others', from a blank patient to each real one, in the group less outside it. The path is
    straight in what the first layers read, so those layers are applied only once.
    """
    k, stack = len(network.rule.bias), network.encoder.stack
    sides, places = contrasts(labels, k).astype(np.float32), np.arange(len(labels))
    firsts = {mod: stack.towers[mod][0] for mod in inputs.modalities}
    blanks = {mod: layer.squashed(network.centre(mod)[None, None]) for mod, layer in firsts.items()}
    starts = {mod: blanks[mod] @ x.weight.mT + x.hidden_bias for mod, x in firsts.items()}
    totals = {mod: np.zeros((k, x.weight.shape[2])) for mod, x in firsts.items()}
    width = _N_STEPS * stack.n_members * sum(layer.size for layer in firsts.values())
    for rows in block_slices(len(labels), width):
        block = inputs.restrict((places >= rows.start) & (places < rows.stop))
        rises = {
            mod: (firsts[mod].squashed(x.values[None]) - blanks[mod])[0]
            for mod, x in block.modalities.items()
        }
        shifts = {mod: rise @ firsts[mod].weight.mT for mod, rise in rises.items()}
        for mod, slopes in _mean_slopes(network, block, starts, shifts, sides[:, rows]).items():
            for group, slope in enumerate(slopes):
                totals[mod][group] += (slope.mT @ rises[mod] * firsts[mod].weight).sum(axis=(0, 1))
    leads = network.rule.weights - network.rule.weights.mean(axis=1, keepdims=True)
    for mod, shortcut in network.shortcuts.items():
        modality = inputs.modalities[mod]
        effects = sides[:, modality.rows] @ (modality.values - network.centre(mod))
        totals[mod] += effects * (shortcut @ leads).T
    return totals


def _mean_slopes(
    network: NetworkClassifier,
    inputs: Inputs,
    starts: dict[str, Array],
    shifts: dict[str, Array],
    sides: Array,
) -> dict[str, Array]:
    """Average, along the path, the slope of each group's lead in the first layers' inputs.

    Those go from `starts` by `shifts`. Each result is (groups, members, patients, units).
    """
    encoder, rule = network.encoder, network.rule
    stack = encoder.stack.map(lambda x: torch.from_numpy(np.require(x, requirements="W")))
    weights = rule.basis @ rule.weights
    leads = torch.tensor(weights - weights.mean(axis=1, keepdims=True), dtype=torch.float32)
    absent = stack.tower_tops(Cohort(len(inputs.patients), {})).split(stack.widths, dim=2)
    slopes = {mod: np.zeros((len(sides), *x.shape), np.float32) for mod, x in shifts.items()}
    nodes, widths = np.polynomial.legendre.leggauss(_N_STEPS)
    for node, width in zip((nodes + 1) / 2, widths / 2, strict=True):
        path = {
            mod: torch.from_numpy(starts[mod] + float(node) * shift).requires_grad_()
            for mod, shift in shifts.items()
        }
        with torch.enable_grad():
            parts = []
            for (mod, (first, *rest)), stand_in in zip(stack.towers.items(), absent, strict=True):
                top = encode(rest, activate(first.hidden, path[mod].clone()))
                rows = torch.tensor(inputs.modalities[mod].rows)
                parts.append(stand_in.index_copy(1, rows, top.expand(len(stand_in), -1, -1)))
            tops = side_by_side(parts)
            embedding = encoder.from_tops(stack, tops, inputs.present).mean(0)
            gaps = ((embedding @ leads).T * torch.from_numpy(sides)).sum(1).unbind()
        for group, gap in enumerate(gaps):
            found = torch.autograd.grad(gap, list(path.values()), retain_graph=True)
            for mod, slope in zip(path, found, strict=True):
                slopes[mod][group] += float(width) * slope.numpy()
    return slopes


def importance_tables(
    network: NetworkClassifier, groups: Sequence[str], inputs: Inputs
) -> dict[str, pd.DataFrame]:
    """Return each feature's and each modality's share in each group that the network finds."""
    encoder, basis, coverage = network.encoder, network.rule.basis, coverage_of(inputs)
    tops = encoder.stack.tower_tops(as_cohort(inputs))
    views, start = (
        views_of(encoder, tops, inputs.present, basis),
        origin(encoder, tops.dtype, basis),
    )
    direct = network.direct_views(inputs)

    def labels_given(coverage: Array) -> pd.Series:
        """Label, by position, those who have an assay when only so much is measured."""
        rows = np.flatnonzero(coverage.any(axis=1))
        has = coverage[rows] > 0
        positions = start + (views[rows] * has[:, :, None]).sum(axis=1)  # exact for one assay
        # Any other position is read only where its combination of assays is common.
        needed = network.distribution.is_common(has) & (has.sum(axis=1) > 1)
        positions[needed] = embed(encoder, tops[:, rows[needed]], has[needed]) @ basis
        positions += (direct[rows] * has[:, :, None]).sum(axis=1)
        weighed = network.distribution.weigh(
            network.rule, positions, (views + direct)[rows], coverage[rows]
        )
        return pd.Series(weighed[0].argmax(axis=1), rows)

    def kept(coverage: Array) -> pd.Series:
        found = labels_given(coverage)
        return (found == labels[found.index]).groupby(labels[found.index]).mean()

    labels = labels_given(coverage).to_numpy()
    if len(set(labels)) < 2:
        raise NothingToCompareError(
            "There is nothing to compare: the model gives all of these patients one label."
        )
    parts = attributions(network, inputs, labels)
    leads = np.sum([part.sum(axis=1) for part in parts.values()], axis=0)
    features, modalities = [], []
    for place, (mod, modality) in enumerate(inputs.modalities.items()):
        if not len(rows := modality.rows):
            continue
        is_this = np.arange(len(inputs.modalities)) == place
        theirs = coverage * inputs.present[:, [place]]
        shown = {"kept_without": kept(theirs * ~is_this), "kept_alone": kept(theirs * is_this)}
        effects = contrasts(labels[rows], len(groups)).astype(np.float32) @ modality.values
        for group in np.unique(labels):
            names = {"group": groups[group], "modality": mod}
            shares = parts[mod][group] / (leads[group] or np.nan)
            columns = {"feature": network.features(mod), "share": shares, "effect": effects[group]}
            features.append(pd.DataFrame(names | columns))
            modalities.append(
                names
                | {"share": shares.sum()}
                | {x: y.get(group, np.nan) for x, y in shown.items()}
            )
    tables = {"modalities": pd.DataFrame(modalities), "features": pd.concat(features)}
    return {name: _by_group_and_share(table, groups) for name, table in tables.items()}


def _by_group_and_share(table: pd.DataFrame, groups: Sequence[str]) -> pd.DataFrame:
    order = np.lexsort([-table["share"].to_numpy(), pd.Index(groups).get_indexer(table["group"])])
    return table.iloc[order]
