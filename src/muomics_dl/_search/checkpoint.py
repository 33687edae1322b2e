"""A folder of finished trials, from which a search resumes."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .._data._fingerprints import digest
from .._utils.files import PathLike, replacing
from .jobs import TrialResult

_MANIFEST = "search.json"


class Checkpoint:
    """Keeps results, on disk if given a folder. Each file is written whole or not at all."""

    def __init__(self, folder: PathLike | None, identity: Mapping[str, str]) -> None:
        self.results: dict[str, TrialResult] = {}
        self._folder = None if folder is None else Path(folder).expanduser()
        if self._folder is None:
            return
        if self._folder.is_file():
            raise ValueError(f"checkpoint={str(folder)!r} is a file; it must be a folder.")
        self._folder.mkdir(parents=True, exist_ok=True)
        manifest, parts = self._folder / _MANIFEST, sorted(self._folder.glob("trials-*.json"))
        if not manifest.exists() and not parts:
            _write(manifest, identity)
        recorded = _read(manifest)
        if changed := [name for name in identity if recorded.get(name) != identity[name]]:
            raise ValueError(
                f"The checkpoint in {self._folder} was made from other {' and '.join(changed)}. "
                "Repeat the original call to resume it, or name another folder."
            )
        for part in parts:
            self.results |= {key: TrialResult(*values) for key, values in _read(part).items()}

    def add(self, results: Mapping[str, TrialResult]) -> None:
        """Keep a finished job."""
        self.results |= results
        if self._folder is not None:
            _write(self._folder / f"trials-{digest(*results)}.json", results)


def _write(path: Path, content: Mapping[str, object]) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(content), encoding="utf-8")


def _read(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_text(encoding="utf-8")))
    except (FileNotFoundError, TypeError, ValueError) as error:
        cure = "Name another folder" if path.name == _MANIFEST else "Delete it to repeat its trials"
        raise ValueError(f"The checkpoint's file {path} cannot be read. {cure}.") from error
