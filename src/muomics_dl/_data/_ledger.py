"""Telling what this library wrote from what is the user's.

``uns["muomics_dl"]`` lists our entries by slot. A user may later put values of their own under one
of our names in `obs`, so ``obsm["muomics_dl"]`` holds a checksum of each cell that we wrote there.
It has a row a patient, and so stays true when the cohort is subset or reordered.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from .._utils.arrays import Array
from ._access import Data
from ._storable import check_name

_KEY = "muomics_dl"
_CHECKED = "checked"  # the columns of obs that the columns of obsm[_KEY] belong to


def written_columns(holder: Data, slot: str = "obs") -> list[str]:
    """List the names in a slot under which this library has written."""
    return [str(name) for name in holder.uns.get(_KEY, {}).get(slot, [])]


def is_ours(holder: Data, name: str, slot: str = "obs") -> bool:
    """Say whether an entry is there, and holds what this library wrote."""
    if name not in getattr(holder, slot) or name not in written_columns(holder, slot):
        return False
    recorded = _recorded(holder).get(name) if slot == "obs" else None
    if recorded is None:  # format 1 kept names alone
        return True
    cells = pd.DataFrame({"then": recorded, "now": _checksums(holder.obs[name])})
    cells = cells.dropna(subset="now").drop_duplicates()  # blanking a label adds nothing to lose
    if cells["then"].equals(cells["now"]):
        return True
    # A clustering's groups are still its own after they have been given other names.
    is_renamed = cells.notna().all(axis=None) and (cells.nunique() == len(cells)).all()
    return bool(name in holder.uns and len(cells) > 1 and is_renamed)


def check_writable(holder: Data, names: Iterable[str], slot: str = "obs") -> None:
    """Refuse to overwrite an entry of `obs`, `obsm` or `layers` that is the user's."""
    for name in names:
        check_name(name)
        if name in getattr(holder, slot) and not is_ours(holder, name, slot):
            why = "is already there and muomics_dl did not write it"
            if name in written_columns(holder, slot):
                why = "has been edited since muomics_dl wrote it"
            raise ValueError(
                f"{slot}[{name!r}] {why}. Pass another key_added, or rename what is there."
            )


def claim(holder: Data, slot: str, names: Iterable[str]) -> None:
    """List entries as ours, refusing those that are the user's."""
    names = list(names)
    check_writable(holder, names, slot)
    _list(holder, slot, sorted({*written_columns(holder, slot), *names}))


def record_columns(data: Data, names: Iterable[str]) -> None:
    """Remember what these columns of `obs` hold now."""
    checksums = _recorded(data) | {name: _checksums(data.obs[name]) for name in names}
    if present := sorted(name for name in checksums if name in data.obs):
        data.obsm[_KEY] = np.column_stack([checksums[name] for name in present])
        _list(data, _CHECKED, present)


def _list(holder: Data, slot: str, names: list[str]) -> None:
    holder.uns[_KEY] = {**holder.uns.get(_KEY, {}), slot: names}


def _recorded(data: Data) -> dict[str, Array]:
    names, checksums = written_columns(data, _CHECKED), data.obsm.get(_KEY)
    if checksums is None or checksums.shape[1] != len(names):
        return {}
    return dict(zip(names, checksums.T, strict=True))


def _checksums(values: pd.Series) -> Array:
    """Turn each cell into a float32, the only kind of number that mudata keeps in `obsm`."""
    if values.dtype.kind in "biuf":
        return values.to_numpy(np.float32, na_value=np.nan)
    hashes = pd.util.hash_array(values.astype(str).to_numpy(object)) % 2**24
    return np.where(values.isna(), np.nan, hashes).astype(np.float32)
