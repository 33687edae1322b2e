"""The report's sections, in order. One that yields nothing to show is left out."""

from collections.abc import Callable, Iterator

from . import _biology, _cohort, _further, _groups, _outcomes
from ._blocks import Block
from ._study import Study

SECTIONS: dict[str, Callable[[Study], Iterator[Block]]] = {
    "Groups": _groups.subtypes,
    "Choice of k": _groups.choice_of_k,
    "Survival": _outcomes.survival,
    "Clinical features": _outcomes.clinical,
    "Confounders": _outcomes.confounders,
    "Markers": _biology.markers,
    "Pathways": _biology.pathways,
    "Validation": _further.validation,
    "The model": _further.model,
    "Cohort": _cohort.cohort,
    "Patients": _cohort.patients,
}
