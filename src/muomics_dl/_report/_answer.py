"""The answer that a report leads with."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from .._utils.text import format_p
from ._blocks import Finding
from ._study import AbsentError, Study
from ._words import counted, listed, percent

SIGNIFICANT = 0.05
SURE = 0.8  # of a patient's label

_STABLE, _FAIRLY_STABLE = 0.9, 0.75  # mean confidence
_LITTLE_CONCORDANCE = 0.01

_Reply: TypeAlias = tuple[str, str, Literal["yes", "caution", "no", "unknown"]]


@dataclass(frozen=True)
class Answer:
    """A headline, what it means, and a finding for each question that a reviewer will ask."""

    headline: str
    meaning: str
    findings: list[Finding]


def answer(study: Study) -> Answer:
    """Sum up a study in plain words."""
    try:
        n_groups = study.labels.nunique()
    except AbsentError as absent:
        if study.validation:
            meaning = "mu.tl.predict(mdata, model) would add each patient's label to this report."
            return Answer("A saved model, tested on this cohort", meaning, _recurrence(study))
        meaning = f"{absent.note.call} finds them; until then, this describes only the cohort."
        return Answer("No subtypes have been sought yet", meaning, [])
    questions: dict[str, Callable[[Study], _Reply]] = {}
    if n_groups > 1:
        questions = {
            "How sure are the labels?" if study.prediction else "Are they stable?": _stability,
            "Do they differ in survival?": _survival,
            f"Do they add to {_covariates(study)}?": _added_value,
            "Could they be an artefact?": _artefact,
        }
    findings = [_ask(question, reply, study) for question, reply in questions.items()]
    if study.prediction:  # new patients often have no outcomes yet
        findings = [finding for finding in findings if finding.tone != "unknown"]
    return Answer(*_headline(study, n_groups), _recurrence(study) + findings)


def _ask(question: str, reply: Callable[[Study], _Reply], study: Study) -> Finding:
    try:
        return Finding(question, *reply(study))
    except AbsentError as absent:
        why = f"Run {absent.note.call}." if absent.note.call else absent.note.text
        return Finding(question, "Not tested", why, "unknown")


def _headline(study: Study, n_groups: int) -> tuple[str, str]:
    if study.prediction:
        return _predicted(study)
    try:
        verdict = study.consensus.values
    except AbsentError as absent:
        return f"{counted(n_groups, 'group')}, not tested for being subtypes", absent.note.text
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


def _predicted(study: Study) -> tuple[str, str]:
    labels, reasons = study.labels, study.patients["reason"].dropna()
    meaning = "A saved model gave the labels; nothing was clustered here."
    if len(reasons):
        meaning += f" The commonest reason for no label is “{reasons.mode()[0]}”."
    return f"{labels.count():,} of {counted(len(labels), 'patient')} labelled", meaning


def _stability(study: Study) -> _Reply:
    _, source = study.prediction or (None, study.consensus)
    confidence = study.patients["confidence"].dropna().astype(float)
    mean, sure = confidence.mean(), percent((confidence >= SURE).mean())
    level = int(np.digitize(mean, [_FAIRLY_STABLE, _STABLE]))
    tone: Literal["yes", "caution"] = "yes" if mean >= _STABLE else "caution"
    if source.tool == "predict":
        evidence = f"The mean probability is {percent(mean)}; {sure} of labels reach {SURE:.0%}."
        return ("Unsure", "Fairly sure", "Sure")[level], evidence, tone
    evidence = (
        f"When resamples were clustered afresh, patients kept their label {percent(mean)} of the "
        f"time; {sure} of them kept it at least {SURE:.0%} of the time."
    )
    return ("Many labels are not", "Mostly", "Yes")[level], evidence, tone


def _tests(study: Study) -> pd.DataFrame:
    return study.result("survival")[1].table("tests").set_index("test")


def _survival(study: Study) -> _Reply:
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


def _added_value(study: Study) -> _Reply:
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


def _artefact(study: Study) -> _Reply:
    result = study.result("confounders")[1]
    tested = result.table("tests").query("strength != 'untested'")
    if tested.empty:
        raise AbsentError("No technical factor is recorded that could be tested.")
    for strength, words, how in (
        ("strong", "Possibly", "closely"),
        ("moderate", "In part, perhaps", "moderately"),
    ):
        if len(found := tested.loc[tested["strength"] == strength, "description"]):
            evidence = f"The groups {how} follow {listed(found)}: that may be biology or technique."
            return words, evidence, "caution"
    evidence = f"The groups follow no technical factor more than weakly, of {len(tested)} tested."
    return "No sign of it", evidence, "yes"


def _recurrence(study: Study) -> list[Finding]:
    if study.validation is None:
        return []
    checks = study.validation[1].table("summary").set_index("check")
    clusters, question = checks.loc["clusters"], "Do the clusters recur here?"
    if np.isnan(clusters["p_value"]):
        return [Finding(question, "Not tested", clusters["finding"], "unknown")]
    if clusters["p_value"] < SIGNIFICANT:
        return [Finding(question, "Yes", clusters["finding"], "yes")]
    return [Finding(question, "Not clearly", clusters["finding"], "no")]
