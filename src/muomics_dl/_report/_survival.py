"""The findings on survival."""

from contextlib import suppress

import numpy as np
import pandas as pd

from .._utils.text import format_p
from ._blocks import SIGNIFICANT, Finding
from ._study import AbsentError, Reply, Study
from ._words import counted, listed

_LITTLE_CONCORDANCE = 0.01


def findings(study: Study) -> list[Finding]:
    """Say whether the groups differ in survival, and whether that is news."""
    return [
        study.ask("Do they differ in survival?", _survival),
        study.ask(f"Do they add to {_covariates(study)}?", _added_value),
    ]


def _tests(study: Study) -> pd.DataFrame:
    return study.result("survival")[1].table("tests").set_index("test")


def _survival(study: Study) -> Reply:
    tests = _tests(study)
    test = tests.loc["logrank_permutation"]
    if np.isnan(test["p_value"]):
        raise AbsentError(f"The log-rank test was {test['note']}.")
    shuffles = study.result("survival")[1].params["n_permutations"]
    floor = ", the least it can give" if test["p_value"] * (shuffles + 1) < 1.5 else ""
    evidence = (
        f"Log-rank p {format_p(tests.loc['logrank', 'p_value'])} (by permutation, "
        f"p {format_p(test['p_value'])}{floor}), from {counted(test['n_events'], 'event')} in "
        f"{counted(test['n_patients'], 'patient')}."
    )
    if test["p_value"] < SIGNIFICANT:
        return "Yes", evidence, "yes"
    return "No clear difference", evidence, "no"


def _covariates(study: Study) -> str:
    with suppress(AbsentError):
        if names := study.result("survival")[1].params["covariates"]:
            return listed(names)
    return "age and stage"


def _added_value(study: Study) -> Reply:
    tests = _tests(study)
    if "cox_adjusted" not in tests.index:
        raise AbsentError("The survival analysis was given no covariates to adjust for.")
    test = tests.loc["cox_adjusted"]
    if np.isnan(test["p_value"]):
        raise AbsentError(f"The adjusted model was {test['note']}.")
    scores = study.result("survival")[1].table("concordance").set_index("model")["concordance"]
    evidence = f"Added to a Cox model of {_covariates(study)}, p {format_p(test['p_value'])}."
    if np.isfinite(scores.get("added", np.nan)):
        evidence += (
            f" Cross-validated concordance goes from {scores['covariates']:.3f} to "
            f"{scores['both']:.3f}."
        )
    if test["p_value"] >= SIGNIFICANT:
        return "Not clearly", evidence, "no"
    if scores.get("added", np.nan) < _LITTLE_CONCORDANCE:
        return "Yes, but they predict little more", evidence, "caution"
    return "Yes", evidence, "yes"
