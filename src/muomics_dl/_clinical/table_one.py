"""Clinical features by group: tests, counts and quartiles, and the table that a paper prints."""

from typing import Any

import numpy as np
import pandas as pd

from .._stats.multiple_testing import fdr
from .._stats.permutation import default_permutations
from .._utils.text import format_p
from .association import Association, UntestableError, untestable_row
from .variables import codes_as_levels, variable_type

_MAX_LISTED_LEVELS = 50
_SUMMARY_COLUMNS = ["feature", "level", "group", "count", "percent", "median", "q1", "q3"]


def describe(variables: list[pd.Series], groups: pd.Series, seed: int) -> dict[str, pd.DataFrame]:
    """Test and summarise each variable, among patients who all have a group."""
    variables = [codes_as_levels(variable) for variable in variables]
    tests = pd.DataFrame([_test(variable, groups, seed) for variable in variables])
    tests.insert(tests.columns.get_loc("p_value") + 1, "fdr", fdr(tests["p_value"]))
    rows = [row for variable in variables for row in _summarize(variable, groups)]
    summary = pd.DataFrame(rows).reindex(columns=_SUMMARY_COLUMNS)
    sizes = groups.value_counts(sort=False).rename_axis("group").reset_index(name="n_patients")
    return {"tests": tests, "summary": summary, "groups": sizes.astype({"group": object})}


def _test(variable: pd.Series, groups: pd.Series, seed: int) -> dict[str, object]:
    try:
        row = Association.between(variable, groups).test(seed)
    except UntestableError as reason:
        row = untestable_row(variable, groups, reason)
    missing = int(variable.isna().sum())
    return {"feature": variable.name, "kind": variable_type(variable), **row, "n_missing": missing}


def _summarize(variable: pd.Series, groups: pd.Series) -> list[dict[str, object]]:
    rows: list[dict[str, object]] = []
    for group, values in variable.groupby(groups, observed=True):
        known = values.count()
        cell = {"feature": variable.name, "group": group}
        if variable_type(variable) == "numeric":
            q1, median, q3 = values.quantile([0.25, 0.5, 0.75])
            rows.append(cell | {"level": "", "count": known, "median": median, "q1": q1, "q3": q3})
        elif 0 < len(variable.cat.categories) <= _MAX_LISTED_LEVELS:
            for level, count in values.value_counts(sort=False).items():
                percent = 100 * count / known if known else np.nan
                rows.append(cell | {"level": level, "count": count, "percent": percent})
        else:
            rows.append(cell | {"level": "", "count": known})
    return rows


def lay_out(tests: pd.DataFrame, summary: pd.DataFrame, groups: pd.DataFrame) -> pd.DataFrame:
    """Return the printed table: all text, with a column a group."""
    sizes = groups["n_patients"].to_numpy()
    rows = []
    for test in tests.itertuples():
        levels = summary[summary["feature"] == test.feature].groupby("level", sort=False)
        lines = [_line(str(level), cells, test.kind) for level, cells in levels]
        if test.n_missing:
            known = sum(cells["count"].to_numpy() for _, cells in levels)
            lines.append(["missing", *map(str, sizes - known)])
        verdict = [test.note or test.test, _p_value(test), _number(test.fdr, 2)]
        for position, line in enumerate(lines):
            rows.append([test.feature, *line, *(verdict if position == 0 else [""] * 3)])
    headers = [f"{group} (n = {size})" for group, size in zip(groups["group"], sizes, strict=True)]
    return pd.DataFrame(rows, columns=["feature", "level", *headers, "test", "p_value", "fdr"])


def _p_value(test: Any) -> str:
    """Write a p-value that no permutation reached as the bound that it is."""
    if str(test.test).endswith("permutation"):
        written = format_p(test.p_value, default_permutations(test.n_patients))
        if written.startswith("<"):
            return written
    return _number(test.p_value, 2)


def _line(level: str, cells: pd.DataFrame, kind: str) -> list[str]:
    if kind == "numeric":
        quartiles = cells[["median", "q1", "q3"]].map(_number).to_numpy()
        return ["median [Q1, Q3]", *(f"{m} [{q1}, {q3}]" if m else "" for m, q1, q3 in quartiles)]
    counts = zip(cells["count"], cells["percent"], strict=True)
    return [
        level or "known",
        *(f"{n}" if np.isnan(percent) else f"{n} ({percent:.1f}%)" for n, percent in counts),
    ]


def _number(value: float, digits: int = 3) -> str:
    if np.isnan(value):
        return ""
    return f"{value:.0f}" if 100 <= abs(value) < 1e9 else f"{value:.{digits}g}"
