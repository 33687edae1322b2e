"""The output folder, which takes all of a run's files or none of them."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from .. import __version__
from .._utils import files
from ._settings import PROGRAM, CommandSettings

REPORT, LABELS, MODEL, COHORT = "report.html", "labels.csv", "model.safetensors", "cohort.h5mu"
SIGNATURE = "signature.csv"
TABLES, FIGURES = "tables", "figures"

_MANIFEST = f"{PROGRAM}.json"
_FILES = (REPORT, LABELS, MODEL, COHORT, SIGNATURE)
_FILES_OF = {
    **dict.fromkeys(("demo", "run"), (REPORT, LABELS, MODEL, COHORT)),
    **dict.fromkeys(("predict", "validate"), (REPORT, LABELS, COHORT)),
    "signature": (REPORT, SIGNATURE, MODEL),
}
_IN_FOLDER = re.compile(rf"({TABLES}|{FIGURES})/[\w-]+\.(csv|png|svg|pdf)")


@dataclass(frozen=True)
class Output:
    """A folder to write to, and whether an earlier run's files there may be replaced."""

    folder: Path
    overwrite: bool
    names: Sequence[str]  # the files that are known from the start to be written

    @classmethod
    def of(cls, settings: CommandSettings) -> Self:
        """Return the folder that a command is to write to."""
        return cls(settings.out, settings.overwrite, _FILES_OF[settings.command])

    def check(self, inputs: Sequence[Path]) -> None:
        """Refuse inputs that are absent or in the way, and a folder that cannot take the output."""
        for folder in {self.folder, *(path.parent for path in inputs if not path.exists())}:
            files.recover(folder)
        at_risk = {(self.folder / name).resolve() for name in (*self.names, *self._earlier())}
        for path in inputs:
            if not path.exists():
                raise FileNotFoundError(f"There is no file or folder {path}.")
            if path.resolve() == self.folder.resolve():
                raise ValueError(
                    f"{path} is an input, and tables written there would be read as assays. "
                    f"Pass another --out, such as {self.folder / 'results'}."
                )
            if path.resolve() in at_risk:
                raise ValueError(f"The output would replace the input {path}. Pass another --out.")
        self._check_folder(self.names)

    def _check_folder(self, names: Sequence[str]) -> None:
        for place in (self.folder, self.folder / TABLES, self.folder / FIGURES):
            nearest = next(p for p in (place, *place.absolute().parents) if os.path.lexists(p))
            if not nearest.is_dir():
                raise NotADirectoryError(f"{nearest} is not a folder. Pass another --out.")
            if not os.access(nearest, os.W_OK | os.X_OK):
                raise PermissionError(f"{nearest} cannot be written to. Pass another --out.")
        earlier = self._earlier()
        for name in (*names, _MANIFEST):
            path = self.folder / name
            if path.is_dir() or (os.path.lexists(path) and name not in earlier):
                raise FileExistsError(
                    f"{path} is in the way, and no earlier run wrote it. Move it, or pass another "
                    "--out."
                )
        if earlier and not self.overwrite:
            raise FileExistsError(
                f"{self.folder} holds an earlier run. Pass --overwrite to replace it, or another "
                "--out."
            )

    def _earlier(self) -> list[str]:
        """List what the last run wrote, believing its manifest only for names that we use."""
        try:
            names = read_manifest(self.folder)["files"]
            return [_MANIFEST, *(n for n in names if n in _FILES or _IN_FOLDER.fullmatch(n))]
        except (KeyError, TypeError):
            return []

    @contextmanager
    def drafting(self, record: dict[str, object]) -> Iterator[Path]:
        """Yield an empty folder, whose files move into place only if the block succeeds.

        The manifest takes `record` as it is when the block ends.
        """
        with ExitStack() as tidy:
            _make_folder(self.folder, tidy)
            with files.drafting(self.folder) as draft:
                yield draft
                written = (path for path in draft.rglob("*") if path.is_file())
                names = sorted(path.relative_to(draft).as_posix() for path in written)
                manifest = {"version": __version__, **record, "files": names}
                (draft / _MANIFEST).write_text(json.dumps(manifest, indent=2, default=str))
                self._check_folder(names)  # another run may have finished meanwhile
                files.swap_in(draft, [*names, _MANIFEST], outdated=self._earlier())


def read_manifest(folder: Path) -> Any:
    """Return the manifest of the command that wrote a folder, or an empty one."""
    try:
        return json.loads((folder / _MANIFEST).read_bytes())
    except (OSError, ValueError):
        return {}


def _make_folder(folder: Path, tidy: ExitStack) -> None:
    for place in reversed([folder, *folder.parents]):
        if not place.is_dir():
            place.mkdir(exist_ok=True)
            tidy.callback(_remove_if_empty, place)


def _remove_if_empty(folder: Path) -> None:
    if not any(folder.iterdir()):
        folder.rmdir()
