"""What a validation found, a sentence for each check."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ..._utils.text import format_p
from .verdict import LEVEL, Verdict


class Check(NamedTuple):
    """One row of the summary."""

    check: str
    finding: str
    value: float = np.nan
    p_value: float = np.nan


def not_tested(check: str, reason: object) -> Check:
    """Say why a check could not be made."""
    return Check(check, f"Not tested: {reason}")


def of_verdict(verdict: Verdict, grounds: list[str]) -> Check:
    """Word the answer to whether the subtypes recur."""
    return Check("verdict", f"{verdict.capitalize()}: {'; '.join(grounds)}.")


def of_coverage(coverage: pd.DataFrame) -> list[Check]:
    """Word how much was measured, and how far the features moved."""
    read = coverage[coverage["n_patients"] > 0]
    found = ", ".join(f"{row.coverage:.0%} of {row.modality}" for row in read.itertuples())
    measured = Check("coverage", f"Features measured: {found or 'none'}.", read["coverage"].mean())
    if not read["shift"].count():
        return [measured, not_tested("shift", "only ranks were read, which need no common scale.")]
    worst = read.loc[read["shift"].idxmax()]
    moved = f"Features moved most in {worst['modality']}, by {worst['shift']:.2f} training sd."
    if n_ranked := worst["n_by_signature"]:
        moved += f" For {n_ranked} patients its ranks were read, which need no common scale."
    return [measured, Check("shift", moved, worst["shift"])]


def of_assignment(n_assigned: int, reasons: pd.Series) -> Check:
    """Word how many patients got a label."""
    total = n_assigned + len(reasons)
    why = f" The commonest reason for none: {reasons.mode()[0]}." if len(reasons) else ""
    return Check("assigned", f"{n_assigned} of {total} got a label.{why}", n_assigned / total)


def of_confidence(confidence: pd.Series) -> Check:
    """Word how sure the labels are."""
    if confidence.empty:
        return not_tested("confidence", "no patient got a label.")
    mean = confidence.mean()
    return Check("confidence", f"The labels' mean probability is {mean:.0%}.", mean)


def of_proportions(groups: pd.DataFrame) -> Check:
    """Word the change in the subtypes' shares."""
    if not groups["n_patients"].any():
        return not_tested("proportions", "no patient got a label.")
    gaps = (groups["share"] - groups["training_share"]).abs()
    most = groups.loc[gaps.idxmax()]
    text = (
        f"The subtype whose share changed most has {most['share']:.0%} of the patients, against "
        f"{most['training_share']:.0%} in training."
    )
    return Check("proportions", text, gaps.sum() / 2)


def of_clusters(overall: pd.Series, n_null: int) -> Check:
    """Word the in-group proportion of all patients."""
    p_value = overall["p_value"]
    verdict = "recur" if p_value < LEVEL else "are no more distinct than cuts of one population"
    text = (
        f"The clusters {verdict}: {overall['igp']:.0%} of patients share their nearest neighbour's "
        f"label, against {overall['igp_null']:.0%} in one population "
        f"(p {format_p(p_value, n_permutations=n_null)})."
    )
    return Check("clusters", text, overall["igp"], p_value)


def of_markers(markers: pd.DataFrame) -> Check:
    """Word how many markers point the same way."""
    if markers.empty:
        return not_tested("markers", "too few patients or shared features in any assay.")
    same = np.average(markers["same_direction"], weights=markers["n_markers"])
    text = (
        f"{same:.0%} of the reference's markers point the same way. That is needed but proves "
        "nothing, since most do in an unrelated cancer too."
    )
    return Check("markers", text, same)


def of_survival(statistic: float, p_value: float, n_patients: int, n_null: int) -> Check:
    """Word the log-rank test in the new cohort."""
    verdict = "differs" if p_value < LEVEL else "does not clearly differ"
    text = (
        f"Survival {verdict} between the subtypes of {n_patients} patients "
        f"(log-rank permutation p {format_p(p_value, n_permutations=n_null)})."
    )
    return Check("survival", text, statistic, p_value)


def of_hazards(hazards: pd.DataFrame) -> Check:
    """Word the hazard ratios' recurrence."""
    known = hazards[hazards["direction"] != "not estimable"]
    if known.empty:
        return not_tested("hazards", "no hazard ratio can be estimated in both cohorts.")
    same = known["direction"] == "same"
    clear = known["reference_p_value"] < LEVEL
    confirmed = clear & same & (known["query_p_value"] < LEVEL)
    text = (
        f"{same.sum()} of {len(known)} hazard ratios point the same way. Of the {clear.sum()} with "
        f"p < {LEVEL} in the reference, {confirmed.sum()} reach that again in the same direction."
    )
    return Check("hazards", text, same.mean())
