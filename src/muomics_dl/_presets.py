"""The settings of the two papers, step by step. Each step's own defaults live with that step."""

from collections.abc import Mapping
from itertools import product
from typing import Any, Literal, NamedTuple, TypeAlias

from ._utils.errors import check_choice

Preset: TypeAlias = Literal["gu2019", "young2017"]


class Distribution(NamedTuple):
    """A distribution of ``scipy.stats``, by name, from which a search draws a setting."""

    name: str
    low: float
    high: float


# What the papers' networks share: one sigmoid stack, trained layer by layer from a random start.
_CLASSIC_NETWORK = {
    "n_axes": 0,
    "weigh_modalities": False,
    "activation": "sigmoid",
    "visible": "bernoulli",
    "layerwise": True,
    "tune_epochs": 0,
    "epoch_size": 0,
    "optimizer": "sgd",
    "shuffle": False,
    "corruption": 0.0,
    "modality_dropout": 0.0,
    "n_members": 1,
    "n_components": 0,
}

_GU2019_NETWORK = _CLASSIC_NETWORK | {
    "wide_layer": 500,
    "tower_layers": (50,),
    "joint_layers": (50, 10, 1),
    "epochs": 5000,
    "learning_rate": 0.01,
    "batch_size": 50,
}

# Gu and Zhao 2019: a multimodal stacked denoising autoencoder for kidney cancer.
GU2019: dict[str, dict[str, Any]] = {
    "subtype": {"clustering": "kmeans", "k": 2},
    "normalize": {
        "library": "total",
        "log": False,
        "scale": "minmax",
        "n_features": "all",
        "max_missing": 1.0,
        "deduplicate": ("copy_number",),
        "drop_constant": False,
        "complete": True,
    },
    "sda": _GU2019_NETWORK | {"corruption": 0.2, "patience": 60, "min_epochs": 420},
    "dbn": _GU2019_NETWORK | {"gibbs_steps": 5, "persistent": True},
    "fine_tune": {"learning_rate": 0.0005},
    "search": {
        "grid": {
            "learning_rate": [0.001, 0.005, 0.01, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5],
            "corruption": [0.01, 0.05, 0.1, 0.2, 0.5],
            "batch_size": [10, 20, 50, 100],
            "epochs": [1000, 2000, 5000],
        },
        "n_folds": 2,
        "folds_used": 1,
        "score": "correlation",
        "select": "gu2019",
    },
    "differential": {
        "normalization": "upper_quartile",
        "expression_filter": "cpm",
        "min_fold_change": 2.0,
        "method": {"counts": "exact", "binary": "fisher", "others": "welch"},
    },
}

_YOUNG2017_RATES = Distribution("loguniform", 10**-5.5, 10**-1.5)
_FIRST_LAYERS = (500, 900, 1100, 1300, 1400, 1700)
_TOP_LAYERS = (10, 100, 150, 200)

# Young et al. 2017: deep belief networks on calls of aberrant expression, for glioblastoma.
# It has no "normalize" step: ``pp.discretize`` and ``pp.filter_bernoulli`` prepare its input.
YOUNG2017: dict[str, dict[str, Any]] = {
    "subtype": {
        "model": "dbn",
        "architectures": ((1100, 500, 100), (1300, 700, 100), (1300, 700, 150), (1400, 1000, 200)),
    },
    "dbn": _CLASSIC_NETWORK
    | {
        "tower_layers": (1300, 700, 100),
        "joint_layers": (),
        "epochs": 14,
        "learning_rate": 0.00303,
        "tune_epochs": 30,
        "tune_learning_rate": 0.00326,
        "batch_size": 10,
    },
    "consensus": {"method": "average", "pac_window": (0.2, 0.8), "criterion": "pac", "max_k": 15},
    "search": {
        "model": "dbn",
        "random": {
            "learning_rate": _YOUNG2017_RATES,
            "tune_learning_rate": _YOUNG2017_RATES,
            "epochs": Distribution("randint", 1, 21),
            "batch_size": [5, 10, 20, 40, 50, 100],
        },
        "n_random": 60,
        "grid": {
            "tower_layers": [
                *product(_FIRST_LAYERS, _TOP_LAYERS),
                *(x for x in product(_FIRST_LAYERS, (500, 700, 1000), _TOP_LAYERS) if x[0] > x[1]),
            ]
        },
        "n_folds": 8,
        "folds_used": 4,
        "score": "squared_error",
    },
}

PRESETS = {"gu2019": GU2019, "young2017": YOUNG2017}


def apply_preset(
    preset: str | None, step: str, defaults: Mapping[str, Any], **given: Any
) -> dict[str, Any]:
    """Merge a step's defaults, a paper's settings for it, and the arguments that are not None."""
    paper: Mapping[str, Any] = {}
    if preset is not None:
        check_choice("preset", preset, [name for name, steps in PRESETS.items() if step in steps])
        paper = PRESETS[preset][step]
    chosen = {name: value for name, value in given.items() if value is not None}
    return {**dict.fromkeys(given), **defaults, **paper, **chosen}
