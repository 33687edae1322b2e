"""Labelling patients with a model, from normalised values. Nothing is stored."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._normalize.inputs import Inputs
from .._utils.arrays import Array
from .evidence import Weighed
from .model import Model
from .novelty import SIGNS, excess
from .views import coverage_of, fill_of, measure, only

MIN_COVERAGE = 0.3
UNLIKE = "unlike the training cohort"
TOO_LITTLE = "too little is measured"


@dataclass(frozen=True)
class Prediction:
    """What a model makes of the patients of whom enough is measured.

    Attributes
    ----------
    inputs
        Those patients, with the assays that were used.
    probabilities
        Patients by groups.
    codes
        Their embedding, corrected for what is missing.
    strangeness
        Each assay's z-scores of being unlike the training cohort: (patients, assays, signs).
    doubts
        Why a patient should get no label; missing for the others.
    """

    inputs: Inputs
    probabilities: Array
    codes: Array
    strangeness: Array
    doubts: pd.Series

    @property
    def best(self) -> Array:
        """The position of each patient's likeliest group."""
        return self.probabilities.argmax(axis=1)


def usable(model: Model, inputs: Inputs, min_coverage: float = MIN_COVERAGE) -> Inputs:
    """Drop each assay with too few features, and any that no labelled training patient had."""
    needed = np.minimum(min_coverage, model.evidence.usual_coverage)
    return only(inputs, (coverage_of(inputs) >= needed) & (model.evidence.counts > 0))


def weigh(model: Model, inputs: Inputs) -> tuple[Weighed, Array]:
    """Return the evidence on `usable` patients, and their corrected embedding."""
    codes = model.encoder.embed(inputs)
    measured = measure(model.encoder, inputs, codes, model.rule.basis)
    weighed = model.evidence.weigh(model.rule, measured)
    correction = (weighed.positions - measured.positions) @ np.linalg.pinv(model.rule.basis)
    return weighed, codes + correction


def predict(model: Model, inputs: Inputs, min_coverage: float = MIN_COVERAGE) -> Prediction:
    """Weigh each patient's assays, and say who is unlike the training cohort."""
    inputs = usable(model, inputs, min_coverage)
    weighed, codes = weigh(model, inputs)
    strangeness = np.zeros((len(codes), len(inputs.assays), len(SIGNS)))
    for place, (mod, assay) in enumerate(inputs.assays.items()):
        strangeness[assay.rows, place] = model.patterns[mod].strangeness(
            assay.values, fill_of(model.encoder, mod), assay.coverage
        )
    doubts = _doubts(inputs, strangeness, weighed.discordant)
    return Prediction(inputs, weighed.probabilities, codes, strangeness, doubts)


def _doubts(inputs: Inputs, strangeness: Array, discordant: Array) -> pd.Series:
    """Word the strongest ground for doubt, naming the assay that is most to blame."""
    texts = np.array([f"{UNLIKE}: {mod} {sign}" for mod in inputs.assays for sign in SIGNS])
    blamed = strangeness.reshape(len(strangeness), len(texts)).argmax(axis=1)
    doubts = pd.Series(texts[blamed], inputs.patients, dtype=object)
    doubts = doubts.where(excess(strangeness, inputs.present) > 1)
    several = inputs.present.sum(axis=1) > 1
    discord = np.where(several, "the assays fit no one subtype", "far from every subtype")
    return doubts.mask(doubts.isna() & discordant, np.char.add(f"{UNLIKE}: ", discord))
