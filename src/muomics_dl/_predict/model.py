"""The model that labels new patients."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from .. import _data
from .._data._kinds import Bulk
from .._encode.encoder import Encoder
from .._encode.model_file import checksum, write_state
from .._nn.state import under
from .._normalize.inputs import Inputs, matching_modalities
from .._normalize.refusals import refuse_codes
from .._normalize.screening import counted_once
from .._stats.columnwise import threads_from_blas
from .._utils.arguments import Names
from .._utils.arrays import Array
from .._utils.files import PathLike
from .._utils.seeds import stream
from .matching import Vocabulary, aliases_of, matched
from .network import NetworkClassifier
from .prediction import NETWORK, TOO_LITTLE, PredictionSettings, Route, RoutePrediction
from .routing import CohortPrediction, combined, network_inputs, predict_by_routes, route_name
from .signature.signature import Signature, signature_beside_network
from .training_summary import TrainingSummary


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """Labels new patients. ``tl.subtype``, ``tl.classifier`` and ``tl.signature`` return one.

    It holds aggregates of the training cohort, and no patient's data or id.

    Attributes
    ----------
    groups
        The subtypes' names.
    colors
        Each subtype's colour.
    network
        The classifier for values on the training scale. A model from ``tl.signature`` has none.
    signatures
        For each assay that suits one, the classifier on ranks within a patient.
    training
        The subtypes' shares in training, and whether they were distinct.
    aliases
        For each assay, the other ids that the training cohort's `var` had for its features.
    file_name
        The file that the model was read from, if any.
    """

    groups: list[str]
    colors: dict[str, str]
    network: NetworkClassifier | None
    signatures: dict[str, Signature]
    training: TrainingSummary
    aliases: dict[str, dict[str, list[str]]]
    file_name: str | None = None

    def __repr__(self) -> str:
        encoder = f"encoder={self.encoder!r}, " if self.network else ""
        return f"Model(groups={self.groups}, {encoder}signatures={list(self.signatures.values())})"

    @property
    def encoder(self) -> Encoder:
        """The fitted scaling and the network."""
        return self.required_network.encoder

    @property
    def required_network(self) -> NetworkClassifier:
        """The `network`, for a tool that cannot do without."""
        if self.network is None:
            raise ValueError("This model is a signature, and has no network; mu.tl.subtype has.")
        return self.network

    @property
    def features(self) -> dict[str, pd.Index]:
        """The features that are read, for each assay."""
        scalers = self.encoder.scalers if self.network else {}
        features = {mod: scaler.features for mod, scaler in sorted(scalers.items())}
        for mod, signature in self.signatures.items():
            features[mod] = features.get(mod, signature.names).union(signature.names)
        return features

    @property
    def routes(self) -> dict[str, Route]:
        """The network and the signatures, under the names that a prediction records."""
        network: dict[str, Route] = {NETWORK: self.network} if self.network else {}
        return network | {route_name(mod): x for mod, x in self.signatures.items()}

    @property
    def description(self) -> dict[str, Any]:
        """What names the model in a result. Its `checksum` starts as that in its file does."""
        return {
            "file": self.file_name,
            "checksum": checksum(*self.state())[:12],
            "column": self.training.column,
            "n_patients": self.training.n_patients,
            "verdict": self.training.verdict,
        }

    @property
    def group_table(self) -> pd.DataFrame:
        """Each `group`'s `kind` and `training_share`, and its clearest markers."""
        table = pd.DataFrame(
            {
                "group": self.groups,
                "kind": self.training.kinds,
                "training_share": self.training.shares,
            }
        )
        if not self.signatures:
            return table
        clearest = max(self.signatures.values(), key=lambda x: x.discriminant.accuracy[0])
        return table.assign(modality=clearest.mod).join(clearest.top_markers())

    @classmethod
    def fit(
        cls,
        encoder: Encoder,
        inputs: Inputs,
        labels: pd.Series,
        *,
        data: _data.Data,
        seed: int,
    ) -> Self:
        """Fit a model to a cohort's normalised values and labels, as ``tl.classifier`` does.

        The signatures rank the raw values, which come from `data`.
        """
        inputs = encoder.select(inputs)
        labels = labels.reindex(inputs.patients).cat.remove_unused_categories()
        if not labels.count():
            raise ValueError(
                f"No patient has both a label in obs[{labels.name!r}] and one of the encoder's "
                "assays."
            )
        counted = labels_to_fit(data, labels)
        numbers = counted.cat.codes.to_numpy(np.intp)
        names = matching_modalities(data, encoder.scalers)
        with threads_from_blas() as threads, ThreadPoolExecutor(threads) as pool:
            rng = stream(seed, "classifier")
            network = pool.submit(NetworkClassifier.fit, encoder, inputs, numbers, rng)
            jobs = {}
            for mod, name in names.items():
                scaler, rng = encoder.scalers[mod], stream(seed, "signature", mod)
                values = _data.matrix(data, name, scaler.settings.layer)
                values = values.restrict(inputs.patients[inputs.modalities[mod].rows])
                jobs[mod] = pool.submit(signature_beside_network, mod, scaler, values, counted, rng)
        signatures = {mod: found for mod, job in jobs.items() if (found := job.result())}
        return cls.assemble(data, labels, names, network.result(), signatures)

    @classmethod
    def assemble(
        cls,
        data: _data.Data,
        labels: pd.Series,
        names: Mapping[str, str],
        network: NetworkClassifier | None,
        signatures: dict[str, Signature],
    ) -> Self:
        """Add to fitted classifiers what the training cohort says of their groups and features."""
        groups, colors = list(labels.cat.categories), _data.group_colors(data, str(labels.name))
        colors = {group: colors[group] for group in groups}
        model = cls(groups, colors, network, signatures, TrainingSummary.of(data, labels), {})
        aliases = {
            mod: aliases_of(_data.modality(data, name), model.features[mod])
            for mod, name in names.items()
        }
        return replace(model, aliases=aliases)

    def predict(
        self,
        mdata: _data.Data,
        settings: PredictionSettings | None = None,
        *,
        mods: Names | None = None,
        feature_map: Mapping[str, str] | None = None,
    ) -> CohortPrediction:
        """Label a cohort as :func:`~muomics_dl.tl.predict` does, and write nothing.

        The result has the `labels`, their `confidence`, the `probabilities`, the `routes`, and the
        `reasons` for those who get no label.
        """
        settings = settings or PredictionSettings()
        data, names = self.match(mdata, mods, feature_map)
        with threads_from_blas() as threads, ThreadPoolExecutor(threads) as pool:
            jobs = {
                mod: pool.submit(signature.read, _data.matrix(data, mod, signature.layer))
                for mod, signature in self.signatures.items()
                if mod in names
            }
            normalized = network_inputs(data, self.network, list(names)) if self.network else None
        ranked = {mod: job.result() for mod, job in jobs.items()}
        by_route, unusable = predict_by_routes(
            normalized, ranked, self.network, self.signatures, settings
        )
        unusable = unusable.reindex(_data.patients(mdata))
        unusable = unusable.fillna(f"{TOO_LITTLE}: none of the model's assays")
        probabilities, reasons, routes = combined(by_route, unusable, settings.min_confidence)
        probabilities.columns = pd.Index(self.groups, dtype=object)
        coverage = self._coverage(data, list(names), normalized, ranked, by_route)
        layer = self._layer(min(names))
        same_layer = [name for mod, name in names.items() if self._layer(mod) == layer]
        sources = _data.Sources(mods=same_layer, layer=layer)
        read = {route_name(mod): inputs for mod, inputs in ranked.items()}
        read |= {NETWORK: normalized} if normalized else {}
        return CohortPrediction(probabilities, reasons, routes, by_route, read, coverage, sources)

    def match(
        self,
        mdata: _data.Data,
        mods: Names | None = None,
        feature_map: Mapping[str, str] | None = None,
    ) -> tuple[_data.Data, dict[str, str]]:
        """Return a cohort under this model's names, and the cohort's name for each assay."""
        wanted = {
            mod: Vocabulary(features, self._layer(mod), self.aliases.get(mod, {}))
            for mod, features in self.features.items()
        }
        data, names = matched(mdata, wanted, mods, feature_map)
        for mod, name in names.items():
            refuse_codes(Bulk(_data.matrix(mdata, name, self._layer(mod))))
        return data, names

    def _layer(self, mod: str) -> str | None:
        return (
            self.encoder.scalers[mod].settings.layer if self.network else self.signatures[mod].layer
        )

    def _coverage(
        self,
        data: _data.Data,
        found: list[str],
        normalized: Inputs | None,
        ranked: Mapping[str, Inputs],
        by_route: Mapping[str, RoutePrediction],
    ) -> pd.DataFrame:
        rows = []
        for mod in self.features:
            features = self.network.features(mod) if self.network else self.signatures[mod].markers
            given = _data.modality(data, mod).var_names if mod in found else []
            coverage = (normalized or ranked[mod]).modalities[mod].coverage
            by_network, by_signature = (
                len(by_route[route].inputs.modalities[mod].rows) if route in by_route else 0
                for route in (NETWORK, route_name(mod))
            )
            rows.append(
                {
                    "modality": mod,
                    "n_features": len(features),
                    "n_found": int(features.isin(given).sum()),
                    "coverage": float(coverage.mean()) if len(coverage) else 0.0,
                    "n_patients": len(coverage),
                    "n_used": by_network + by_signature,
                    "n_by_signature": by_signature,
                }
            )
        return pd.DataFrame(rows)

    def renamed(self, names: Mapping[str, str]) -> Self:
        """Return a copy in which some groups have new names; see :func:`~muomics_dl.tl.rename`."""
        colors = {names.get(group, group): color for group, color in self.colors.items()}
        if len(colors) < len(self.groups) or not set(names) <= set(self.groups):
            raise ValueError(f"Each of the groups {self.groups} needs a name of its own: {names}.")
        return replace(self, groups=list(colors), colors=colors, file_name=None)

    def save(self, path: PathLike) -> None:
        """Write one safetensors file, which :func:`~muomics_dl.io.read_model` reads.

        A file that is already there is replaced only once the new one is complete.
        """
        write_state(path, *self.state())

    def state(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """Return JSON-able metadata and arrays, from which `from_state` rebuilds the model."""
        metadata, arrays = self.network.state() if self.network else ({}, {})
        metadata |= {"groups": self.groups, "colors": list(self.colors.values())}
        metadata |= {"training": asdict(self.training), "aliases": self.aliases, "signatures": []}
        for place, signature in enumerate(self.signatures.values()):
            description, fitted = signature.state()
            metadata["signatures"].append(description)
            arrays |= {f"signature.{place}.{name}": values for name, values in fitted.items()}
        return metadata, arrays

    @classmethod
    def from_state(cls, metadata: Mapping[str, Any], arrays: Mapping[str, Array]) -> Self:
        """Rebuild a model from its `state`. Format 1 has a network, and nothing beside it."""
        colors = dict(zip(metadata["groups"], metadata["colors"], strict=True))
        network = NetworkClassifier.from_state(metadata, arrays) if "stack" in metadata else None
        signatures = {
            description["mod"]: Signature.from_state(
                description, under(f"signature.{place}.", arrays)
            )
            for place, description in enumerate(metadata.get("signatures", []))
        }
        if "training" in metadata:
            training = TrainingSummary(**metadata["training"])
        else:
            shares = arrays["evidence.shares"].tolist()
            training = TrainingSummary(None, shares, [None] * len(colors), None, None)
        return cls(list(colors), colors, network, signatures, training, metadata.get("aliases", {}))


def labels_to_fit(data: _data.Data, labels: pd.Series) -> pd.Series:
    """Hide the labels of further samples and of copies, which would flatter a held-out score."""
    known = labels.dropna()
    return labels.where(labels.index.isin(counted_once(data, known.index, within=known)))


def check_model(model: object) -> None:
    """Refuse what is not a model."""
    if not isinstance(model, Model):
        raise TypeError(
            f"Expected a Model, not {type(model).__name__}. mu.tl.subtype returns one, "
            "mu.tl.classifier makes one from an encoder, and mu.io.read_model reads one."
        )
