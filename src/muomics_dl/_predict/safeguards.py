"""What a classifier keeps, beside its novelty detectors, to avoid a confident wrong label."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from .._encode.encoder import Encoder
from .._nn.state import under
from .._normalize.inputs import Inputs
from .._utils.arrays import Array
from .copy_number import CopyNumberProfiles, fit_copy_number_profiles
from .novelty import MOST_PATIENTS, SIGNS, NoveltyDetector, fit_novelty_detector
from .rule import SMALLEST_MEAN
from .scale import fit_scale_limits
from .views import fill_of

_PATTERN_LIMIT = 1.9
_LEAST_PROFILED = 10
_RARE = 0.1  # a larger group shapes the detectors' axes by itself


@dataclass(frozen=True)
class Safeguards:
    """Limits for each assay.

    Attributes
    ----------
    scale_limits
        How far its level, spread and tilt may go on the training scale.
    usual_novelty
        The novelty scores that are no ground for doubt in a rare group: (groups, signs).
    copy_number
        The groups' profiles in an assay of that kind, for patients who have no other.
    pattern_limit
        See `novelty.is_novel`.
    """

    scale_limits: dict[str, Array]
    usual_novelty: dict[str, Array]
    copy_number: dict[str, CopyNumberProfiles]
    pattern_limit: Array

    def arrays(self, mods: list[str]) -> dict[str, Array]:
        """Name the arrays by each assay's place among `mods`."""
        arrays = {"pattern_limit": self.pattern_limit}
        arrays |= {f"scale.{mods.index(mod)}": x for mod, x in self.scale_limits.items()}
        arrays |= {f"novelty.{mods.index(mod)}": x for mod, x in self.usual_novelty.items()}
        for mod, profiles in self.copy_number.items():
            arrays |= {f"copy_number.{mods.index(mod)}.{n}": x for n, x in vars(profiles).items()}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], mods: list[str]) -> Self:
        """Undo `arrays`."""
        profiles = {mod: under(f"copy_number.{place}.", arrays) for place, mod in enumerate(mods)}
        return cls(
            by_modality("scale.", arrays, mods),
            by_modality("novelty.", arrays, mods),
            {mod: CopyNumberProfiles(**found) for mod, found in profiles.items() if found},
            arrays.get("pattern_limit", np.array([np.inf])),
        )


def by_modality(prefix: str, arrays: Mapping[str, Array], mods: list[str]) -> dict[str, Array]:
    """Read the arrays that are named by a prefix and an assay's place among `mods`."""
    return {mods[int(place)]: values for place, values in under(prefix, arrays).items()}


def fit_detectors(
    encoder: Encoder, inputs: Inputs, labels: Array, k: int, rng: np.random.Generator
) -> tuple[dict[str, NoveltyDetector], Safeguards]:
    """Learn what each assay looks like, from patients with and without a label (-1)."""
    detectors, safeguards = {}, Safeguards({}, {}, {}, np.array([_PATTERN_LIMIT]))
    for mod, modality in inputs.modalities.items():
        picked, scaler = rng.permutation(len(modality.rows))[:MOST_PATIENTS], encoder.scalers[mod]
        values, coverage = modality.values[picked], modality.coverage[picked]
        deviations, theirs = values - fill_of(encoder, mod), labels[modality.rows[picked]]
        detectors[mod], scores = fit_novelty_detector(deviations, coverage, rng)
        if len(picked):
            safeguards.scale_limits[mod] = fit_scale_limits(deviations, coverage, scaler, theirs)
        usual = safeguards.usual_novelty[mod] = np.zeros((k, len(SIGNS)))
        for group in range(k):
            if SMALLEST_MEAN <= (theirs == group).sum() < _RARE * len(theirs):
                usual[group] = np.median(scores[theirs == group], axis=0).clip(min=0)
        is_profiled = scaler.settings.kind == "copy_number" and len(inputs.modalities) > 1
        if is_profiled and (known := theirs >= 0).sum() >= _LEAST_PROFILED:
            profiles = fit_copy_number_profiles(values[known], theirs[known], k, scaler)
            safeguards.copy_number[mod] = profiles
    return detectors, safeguards
