"""A modality's fitted normalisation, which treats training and new patients alike."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from .._data import Matrix
from .._utils.arrays import Array, block_slices
from .batch_correction import Correction, design_matrix
from .sample_scale import SampleScale
from .settings import ScalerSettings

FITTED = ("center", "scale", "lower", "upper", "fill")


@dataclass(frozen=True)
class Scaler:
    """One modality's transform, selected features and scaling. It holds no patient's profile.

    Attributes
    ----------
    settings
        What was asked for.
    samples
        The steps that make patients comparable: library size, logarithm, quantiles.
    fitted
        A row for each selected feature, sorted by name. A value becomes
        ``clip((x - center) / scale, lower, upper)``, and a missing one ``fill``.
    correction
        What is first removed from the selected features: batches and continuous factors.
    """

    settings: ScalerSettings
    samples: SampleScale
    fitted: pd.DataFrame
    correction: Correction

    @property
    def features(self) -> pd.Index:
        """The selected features, sorted by name."""
        return self.fitted.index

    @property
    def unit_interval(self) -> bool:
        """Whether every normalised value lies between 0 and 1."""
        return bool((self.fitted["lower"] >= 0).all() and (self.fitted["upper"] <= 1).all())

    def restrict(self, features: pd.Index) -> Self:
        """Keep those of the selected features that are among `features`."""
        kept = np.flatnonzero(self.features.isin(features))
        return replace(self, fitted=self.fitted.iloc[kept], correction=self.correction.take(kept))

    def transform(
        self, values: Matrix, covariates: pd.DataFrame | None = None, sizes: Array | None = None
    ) -> Array:
        """Normalise a modality's patients, with NaN where a selected feature is not measured.

        `sizes` are ``samples.relative_sizes(values)``, where the caller has them already.
        """
        positions = values.features.get_indexer(self.features)
        found = np.flatnonzero(positions >= 0)
        scaled = np.full((len(values.patients), len(positions)), np.nan, np.float32)
        if not len(found):
            return scaled
        center, scale, lower, upper, _ = self.fitted.to_numpy(np.float32)[found].T.copy()
        correction = self.correction.take(found)
        if is_corrected := len(correction.terms) > 0:
            known = pd.DataFrame() if covariates is None else covariates
            design = design_matrix(correction.terms, known, values.patients)
        read = self.samples.reader(values, sizes)
        targets = slice(None) if len(found) == len(positions) else found
        for rows in block_slices(len(scaled), len(found)):
            block = read(positions[found], rows)
            if is_corrected:
                correction.apply(
                    block, correction.complete(block, design[rows], scale, len(positions))
                )
            block -= center
            block /= scale
            scaled[rows, targets] = np.clip(block, lower, upper, out=block)
        return scaled

    def state(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """Return JSON-able metadata and arrays, from which `from_state` rebuilds the scaler."""
        correction = self.correction
        metadata = {
            "settings": asdict(self.settings),
            "features": self.features.tolist(),
            "reference_features": self.samples.reference.index.tolist(),
            "terms": correction.terms[["column", "level"]].to_numpy().tolist(),
        }
        arrays = {name: self.fitted[name].to_numpy() for name in FITTED} | {
            "reference": self.samples.reference.to_numpy(),
            "quantiles": self.samples.quantiles,
            "origins": correction.terms[["origin", "reach"]].fillna(0).to_numpy(np.float64),
            "shifts": correction.shifts,
            "spreads": correction.spreads,
            "mean": correction.mean,
        }
        return metadata, {name: np.ascontiguousarray(array) for name, array in arrays.items()}

    @classmethod
    def from_state(cls, metadata: Mapping[str, Any], arrays: Mapping[str, Array]) -> Self:
        """Rebuild a scaler from its `state`, of any format."""
        settings = ScalerSettings(**metadata["settings"])
        features, reference_features = (
            pd.Index(metadata[name], dtype=object) for name in ("features", "reference_features")
        )
        if "terms" in metadata:
            terms = pd.DataFrame(metadata["terms"], columns=["column", "level"])
            is_factor = (terms["level"] == "").to_numpy()[:, None]
            terms[["origin", "reach"]] = np.where(is_factor, arrays["origins"], np.nan)
            correction = Correction(terms, arrays["shifts"], arrays["spreads"], arrays["mean"])
        else:
            correction = Correction.of_offsets(
                settings.batch, metadata["batches"], arrays["batch_offsets"]
            )
        reference = pd.Series(arrays["reference"], index=reference_features)
        return cls(
            settings,
            SampleScale(settings, reference, arrays["quantiles"]),
            pd.DataFrame({name: arrays[name] for name in FITTED}, index=features),
            correction,
        )
