"""Matching a new cohort's assays and feature ids to a model's."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from .. import _data
from .._utils.arguments import Names
from .._utils.errors import examples
from .._utils.progress import log

_ID_COLUMN = re.compile(r"(?<![a-z])ids?$|symbol|name|gene$|ensembl|entrez|hugo|hgnc|probe", re.I)
_VERSION = r"(?<=^ENS[A-Z]\d{11})\.\d+$"
_MOSTLY_UNIQUE = 0.8


@dataclass(frozen=True)
class Vocabulary:
    """The features that a model reads in one assay, in which layer, and their other ids."""

    features: pd.Index
    layer: str | None
    aliases: Mapping[str, list[str]]  # for each kind of id, one a feature; "" where there is none


def id_columns(adata: AnnData) -> dict[str, pd.Index]:
    """Return the columns of `var` that hold ids, as text."""
    return {
        str(name): pd.Index(column.astype(object).map(_data.group_name).where(column.notna(), ""))
        for name, column in adata.var.items()
        if _ID_COLUMN.search(str(name)) and column.nunique() > 1
    }


def aliases_of(adata: AnnData, features: pd.Index) -> dict[str, list[str]]:
    """Return the other ids that a training cohort has for some of its features."""
    positions = adata.var_names.astype(str).get_indexer(features)
    if not len(adata.var.columns) or (positions < 0).any():
        return {}
    columns = {name: ids[positions] for name, ids in id_columns(adata).items()}
    return {
        n: ids.tolist() for n, ids in columns.items() if ids.nunique() > _MOSTLY_UNIQUE * len(ids)
    }


def matched(
    data: _data.Data,
    wanted: Mapping[str, Vocabulary],
    mods: Names | None,
    feature_map: Mapping[str, str] | None,
) -> tuple[_data.Data, dict[str, str]]:
    """Return the cohort under the model's names, and the cohort's name for each assay found."""
    if feature_map is not None:
        if not hasattr(feature_map, "items"):
            raise TypeError("feature_map= takes a dictionary from the cohort's ids to the model's.")
        pairs = ((old, new) for old, new in feature_map.items() if pd.notna(new))
        feature_map = {_data.group_name(old): _data.group_name(new) for old, new in pairs}
    # Picking a few patients from a MuData leaves the assays that they lack there, but empty.
    given = {mod: x for mod, x in _data.modalities(data, mods).items() if 0 not in x.shape}
    names, ids = {}, {}
    for mod, name in _pairs(given, wanted):
        translated = _translated(given[name], wanted[mod], feature_map)
        if translated.isin(wanted[mod].features).any():
            names[mod], ids[mod] = name, translated
    if len(given) == 1 and len(names) > 1:
        best = max(names, key=lambda mod: _jaccard(ids[mod], wanted[mod].features))
        names = {best: names[best]}
    _tell_of_mismatches(given, wanted, names, ids)
    is_renamed = any(mod != name for mod, name in names.items()) and isinstance(data, MuData)
    if is_renamed or any(not ids[mod].equals(given[name].var_names) for mod, name in names.items()):
        modalities = {
            mod: _with_ids(data, name, wanted[mod].layer, ids[mod]) for mod, name in names.items()
        }
        if isinstance(data, AnnData):
            return modalities.popitem()[1], names
        with _data.mudata_options():
            renamed = MuData(modalities)
        renamed.obs = data.obs.reindex(renamed.obs_names)
        return renamed, names
    return data, names


def _pairs(
    given: Mapping[str, AnnData], wanted: Mapping[str, Vocabulary]
) -> Iterator[tuple[str, str]]:
    """Pair the model's assays with the cohort's by name: the same, in any case, or as a word.

    A cohort's only assay, if its name says nothing, may be any of the model's.
    """
    spare, pairs = [name for name in given if name not in wanted], {}
    for mod in wanted:
        word = re.compile(rf"(?<![a-z]){re.escape(mod)}(?![a-z])", re.I)
        alike = [name for name in spare if word.fullmatch(name)] or [*filter(word.search, spare)]
        if mod in given or len(alike) == 1:
            pairs[mod] = mod if mod in given else alike[0]
    if not pairs and len(given) == 1:
        pairs = dict.fromkeys(wanted, next(iter(given)))
    yield from pairs.items()


def _jaccard(first: pd.Index, second: pd.Index) -> float:
    shared = int(second.isin(first).sum())
    return shared / (len(first) + len(second) - shared)


def _spellings(ids: pd.Index) -> list[pd.Index]:
    """Drop case and Ensembl's versions; of ids such as ``TP53|7157``, offer each half too."""
    ids = ids.astype(str).str.upper()
    halves = [ids.str.split("|").str[end] for end in (0, -1)] if "|" in ids[0] else []
    return [x.str.replace(_VERSION, "", regex=True) for x in (ids, *halves)]


def _translated(
    adata: AnnData, wanted: Vocabulary, feature_map: Mapping[str, str] | None
) -> pd.Index:
    """Name an assay's features as the model does, through whichever ids match most of them."""
    ids = adata.var_names.astype(str)
    if feature_map is not None:
        keys = _spellings(pd.Index([*feature_map, ""]))[0]
        loosely = dict(zip(keys, feature_map.values(), strict=False))
        pairs = zip(ids, _spellings(ids)[0], strict=True)
        ids = pd.Index([feature_map.get(x, loosely.get(y, x)) for x, y in pairs], dtype=object)
    best, n_best = ids, int(wanted.features.isin(ids).sum())
    if n_best >= 0.9 * min(len(ids), len(wanted.features)):
        return ids
    theirs = [x for column in (ids, *id_columns(adata).values()) for x in _spellings(column)]
    for column in (wanted.features, *map(pd.Index, wanted.aliases.values())):
        for ours in _spellings(column):
            lookup = pd.Series(wanted.features, ours)[~ours.duplicated(keep=False) & (ours != "")]
            for spelling in theirs:
                found = lookup.reindex(spelling)
                if found.nunique() > n_best:
                    best, n_best = pd.Index(np.where(found.notna(), found, ids)), found.nunique()
    return best


def _with_ids(data: _data.Data, mod: str, layer: str | None, ids: pd.Index) -> AnnData:
    """Copy an assay under other ids. Of features that share one, a patient's highest stands."""
    matrix, adata = _data.matrix(data, mod, layer), _data.modality(data, mod)
    values = matrix.read(dtype=np.float64)
    if not ids.is_unique:  # unlike a mean, the highest is the same probe on any scale
        order = ids.argsort()
        ids, starts = pd.Index(ids[order]), np.flatnonzero(~ids[order].duplicated())
        values, ids = np.fmax.reduceat(values[:, order], starts, axis=1), ids[starts]
    obs = adata.obs.set_axis(adata.obs_names.astype(str)).loc[matrix.patients]
    declared = {key: value for key, value in adata.uns.items() if isinstance(value, str)}
    layers = {} if layer is None else {layer: values}
    return AnnData(values, obs, pd.DataFrame(index=ids), declared, layers=layers)


def _tell_of_mismatches(
    given: Mapping[str, AnnData],
    wanted: Mapping[str, Vocabulary],
    names: Mapping[str, str],
    ids: Mapping[str, pd.Index],
) -> None:
    """Refuse a cohort with nothing to read, and warn of each assay that is renamed or left out."""

    def described(assays: Mapping[str, pd.Index]) -> str:
        return "; ".join(f"{mod!r} with {examples(x, 2)}" for mod, x in assays.items())

    lacking = described({mod: x.features for mod, x in wanted.items() if mod not in names})
    unused = described({mod: x.var_names for mod, x in given.items() if mod not in names.values()})
    cure = (
        "Rename the assays to match, or map the ids with feature_map=, from yours to the model's."
    )
    if not names:
        raise ValueError(
            f"The cohort has none of the model's features. The model reads {lacking}. "
            f"The cohort has {unused}. {cure}"
        )
    if lacking and unused:
        log.warning("The cohort's %s is left out: the model reads %s. %s", unused, lacking, cure)
    for mod, name in names.items():
        if name != mod and _data.LONE_MODALITY not in (mod, name):
            log.warning("The cohort's %r is read as the model's %r.", name, mod)
        if n_changed := int((ids[mod] != given[name].var_names).sum()):
            log.info("%s: %d feature ids were translated to the model's.", name, n_changed)
