"""A modality's fitted normalisation, which treats training and new patients alike."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from .._data import Matrix
from .._utils.arrays import Array, block_slices
from .sample_scale import Reader, SampleScale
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
    batch_offsets
        What is first subtracted for each known batch: batches by selected features.
    """

    settings: ScalerSettings
    samples: SampleScale
    fitted: pd.DataFrame
    batch_offsets: pd.DataFrame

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
        kept = self.features[self.features.isin(features)]
        return replace(self, fitted=self.fitted.loc[kept], batch_offsets=self.batch_offsets[kept])

    def transform(
        self, values: Matrix, batches: pd.Series | None = None, read: Reader | None = None
    ) -> Array:
        """Normalise a modality's patients, with NaN where a selected feature is not measured.

        `read` is ``samples.reader(values)``, where the caller has it already.
        """
        positions = values.features.get_indexer(self.features)
        found = np.flatnonzero(positions >= 0)
        scaled = np.full((len(values.patients), len(positions)), np.nan, np.float32)
        if not len(found):
            return scaled
        center, scale, lower, upper, _ = self.fitted.to_numpy(np.float32)[found].T.copy()
        # The last row, of zeros, serves patients whose batch is unknown.
        offsets = np.vstack([self.batch_offsets.to_numpy(np.float32)[:, found], 0 * center])
        codes = batch_codes(self.batch_offsets.index, batches, values.patients)
        read = read or self.samples.reader(values)
        targets = slice(None) if len(found) == len(positions) else found
        for rows in block_slices(len(scaled), len(found)):
            block = read(positions[found], rows)
            block -= center + offsets[codes[rows]] if len(offsets) > 1 else center
            block /= scale
            scaled[rows, targets] = np.clip(block, lower, upper, out=block)
        return scaled

    def state(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """Return JSON-able metadata and arrays, from which `from_state` rebuilds the scaler."""
        metadata = {
            "settings": asdict(self.settings),
            "features": self.features.tolist(),
            "reference_features": self.samples.reference.index.tolist(),
            "batches": self.batch_offsets.index.tolist(),
        }
        arrays = {name: self.fitted[name].to_numpy() for name in FITTED}
        arrays["reference"] = self.samples.reference.to_numpy()
        arrays["quantiles"] = self.samples.quantiles
        arrays["batch_offsets"] = self.batch_offsets.to_numpy(np.float32)
        return metadata, {name: np.ascontiguousarray(array) for name, array in arrays.items()}

    @classmethod
    def from_state(cls, metadata: Mapping[str, Any], arrays: Mapping[str, Array]) -> Self:
        """Rebuild a scaler from its `state`."""
        settings = ScalerSettings(**metadata["settings"])
        features, batches, reference_features = (
            pd.Index(metadata[name], dtype=object)
            for name in ("features", "batches", "reference_features")
        )
        reference = pd.Series(arrays["reference"], index=reference_features)
        return cls(
            settings,
            SampleScale(settings.library, settings.log, reference, arrays["quantiles"]),
            pd.DataFrame({name: arrays[name] for name in FITTED}, index=features),
            pd.DataFrame(arrays["batch_offsets"], index=batches, columns=features),
        )


def batch_codes(known: pd.Index, batches: pd.Series | None, patients: pd.Index) -> Array:
    """Return each patient's position among the known batches, or -1."""
    if batches is None:
        return np.full(len(patients), -1)
    return known.get_indexer(batches.reindex(patients).astype(object))
