"""The report's sections, in order. One that yields nothing to show is left out."""

from collections.abc import Callable, Iterator

from . import (
    _biology,
    _cohort,
    _groups,
    _lookups,
    _methods,
    _network,
    _outcomes,
    _prediction,
    _quality,
    _survival,
)
from ._blocks import Block
from ._study import Study

SECTIONS: dict[str, Callable[[Study], Iterator[Block]]] = {
    "Groups": _groups.subtypes,
    "Prediction": _prediction.prediction,
    "Validation": _prediction.validation,
    "Gene panel": _prediction.signature,
    "Patients": _lookups.patients,
    "Choice of k": _groups.choice_of_k,
    "Survival": _survival.survival,
    "Clinical features": _outcomes.clinical,
    "Other labels": _outcomes.comparison,
    "Confounders": _quality.confounders,
    "Sample quality": _quality.quality,
    "Markers": _biology.markers,
    "Copy number": _biology.copy_number,
    "Mutations": _biology.mutations,
    "Look up a feature": _lookups.features,
    "Pathways": _biology.pathways,
    "The model": _network.network,
    "Cohort": _cohort.cohort,
    "The files": _cohort.reading,
    "Methods": _methods.methods,
}
PANEL_SECTIONS = ["Gene panel", "Cohort", "Methods"]
# The command draws a section as soon as it has run the step named here, or else at the end.
_READY_AFTER = {
    "reading": ("Cohort", "The files"),
    "labels": ("Groups", "Choice of k", "Other labels", "Cohort", "Sample quality", "Patients"),
    "markers": ("Markers", "Copy number", "Mutations", "Look up a feature"),
    "outcomes": ("Survival", "Clinical features", "Confounders"),
    "pathways": ("Pathways",),
}


def ready_after(step: str) -> tuple[str, ...]:
    """List the sections that can be built once a step of the command has run."""
    return _READY_AFTER[step]
