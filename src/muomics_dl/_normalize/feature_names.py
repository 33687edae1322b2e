"""Reading an argument that names some features."""

from collections.abc import Mapping

import pandas as pd

from .._data import Data, modality
from .._utils.arguments import Names, as_list
from .._utils.errors import examples


def matches(features: pd.Index, names: list[str]) -> pd.Index:
    """Return the features so named: ``TP53|7157`` by either part, an Ensembl id by its stem."""
    if not names:
        return features[:0]
    parts = features.to_series().str.replace(r"^(ENS\w+)\.\d+", r"\1", regex=True)
    named = parts.str.split("|").explode().isin(names)
    return named.index[named].unique().union(features.intersection(names))


def named_features(
    data: Data, mods: list[str], exclude: Names | Mapping[str, Names] | None
) -> dict[str, pd.Index]:
    """Resolve ``exclude=`` in each modality, refusing names of which none is a feature."""
    if not isinstance(exclude, Mapping):
        exclude = dict.fromkeys(mods, as_list(exclude))
    asked = {mod: as_list(exclude.get(mod)) for mod in mods}
    found = {mod: matches(modality(data, mod).var_names, asked[mod]) for mod in mods}
    if any(asked.values()) and not any(map(len, found.values())):
        names = as_list(name for names in asked.values() for name in names)
        raise ValueError(
            f"exclude= names no feature of any modality: {examples(names)}. It takes feature "
            f"names, such as {examples(modality(data, mods[0]).var_names[:2])}."
        )
    return found
