"""The sections on the cohort and its patients."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from .. import _data, get, pl
from .._normalize.scaler_store import KEY as NORMALIZE
from .._normalize.scaler_store import normalized_mods
from ._blocks import Block, Download, Note, Plot, Table
from ._study import Study


def cohort(study: Study) -> Iterator[Block]:
    """Show who has which assay, and how each was read."""
    data = study.data
    table = get.overview(data, table="modalities").set_index("modality")
    table.columns = pd.Index(["Patients", "Features"])
    fitted = {m: _data.load(data, NORMALIZE, NORMALIZE, mod=m) for m in normalized_mods(data)}
    if fitted:
        kept = {mod: result.values["n_selected"] for mod, result in fitted.items()}
        table["Features kept"] = pd.Series(kept)
        kinds = {mod: result.params["kind"].replace("_", " ") for mod, result in fitted.items()}
        table["Read as"] = pd.Series(kinds)
    yield Table("The assays.", table.reset_index(names="Assay"))
    yield Plot("overview", "Which patient has which assay.", partial(pl.overview, data))
    yield Download("assays", "Which patient has which assay", get.overview(data).reset_index())


def patients(study: Study) -> Iterator[Block]:
    """Give each patient's label."""
    yield Download("labels", "Each patient's label", study.patients.reset_index())
    if study.prediction:
        yield from _coverage(study.prediction[1])


def _coverage(prediction: _data.Result) -> Iterator[Block]:
    coverage = prediction.table("coverage")
    headers = {
        "modality": "Assay",
        "n_features": "Model's features",
        "n_found": "Found here",
        "n_patients": "Patients",
        "n_used": "With enough measured",
    }
    yield Table("How much the model had to go on.", coverage[list(headers)].rename(columns=headers))
    yield Download("coverage", "The model's features that this cohort has", coverage)
    if prediction.params["refit_scaling"]:
        yield Note(
            "The scaling was refitted on this cohort. That assumes a mix of subtypes like the "
            "training cohort's, and makes each label depend on who else is here."
        )
