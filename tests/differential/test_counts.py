"""Count tests, beside committed outputs of edgeR and beside their definitions."""

from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats
from statsmodels.genmod.families import NegativeBinomial
from statsmodels.genmod.generalized_linear_model import GLM
from threadpoolctl import threadpool_limits

import muomics_dl as mu
from muomics_dl._differential.counts import exact, quantiles
from muomics_dl._differential.counts.glm import CountModel
from muomics_dl._stats import columnwise
from muomics_dl._stats.library_size import cohort_factors, tmm_factors, upper_quartile_factors

ORACLES = Path(__file__).parents[1] / "oracles" / "edger"
TESTS = pd.read_csv(ORACLES / "tests.csv.gz", index_col=["feature", "group"])
FACTORS = pd.read_csv(ORACLES / "factors.csv.gz", index_col="patient")


def study(name):
    table = pd.read_csv(ORACLES / f"{name}.csv.gz", index_col="patient")
    obs = table[["group", "batch", "age"]].rename(columns={"group": "subtype"})
    return anndata.AnnData(table.iloc[:, 3:].astype(float), obs=obs)


def result(adata, **settings):
    mu.tl.differential(adata, **settings)
    return mu.get.differential(adata).set_index(["feature", "group"]).sort_index()


@pytest.mark.parametrize("case", TESTS["case"].unique())
def test_named_methods_agree_with_edger(case):
    data, method, covariates, normalization = case.split()
    adata = study(data)
    ours = result(
        adata,
        reference="A",
        method=method,
        covariates=None if covariates == "none" else covariates.split("+"),
        normalization="tmm" if normalization == "TMM" else "upper_quartile",
    ).dropna(subset="p_value")
    theirs = TESTS[TESTS["case"] == case].sort_index()
    assert list(ours.index) == list(theirs.index)

    factors = mu.get.differential(adata, table="samples", group="B")["norm_factor"]
    np.testing.assert_allclose(factors, FACTORS.query("case == @case")["norm_factor"], atol=1e-9)
    np.testing.assert_allclose(ours["log2_fc"], theirs["log2_fc"], atol=0.003)
    assert np.corrcoef(np.log(ours["p_value"]), np.log(theirs["p_value"]))[0, 1] > 0.9999
    found, expected = ours["significant"], theirs["fdr"] <= 0.05
    assert expected.sum() > 20
    assert (found & expected).sum() / (found | expected).sum() >= 0.98
    dispersions = mu.get.differential(adata, table="dispersions").set_index(["feature", "group"])
    for column in ["trended"] if method == "ql" else ["trended", "gene"]:
        np.testing.assert_allclose(dispersions.loc[theirs.index, column], theirs[column], rtol=0.01)


def test_moderated_t_agrees_with_limma():
    adata = study("cohort")
    samples, genes = np.indices(adata.shape) + 1
    adata.X = np.where((genes + 3 * samples) % 17 == 0, np.nan, np.log2(adata.X + 1))
    ours = result(adata, method="moderated", covariates=["batch", "age"]).xs("B", level="group")
    theirs = pd.read_csv(ORACLES / "limma.csv.gz", index_col="feature")
    np.testing.assert_allclose(ours[theirs.columns], theirs, rtol=1e-6)


def test_a_group_against_the_rest_is_a_study_of_two_groups():
    adata = study("cohort")
    adata.obs["is_c"] = adata.obs["subtype"] == "C"
    against_rest = result(adata, method="ql").xs("C", level="group")
    both = result(adata, method="ql", groupby="is_c")
    columns = ["log2_fc", "p_value", "mean_group"]
    np.testing.assert_allclose(both.xs("True", level="group")[columns], against_rest[columns])
    mirrored = both.xs("False", level="group")
    np.testing.assert_allclose(mirrored["log2_fc"], -against_rest["log2_fc"])
    np.testing.assert_allclose(mirrored["mean_reference"], against_rest["mean_group"])


def heavy_tailed(rng, n_obs, n_vars):
    means = np.exp(rng.normal(5, 1, n_vars) + 0.4 * rng.normal(size=(n_obs, n_vars)))
    means *= np.where(rng.random(means.shape) < 0.01, rng.lognormal(3.5, 1, means.shape), 1)
    return rng.poisson(means).astype(float)


@pytest.mark.parametrize("n_group", [100, 20])
def test_the_default_is_not_fooled_by_outliers_and_plain_ql_is(n_group):
    rng = np.random.default_rng(0)
    adata = anndata.AnnData(heavy_tailed(rng, 200, 150))
    fooled = {None: 0, "ql": 0}
    for _ in range(20):
        adata.obs["subtype"] = rng.permutation(200) < n_group
        for method in fooled:
            fooled[method] += result(adata, method=method)["significant"].any()
    assert fooled[None] <= 2
    assert fooled["ql"] >= 15


def test_the_default_keeps_the_fold_change_of_a_small_groups_markers():
    counts = heavy_tailed(np.random.default_rng(1), 200, 300)
    counts[:8, :10] *= 16
    adata = anndata.AnnData(counts)
    adata.obs["subtype"] = np.where(np.arange(200) < 8, "rare", "common")
    found = result(adata).xs("rare", level="group").query("significant")
    assert len(found) <= 11
    np.testing.assert_allclose(found.loc[adata.var_names[:10], "log2_fc"], 4, atol=0.7)


def test_the_default_keeps_most_of_the_power_of_a_small_study():
    adata = study("small")
    guarded, plain = result(adata)["significant"], result(adata, method="ql")["significant"]
    assert (guarded & plain).sum() >= 0.75 * plain.sum() > 0


def test_gu2019_preset_is_its_settings_and_yields_to_arguments():
    adata = study("cohort")[:50].copy()
    rare = np.zeros((50, 2))
    rare[30:40, 0] = rare[30:41, 1] = 500  # in half of the smaller group, and in one more
    adata.X[:, :2] = rare
    preset = result(adata, preset="gu2019")
    spelled = {"normalization": "upper_quartile", "expression_filter": "cpm", "min_fold_change": 2}
    pd.testing.assert_frame_equal(preset, result(adata, method="exact", **spelled))
    assert preset.loc[("g001", "B"), "reason"] == "too few reads"
    assert preset.loc[("g002", "B"), "significant"]
    assert preset["significant"].equals((preset["fdr"] <= 0.05) & (preset["log2_fc"].abs() > 1))
    relaxed = result(adata, preset="gu2019", min_fold_change=1)
    assert relaxed["significant"].sum() > preset["significant"].sum()


@pytest.mark.parametrize("method", ["exact", "lrt", "ql"])
def test_fractional_counts_are_accepted_and_logged_ones_refused(method):
    adata = study("small")
    whole = result(adata, method=method)
    adata.X = adata.X * 1.0001
    np.testing.assert_allclose(result(adata, method=method)["log2_fc"], whole["log2_fc"], atol=0.01)
    adata.X = np.log2(adata.X + 1)
    with pytest.raises(ValueError, match=r"logged.*'moderated'"):
        mu.tl.differential(adata, method=method)


@pytest.mark.parametrize("method", [None, "exact", "lrt", "ql", "moderated", "wilcoxon"])
@pytest.mark.parametrize("n_vars", [1, 3, 60])
def test_sparse_tiny_and_poisson_counts_give_a_p_value_or_a_reason(method, n_vars):
    rng = np.random.default_rng(n_vars)
    counts = rng.poisson(np.geomspace(3e6, 0.05, n_vars), (4, n_vars))
    adata = anndata.AnnData(counts)
    adata.obs["subtype"] = list("aabb")
    table = result(adata, method=method, expression_filter="none")
    assert (table["p_value"].between(0, 1) != table["reason"].notna()).all()
    assert not table["significant"].any()


def test_missing_counts_and_empty_libraries_are_set_aside():
    adata = study("cohort")
    adata.X[0], adata.X[1, 20] = 0, np.nan
    table = result(adata)
    assert set(table.loc["g021", "reason"]) == {"missing counts"}
    assert set(mu.get.differential(adata, table="groups")["n_without_values"]) == {1}
    adata.X[np.arange(250) % 58 + 1, np.arange(250)] = np.nan
    assert result(adata)["significant"].any()
    assert adata.uns["differential"]["params"]["method"] == "moderated"


@pytest.mark.parametrize("dispersion", ["common", "trended", "gene"])
def test_the_likelihood_ratio_is_that_of_a_glm_at_the_chosen_dispersion(dispersion):
    adata = study("cohort")[:50].copy()
    table = result(adata, method="lrt", reference="A", covariates="age", dispersion=dispersion)
    used = mu.get.differential(adata, table="dispersions").set_index("feature")[dispersion]
    samples = mu.get.differential(adata, table="samples")
    design = np.c_[np.ones(50), adata.obs["age"], adata.obs["subtype"] == "B"]
    for feature in used.index[10:15]:
        full, reduced = (
            GLM(
                adata.to_df()[feature].to_numpy(),
                columns,
                family=NegativeBinomial(alpha=used[feature]),
                exposure=samples["library_size"] * samples["norm_factor"],
            ).fit()
            for columns in (design, design[:, :2])
        )
        expected = reduced.deviance - full.deviance
        assert table.loc[(feature, "B"), "statistic"] ** 2 == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("method", [None, "exact"])
def test_blocks_and_threads_change_nothing(method, monkeypatch):
    whole = result(study("cohort"), method=method, reference="A")
    monkeypatch.setattr(columnwise, "_BLOCK_VALUES", 2000)
    with threadpool_limits(2):
        pd.testing.assert_frame_equal(result(study("cohort"), method=method, reference="A"), whole)


@pytest.mark.parametrize("spread", [0, 0.01, 0.5, 1.5])
def test_pooled_samples_give_the_fit_of_all_the_samples(spread):
    rng = np.random.default_rng(0)
    libraries = np.r_[rng.lognormal(0, spread, 299), np.exp(-5 * spread)]
    counts = rng.negative_binomial(2, 2 / (2 + libraries[:, None] * [0.5, 20, 5000]))
    model = CountModel.pool(counts.astype(float), np.ones((300, 1)), libraries)
    assert len(model.totals) < 40
    for column, fitted in zip(counts.T, model.fit(0.5)[0], strict=True):

        def score(log_rate, column=column):
            means = np.exp(log_rate) * libraries
            return ((column - means) / (1 + 0.5 * means)).sum()

        assert fitted == pytest.approx(optimize.brentq(score, -10, 20), abs=1e-5)


def test_exact_tails_are_beta_binomial():
    sums = np.array([[0, 3, 700, 40, 5000], [25, 90, 1500, 0, 800.0]])
    sizes = np.array([[30, 0.4, 200, 6, 90], [40, 0.9, 250, 6, 10.0]])
    law = stats.betabinom(sums.sum(axis=0).astype(int), *sizes)
    short = sums[0] < law.mean()
    expected = np.where(short, law.cdf(sums[0]), law.sf(sums[0] - 1))
    np.testing.assert_allclose(exact._beta_binomial_tail(sums, sizes), expected, rtol=1e-6)


def test_the_quantile_shortcut_stays_near_the_special_functions():
    rng = np.random.default_rng(0)
    shape = np.exp(rng.uniform(-3, 5, (2000, 20)))
    new_shape = shape * rng.lognormal(0, 0.2, shape.shape)
    tail = rng.uniform(1e-4, 1, (2000, 20))
    moved = quantiles._same_gamma_quantile(special.gammainccinv(shape, tail), shape, new_shape)
    exact_values = special.gammainccinv(new_shape, tail)
    assert (np.abs(moved - exact_values) / np.maximum(exact_values, new_shape)).max() < 0.02


def test_a_samples_factor_depends_on_no_other_sample_nor_on_feature_order():
    counts = study("small").X
    order = np.random.default_rng(0).permutation(counts.shape[1])
    reference = counts.mean(axis=0)
    factors = tmm_factors(counts, reference)
    np.testing.assert_allclose(tmm_factors(counts[2:4, order], reference[order]), factors[2:4])
    expected = np.quantile(counts, 0.75, axis=1) / counts.sum(axis=1)
    np.testing.assert_allclose(upper_quartile_factors(counts), expected)


def test_undefined_factors_are_one_or_an_error():
    counts = np.array([[0, 0, 0, 0, 0], [0, 0, 0, 0, 9], [4, 5, 6, 7, 0]])
    assert tmm_factors(counts, counts[2]).tolist() == [1, 1, 1]
    assert upper_quartile_factors(counts)[:2].tolist() == [1, 1]
    with pytest.raises(ValueError, match="upper quartile of zero"):
        cohort_factors(counts[1:], "upper_quartile")
