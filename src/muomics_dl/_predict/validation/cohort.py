"""A cohort as a model labels it, and the measurements that a validation makes on it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from ... import _data
from ..._normalize.inputs import Inputs
from ..._normalize.screening import counted_once
from ..._utils.arguments import Names
from ..model import Model
from ..prediction import NETWORK, PredictionSettings
from ..routing import CohortPrediction
from .markers import marker_effects
from .recurrence import cluster_recurrence


@dataclass(frozen=True)
class LabelledCohort:
    """A prediction, with its `labels` and `reasons` for one sample of each patient."""

    data: _data.Data
    model: Model
    prediction: CohortPrediction
    labels: pd.Series
    reasons: pd.Series
    n_weighed: int

    @classmethod
    def of(
        cls,
        data: _data.Data,
        model: Model,
        settings: PredictionSettings,
        *,
        mods: Names | None = None,
        feature_map: Mapping[str, str] | None = None,
    ) -> Self:
        """Label a cohort."""
        prediction = model.predict(data, settings, mods=mods, feature_map=feature_map)
        weighed = prediction.probabilities.index
        further = weighed.difference(counted_once(data, weighed))
        labels, reasons = (
            x.drop(further, errors="ignore") for x in (prediction.labels, prediction.reasons)
        )
        return cls(data, model, prediction, labels, reasons, len(weighed) - len(further))

    def coverage(self) -> pd.DataFrame:
        """Add to the coverage how far the features' means moved and how widely they spread."""
        network, normalized, rows = self.model.network, self.prediction.read.get(NETWORK), []
        if network is None or normalized is None:
            return self.prediction.coverage.assign(shift=np.nan, spread=np.nan)
        for mod, modality in normalized.modalities.items():
            deviations = (modality.values - network.centre(mod)) / network.detectors[mod].scale
            counts = np.count_nonzero(deviations, axis=0)
            means, squares = (
                values.sum(axis=0, dtype=np.float64)[counts > 0] / counts[counts > 0]
                for values in (deviations, np.square(deviations))
            )
            rows.append(pd.DataFrame({"shift": means**2, "spread": squares - means**2}).mean())
        return self.prediction.coverage.join(pd.DataFrame(rows).clip(lower=0) ** 0.5)

    def shares(self) -> pd.DataFrame:
        """Count the subtypes, with Jeffreys' 95% intervals."""
        sizes, total = self.labels.value_counts(sort=False).to_numpy(), len(self.labels) or np.nan
        lower, upper = betaincinv(sizes + 0.5, total - sizes + 0.5, [[0.025], [0.975]])
        return self.model.group_table.assign(
            n_patients=sizes,
            share=sizes / total,
            lower=np.minimum(lower, sizes / total),
            upper=np.maximum(upper, sizes / total),
            **dict.fromkeys(["igp", "igp_null", "p_value", "fdr"], np.nan),
        )

    def clusters(self, abstain: bool, n_null: int, rng: np.random.Generator) -> pd.DataFrame:
        """Test the groups among the patients who took the commonest route."""
        route, patients = self._commonest_route()
        inputs = _among(self.prediction.by_route[route].inputs, patients)
        return cluster_recurrence(
            self.model.routes[route], inputs, abstain=abstain, n_null=n_null, rng=rng
        )

    def markers(self, reference: Self, n_markers: int) -> dict[str, pd.DataFrame]:
        """Follow the reference's markers in the patients who took the commonest route."""
        route, patients = self._commonest_route()
        new = _among(self.prediction.by_route[route].inputs, patients)
        lacking = _among(new, patients[:0])
        old = _among(reference.prediction.read.get(route, lacking), reference.labels.index)
        labels = reference.labels[old.patients].cat.codes.to_numpy()
        return marker_effects(
            self.model.routes[route], self.model.groups, old, labels, new, n_markers
        )

    def _commonest_route(self) -> tuple[str, pd.Index]:
        """Name it, with the labelled patients whom it weighed, though another may be surer."""
        route = self.prediction.routes[self.labels.index].mode()[0]
        weighed = self.prediction.by_route[route].probabilities.index
        return route, self.labels.index.intersection(weighed)


def _among(inputs: Inputs, patients: pd.Index) -> Inputs:
    return inputs.restrict(inputs.patients.isin(patients))
