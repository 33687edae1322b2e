import logging

import anndata
import numpy as np
import pandas as pd
import pytest

import muomics_dl as mu


@pytest.fixture(scope="module")
def trained(tissues):
    cohort = tissues.cohort(120, seed=1)
    cohort.var["ensembl_id"] = [f"ENSG{number:011}" for number in range(cohort.n_vars)]
    mu.pp.normalize(cohort)
    return mu.tl.classifier(cohort, mu.tl.sda(cohort, n_members=2), groupby="group")


@pytest.fixture
def cohort(tissues):
    return tissues.cohort(60, seed=2)


def outcome(cohort, model, **options):
    mu.tl.predict(cohort, model, **options)
    table = mu.get.predict(cohort)
    return table.assign(right=table["subtype"].astype(object) == cohort.obs["group"].astype(object))


def test_each_patient_takes_their_own_route(trained, cohort):
    usual = outcome(cohort.copy(), trained)
    assert (usual["route"] == "network").mean() > 0.95
    cohort.X[:15] = 2 ** cohort.X[:15]
    cohort.X[15:30] = cohort.X[15:30] / 18
    cohort.X[20:30] *= 18 * np.log(2)  # natural logarithms
    mixed = outcome(cohort, trained)
    assert set(mixed["route"][:30]) == {"data signature"}
    assert mixed["right"][:30].mean() > 0.95
    pd.testing.assert_frame_equal(mixed[30:], usual[30:], atol=1e-7)


def test_another_platform_on_the_same_scale_goes_by_ranks(trained, tissues, caplog):
    table = outcome(tissues.cohort(60, seed=2, platform=0.8), trained)
    assert set(table["route"]) == {"data signature"}
    assert table["right"].mean() > 0.93
    assert "its ranks were read" in caplog.text


def test_thirty_markers_are_enough_unless_more_are_asked_for(trained, cohort):
    markers = trained.signatures["data"].table(trained.groups)["feature"].unique()[1:31]
    assert outcome(cohort[:, markers].copy(), trained)["right"].mean() > 0.9
    assert outcome(cohort[:, markers].copy(), trained, min_coverage=0.5)["subtype"].isna().all()


@pytest.mark.parametrize("platform", [0, 0.8])
def test_another_organ_gets_no_label(trained, tissues, platform):
    other = tissues.cohort(40, seed=2, platform=platform, organ=1)
    reasons = outcome(other, trained)["reason"]
    assert reasons.str.startswith("unlike the training cohort").all()
    mu.tl.validate(other, trained, n_permutations=19)
    assert mu.get.validate(other)["finding"][0].startswith("No: 40 of 40")


def test_a_failed_assay_gets_no_label(trained, cohort):
    rng = np.random.default_rng(0)
    cohort.X[0], cohort.X[1] = 0, rng.random(cohort.n_vars) < 0.03
    cohort.X[2] = rng.permutation(cohort.X[2])
    reasons = outcome(cohort, trained)["reason"]
    assert reasons[:3].str.split(":").str[0].tolist() == [
        *["failed"] * 2,
        "unlike the training cohort",
    ]


def test_noise_about_the_means_gets_no_label_from_a_small_cohort(tissues):
    training, noise = tissues.cohort(30, seed=1), tissues.cohort(20, seed=2)
    mean, sd = training.X.mean(axis=0), training.X.std(axis=0)
    training.X, noise.X = (
        (training.X - mean) / sd,
        np.random.default_rng(0).normal(size=noise.shape),
    )
    mu.pp.normalize(training)
    model = mu.tl.classifier(training, mu.tl.sda(training, n_members=2), groupby="group")
    assert model.predict(noise).labels.empty


def test_a_code_for_missing_is_not_ranked(trained, cohort):
    cohort.X[::3, ::5] = -999
    with pytest.raises(ValueError, match="code for a missing value"):
        trained.predict(cohort)


def test_a_failed_assay_leaves_the_others_to_decide(new, model):
    name = new["rna"].obs_names.intersection(new["methylation"].obs_names)[0]
    without = model.predict(new, mods=["methylation", "protein"]).probabilities.loc[name]
    new["rna"].X[new["rna"].obs_names.get_loc(name)] = 7
    np.testing.assert_allclose(model.predict(new).probabilities.loc[name], without, atol=1e-7)


def test_other_ids_are_matched(trained, cohort):
    expected, genes = trained.predict(cohort).probabilities, cohort.var_names
    probes = pd.Index([f"{number}_at" for number in range(len(genes))])

    def under(ids, **var):
        return anndata.AnnData(cohort.X, cohort.obs, pd.DataFrame(var, ids))

    for renamed, options in (
        (under(genes.str.upper()), {}),
        (under(genes + "|" + probes), {}),
        (under(probes, gene_symbol=genes), {}),
        (under([f"ENSG{number:011}.{number % 9}" for number in range(len(genes))]), {}),
        (under([str(n) for n in range(len(genes))]), {"feature_map": dict(enumerate(genes))}),
        (under(probes), {"feature_map": dict(zip(probes, genes, strict=True))}),
    ):
        np.testing.assert_allclose(
            trained.predict(renamed, **options).probabilities, expected, atol=1e-6
        )
    with pytest.raises(ValueError, match="feature_map="):
        trained.predict(under(probes))


def test_of_two_probes_for_a_gene_the_higher_stands(trained, cohort):
    values = np.hstack([cohort.X - 3, cohort.X])
    var = pd.DataFrame(
        {"symbol": [*cohort.var_names] * 2}, [f"p{x}" for x in range(values.shape[1])]
    )
    found = trained.predict(anndata.AnnData(values, cohort.obs, var)).probabilities
    np.testing.assert_allclose(found, trained.predict(cohort).probabilities, atol=1e-6)


def test_no_assay_is_renamed_or_dropped_in_silence(new, model, caplog):
    tables = {mod: x.to_df() for mod, x in new.mod.items()}
    expected = model.predict(mu.io.read_cohort(tables, patients_in="rows")).probabilities
    rna = tables.pop("rna")
    with caplog.at_level(logging.WARNING):
        renamed = mu.io.read_cohort(tables | {"RNA": rna}, patients_in="rows")
        mu.tl.predict(renamed, model)
        assert "'RNA' is read as the model's 'rna'" in caplog.text
        found = mu.get.predict(renamed).filter(like="probability_")
        np.testing.assert_allclose(found, expected, atol=1e-6)
        model.predict(mu.io.read_cohort(tables | {"rna": rna.add_prefix("x")}, patients_in="rows"))
        assert "The cohort's 'rna' with 'xrna_001'" in caplog.text


def test_an_assay_is_known_by_a_word_of_its_name_or_by_its_features(new, model):
    rna, protein = new["rna"].to_df(), new["protein"].to_df()
    for tables, mods in (
        ({"rna_counts": rna, "protein": protein}, ["rna", "protein"]),
        ({"patient_17": rna}, "rna"),
    ):
        found = model.predict(mu.io.read_cohort(tables, patients_in="rows")).probabilities
        np.testing.assert_allclose(found, model.predict(new, mods=mods).probabilities, atol=1e-6)


def test_a_small_group_that_the_embedding_misses_is_predicted(tissues):
    def with_rare(n_patients, n_rare, seed):
        cohort = tissues.cohort(n_patients, seed)
        cohort.X[:n_rare, 500:540] += 3
        cohort.obs["group"] = np.where(np.arange(n_patients) < n_rare, "rare", cohort.obs["group"])
        return cohort

    training, new = with_rare(200, 5, 1), with_rare(100, 20, 2)
    mu.pp.normalize(training)
    encoder = mu.tl.sda(training, n_members=2)
    found = mu.tl.classifier(training, encoder, groupby="group").predict(new)
    labels = found.labels.reindex(new.obs_names)
    assert (labels[:20] == "rare").mean() >= 0.9
    assert (labels[20:] == "rare").mean() <= 0.02


def test_copy_number_alone_must_show_some_groups_changes(tissues):
    def cohort_with(arms, seed):
        rng, rna = np.random.default_rng(seed), tissues.cohort(60, seed)
        events = rng.choice([-0.5, 0, 0.5], (60, 30), p=[0.06, 0.88, 0.06])
        for group, arm in enumerate(arms):
            events[rna.obs["group"].cat.codes == group, arm : arm + 3] = -0.7
        cna = pd.DataFrame(events.repeat(5, axis=1) + rng.normal(0, 0.05, (60, 150)), rna.obs_names)
        cohort = mu.io.read_cohort(
            {"rna": rna.to_df(), "cna": cna.add_prefix("b")}, patients_in="rows"
        )
        cohort.obs["group"] = rna.obs["group"]
        return cohort

    training = cohort_with([0, 3, 6], 1)
    mu.pp.normalize(training)
    model = mu.tl.classifier(training, mu.tl.sda(training, n_members=2), groupby="group")
    assert len(model.predict(cohort_with([0, 3, 6], 2), mods="cna").labels) >= 54
    assert len(model.predict(cohort_with([], 2), mods="cna").labels) <= 12


def test_the_report_names_the_model_and_says_what_the_groups_are(trained, tissues, tmp_path):
    trained.save(tmp_path / "breast.safetensors")
    model, cohort = (
        mu.io.read_model(tmp_path / "breast.safetensors"),
        tissues.cohort(40, 2, platform=0.8),
    )
    cohort.X[:25] = tissues.cohort(25, seed=3, organ=1).X
    mu.tl.predict(cohort, model)
    mu.tl.validate(cohort, model, n_permutations=19)
    mu.report(cohort, tmp_path / "report.html")
    page, groups = (
        (tmp_path / "report.html").read_text("utf-8"),
        mu.get.predict(cohort, table="groups"),
    )
    for words in (
        "subtypes do not recur here",
        "15 of 40 patients labelled",
        "breast.safetensors",
        model.description["checksum"],
        "Were the groups distinct in training?",
        "features are not in their usual order",
        *groups["high_markers"],
    ):
        assert words in page
    assert model.description["checksum"].encode() in (tmp_path / "breast.safetensors").read_bytes()
