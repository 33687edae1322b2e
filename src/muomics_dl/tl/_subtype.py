"""The whole path: normalise, embed, cluster, and build a model for new patients."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .. import _data
from .._data import Data
from .._encode.encoder import Encoder
from .._encode.settings import network_settings
from .._nn.device import resolve_device
from .._nn.settings import ModelName, NetworkSettings
from .._normalize.cohort import normalize_for
from .._normalize.inputs import Inputs
from .._normalize.scaler import Scaler
from .._predict.model import Model
from .._presets import Preset, apply_preset
from .._utils.arguments import Names
from .._utils.errors import ConfounderWarning
from .._utils.seeds import Rng, resolve_seed
from ._cluster_step import cluster, cluster_settings
from ._clustering import Restriction
from ._confounders import strong_confounders
from ._network import check_slots, train_and_store

_DEFAULTS = {"model": "sda", "clustering": "consensus", "architectures": ()}


def subtype(
    mdata: Data,
    *,
    k: int | None = None,
    model: ModelName | None = None,
    preset: Preset | None = None,
    mods: Names | None = None,
    model_args: Mapping[str, Any] | None = None,
    cluster_args: Mapping[str, Any] | None = None,
    restrict_to: Restriction | None = None,
    device: str | None = None,
    rng: Rng = 0,
    key_added: str = "subtype",
) -> Model:
    """Find subtypes: normalise, embed, cluster by consensus, and return a model.

    This is :func:`~muomics_dl.pp.normalize` (for the modalities that have not had it),
    :func:`~muomics_dl.tl.sda`, :func:`~muomics_dl.tl.consensus` and
    :func:`~muomics_dl.tl.classifier`. No outcome enters any of them. It warns if the subtypes
    follow a technical factor closely.

    Parameters
    ----------
    mdata
        The cohort.
    k
        The number of subtypes. By default it is chosen, and may be one;
        :func:`~muomics_dl.get.verdict` says why.
    model
        ``"sda"`` (default) or ``"dbn"``.
    preset
        ``"gu2019"``: that paper's scaling and network, then two-means on the last unit.
        ``"young2017"``: after :func:`~muomics_dl.pp.discretize`, a consensus of consensus over
        that paper's four architectures; the model that is returned reads the first of them.
    mods
        The modalities to use; all by default.
    model_args
        Arguments for :func:`~muomics_dl.tl.sda` or :func:`~muomics_dl.tl.dbn`. With
        ``"architectures"``, a list of `tower_layers`, one network is trained for each and their
        resamples are pooled.
    cluster_args
        Arguments for :func:`~muomics_dl.tl.consensus`, or with gu2019 for
        :func:`~muomics_dl.tl.kmeans`.
    restrict_to
        Train on everyone but cluster only some: a column and its groups, as
        ``("cancer_type", ["GBM"])``.
    device
        A torch device. By default CUDA if there is one.
    rng
        A seed or a generator.
    key_added
        The key of the labels. With any other than ``"subtype"``, the embedding goes to
        ``obsm[f"X_{key_added}"]``, so that runs can stand side by side.

    Returns
    -------
    A model that labels new patients (:func:`~muomics_dl.tl.predict`) and can be saved. Writes what
    the four steps write, above all ``obs["subtype"]``, ``obs["subtype_confidence"]`` and
    ``obsm["X_sda"]``.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=150)
    >>> model = mu.tl.subtype(mdata)
    >>> print(mu.get.verdict(mdata)["summary"])
    3 distinct subtypes: ...
    """
    chosen = apply_preset(preset, "subtype", _DEFAULTS, k=k, model=model)
    seed, mods = resolve_seed(rng), None if mods is None else list(_data.modalities(mdata, mods))
    model_args = {"preset": preset, "device": device, "rng": seed, **(model_args or {})}
    networks = _networks(mdata, chosen, model_args, key_added)
    cluster_args = {
        "k": chosen["k"],
        "restrict_to": restrict_to,
        "rng": seed,
        **(cluster_args or {}),
    }
    clustering = cluster_settings(
        mdata, chosen["clustering"], cluster_args, preset=preset, key=key_added
    )

    with _data.writing(mdata):
        scalers, inputs = normalize_for(mdata, mods, preset)
        encoders = [network.train(mdata, scalers, inputs) for network in networks]
        scalers, inputs = encoders[0].scalers, encoders[0].select(inputs)  # without noise assays
        reps = [network.rep for network in networks]
        cluster(mdata, clustering, use_rep=reps, normalized=(scalers, inputs))
        labels = _data.groups(mdata, key_added)
        fitted = Model.fit(encoders[0], inputs, labels, data=mdata, seed=seed)
        _warn_of_confounders(mdata, key_added)
    return fitted


@dataclass(frozen=True)
class _Network:
    """A network to train, and where its embedding goes."""

    settings: NetworkSettings
    preset: Preset | None
    seed: int
    device: str
    key: str | None

    @property
    def rep(self) -> str:
        return self.key or f"X_{self.settings.model}"

    def train(self, mdata: Data, scalers: Mapping[str, Scaler], inputs: Inputs) -> Encoder:
        options: dict[str, Any] = {"preset": self.preset, "seed": self.seed, "device": self.device}
        return train_and_store(mdata, scalers, inputs, self.settings, **options, key_added=self.key)


def _networks(
    mdata: Data, chosen: Mapping[str, Any], model_args: Mapping[str, Any], key: str
) -> list[_Network]:
    """Check `model_args` before any work, and return a network for each architecture."""
    given = dict(model_args)
    preset, seed = given.pop("preset"), resolve_seed(given.pop("rng"))
    device = resolve_device(given.pop("device"))
    stem = given.pop("key_added", None if key == "subtype" else f"X_{key}")
    default = () if "tower_layers" in given else chosen["architectures"]
    architectures = list(given.pop("architectures", default)) or [given.get("tower_layers")]
    networks = []
    for number, layers in enumerate(architectures, 1):
        settings = network_settings(chosen["model"], preset, **given | {"tower_layers": layers})
        slot = f"{stem or f'X_{settings.model}'}_{number}" if len(architectures) > 1 else stem
        check_slots(mdata, settings.model, slot)
        networks.append(_Network(settings, preset, seed, device, slot))
    return networks


def _warn_of_confounders(mdata: Data, key: str) -> None:
    if len(_data.groups(mdata, key).cat.categories) > 1 and (
        found := strong_confounders(mdata, key)
    ):
        warnings.warn(
            f"The subtypes follow {'; '.join(found)}. That may be biology or an artefact; "
            "mu.tl.confounders gives the details.",
            ConfounderWarning,
            stacklevel=3,
        )
