"""How well a network gives its input back."""

import pandas as pd

from .. import _data


def reconstruction(mdata: _data.Data, *, key: str = "reconstruction") -> pd.DataFrame:
    """Return the result of ``tl.reconstruction``.

    Parameters
    ----------
    mdata
        The cohort.
    key
        The result's key in `uns`.

    Returns
    -------
    A row for each `modality`, `level` (``"modality"`` or ``"joint"``) and set of `patients`
    (``"all"``, or ``"training"`` and ``"held out"``), with `n_patients` and

    `correlation`
        Pearson's, of each feature across patients, averaged over the `n_features` that vary.
    `squared_error`
        Summed over features and averaged over patients.
    `baseline_error`
        The same when each feature is predicted by its mean in the training cohort.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.acc()
    >>> mu.pp.normalize(mdata)
    >>> mu.tl.reconstruction(mdata, mu.tl.sda(mdata, epochs=5))
    >>> sorted(set(mu.get.reconstruction(mdata)["level"]))
    ['joint', 'modality']
    """
    return _data.load(mdata, key, "reconstruction").table("scores")
