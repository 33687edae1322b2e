"""The answer that the page and the console lead with, gathered from each subject."""

from dataclasses import replace

import numpy as np

from . import _answer, _survival
from ._blocks import SIGNIFICANT, SURE, Answer, Finding
from ._study import AbsentError, Reply, Study
from ._words import counted, listed, percent


def summarize(study: Study) -> Answer:
    """Sum up a study in plain words."""
    try:
        n_groups = study.labels.nunique()
    except AbsentError:
        if study.validation:
            meaning = "No patient's label was stored, so this describes only the checks."
            return Answer("A saved model, tested on this cohort", meaning, _recurrence(study))
        return Answer("No subtypes have been sought yet", "This describes only the cohort.", [])
    lead = _predicted(study) if study.prediction else _answer.answer(study)
    tests = []
    if n_groups > 1:
        tests = [*_survival.findings(study), study.ask("Could they be an artefact?", _artefact)]
    if study.prediction:  # new patients often have no outcomes yet
        tests = [finding for finding in tests if finding.tone != "unknown"]
    return replace(lead, findings=[*_recurrence(study), *lead.findings, *tests])


def _predicted(study: Study) -> Answer:
    labels, reasons = study.labels, study.patients["reason"].dropna()
    meaning = "A saved model gave the labels; nothing was clustered here."
    if len(reasons):
        meaning += f" The commonest reason for no label is “{reasons.mode()[0]}”."
    findings = [study.ask("How sure are the labels?", _sureness)] if labels.nunique() > 1 else []
    return Answer(
        f"{labels.count():,} of {counted(len(labels), 'patient')} labelled", meaning, findings
    )


def _sureness(study: Study) -> Reply:
    confidence = study.patients["confidence"].dropna().astype(float)
    mean, sure = confidence.mean(), percent((confidence >= SURE).mean())
    level = int(np.digitize(mean, [0.75, 0.9]))
    evidence = f"The mean probability is {percent(mean)}; {sure} of labels reach {SURE:.0%}."
    return ("Unsure", "Fairly sure", "Sure")[level], evidence, "yes" if level == 2 else "caution"


def _artefact(study: Study) -> Reply:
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
