"""The answer on groups that were found in this cohort, or given by the user."""

import numpy as np

from ._blocks import SURE, Answer, Tone
from ._study import AbsentError, Reply, Study
from ._words import counted, percent

_STABLE, _FAIRLY_STABLE = 0.9, 0.75  # mean confidence


def answer(study: Study) -> Answer:
    """Say what the groups are, and whether they are stable."""
    n_groups = study.labels.nunique()
    findings = [study.ask("Are they stable?", _stability)] if n_groups > 1 else []
    return Answer(*_headline(study, n_groups), findings)


def _headline(study: Study, n_groups: int) -> tuple[str, str]:
    try:
        verdict = study.consensus.values
    except AbsentError as absent:
        return f"{counted(n_groups, 'group')}, not tested for being subtypes", str(absent)
    if verdict["verdict"] == "distinct":
        return f"{n_groups} distinct subtypes", (
            "The patients fall into separate groups, with a gap between every pair of them."
        )
    if verdict["verdict"] == "gradient":
        return f"A gradient, cut into {n_groups} groups", (
            "The patients differ in more than noise, but some of these groups shade into one "
            "another. They can be useful strata; they are not shown to be distinct subtypes."
        )
    cut = f"The {n_groups} groups below are an arbitrary cut." if n_groups > 1 else ""
    return "No evidence of subtypes", (
        "These patients look like one population; a larger cohort or other assays might yet show "
        f"more. {cut or 'They all share one label.'}"
    )


def _stability(study: Study) -> Reply:
    _ = study.consensus  # only resampling measures stability
    confidence = study.patients["confidence"].dropna().astype(float)
    mean, sure = confidence.mean(), percent((confidence >= SURE).mean())
    level = int(np.digitize(mean, [_FAIRLY_STABLE, _STABLE]))
    tone: Tone = "yes" if mean >= _STABLE else "caution"
    evidence = (
        f"When resamples were clustered afresh, patients kept their label {percent(mean)} of the "
        f"time; {sure} of them kept it at least {SURE:.0%} of the time."
    )
    return ("Many labels are not", "Mostly", "Yes")[level], evidence, tone
