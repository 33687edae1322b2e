"""The output folder, which takes all of a run's files or none of them."""

import json
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from .. import __version__
from ._arguments import PROGRAM

REPORT, LABELS, MODEL, COHORT = "report.html", "labels.csv", "model.safetensors", "cohort.h5mu"
TABLES, FIGURES = "tables", "figures"

_MANIFEST = f"{PROGRAM}.json"
_FILES = (REPORT, LABELS, MODEL, COHORT, _MANIFEST)
_IN_FOLDER = re.compile(rf"({TABLES}|{FIGURES})/[\w-]+\.(csv|png|svg)")


@dataclass(frozen=True)
class Output:
    """A folder to write to, and whether an earlier run's files there may be replaced."""

    folder: Path
    overwrite: bool

    def check(self, inputs: Sequence[Path]) -> None:
        """Refuse inputs that are absent or in the way, and a folder that cannot take the output."""
        at_risk = {(self.folder / name).resolve() for name in (*_FILES, *self._earlier())}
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
        self._check_folder()

    def _check_folder(self) -> None:
        for place in (self.folder, self.folder / TABLES, self.folder / FIGURES):
            nearest = next(p for p in (place, *place.absolute().parents) if os.path.lexists(p))
            if not nearest.is_dir():
                raise NotADirectoryError(f"{nearest} is not a folder. Pass another --out.")
            if not os.access(nearest, os.W_OK | os.X_OK):
                raise PermissionError(f"{nearest} cannot be written to. Pass another --out.")
        for name in _FILES:
            if (self.folder / name).is_dir():
                raise IsADirectoryError(f"{self.folder / name} is a folder. Pass another --out.")
        taken = [name for name in _FILES if os.path.lexists(self.folder / name)]
        taken += [f"{name}/" for name in (TABLES, FIGURES) if any(self.folder.glob(f"{name}/*"))]
        if taken and not self.overwrite:
            raise FileExistsError(
                f"{self.folder} already holds {taken[0]}. Pass --overwrite to replace earlier "
                "output, or another --out."
            )

    def _earlier(self) -> list[str]:
        """List what the last run wrote, believing its manifest only for names that we use."""
        try:
            names = json.loads((self.folder / _MANIFEST).read_bytes())["files"]
            return [name for name in names if name in _FILES or _IN_FOLDER.fullmatch(name)]
        except (OSError, ValueError, KeyError, TypeError):
            return []

    @contextmanager
    def drafting(self, settings: dict[str, object]) -> Iterator[Path]:
        """Yield an empty folder, whose files move into place only if the block succeeds."""
        with ExitStack() as undo:
            _make_folder(self.folder, undo)
            with tempfile.TemporaryDirectory(dir=self.folder, prefix=".writing-") as scratch:
                draft = Path(scratch, "new")
                draft.mkdir()
                yield draft
                written = (path for path in draft.rglob("*") if path.is_file())
                names = sorted(path.relative_to(draft).as_posix() for path in written)
                manifest = {"version": __version__, "options": settings, "files": names}
                (draft / _MANIFEST).write_text(json.dumps(manifest, indent=2, default=str))
                self._check_folder()  # another run may have finished meanwhile
                self._swap(draft, [*names, _MANIFEST], aside=Path(scratch))
            undo.pop_all()

    def _swap(self, draft: Path, names: list[str], aside: Path) -> None:
        with ExitStack() as undo:
            for number, name in enumerate(sorted({*self._earlier(), *names})):
                target = self.folder / name
                if os.path.lexists(target) and not target.is_dir():
                    undo.callback(target.replace(aside / str(number)).replace, target)
                if name in names:
                    _make_folder(target.parent, undo)
                    undo.callback((draft / name).replace(target).unlink)
            undo.pop_all()


def _make_folder(folder: Path, undo: ExitStack) -> None:
    for place in reversed([folder, *folder.parents]):
        if not place.is_dir():
            place.mkdir(exist_ok=True)
            undo.callback(_remove_if_empty, place)


def _remove_if_empty(folder: Path) -> None:
    if not any(folder.iterdir()):
        folder.rmdir()
