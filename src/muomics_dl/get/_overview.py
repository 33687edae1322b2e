"""Which patient has which assay."""

import pandas as pd

from .. import _data
from .._data import Data
from .._utils.errors import check_choice


def overview(mdata: Data, *, table: str = "patients") -> pd.DataFrame:
    """Tabulate which patient has which assay.

    Parameters
    ----------
    mdata
        The cohort.
    table
        ``"patients"``: a row a patient, with a boolean column for each modality.
        ``"modalities"``: ``modality``, ``n_patients`` and ``n_features``.
        ``"patterns"``: a row for each combination of assays, with its ``n_patients``; those with
        the most assays come first.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mu.get.overview(mu.datasets.acc(), table="modalities").head(2)
      modality  n_patients  n_features
    0      cna          90         198
    1    mirna          80         471
    """
    check_choice("table", table, ("patients", "modalities", "patterns"))
    mods = _data.modalities(mdata)
    if table == "modalities":
        sizes = [(mod, *adata.shape) for mod, adata in mods.items()]
        return pd.DataFrame(sizes, columns=["modality", "n_patients", "n_features"])
    patients = _data.patients(mdata)
    present = pd.DataFrame(
        {mod: patients.isin(_data.patients(mdata, mod)) for mod in mods},
        index=patients.rename("patient"),
    )
    if table == "patients":
        return present
    patterns = present.groupby(list(mods)).size().reset_index(name="n_patients")
    rank = patterns[list(mods)].sum(axis=1) * (len(patients) + 1) + patterns["n_patients"]
    return patterns.loc[rank.sort_values(ascending=False, kind="stable").index].reset_index(
        drop=True
    )
