"""The answer that the page and the console lead with, gathered from each subject."""

from contextlib import suppress
from dataclasses import replace

from .. import _data
from . import _answer, _prediction, _survival
from ._blocks import Answer
from ._study import AbsentError, Reply, Study
from ._words import listed


def summarize(study: Study) -> Answer:
    """Sum up a study in plain words."""
    try:
        n_groups = study.labels.nunique()
    except AbsentError:
        if study.validation:
            return _prediction.answer(study)
        return Answer("No subtypes have been sought yet", "This describes only the cohort.", [])
    lead = _lead(study)
    tests = []
    if n_groups > 1:
        tests = [*_survival.findings(study), study.ask("Could they be an artefact?", _artefact)]
    if study.prediction:  # new patients often have no outcomes yet
        tests = [finding for finding in tests if finding.tone != "unknown"]
    validated = [] if study.prediction else _prediction.recurrence(study)
    return replace(lead, findings=[*validated, *lead.findings, *tests])


def _lead(study: Study) -> Answer:
    if study.prediction:
        return _prediction.answer(study)
    with suppress(AbsentError):
        panel = _prediction.signature_answer(study)
        if study.groupby not in _data.stored_keys(study.data, *_data.CLUSTERING_TOOLS):
            return panel
        found = _answer.answer(study)
        return replace(found, details=[*found.details, f"{panel.headline}. {panel.meaning}"])
    return _answer.answer(study)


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
