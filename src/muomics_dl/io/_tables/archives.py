"""Tar and zip archives."""

import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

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
    if archive.suffix.lower() == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            zipped.extractall(folder)  # zipfile itself keeps paths inside, and makes no links
    else:
        with tarfile.open(archive) as tar:
            tar.extractall(folder, filter=_inside)


def _inside(member: tarfile.TarInfo, folder: str) -> tarfile.TarInfo | None:
    """Skip the members that lead out of the folder."""
    try:
        return None if member.name.startswith("/") else tarfile.data_filter(member, folder)
    except tarfile.FilterError:
        return None
