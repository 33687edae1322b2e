"""What quality control found, for the steps that must act on it. Without it, nothing is found."""

import numpy as np
import pandas as pd

from .. import _data
from .._data import Data
from .inputs import Inputs, ModalityInputs
from .provenance import checksums

KEY = "sample_qc"  # in the cohort's uns, and in each modality's obsm

_MARKS = ("outlier", "mismatch", "keep")


def sample_table(data: Data, mod: str, *, current: bool = True) -> pd.DataFrame | None:
    """Return a modality's stored measures and flags by patient, if it has been checked.

    With `current`, a check of other values than those last normalised does not count.
    """
    adata = _data.modality(data, mod)
    if not _data.is_ours(adata, KEY, "obsm"):
        return None
    table = pd.DataFrame(adata.obsm[KEY])
    checked = table["checksum"].to_numpy()
    has_row = ~np.isnan(checked)
    if current and (checked != checksums(adata))[has_row].any():
        return None
    return table if has_row.all() else table[has_row].astype(dict.fromkeys(_MARKS, bool))


def bad_samples(data: Data, mod: str) -> pd.Index:
    """Return the patients whose sample in this modality failed, or is an outlier."""
    table = sample_table(data, _data.derived_modalities(data).get(mod, mod))
    if table is None:
        return pd.Index([], dtype=object)
    failure, outlier, keep = (table[name].to_numpy() for name in ("failure", "outlier", "keep"))
    return table.index[((failure != "") | outlier) & ~keep]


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
    tables = (sample_table(data, mod) for mod in _data.modalities(data))
    found = [
        x.loc[~x["keep"], "copy_set"].dropna()
        for x in tables
        if x is not None and x["copy_set"].count()
    ]
    if not any(map(len, found)):
        return pd.Series([], index=pd.Index([], dtype=object), dtype=object)
    sets = pd.concat(x for x in found if len(x)).groupby(level=0).first()
    names = sets.index.to_series()
    first = names.groupby(sets).transform("first")
    return first[first != names].rename(None)


def counted_once(data: Data, usable: pd.Index, *, within: pd.Series | None = None) -> pd.Index:
    """Keep one of the `usable` samples of each patient, and of each set of near-identical ones.

    With `within`, a patient keeps one sample in each of its groups.
    """
    usable, copies = _data.one_per_patient(data, usable, within=within), near_copies(data)
    if copies.empty:
        return usable
    names = usable.sort_values().to_series()
    return usable[~usable.isin(names.index[copies.reindex(names).fillna(names).duplicated()])]
