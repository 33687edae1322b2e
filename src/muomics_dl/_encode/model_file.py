"""The model file: one safetensors file, with JSON metadata and a checksum."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from .. import __version__
from .._utils.arrays import Array
from .._utils.files import PathLike, replacing

FORMAT_VERSION = 2

_FORMAT = "muomics_dl"


def checksum(metadata: Mapping[str, Any], arrays: Mapping[str, Array]) -> str:
    """Hash a state, so that one changed bit shows."""
    state = hashlib.sha256(json.dumps(metadata, sort_keys=True).encode())
    for name, values in sorted(arrays.items()):
        state.update(f"{name} {values.dtype.str} {values.shape}".encode())
        state.update(values.tobytes())
    return state.hexdigest()


def write_state(path: PathLike, metadata: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
    """Write beside the target and rename, so that a failed write loses nothing."""
    arrays = {name: np.array(values, order="C") for name, values in arrays.items()}
    header = {
        "format": _FORMAT,
        "format_version": str(FORMAT_VERSION),
        "written_by": __version__,
        "content": json.dumps(metadata),
        "sha256": checksum(metadata, arrays),
    }
    with replacing(path) as draft:
        draft.write_bytes(save(arrays, header))


def read_state(path: PathLike) -> tuple[dict[str, Any], dict[str, Array]]:
    """Read what `write_state` wrote, refusing a foreign, newer or damaged file."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise FileNotFoundError(f"There is no model file {path}.")
    damaged = f"{path} is damaged, or is no model file"
    cure = "Copy it again, or save the model anew."
    try:
        with safe_open(path, framework="numpy") as file:
            header = file.metadata() or {}
            _check_header(path, header)
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        metadata = json.loads(header["content"])
    except (SafetensorError, json.JSONDecodeError, KeyError, TypeError) as error:
        raise ValueError(f"{damaged} ({error}). {cure}") from error
    if checksum(metadata, arrays) != header.get("sha256"):
        raise ValueError(f"{damaged} (its checksum does not match). {cure}")
    return metadata, arrays


def _check_header(path: Path, header: Mapping[str, str]) -> None:
    version = header.get("format_version", "")
    if header.get("format") != _FORMAT or not version.isdecimal():
        raise ValueError(f"{path} is a safetensors file, but not a model that muomics_dl saved.")
    if int(version) > FORMAT_VERSION:
        raise ValueError(
            f"{path} has format version {version}, from a newer muomics_dl; this one "
            f"({__version__}) reads up to version {FORMAT_VERSION}. Upgrade muomics-dl."
        )
