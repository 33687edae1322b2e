"""Groups against technical factors, and the rule for calling a factor strong."""

import re
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from .._stats.multiple_testing import fdr
from .._utils.arrays import Array
from .association import Association, UntestableError, untestable_row

STRONG_EFFECT = 0.5  # the factor accounts for about a quarter of the variation
MODERATE_EFFECT = 0.3
MAX_FDR = 0.05

BIOLOGY = re.compile(r"subtype|cluster|class|histolog|diagnos|grade|stage|mutat|status|truth", re.I)

_BATCH = re.compile(
    r"batch|flow ?cell|platform"
    r"|\b(plate|plex|cent(er|re)|institution|hospital|lab|lane|tss|sentrix|slide|chip|kit|run"
    r"|operator|instrument|sequencer|protocol|preservation|ffpe)(s|id)?\b"
    # Only a site that sends samples: "tumor_site" and "primary_site" are anatomy.
    r"|(^|source |collection |study )site( id| code)?$"
    r"|^(study|cohort|data ?set|series)( ?id| name)?$"
)
_MEASURE = re.compile(
    r"purity|\b(rin|cellularity|library size|total counts|(read|seq\w*) depth"
    r"|(scan|seq\w*|extraction|processing) date)\b|^depth$"
)


# "batch", "sex" and "measurement" are recorded technical factors; "derived" ones are read from the
# assays. Any other column is "unknown": it may be biology, such as a histology.
Role: TypeAlias = Literal["batch", "sex", "measurement", "derived", "unknown"]


@dataclass(frozen=True)
class Factor:
    """Something that could have formed the groups."""

    values: pd.Series  # as `read_variable` returns them, under the factor's name
    description: str
    role: Role
    corrected: bool = False  # whether normalisation removed it already


def role_of(name: str) -> Role:
    """Say from its name alone what a column records."""
    words = _words(name)
    if re.search(r"\b(sex|gender)\b", words):
        return "sex"
    return (
        "measurement" if _MEASURE.search(words) else "batch" if _BATCH.search(words) else "unknown"
    )


def _words(name: str) -> str:
    """Split ``rna:SeqBatchID`` into ``seq batch id``."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.rpartition(":")[2])
    return " ".join(re.findall(r"[a-z]+", spaced.lower()))


def assess(factors: list[Factor], groups: pd.Series, seed: int) -> pd.DataFrame:
    """Return a row a factor, from the strongest down."""
    # Enough shuffles for one factor alone to pass the FDR of its family, twice over.
    n_unknown = sum(factor.role == "unknown" for factor in factors)
    n_tests = {True: n_unknown, False: len(factors) - n_unknown}
    shuffles = {key: max(1000, round(2 * n / MAX_FDR)) - 1 for key, n in n_tests.items()}
    table = pd.DataFrame([_row(x, groups, seed, shuffles[x.role == "unknown"]) for x in factors])
    # The many other columns must not cost the technical factors their power.
    adjusted = table["p_value"].groupby(table["role"] == "unknown").transform(fdr)
    table.insert(table.columns.get_loc("p_value") + 1, "fdr", adjusted)
    largest = table[["effect", "group_effect"]].max(axis=1)
    strengths = {
        "untested": table["fdr"].isna(),
        "none": table["fdr"] >= MAX_FDR,
        "weak": largest < MODERATE_EFFECT,
        "moderate": largest < STRONG_EFFECT,
    }
    strength = np.select(list(strengths.values()), list(strengths), default="strong")
    table.insert(1, "strength", strength)
    table.insert(2, "strong", strength == "strong")
    order = np.lexsort(
        (table["role"] == "unknown", -largest.fillna(-1).round(9), ~(table["fdr"] < MAX_FDR))
    )
    return table.iloc[order].reset_index(drop=True)


def variance_explained(values: Array, variable: pd.Series) -> float:
    """Return the share of the features' variance that a variable explains, beyond chance."""
    known = variable.notna().to_numpy()
    if isinstance(variable.dtype, pd.CategoricalDtype):
        design = pd.get_dummies(variable[known].cat.remove_unused_categories()).to_numpy(np.float32)
    else:
        design = (variable[known] - variable.mean()).to_numpy(np.float32)[:, None]
    n, n_terms, lengths = len(design), max(1, design.shape[1] - 1), np.linalg.norm(design, axis=0)
    if n < 2 * (n_terms + 1) or not lengths.all():
        return np.nan
    centred = values[known] - values[known].mean(axis=0)
    total = max(float(np.einsum("ij,ij->", centred, centred)), 1e-30)
    share = np.sum(((design / lengths).T @ centred) ** 2) / total
    return float(max(0, 1 - (1 - share) * (n - 1) / (n - 1 - n_terms)))


def largest_effect(factor: Factor, groups: pd.Series) -> float:
    """Return a factor's effect over all groups or on one, whichever is larger, with no test."""
    try:
        association = Association.between(factor.values, groups)
    except UntestableError:
        return 0.0
    return max(association.effect(), *_group_effects(association))


def _group_effects(association: Association) -> list[float]:
    # Among many groups, one that is a batch of its own moves the overall effect too little.
    return [association.effect(group) for group in range(len(association.names))]


def _row(factor: Factor, groups: pd.Series, seed: int, n_permutations: int) -> dict[str, object]:
    row: dict[str, object] = {"factor": factor.values.name}
    try:
        association = Association.between(factor.values, groups)
    except UntestableError as reason:
        row |= untestable_row(factor.values, groups, reason) | {"group": "", "group_effect": np.nan}
    else:
        effects = _group_effects(association)
        most_affected = association.names[int(np.argmax(np.round(effects, 9)))]
        row |= association.test(seed, n_permutations) | {
            "group": most_affected,
            "group_effect": max(effects),
        }
    return row | {
        "description": factor.description,
        "role": factor.role,
        "corrected": factor.corrected,
    }
