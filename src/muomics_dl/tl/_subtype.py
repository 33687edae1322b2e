"""The whole path: normalise, embed, cluster, and build a model for new patients."""

import warnings
from collections.abc import Iterable, Mapping
from contextlib import nullcontext, suppress
from typing import Any

from .. import _data
from .._data import Data
from .._encode.encoder import Encoder
from .._encode.recipes import make_recipe
from .._normalize.scaler_fit import NoUsableFeatureError
from .._normalize.scaler_store import normalized_mods
from .._predict.model import Model
from .._presets import apply_preset
from .._utils.errors import ConfounderWarning, check_choice
from .._utils.seeds import Rng, resolve_seed
from ..pp._normalize import normalize
from ._classifier import classifier
from ._clustering import Restriction, check_k, check_slots, restricted
from ._confounders import strong_confounders
from ._consensus import consensus, make_plan
from ._dbn import dbn
from ._kmeans import kmeans
from ._sda import sda

_TRAINERS = {"sda": sda, "dbn": dbn}
_DEFAULTS: dict[str, Any] = {
    "model": "sda",
    "clustering": "consensus",
    "architectures": (),
    "normalizes": True,
}


def subtype(
    mdata: Data,
    *,
    k: int | None = None,
    model: str | None = None,
    preset: str | None = None,
    mods: str | Iterable[str] | None = None,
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
    check_choice("model", chosen["model"], _TRAINERS)
    seed, mods = resolve_seed(rng), None if mods is None else list(_data.modalities(mdata, mods))
    networks = _networks(
        chosen, preset, {"device": device, "rng": seed, **(model_args or {})}, key_added
    )
    clustering = {"k": chosen["k"], "restrict_to": restrict_to, "rng": seed, **(cluster_args or {})}
    check_slots(mdata, key_added)
    _check_clustering(mdata, chosen["clustering"], preset, clustering)

    with _data.writing(mdata):
        if chosen["normalizes"]:
            _normalize_the_rest(mdata, mods, preset)
        trainer = _TRAINERS[chosen["model"]]
        encoders: list[Encoder] = [trainer(mdata, mods=mods, **own) for own in networks]
        reps = [own["key_added"] or f"X_{chosen['model']}" for own in networks]
        if chosen["clustering"] == "kmeans":
            kmeans(mdata, use_rep=reps[0], key_added=key_added, **clustering)
        else:
            consensus(mdata, use_rep=reps, preset=preset, key_added=key_added, **clustering)
        fitted = classifier(mdata, encoders[0], groupby=key_added, rng=seed)
        _warn_of_confounders(mdata, key_added)
    return fitted


def _networks(
    chosen: Mapping[str, Any], preset: str | None, arguments: dict[str, Any], key: str
) -> list[dict[str, Any]]:
    """Return the trainer's arguments for each network, checked."""
    own_layers = "tower_layers" in arguments
    architectures = arguments.pop("architectures", () if own_layers else chosen["architectures"])
    stem = arguments.pop("key_added", None if key == "subtype" else f"X_{key}")
    arguments = {"preset": preset, "key_added": stem, **arguments}
    networks = [{**arguments, "tower_layers": layers} for layers in architectures] or [arguments]
    for number, own in enumerate(networks if len(networks) > 1 else [], 1):
        own["key_added"] = f"{stem or 'X_' + chosen['model']}_{number}"
    for own in networks:
        skipped = ("device", "rng", "key_added", "preset")
        settings = {name: value for name, value in own.items() if name not in skipped}
        make_recipe(chosen["model"], own["preset"], **settings)
    return networks


def _check_clustering(
    mdata: Data, tool: str, preset: str | None, arguments: Mapping[str, Any]
) -> None:
    """Refuse before training what clustering would refuse after it."""
    n_patients = len(restricted(mdata, arguments["restrict_to"]))
    if tool == "kmeans":
        check_k(arguments["k"], n_patients)
    else:
        settings = {
            name: value for name, value in arguments.items() if name not in ("restrict_to", "rng")
        }
        make_plan(n_patients, preset, **settings, seed=0)


def _normalize_the_rest(mdata: Data, mods: list[str] | None, preset: str | None) -> None:
    ready = normalized_mods(mdata, mods)
    if rest := [mod for mod in _data.modalities(mdata, mods) if mod not in ready]:
        with suppress(NoUsableFeatureError) if ready else nullcontext():
            normalize(mdata, mods=rest, preset=preset)


def _warn_of_confounders(mdata: Data, key: str) -> None:
    if len(_data.groups(mdata, key).cat.categories) > 1 and (
        found := strong_confounders(mdata, key)
    ):
        warnings.warn(
            f"The subtypes follow {'; '.join(found)}. That may be biology or an artefact: see "
            "mu.tl.confounders, and remove a batch with mu.pp.normalize(batch=).",
            ConfounderWarning,
            stacklevel=3,
        )
