"""What a validation found, a sentence for each check."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ..._utils.text import format_p

_LEVEL = 0.05
_LARGE_SHIFT = 0.75  # a different mix of subtypes moves features less than this


class Check(NamedTuple):
    """One row of the summary."""

    check: str
    finding: str
    value: float = np.nan
    p_value: float = np.nan


def not_tested(check: str, reason: object) -> Check:
    """Say why a check could not be made."""
    return Check(check, f"Not tested: {reason}")


def of_coverage(coverage: pd.DataFrame) -> list[Check]:
    """Word how much was measured, and how far the features moved."""
    read = coverage[coverage["n_patients"] > 0]
    if read.empty:
        return [Check("coverage", "None of the model's features is measured.", 0.0)]
    found = ", ".join(f"{row.coverage:.0%} of {row.modality}" for row in read.itertuples())
    worst = read.loc[read["shift"].idxmax()]
    moved = f"Features moved most in {worst['modality']}, by {worst['shift']:.2f} training sd."
    if worst["shift"] > _LARGE_SHIFT:
        moved += " For another platform, pass refit_scaling=True."
    return [
        Check("coverage", f"Features measured: {found}.", read["coverage"].mean()),
        Check("shift", moved, worst["shift"]),
    ]


def of_assignment(n_assigned: int, reasons: pd.Series) -> Check:
    """Word how many patients got a label."""
    total = n_assigned + len(reasons)
    why = f" The commonest reason for none: {reasons.mode()[0]}." if len(reasons) else ""
    return Check("assigned", f"{n_assigned} of {total} got a label.{why}", n_assigned / total)


def of_proportions(groups: pd.DataFrame) -> Check:
    """Word the change in the subtypes' shares."""
    if not groups["n_patients"].any():
        return not_tested("proportions", "no patient got a label.")
    gaps = (groups["share"] - groups["training_share"]).abs()
    most = groups.loc[gaps.idxmax()]
    text = (
        f"The share that changed most is that of {most['group']}: {most['share']:.0%}, against "
        f"{most['training_share']:.0%} in training."
    )
    return Check("proportions", text, gaps.sum() / 2)


def of_clusters(overall: pd.Series) -> Check:
    """Word the in-group proportion of all patients."""
    p_value = overall["p_value"]
    verdict = "recur" if p_value < _LEVEL else "are no more distinct than cuts of one population"
    text = (
        f"The clusters {verdict}: {overall['igp']:.0%} of patients share their nearest neighbour's "
        f"label, against {overall['igp_null']:.0%} in one population (p {format_p(p_value)})."
    )
    return Check("clusters", text, overall["igp"], p_value)


def of_markers(markers: pd.DataFrame) -> Check:
    """Word the markers' recurrence."""
    if markers.empty:
        return not_tested("markers", "too few patients or shared features in any assay.")
    same = np.average(markers["same_direction"], weights=markers["n_markers"])
    text = (
        f"{same:.0%} of the reference's markers point the same way (chance: 50%); "
        f"{(markers['fdr'] < _LEVEL).sum()} of {len(markers)} sets recur at an FDR of {_LEVEL}."
    )
    return Check("markers", text, same)


def of_survival(statistic: float, p_value: float, n_patients: int) -> Check:
    """Word the log-rank test in the new cohort."""
    verdict = "differs" if p_value < _LEVEL else "does not clearly differ"
    text = (
        f"Survival {verdict} between the subtypes of {n_patients} patients "
        f"(log-rank permutation p {format_p(p_value)})."
    )
    return Check("survival", text, statistic, p_value)


def of_hazards(hazards: pd.DataFrame) -> Check:
    """Word the hazard ratios' recurrence."""
    known = hazards[hazards["direction"] != "not estimable"]
    if known.empty:
        return not_tested("hazards", "no hazard ratio can be estimated in both cohorts.")
    same = known["direction"] == "same"
    clear = known["reference_p_value"] < _LEVEL
    confirmed = clear & same & (known["query_p_value"] < _LEVEL)
    text = (
        f"{same.sum()} of {len(known)} hazard ratios point the same way. Of the {clear.sum()} with "
        f"p < {_LEVEL} in the reference, {confirmed.sum()} reach that again in the same direction."
    )
    return Check("hazards", text, same.mean())
