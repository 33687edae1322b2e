"""How one modality is normalised: the user's arguments, completed from its values."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, get_args

from .. import _data
from .._presets import apply_preset
from .._utils.arguments import as_list
from .._utils.errors import check_choice, check_count
from .value_scale import ValueScale, value_scale

Library: TypeAlias = Literal["tmm", "upper_quartile", "total", "none"]
Scale: TypeAlias = Literal["zscore", "minmax", "none"]

_SIZE_FEATURES = 1000  # enough to fix a library's size to a few per cent

_DEFAULTS: dict[str, Any] = {
    "quantile": False,
    "scale": "zscore",
    "n_features": 3000,
    "max_missing": 0.3,
    "deduplicate": _data.KINDS,
    "drop_constant": True,
    "complete": False,
}


@dataclass(frozen=True)
class ScalerSettings:
    """How to normalise one modality.

    :func:`~muomics_dl.pp.normalize` explains most settings, and `ValueScale` the rest. The defaults
    of those that format 1 lacks leave its scalers as they were.
    """

    kind: str
    layer: str | None = None
    library: Library | None = None
    log: bool = False
    quantile: bool = False
    scale: Scale = "zscore"
    n_features: int | None = None
    max_missing: float = 1.0
    deduplicate: bool = False
    drop_constant: bool = False
    complete: bool = False
    batch: str | list[str] | None = None
    regress_out: str | list[str] | None = None
    is_logged: bool = False  # the values come as logarithms
    floor: float | None = None
    prior: float | None = None
    zeros_missing: bool = False
    size_features: int | None = None  # how many features a library's size is taken from

    @property
    def corrected(self) -> list[str]:
        """The columns whose effect is removed."""
        return [*as_list(self.batch), *as_list(self.regress_out)]


def choose_settings(data: _data.Data, mod: str, preset: str | None, **given: Any) -> ScalerSettings:
    """Check a modality's arguments, and complete them from the preset and the values."""
    chosen = apply_preset(preset, "normalize", _DEFAULTS, **given)
    check_choice("library", chosen.get("library") or "tmm", get_args(Library))
    check_choice("scale", chosen["scale"], get_args(Scale))
    if chosen["n_features"] != "all":
        check_count("n_features", chosen["n_features"])
    if not 0 <= chosen["max_missing"] <= 1:
        raise ValueError(f"max_missing={chosen['max_missing']} must lie between 0 and 1.")
    scale = value_scale(data, mod, chosen.get("layer"), kind=chosen.get("kind"))
    chosen |= sample_settings(scale, chosen.get("library"), chosen.get("log"))
    if isinstance(chosen["deduplicate"], tuple):
        chosen["deduplicate"] = scale.kind in chosen["deduplicate"]
    chosen["n_features"] = None if chosen["n_features"] == "all" else int(chosen["n_features"])
    for name in ("batch", "regress_out"):
        columns = as_list(chosen.get(name))
        chosen[name] = columns[0] if len(columns) == 1 else columns or None
    return ScalerSettings(**chosen)


def sample_settings(
    scale: ValueScale, library: Library | None = None, log: bool | None = None
) -> dict[str, Any]:
    """Return the settings that make samples on this scale comparable.

    A `log` that contradicts the values overrules the decision, and with it the sample's factor.
    """
    is_linear = scale.form == "linear"
    agrees = log is None or bool(log) == is_linear
    scales_depth = scale.has_depth and library != "none" and (agrees or scale.kind == "counts")
    return {
        "kind": scale.kind,
        "library": (library or "tmm") if scales_depth else None,
        "log": is_linear if log is None else bool(log),
        "is_logged": scale.form == "log2" and agrees,
        "floor": scale.floor if agrees else None,
        "prior": scale.prior if agrees else None,
        "zeros_missing": scale.zeros_missing,
        "size_features": _SIZE_FEATURES,
    }
