"""From a trained stack to the embedding."""

from dataclasses import dataclass

import torch
from torch import Tensor

from .principal import principal_axes
from .stack import Cohort, Stack, decode, encode

_MOST_PATIENTS = 8192  # enough to place a dozen axes


def _views(stack: Stack, cohort: Cohort) -> Tensor:
    """Return what each member makes of the patients.

    Where the towers are common to all members, so is the meaning of their reconstructed codes.
    """
    if not _towers_are_common(stack):
        return stack.top(cohort)
    codes = stack.tower_codes(cohort)
    restored = _denoised(stack, codes)
    present = codes.new_zeros(cohort.size, len(stack.towers))
    for place, name in enumerate(stack.towers):
        if name in cohort.assays:
            present[cohort.assays[name].rows, place] = 1
    if not stack.joint or present.all():
        return restored
    # An absent assay pulls a patient to the centre. So it is predicted from the others, scaled up
    # for their being fewer, and the patient is read again as if complete.
    predicted = restored / present.mean(1, keepdim=True).clamp(min=1 / len(stack.towers))
    widths = torch.tensor([code.shape[2] for code in stack.split(codes).values()])
    is_measured = present.bool().repeat_interleave(widths.to(codes.device), dim=1)
    return _denoised(stack, torch.where(is_measured, codes, predicted))


def _denoised(stack: Stack, codes: Tensor) -> Tensor:
    return decode(stack.joint, encode(stack.joint, codes))


def _towers_are_common(stack: Stack) -> bool:
    return all(tower[-1].fixed for tower in stack.towers.values())


@dataclass
class Readout:
    """A linear map from each member's view to the embedding, which is their mean."""

    centre: Tensor
    axes: Tensor

    def by_member(self, stack: Stack, cohort: Cohort) -> Tensor:
        """Return each member's own embedding, (members, patients, components)."""
        views = _views(stack, cohort)
        return (views - self.centre.to(views)) @ self.axes.to(views)


def fit_readout(stack: Stack, cohort: Cohort, n_components: int) -> Readout:
    """Find the leading principal axes of the members' pooled views.

    Distances along them do not depend on how one network laid out its code.
    """
    like = stack.layers[0].weight
    views = _views(stack, cohort.sample(_MOST_PATIENTS).to(like.device, like.dtype))
    if _towers_are_common(stack):
        centre, directions, _ = principal_axes(views.mean(0), n_components)
        return Readout(centre[None, None], directions.mT[None])
    centre = views.mean(1, keepdim=True)
    centred = (views - centre).double()
    pooled = torch.cat(tuple(centred), 1) / len(views) ** 0.5
    scores = pooled @ principal_axes(pooled, n_components).directions.mT
    # Each member estimates the pooled scores from its own code.
    return Readout(centre, (torch.linalg.pinv(centred, rtol=1e-4) @ scores).to(views))
