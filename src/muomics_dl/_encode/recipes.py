"""The defaults and the papers' presets for the networks, and the checks on their settings."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import fields, replace
from numbers import Real
from typing import Any

from .._nn.recipe import Recipe
from .._presets import apply_preset
from .._utils.errors import check_choice, check_count, examples

_SDA: dict[str, Any] = {
    "n_axes": 40,
    "squash": True,
    "variability_power": 0.5,
    "redundancy_power": 0.25,
    "axis_power": 0.5,
    "start_gain": 0.2,
    "ridge": 8.0,
    "wide_layer": 0,
    "tower_layers": (),
    "joint_layers": (64, 32),
    "activation": "tanh",
    "visible": "auto",
    "layerwise": False,
    "epochs": 12,
    "learning_rate": 0.01,
    "tune_epochs": 0,
    "tune_learning_rate": 0.001,
    "batch_size": 128,
    "epoch_size": 4096,
    "optimizer": "adam",
    "relative_steps": True,
    "shuffle": True,
    "patience": 0,
    "min_epochs": 0,
    "corruption": 0.0,
    "modality_dropout": 0.4,
    "gibbs_steps": 1,
    "persistent": False,
    "n_members": 12,
    "n_components": 14,
    "precision": "auto",
}

_EPOCHS_FROM_RANDOM = 100  # the default's few would leave random layers untrained

_DBN = _SDA | {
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
    "modality_dropout": 0.4,
    "n_members": 3,
    "n_components": 12,
}

DEFAULTS = {"sda": _SDA, "dbn": _DBN}

SETTINGS = tuple(field.name for field in fields(Recipe) if field.name != "model")

_CHOICES = {
    "activation": ("sigmoid", "tanh"),
    "visible": ("auto", "bernoulli", "gaussian"),
    "optimizer": ("adam", "sgd"),
    "precision": ("auto", "float32"),
    "layerwise": (True, False),
    "squash": (True, False),
    "relative_steps": (True, False),
    "shuffle": (True, False),
    "persistent": (True, False),
}
_LEAST = dict.fromkeys(("epochs", "batch_size", "gibbs_steps", "n_members"), 1) | dict.fromkeys(
    ("n_axes", "wide_layer", "tune_epochs", "epoch_size", "patience", "min_epochs", "n_components"),
    0,
)


def _check_number(name: str, value: Any, *, below: float, may_be_zero: bool) -> None:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and 0 <= value < below and (value or may_be_zero)):
        least = "at least 0" if may_be_zero else "above 0"
        most = f" and below {below:g}" if math.isfinite(below) else ""
        raise ValueError(f"{name}={value!r} must be a number {least}{most}.")


def _sizes(name: str, sizes: Any) -> tuple[int, ...]:
    if isinstance(sizes, str) or not isinstance(sizes, Collection):
        raise ValueError(f"{name}={sizes!r} must be a list of layer sizes, such as [64, 16].")
    for size in sizes:
        check_count(f"A size in {name}", size)
    return tuple(int(size) for size in sizes)


def _check_combination(recipe: Recipe, towers: Sequence[Sequence[int]]) -> None:
    if not all(towers) and (any(towers) or not recipe.n_axes or recipe.wide_layer):
        raise ValueError(
            "Every modality needs a layer in tower_layers, unless all have none and rest on n_axes."
        )
    if recipe.layerwise and recipe.activation != "sigmoid":
        raise ValueError("Layers are trained one by one only with activation='sigmoid'.")
    if recipe.tune_epochs and not recipe.layerwise:
        raise ValueError("tune_epochs follow training with layerwise=True; otherwise use epochs.")
    if recipe.n_members > 1 and not recipe.n_components:
        raise ValueError("Several members need n_components above 0 to pool their codes.")


def checked_recipe(model: str, settings: Mapping[str, Any]) -> Recipe:
    """Make a recipe from a full set of settings, refusing those that cannot train."""
    own = dict(settings)
    for name, choices in _CHOICES.items():
        check_choice(name, own[name], choices)
    for name, least in _LEAST.items():
        check_count(name, own[name], least)
        own[name] = int(own[name])
    for name, below, may_be_zero in (
        ("learning_rate", math.inf, False),
        ("tune_learning_rate", math.inf, False),
        ("ridge", math.inf, False),
        ("start_gain", math.inf, True),
        ("variability_power", math.inf, True),
        ("redundancy_power", math.inf, True),
        ("axis_power", math.inf, True),
        ("corruption", 1, True),
        ("modality_dropout", 1, True),
    ):
        _check_number(name, own[name], below=below, may_be_zero=may_be_zero)
        own[name] = float(own[name])
    own["joint_layers"] = _sizes("joint_layers", own["joint_layers"])
    if isinstance(own["tower_layers"], Mapping):
        by_mod = {mod: _sizes("tower_layers", sizes) for mod, sizes in own["tower_layers"].items()}
        own["tower_layers"], towers = by_mod, list(by_mod.values())
    else:
        own["tower_layers"] = _sizes("tower_layers", own["tower_layers"])
        towers = [own["tower_layers"]]
    recipe = Recipe(model=model, **own)
    _check_combination(recipe, towers)
    return recipe


def make_recipe(model: str, preset: str | None = None, **given: Any) -> Recipe:
    """Merge the defaults of "sda" or "dbn", a preset, and the settings that are not None."""
    check_choice("model", model, DEFAULTS)
    if unknown := [name for name in given if name not in SETTINGS]:
        raise ValueError(f"{examples(unknown)} is no setting; there are {examples(SETTINGS, 40)}.")
    recipe = checked_recipe(model, apply_preset(preset, model, DEFAULTS[model], **given))
    if (model, preset, given.get("epochs")) == ("sda", None, None) and not recipe.starts_at_optimum:
        return replace(recipe, epochs=_EPOCHS_FROM_RANDOM)
    return recipe


def settings_of(recipe: Recipe) -> dict[str, Any]:
    """Return the settings from which `checked_recipe` makes this recipe again."""
    return {name: getattr(recipe, name) for name in SETTINGS}
