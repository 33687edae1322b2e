"""A stack as plain metadata and named arrays."""

from collections.abc import Mapping
from typing import Any

from .._utils.arrays import Array
from .stack import Layer, Stack


def stack_state(stack: Stack) -> tuple[dict[str, Any], dict[str, Array]]:
    """Describe a stack. Arrays are named by position, since a modality's name may be anything."""
    layers = []
    arrays: dict[str, Array] = {}
    for place, layer in enumerate(stack.layers):
        arrays |= {f"layer.{place}.{name}": value for name, value in layer.arrays().items()}
        layers.append({"hidden": layer.hidden, "visible": layer.visible})
    arrays |= {f"absent.{place}": stack.absent[mod] for place, mod in enumerate(stack.towers)}
    towers = [[mod, len(tower)] for mod, tower in stack.towers.items()]
    return {"towers": towers, "layers": layers}, arrays


def under(prefix: str, named: Mapping[str, Any]) -> dict[str, Any]:
    """Return the entries whose names start with a prefix, without it."""
    return {
        name.removeprefix(prefix): value for name, value in named.items() if name.startswith(prefix)
    }


def stack_from_state(metadata: Mapping[str, Any], arrays: Mapping[str, Array]) -> Stack:
    """Rebuild a stack from its `stack_state`."""
    layers = [
        Layer(**plain, **under(f"layer.{place}.", arrays))
        for place, plain in enumerate(metadata["layers"])
    ]
    towers, absent = {}, {}
    for place, (mod, depth) in enumerate(metadata["towers"]):
        towers[mod], layers = layers[:depth], layers[depth:]
        absent[mod] = arrays[f"absent.{place}"]
    return Stack(towers, layers, absent)
