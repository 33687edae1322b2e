"""Downloads, and the cache that only ever holds whole files."""

import gzip
import hashlib
import logging
import zipfile
import zlib
from pathlib import Path
from typing import Any

import pooch

from .._utils.files import PathLike
from .._utils.progress import log, progress_bar

_TIMEOUT_SECONDS = 60
_NOT_FOUND = (403, 404)  # S3 answers 403 for a file that it does not have


def cached_path(url: str, name: str, cache: PathLike | None) -> Path:
    """Say where a download is kept. Each address has its own folder, so mirrors never mix."""
    root = pooch.os_cache("muomics_dl") if cache is None else Path(cache).expanduser()
    return root / hashlib.sha256(url.encode()).hexdigest()[:12] / name


def fetch(url: str, name: str, cache: PathLike | None) -> Path:
    """Return the cached copy of a file, downloading it first if there is none."""
    path = cached_path(url, name, cache)
    if path.is_file():
        return path
    log.info(f"Downloading {url} to {path}.")

    def download(url: str, draft: str, owner: Any, check_only: bool = False) -> None:
        Path(draft).unlink()  # pooch's is private; a new one follows the umask, and can be shared
        with progress_bar(name, 0, "B") as bar:
            bar.unit_scale = True
            get = pooch.HTTPDownloader(
                progressbar=_Progress(bar), chunk_size=2**18, timeout=_TIMEOUT_SECONDS
            )
            get(url, draft, owner)
        _check_whole(Path(draft), name)

    logger = pooch.get_logger()
    level = logger.level
    logger.setLevel(logging.WARNING)
    try:
        # The publishers replace their files in place, so there is no checksum to know beforehand.
        pooch.retrieve(url, None, fname=name, path=path.parent, downloader=download)
    except (OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        if getattr(getattr(error, "response", None), "status_code", None) in _NOT_FOUND:
            raise FileNotFoundError(f"The server has no {url}.") from None
        raise OSError(
            f"Could not download {url} ({error}). Nothing of it was kept. Try again, or pass a "
            "mirror's address as url=."
        ) from None
    finally:
        logger.setLevel(level)
    return path


class _Progress:
    """A bar that is always true, as pooch requires: tqdm's own is false while its total is 0."""

    def __init__(self, bar: Any) -> None:
        self.total = 0
        self._bar = bar
        self.reset, self.close = bar.reset, bar.close

    def update(self, size: int) -> None:
        self._bar.total = self.total
        self._bar.update(size)


def _check_whole(draft: Path, name: str) -> None:
    """Catch a cut that the server did not announce, and a web page sent in the file's place."""
    if name.endswith(".gz"):
        with gzip.open(draft) as file:
            if not sum(map(len, iter(lambda: file.read(2**22), b""))):
                raise EOFError("the file is empty")
    elif name.endswith(".zip"):
        with zipfile.ZipFile(draft) as archive:
            if archive.testzip() is not None:
                raise zipfile.BadZipFile("the archive is damaged")
    else:
        text = draft.read_bytes()
        if text.lstrip().startswith(b"<") or not text.endswith(b"\n"):
            raise EOFError("what came is not a whole table")
