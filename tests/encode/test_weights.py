"""Assays and features count by the structure that they hold."""

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, silhouette_score

import muomics_dl as mu

LABELS = np.repeat([0, 1, 2], [70, 50, 30])
N_PATIENTS = len(LABELS)


def nuisance(rng, n_features, n_factors=4, strength=0.25):
    factors = rng.normal(size=(N_PATIENTS, n_factors)) @ rng.normal(size=(n_factors, n_features))
    return rng.normal(size=(N_PATIENTS, n_features)) + strength * factors


def planted(rng, n_features, effect):
    shifts = rng.normal(size=(3, n_features)) * (rng.random((3, n_features)) < 0.2)
    return nuisance(rng, n_features) + effect * shifts[LABELS]


def markers(rng, n_features, effect):
    """Each feature is raised in one of the subtypes."""
    raised = LABELS[:, None] == np.arange(n_features) % 3
    return rng.normal(size=raised.shape) + effect * raised


def embedded(tables, tool="sda", **settings):
    patients = [f"P{number:03d}" for number in range(N_PATIENTS)]
    frames = {mod: pd.DataFrame(x, patients).add_prefix(mod) for mod, x in tables.items()}
    mdata = mu.io.read_cohort(frames, patients_in="rows")
    mu.pp.normalize(mdata)
    getattr(mu.tl, tool)(mdata, **{"n_members": 2} | settings)
    weights = mu.get.training(mdata, table="modalities").set_index("modality")["weight"]
    return mdata.obsm[f"X_{tool}"], weights


def ari(embedding):
    return adjusted_rand_score(LABELS, KMeans(3, n_init=5, random_state=0).fit_predict(embedding))


@pytest.fixture(scope="module")
def alone():
    rna = planted(np.random.default_rng(0), 300, 1.5)
    return rna, embedded({"rna": rna})[0]


@pytest.mark.parametrize("n_features", [3, 30, 3000])
@pytest.mark.parametrize("kind", ["gaussian", "skewed", "0/1", "rare 0/1"])
def test_an_assay_of_noise_changes_nothing(alone, n_features, kind, caplog):
    draws = np.random.default_rng(1).normal(size=(N_PATIENTS, n_features))
    noise = {"gaussian": draws, "skewed": np.exp(draws), "0/1": draws > 0.3, "rare 0/1": draws > 2}
    embedding, weights = embedded({"rna": alone[0], "noise": noise[kind].astype(float)})
    np.testing.assert_allclose(embedding, alone[1], atol=1e-5)
    assert weights.to_dict() == pytest.approx({"noise": 0, "rna": 1})
    assert "'noise' is left out" in caplog.text


def test_three_correlated_features_do_not_outvote_hundreds(alone):
    rng = np.random.default_rng(2)
    trio = 3 * (rng.random((N_PATIENTS, 1)) < 0.5) + rng.normal(size=(N_PATIENTS, 3))
    embedding, weights = embedded({"rna": alone[0], "trio": trio})
    assert 0 < weights["trio"] < 0.1
    assert ari(embedding) > 0.95
    assert ari(embedded({"rna": alone[0], "trio": trio}, "dbn")[0]) > 0.95


@pytest.mark.parametrize(("n_features", "n_factors"), [(6, 0), (12, 4)])
def test_a_small_panel_that_carries_the_subtypes_counts(n_features, n_factors):
    rng = np.random.default_rng(3)
    tables = {"rna": nuisance(rng, 600, n_factors), "panel": markers(rng, n_features, 4)}
    assert ari(embedded(tables)[0]) > 0.9


def test_a_weak_assay_counts_if_it_follows_another(alone):
    weak = markers(np.random.default_rng(6), 30, 0.5)
    noise = np.random.default_rng(7).permutation(weak)
    assert embedded({"rna": alone[0], "weak": weak})[1]["weak"] > 0.1
    assert embedded({"rna": alone[0], "weak": noise})[1]["weak"] == 0


def test_assays_on_almost_separate_patients_are_weighed_each_by_itself():
    rng = np.random.default_rng(9)
    first, second = (planted(rng, 200, 2) for _ in range(2))
    first[2::2], second[3::2] = np.nan, np.nan
    embedding, weights = embedded({"first": first, "second": second})
    assert np.isfinite(embedding).all()
    assert weights.tolist() == pytest.approx([1, 1])


def test_a_cohort_of_nothing_but_noise_keeps_its_assays():
    rng = np.random.default_rng(4)
    embedding, weights = embedded({mod: nuisance(rng, 50, 0) for mod in "ab"})
    assert np.isfinite(embedding).all()
    assert (weights > 0).all()


def test_subtypes_that_lie_in_few_genes_are_found():
    rng = np.random.default_rng(5)
    rna = nuisance(rng, 1000, n_factors=6, strength=0.3)
    rna[:, :24] += markers(rng, 24, 5)
    assert ari(embedded({"rna": rna})[0]) > 0.9
    assert ari(embedded({"rna": rna}, bimodality_power=0, n_neighbours=0)[0]) < 0.5


def test_a_split_that_one_assay_alone_shows_does_not_replace_what_both_show():
    rng = np.random.default_rng(8)
    rna, methylation = (planted(rng, 400, 1.0) for _ in range(2))
    rna[:, :12] += 8 * (rng.random((N_PATIENTS, 1)) < 0.5)  # as the genes of the Y chromosome do
    assert ari(embedded({"rna": rna, "methylation": methylation})[0]) > 0.9


def test_the_trained_layers_tighten_the_subtypes(alone):
    without_pull = embedded({"rna": alone[0]}, neighbour_pull=0)[0]
    control = embedded({"rna": alone[0]}, joint_layers=())[0]
    widths = [silhouette_score(x, LABELS) for x in (control, without_pull, alone[1])]
    assert (np.diff(widths) > 0.02).all()


def test_flagged_samples_do_not_shape_the_network_and_their_patients_are_embedded():
    mdata = mu.datasets.simulate(n_obs=60, n_vars={"rna": 400, "methylation": 200}, missing=0)
    first, copy, failed = mdata.obs_names[:3]
    for mod in mdata.mod.values():
        mod.X[1] = mod.X[0]
    mdata["rna"].X[2] = np.random.default_rng(0).poisson(0.05, 400)
    mu.pp.qc(mdata)
    mu.pp.normalize(mdata)
    encoder = mu.tl.sda(mdata, n_members=2)
    embedding = pd.DataFrame(mdata.obsm["X_sda"], mdata.obs_names)
    assert embedding.notna().all(axis=None)
    np.testing.assert_allclose(embedding.loc[copy], embedding.loc[first], atol=1e-5)
    # A first layer's visible bias is the mean of the samples that it was set on.
    for mod, left_out in (("rna", [copy, failed]), ("methylation", [copy])):
        values = encoder.inputs(mdata).modalities[mod].values[~mdata.obs_names.isin(left_out)]
        bias = encoder.stack.towers[mod][0].visible_bias[0, 0]
        np.testing.assert_allclose(bias, values.mean(0), atol=1e-5)


def test_a_patient_whose_only_sample_is_an_outlier_is_embedded_but_not_trained_on():
    rng = np.random.default_rng(0)
    values = 3 * rng.normal(size=400) + rng.normal(size=(60, 400))
    values[7] = rng.permutation(values[7])
    table = pd.DataFrame(values, [f"P{number:02d}" for number in range(60)]).add_prefix("gene")
    mdata = mu.io.read_cohort({"protein": table}, patients_in="rows")
    mu.pp.qc(mdata)
    mu.pp.normalize(mdata)
    assert mu.get.qc(mdata, table="flags")[["patient", "flag"]].values.tolist() == [
        ["P07", "outlier"]
    ]
    encoder = mu.tl.sda(mdata, n_members=2)
    np.testing.assert_allclose(mdata.obsm["X_sda"], encoder.transform(mdata), atol=1e-5)
    others = np.delete(encoder.inputs(mdata).modalities["protein"].values, 7, axis=0)
    bias = encoder.stack.towers["protein"][0].visible_bias[0, 0]
    np.testing.assert_allclose(bias, others.mean(0), atol=1e-5)
