"""Tar and zip archives."""

import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

_SUFFIXES = (".tar.gz", ".tgz", ".tar", ".zip")


def is_archive(path: Path) -> bool:
    """Say whether a file's name is that of an archive."""
    return path.name.lower().endswith(_SUFFIXES) and not path.is_dir()


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """Yield an archive's content as a temporary folder. Any other path is yielded as it is."""
    if not is_archive(path):
        yield path
        return
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, path.name)  # so that messages name the archive
        folder.mkdir()
        try:
            _unpack(path, folder)
        except (tarfile.TarError, zipfile.BadZipFile, EOFError, zlib.error) as error:
            raise ValueError(f"{path} is truncated, or is not an archive ({error}).") from None
        content = [p for p in folder.iterdir() if not p.name.startswith((".", "__MACOSX"))]
        yield content[0] if len(content) == 1 and content[0].is_dir() else folder


def _unpack(archive: Path, folder: Path) -> None:
    """Copy out plain files only, and only to places inside the folder."""
    if archive.suffix.lower() == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            zipped.extractall(folder)  # zipfile itself keeps paths inside, and makes no links
        return
    with tarfile.open(archive) as tar:
        for member in tar:
            parts = PurePosixPath(member.name.replace("\\", "/")).parts
            is_inside = parts and not any(part == ".." or set(part) & set("/:") for part in parts)
            if member.isfile() and is_inside and (source := tar.extractfile(member)):
                target = folder.joinpath(*parts)
                target.parent.mkdir(parents=True, exist_ok=True)
                with source, target.open("wb") as copy:
                    shutil.copyfileobj(source, copy)
