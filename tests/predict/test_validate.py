import anndata
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter

import muomics_dl as mu
from muomics_dl._predict.validation.recurrence import in_group_proportions
from muomics_dl._predict.validation.verdict import weigh_checks


def validated(cohort, model, **options):
    mu.tl.validate(cohort, model, n_permutations=99, **options)
    return mu.get.validate(cohort).set_index("check")


def test_planted_findings_recur(new, training, model, snapshot, round_trip):
    before = snapshot(training)
    summary = validated(new, model, reference=training)
    assert snapshot(training) == before
    assert "subtype" not in new.obs
    assert summary.loc["clusters", "p_value"] == 0.01
    assert summary.loc["markers", "value"] > 0.9
    assert summary.loc["shift", "value"] < 0.3
    assert summary.loc["proportions", "value"] < 0.15
    assert (mu.get.validate(new, table="markers")["effect_ratio"] > 0.3).all()
    assert summary.loc["verdict", "finding"].startswith("Yes")
    pd.testing.assert_frame_equal(mu.get.validate(round_trip(new)).set_index("check"), summary)


def test_hazard_ratios_are_lifelines(new, training, model):
    validated(new, model, reference=training)
    hazards = mu.get.validate(new, table="hazards").set_index("group")
    for cohort, name in ((new, "query"), (training, "reference")):
        mu.tl.predict(cohort, model, abstain=cohort is new)
        obs = cohort.obs.dropna(subset="subtype")
        design = pd.get_dummies(obs["subtype"].astype(str), dtype=float)[hazards.index]
        fit = CoxPHFitter().fit(design.join(obs[["os_days", "os_event"]]), "os_days", "os_event")
        np.testing.assert_allclose(hazards[f"{name}_hazard_ratio"], fit.hazard_ratios_, rtol=1e-3)


def test_nothing_recurs_in_shuffled_features(new, training, model):
    rng = np.random.default_rng(0)
    for adata in new.mod.values():
        adata.X = rng.permuted(adata.X, axis=0)
    # Most simulated features are independent noise, so shuffling one small assay hardly shows.
    complete = new[np.all([new.obsm[mod].ravel() for mod in new.mod], axis=0)].copy()
    assert validated(complete, model)["value"]["assigned"] < 0.1
    options = {"reference": training, "abstain": False, "mods": ["protein", "methylation"]}
    assert validated(new, model, **options).loc["clusters", "p_value"] > 0.05
    agreement = []
    for _ in range(4):  # one shuffle's figure has an sd of 0.05
        for adata in new.mod.values():
            adata.X = rng.permuted(adata.X, axis=0)
        agreement.append(validated(new, model, **options).loc["markers", "value"])
    assert np.mean(agreement) == pytest.approx(0.5, abs=0.1)


def test_in_group_proportions_by_hand():
    points, labels = np.array([[0.0], [1], [2.5], [9], [10]]), np.array([0, 0, 1, 1, 1])
    np.testing.assert_allclose(in_group_proportions(points, labels, 3), [1, 2 / 3, np.nan, 0.8])


@pytest.mark.parametrize("design", ["every assay", "protein alone", "patchy", "half the features"])
def test_cuts_of_one_population_seldom_recur(training, model, design):
    rng, names = np.random.default_rng(0), [f"p{number}" for number in range(60)]
    complete = training[np.all([training.obsm[mod].ravel() for mod in training.mod], axis=0)]
    real = {mod: x.to_df().sort_index() for mod, x in complete.mod.items()}
    real["rna"] = np.log1p(real["rna"])
    p_values = []
    for _ in range(10):
        tables, weights = {}, rng.normal(size=(60, complete.n_obs)) / complete.n_obs**0.5
        for mod in ["protein"] if design == "protein alone" else real:
            centred = (real[mod] - real[mod].mean()).fillna(0)
            table = pd.DataFrame(weights, names, centred.index) @ centred + real[mod].mean()
            table = np.expm1(table.clip(0)) if mod == "rna" else table
            table = table.sample(frac=0.5 if design == "patchy" else 1, random_state=rng)
            tables[mod] = table.iloc[:, :: 2 if design == "half the features" else 1]
        noise = mu.io.read_cohort(tables, patients_in="rows")
        p_values.append(validated(noise, model).loc["clusters", "p_value"])
    assert np.sum(np.array(p_values) <= 0.05) <= 2  # three in ten have a chance of 1%
    assert np.median(p_values) > 0.2


def test_checks_that_cannot_be_made_say_why(new, model, rebuilt):
    del new.obs["os_days"]
    summary = validated(new, model)
    assert "os_days" in summary.loc["survival", "finding"]
    with pytest.raises(ValueError, match="reference="):
        mu.get.validate(new, table="hazards")
    with pytest.raises(ValueError, match="No column 'typo'"):
        mu.tl.validate(new, model, time="typo")
    few = rebuilt(new, lambda _, adata: adata[:, :3])
    assert validated(few, model).loc["assigned", "value"] == 0
    figure = mu.pl.validate(few)
    assert all(ax.texts[0].get_text().startswith("Not tested") for ax in figure.axes)
    plt.close(figure)


def test_the_plot_draws_the_tables(new, training, model):
    validated(new, model, reference=training)
    figure = mu.pl.validate(new)
    figure.canvas.draw()
    shares, clusters, markers, hazards = figure.axes
    groups = mu.get.validate(new, table="groups")
    np.testing.assert_allclose(
        [bar.get_width() for bar in shares.patches], groups["training_share"]
    )
    np.testing.assert_allclose(clusters.collections[0].get_offsets()[:, 0], groups["igp"])
    drawn = sum(len(points.get_offsets()) for points in markers.collections)
    assert drawn == len(mu.get.validate(new, table="marker_effects"))
    ratios = mu.get.validate(new, table="hazards")["query_hazard_ratio"]
    np.testing.assert_allclose(hazards.collections[-1].get_offsets()[:, 0], ratios)
    assert mu.pl.validate(new, panel="hazards", ax=shares) is shares
    plt.close(figure)


def test_one_population_on_another_platform_seldom_recurs(tissues):
    training = tissues.cohort(90, seed=1)
    model, real = mu.tl.signature(training, groupby="group"), tissues.cohort(200, 2, platform=0.8)
    rng, centred, p_values = np.random.default_rng(0), real.X - real.X.mean(axis=0), []
    for _ in range(10):
        noise = real[:60].copy()
        noise.X = 2 ** (real.X.mean(axis=0) + rng.normal(size=(60, 200)) @ centred / 200**0.5)
        p_values.append(validated(noise, model).loc["clusters", "p_value"])
    assert np.sum(np.array(p_values) <= 0.05) <= 2
    assert np.median(p_values) > 0.2


@pytest.mark.parametrize(
    ("change", "verdict", "ground"),
    [
        ({}, "yes", "same separate groups"),
        ({"n_weighed": 9}, "cannot tell", "well enough (9)"),
        ({"n_weighed": 430}, "no", "330 of 430"),
        ({"n_weighed": 140}, "cannot tell", "40 of 140"),
        ({"clusters": 0.4}, "no", "no more distinct"),
        ({"clusters": 0.4, "was_distinct": False}, "cannot tell", "no more distinct"),
        ({"clusters": 0.4, "sizes": [20, 20], "n_weighed": 40}, "cannot tell", "no more distinct"),
        ({"clusters": np.nan}, "cannot tell", "too few"),
        ({"upper": 0.05}, "cannot tell", "all but absent"),
        ({"confidence": 0.6}, "cannot tell", "unsure"),
        ({"markers": 0.55}, "cannot tell", "markers"),
        ({"direction": "opposite"}, "cannot tell", "reversed"),
    ],
)
def test_the_verdict_weighs_every_check(change, verdict, ground):
    given = {"n_weighed": 100, "was_distinct": True, "sizes": [50, 50], "upper": 0.6}
    given |= {"clusters": 0.01, "confidence": 0.9, "markers": 0.9, "direction": "same"} | change
    values = pd.Series({name: given[name] for name in ("clusters", "confidence", "markers")})
    groups = {"n_patients": given["sizes"], "training_share": 0.5, "upper": given["upper"]}
    hazards = {"direction": [given["direction"]], "reference_p_value": 0.01, "p_difference": 0.01}
    found, grounds = weigh_checks(
        pd.DataFrame({"value": values, "p_value": values}),
        {"groups": pd.DataFrame(groups), "hazards": pd.DataFrame(hazards)},
        n_weighed=given["n_weighed"],
        was_distinct=given["was_distinct"],
    )
    assert found == verdict
    assert ground in grounds[0]


def test_a_patients_second_sample_is_no_neighbour(tissues):
    model, once = (
        mu.tl.signature(tissues.cohort(90, seed=1), groupby="group"),
        tissues.cohort(30, 2),
    )
    once.obs["patient"] = once.obs_names
    twice = anndata.concat([once, once], index_unique="-")
    pd.testing.assert_frame_equal(validated(twice, model), validated(once, model))


def test_clusters_recur_though_no_two_patients_have_the_same_assays():
    sizes = {f"assay{number}": 30 for number in range(14)}
    cohort = mu.datasets.simulate(n_obs=160, n_vars=sizes, missing=0.3, effect=2.5)
    first, second = cohort[:90].copy(), cohort[90:].copy()
    mu.pp.normalize(first)
    model = mu.tl.classifier(first, mu.tl.sda(first, n_members=2), groupby="true_subtype")
    # Every neighbour shares its label here, as in some null cohorts: those ties must not decide.
    for seed in range(3):
        assert validated(second, model, rng=seed).loc["clusters", "p_value"] < 0.05
