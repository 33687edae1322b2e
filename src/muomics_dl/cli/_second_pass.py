"""Taking the subtypes from an earlier run, where nothing that they rest on has changed.

A run's manifest records what its training read. The cohort is always read afresh, so that new
clinical columns and assays count, and only the results of training are carried over.
"""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import mudata
import pandas as pd

from .. import __version__, _data, io, models, tl
from .._data import Data
from .._data._fingerprints import column_digest
from .._normalize.scaler_store import normalized_mods
from .._report._words import listed
from .._utils.errors import examples
from ._console import Console
from ._output import COHORT, MODEL, read_manifest
from ._settings import CommandSettings
from ._subtyping import batches, clustered_mods, find_subtypes, read_normals

_OPTIONS = ("k", "model", "preset", "epochs", "device", "keep_flagged", "seed")
_SHAPING_THE_OUTPUT = {
    name: f"--{name.replace('_', '-')}"
    for name in (
        *("names", "endpoints", "time", "covariates", "compare_with", "gene_sets"),
        *("exclude_genes", "exclude_genes_file", "figure_format"),
    )
} | {"patient_ids": "--no-patient-ids"}
_COLUMN = "the column of labels"
_LEDGER = "muomics_dl"  # which the writers keep themselves
_LEAST_OVERLAP = 0.5  # Jaccard index: below it, a name would mean other patients than it did


def _training_inputs(settings: CommandSettings, mdata: Data, key: str) -> dict[str, Any]:
    """Describe all that the subtypes depend on, under names that can go into a message."""

    def columns(names: list[str]) -> dict[str, str]:
        return {name: column_digest(_data.column(mdata, name)) for name in names}

    def values(data: Data, mod: str) -> list[str]:
        stated = _data.modality(data, mod).uns
        kind = [str(stated.get(name)) for name in ("kind", "scale")]
        return [_data.matrix_digest(_data.matrix(data, mod)), *kind]

    mods = clustered_mods(settings, mdata)
    inputs = {
        "the version": __version__,
        _COLUMN: key,
        "the choice of assays": mods,
        **{f"the assay {mod}": values(mdata, mod) for mod in mods},
        **{f"--{name.replace('_', '-')}": getattr(settings, name) for name in _OPTIONS},
        "--batch": {mod: columns(names) for mod, names in batches(settings, mdata).items()},
        "--keep": sorted(settings.keep),
        "--regress-out": columns(list(settings.regress_out)),
    }
    if settings.cohort and settings.cohort.is_file() and normalized_mods(mdata):
        inputs["the h5mu"] = _file_digest(settings.cohort)  # training takes its scaling as it is
    if settings.preset == "young2017":
        normals = read_normals(settings)
        inputs["the normal tissue"] = [values(normals, mod) for mod in _data.modalities(normals)]
    return inputs


@dataclass(frozen=True)
class Training:
    """What a run's manifest says of how its subtypes came about."""

    inputs: dict[str, Any]
    results: dict[str, list[str]]  # the keys that it wrote in each uns; "" is the cohort's
    names: dict[str, str]  # given to the groups afterwards
    files: dict[str, str]  # digests, so that a file that has been edited is not believed

    @classmethod
    def recorded_in(cls, folder: Path) -> Self | None:
        """Read the record of the run in a folder, if there is one."""
        try:
            return cls(**read_manifest(folder)["training"])
        except (KeyError, TypeError):
            return None

    def obstacle(self, inputs: dict[str, Any], folder: Path) -> str:
        """Say why these subtypes cannot be taken over, if they cannot."""
        changed = [name for name, value in inputs.items() if self.inputs.get(name) != value]
        if not changed:
            now = file_digests(folder)
            changed = [name for name in (MODEL, COHORT) if now.get(name) != self.files.get(name)]
        return f"{listed(changed)} changed" if changed else ""


def subtypes(
    settings: CommandSettings, mdata: Data, key: str, console: Console
) -> "tuple[models.Model, Training]":
    """Put named subtypes into the cohort, from an earlier run if that is sound, or else afresh."""
    folder, inputs = settings.reuse or settings.out, _training_inputs(settings, mdata, key)
    earlier = Training.recorded_in(folder)
    if earlier:
        _warn_of_dropped_options(settings, folder, console)
    obstacle = earlier.obstacle(inputs, folder) if earlier else "it holds no run of this version"
    if earlier and not obstacle:
        console.notice(f"Keeping the subtypes of the earlier run in {folder}.")
        model, results, named = _carry_over(folder, earlier, mdata), earlier.results, earlier.names
    elif settings.reuse:
        raise ValueError(
            f"The subtypes in {folder} cannot be reused, as {obstacle}. Repeat that run's options "
            "for finding subtypes, or leave out --reuse to train again."
        )
    else:
        if earlier:
            console.notice(f"Training again, as {obstacle} since the earlier run.")
        console.step("Normalising, training and clustering")
        before = {mod: dict(holder.uns) for mod, holder in _holders(mdata).items()}
        model, named = find_subtypes(settings, mdata, key), {}
        results = {
            mod: [name for name, entry in holder.uns.items() if entry is not before[mod].get(name)]
            for mod, holder in _holders(mdata).items()
        }
        if earlier and settings.names:
            _check_same_groups(_data.groups(mdata, key), folder, earlier, settings.names)
    model = _rename(mdata, model, key, named, settings.names)
    return model, Training(inputs, results, dict(settings.names), files={})


def _warn_of_dropped_options(settings: CommandSettings, folder: Path, console: Console) -> None:
    then, defaults = read_manifest(folder).get("options", {}), CommandSettings(command="run")
    dropped = []
    for name, option in _SHAPING_THE_OUTPUT.items():
        default = getattr(defaults, name)
        had_it = then.get(name, default) != json.loads(json.dumps(default))  # as it was stored
        if had_it and getattr(settings, name) == default:
            dropped.append(option)
    if dropped:
        console.warn(
            f"The earlier run had {listed(dropped)}, which this one lacks, so the new report and "
            "tables go without. Repeat such options, or put them in the [run] table of cohort.toml."
        )


def file_digests(folder: Path) -> dict[str, str]:
    """Digest the two files that a later pass reads."""
    paths = (folder / name for name in (MODEL, COHORT))
    return {path.name: _file_digest(path) for path in paths if path.is_file()}


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _holders(mdata: Data) -> dict[str, Data]:
    return {"": mdata, **_data.modalities(mdata)}


def _carry_over(folder: Path, training: Training, mdata: Data) -> "models.Model":
    earlier, now = _holders(_read_earlier(folder)), _holders(mdata)
    for mod in training.results.keys() & now.keys():
        source, target = earlier[mod], now[mod]
        ours = {
            slot: [name for name in _data.written_columns(source, slot) if name in held]
            for slot in ("obs", "obsm", "var", "layers")
            if (held := getattr(source, slot, None)) is not None
        }
        _data.write_obs(target, {name: source.obs[name] for name in ours["obs"]})
        for name in ours["obsm"]:
            is_frame = isinstance(source.obsm[name], pd.DataFrame)
            _data.write_obsm(target, name, _data.read_obsm(source, name), as_frame=is_frame)
        if mod:
            var = source.var.reindex(target.var_names)
            _data.write_var(mdata, mod, {name: var[name].to_numpy() for name in ours["var"]})
            for name in ours["layers"]:
                _data.write_layer(mdata, mod, name, source.to_df(name))
        carried = (set(training.results[mod]) - {_LEDGER}).intersection(source.uns)
        target.uns.update({name: source.uns[name] for name in carried})
    model = io.read_model(folder / MODEL)
    assert isinstance(model, models.Model)
    return model


def _read_earlier(folder: Path) -> Data:
    with _data.mudata_options():
        return mudata.read_h5mu(folder / COHORT)


def _rename(
    mdata: Data, model: "models.Model", key: str, old: Mapping[str, str], new: Mapping[str, str]
) -> "models.Model":
    """Go from one set of names to another; both are keyed by the groups' numbers."""
    number_of = {name: number for number, name in old.items()}
    numbers = {name: number_of.get(name, name) for name in _data.groups(mdata, key).cat.categories}
    if unknown := [number for number in new if number not in numbers.values()]:
        raise ValueError(
            f"--names has {examples(unknown)}, but the groups are {examples(numbers.values(), 20)}."
        )
    if old == new:
        return model
    names = {name: new.get(number, number) for name, number in numbers.items()}
    renamed = tl.rename(mdata, names, model=model, groupby=key)
    assert renamed is not None
    return renamed


def _check_same_groups(
    labels: pd.Series, folder: Path, earlier: Training, names: Mapping[str, str]
) -> None:
    """Refuse to put names that were chosen for the earlier run's groups onto other groups."""
    if file_digests(folder).get(COHORT) != earlier.files.get(COHORT):
        return
    then = _data.groups(_read_earlier(folder), earlier.inputs[_COLUMN])
    now, then = labels.dropna().align(then.dropna(), join="inner")
    for number, name in names.items():
        is_in, was_in = now == number, then == earlier.names.get(number, number)
        if (is_in & was_in).sum() < _LEAST_OVERLAP * (is_in | was_in).sum():
            raise ValueError(
                f"After training again, group {number} holds other patients than in the earlier "
                f"run, so {name!r} may not fit it. Run without names, and name the new groups "
                "once you have seen them."
            )
