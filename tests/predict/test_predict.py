import numpy as np
import pandas as pd
import pytest

import muomics_dl as mu
from muomics_dl._predict.rule import fit_rule
from muomics_dl._utils.errors import StaleResultError


def predicted(cohort, model, **options):
    mu.tl.predict(cohort, model, **options)
    return mu.get.predict(cohort)


def accuracy(cohort, column="group"):
    return (cohort.obs["subtype"].astype(object) == cohort.obs[column].astype(object)).mean()


def test_training_patients_get_their_clusters_back(mdata):
    model = mu.tl.subtype(mdata, k=5)  # more than were planted, so many lie near a border
    before = mdata.obs[["subtype", "subtype_confidence"]].copy()
    table = predicted(mdata, model)
    assert (mdata.obs["subtype_predicted"] == mdata.obs["subtype"]).mean() >= 0.97
    pd.testing.assert_frame_equal(mdata.obs[list(before)], before)
    np.testing.assert_array_equal(
        table["confidence"][mdata.obs_names], mdata.obs["subtype_predicted_confidence"]
    )


def test_labels_that_the_user_edited_are_kept(new, model):
    mu.tl.predict(new, model)
    new.obs["subtype"] = "curated"
    with pytest.raises(ValueError, match="key_added"):
        mu.tl.predict(new, model)
    assert (new.obs["subtype"] == "curated").all()


def test_new_patients_get_the_models_names_and_colours(new, model):
    table = predicted(new, model)
    assert accuracy(new) > 0.95
    assert list(new.obs["subtype"].cat.categories) == model.groups == ["A/B", "basal", "C $1$"]
    assert new.uns["subtype_colors"] == list(model.colors.values())
    np.testing.assert_allclose(new.obsm["subtype_probabilities"].sum(axis=1), 1)
    sure = table[table["subtype"] == "basal"]
    np.testing.assert_array_equal(sure["confidence"], sure["probability_basal"])
    assert (table["subtype"].isna() == table["reason"].notna()).all()


def test_a_patient_alone_is_as_in_a_batch(new, model, rebuilt):
    new["rna"].X = np.where(
        np.random.default_rng(0).random(new["rna"].shape) < 0.3, np.nan, new["rna"].X
    )
    together = predicted(new, model).filter(like="probability")
    lacking = new.obs_names.difference(new["protein"].obs_names)[0]
    for name in (*new.obs_names[:2], lacking):
        alone = rebuilt(new, lambda _, adata, name=name: adata[adata.obs_names == name, ::-1])
        by_itself = predicted(alone, model).filter(like="probability")
        np.testing.assert_allclose(by_itself, together.loc[[name]], atol=1e-7)


def test_one_assay_is_enough_and_less_sure(new, model):
    full = predicted(new, model)
    protein = new["protein"].copy()
    alone = predicted(protein, model)
    assert alone["confidence"].mean() < full["confidence"].mean() - 0.02
    right = alone["subtype"].astype(object) == new.obs["group"].astype(object)[alone.index]
    assert right.mean() == pytest.approx(alone["confidence"].mean(), abs=0.1)
    chosen = predicted(new, model, mods="protein")
    pd.testing.assert_series_equal(chosen["confidence"][alone.index], alone["confidence"])
    assert chosen["reason"].drop(alone.index).str.startswith("too little").all()


def test_missing_features_do_not_drag_patients_to_the_centre(new, model, rebuilt):
    def log_odds(table):
        return np.log(table["confidence"] / (1 - table["confidence"])).median()

    full = predicted(new, model)
    part = rebuilt(new, lambda _, adata: adata[:, np.arange(adata.n_vars) % 5 < 3])
    table = predicted(part, model)
    assert accuracy(part) > 0.93
    assert log_odds(table) > 0.75 * log_odds(full)
    coverage = mu.get.predict(part, table="coverage")
    np.testing.assert_allclose(coverage["coverage"], 0.6, atol=0.04)
    np.testing.assert_allclose(coverage["n_found"] / coverage["n_features"], 0.6, atol=0.04)


def test_too_few_features_give_no_label(new, model, rebuilt, round_trip):
    few = rebuilt(new, lambda _, adata: adata[:, :5])
    mu.tl.predict(few, model)
    table = mu.get.predict(round_trip(few))
    assert table.drop(columns="reason").isna().all(axis=None)
    assert set(table["reason"]) == {"too little is measured: no assay has 30% of its features"}


def test_another_cancer_is_caught(model, new):
    other = mu.datasets.simulate(n_obs=60, n_vars={m: x.n_vars for m, x in new.mod.items()}, rng=9)
    table = predicted(other, model)
    assert table["reason"].str.startswith("unlike the training cohort").mean() > 0.9
    assert table["confidence"][table["subtype"].isna()].isna().all()
    assert predicted(other, model, abstain=False)["subtype"].notna().all()


def test_a_swapped_sample_is_doubted(new, model):
    groups = new.obs["group"][new["rna"].obs_names]
    first, second = (np.flatnonzero(groups == name)[:15] for name in model.groups[:2])
    before = predicted(new, model)["confidence"][groups.index[first]]
    new["rna"].X[first] = new["rna"].X[second]
    after = predicted(new, model)["confidence"][groups.index[first]]
    assert after.fillna(0).mean() < before.mean() - 0.1


def test_min_confidence(new, model):
    confidence = predicted(new, model, mods="protein")["confidence"]
    table = predicted(new, model, mods="protein", min_confidence=0.9)
    assert (table["subtype"].notna() == (confidence >= 0.9)).all()
    assert table["reason"][confidence < 0.9].str.startswith("uncertain").sum() > 0


def test_results_survive_saving_and_renaming_but_not_new_values(new, model, round_trip):
    table = predicted(new, model)
    saved = round_trip(new)
    pd.testing.assert_frame_equal(mu.get.predict(saved), table)
    saved.obs["subtype"] = saved.obs["subtype"].cat.rename_categories({"basal": "x"})
    np.testing.assert_array_equal(
        mu.get.predict(saved)["probability_x"], table["probability_basal"]
    )
    new["rna"].X[0, 0] += 1
    with pytest.raises(StaleResultError):
        mu.get.predict(new)


def test_bad_input_changes_nothing(new, model, snapshot):
    new.obs["subtype"] = "mine"
    before = snapshot(new)
    with pytest.raises(ValueError, match="key_added"):
        mu.tl.predict(new, model)
    with pytest.raises(TypeError, match=r"mu\.tl\.classifier"):
        mu.tl.predict(new, model.encoder, key_added="x")
    with pytest.raises(ValueError, match="between 0 and 1"):
        mu.tl.predict(new, model, min_coverage=60, key_added="x")
    assert snapshot(new) == before
    renamed = new["rna"].copy()
    renamed.var_names = "ENSG" + renamed.var_names
    with pytest.raises(ValueError, match=r"none of the model's features.*ENSG"):
        mu.tl.predict(renamed, model)


def test_one_group_labels_everyone_familiar(training, new, model):
    training.obs["all"] = "1"
    table = predicted(new, mu.tl.classifier(training, model.encoder, groupby="all"))
    assert (table["subtype"] == "1").mean() > 0.95
    assert (table["probability_1"] == 1).all()


def test_missing_labels_and_a_group_of_one(training, new, model):
    labels = training.obs["group"].astype(object)
    labels.iloc[::3], labels.iloc[1] = None, "lone"
    training.obs["odd"] = labels
    odd = mu.tl.classifier(training, model.encoder, groupby="odd")
    mu.tl.predict(new, odd)
    assert "lone" in odd.groups
    assert accuracy(new) > 0.9
    shares, means = odd.network.distribution.shares, odd.network.distribution.means
    lone = means[odd.groups.index("lone")]
    np.testing.assert_allclose(lone, shares @ means, atol=0.03 * np.abs(means).max())
    training.obs["odd"] = np.nan
    with pytest.raises(ValueError, match="No patient has both a label"):
        mu.tl.classifier(training, model.encoder, groupby="odd")


def test_random_labels_are_predicted_without_confidence(training, new, model):
    training.obs["coin"] = np.random.default_rng(0).choice(["heads", "tails"], training.n_obs)
    table = predicted(new, mu.tl.classifier(training, model.encoder, groupby="coin"))
    assert table["confidence"].mean() < 0.6


@pytest.mark.parametrize("units", [1, 100])
def test_the_rule_bends_where_the_nearest_centre_fails(units):
    rng = np.random.default_rng(0)
    embedding = rng.normal(size=(300, units))
    labels = np.digitize(embedding[:, 0], [-1.5, -1.0])
    rule = fit_rule(embedding, labels, 3, rng)
    assert np.mean(rule.scores(embedding @ rule.basis).argmax(axis=1) == labels) >= 0.97


def test_an_assay_that_no_labelled_patient_had_is_ignored(training, new, model, rebuilt):
    partial = mu.tl.classifier(rebuilt(training, mods=["rna"]), model.encoder, groupby="group")
    table = predicted(new, partial)
    assert list(mu.get.predict(new, table="coverage")["n_used"]) == [0, 0, new["rna"].n_obs]
    assert table["subtype"].count() > 0.9 * new["rna"].n_obs
