"""Reading an argument that names some features."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from .._data import Data, modality
from .._utils.arguments import Names, as_list
from .._utils.errors import examples

_VERSION = re.compile(r"^(ENS\w+)\.\d+")


def matches(features: pd.Index, names: list[str]) -> pd.Index:
    """Return the features so named: ``TP53|7157`` by either part, an Ensembl id by its stem."""
    text, wanted = "\n".join(features), set(names)
    if not any(name in text for name in wanted):
        return features[:0]
    stems = [_VERSION.sub(r"\1", name) for name in features] if "ENS" in text else features
    named = [not wanted.isdisjoint(stem.split("|")) for stem in stems]
    return features[np.array(named) | features.isin(wanted)]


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
