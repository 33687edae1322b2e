"""What quality control found, for the steps that must act on it. Without it, nothing is found."""

import numpy as np
import pandas as pd

from .. import _data
from .._data import Data
from .inputs import Inputs, ModalityInputs

KEY = "qc"  # in the cohort's uns, and in each modality's obsm


def sample_table(data: Data, mod: str) -> pd.DataFrame | None:
    """Return a modality's measures and flags by patient, if it has been checked."""
    adata = _data.modality(data, mod)
    if not (_data.stored_keys(data, KEY) and _data.is_ours(adata, KEY, "obsm")):
        return None
    return _data.read_obsm(adata, KEY)


def bad_samples(data: Data, mod: str) -> pd.Index:
    """Return the patients whose sample in this modality failed, or is an outlier."""
    table = sample_table(data, mod)
    if table is None:
        return pd.Index([], dtype=object)
    return table.index[table[["failed", "outlier"]].notna().any(axis=1)]


def without_bad_samples(data: Data, inputs: Inputs) -> Inputs:
    """Drop the samples that failed or are outliers, and the patients who then have none."""
    modalities = {}
    for mod, x in inputs.modalities.items():
        good = ~inputs.patients[x.rows].isin(bad_samples(data, mod))
        parts = (x.rows, x.values, x.coverage)
        modalities[mod] = x if good.all() else ModalityInputs(*(part[good] for part in parts))
    return Inputs(inputs.patients, modalities).with_modalities()


def near_copies(data: Data) -> pd.Series:
    """Map each patient who repeats another to the one who counts: the first by name."""
    sets = pd.Series([], index=pd.Index([], dtype=object), dtype=np.float64)
    for mod in _data.modalities(data):
        if (table := sample_table(data, mod)) is not None:
            sets = sets.combine_first(table["copy_set"].dropna())
    names = sets.sort_index().index.to_series()
    first = names.groupby(sets).transform("first") if len(sets) else names
    return first[first != names].rename(None)
