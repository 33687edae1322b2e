import mudata
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score as ari

import muomics_dl as mu

QUICK = {"cluster_args": {"n_resamples": 40}}


def test_planted_subtypes_are_found_for_every_patient(mdata):
    model = mu.tl.subtype(mdata)
    assert mu.get.verdict(mdata)[["verdict", "k"]].tolist() == ["distinct", 3]
    assert ari(mdata.obs["subtype"], mdata.obs["true_subtype"]) > 0.95
    assert mdata.obs["subtype_confidence"].between(0, 1).all()
    assert model.groups == ["1", "2", "3"]


def test_it_is_its_steps_and_keeps_an_earlier_normalisation(mdata):
    mu.pp.normalize(mdata, mods="rna", n_features=50)
    steps = mdata.copy()
    mu.tl.subtype(mdata, rng=3, **QUICK)
    assert mdata["rna"].var["selected"].sum() == 50
    mu.pp.normalize(steps, mods=["cna", "methylation", "protein"])
    mu.tl.sda(steps, rng=3)
    mu.tl.consensus(steps, rng=3, n_resamples=40)
    pd.testing.assert_frame_equal(mu.get.subtype(steps), mu.get.subtype(mdata))


def test_one_population_has_no_subtypes():
    mdata = mu.datasets.simulate(n_obs=120, n_subtypes=1, missing=0.25)
    assert mu.tl.subtype(mdata, **QUICK).groups == ["1"]
    with pytest.raises(mu.NothingToCompareError, match="Pass k="):
        mu.tl.survival(mdata)


def test_lacking_an_assay_is_no_subtype():
    mdata = mu.datasets.simulate(n_obs=200, missing=0)
    lost = np.random.default_rng(0).random(200) < 0.4
    mdata.mod["rna"] = mdata["rna"][~lost]
    mu.tl.subtype(mdata, k=4, **QUICK)
    assert abs(ari(mdata.obs["subtype"], lost)) < 0.03


def test_survival_does_not_enter(mdata):
    blind = mdata.copy()
    blind.obs = blind.obs[[]]
    for data in (mdata, blind):
        mu.tl.subtype(data, k=4, **QUICK)
    pd.testing.assert_frame_equal(mu.get.subtype(blind), mu.get.subtype(mdata))


def test_a_strong_confounder_is_warned_of(mdata):
    mdata.obs["plate"] = mdata.obs["true_subtype"]
    with pytest.warns(mu.ConfounderWarning, match="plate"):
        mu.tl.subtype(mdata, **QUICK)


def test_an_empty_modality_is_left_out(mdata, caplog):
    mdata["protein"].X[:] = np.nan
    for _ in range(2):
        assert "protein" not in mu.tl.subtype(mdata, **QUICK).encoder.scalers
    assert "'protein' has no usable feature" in caplog.text


def test_an_anndata_is_one_modality(mdata):
    rna = mdata["rna"].copy()
    mu.tl.subtype(rna, **QUICK)
    mu.tl.subtype(mdata, mods="rna", **QUICK)
    assert ari(rna.obs["subtype"], mdata.obs.loc[rna.obs_names, "subtype"]) == 1
    assert mdata.obs["subtype"].isna().sum() == mdata.n_obs - rna.n_obs


def test_runs_stand_side_by_side(mdata):
    mu.tl.subtype(mdata, **QUICK)
    mu.tl.subtype(mdata, k=2, mods="rna", key_added="by_rna", **QUICK)
    assert [mu.get.verdict(mdata, key=key)["k"] for key in ("subtype", "by_rna")] == [3, 2]
    with pytest.raises(ValueError, match="'X_by_rna', 'X_sda'"):
        mu.tl.kmeans(mdata, k=2)


@pytest.mark.filterwarnings("ignore::muomics_dl.ConfounderWarning")
def test_gu2019_cuts_the_last_unit_of_complete_patients(mdata):
    mu.tl.subtype(mdata, preset="gu2019", model_args={"epochs": 30})
    labels, unit = mdata.obs["subtype"], mdata.obsm["X_sda"][:, 0]
    complete = np.all([mdata.obs_names.isin(a.obs_names) for a in mdata.mod.values()], axis=0)
    assert (labels.notna() == complete).all()
    assert mdata.obs["subtype_reason"][~complete].str.contains("lacks an assay").all()
    low, high = sorted((unit[labels == name] for name in "12"), key=np.mean)
    assert low.max() < high.min()


def test_young2017_pools_architectures_and_clusters_some_tumours():
    mdata = mu.datasets.simulate(n_obs=160, n_vars={"rna": 400}, n_subtypes=4, effect=5)
    mu.pp.discretize(mdata, normals=mdata.obs["true_subtype"] == "4")
    mu.pp.filter_bernoulli(mdata)
    small = {"architectures": [(40, 10), (30, 12)], "epochs": 10, "learning_rate": 0.05}
    mu.tl.subtype(
        mdata, preset="young2017", model_args=small, restrict_to=("true_subtype", ["1", "2"])
    )
    params = mdata.uns["subtype"]["params"]
    assert (params["use_rep"], params["method"]) == (["X_dbn_1", "X_dbn_2"], "average")
    assert [mdata.obsm[rep].shape[1] for rep in params["use_rep"]] == [10, 12]
    found = mdata.obs.dropna(subset="subtype")
    assert set(found["true_subtype"]) == {"1", "2"}
    assert ari(found["subtype"], found["true_subtype"]) > 0.9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 500}, "too large"),
        ({"model": "vae"}, "choose from"),
        ({"mods": ["rna", "lipids"]}, "No modality"),
        ({"model_args": {"epoch": 3}}, "epoch"),
        ({"model_args": {"learning_rate": 1e30}}, "not finite|collapsed"),
        ({"cluster_args": {"method": "pam"}}, "choose from"),
        ({"cluster_args": {"resamples": 5}}, "resamples"),
        ({"key_added": "age"}, "key_added"),
        ({"preset": "young2017"}, "discretize"),
    ],
)
def test_a_failed_run_leaves_the_object_as_it_was(mdata, snapshot, options, message):
    before = snapshot(mdata)
    with pytest.raises(ValueError, match=message):
        mu.tl.subtype(mdata, **options)
    assert snapshot(mdata) == before


def test_a_backed_file_gives_the_same_labels(mdata, tmp_path):
    mu.io.write_h5mu(mdata, tmp_path / "cohort.h5mu")
    backed = mudata.read_h5mu(tmp_path / "cohort.h5mu", backed=True)
    for data in (mdata, backed):
        mu.tl.subtype(data, **QUICK)
    pd.testing.assert_frame_equal(mu.get.subtype(backed), mu.get.subtype(mdata))
    backed.file.close()


@pytest.mark.filterwarnings("ignore::muomics_dl.ConfounderWarning")
def test_an_earlier_preset_leaves_nothing_behind(mdata):
    fresh = mdata.copy()
    mu.tl.subtype(mdata, preset="gu2019", model_args={"epochs": 3})
    for data in (mdata, fresh):
        mu.tl.subtype(data, k=3, **QUICK)
    pd.testing.assert_frame_equal(mu.get.subtype(mdata), mu.get.subtype(fresh))
    assert mdata.obs["subtype"].notna().all()
