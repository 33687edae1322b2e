"""Weighing every check of a validation into one answer."""

from collections.abc import Iterator, Mapping
from typing import Literal

import numpy as np
import pandas as pd

from ..._stats.multiple_testing import fdr

Verdict = Literal["yes", "no", "cannot tell"]

LEVEL = 0.05
LEAST_PATIENTS = 10

_MOSTLY_UNLIKE, _FEW_UNLIKE = 0.5, 0.2  # shares of the measured patients
_UNSURE = 0.7  # mean confidence
_MARKERS_AGREE = 0.7
_COMMON = 0.1  # a subtype's share in training
_NEARLY_ABSENT = 0.25  # of that share
_ENOUGH_TO_DISPROVE = 30  # labelled patients for each subtype


def weigh_checks(
    checks: pd.DataFrame, tables: Mapping[str, pd.DataFrame], *, n_weighed: int, was_distinct: bool
) -> tuple[Verdict, list[str]]:
    """Say whether the subtypes recur, and why. `checks` has a `value` and a `p_value` by name."""
    groups = tables["groups"]
    n_labelled = int(groups["n_patients"].sum())
    if n_weighed < LEAST_PATIENTS:
        return "cannot tell", [f"too few patients are measured well enough ({n_weighed})"]
    unlike = f"{n_weighed - n_labelled} of {n_weighed} patients are unlike the training cohort"
    if n_labelled < (1 - _MOSTLY_UNLIKE) * n_weighed:
        return "no", [unlike]
    doubts = [unlike] if n_labelled < (1 - _FEW_UNLIKE) * n_weighed else []
    doubts += _other_doubts(checks, tables)
    p_value = checks["p_value"]["clusters"]
    if np.isnan(p_value):
        return "cannot tell", ["too few patients or subtypes are labelled for a test", *doubts]
    if p_value >= LEVEL:
        doubts.insert(0, "the subtypes are no more distinct here than cuts of one population")
        # Strata were never distinct, and a small cohort seldom shows a gap.
        disproved = was_distinct and n_labelled >= _ENOUGH_TO_DISPROVE * len(groups)
        return "no" if disproved else "cannot tell", doubts
    if doubts:
        return "cannot tell", doubts
    return "yes", ["the patients are like the training cohort, and form the same separate groups"]


def _other_doubts(checks: pd.DataFrame, tables: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    groups, value = tables["groups"], checks["value"]
    expected = groups[groups["training_share"] >= _COMMON]
    if (expected["upper"] < _NEARLY_ABSENT * expected["training_share"]).any():
        yield "a common subtype is all but absent"
    if value["confidence"] < _UNSURE:
        yield "the labels are unsure"
    if value["markers"] < _MARKERS_AGREE:
        yield "many markers point the other way"
    if (hazards := tables.get("hazards")) is not None:
        reversed_ = (hazards["direction"] == "opposite") & (hazards["reference_p_value"] < LEVEL)
        if (reversed_ & (fdr(hazards["p_difference"].to_numpy(float)) < LEVEL)).any():
            yield "a difference in survival is reversed"
