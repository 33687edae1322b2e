"""The sections that test the groups against clinical features and other labels."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from .. import _data, get, pl
from ._blocks import INDENT, SIGNIFICANT, Block, Download, Note, Plot, Table, Text
from ._study import Study
from ._words import counted, listed, plain

_CLINICAL_PANELS = 4


def clinical(study: Study) -> Iterator[Block]:
    """Show a paper's Table 1."""
    key, result = study.result("clinical")
    tests = result.table("tests")
    differing = tests.loc[tests["fdr"] < SIGNIFICANT, "feature"]
    which = listed(map(plain, differing)) if len(differing) else "none of these features"
    yield Text(f"At a false discovery rate (FDR) of {SIGNIFICANT}, the groups differ in {which}.")
    if leading := list(tests.dropna(subset="p_value")["feature"].head(_CLINICAL_PANELS)):
        yield Plot(
            "clinical",
            f"The groups by {listed(map(plain, leading))}.",
            partial(pl.clinical, study.data, key=key, features=leading),
        )
    table = get.clinical(study.data, key=key, table="table1")
    yield Table(
        "Clinical features by group. The FDR corrects for the features of this table alone. The "
        "download names each test.",
        _indented(table),
    )
    yield Download("clinical_table1", "Clinical features by group, as a paper prints them", table)
    yield Download("clinical_tests", "Tests of the clinical features", tests)


def _indented(table1: pd.DataFrame) -> pd.DataFrame:
    """Give each feature a row of its own above its levels, which leaves room for more groups."""
    groups, rows = list(table1.columns[2:-3]), []
    for feature, levels in table1.groupby("feature", sort=False):
        rows.append([plain(str(feature)), *[""] * len(groups), *levels[["p_value", "fdr"]].iloc[0]])
        cells = levels.iloc[:, 2:-3].replace(", ", ",\N{NO-BREAK SPACE}", regex=True).to_numpy()
        rows += [
            [f"{INDENT}{level}", *counts, "", ""]
            for level, counts in zip(levels["level"], cells, strict=True)
        ]
    headers = [name.replace("(n = ", "(n\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}") for name in groups]
    return pd.DataFrame(rows, columns=["Feature", *headers, "p", "FDR"])


def comparison(study: Study) -> Iterator[Block]:
    """Set the groups beside other labels of the same patients, such as published subtypes."""
    for column in study.compare_with:
        from sklearn.metrics import adjusted_rand_score

        name, other = plain(column), _data.groups(study.data, column)
        both = study.labels.notna() & other.notna()
        if not both.any():
            yield Note(f"No patient has both a group and a label in {name}.")
            continue
        ours, theirs = study.labels[both], other[both]
        yield Text(
            f"Among the {counted(both.sum(), 'patient')} with both labels, the groups agree with "
            f"{name} at an adjusted Rand index of {adjusted_rand_score(ours, theirs):.2f}, where 0 "
            "is chance and 1 is the same partition."
        )
        yield Plot(
            f"comparison_{column}",
            f"The groups beside {name}. A band's width is its number of patients.",
            partial(pl.alluvial, study.data, column, groupby=study.groupby),
        )
        counts = pd.crosstab(ours, theirs).rename(columns=str)
        table = counts.reset_index(names="Group", allow_duplicates=True)
        yield Table(f"Patients by group and by {name}.", table)
        yield Download(f"comparison_{column}", f"Patients by group and by {name}", table)


def methods(study: Study) -> Iterator[str]:
    """Describe the tests of clinical features."""
    features = counted(len(study.result("clinical")[1].params["columns"]), "clinical feature")
    yield (
        f"The groups were compared on {features}, by the Kruskal-Wallis test for numbers and "
        "ordered levels and by the chi-square test for other categories. Where a group had, or a "
        "cell expected, fewer than five patients, Fisher's exact test or a permutation test was "
        "used. P-values were adjusted across the features (Benjamini and Hochberg 1995), and a "
        f"false discovery rate below {SIGNIFICANT} was called significant."
    )
    if study.compare_with:
        yield "Agreement with other labels is the adjusted Rand index (Hubert and Arabie 1985)."
