import logging
from itertools import combinations
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from lifelines.statistics import logrank_test
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import muomics_dl as mu
from muomics_dl._survival import hazard_ratios, logrank
from muomics_dl._utils.errors import MissingStepError, NothingToCompareError, StaleResultError

ORACLES = Path(__file__).parents[1] / "oracles" / "survival"
CASES = ["tied", "small", "eventless"]
TABLES = ["tests", "groups", "curves", "pairwise", "cox", "covariates", "proportional_hazards"]
TABLES += ["concordance", "left_out"]


def oracle(name, case):
    table = pd.read_csv(ORACLES / f"{name}.csv")
    return table[table["case"] == case].drop(columns="case").reset_index(drop=True)


def cohort(obs):
    obs = obs.set_axis([f"P{i:04d}" for i in range(len(obs))])
    return AnnData(np.zeros((len(obs), 1)), obs=obs)


def read_case(case):
    names = {"group": "subtype", "time": "os_days", "event": "os_event"}
    return oracle("cohorts", case).rename(columns=names)


def run(obs, **args):
    data = cohort(obs)
    mu.tl.survival(data, **{"n_permutations": 99, **args})
    return data


def table(data, name="tests"):
    return mu.get.survival(data, table=name)


def by_test(data):
    return table(data).set_index("test")


@pytest.fixture
def obs():
    return read_case("tied")


@pytest.fixture(scope="module")
def analysed():
    args = {"covariates": ["age", "stage"], "horizon": 700}
    return {case: run(read_case(case), **args) for case in CASES}


@pytest.fixture(scope="module")
def clean():
    return run(read_case("tied"))


def assert_matches(ours, theirs):
    for name in theirs.select_dtypes("number"):
        assert_allclose(ours[name], theirs[name], rtol=1e-5, err_msg=name)


@pytest.mark.parametrize("case", CASES)
class TestAgainstR:
    def test_logrank_and_likelihood_ratios(self, analysed, case):
        theirs = oracle("tests", case)
        assert_matches(by_test(analysed[case]).loc[theirs["test"]], theirs)

    @pytest.mark.parametrize("name", ["pairwise", "groups"])
    def test_pairs_medians_and_restricted_means(self, analysed, case, name):
        assert_matches(table(analysed[case], name), oracle(name, case))

    def test_curves(self, analysed, case):
        theirs = oracle("curves", case)
        theirs.loc[theirs["survival"] == 1, ["lower", "upper"]] = 1  # R leaves these blank
        ours = table(analysed[case], "curves").query("events + censored > 0")
        assert ours["group"].tolist() == theirs["group"].tolist()
        assert_matches(ours, theirs)

    def test_hazard_ratios(self, analysed, case):
        groups, covariates = table(analysed[case], "cox"), table(analysed[case], "covariates")
        groups["term"] = "group" + groups["group"]
        covariates = covariates.assign(
            model="adjusted", term=covariates.covariate + covariates.level
        )
        ours = pd.concat([groups, covariates]).set_index(["model", "term"])
        theirs = oracle("cox", case).set_index(["model", "term"])
        theirs[theirs["se"] > 100] = np.nan  # where R stopped on its way to infinity
        assert len(ours) == len(theirs)
        assert_matches(ours.loc[theirs.index], theirs)


@pytest.mark.parametrize("case", ["tied", "small"])
def test_proportional_hazards_match_r(analysed, case):
    theirs = oracle("proportional_hazards", case)
    assert_matches(table(analysed[case], "proportional_hazards"), theirs)
    p_value = by_test(analysed[case]).loc["proportional_hazards", "p_value"]
    assert p_value == pytest.approx(theirs["p_value"][0])


def test_restricted_means_of_two_groups_give_the_z_test(obs):
    data = run(obs[obs["subtype"] < "C"], horizon=700)
    theirs = oracle("groups", "tied")[:2]
    z2 = theirs["restricted_mean"].diff()[1] ** 2 / (theirs["restricted_mean_se"] ** 2).sum()
    assert by_test(data).loc["restricted_mean", "statistic"] == pytest.approx(z2)


def test_default_horizon_is_within_every_follow_up(obs):
    obs = obs.assign(os_event=obs["os_event"].where(obs["os_days"] < 400, 0))
    ends = obs.groupby("subtype")["os_days"].max()
    assert set(table(run(obs), "groups")["horizon"]) == {ends.min()}


class TestPermutation:
    def test_agrees_with_listing_every_labelling(self):
        time, event = np.array([2, 2, 3, 5, 8, 9, 12, 15]), np.array([1, 1, 0, 1, 1, 0, 1, 0])
        labellings = [np.isin(range(8), pair) for pair in combinations(range(8), 2)]
        scores = np.array(
            [
                logrank_test(time[g], time[~g], event[g], event[~g]).test_statistic
                for g in labellings
            ]
        )
        for i in (1, 2, 20):
            ours = logrank(time, event, labellings[i], n_permutations=19_999)
            assert ours.statistic == pytest.approx(scores[i])
            assert ours.p_permutation == pytest.approx(
                (scores >= scores[i] - 1e-9).mean(), abs=0.012
            )

    def test_is_never_zero(self):
        result = logrank(np.arange(2, 62), np.ones(60), np.arange(60) < 30, n_permutations=199)
        assert result.p_permutation == 1 / 200

    def test_tempers_a_small_group(self):
        labels = np.where(np.isin(range(100), [2, 6]), "rare", "common")
        obs = pd.DataFrame({"subtype": labels, "os_days": np.arange(100.0), "os_event": 1})
        tests = by_test(run(obs, n_permutations=None))
        assert tests.loc["logrank", "p_value"] < 1e-6
        assert tests.loc["logrank_permutation", "p_value"] > 1e-3
        assert "permutation" in tests.loc["logrank", "note"]

    def test_a_group_never_at_risk_adds_no_degree_of_freedom(self, obs):
        obs = obs[obs["os_days"] > 0]
        early = pd.DataFrame({"subtype": ["0", "0"], "os_days": 5, "os_event": 0})
        with_early, without = by_test(run(pd.concat([early, obs]))), by_test(run(obs))
        for test in ("logrank", "cox"):
            assert with_early.loc[test, "df"] == 3
            assert with_early.loc[test, "p_value"] == pytest.approx(without.loc[test, "p_value"])


class TestWhatGroupsAdd:
    @staticmethod
    def simulate(group_effect):
        rng = np.random.default_rng(0)
        risk = rng.normal(size=400)
        group = risk + rng.normal(size=400) > 0
        time = 1000 * rng.exponential(np.exp(-risk - group_effect * group))
        event = rng.random(400) < 0.8
        return pd.DataFrame({"subtype": group, "risk": risk, "os_days": time, "os_event": event})

    def test_a_proxy_is_significant_and_adds_nothing(self):
        data = run(self.simulate(0), covariates="risk")
        p, scores = by_test(data)["p_value"], table(data, "concordance").set_index("model")
        assert p["cox"] < 1e-8
        assert p["cox_adjusted"] > 0.05
        assert scores.loc["groups", "concordance"] > 0.6
        assert abs(scores.loc["added", "concordance"]) < 0.005

    def test_a_real_effect_adds(self):
        data = run(self.simulate(2), covariates="risk")
        assert by_test(data).loc["cox_adjusted", "p_value"] < 1e-10
        assert table(data, "concordance").set_index("model").loc["added", "concordance"] > 0.015

    def test_concordance_does_not_reward_many_random_groups(self):
        obs = self.simulate(0).assign(subtype=np.arange(400) % 40)
        data = cohort(obs)
        mu.tl.survival(data, n_permutations=1)
        assert table(data, "concordance")["concordance"][0] < 0.54


class TestOutcomesAsUsersHaveThem:
    @pytest.mark.parametrize(
        "coding",
        [
            (False, True),
            ("FALSE", "TRUE"),
            ("Alive", "Dead"),
            ("0:LIVING", "1:DECEASED"),
            ("0", "1"),
            (0.0, 1.0),
        ],
    )
    def test_event_codings(self, obs, clean, coding):
        obs["os_event"] = obs["os_event"].map(dict(enumerate(coding)))
        assert_frame_equal(table(run(obs)), table(clean))

    @pytest.mark.parametrize(
        "convert",
        [
            lambda days: days.astype(str),
            lambda days: days.astype(str).astype("category"),
            lambda days: days.astype("Int64"),
            lambda days: pd.to_timedelta(days, unit="D"),
        ],
    )
    def test_times_never_sort_as_text(self, obs, clean, convert):
        obs["os_days"] = convert(obs["os_days"])
        obs["os_event"] = obs["os_event"].astype("boolean")
        assert_frame_equal(table(run(obs)), table(clean))

    def test_unusable_patients_are_left_out_and_counted(self, obs, clean):
        extra = pd.DataFrame(
            [
                ("A", "[Not Available]", 1),
                ("A", "'--", 0),
                ("B", "--", "[Discrepancy]"),
                ("B", 300, None),
                ("B", -5, 1),
                (None, 10, 1),
                ("[Not Available]", 10, 1),
                ("E", 10, 1),
                ("E", None, 1),
            ],
            columns=["subtype", "os_days", "os_event"],
        )
        data = run(pd.concat([obs, extra]))
        assert_frame_equal(table(data), table(clean))
        assert_frame_equal(table(data, "curves"), table(clean, "curves"))
        assert dict(table(data, "left_out").to_numpy()) == {
            "event but no time": 2,
            "censored but no time": 1,
            "no time and no status": 1,
            "time but no status": 1,
            "negative time": 1,
            "no group": 2,
            "the only one of their group with survival data": 1,
        }

    def test_losing_most_of_the_censored_is_flagged(self, obs, caplog):
        obs.loc[obs.index[obs["os_event"] == 0][3:], "os_days"] = np.nan
        with caplog.at_level(logging.WARNING, "muomics_dl"):
            run(obs)
        assert "censored patients have no time" in caplog.text

    def test_unused_categories(self, obs, clean):
        obs["subtype"] = pd.Categorical(obs["subtype"], ["unused", *"ABCD"])
        assert_frame_equal(table(run(obs), "cox"), table(clean, "cox"))

    @pytest.mark.parametrize(
        ("change", "args", "message"),
        [
            ({"os_event": lambda d: d.os_event + 1}, {}, "'os_event'.*'1', '2'.*subtract 1"),
            ({}, {"event": "os_days"}, "'os_days'.*'0', '100'.*time="),
            ({}, {"time": "os_event"}, "only 0 and 1"),
            ({"os_days": lambda d: d.os_days.where(d.os_event == 1)}, {}, "only the dead"),
            ({"os_event": lambda d: d.os_event.where(d.os_event == 1)}, {}, "only the dead"),
            ({"os_days": lambda d: d.os_days.astype(str) + " d"}, {}, "must hold numbers"),
            ({"os_event": 0}, {}, "No patient has both"),
            ({"os_days": np.nan}, {}, "No patient has both"),
            ({"subtype": lambda d: ["X", *d.subtype[1:]]}, {}, "'X'.*only one patient"),
            ({"subtype": "A"}, {}, "nothing to compare"),
            ({"os_days": lambda d: d.os_days.where(d.subtype == "A")}, {}, "nothing to compare"),
            ({"age": lambda d: [">89", *d.age[1:]]}, {"covariates": "age"}, "'age'.*'>89'"),
            ({}, {"covariates": ["agee"]}, "No column 'agee'"),
            ({}, {"covariates": ["subtype"]}, "against itself"),
            ({}, {"reference": "Z"}, "reference='Z'"),
            ({}, {"horizon": 1e5}, "past the follow-up"),
            ({}, {"horizon": -1}, "positive time"),
            ({}, {"n_permutations": 0}, "n_permutations"),
        ],
    )
    def test_refused(self, obs, snapshot, change, args, message):
        data = cohort(obs.assign(**change))
        before = snapshot(data)
        with pytest.raises(ValueError, match=message):
            mu.tl.survival(data, **args)
        assert snapshot(data) == before


class TestCovariates:
    def test_both_models_use_the_same_patients(self, analysed):
        tests = by_test(analysed["tied"])
        assert tests.loc[["logrank", "cox", "cox_adjusted"], "n_patients"].tolist() == [
            150,
            145,
            145,
        ]
        assert "'age' is missing for 3" in tests.loc["cox_adjusted", "note"]

    def test_awkward_names_and_spellings(self, obs, analysed):
        letters = np.resize(["A", "B", ""], len(obs))
        obs["age (years) + 1"] = obs["age"].astype(str).replace("nan", "[Not Available]")
        obs["AJCC stage/7th"] = ("Stage " + obs["stage"] + letters).fillna("Stage X")
        data = run(obs, covariates=["age (years) + 1", "AJCC stage/7th"])
        assert_frame_equal(table(data, "cox"), table(analysed["tied"], "cox"))
        assert table(data, "covariates")["level"].tolist() == ["", "II", "III"]

    def test_scale_does_not_matter(self, obs, analysed):
        data = run(obs.assign(age=obs["age"] * 1e-7 + 5), covariates=["age", "stage"])
        assert_frame_equal(table(data, "cox"), table(analysed["tied"], "cox"))

    @pytest.mark.parametrize(
        ("make", "cause"),
        [
            (lambda d: d.os_event, "'x' separates"),
            (lambda d: d.os_event.map({0: "Alive", 1: "Dead"}), "'x' separates"),
            (lambda d: d.os_days, "'x' separates"),
            (lambda d: d.os_event * 100 + d.index % 7, "'x' separates"),
            (lambda d: d.subtype.str.lower(), "already determine the groups"),
            (lambda d: "id" + d.index.astype(str), "for 'x'.*too many"),
            (lambda d: np.nan, "'x' is missing for 150 of 150"),
        ],
    )
    def test_a_hopeless_covariate_is_named_and_the_rest_comes_back(self, obs, clean, make, cause):
        tests = by_test(run(obs.assign(x=make), covariates=["stage", "x"]))
        assert np.isnan(tests.loc["cox_adjusted", "p_value"])
        assert tests["note"].str.contains(cause)["cox_adjusted"]
        assert tests.loc["logrank", "p_value"] == by_test(clean).loc["logrank", "p_value"]
        assert tests.loc["cox", "p_value"] < 0.05

    def test_a_level_with_no_events_is_as_if_its_patients_were_absent(self, obs):
        spared = obs.index[obs["os_event"] == 0][:6]
        obs["grade"] = np.resize(["G2", "G3"], len(obs))
        obs.loc[spared, "grade"] = "G1"
        data, absent = run(obs, covariates="grade"), run(obs.drop(spared), covariates="grade")
        assert "'grade' level 'G1' has no events" in by_test(data).loc["cox_adjusted", "note"]
        assert_frame_equal(table(data, "cox")[3:], table(absent, "cox")[3:])

    def test_constant_and_repeated_covariates_change_nothing(self, obs, analysed):
        obs = obs.assign(months=obs["age"] * 12, cancer="KIRC", one=0.1)
        data = run(obs, covariates=["age", "stage", "months", "cancer", "one"])
        assert_frame_equal(table(data, "cox"), table(analysed["tied"], "cox"))
        note = by_test(data).loc["cox_adjusted", "note"]
        assert all(
            f"'{name}' is constant, or repeats" in note for name in ("months", "cancer", "one")
        )


def test_a_group_with_no_events(analysed):
    ratios = table(analysed["eventless"], "cox").query("group == 'C'")
    assert ratios["hazard_ratio"].isna().all()
    assert ratios["note"].str.startswith("has no events").all()
    assert by_test(analysed["eventless"])["p_value"].notna().all()


def test_reference(clean):
    obs = read_case("eventless")
    obs["subtype"] = obs["subtype"].replace("C", "0")
    assert set(table(run(obs), "cox")["reference"]) == {"A"}
    with pytest.raises(ValueError, match="reference='0' has no events"):
        run(obs, reference="0")
    flipped = table(run(read_case("tied"), reference="B"), "cox")
    assert flipped["hazard_ratio"][0] == pytest.approx(1 / table(clean, "cox")["hazard_ratio"][0])


def test_array_entry_points(obs, clean):
    labels = [None, *obs["subtype"]]
    time, event = [3, *obs["os_days"]], np.append(1, obs["os_event"])
    assert logrank(time, event, labels).p_value == by_test(clean).loc["logrank", "p_value"]
    assert_frame_equal(
        hazard_ratios(time, event, labels), table(clean, "cox").drop(columns="model")
    )
    with pytest.raises(NothingToCompareError):
        logrank(time, event, ["A"] * len(time))


def test_tiny_cohorts_give_each_test_a_p_value_or_a_reason():
    rng, results = np.random.default_rng(0), 0
    for n in np.resize([4, 6, 9, 14], 12):
        obs = pd.DataFrame(
            {
                "subtype": np.arange(n) % (2 if n < 9 else 3),
                "os_days": rng.integers(2, 8, n),
                "os_event": np.append(1, rng.integers(2, size=n - 1)),
                "x": rng.normal(size=n),
            }
        )
        tests = table(run(obs, covariates="x"))
        assert (tests["p_value"].between(0, 1) | tests["note"].str.contains("not tested")).all()
        results += tests["p_value"].count()
    assert results > 40


class TestStorage:
    def test_round_trip(self, mdata, round_trip):
        mu.tl.survival(mdata, groupby="group", n_permutations=99, key_added="os")
        saved = round_trip(mdata)
        for name in TABLES:
            assert_frame_equal(*(mu.get.survival(d, key="os", table=name) for d in (saved, mdata)))

    def test_order_of_patients_changes_nothing(self, obs, analysed):
        data = cohort(obs)[::-1].copy()
        mu.tl.survival(data, covariates=["age", "stage"], horizon=700, n_permutations=99)
        for name in TABLES:
            assert_frame_equal(table(data, name), table(analysed["tied"], name))

    def test_renaming_is_followed_and_changes_are_refused(self, obs):
        with pytest.raises(MissingStepError, match=r"tl\.survival"):
            table(cohort(obs))
        data = run(obs)
        data.obs["subtype"] = data.obs["subtype"].replace("A", "good")
        assert set(table(data, "cox")["reference"]) == {"good"}
        assert set(table(data, "curves")["group"]) == {"good", "B", "C", "D"}
        data.obs["os_days"] += 1
        with pytest.raises(StaleResultError):
            mu.pl.kaplan_meier(data)


class TestPlot:
    @pytest.fixture(autouse=True)
    def close_figures(self):
        yield
        plt.close("all")

    def test_draws_the_curves_marks_and_numbers_at_risk(self, obs, analysed):
        data = analysed["tied"]
        ax = mu.pl.kaplan_meier(data, unit="days", intervals=False)
        curves = table(data, "curves").groupby("group")
        for (_, curve), line, marks in zip(curves, ax.lines, ax.collections, strict=True):
            assert_allclose(line.get_xydata()[1:], curve[["time", "survival"]])
            assert_allclose(marks.get_offsets()[:, 0], curve.query("censored > 0")["time"])
        at_risk = [int(text.get_text()) for text in ax.texts if text.get_text().isdigit()]
        followed = obs.groupby("subtype")["os_days"]
        assert at_risk == [(days >= tick).sum() for _, days in followed for tick in ax.get_xticks()]
        assert ax.get_legend().get_texts()[0].get_text() == "A (n = 60)"
        assert f"p = {oracle('tests', 'tied')['p_value'][0]:.1e}" in ax.get_title("left")
        assert "Adjusted for age, stage" in ax.get_title("left")

    def test_takes_axes_and_shows_years(self, obs, clean):
        _, ax = plt.subplots()
        assert mu.pl.kaplan_meier(clean, at_risk=False, ax=ax) is ax
        assert not ax.texts
        assert max(line.get_xdata().max() for line in ax.lines) == obs["os_days"].max() / 365.25

    def test_eight_long_names_do_not_overlap(self, obs):
        obs["subtype"] = [f"{i % 8} $\\bad$ name that goes on and on and on" for i in obs.index]
        ax = mu.pl.kaplan_meier(run(obs))
        ax.figure.canvas.draw()
        parts = [*ax.texts, ax.xaxis.label, ax.get_legend()]
        boxes = [part.get_window_extent() for part in parts]
        assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
        assert all(ax.figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
