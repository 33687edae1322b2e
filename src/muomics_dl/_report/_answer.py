"""The answer on groups that were found in this cohort, or given by the user."""

import numpy as np
import pandas as pd

from .. import get
from .._cluster.separation import WIDE
from .._cluster.verdict import headline
from ._blocks import SURE, Answer, Tone
from ._study import AbsentError, Reply, Study
from ._words import counted, listed, percent

_STABLE, _FAIRLY_STABLE = 0.9, 0.75  # mean confidence


def answer(study: Study) -> Answer:
    """Say what the groups are, and whether they are stable."""
    n_groups = study.labels.nunique()
    findings = [study.ask("Are they stable?", _stability)] if n_groups > 1 else []
    try:
        verdict = study.consensus.values
    except AbsentError as absent:
        untested = f"{counted(n_groups, 'group')}, not tested for being subtypes"
        return Answer(untested, str(absent), findings)
    table = get.groups(study.data, key=study.groupby)
    distinct = table[table["kind"] == "distinct"]
    lead = headline(verdict["verdict"], n_groups, int((distinct.index < n_groups).sum()))
    if verdict["verdict"] == "none":
        lead = "No evidence of subtypes"
    meaning = (
        verdict["summary"].split(": ", 1)[-1] if "close_call" in verdict else verdict["summary"]
    )
    by_assay = bool(table["modalities"].fillna("").astype(bool).any())
    measured = distinct.dropna(subset="separation")
    details = [_detail(group, by_assay) for _, group in measured.iterrows()]
    return Answer(lead, meaning[0].upper() + meaning[1:], findings, details)


def _detail(group: pd.Series, by_assay: bool) -> str:
    """Describe a distinct group's gap; `by_assay` says that each assay was examined alone."""
    gap = "a wide gap" if group["separation"] >= WIDE else "a clear gap"
    gap = "a narrow gap (a close call)" if group["close_call"] else gap
    if by_assay and not group["modalities"]:
        gap = "a gap that no assay shows by itself, so treat it as provisional"
    seen = f", seen in {listed(group['modalities'].split(', '))}" if group["modalities"] else ""
    return f"Group {group['group']}, {counted(group['n_patients'], 'patient')}: {gap}{seen}."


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
