"""Reactome's pathways."""

import tempfile
import zipfile
from pathlib import Path

from .._utils.files import PathLike
from ..io import read_gmt
from ._download import fetch

_ARCHIVE = "https://reactome.org/download/current/ReactomePathways.gmt.zip"


def reactome(*, cache: PathLike | None = None, url: str = _ARCHIVE) -> dict[str, list[str]]:
    """Download Reactome's human pathways (CC0), or load them from the cache.

    The release that was current at the first call is the one that stays in the cache. Reactome's
    own address is untried: this is tested against a local server only.

    Parameters
    ----------
    cache
        The folder for downloads. By default ``muomics_dl`` in the user's cache folder.
    url
        The address of a GMT file, plain or zipped: a mirror, or an earlier release.

    Returns
    -------
    Each pathway's gene symbols, for :func:`~muomics_dl.tl.enrich`.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> pathways = mu.datasets.reactome()  # doctest: +SKIP
    """
    suffix = Path(url.partition("?")[0]).suffix
    path = fetch(url, "ReactomePathways.gmt" + (suffix if suffix in (".zip", ".gz") else ""), cache)
    if suffix != ".zip":
        return read_gmt(path)
    with zipfile.ZipFile(path) as archive, tempfile.TemporaryDirectory() as folder:
        names = [name for name in archive.namelist() if name.endswith(".gmt")]
        if not names:
            raise ValueError(f"{url} holds no GMT file. Pass the address of one as url=.")
        return read_gmt(archive.extract(names[0], folder))
