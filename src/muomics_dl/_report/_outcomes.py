"""The sections that test the groups against survival, clinical features and technical factors."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from .. import get, pl
from .._data import Result
from ._blocks import INDENT, SIGNIFICANT, Block, Download, Heading, Note, Plot, Table, Text
from ._study import Study
from ._words import intervals, listed, p_value, time_unit

_SURVIVAL_TESTS = {
    "logrank": "Log-rank",
    "logrank_permutation": "Log-rank, by permutation",
    "cox": "Cox, the groups alone",
    "cox_adjusted": "Cox, added to the covariates",
    "proportional_hazards": "Check of proportional hazards",
    "restricted_mean": "Restricted mean survival",
}
_SURVIVAL_TABLES = {
    "tests": "Tests of survival",
    "groups": "Each group's median and restricted mean survival",
    "pairwise": "Log-rank tests of each pair of groups",
    "cox": "The groups' hazard ratios, alone and adjusted",
    "covariates": "The covariates' hazard ratios",
    "concordance": "Cross-validated concordance",
}
_CLINICAL_PANELS = 4


def survival(study: Study) -> Iterator[Block]:
    """Show each analysis of survival."""
    results = study.results("survival")
    for key, result in results.items():
        if len(results) > 1:
            yield Heading(f"{result.params['time']} ({key})")
        yield Plot(
            "kaplan_meier" if key == "survival" else f"kaplan_meier_{key}",
            "Kaplan-Meier curves. Ticks are censored patients.",
            partial(pl.kaplan_meier, study.data, key=key),
        )
        yield _survival_by_group(result)
        yield _survival_tests(result)
        yield from _survival_caveats(result)
        for name, description in _SURVIVAL_TABLES.items():
            if len(table := result.table(name)):
                yield Download(f"{key}_{name}", description, table)


def _survival_by_group(result: Result) -> Table:
    groups = result.table("groups").set_index("group")
    unit, length = time_unit(result.params["time"])
    medians = groups[["median", "median_lower", "median_upper"]] / length
    table = pd.DataFrame({"Patients": groups["n_patients"], "Events": groups["n_events"]})
    table[f"Median ({unit})"] = intervals(medians, absent="not reached")
    caption = "Survival by group, with 95% intervals."
    for model, ratios in result.table("cox").groupby("model", sort=False):
        written = intervals(ratios[["hazard_ratio", "lower", "upper"]], absent="not estimable")
        column = pd.Series([*written, "reference"], [*ratios["group"], ratios["reference"].iloc[0]])
        table[f"Hazard ratio, {model}"] = column
        if model == "adjusted":
            caption += (
                f" Both Cox models use the patients with {listed(result.params['covariates'])}."
            )
    return Table(caption, table.reset_index(names="Group"))


def _survival_tests(result: Result) -> Table:
    tests = result.table("tests")
    table = {
        "Test": tests["test"].replace(_SURVIVAL_TESTS),
        "p": tests["p_value"].map(p_value),
        "Patients": tests["n_patients"],
        "Note": tests["note"],
    }
    return Table("Tests of a difference in survival.", pd.DataFrame(table))


def _survival_caveats(result: Result) -> Iterator[Block]:
    p = result.table("tests").set_index("test")["p_value"]
    if p.get("proportional_hazards", 1) < SIGNIFICANT:
        yield Note(
            "The hazards are not proportional, so each ratio is an average over time. The "
            "restricted mean does not assume that they are."
        )
    if len(left_out := result.table("left_out")):
        reasons = (f"{row.n_patients:,} ({row.reason})" for row in left_out.itertuples())
        yield Text(f"Patients left out: {listed(reasons)}.")


def clinical(study: Study) -> Iterator[Block]:
    """Show a paper's Table 1."""
    key, result = study.result("clinical")
    tests = result.table("tests")
    differing = tests.loc[tests["fdr"] < SIGNIFICANT, "feature"]
    which = listed(differing) if len(differing) else "none of these features"
    yield Text(f"At a false discovery rate (FDR) of {SIGNIFICANT}, the groups differ in {which}.")
    leading = list(tests["feature"].head(_CLINICAL_PANELS))
    yield Plot(
        "clinical",
        f"The groups by {listed(leading)}.",
        partial(pl.clinical, study.data, key=key, features=leading),
    )
    table = get.clinical(study.data, key=key, table="table1")
    yield Table("Clinical features by group. The download names each test.", _indented(table))
    yield Download("clinical_table1", "Clinical features by group, as a paper prints them", table)
    yield Download("clinical_tests", "Tests of the clinical features", tests)


def _indented(table1: pd.DataFrame) -> pd.DataFrame:
    """Give each feature a row of its own above its levels, which leaves room for more groups."""
    groups, rows = list(table1.columns[2:-3]), []
    for feature, levels in table1.groupby("feature", sort=False):
        rows.append([feature, *[""] * len(groups), *levels[["p_value", "fdr"]].iloc[0]])
        cells = levels.iloc[:, 2:-3].replace(", ", ",\N{NO-BREAK SPACE}", regex=True).to_numpy()
        rows += [
            [f"{INDENT}{level}", *counts, "", ""]
            for level, counts in zip(levels["level"], cells, strict=True)
        ]
    headers = [name.replace("(n = ", "(n\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}") for name in groups]
    return pd.DataFrame(rows, columns=["Feature", *headers, "p", "FDR"])


def confounders(study: Study) -> Iterator[Block]:
    """Show how closely the groups follow each technical factor."""
    key, result = study.result("confounders")
    yield Text(
        "Groups can reflect how the data were made: the plate, the site, the depth of sequencing, "
        "or which assays a patient has. Only factors that were recorded can be tested."
    )
    yield Plot(
        "confounders",
        "How closely the groups follow each factor, from 0 (not at all) to 1 (entirely).",
        partial(pl.confounders, study.data, key=key),
    )
    yield Download("confounders", "Tests of technical factors", result.table("tests"))
