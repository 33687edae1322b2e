"""Reading modalities, patients and annotations by name. Nothing here changes the object."""

from collections.abc import Iterable
from typing import TypeAlias

import pandas as pd
from anndata import AnnData
from mudata import MuData

from .._utils.arguments import as_list
from .._utils.errors import MissingStepError, examples

Data: TypeAlias = MuData | AnnData

LONE_MODALITY = "data"  # what mudata itself calls a bare AnnData
DERIVED_FROM = "derived_from"  # in the uns of a modality that is used only where it is named

_WRITERS = {
    "subtype": " Run mu.tl.subtype(mdata) first, or name another column.",
    "os_days": " Add survival with mu.io.add_clinical(mdata, table), or name another column.",
    "os_event": " Add survival with mu.io.add_clinical(mdata, table), or name another column.",
}


def modalities(data: Data, mods: str | Iterable[str] | None = None) -> dict[str, AnnData]:
    """Return the modalities asked for, sorted by name: by default all that are not derived."""
    if isinstance(data, AnnData):
        present = {LONE_MODALITY: data}
    elif isinstance(data, MuData):
        present = dict(data.mod)
    else:
        raise TypeError(
            f"Expected a MuData or an AnnData, not {type(data).__name__}. "
            "mu.io.read_cohort makes one from files or data frames."
        )
    names = sorted(present.keys() - derived_modalities(data) if mods is None else as_list(mods))
    if not names:
        raise ValueError("There is no modality to work on.")
    if unknown := [name for name in names if name not in present]:
        raise ValueError(
            f"No modality named {examples(unknown)}; there are {examples(sorted(present), 20)}."
        )
    return {name: present[name] for name in names}


def derived_modalities(data: Data) -> dict[str, str]:
    """Map each modality that was computed from another, as gene-set scores are, to that one."""
    mods = data.mod if isinstance(data, MuData) else {}
    return {name: str(a.uns[DERIVED_FROM]) for name, a in mods.items() if DERIVED_FROM in a.uns}


def all_modalities(data: Data) -> dict[str, AnnData]:
    """Return the measured modalities and the derived ones."""
    return modalities(data, [*modalities(data), *derived_modalities(data)])


def modality_name(data: Data, mod: str | None) -> str:
    """Resolve a `mod` argument, which may be left out when there is only one modality."""
    names = list(modalities(data, None if isinstance(data, AnnData) else mod))
    if len(names) > 1:
        raise ValueError(f"Name a modality: one of {examples(names, 20)}.")
    return names[0]


def modality(data: Data, mod: str | None) -> AnnData:
    """Return one modality."""
    return all_modalities(data)[modality_name(data, mod)]


def unique_names(index: pd.Index, what: str, mod: str) -> pd.Index:
    """Return an axis's names, refusing repeats: they could not be aligned."""
    if not index.is_unique:
        repeated = index[index.duplicated()].unique()
        raise ValueError(
            f"Modality {mod!r} repeats {what} names: {examples(repeated)}. Merge or drop the "
            "repeats; mu.io.read_cohort does so for files and data frames."
        )
    if index.dtype != object or index.inferred_type != "string":
        index = pd.Index(index.astype(str), dtype=object)
    return index.rename(None)  # a view, which keeps the hash table that pandas has built


def patients(data: Data, mods: str | Iterable[str] | None = None) -> pd.Index:
    """Return the sorted names of everyone in any of the modalities."""
    names: set[str] = set()
    for mod, adata in modalities(data, mods).items():
        names.update(unique_names(adata.obs_names, "patient", mod).tolist())
    return pd.Index(sorted(names), dtype=object)


def column_names(data: Data) -> list[str]:
    """List what `column` can read: the cohort's columns, then each modality's as `mod:column`."""
    names = [str(name) for name in data.obs.columns]
    if isinstance(data, MuData):
        names += [f"{mod}:{name}" for mod, adata in modalities(data).items() for name in adata.obs]
    return list(dict.fromkeys(names))


def _holders(data: Data, name: str) -> list[pd.Series]:
    mods = all_modalities(data)
    mod, _, bare_name = name.partition(":")
    # mudata 0.3 copies these into the cohort's obs, where they go stale.
    if mod in mods and bare_name in mods[mod].obs:
        return [mods[mod].obs[bare_name]]
    if name in data.obs:
        return [data.obs[name]]
    if mod in derived_modalities(data) and bare_name in mods[mod].var_names:
        return [mods[mod][:, bare_name].to_df()[bare_name]]
    return [adata.obs[name] for adata in mods.values() if name in adata.obs]


def has_column(data: Data, name: str) -> bool:
    """Say whether `column` can read this name."""
    return bool(_holders(data, name))


def column(data: Data, name: str) -> pd.Series:
    """Read an `obs` column for all `patients`, from the cohort or from its modalities."""
    everyone = patients(data)
    found = [values.reindex(everyone).rename(name) for values in _holders(data, name)]
    if not found:
        hint = _WRITERS.get(name, f" There are {examples(column_names(data), 15) or 'none'}.")
        error = MissingStepError if name in _WRITERS else ValueError
        raise error(f"No column {name!r} in obs.{hint}")
    if len(found) == 1:
        return found[0]
    copies = pd.concat(values.dropna().astype(object) for values in found if values.count())
    if (copies.groupby(level=0).nunique() > 1).any():
        raise ValueError(f"The modalities disagree on {name!r}; name one, as 'modality:{name}'.")
    return copies[~copies.index.duplicated()].reindex(everyone).infer_objects()


def read_obsm(data: Data, key: str) -> pd.DataFrame:
    """Read an `obsm` entry for all `patients`; `mod:key` reads a modality's."""
    mods = all_modalities(data)
    mod, _, bare_key = key.partition(":")
    holder, slot = (mods[mod], bare_key) if mod in mods and bare_key else (data, key)
    if slot not in holder.obsm or (holder is data and slot in mods):
        present = [name for name in data.obsm if name not in mods]
        raise ValueError(f"No {key!r} in obsm; there are {examples(present, 15) or 'none'}.")
    values = holder.obsm[slot]
    if getattr(values, "dtype", None) == "float16":  # which pandas cannot reindex
        values = values.astype("float32")
    return pd.DataFrame(values, index=holder.obs_names).reindex(patients(data))


def feature_table(data: Data, mod: str | None) -> pd.DataFrame:
    """Return a copy of a modality's `var`, in its stored order."""
    return pd.DataFrame(modality(data, mod).var).copy()
