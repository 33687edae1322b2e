"""Saving a cohort."""

import io
from pathlib import Path

import anndata
import h5py
import mudata

from .. import _data
from .._data import Data
from .._utils.files import PathLike, replacing, uninterrupted


def write_h5mu(mdata: Data, path: PathLike) -> None:
    """Save a cohort with its results, so that a failed write loses nothing.

    ``MuData.write`` destroys the file that was there if it fails; this writes beside the target
    and then renames. Open the file with :func:`mudata.read_h5mu` or
    :func:`~muomics_dl.io.read_cohort`.

    Parameters
    ----------
    mdata
        The cohort. An AnnData is written as h5ad.
    path
        The file to write or replace; a replaced file keeps its permissions. If it cannot be
        written, as on a full disk, an OSError says why.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import muomics_dl as mu
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     mu.io.write_h5mu(mu.datasets.simulate(n_obs=30), f"{folder}/cohort.h5mu")
    ...     [file.name for file in pathlib.Path(folder).iterdir()]
    ['cohort.h5mu']
    """
    _data.modalities(mdata)
    with replacing(path) as draft, draft.open("w+b", buffering=0) as disk:
        sink = _UnfailingFile(draft, disk)
        # An interrupt inside a write would count as a failed one.
        with uninterrupted(), _data.mudata_options():
            if isinstance(mdata, anndata.AnnData):
                mdata.strings_to_categoricals()
                with h5py.File(sink, "w") as file:
                    anndata.io.write_elem(file, "/", mdata)
                    if mdata.raw is None:  # a backed object would take the empty entry for data
                        file.pop("raw", None)
            else:
                mudata.write_h5mu(sink, mdata)
        if sink.error:
            raise OSError(sink.error.errno, sink.error.strerror, str(path))


class _UnfailingFile:
    """A file that carries on in memory once the disk refuses it, and keeps the error for later.

    HDF5 cannot close a file after a failed write, and then crashes the interpreter.
    """

    def __init__(self, path: Path, disk: io.FileIO) -> None:
        self._path = path
        self._file: io.FileIO | io.BytesIO = disk
        self.error: OSError | None = None

    def __fspath__(self) -> str:  # mudata opens the file once more, to write its header
        return str(self._path)

    def __getattr__(self, name: str) -> object:
        # h5py looks a method up for each call, so it follows the move to memory.
        return getattr(self._file, name)

    def write(self, content: bytes) -> None:
        rest = memoryview(content)
        while rest:
            try:
                rest = rest[self._file.write(rest) :]
            except OSError as error:
                self._move_to_memory(error)

    def truncate(self, size: int) -> None:
        try:
            self._file.truncate(size)
        except OSError as error:
            self._move_to_memory(error)

    def _move_to_memory(self, error: OSError) -> None:
        position = self._file.tell()
        self._file, self.error = io.BytesIO(self._path.read_bytes()), error
        self._file.seek(position)
