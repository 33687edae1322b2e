"""The whole comparison of groups' survival, as tidy tables."""

from itertools import combinations

import numpy as np
import pandas as pd

from .._stats.multiple_testing import holm
from .._utils.arrays import Array
from .adjustment import add_cox_models
from .curves import choose_horizon, compare_means, kaplan_meier, summarize
from .logrank import Logrank, logrank_of_labels
from .results import SurvivalResults

_FEW_EVENTS = 5


def analyze(
    time: Array,
    event: Array,
    groups: pd.Series,
    covariates: list[pd.Series],
    *,
    reference: str | None,
    horizon: float | None,
    n_permutations: int,
    seed: int,
) -> dict[str, pd.DataFrame]:
    """Run every test on patients who all have a group and a checked outcome."""
    curves = kaplan_meier(time, event, groups)
    horizon = choose_horizon(curves, horizon)
    summary = summarize(curves, horizon)
    labels = groups.cat.codes.to_numpy()
    overall = logrank_of_labels(time, event, labels, n_permutations=n_permutations, seed=seed)
    summary.insert(3, "expected_events", overall.expected)

    results = SurvivalResults()
    _add_logrank(results, event, overall, n_permutations)
    add_cox_models(results, time, event, groups, covariates, reference=reference, seed=seed)
    statistic, p_value = compare_means(
        summary["restricted_mean"].to_numpy(), summary["restricted_mean_se"].to_numpy()
    )
    note = f"up to time {horizon:g}"
    if np.isnan(p_value):
        note = f"not tested: the means of several groups have no variance {note}"
    elif summary["n_events"].min() < _FEW_EVENTS:
        note += "; a group has few events, which makes this p too small"
    results.add_test("restricted_mean", event, statistic, len(summary) - 1, p_value, note)
    return {
        "tests": pd.DataFrame(results.tests),
        "groups": summary,
        "pairwise": _pairwise(time, event, groups, n_permutations, seed),
        **results.tables,
    }


def _add_logrank(
    results: SurvivalResults, event: Array, test: Logrank, n_permutations: int
) -> None:
    notes = ["", f"{n_permutations} permutations"]
    if test.df == 0:
        notes = ["not tested: no two groups were at risk at any event"] * 2
    elif test.expected.min() < _FEW_EVENTS:
        notes[0] = "a group expects few events, which makes this p too small; use the permutation p"
    results.add_test("logrank", event, test.statistic, test.df, test.p_value, notes[0])
    results.add_test(
        "logrank_permutation", event, test.statistic, test.df, test.p_permutation, notes[1]
    )


def _pairwise(
    time: Array, event: Array, groups: pd.Series, n_permutations: int, seed: int
) -> pd.DataFrame:
    names, labels = groups.cat.categories, groups.cat.codes.to_numpy()
    # Each patient is in k - 1 pairs, so all pairs together cost what the overall test does.
    n_permutations = max(min(n_permutations, 999), n_permutations // (len(names) - 1))
    rows = []
    for first, second in combinations(range(len(names)), 2):
        pair = (labels == first) | (labels == second)
        test = logrank_of_labels(
            time[pair],
            event[pair],
            labels[pair] == second,
            n_permutations=n_permutations,
            seed=seed,
        )
        note = "" if test.df else "not tested: the two were not both at risk at any event"
        rows.append(
            (names[second], names[first], test.statistic, test.p_value, test.p_permutation, note)
        )
    table = pd.DataFrame(
        rows, columns=["group", "reference", "statistic", "p_value", "p_permutation", "note"]
    )
    table.insert(4, "p_holm", holm(table["p_value"]))
    table.insert(6, "p_permutation_holm", holm(table["p_permutation"]))
    table.insert(7, "n_permutations", n_permutations)
    return table
