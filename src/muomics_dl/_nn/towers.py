"""The towers' first layers in closed form, at the principal axes of their weighted features."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from .._utils.arrays import Array
from .features import Standardized, feature_weights, neighbour_weights, standardized
from .modality_weights import LEAST_WEIGHT, agreement_weights
from .neighbours import neighbour_means
from .principal import principal_axes
from .settings import NetworkSettings
from .stack import Cohort, Layer, Modality, Stack, evenly
from .threads import by_modality

_MOST_PATIENTS = 16384  # more would hardly move the axes


def _projection(values: Array, weights: Array, settings: NetworkSettings) -> Array:
    """Map standardised values to principal scores with each sd raised to a power: (axes, features).

    The scores' variances add up to `n_axes`, however many axes the patients can support.
    """
    axes = principal_axes(values * weights, min(settings.n_axes, max(2, len(values) // 4)))
    spread = axes.sd**settings.axis_power
    spread *= settings.n_axes**0.5 / np.linalg.norm(spread)
    return axes.directions * (spread / axes.sd)[:, None] * weights


def _layer(values: Array, features: Standardized, projection: Array, size: int) -> Layer:
    """Build the layer of a projection. Its decoder is the regression of the values on the units."""
    scores, mean = features.values @ projection.T, values.mean(0)
    spread = scores.std(0)[:, None]
    decoder = scores.T @ (values - mean) / (len(values) * spread**2)
    weight, decoder, spread = (
        np.pad(rows, ((0, size - len(rows)), (0, 0)))[None]
        for rows in (projection * features.scale, decoder, spread)
    )
    return Layer(
        weight=weight,
        hidden_bias=-(weight @ features.centre)[None],
        visible_bias=mean[None, None],
        hidden="linear",
        visible="linear",
        decoder=decoder,
        spread=spread.mT,
        pivot=None if features.pivot is None else features.pivot[None, None],
    )


def _projections(
    cohort: Cohort,
    features: Mapping[str, Standardized],
    weights: Mapping[str, Array],
    settings: NetworkSettings,
) -> dict[str, Array]:
    """Return each modality's projection, with a variance in proportion to the modality's weight."""
    found = by_modality(
        lambda mod: _projection(features[mod].values, weights[mod], settings), features, cohort.size
    )
    if not settings.weigh_modalities or len(found) == 1:
        return found
    scores = {
        mod: Modality(features[mod].values @ projection.T, cohort.modalities[mod].rows)
        for mod, projection in found.items()
    }
    structure = {mod: max(cohort.weights.get(mod, 1), LEAST_WEIGHT) for mod in found}
    shares = agreement_weights(scores, structure) * [*structure.values()]
    return {
        x: found[x] * float(share) ** 0.5
        for x, share in zip(found, shares / shares.max(), strict=True)
    }


def _thinned(cohort: Cohort) -> Cohort:
    """Keep the same evenly spaced patients in each modality, and all of a scarce one's."""
    modalities, step = {}, evenly(cohort.size, _MOST_PATIENTS)
    for mod, (values, rows) in cohort.modalities.items():
        kept = rows % step == 0
        is_thinned = len(rows) > _MOST_PATIENTS and kept.sum() > _MOST_PATIENTS // 4
        modalities[mod] = (
            Modality(values[kept], rows[kept]) if is_thinned else Modality(values, rows)
        )
    return cohort._replace(modalities=modalities)


def _self_reliance(cohort: Cohort, mod: str) -> float:
    """Say how far a modality must vouch for its features itself: 1 alone, 0 beside a full other.

    What one modality alone shows may be a batch or a detection limit, so the others come first.
    """
    return max(0.0, 1 - sum(cohort.weights.get(x, 1) for x in cohort.modalities if x != mod))


def _reweighted(
    mod: str, cohort: Cohort, standard: Array, tops: Mapping[str, Array], n_neighbours: int
) -> Array:
    """Weigh a modality's features by how well neighbours in the towers' tops agree in them."""
    rows = cohort.modalities[mod].rows
    guides = np.hstack(
        [x * _self_reliance(cohort, mod) if name == mod else x for name, x in tops.items()]
    )
    placed = guides[rows].any(1)  # a patient with no other modality has no neighbours there
    if placed.sum() <= n_neighbours:
        return np.ones(1, standard.dtype)
    means = neighbour_means(guides, {mod: rows[placed]}, n_neighbours)[mod]
    return neighbour_weights(standard[placed], means @ standard[placed])


def closed_form_towers(cohort: Cohort, settings: NetworkSettings) -> Stack:
    """Set each modality's first layer.

    The axes are placed twice: the first ones say who is whose neighbour, and the features in which
    neighbours agree count for more in the second.
    """
    cohort = _thinned(cohort)
    values = {mod: modality.values for mod, modality in cohort.modalities.items()}
    each = partial(by_modality, mods=values, n_patients=cohort.size)
    features = each(lambda mod: standardized(values[mod], squash=settings.squash))

    def first_weights(mod: str) -> Array:
        power = settings.bimodality_power * _self_reliance(cohort, mod)
        powers = replace(settings, bimodality_power=power)
        return feature_weights(values[mod], features[mod], cohort.variability[mod], powers)

    weights = each(first_weights)
    projections = _projections(cohort, features, weights, settings)
    if settings.n_neighbours:
        tops = {mod: np.zeros((cohort.size, len(x)), x.dtype) for mod, x in projections.items()}
        for mod, projection in projections.items():
            tops[mod][cohort.modalities[mod].rows] = features[mod].values @ projection.T
        factors = each(
            lambda x: _reweighted(x, cohort, features[x].values, tops, settings.n_neighbours)
        )
        weights = {mod: weights[mod] * factors[mod] for mod in weights}
        projections = _projections(cohort, features, weights, settings)
    towers = each(lambda x: [_layer(values[x], features[x], projections[x], settings.n_axes)])
    return Stack(towers, [], {mod: np.zeros_like(x[0].hidden_bias) for mod, x in towers.items()})
