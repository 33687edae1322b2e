"""The normalised matrix."""

import pandas as pd

from .. import _data
from .._data import Data
from .._normalize.inputs import normalized_frame, normalized_inputs
from .._normalize.scaler_store import stored_scalers


def normalized(mdata: Data, mod: str | None = None) -> pd.DataFrame:
    """Apply a modality's stored normalisation and return the matrix that the networks see.

    Parameters
    ----------
    mdata
        A cohort on which :func:`~muomics_dl.pp.normalize` has run.
    mod
        The modality; needless where there is only one.

    Returns
    -------
    The patients who have the assay by the selected features, both sorted by name. Missing values
    are filled in.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=60, missing=0)
    >>> mu.pp.normalize(mdata, n_features=50)
    >>> mu.get.normalized(mdata, "rna").shape
    (60, 50)
    """
    mod = _data.modality_name(mdata, mod)
    scaler = stored_scalers(mdata, mod)[mod]
    values = normalized_frame(mdata, mod, scaler)
    if scaler.settings.complete:
        complete = normalized_inputs(mdata, stored_scalers(mdata)).with_modalities(every=True)
        return values[values.index.isin(complete.patients)]
    return values
