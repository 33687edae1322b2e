import logging

import anndata
import mudata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import muomics_dl as mu
from muomics_dl import _data
from muomics_dl._normalize.cohort import normalize_for, refit_on, training_inputs, transfer_scaler
from muomics_dl._normalize.inputs import normalized_frame, normalized_inputs
from muomics_dl._normalize.scaler import Scaler
from muomics_dl._normalize.scaler_store import stored_scalers


def table(values):
    values = np.asarray(values, dtype=float)
    frame = pd.DataFrame(values).rename(index="p{:03d}".format, columns="f{:03d}".format)
    return anndata.AnnData(frame)


def noise(n_obs=60, n_vars=20):
    return np.random.default_rng(0).normal(size=(n_obs, n_vars))


def test_kinds_are_logged_and_x_is_untouched(mdata, caplog):
    counts = mdata["rna"].X.copy()
    with caplog.at_level(logging.INFO, "muomics_dl"):
        mu.pp.normalize(mdata)
    for line in ("rna: counts", "methylation: betas", "cna: copy_number", "protein: continuous"):
        assert line in caplog.text
    np.testing.assert_array_equal(mdata["rna"].X, counts)


def test_values_are_bounded_z_scores(mdata):
    mu.pp.normalize(mdata)
    for mod in mdata.mod:
        values = mu.get.normalized(mdata, mod)
        assert values.abs().max(axis=None) <= 3
        assert values.mean().abs().max() < 0.15
        assert values.std().between(0.7, 1.2).all()


@pytest.mark.parametrize("library", ["tmm", "upper_quartile"])
def test_depth_and_a_few_huge_genes_do_not_move_the_rest(library):
    profile = np.random.default_rng(0).lognormal(6, 1, 400).round()
    counts = np.random.default_rng(1).poisson(np.outer([10, 20, 50, 10], profile))
    counts[3, np.argsort(profile)[-20:]] *= 30
    adata = table(counts)
    mu.pp.normalize(adata, library=library, scale="none", drop_constant=False, deduplicate=False)
    values = mu.get.normalized(adata)
    assert (values - values.iloc[0]).median(axis=1).abs().max() < 0.05


def test_log_cpm_follows_its_formula():
    counts = np.array([[10, 990], [30, 970], [500, 500]])
    adata = table(counts)
    mu.pp.normalize(adata, library="total", scale="none")
    np.testing.assert_allclose(mu.get.normalized(adata), np.log2((counts + 2) * 1e3), rtol=1e-6)


def test_quantile_normalisation_gives_everyone_the_mean_distribution():
    values = noise(8, 30) * np.arange(1, 9)[:, None]
    adata = table(values)
    mu.pp.normalize(adata, quantile=True, scale="none")
    expected = np.sort(values, axis=1).mean(axis=0)[values.argsort(axis=1).argsort(axis=1)]
    np.testing.assert_allclose(mu.get.normalized(adata), expected, atol=1e-5)


def test_bad_features_are_dropped_and_counted():
    values = noise()
    values[:, 0] = 7.1
    values[:, 1] = np.nan
    values[:, 2] = np.inf
    values[:, 3] = values[:, 4]
    values[:, 5] = 0
    values[0, 5] = 9
    values[3, 6], values[4, 7] = np.nan, -np.inf
    adata = table(values)
    mu.pp.normalize(adata)
    dropped = adata.uns["normalize"]["values"]["dropped"]
    assert dropped == {"constant": 2, "duplicate": 1, "missing": 2}
    assert np.isfinite(mu.get.normalized(adata)).all(axis=None)


def test_a_wild_outlier_neither_flattens_nor_promotes_its_feature():
    values = noise() * np.linspace(1, 3, 20)
    values[0, [0, 19]] = 5000
    adata = table(values)
    mu.pp.normalize(adata, n_features=10)
    assert not adata.var["selected"].iloc[0]
    assert mu.get.normalized(adata)["f019"].iloc[1:].std() > 0.8


def test_exclude_matches_parts_of_identifiers():
    adata = table(noise(n_vars=4))
    adata.var_names = ["XIST|7503", "ENSG00000129824.16", "KDM5D", "TP53"]
    mu.pp.normalize(adata, exclude=["XIST", "ENSG00000129824", "KDM5D", "ABSENT"])
    assert adata.var["selected"].tolist() == [False, False, False, True]


def test_a_known_batch_is_removed_for_new_patients_too(round_trip):
    values = noise(80)
    values[40:] += np.linspace(-4, 8, 20)
    adata = table(values)
    adata.obs["plate"] = ["a/1"] * 40 + ["b"] * 40
    mu.pp.normalize(adata, batch="plate")
    scaled = mu.get.normalized(round_trip(adata))
    assert (scaled.iloc[:40].mean() - scaled.iloc[40:].mean()).abs().max() < 0.15
    assert scaled.std().min() > 0.9
    pd.testing.assert_frame_equal(mu.get.normalized(adata[[50]].copy()), scaled.iloc[[50]])


def test_gu2019_scales_complete_patients_to_the_unit_interval(mdata):
    mdata["protein"].X[:, 0] = 1.5
    mu.pp.normalize(mdata, preset="gu2019")
    complete = set.intersection(*(set(adata.obs_names) for adata in mdata.mod.values()))
    assert set(training_inputs(mdata)[1].patients) == complete
    raw = mdata["methylation"].to_df().loc[sorted(complete)]
    expected = (raw - raw.min()) / (raw.max() - raw.min())
    np.testing.assert_allclose(mu.get.normalized(mdata, "methylation"), expected, atol=1e-5)
    assert (mu.get.normalized(mdata, "protein").iloc[:, 0] == 0).all()
    assert mdata["cna"].var["selected"].sum() == 30


def test_a_patient_is_scaled_alike_alone_and_after_saving(mdata, round_trip):
    with _data.mudata_options():
        thrice = mudata.MuData({name: mdata["rna"].copy() for name in "abc"})
    mu.pp.normalize(thrice, quantile={"b": True}, library={"c": "upper_quartile"})
    for mod, saved in stored_scalers(round_trip(thrice)).items():
        scaler = Scaler.from_state(*saved.state())
        alone = normalized_frame(thrice[mod][[5], ::-1].copy(), mod, scaler)
        np.testing.assert_allclose(
            alone, mu.get.normalized(thrice, mod).loc[alone.index], atol=1e-5
        )


def test_absent_and_missing_counts_do_not_shift_the_others(mdata):
    mu.pp.normalize(mdata)
    scaler, whole = stored_scalers(mdata)["rna"], mu.get.normalized(mdata, "rna")
    absent, gaps = mdata["rna"][:, :150].copy(), mdata["rna"].copy()
    gaps.X[:, 150:] = np.nan
    half = normalized_frame(absent, "rna", scaler)
    np.testing.assert_allclose(normalized_frame(gaps, "rna", scaler), half, atol=1e-4)
    kept = whole.columns.intersection(absent.var_names)
    assert (half[kept] - whole[kept]).abs().mean(axis=None) < 0.15


def test_refitting_follows_another_platform(mdata):
    mu.pp.normalize(mdata)
    other = mdata["protein"][:, 5:].copy()
    other.X = other.X * 3 + 10
    scaler = transfer_scaler(other, "data", stored_scalers(mdata)["protein"])
    refitted = normalized_frame(other, "protein", scaler)
    np.testing.assert_allclose(
        refitted.iloc[:, 5:], mu.get.normalized(mdata, "protein").iloc[:, 5:], atol=1e-4
    )
    assert (refitted.iloc[:, :5] == 0).all(axis=None)


@pytest.mark.parametrize("convert", [sparse.csr_matrix, np.int32, np.float64])
def test_containers_give_one_result(mdata, convert):
    other = mdata["rna"].copy()
    other.X = convert(other.X)
    for data in (mdata, other):
        mu.pp.normalize(data)
    pd.testing.assert_frame_equal(mu.get.normalized(other), mu.get.normalized(mdata, "rna"))


def test_key_added_writes_a_layer(mdata):
    mu.pp.normalize(mdata, n_features=10, key_added="z")
    layer = mdata["rna"].to_df("z").dropna(axis=1).sort_index().sort_index(axis=1)
    np.testing.assert_array_equal(layer, mu.get.normalized(mdata, "rna"))


def test_changed_values_make_the_scaling_stale(mdata):
    mu.pp.normalize(mdata)
    mdata["rna"].X = np.log1p(mdata["rna"].X)
    with pytest.raises(mu.StaleResultError, match=r"pp\.normalize"):
        mu.get.normalized(mdata, "rna")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kinds": {"protein": "counts"}}, "negative"),
        ({"kinds": {"rna": "reads"}}, "choose from"),
        ({"kinds": {"RNA": "counts"}}, "No modality"),
        ({"exclude": ["chrX"]}, "names no feature"),
        ({"batch": "plate"}, "No column"),
        ({"layer": "raw"}, "no layer"),
        ({"n_features": 0}, "whole number"),
        ({"preset": "gu"}, "gu2019"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(mdata, snapshot, options, message):
    before = snapshot(mdata)
    with pytest.raises(ValueError, match=message):
        mu.pp.normalize(mdata, **options)
    assert snapshot(mdata) == before


@pytest.mark.parametrize("subset", [np.s_[1:, :], np.s_[:, 9:], np.s_[::2, ::3], np.s_[[4], :]])
def test_a_subset_keeps_the_scaling_until_its_values_change(subset):
    adata = table(noise(n_vars=90))
    mu.pp.normalize(adata)
    whole, part = mu.get.normalized(adata), adata[subset].copy()
    pd.testing.assert_frame_equal(mu.get.normalized(part), whole.iloc[subset])
    part.X = part.X * 2
    with pytest.raises(mu.StaleResultError):
        mu.get.normalized(part)


def test_one_changed_value_is_noticed_after_a_subset_of_patients(normalized):
    part = normalized[1:].copy()
    part["rna"].X[3, 3] += 1
    with pytest.raises(mu.StaleResultError):
        mu.get.normalized(part, "rna")


@pytest.mark.parametrize(("first", "second"), [("gu2019", None), (None, "gu2019")])
def test_an_automatic_scaling_does_not_outlive_its_preset(make_cohort, first, second):
    used, fresh = make_cohort(), make_cohort()
    normalize_for(used, None, first)
    (_, after), (_, alone) = (normalize_for(data, None, second) for data in (used, fresh))
    assert after.patients.equals(alone.patients)
    np.testing.assert_array_equal(after.modalities["rna"].values, alone.modalities["rna"].values)
    np.testing.assert_array_equal(after.modalities["rna"].values, mu.get.normalized(used, "rna"))


def test_a_scaling_that_the_user_asked_for_is_kept(mdata):
    mu.pp.normalize(mdata, mods="rna", n_features=7)
    scalers, _ = normalize_for(mdata, None, None)
    assert (len(scalers["rna"].features), list(scalers)) == (7, sorted(mdata.mod))


def test_held_out_patients_leave_no_trace_in_a_scaling():
    values = noise()
    values[40:, :5] *= 9
    early, late = table(values), table(values[:40])
    for adata in (early, late):
        mu.pp.normalize(adata, n_features=5, exclude="f019")
    expected = stored_scalers(late)["data"].fitted
    assert not stored_scalers(early)["data"].features.equals(expected.index)
    after_a_split = training_inputs(early[:40].copy())[0]
    in_a_fold = refit_on(early, stored_scalers(early), late.obs_names)
    for scalers in (after_a_split, in_a_fold):
        pd.testing.assert_frame_equal(scalers["data"].fitted, expected)


def test_new_patients_who_lack_the_batch_column_are_told():
    adata = table(noise())
    adata.obs["plate"] = ["a", "b"] * 30
    mu.pp.normalize(adata, batch="plate")
    with pytest.warns(UserWarning, match="'plate', but these 60 patients"):
        normalized_inputs(table(noise()), stored_scalers(adata))
