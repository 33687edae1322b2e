from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import stats

import muomics_dl as mu
from muomics_dl._clinical.variables import read_variable, variable_type
from muomics_dl._utils.errors import StaleResultError


def cohort(**columns):
    obs = pd.DataFrame(columns).rename(index="P{:04d}".format)
    return AnnData(np.zeros((len(obs), 1)), obs=obs)


def row_for(subtype, values):
    data = cohort(subtype=subtype, x=values)
    mu.tl.clinical(data, columns="x")
    return mu.get.clinical(data).iloc[0]


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    subtype = np.repeat(["1", "2", "3"], [50, 40, 30])
    stages = np.array(["Stage IA", "Stage IB", "Stage II", "Stage IIIC1", "Stage IV"])
    return cohort(
        subtype=subtype,
        smoker=rng.random(120) < 0.4,
        grade=np.resize(["G3", "G1", "GX", "G2", "[Not Available]"], 120),
        stage=stages[rng.integers(3, size=120) + subtype.astype(int) - 1],
        sex=rng.choice(["male", "female"], 120),
        age=rng.integers(30, 85, 120),
        os_days=rng.integers(2000, size=120),
        os_event=rng.integers(2, size=120),
        barcode=[f"B{i}" for i in range(120)],
        cancer="KIRC",
    )


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("x", ["Stage IV", "Stage IA", "STAGE IB2", "stage iiic"], ["IV", "I", "I", "III"]),
        ("figo_stage", ["IIB", "IA", "X", "--", "0"], ["II", "I", None, None, "0"]),
        ("stage", ["3a", "1", "Stage 2", "Stage IS"], ["III", "I", "II", "I"]),
        ("x", ["G3", "GX", "G1"], ["G3", None, "G1"]),
        ("grade", ["IV", "Grade 2", "WHO III", "not reported"], ["G4", "G2", "G3", None]),
        ("pathologic_T", ["T3b", "pT1a", "TX", "T1"], ["T3", "T1", None, "T1"]),
        ("n_stage", ["N1mi", "N0 (i+)", "NX"], ["N1", "N0", None]),
    ],
)
def test_scales(name, values, expected):
    variable = read_variable(pd.Series(values, name=name))
    assert [None if pd.isna(value) else value for value in variable] == expected
    assert list(variable.cat.categories) == sorted(set(expected) - {None})
    assert variable_type(variable) == "ordinal"


@pytest.mark.parametrize(
    ("name", "values", "kind", "levels"),
    [
        ("grade", ["High Grade", "G3", "G1", "GX"], "categorical", ["G1", "G3", "High Grade"]),
        ("grade", ["High Grade", "Low Grade"], "ordinal", ["Low Grade", "High Grade"]),
        ("phase", ["S", "G1", "G2M"], "categorical", ["G1", "G2M", "S"]),
        ("visit", ["T10", "T1a", "T2"], "categorical", ["T1a", "T2", "T10"]),
        ("chromosome", ["X", "1", "2"], "categorical", ["1", "2", "X"]),
        ("er", ["+", "-", "--"], "categorical", ["+", "-"]),
        ("size", pd.Categorical(["S", "L"], ["S", "M", "L"], ordered=True), "ordinal", ["S", "L"]),
    ],
)
def test_other_levels_are_kept(name, values, kind, levels):
    variable = read_variable(pd.Series(values, name=name))
    assert (variable_type(variable), list(variable.cat.categories)) == (kind, levels)


def test_numbers_written_as_text_are_numbers():
    text = pd.Series([*map(str, range(95, 110)), "[Not Available]"], name="age", dtype="category")
    assert_allclose(read_variable(text), [*range(95, 110), np.nan])


def test_default_features_and_their_tests(data):
    mu.tl.clinical(data)
    tests, obs = mu.get.clinical(data).set_index("feature"), data.obs
    assert tests.index.tolist() == ["age", "sex", "stage", "grade", "smoker"]
    stage = obs["stage"].str.extract("(IV|I+)")[0].map({"I": 1, "II": 2, "III": 3, "IV": 4})
    for name, values in {"age": obs["age"], "stage": stage}.items():
        theirs = stats.kruskal(*(part for _, part in values.groupby(obs["subtype"])))
        assert tests.loc[name, "p_value"] == pytest.approx(theirs.pvalue)
    theirs = stats.chi2_contingency(pd.crosstab(obs["sex"], obs["subtype"]))
    assert tests.loc["sex", "p_value"] == pytest.approx(theirs.pvalue)
    assert_allclose(tests["fdr"], stats.false_discovery_control(tests["p_value"]))
    assert tests.loc["grade", ["n_patients", "n_missing"]].tolist() == [72, 48]


def test_small_counts_get_fishers_test():
    row = row_for(np.repeat(["a", "b"], [12, 6]), ["x"] * 11 + ["y"] * 5 + ["x"] * 2)
    assert row["test"] == "fisher_exact"
    assert row["p_value"] == pytest.approx(stats.fisher_exact([[11, 1], [2, 4]]).pvalue)


@pytest.mark.parametrize(
    ("values", "test", "score"),
    [
        (
            np.array(list("xxyxzyyzzz")),
            "chi_square_permutation",
            lambda v, g: stats.chi2_contingency(stats.contingency.crosstab(v, g).count).statistic,
        ),
        (
            np.array([0.5, 1, 3, 2, 3, 7, 4, 9, 6, 5]),
            "kruskal_wallis_permutation",
            lambda v, g: stats.kruskal(v[g], v[~g]).statistic,
        ),
    ],
)
def test_sparse_data_agree_with_listing_every_labelling(values, test, score):
    labellings = [np.isin(range(10), trio) for trio in combinations(range(10), 3)]
    scores = np.array([score(values, labels) for labels in labellings])
    row = row_for(labellings[1], values)
    assert row["test"] == test
    assert row["p_value"] == pytest.approx((scores >= scores[1] - 1e-9).mean(), abs=0.01)


def test_numeric_codes_are_not_taken_for_an_order():
    row = row_for(np.repeat(["a", "b"], 40), [1, 3] * 20 + [2] * 40)
    assert (row["kind"], row["test"]) == ("categorical", "chi_square")
    assert row["p_value"] < 1e-10


def test_what_cannot_be_tested_stays_with_its_reason(data):
    data.obs["empty"] = np.nan
    data.obs["partial"] = data.obs["age"].where(data.obs["subtype"] == "1")
    mu.tl.clinical(data, columns=["cancer", "barcode", "empty", "partial", "age"])
    tests = mu.get.clinical(data)
    reasons = ["constant", "120 levels", "no values", "only one group", ""]
    assert all(reason in note for reason, note in zip(reasons, tests["note"], strict=True))
    assert tests["fdr"].dropna().tolist() == [tests["p_value"][4]]
    assert mu.get.clinical(data, table="table1")["feature"].nunique() == 5
    assert len(mu.pl.clinical(data).axes) == 5
    plt.close("all")


def test_table_one(data):
    data.obs.loc[data.obs_names[:10], "subtype"] = None
    mu.tl.clinical(data, columns=["age", "grade"])
    table = mu.get.clinical(data, table="table1")
    q1, median, q3 = data.obs["age"][10:50].quantile([0.25, 0.5, 0.75])
    assert table["level"].tolist() == ["median [Q1, Q3]", "G1", "G2", "G3", "missing"]
    assert table["1 (n = 40)"].tolist() == [
        f"{median:.3g} [{q1:.3g}, {q3:.3g}]",
        *["8 (33.3%)"] * 3,
        "16",
    ]
    assert table["p_value"][1:].tolist() == ["1", "", "", ""]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ({"columns": ["weight"]}, "No column 'weight'"),
        ({"columns": []}, "no clinical feature"),
        ({"columns": "subtype"}, "against itself"),
        ({"groupby": "cancer"}, "nothing to compare"),
    ],
)
def test_refused(data, args, message):
    with pytest.raises(ValueError, match=message):
        mu.tl.clinical(data, **args)
    assert not data.uns


def test_round_trip_renaming_and_staleness(data, round_trip):
    mu.tl.clinical(data)
    saved = round_trip(data)
    assert_frame_equal(*(mu.get.clinical(d, table="table1") for d in (saved, data)))
    saved.obs["subtype"] = saved.obs["subtype"].astype(str).replace("1", "A/B")
    assert "A/B (n = 50)" in mu.get.clinical(saved, table="table1")
    saved.obs["age"] += 1
    with pytest.raises(StaleResultError):
        mu.get.clinical(saved)


def test_plot_draws_the_table(mdata):
    mdata.obs["hospital"] = [f"$H{i % 12}" for i in range(mdata.n_obs)]
    mu.tl.clinical(mdata, groupby="group", columns=["age", "sex", "hospital"])
    figure = mu.pl.clinical(mdata)
    figure.canvas.draw()
    age, sex, hospital = figure.axes
    medians = mdata.obs.groupby("group", observed=True)["age"].median()
    assert_allclose(age.collections[0].get_offsets()[:, 0], medians)
    shares = 100 * pd.crosstab(mdata.obs["sex"], mdata.obs["group"], normalize="columns")
    assert_allclose([bar.get_width() for bar in sex.patches], shares.to_numpy().ravel())
    assert sum(bar.get_width() for bar in hospital.patches) == pytest.approx(300)
    assert hospital.get_legend().get_texts()[-1].get_text() == "(all others)"

    _, ax = plt.subplots()
    assert mu.pl.clinical(mdata, features="sex", ax=ax) is ax
    with pytest.raises(ValueError, match="just one"):
        mu.pl.clinical(mdata, ax=ax)
    plt.close("all")


def test_table_one_writes_a_permutation_p_at_its_floor_as_a_bound():
    data = cohort(subtype=np.repeat(list("123"), 8), x=np.repeat(list("abc"), 8))
    mu.tl.clinical(data, columns="x")
    assert mu.get.clinical(data, table="table1")["p_value"].iloc[0] == "< 1e-4"
