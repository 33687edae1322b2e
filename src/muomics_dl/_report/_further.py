"""The sections that appear only if their tools have run: validation, and results on the model."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import pandas as pd

from .. import _data, get, pl
from .._utils.errors import StaleResultError
from ._blocks import Block, Download, Plot, Table
from ._study import AbsentError, Study

_VALIDATION_TABLES = {
    "summary": "The checks of the validation",
    "coverage": "Each assay's coverage and shift",
    "groups": "Each group's share and in-group proportion",
    "markers": "Whether each group's markers recur",
    "marker_effects": "Each marker's effect in both cohorts",
    "hazards": "The hazard ratios in both cohorts",
}
# Each has a plot and a getter of its own name, which are loaded only if it has run.
_ON_THE_MODEL = {
    "reconstruction": "How well the network restores each assay",
    "compare": "Methods side by side",
    "search": "The search over the network's settings",
}


def validation(study: Study) -> Iterator[Block]:
    """Show whether a model's findings recur in this cohort."""
    if study.validation is None:
        return
    key, result = study.validation
    summary = result.table("summary")
    checks = {"Check": summary["check"].str.capitalize(), "Finding": summary["finding"]}
    yield Table("Whether the model's findings recur in this cohort.", pd.DataFrame(checks))
    yield Plot(
        "validation",
        "This cohort beside the training cohort.",
        partial(pl.validate, study.data, key=key),
    )
    for name, description in _VALIDATION_TABLES.items():
        if name in result.tables:
            yield Download(f"validation_{name}", description, result.table(name))


def model(study: Study) -> Iterator[Block]:
    """Show what is known of the network behind the groups."""
    with suppress(AbsentError):
        yield from _importance(study)
    for tool, description in _ON_THE_MODEL.items():
        with suppress(AbsentError):
            key, _ = study.result(tool)
            yield Plot(tool, f"{description}.", partial(getattr(pl, tool), study.data, key=key))
            yield Download(tool, description, getattr(get, tool)(study.data, key=key))
    with suppress(AbsentError, StaleResultError):
        rep = study.clustering.params["use_rep"][0]
        if trained := _data.embeddings(study.data).get(rep):
            losses = get.training(study.data, key=trained)
            description = "The training loss in each epoch"
            yield Plot("training", f"{description}.", partial(pl.training, study.data, key=trained))
            yield Download("training", description, losses)


def _importance(study: Study) -> Iterator[Block]:
    key, result = study.result("importance")
    shares = result.table("modalities")
    if set(shares["group"]) != set(study.labels.cat.categories):  # another model's, or renamed
        return
    if shares["modality"].nunique() > 1:
        caption = "Each assay's share in what sets each of the model's groups apart."
        yield Plot("importance", caption, partial(pl.importance, study.data, key=key))
        yield Download("importance_assays", "Each assay's share in each group", shares)
    features = result.table("features")
    yield Download("importance_features", "Each feature's share in each group", features)
