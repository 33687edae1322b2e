"""From a tool's arguments to the checked settings of a network."""

import math
from collections.abc import Collection, Mapping
from dataclasses import asdict, fields, replace
from numbers import Real
from typing import Any, Literal, get_args, get_origin

from .._nn.settings import ModelName, NetworkSettings
from .._presets import apply_preset
from .._utils.errors import check_choice, check_count, examples

SETTINGS = {field.name: field.type for field in fields(NetworkSettings) if field.name != "model"}

_DBN_DEFAULTS = {
    "n_axes": 0,
    "tower_layers": (32,),
    "joint_layers": (64,),
    "activation": "sigmoid",
    "layerwise": True,
    "epochs": 10,
    "learning_rate": 0.002,
    "tune_epochs": 40,
    "tune_learning_rate": 0.005,
    "batch_size": 64,
    "epoch_size": 1024,
    "relative_steps": False,
    "corruption": 0.3,
    "n_members": 3,
    "n_components": 12,
}
_EPOCHS_FROM_RANDOM = 100  # the default's few would leave random layers untrained
_POSITIVE = {
    *("epochs", "batch_size", "gibbs_steps", "n_members"),
    *("learning_rate", "tune_learning_rate", "ridge"),
}
_PROBABILITIES = {"corruption", "modality_dropout", "neighbour_pull"}


def network_settings(model: ModelName, preset: str | None = None, **given: Any) -> NetworkSettings:
    """Merge a model's defaults, a preset and the settings that are not None, and check them."""
    check_choice("model", model, get_args(ModelName))
    if unknown := [name for name in given if name not in SETTINGS]:
        raise ValueError(f"{examples(unknown)} is no setting; there are {examples(SETTINGS, 40)}.")
    merged = apply_preset(preset, model, _DBN_DEFAULTS if model == "dbn" else {}, **given)
    settings = NetworkSettings(
        model, **{name: _checked(name, x) for name, x in merged.items() if x is not None}
    )
    _check_combination(settings)
    if model == "sda" and merged.get("epochs") is None and not settings.starts_at_optimum:
        return replace(settings, epochs=_EPOCHS_FROM_RANDOM)
    return settings


def as_arguments(settings: NetworkSettings) -> dict[str, Any]:
    """Return the keywords from which `network_settings` makes these settings again."""
    return {name: value for name, value in asdict(settings).items() if name in SETTINGS}


def _checked(name: str, value: Any) -> Any:
    """Refuse a value that does not suit its setting's type, or return it as that type."""
    kind = SETTINGS[name]
    if kind is int:
        check_count(name, value, int(name in _POSITIVE))
        return int(value)
    if kind is float:
        return _number(name, value)
    if kind is bool or get_origin(kind) is Literal:
        check_choice(name, value, get_args(kind) or (True, False))
        return bool(value) if kind is bool else value
    if name == "tower_layers" and isinstance(value, Mapping):
        return {mod: _sizes(name, sizes) for mod, sizes in value.items()}
    return _sizes(name, value)


def _number(name: str, value: Any) -> float:
    limit = 1 if name in _PROBABILITIES else math.inf
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and 0 <= value < limit and (value or name not in _POSITIVE)):
        least = "above 0" if name in _POSITIVE else "at least 0"
        most = " and below 1" if name in _PROBABILITIES else ""
        raise ValueError(f"{name}={value!r} must be a number {least}{most}.")
    return float(value)


def _sizes(name: str, sizes: Any) -> tuple[int, ...]:
    if isinstance(sizes, str) or not isinstance(sizes, Collection):
        raise ValueError(f"{name}={sizes!r} must be a list of layer sizes, such as [64, 16].")
    for size in sizes:
        check_count(f"A size in {name}", size)
    return tuple(int(size) for size in sizes)


def _check_combination(settings: NetworkSettings) -> None:
    towers = settings.towers
    if not all(towers) and (any(towers) or not settings.n_axes or settings.wide_layer):
        raise ValueError(
            "Every modality needs a layer in tower_layers, unless all have none and rest on n_axes."
        )
    if settings.layerwise and settings.activation != "sigmoid":
        raise ValueError("Layers are trained one by one only with activation='sigmoid'.")
    if settings.tune_epochs and not settings.layerwise:
        raise ValueError("tune_epochs follow training with layerwise=True; otherwise use epochs.")
    if settings.n_members > 1 and not settings.n_components:
        raise ValueError("Several members need n_components above 0 to pool their outputs.")
