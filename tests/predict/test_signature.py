import re

import anndata
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from scipy.stats import norm, rankdata

import muomics_dl as mu
from muomics_dl._predict.signature.ranks import normal_scores
from muomics_dl._utils.errors import NothingToCompareError, StaleResultError


@pytest.fixture(scope="module")
def fitted(tissues):
    cohort = tissues.cohort(90, seed=1)
    return cohort, mu.tl.signature(cohort, groupby="group")


@pytest.fixture(scope="module")
def panel(tissues):
    cohort = tissues.cohort(90, seed=1)
    return cohort, mu.tl.signature(cohort, groupby="group", n_features=30)


def accuracy(cohort, model):
    labels = model.predict(cohort).labels.astype(object).reindex(cohort.obs_names)
    return (labels == cohort.obs["group"].astype(object)).mean()


def test_normal_scores_are_scipys():
    values = np.random.default_rng(0).integers(8, size=(4, 20)).astype(float)
    for given in (values, np.where(values == 3, np.nan, values)):
        ranks = rankdata(given, axis=1, nan_policy="omit")
        expected = norm.ppf((ranks - 0.5) / np.isfinite(given).sum(axis=1, keepdims=True))
        np.testing.assert_allclose(normal_scores(given), expected, atol=1e-6)


def test_another_platform_is_labelled_whatever_its_mix(fitted, tissues):
    arrays = tissues.cohort(90, seed=2, platform=0.8)
    assert accuracy(arrays, fitted[1]) > 0.93
    together = fitted[1].predict(arrays).probabilities
    for part in (arrays[arrays.obs["group"] == "basal"], arrays[:1, ::-1]):
        alone = fitted[1].predict(part.copy()).probabilities
        np.testing.assert_allclose(alone, together.loc[alone.index], atol=1e-9)


def test_any_increasing_transform_changes_nothing(fitted, tissues):
    new = tissues.cohort(12, seed=2)
    new.X[:, ::7] = np.nan
    before, rows = fitted[1].predict(new), np.arange(12)[:, None]
    for transformed in (2**new.X - 1, new.X * (1 + rows) - 50 * rows, np.arctan(new.X - 8)):
        after = fitted[1].predict(anndata.AnnData(transformed, new.obs, new.var))
        pd.testing.assert_frame_equal(after.probabilities, before.probabilities)
        pd.testing.assert_series_equal(after.reasons, before.reasons)


def test_a_panel_is_enough_and_reads_the_same_alone(panel, tissues):
    new, markers = tissues.cohort(90, seed=2, platform=0.5), panel[1].signatures["data"].markers
    assert len(markers) == 30
    assert accuracy(new[:, markers].copy(), panel[1]) > 0.9
    whole, alone = (panel[1].predict(x.copy()).probabilities for x in (new, new[:, markers]))
    np.testing.assert_allclose(alone, whole, atol=1e-9)
    few = panel[1].predict(new[:, markers[:8]].copy())
    assert set(few.reasons) == {"too little is measured: data has under 15 markers"}


def test_cycle_thresholds_are_refused_until_negated(panel, tissues):
    cycles = tissues.cohort(30, seed=2)[:, panel[1].signatures["data"].markers].copy()
    cycles.X = 35 - cycles.X
    with pytest.raises(ValueError, match="Ct values, negate them"):
        panel[1].predict(cycles)
    assert panel[1].predict(cycles[:3].copy()).reasons.str.contains("negate Ct").sum() == 3
    cycles.X = -cycles.X
    assert accuracy(cycles, panel[1]) > 0.95


def test_shuffled_panels_get_no_sure_label(panel, tissues):
    noise = tissues.cohort(200, seed=2)[:, panel[1].signatures["data"].markers].copy()
    noise.X = np.random.default_rng(0).permuted(noise.X, axis=1)
    assert (panel[1].predict(noise).confidence >= 0.8).sum() <= 10


def test_the_reports_on_a_panel_and_on_one_patient(panel, tissues, tmp_path, caplog):
    cohort, model = panel
    mu.report(cohort, tmp_path / "panel.html", groupby="group")
    page, groups = (
        (tmp_path / "panel.html").read_text("utf-8"),
        mu.get.signature(cohort, table="groups"),
    )
    assert groups["n_patients"].tolist() == [30, 30, 30]
    assert groups["accuracy"].min() > 0.9
    gene = mu.get.signature(cohort)["feature"][1]
    highest = cohort.to_df()[gene].groupby(cohort.obs["group"], observed=True).mean().idxmax()
    assert re.search(rf"{gene}\s*</t[dh]>\s*<td[^>]*>\s*{re.escape(highest)}", page)

    one = tissues.cohort(2, seed=2)[1:, model.signatures["data"].markers[:20]].copy()
    mu.tl.predict(one, model)
    assert "only 20 of the signature's 30 features" in caplog.text
    mu.report(one, tmp_path / "one.html")
    page = (tmp_path / "one.html").read_text("utf-8")
    assert "group: basal (" in page
    assert "from 20 of 30 features" in page


def test_the_table_is_the_classifier(panel, tissues, round_trip):
    new, table = tissues.cohort(10, seed=2), mu.get.signature(round_trip(panel[0]))
    assert table["feature"][0] == "(intercept)"
    weights = table.set_index("feature")
    z = norm.ppf((rankdata(new[:, weights.index[1:]].X, axis=1) - 0.5) / 30)
    by_hand = softmax(weights.iloc[0].to_numpy() + z @ weights.iloc[1:].to_numpy(), axis=1)
    assert list(weights) == [f"weight_{group}" for group in panel[1].groups]
    np.testing.assert_allclose(panel[1].predict(new).probabilities, by_hand, atol=1e-5)


def test_selection_is_inside_the_folds(tissues):
    cohort = tissues.cohort(80, seed=1)
    cohort.obs["coin"] = np.random.default_rng(0).permutation(np.repeat(["heads", "tails"], 40))
    model = mu.tl.signature(cohort, groupby="coin", n_features=50)
    assert mu.get.signature(cohort, table="accuracy")["accuracy"].mean() < 0.6
    assert model.predict(tissues.cohort(50, seed=2)).confidence.mean() < 0.6


def test_a_patients_two_samples_do_not_flatter_the_accuracy(tissues):
    once = tissues.cohort(40, seed=1)
    once.obs["coin"] = np.random.default_rng(0).permutation(np.repeat(["heads", "tails"], 20))
    once.obs["patient"] = once.obs_names
    twice = anndata.concat([once, once], index_unique="-")
    mu.tl.signature(twice, groupby="coin")
    assert mu.get.signature(twice, table="accuracy")["accuracy"].mean() < 0.65


def test_confidence_is_accuracy_where_the_groups_overlap(tissues):
    training, new = (tissues.cohort(n, seed=n, effect=0.25) for n in (200, 400))
    found = mu.tl.signature(training, groupby="group", n_features=20).predict(new)
    right = found.labels.astype(object) == new.obs["group"].astype(object)[found.labels.index]
    assert 0.5 < right.mean() < 0.9
    assert found.confidence.mean() == pytest.approx(right.mean(), abs=0.07)


def test_the_users_features_are_used_whole_or_chosen_from(panel):
    cohort, given = panel[0].copy(), list(panel[0].var_names[100:160])
    whole = mu.tl.signature(cohort, groupby="group", features=given)
    assert set(whole.signatures["data"].markers) == set(given)
    some = mu.tl.signature(cohort, groupby="group", features=given, n_features=10)
    assert some.signatures["data"].markers.isin(given).sum() == 10


def test_it_saves_loads_renames_and_validates(fitted, tissues, tmp_path):
    cohort, model = fitted
    model.renamed({"basal": "B"}).save(tmp_path / "panel.safetensors")
    loaded, new = (
        mu.io.read_model(tmp_path / "panel.safetensors"),
        tissues.cohort(60, 2, platform=0.8),
    )
    assert loaded.groups == ["A/B", "B", "C $1$"]
    np.testing.assert_array_equal(*(x.predict(new).probabilities for x in (model, loaded)))
    content = (tmp_path / "panel.safetensors").read_bytes()
    assert not any(name.encode() in content for name in cohort.obs_names)
    mu.tl.validate(new, loaded, reference=cohort, n_permutations=99)
    summary = mu.get.validate(new).set_index("check")
    assert summary.loc["verdict", "finding"].startswith("Yes")
    assert summary.loc["markers", "value"] > 0.8
    with pytest.raises(ValueError, match="no network"):
        mu.tl.importance(cohort, model)


def test_the_plot_draws_the_accuracies(panel):
    table, ax = mu.get.signature(panel[0], table="accuracy"), mu.pl.signature(panel[0])
    np.testing.assert_allclose(ax.lines[0].get_xydata(), table[["n_features", "accuracy"]])
    assert table.loc[table["chosen"], "n_features"].tolist() == [30]
    assert table["accuracy"].iloc[0] < table["accuracy"].iloc[-1]
    plt.close("all")


def test_bad_input_changes_nothing_and_results_go_stale(panel, snapshot):
    cohort = panel[0].copy()
    cohort.obs["rare"] = ["a", "a", *["b"] * 88]
    before = snapshot(cohort)
    for options, error, words in (
        ({"features": ["g0001", "TYPO"]}, ValueError, "'TYPO'.* lacks"),
        ({"features": ["g0001", "g0002"]}, ValueError, "needs 5 features"),
        ({"n_features": 2}, ValueError, "at least 5"),
        ({"n_features": 5000}, ValueError, "needs 5000"),
        ({"groupby": "rare"}, NothingToCompareError, "two groups of 3"),
    ):
        with pytest.raises(error, match=words):
            mu.tl.signature(cohort, **{"groupby": "group"} | options)
    assert snapshot(cohort) == before
    cohort.X[0, 0] += 1
    with pytest.raises(StaleResultError):
        mu.get.signature(cohort)
