"""Survival: the findings at the top of the page, the section, and its methods."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from .. import pl
from .._clinical.words import endpoint_name, time_unit
from .._data import Result
from .._utils.text import format_p
from .._utils.units import DAYS_IN
from ._blocks import SIGNIFICANT, Block, Download, Finding, Heading, Note, Plot, Table, Text
from ._study import AbsentError, Reply, Study
from ._words import counted, intervals, listed, p_value, plain

_LITTLE_CONCORDANCE = 0.01
_TESTS = {
    "logrank": "Log-rank",
    "logrank_permutation": "Log-rank, by permutation",
    "cox": "Cox, the groups alone",
    "cox_adjusted": "Cox, added to the covariates",
    "proportional_hazards": "Check of proportional hazards",
    "restricted_mean": "Restricted mean survival",
}
_DOWNLOADS = {
    "tests": "Tests of a difference",
    "groups": "Each group's median and restricted mean",
    "pairwise": "Log-rank tests of each pair of groups",
    "cox": "The groups' hazard ratios, alone and adjusted",
    "covariates": "The covariates' hazard ratios",
    "concordance": "Cross-validated concordance",
}


def findings(study: Study) -> list[Finding]:
    """Say whether the groups differ in each endpoint, and whether that is news in the first."""
    try:
        results = list(study.results("survival").values())
    except AbsentError as absent:
        return [Finding("Do they differ in survival?", "Not tested", str(absent), "unknown")]
    found = [
        Finding(f"Do they differ in {_endpoint(result)}?", *_difference(result))
        for result in results
    ]
    if results[0].params["covariates"]:
        question = f"Do they add to {_covariates(results[0])}?"
        found.insert(1, Finding(question, *_added_value(results[0])))
    return found


def _difference(result: Result) -> Reply:
    tests = result.table("tests").set_index("test")
    test = tests.loc["logrank_permutation"]
    if np.isnan(test["p_value"]):
        return "Not tested", f"The log-rank test was {test['note']}.", "unknown"
    permuted = format_p(test["p_value"], n_permutations=result.params["n_permutations"])
    evidence = (
        f"Log-rank p {format_p(tests.loc['logrank', 'p_value'])} (by permutation, p {permuted}), "
        f"from {counted(test['n_events'], 'event')} in {counted(test['n_patients'], 'patient')}."
    )
    if test["p_value"] >= SIGNIFICANT:
        return "No clear difference", evidence, "no"
    groups = result.table("groups").set_index("group")
    # Events against those expected rank the groups as the log-rank test itself does.
    excess = (groups["n_events"] / groups["expected_events"]).dropna()
    worst, best = excess.idxmax(), excess.idxmin()
    unit, length = _shown_unit(result)
    medians = groups["median"].div(length).map(f"{{:.1f}} {unit}".format, na_action="ignore")
    medians = medians.astype(object).fillna("not reached")
    ranking = f"The median is {medians[worst]} in {_called(worst)}, and {medians[best]} in "
    ranking += f"{_called(best)}, which does {'better' if len(groups) == 2 else 'best'}."
    verdict = f"Yes: {_called(worst)} does {'worse' if len(groups) == 2 else 'worst'}"
    return verdict, f"{ranking}{_close_to_worst(result, worst)} {evidence}", "yes"


def _close_to_worst(result: Result, worst: str) -> str:
    pairs = result.table("pairwise")
    ends = pairs[["group", "reference"]].astype(str)
    unclear = ends[ends.eq(worst).any(axis=1) & ~(pairs["p_permutation_holm"] < SIGNIFICANT)]
    others = [_called(name) for name in unclear.to_numpy().ravel() if name != worst]
    if len(pairs) == 1 or not others:
        return ""
    return f" The worst does not clearly differ from {listed(others)}."


def _added_value(result: Result) -> Reply:
    test = result.table("tests").set_index("test").loc["cox_adjusted"]
    if np.isnan(test["p_value"]):
        return "Not tested", f"The adjusted model was {test['note']}.", "unknown"
    scores = result.table("concordance").set_index("model")["concordance"]
    evidence = (
        f"Added to a Cox model of {_endpoint(result)} on {_covariates(result)}, "
        f"p {format_p(test['p_value'])}."
    )
    if np.isfinite(scores.get("added", np.nan)):
        evidence += (
            f" Cross-validated concordance goes from {scores['covariates']:.3f} to "
            f"{scores['both']:.3f}."
        )
    if test["p_value"] >= SIGNIFICANT:
        return "Not clearly", evidence, "no"
    if scores.get("added", np.nan) < _LITTLE_CONCORDANCE:
        return "Yes, but they predict little more", evidence, "caution"
    return "Yes", evidence, "yes"


def survival(study: Study) -> Iterator[Block]:
    """Show each endpoint's curves, hazard ratios and tests."""
    results = study.results("survival")
    for key, result in results.items():
        endpoint, suffix = _endpoint(result), key.removeprefix("survival")
        if len(results) > 1:
            yield Heading(endpoint[0].upper() + endpoint[1:])
        yield Plot(
            f"kaplan_meier_{suffix}",
            f"Kaplan-Meier curves of {endpoint}. Ticks are censored patients.",
            partial(pl.kaplan_meier, study.data, key=key),
        )
        yield _by_group(result)
        if result.table("covariates")["hazard_ratio"].count():
            yield Plot(
                f"forest_{suffix}",
                f"Hazard ratios for {endpoint}, with 95% intervals.",
                partial(pl.forest, study.data, key=key),
            )
        yield Table(f"Tests of a difference in {endpoint}.", _shown_tests(result))
        yield from _caveats(result)
        tables = {**result.tables, "tests": _tests(result)}
        tables["groups"] = tables["groups"].assign(time_unit=_stored_unit(result))
        for name, description in _DOWNLOADS.items():
            if len(tables[name]):
                yield Download(f"{key}_{name}", f"{description}: {endpoint}", tables[name])


def _by_group(result: Result) -> Table:
    groups = result.table("groups").set_index("group")
    unit, length = _shown_unit(result)
    medians = groups[["median", "median_lower", "median_upper"]] / length
    table = pd.DataFrame({"Patients": groups["n_patients"], "Events": groups["n_events"]})
    table[f"Median ({unit})"] = intervals(medians, absent="not reached")
    caption = f"Each group's {_endpoint(result)}, with 95% intervals."
    for model, ratios in result.table("cox").groupby("model", sort=False):
        written = intervals(ratios[["hazard_ratio", "lower", "upper"]], absent="not estimable")
        column = pd.Series([*written, "reference"], [*ratios["group"], ratios["reference"].iloc[0]])
        table[f"Hazard ratio, {model}"] = column
        if model == "adjusted":
            caption += f" Both Cox models use the patients with {_covariates(result)}."
    return Table(caption, table.reset_index(names="Group"))


def _tests(result: Result) -> pd.DataFrame:
    """Return the table of tests, with a unit for the time that a note names."""
    tests, stored = result.table("tests"), f"up to time {result.params['horizon']:g}"
    return tests.assign(note=tests["note"].str.replace(stored, f"up to {_horizon(result)}"))


def _shown_tests(result: Result) -> pd.DataFrame:
    tests = _tests(result)
    permutations = {"logrank_permutation": result.params["n_permutations"]}
    return pd.DataFrame(
        {
            "Test": tests["test"].replace(_TESTS),
            "p": [p_value(row.p_value, permutations.get(row.test)) for row in tests.itertuples()],
            "Patients": tests["n_patients"],
            "Note": tests["note"],
        }
    )


def _caveats(result: Result) -> Iterator[Block]:
    p = result.table("tests").set_index("test")["p_value"]
    if p.get("proportional_hazards", 1) < SIGNIFICANT:
        yield Note(
            "The hazards are not proportional, so each ratio is an average over time. The "
            "restricted mean does not assume that they are."
        )
    if len(left_out := result.table("left_out")):
        reasons = (f"{row.n_patients:,} ({row.reason})" for row in left_out.itertuples())
        yield Text(f"Patients left out: {listed(reasons)}.")


def methods(study: Study) -> Iterator[str]:
    """Describe the analyses of survival."""
    results = list(study.results("survival").values())
    permutations = listed(dict.fromkeys(f"{r.params['n_permutations']:,}" for r in results))
    yield (
        f"Curves of {listed(dict.fromkeys(map(_endpoint, results)))} were estimated by the "
        "product-limit method (Kaplan and Meier 1958), with log-log 95% intervals. The groups were "
        f"compared by the log-rank test, and a p-value below {SIGNIFICANT} from {permutations} "
        "permutations of the labels was called significant. Tests of pairs of groups were "
        "corrected for their number (Holm 1979)."
    )
    if len(results) > 1:
        yield "No correction was made for the number of endpoints."
    horizons = listed(f"{_horizon(result)} for {_endpoint(result)}" for result in results)
    yield (
        f"Restricted means were taken up to {horizons}. Hazard ratios come from "
        "proportional-hazards models (Cox 1972) with Efron's handling of ties, and the assumption "
        "of proportional hazards was tested."
    )
    adjusted = [result for result in results if "adjusted" in set(result.table("cox")["model"])]
    for covariates in dict.fromkeys(map(_covariates, adjusted)):
        yield (
            f"What the groups add to {covariates} was measured, in the patients with every "
            "covariate, by a likelihood-ratio test between models with and without the groups, and "
            "by the gain in concordance under five-fold cross-validation."
        )


def _called(group: str) -> str:
    return f"group {group}" if len(group) <= 3 else group


def _endpoint(result: Result) -> str:
    return endpoint_name(result.params["time"])


def _covariates(result: Result) -> str:
    return listed(map(plain, result.params["covariates"]))


def _stored_unit(result: Result) -> str:
    return time_unit(result.params["time"]) or "units of follow-up"


def _shown_unit(result: Result) -> tuple[str, float]:
    """Return the unit in which times are shown, and how many stored units make one."""
    unit = _stored_unit(result)
    return ("years", DAYS_IN["years"]) if unit == "days" else (unit, 1.0)


def _horizon(result: Result) -> str:
    unit, length = _shown_unit(result)
    return f"{result.params['horizon'] / length:.1f} {unit}"
