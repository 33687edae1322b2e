"""Writing annotations by name, all or nothing."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any

import mudata
import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from .._utils.arrays import Array
from ._access import DERIVED_FROM, Data, all_modalities, derived_modalities, modality, patients
from ._ledger import claim, is_ours, record_columns
from ._storable import check_name, storable_column

_being_written: ContextVar[Data | None] = ContextVar("being_written", default=None)


@contextmanager
def mudata_options() -> Iterator[None]:
    """Make mudata 0.3 leave the modalities' columns where they are, as 0.4 does.

    One gene symbol in two modalities is fine here, so mudata's advice to rename them is muted.
    """
    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", "var_names are not unique|Cannot join columns")
        if hasattr(mudata, "set_options"):
            # set_options itself logs to the root logger, which spoils the user's logging set-up.
            from mudata._core.config import OPTIONS

            stack.callback(OPTIONS.update, pull_on_update=OPTIONS["pull_on_update"])
            OPTIONS["pull_on_update"] = False
        yield


@contextmanager
def writing(data: Data) -> Iterator[None]:
    """Make the object safe to write to, and undo every write if the block raises."""
    if _being_written.get() is data:  # the outer block will undo this one's writes too
        yield
        return
    _make_actual(data)
    holders = [data, *all_modalities(data).values()] if isinstance(data, MuData) else [data]
    with ExitStack() as undo:
        for holder in holders:
            _remember(holder, undo)
        token = _being_written.set(data)
        try:
            yield
        finally:
            _being_written.reset(token)
        undo.pop_all()


def _make_actual(data: Data) -> None:
    # What is written to a view is lost, or leaks into its parent.
    if isinstance(data, AnnData):
        if data.is_view:
            data._init_as_actual(data.to_memory() if data.isbacked else data.copy())
        return
    everyone = patients(data)
    with mudata_options():
        if data.is_view:
            data._init_as_actual(data.copy())
        for adata in data.mod.values():
            _make_actual(adata)
        if len(data.obs_names) != len(everyone) or not everyone.isin(data.obs_names).all():
            data.update()


def _remember(holder: Data, undo: ExitStack) -> None:
    def restore(slot: Any, entries: dict[str, Any]) -> None:
        for key in [key for key in slot if key is not None and key not in entries]:
            del slot[key]
        for key, value in entries.items():
            slot[key] = value

    undo.callback(setattr, holder, "obs", holder.obs.copy())
    slots = [holder.uns, holder.obsm]
    if isinstance(holder, AnnData):
        undo.callback(setattr, holder, "var", holder.var.copy())
        slots.append(holder.layers)
    for slot in slots:
        undo.callback(restore, slot, {key: slot[key] for key in slot if key is not None})


def write_obs(data: Data, columns: Mapping[str, pd.Series | None]) -> None:
    """Write columns, indexed by patient, to the cohort's `obs`; None removes one of ours."""
    with writing(data):
        written = [name for name, values in columns.items() if values is not None]
        claim(data, "obs", written)
        for name, values in columns.items():
            if values is not None:
                data.obs[name] = storable_column(values.reindex(data.obs_names))
            elif is_ours(data, name):
                del data.obs[name]
        record_columns(data, written)


def write_obsm(
    data: Data, key: str, values: pd.DataFrame | None, *, as_frame: bool = False
) -> None:
    """Write rows, indexed by patient, to `obsm`; None removes an entry of ours.

    mudata cannot update an object that holds an array of integers, so those become the narrowest
    floats that hold them.
    """
    with writing(data):
        if values is None:
            if is_ours(data, key, "obsm"):
                del data.obsm[key]
            return
        claim(data, "obsm", [key])
        if as_frame:
            aligned = values.reindex(data.obs_names)
            data.obsm[key] = pd.DataFrame(
                {name: storable_column(aligned[name]) for name in aligned}
            )
        else:
            given, rows = values.to_numpy(), values.index.get_indexer(data.obs_names)
            dtype = np.promote_types(given.dtype, np.float16)
            array = np.full((len(rows), given.shape[1]), np.nan, dtype)
            array[rows >= 0] = given[rows[rows >= 0]]
            data.obsm[key] = array


def check_derived(data: Data, name: str) -> None:
    """Refuse a name for a derived modality that cannot be saved, or that is taken."""
    check_name(name)
    if name not in derived_modalities(data) and (name in all_modalities(data) or name in data.obsm):
        raise ValueError(
            f"The cohort already has a modality or obsm {name!r}. Pass another key_added."
        )


@contextmanager
def adding_derived(data: MuData, name: str, adata: AnnData, *, source: str) -> Iterator[None]:
    """Add a modality that was computed from `source`, and take it out again if the block raises."""
    check_derived(data, name)
    _make_actual(data)
    before = dict(data.mod)
    adata.uns[DERIVED_FROM] = source
    with mudata_options():
        try:
            data.mod[name] = adata
            yield
        except BaseException:
            del data.mod[name]
            data.mod.update(before)
            raise
        if name in before:  # mudata cannot follow features that change all at once
            del data.mod[name]
            data.update()
            data.mod[name] = adata
        data.update()


def write_var(data: Data, mod: str | None, columns: Mapping[str, Array | None]) -> None:
    """Write columns, in stored feature order, to a modality's `var`; None removes one of ours."""
    with writing(data):
        adata = modality(data, mod)
        for name, values in columns.items():
            if values is None:
                if is_ours(adata, name, "var"):
                    del adata.var[name]
            elif name in adata.var and not is_ours(adata, name, "var"):
                raise ValueError(
                    f"var[{name!r}] of modality {mod!r} is already there and muomics_dl did not "
                    "write it. Rename that column."
                )
            else:
                claim(adata, "var", [name])
                adata.var[name] = values


def write_layer(data: Data, mod: str | None, key: str, values: pd.DataFrame) -> None:
    """Write a patients-by-features frame as a layer; what it does not cover is NaN."""
    with writing(data):
        adata = modality(data, mod)
        claim(adata, "layers", [key])
        adata.layers[key] = values.reindex(
            index=adata.obs_names, columns=adata.var_names
        ).to_numpy()
