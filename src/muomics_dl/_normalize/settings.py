"""How one modality is normalised: the user's arguments, completed from its values."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, get_args

from .. import _data
from .._presets import apply_preset
from .._utils.errors import check_choice, check_count
from .sample_scale import Library, looks_unlogged

Scale: TypeAlias = Literal["zscore", "minmax", "none"]

_DEFAULTS: dict[str, Any] = {
    "library": "tmm",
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
    """How to normalise one modality; :func:`~muomics_dl.pp.normalize` explains each setting."""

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
    batch: str | None = None


def choose_settings(data: _data.Data, mod: str, preset: str | None, **given: Any) -> ScalerSettings:
    """Check a modality's arguments, and complete them from the preset and the values."""
    chosen = apply_preset(preset, "normalize", _DEFAULTS, **given)
    layer, batch = chosen.get("layer"), chosen.get("batch")
    kind = chosen["kind"] = chosen.get("kind") or _data.kind_of(data, mod, layer, refresh=True)
    check_choice("kinds", kind, _data.KINDS)
    check_choice("library", chosen["library"], get_args(Library))
    check_choice("scale", chosen["scale"], get_args(Scale))
    if chosen["n_features"] != "all":
        check_count("n_features", chosen["n_features"])
    if not 0 <= chosen["max_missing"] <= 1:
        raise ValueError(f"max_missing={chosen['max_missing']} must lie between 0 and 1.")
    if batch is not None and not any(_data.has_column(data, x) for x in (batch, f"{mod}:{batch}")):
        raise ValueError(
            f"No column {batch!r} in obs for modality {mod!r}. If only some modalities have "
            f"batches, name them: batch={{'modality': {batch!r}}}."
        )
    if chosen.get("log") is None:
        is_unlogged = kind == "continuous" and looks_unlogged(_data.matrix(data, mod, layer))
        chosen["log"] = kind == "counts" or is_unlogged
    if isinstance(chosen["deduplicate"], tuple):
        chosen["deduplicate"] = kind in chosen["deduplicate"]
    chosen["library"] = chosen["library"] if kind == "counts" else None
    chosen["n_features"] = None if chosen["n_features"] == "all" else int(chosen["n_features"])
    return ScalerSettings(**chosen)
