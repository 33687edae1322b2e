from dataclasses import replace

import anndata
import matplotlib.pyplot as plt
import mudata
import numpy as np
import pandas as pd
import pytest
from lifelines.statistics import multivariate_logrank_test
from sklearn.metrics import adjusted_rand_score

import muomics_dl as mu
from muomics_dl import _data
from muomics_dl._predict.attribution import attributions
from muomics_dl._utils.errors import MissingStepError, NothingToCompareError, StaleResultError


def planted_cohort(seed):
    """Group "a" is high in ten features of `first`, "b" is low in ten of `second`."""
    rng, labels = np.random.default_rng(seed), np.repeat(["a", "b", "c"], 40)
    values = dict(zip(["first", "second", "noise"], rng.normal(size=(3, 120, 60)), strict=True))
    values["first"][labels == "a", :10] += 3
    values["second"][labels == "b", :10] -= 3
    obs = pd.DataFrame(index=[f"p{number:03}" for number in range(120)])
    mods = {
        mod: anndata.AnnData(x, obs.copy(), pd.DataFrame(index=[f"{mod}{j}" for j in range(60)]))
        for mod, x in values.items()
    }
    with _data.mudata_options():
        cohort = mudata.MuData(mods)
    cohort.obs["planted"] = labels
    return cohort


@pytest.fixture(scope="module")
def planted():
    """Importance on new patients: those who shaped the axes fit even noise a little."""
    training, cohort = planted_cohort(0), planted_cohort(1)
    mu.pp.normalize(training)
    model = mu.tl.classifier(training, mu.tl.sda(training), groupby="planted")
    mu.tl.importance(cohort, model)
    return cohort, model


def test_importance_finds_what_was_planted(planted, round_trip):
    cohort = round_trip(planted[0])
    table = mu.get.importance(cohort).set_index(["group", "modality"])
    for group, mod, sign in (("a", "first", 1), ("b", "second", -1)):
        features = mu.get.importance(cohort, table="features", group=group)
        planted_features = {f"{name}{j}" for name in ("first", "second") for j in range(10)}
        assert set(features["feature"][:15]) <= planted_features
        top = features[features["modality"] == mod].head(10)
        assert set(top["feature"]) == {f"{mod}{j}" for j in range(10)}
        assert (np.sign(top["effect"]) == sign).all()
        assert table.loc[(group, mod), "share"] > 0.6  # the rest is in not being the other
        assert table.loc[(group, mod), "kept_alone"] > 0.9
        assert table.loc[(group, mod), "kept_without"] < 0.7
    assert "noise" not in table.index.unique("modality")


@pytest.mark.parametrize("has_shortcuts", [False, True])
def test_attributions_add_up_to_each_groups_lead(planted, has_shortcuts):
    cohort, model = planted
    rng, features = np.random.default_rng(0), model.encoder.scalers
    shortcuts = {mod: rng.normal(size=(len(x.features), 2)) / 9 for mod, x in features.items()}
    model = replace(
        model, network=replace(model.network, shortcuts=shortcuts if has_shortcuts else {})
    )
    inputs, labels = model.encoder.inputs(cohort), np.repeat([0, 1, 2], 40)
    rule, direct = model.network.rule, model.network.direct_views(inputs).sum(axis=1)
    scores = rule.scores(model.encoder.embed(inputs) @ rule.basis + direct)
    scores -= scores.mean(axis=1, keepdims=True)
    leads = [scores[labels == g, g].mean() - scores[labels != g, g].mean() for g in range(3)]
    totals = sum(part.sum(axis=1) for part in attributions(model.network, inputs, labels).values())
    np.testing.assert_allclose(totals, leads, rtol=0.01)


def test_importance_of_a_patchy_cohort_and_of_one_group(new, training, model, rebuilt):
    lone = rebuilt(new, mods=["rna"])
    mu.tl.importance(lone, model)
    np.testing.assert_allclose(mu.get.importance(lone)[["share", "kept_alone"]], 1)
    training.obs["all"] = "1"
    with pytest.raises(NothingToCompareError):
        mu.tl.importance(training, mu.tl.classifier(training, model.encoder, groupby="all"))


def test_importance_plots(planted):
    cohort = planted[0]
    shares = mu.get.importance(cohort).pivot(index="group", columns="modality", values="share")
    np.testing.assert_allclose(mu.pl.importance(cohort).images[0].get_array(), shares)
    ax = mu.pl.importance(cohort, table="features", group="b", n_features=4)
    top = mu.get.importance(cohort, table="features", group="b").head(4)
    np.testing.assert_allclose([bar.get_width() for bar in ax.patches], top["share"])
    assert ax.get_yticklabels()[0].get_text() == f"{top['feature'][0]} (second)"
    plt.close("all")


@pytest.fixture(scope="module")
def compared(make_cohort):
    cohort = make_cohort()
    cohort.obs["coin"] = np.random.default_rng(0).choice(["heads", "tails", None], cohort.n_obs)
    mu.pp.normalize(cohort)
    mods = ["rna", "protein"]
    mu.tl.compare(cohort, groupby="group", labels="coin", mods=mods, n_resamples=1)
    return cohort


def test_compare_scores_every_method(compared, round_trip):
    cohort = round_trip(compared)
    table = mu.get.compare(cohort).set_index("method")
    methods = ["sda", "dbn", "pca", "kmeans", "protein alone", "rna alone"]
    assert list(table.index) == ["group", "coin", *methods]
    assert "X_sda" not in cohort.obsm
    assert table.loc["sda", "ari_group"] > 0.8 > 0.1 > table.loc["sda", "ari_coin"]
    assert table.loc["sda", "stability"] > 0.8
    assert table.loc["rna alone", "n_patients"] == cohort["rna"].n_obs
    assert "invalidates" in table.attrs["caution"]
    obs = cohort.obs.join(mu.get.compare(cohort, table="labels")).dropna(subset="protein alone")
    row = table.loc["protein alone"]
    assert row["ari_group"] == pytest.approx(
        adjusted_rand_score(obs["group"], obs["protein alone"])
    )
    test = multivariate_logrank_test(obs["os_days"], obs["protein alone"], obs["os_event"])
    assert row["p_value"] == pytest.approx(test.p_value)


def test_compare_plot(compared):
    table = mu.get.compare(compared)
    grid, stability, survival, _ = mu.pl.compare(compared).axes
    np.testing.assert_allclose(grid.images[0].get_array()[:, 0], table["ari_group"])
    widths = [bar.get_width() for bar in stability.patches]
    np.testing.assert_allclose(widths, table["stability"].dropna())
    assert "invalidates" in survival.get_xlabel()
    plt.close("all")


def test_compare_survives_a_scarce_assay_and_goes_stale(training, rebuilt):
    cohort = rebuilt(training, lambda mod, x: x[:5] if mod == "protein" else x, ["rna", "protein"])
    del cohort.obs["os_days"]
    mu.tl.compare(cohort, k=3, labels="group", methods="single", n_resamples=0)
    table = mu.get.compare(cohort).set_index("method")
    assert "too few" in table.loc["protein alone", "note"]
    assert table.loc["rna alone", "ari_group"] > 0.8
    assert len(mu.pl.compare(cohort).axes) == 2
    plt.close("all")
    cohort.obs["group"] = cohort.obs["group"].to_numpy()[::-1]
    with pytest.raises(StaleResultError):
        mu.get.compare(cohort)


def test_compare_refuses_bad_input(mdata):
    with pytest.raises(MissingStepError, match=r"mu\.tl\.subtype"):
        mu.tl.compare(mdata)
    with pytest.raises(MissingStepError, match=r"mu\.pp\.normalize"):
        mu.tl.compare(mdata, k=2)
    with pytest.raises(ValueError, match="methods='snf'"):
        mu.tl.compare(mdata, k=2, methods="snf")
