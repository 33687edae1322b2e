"""Choosing each patient's route: the network on the training scale, a signature off it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .. import _data
from .._normalize.inputs import Inputs, ModalityInputs, normalized_inputs
from .._utils.arrays import Array
from .._utils.errors import examples
from .._utils.progress import log
from .network import NetworkClassifier
from .prediction import NETWORK, TOO_LITTLE, UNLIKE, Prediction, PredictionSettings, RoutePrediction
from .signature.signature import Signature
from .views import only

# The distance from the training scale at which an assay goes to its signature, or is left out.
_NEAR, _FAR = 0.85, 1.15


@dataclass(frozen=True)
class CohortPrediction(Prediction):
    """What a model makes of a cohort.

    Attributes
    ----------
    routes
        The route by which each patient's probabilities came.
    by_route
        What each route made of the patients whom it was given.
    read
        The cohort as each route would read it, whichever route the patients took.
    coverage
        For each of the model's assays, the features found and the patients used.
    sources
        The values that were read.
    """

    routes: pd.Series
    by_route: dict[str, RoutePrediction]
    read: dict[str, Inputs]
    coverage: pd.DataFrame
    sources: _data.Sources


def route_name(mod: str) -> str:
    """Name the route through an assay's signature."""
    return f"{mod} signature"


def network_inputs(data: _data.Data, network: NetworkClassifier, mods: list[str]) -> Inputs:
    """Normalise some of the network's assays, and give its others no patients."""
    scalers = network.encoder.scalers
    read = normalized_inputs(data, {mod: scalers[mod] for mod in mods if mod in scalers})
    absent = {
        mod: ModalityInputs(
            np.empty(0, int), np.empty((0, len(x.features)), np.float32), np.empty(0)
        )
        for mod, x in sorted(scalers.items())
    }
    return Inputs(read.patients, absent | read.modalities)


def predict_by_routes(
    normalized: Inputs | None,
    ranked: Mapping[str, Inputs],
    network: NetworkClassifier | None,
    signatures: Mapping[str, Signature],
    settings: PredictionSettings,
) -> tuple[dict[str, RoutePrediction], pd.Series]:
    """Send each assay of each patient down its route; also say why any has none."""
    unusable = []  # a patient's last entry is the one that is reported
    failed, foreign = {}, {}
    for mod, inputs in ranked.items():
        scores, profile = inputs.modalities[mod].values, signatures[mod].profile
        enough = _has_enough(signatures[mod], inputs, settings)
        failed[mod] = inputs.patients[profile.has_failed(scores) & enough]
        foreign[mod] = inputs.patients[profile.on_other_platform(scores) & enough]
        too_few = f"{TOO_LITTLE}: {mod} has under {signatures[mod].least_markers(settings)} markers"
        unusable.append(pd.Series(too_few, inputs.patients))

    by_route, on_network = {}, {}
    if network is not None and normalized is not None:
        patients, usable = normalized.patients, network.is_covered(normalized, settings)
        too_few = f"{TOO_LITTLE}: no assay has {settings.coverage_for_network:.0%} of its features"
        unusable.append(pd.Series(too_few, patients))
        limits = [_NEAR if mod in ranked else _FAR for mod in normalized.modalities]
        off_scale = usable & (network.scale_distances(normalized) > limits)
        for place, mod in enumerate(normalized.modalities):
            if mod in ranked:
                usable[:, place] &= ~patients.isin(failed[mod].union(foreign[mod]))
            elif not settings.abstain:  # with no signature, the network is the only route
                off_scale[:, place] = False
            reason = f"{UNLIKE}: {mod} values are on another scale"
            unusable.append(pd.Series(reason, patients[off_scale[:, place]]))
            usable[:, place] &= ~off_scale[:, place]
            on_network[mod] = patients[usable[:, place]]
        by_route[NETWORK] = network.predict(only(normalized, usable), abstain=settings.abstain)

    for mod, inputs in ranked.items():
        taken = inputs.patients.isin(failed[mod].union(on_network.get(mod, [])))
        rest = inputs.restrict(_has_enough(signatures[mod], inputs, settings) & ~taken)
        if settings.abstain:
            signatures[mod].check_direction(rest)
        by_route[route_name(mod)] = signatures[mod].predict(rest, abstain=settings.abstain)
        if len(failed[mod]):
            log.warning("%s has failed, and is left out, for %s.", mod, examples(failed[mod]))
        unusable.append(pd.Series(f"failed: {mod} values are nearly all the same", failed[mod]))
    reasons = pd.concat([x.astype(object) for x in unusable])
    return by_route, reasons[~reasons.index.duplicated(keep="last")]


def _has_enough(signature: Signature, inputs: Inputs, settings: PredictionSettings) -> Array:
    counts = inputs.modalities[signature.mod].coverage * len(signature.markers)
    return counts.round() >= signature.least_markers(settings)


def combined(
    by_route: Mapping[str, RoutePrediction], unusable: pd.Series, min_confidence: float
) -> tuple[pd.DataFrame, pd.Series, pd.Series]:
    """Return the probabilities, reasons and routes. The surest route stands, and any may object.

    But where the network accepts several assays, one more that its signature doubts is left out.
    """
    routes: dict[str, Prediction] = dict(by_route)
    if network := by_route.get(NETWORK):
        several = network.inputs.patients[network.inputs.present.sum(axis=1) > 1]
        for name in routes.keys() - {NETWORK}:
            found = routes[name]
            overruled = found.reasons.index.intersection(several.difference(network.reasons.index))
            routes[name] = Prediction(
                found.probabilities.drop(overruled), found.reasons.drop(overruled)
            )
    weighed = pd.concat({name: x.probabilities for name, x in routes.items()})
    weighed = weighed.iloc[np.argsort(-weighed.to_numpy().max(axis=1), kind="stable")]
    weighed = weighed[~weighed.index.get_level_values(1).duplicated()].sort_index(level=1)
    probabilities = weighed.droplevel(0)
    taken = pd.Series(weighed.index.get_level_values(0), probabilities.index, dtype=object)
    unsure = probabilities.index[probabilities.max(axis=1) < min_confidence]
    uncertain = f"uncertain: no subtype has a probability of {min_confidence:g}"
    reasons = pd.concat(
        [
            *(x.reasons for x in routes.values()),
            pd.Series(uncertain, unsure, dtype=object),
            unusable.drop(probabilities.index),
        ]
    )
    return probabilities, reasons[~reasons.index.duplicated()], taken
