"""The section on the cohort, and on how its files were read."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from .. import _data, get, pl
from .._normalize.scaler_store import KEY as NORMALIZE
from .._normalize.scaler_store import normalized_mods
from ._blocks import Block, Download, Plot, Table, Text
from ._study import Study
from ._words import counted, listed, plain


def cohort(study: Study) -> Iterator[Block]:
    """Show who has which assay, and how much of each was used."""
    data = study.data
    table = get.overview(data, table="modalities").set_index("modality")
    table.columns = pd.Index(["Patients", "Features"])
    fitted = {m: _data.load(data, NORMALIZE, NORMALIZE, mod=m) for m in normalized_mods(data)}
    if fitted:
        kept = {mod: result.values["n_selected"] for mod, result in fitted.items()}
        table["Features kept"] = pd.Series(kept)
        kinds = {mod: plain(result.params["kind"]) for mod, result in fitted.items()}
        table["Read as"] = pd.Series(kinds).reindex(table.index, fill_value="(not clustered)")
    yield Table("The assays.", table.reset_index(names="Assay"))
    has = get.overview(data)
    if not has.all(axis=None):
        yield Plot("overview", "Which patient has which assay.", partial(pl.overview, data))
    yield Download(
        "assays", "Which patient has which assay", has.reset_index(allow_duplicates=True)
    )


def reading(study: Study) -> Iterator[Block]:
    """List what the reader decided about the files."""
    if len(decisions := get.reading(study.data)):
        yield Text("Everything above rests on these decisions. Check them against the files.")
        shown = decisions[["source", "decision", "evidence"]].rename(columns=str.capitalize)
        shown["Source"] = shown["Source"].mask(shown["Source"] == shown["Source"].shift(), "")
        yield Table("How the files were read.", shown)
        yield Download("reading", "Each decision, with the option that overrides it", decisions)


def methods(study: Study) -> Iterator[str]:
    """Describe the cohort."""
    patients = counted(len(_data.patients(study.data)), "patient")
    assays = listed(
        f"{plain(mod)} ({adata.n_obs:,} patients, {counted(adata.n_vars, 'feature')})"
        for mod, adata in _data.modalities(study.data).items()
    )
    yield f"The cohort comprised {patients}, with data on {assays}."
