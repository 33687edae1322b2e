"""Cohorts with several samples of a patient, who is still one life in every test."""

import pandas as pd

from .._utils.progress import log
from ._access import Data, column, has_column, patients

_PREFERENCE = {"primary": 0, "normal": 2}  # any other type, or none, comes between them


def sample_columns(data: Data) -> list[str]:
    """List the columns that decide which sample stands for a patient: a result's sources."""
    if sample_patients(data).is_unique:
        return []
    return [name for name in ("patient", "sample_type") if has_column(data, name)]


def sample_patients(data: Data) -> pd.Series:
    """Say whose sample each row is: ``obs["patient"]``, or else the row's own name."""
    rows = patients(data).to_series()
    if not has_column(data, "patient"):
        return rows
    stated = column(data, "patient").astype(object)
    return stated.map(str, na_action="ignore").where(stated.notna(), rows)


def one_per_patient(data: Data, usable: pd.Index, *, within: pd.Series | None = None) -> pd.Index:
    """Keep one of each patient's `usable` samples: a primary tumour, then the first by name.

    No label or outcome enters the choice. With `within`, a patient keeps one sample in each of its
    groups, as a comparison of tumours with their normal tissue needs.
    """
    samples = sample_patients(data).loc[usable].sort_index().to_frame("patient")
    if samples["patient"].is_unique:
        return usable
    if has_column(data, "sample_type"):
        types = column(data, "sample_type").loc[samples.index].astype(str).str.lower()
        rank = types.str.extract(f"({'|'.join(_PREFERENCE)})")[0].map(_PREFERENCE).fillna(1)
        samples = samples.loc[rank.sort_values(kind="stable").index]
    if within is not None:
        samples["group"] = within
    repeats = samples.index[samples.duplicated()]
    if len(repeats):
        log.info("A patient counts once, so %d further samples are left out.", len(repeats))
    return usable[~usable.isin(repeats)]
