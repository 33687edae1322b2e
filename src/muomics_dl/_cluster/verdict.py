"""Judging each cluster by itself, and putting the whole answer into words."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from .._utils.arrays import Array
from .discriminant import positions
from .distinct import Group
from .evidence import Evidence
from .separation import CLOSE, DISTINCT, separation, valley
from .settings import MAX_K

Verdict: TypeAlias = Literal["distinct", "mixed", "gradient", "none", "undecided"]

LEAST_TO_TELL = 50  # among fewer patients, finding no gap says little

_SAME_GROUP = 0.9  # F1


@dataclass(frozen=True)
class Judgement:
    """A labelling; each label's separation and kind; and the groups that hold several labels."""

    labels: Array
    separations: Array
    is_distinct: Array
    parents: list[tuple[Array, float, bool]]  # a mask of labels, its separation, if it is distinct
    valley: float  # the shallowest of any label
    verdict: Verdict


def judge(evidence: Evidence, labels: Array, parts: Array) -> Judgement:
    """Measure each label's gap, and give the verdict on them all."""
    sample, discriminant, found = evidence.profiles.sample, evidence.discriminant, evidence.distinct
    numbers = np.arange(labels.max() + 1)
    groups = labels[sample] == numbers[:, None]
    scores = discriminant.scores(groups)
    separations = separation(scores, groups, discriminant.present)
    # A part between two others has a gap on each side, though no one line shows both.
    for part, border in enumerate(found.separations if found.splits else ()):
        matches = _f1(groups, found.parts == part) >= _SAME_GROUP
        separations[matches] = border
    is_distinct = separations >= DISTINCT
    parents = _parents(evidence, groups, parts[sample])
    usable = np.isfinite(separations)
    shallowest = valley(scores[usable], groups[usable]).min() if usable.any() else np.nan

    verdict: Verdict = "gradient" if evidence.suggested_k > 1 else "none"
    if is_distinct.any() or any(distinct for *_, distinct in parents):
        verdict = "distinct" if is_distinct.all() else "mixed"
    elif len(sample) < LEAST_TO_TELL and not found.splits:
        verdict = "undecided"
    separations = np.where(usable, separations, np.nan)
    return Judgement(labels, separations, is_distinct, parents, float(shallowest), verdict)


def _f1(groups: Array, members: Array) -> Array:
    return 2 * (groups & members).sum(axis=1) / (groups.sum(axis=1) + members.sum())


def _parents(evidence: Evidence, groups: Array, parts: Array) -> list[tuple[Array, float, bool]]:
    """List the found parents that are whole labels, the parts that were cut, and their sides."""
    found = evidence.distinct
    known = [(group, True) for group in found.parents]
    for part in range(parts.max() + 1) if parts.max() else ():
        held = np.unique(found.parts[parts == part])
        border = min(found.separations[number] for number in held)
        is_continuum = held[0] == 0 and evidence.n_strata > 1
        known.append((Group(parts == part, border), not is_continuum))
    known += _main_division(evidence, groups[(groups & (parts == 0)).any(axis=1)])
    parents: dict[bytes, tuple[Array, float, bool]] = {}
    for (members, border), is_distinct in known:
        inside = np.count_nonzero(groups & members, axis=1) > 0
        shared = [(inside & other).sum() for other, *_ in parents.values()]
        smaller = [min(inside.sum(), other.sum()) for other, *_ in parents.values()]
        is_nested = all(n in (0, most) for n, most in zip(shared, smaller, strict=True))
        if inside.sum() > 1 and is_nested and np.array_equal(groups[inside].any(axis=0), members):
            parents.setdefault(inside.tobytes(), (inside, border, is_distinct))
    return list(parents.values())


def _main_division(evidence: Evidence, strata: Array) -> list[tuple[Group, bool]]:
    """Join a gradient's strata into the two sides that differ most."""
    if evidence.n_strata == 1 or not 2 < len(strata) <= MAX_K:
        return []
    inside = strata.any(axis=0)
    choices = np.arange(1, 2 ** (len(strata) - 1))[:, None] >> np.arange(len(strata)) & 1
    sides = choices @ strata > 0
    contrasts = (sides - sides[:, inside].mean(axis=1, keepdims=True)).astype(np.float32) * inside
    between = (contrasts @ evidence.discriminant.kernel * contrasts).sum(axis=1)
    best = sides[(between / np.square(contrasts).sum(axis=1).clip(min=1e-6)).argmax()]
    return [(Group(side, np.nan), False) for side in (best, inside & ~best)]


def describe_groups(
    evidence: Evidence, judgement: Judgement, confidence: Array, in_part: Array
) -> tuple[pd.DataFrame, Array]:
    """Tabulate the labels and then their parents; place the patients across each distinct gap.

    A parent has no name of its own, so rows point to theirs by position, or -1.
    """
    labels = judgement.labels
    leaves = zip(
        np.eye(labels.max() + 1, dtype=bool),
        judgement.separations,
        judgement.is_distinct,
        strict=True,
    )
    sets, separations, is_distinct = map(np.array, zip(*leaves, *judgement.parents, strict=True))
    members, n_labels = sets[:, labels], sets.shape[1]
    holds = (sets[:, None] >= sets).all(axis=2) & ~np.eye(len(sets), dtype=bool)
    smallest_holder = np.where(holds, sets.sum(axis=1)[:, None], np.inf).argmin(axis=0)
    shown = evidence.modalities_showing(members[:, evidence.profiles.sample])
    is_label = np.arange(len(sets)) < n_labels
    stability = [
        (confidence if x else in_part)[rows].mean()
        for x, rows in zip(is_label, members, strict=True)
    ]
    table = pd.DataFrame(
        {
            "group": [str(row + 1) if row < n_labels else "" for row in range(len(sets))],
            "parent_row": np.where(holds.any(axis=0), smallest_holder, -1),
            "n_patients": members.sum(axis=1),
            "kind": np.where(is_distinct, "distinct", "stratum"),
            "separation": separations,
            "stability": stability,
            "modalities": [", ".join(mods) for mods in shown],
            "close_call": _is_close(separations) & (is_label | is_distinct),
        }
    )
    if not is_distinct.any():
        return table, np.empty((0, len(labels)), np.float32)
    scores, centers = evidence.class_scores(labels)
    return table, np.array([positions(centers, scores, inside) for inside in sets[is_distinct]])


def _is_close(separations: Array) -> Array:
    return np.abs(separations - DISTINCT) < CLOSE


def summarize(evidence: Evidence, judgement: Judgement) -> dict[str, Any]:
    """Return the verdict, whether it was a close call, and both in words."""
    sizes, is_distinct = np.bincount(judgement.labels), judgement.is_distinct
    sentences = [sentence(judgement.verdict, sizes, is_distinct)]
    narrow = sizes[is_distinct & _is_close(judgement.separations)]
    if len(narrow):
        whose = "group" if len(narrow) == 1 else "groups"
        sentences.append(f"It was a close call: the {whose} of {_listed(narrow)} only just passed.")
    if missed := evidence.distinct.near_miss:
        size = round(missed.members.mean() * len(judgement.labels))
        opening = "Another was too" if len(narrow) else "It was a close call"
        shared = np.bincount(judgement.labels[evidence.profiles.sample][missed.members])
        sentences.append(
            f"{opening}: {size:,} patients, mostly from the group of {sizes[shared.argmax()]:,}, "
            f"only just failed to stand apart (separation {np.floor(100 * missed.separation) / 100}"
            f", where {DISTINCT} is needed)."
        )
    suggested, n_found = evidence.suggested_k, len(evidence.distinct.splits)
    if suggested != len(sizes) and n_found:
        n_distinct = n_found + (evidence.n_strata == 1)
        sentences.append(f"The evidence supports k = {suggested}, with {n_distinct} distinct.")
    return {
        "verdict": judgement.verdict,
        "suggested_k": suggested,
        "shaped": evidence.continuum.is_shaped,
        "gradient": evidence.continuum.is_gradient,
        "min_excess": evidence.continuum.min_excess,
        "ranked": evidence.profiles.is_ranked,
        "close_call": bool(len(narrow) or missed),
        "summary": " ".join(sentences),
    }


def headline(verdict: Verdict, n_groups: int, n_distinct: int) -> str:
    """Put a verdict into a few words."""
    n_strata = n_groups - n_distinct
    strata = "1 stratum" if n_strata == 1 else f"{n_strata} strata"
    subtypes = f"{n_distinct} distinct subtype{'s' * (n_distinct != 1)}"
    return {
        "distinct": subtypes,
        "mixed": f"{subtypes} and {strata}"
        if n_distinct
        else f"Distinct groups, cut into {strata}",
        "gradient": f"A gradient, cut into {n_groups} groups",
        "none": "Nothing beyond one population",
        "undecided": "The cohort is too small to tell",
    }[verdict]


def sentence(verdict: Verdict, sizes: Array, is_distinct: Array) -> str:
    """Put a verdict on groups of these sizes into a sentence that a clinician can repeat."""
    apart, n_groups = sizes[is_distinct], len(sizes)
    opening = headline(verdict, n_groups, len(apart))
    if verdict == "distinct":
        return f"{opening}: a gap parts each group ({_listed(apart)}) from the others."
    if verdict == "mixed" and len(apart):
        who = "a group" if len(apart) == 1 else "groups"
        return (
            f"{opening}: a gap sets apart {who} of {_listed(apart)}; the other "
            f"{sizes[~is_distinct].sum():,} shade into one another, and are grouped for "
            "convenience."
        )
    if verdict == "mixed":
        return f"{opening}: there are gaps, but every group has a border that is a convenience."
    if verdict == "gradient":
        return (
            f"{opening} for convenience: the patients differ in more than noise, but none of "
            "these groups stands apart."
        )
    if verdict == "none":
        cut = f", so the {n_groups} groups are an arbitrary cut" if n_groups > 1 else ""
        return f"{opening}: no group stands apart, and there is no sign of a gradient{cut}."
    cut = f" The {n_groups} groups are provisional strata." if n_groups > 1 else ""
    return (
        f"{opening}: no group stands apart, but among {sizes.sum()} patients only a very wide gap "
        f"would show.{cut}"
    )


def _listed(sizes: Array) -> str:
    *first, last = (f"{size:,}" for size in sizes)
    return f"{', '.join(first)} and {last} patients" if first else f"{last} patients"
