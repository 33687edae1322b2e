"""The answer that the page and the console lead with, gathered from each subject."""

from contextlib import suppress
from dataclasses import replace

from .. import _data
from . import _answer, _prediction, _quality, _survival
from ._blocks import Answer
from ._study import AbsentError, Study


def summarize(study: Study) -> Answer:
    """Sum up a study in plain words."""
    try:
        n_groups = study.labels.nunique()
    except AbsentError:
        if study.validation:
            return _prediction.answer(study)
        return Answer("No subtypes have been sought yet", "This describes only the cohort.", [])
    lead = _lead(study)
    tests = [*(_survival.findings(study) if n_groups > 1 else []), *_quality.findings(study)]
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
