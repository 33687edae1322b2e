"""From a trained stack to the embedding."""

from dataclasses import dataclass

import numpy as np

from .._utils.arrays import Array
from .principal import principal_axes
from .stack import Cohort, Stack, Values, encode, library

_MOST_PATIENTS = 8192  # enough to place a dozen axes


def _views(stack: Stack, tops: Values, present: Array) -> Values:
    """Return what each member makes of the towers' tops, given who has which modality.

    Where the towers are common to all members, so is the meaning of their reconstructed tops.
    """
    if not _towers_are_common(stack):
        return encode(stack.joint, tops)
    restored = stack.denoised(tops)
    if not stack.joint or present.all():
        return restored
    # An absent modality pulls a patient to the centre. So it is predicted from the others, scaled
    # up for their being fewer, and the patient is read again as if complete.
    xp, weights = library(tops), np.array(stack.weights)
    share = (present @ weights / weights.sum()).clip(min=1 / len(weights))[:, None]
    predicted = restored / xp.asarray(share, dtype=tops.dtype)
    return stack.denoised(xp.where(xp.asarray(present.repeat(stack.widths, 1)), tops, predicted))


def _towers_are_common(stack: Stack) -> bool:
    return all(tower[-1].fixed for tower in stack.towers.values())


@dataclass
class Readout:
    """A linear map from each member's view to the embedding, which is their mean."""

    centre: Array
    axes: Array

    def by_member(self, stack: Stack, tops: Values, present: Array) -> Values:
        """Return each member's embedding, (members, patients, components)."""
        views = _views(stack, tops, present)
        centre, axes = (library(views).asarray(x, dtype=views.dtype) for x in vars(self).values())
        return (views - centre) @ axes


def fit_readout(stack: Stack, cohort: Cohort, n_components: int) -> Readout:
    """Find the leading principal axes of the members' pooled views.

    Distances along them do not depend on how one network laid out its hidden units.
    """
    sample = cohort.sample(_MOST_PATIENTS)
    views = _views(stack, stack.tower_tops(sample), sample.present([*stack.towers]))
    if _towers_are_common(stack):
        centre, directions, _ = principal_axes(views.mean(0), n_components)
        return Readout(centre[None, None], directions.T[None])
    centre = views.mean(1, keepdims=True)
    centred = (views - centre).astype(np.float64)
    pooled = np.hstack(tuple(centred)) / len(views) ** 0.5
    scores = pooled @ principal_axes(pooled, n_components).directions.T
    # Each member estimates the pooled scores from its top layer.
    return Readout(centre, (np.linalg.pinv(centred, rtol=1e-4) @ scores).astype(views.dtype))
