"""Downloads, and the cache that only ever holds whole files."""

import errno
import gzip
import hashlib
import logging
import socket
import time
import urllib.request
import zipfile
import zlib
from collections.abc import Callable
from http.client import HTTPException
from pathlib import Path
from typing import Any, TypeVar

import pooch

from .._utils.files import PathLike, replacing
from .._utils.progress import log, progress_bar

_TIMEOUT_SECONDS = 60
_NOT_FOUND = (403, 404)  # S3 answers 403 for a file that it does not have
_PAUSES_SECONDS = (0.25, 1.0)  # before each further try
_LONGEST_HEADER = 2**22

_T = TypeVar("_T")


class UnreachableError(OSError):
    """No connection was made, as when the computer is offline."""


def cached_path(url: str, name: str, cache: PathLike | None) -> Path:
    """Say where a download is kept. Each address has its own folder, so mirrors never mix."""
    root = pooch.os_cache("muomics_dl") if cache is None else Path(cache).expanduser()
    return root / hashlib.sha256(url.encode()).hexdigest()[:12] / name


def _with_retries(url: str, attempt: Callable[[], _T]) -> _T:
    """Try again after any failure but a plain 404, since a busy server also answers 403."""
    pauses = list(_PAUSES_SECONDS)
    while True:
        try:
            return attempt()
        except (OSError, EOFError, HTTPException, zipfile.BadZipFile, zlib.error) as error:
            response = getattr(error, "response", None)
            status = getattr(response, "status_code", getattr(error, "code", None))
            getattr(error, "close", lambda: None)()
            is_offline = status is None and _is_unconnected(error)
            if pauses and status != 404 and not is_offline:
                time.sleep(pauses.pop(0))
            elif status in _NOT_FOUND:
                raise FileNotFoundError(f"The server has no {url} (status {status}).") from None
            else:
                raise (UnreachableError if is_offline else OSError)(
                    f"Could not download {url} ({error}). Nothing of it was kept. Try again, or "
                    "pass a mirror's address as url=."
                ) from None


def _is_unconnected(error: BaseException | None) -> bool:
    while error is not None:
        if isinstance(error, ConnectionRefusedError | socket.gaierror):
            return True
        if isinstance(error, OSError) and error.errno in (errno.ENETUNREACH, errno.EHOSTUNREACH):
            return True
        error = error.__cause__ or error.__context__
    return False


def fetch_header(url: str, name: str, cache: PathLike | None) -> list[str]:
    """Return the first row of a gzipped table, without downloading the rest."""
    table, header = cached_path(url, name, cache), cached_path(url, f"{name}.header", cache)

    def first_line() -> bytes:
        with (
            table.open("rb")
            if table.is_file()
            else urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as stream,
            gzip.open(stream) as file,
        ):
            return file.readline(_LONGEST_HEADER)

    line = header.read_bytes() if header.is_file() else _with_retries(url, first_line)
    if not (header.is_file() or table.is_file()):
        header.parent.mkdir(parents=True, exist_ok=True)
        with replacing(header) as draft:
            draft.write_bytes(line)
    return line.decode().rstrip().split("\t")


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
        _with_retries(
            url, lambda: pooch.retrieve(url, None, name, path.parent, downloader=download)
        )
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
