"""Presets: named sets of argument values."""

from collections.abc import Mapping
from typing import Any

from .errors import check_choice


def apply_preset(
    preset: str | None, presets: Mapping[str | None, Mapping[str, Any]], **given: Any
) -> dict[str, Any]:
    """Merge the defaults (``presets[None]``), the preset, and the arguments that are not None."""
    if preset is not None:
        check_choice("preset", preset, [name for name in presets if name is not None])
    chosen = {name: value for name, value in given.items() if value is not None}
    return {**dict.fromkeys(given), **presets[None], **presets[preset], **chosen}
