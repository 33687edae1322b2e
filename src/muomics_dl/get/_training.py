"""The losses of a training run."""

import pandas as pd

from .. import _data


def training(mdata: _data.Data, *, key: str | None = None, table: str = "losses") -> pd.DataFrame:
    """Return the losses that ``tl.sda``, ``tl.dbn`` or ``tl.fine_tune`` recorded.

    Parameters
    ----------
    mdata
        The cohort.
    key
        The result's key in `uns`. By default, that of the only embedding.
    table
        ``"losses"`` has `stage`, `member`, `epoch` and `loss`, the mean over patients.
        ``"layers"`` has each layer's `name`, `inputs`, `units` and `activation`.
        ``"modalities"`` has each `modality` and its `weight`, from 1 down to 0 for one that held
        only noise and was left out.
        ``"overlap"``, after ``tl.fine_tune``, has each `modality`, the first encoder's
        `n_features`, `n_matched` and their `share`.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.acc()
    >>> mu.pp.normalize(mdata)
    >>> encoder = mu.tl.sda(mdata, epochs=5)
    >>> list(mu.get.training(mdata).columns)
    ['stage', 'member', 'epoch', 'loss']
    """
    if key is None:
        keys = _data.embeddings(mdata)
        if len(keys) > 1:
            raise ValueError(
                f"There are several networks; pass key= one of {sorted(keys.values())}."
            )
        key = next(iter(keys.values()), "sda")
    return _data.load(mdata, key, "sda", "dbn", "fine_tune").table(table)
