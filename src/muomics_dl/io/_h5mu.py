"""Saving a cohort."""

from anndata import AnnData

from .. import _data
from .._data import Data
from .._utils.files import PathLike, replacing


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
        The file to write or replace.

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
    with replacing(path) as draft, _data.mudata_options():
        (mdata.write_h5ad if isinstance(mdata, AnnData) else mdata.write_h5mu)(draft)
