"""How much of each assay an embedding explains."""

import numpy as np
import pandas as pd

from .. import _data
from ._normalized import normalized


def variance(mdata: _data.Data, *, use_rep: str | None = None) -> pd.DataFrame:
    """Return the share of each assay's variance that each component of an embedding explains.

    The normalised features are regressed on the components, over the patients who have the assay.
    A component gets what it adds to those before it, less what a random one would add. An assay's
    shares therefore sum to its adjusted R², and one near zero may be slightly negative.

    Parameters
    ----------
    mdata
        A cohort that is normalised and has an embedding, as after :func:`muomics_dl.tl.subtype`.
    use_rep
        A key of ``obsm``; not needed if there is only one embedding of ours.

    Returns
    -------
    A row for each ``modality`` and ``component`` (from 1), with the ``share`` and ``n_patients``.
    An assay with few patients gets only as many components as half their number.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.acc()
    >>> mu.pp.normalize(mdata)
    >>> encoder = mu.tl.sda(mdata, epochs=5)
    >>> list(mu.get.variance(mdata).groupby("modality")["share"].sum().index)
    ['cna', 'mirna', 'protein', 'rna']
    """
    embedding = _data.read_embedding(mdata, use_rep).astype(float)
    mods = [mod for mod, adata in _data.modalities(mdata).items() if "normalize" in adata.uns]
    tables = []
    for mod in mods or _data.modalities(mdata):  # with none, `normalized` names the step to run
        values = normalized(mdata, mod)
        values = values.loc[values.index.intersection(embedding.index)].astype(float)
        components = embedding.loc[values.index].iloc[:, : len(values) // 2]
        if len(values) < 4:
            continue
        centred = (values - values.mean()).to_numpy()
        basis, triangle = np.linalg.qr(components - components.mean())
        is_new = np.abs(np.diag(triangle)) > 1e-6 * np.abs(triangle).max()
        shares = is_new * ((basis.T @ centred) ** 2).sum(axis=1) / ((centred**2).sum() or 1)
        by_chance = (1 - shares.sum()) / (len(values) - 1 - is_new.sum())
        columns = {"component": np.arange(len(shares)) + 1, "share": shares - is_new * by_chance}
        tables.append(pd.DataFrame({"modality": mod, **columns, "n_patients": len(values)}))
    return pd.concat(tables, ignore_index=True)
