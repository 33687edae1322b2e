"""tl.differential on values other than counts, and as a tool."""

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import muomics_dl as mu
from muomics_dl._stats.multiple_testing import fdr, holm
from muomics_dl._utils.errors import MissingStepError, NothingToCompareError, StaleResultError


def two_groups(values, n_group, **obs):
    adata = anndata.AnnData(np.asarray(values, float))
    adata.obs["subtype"] = np.where(np.arange(len(values)) < n_group, "a", "b")
    adata.obs = adata.obs.assign(**obs)
    return adata


def first_group(adata, **settings):
    mu.tl.differential(adata, **settings)
    return mu.get.differential(adata, group="a").set_index("feature").loc[adata.var_names]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_corrections_skip_missing_p_values():
    p_values = [0.01, np.nan, 0.04, 0.03, 0.5]
    np.testing.assert_allclose(fdr(p_values), [0.04, np.nan, 0.16 / 3, 0.16 / 3, 0.5])
    np.testing.assert_allclose(holm(p_values), [0.04, np.nan, 0.09, 0.09, 0.5])


def test_welch_is_scipys(rng):
    values = 8 + rng.normal(size=(40, 30)) * np.where(np.arange(40) < 12, 2, 0.5)[:, None]
    values[rng.random(values.shape) < 0.1] = np.nan
    table = first_group(two_groups(values, 12), method="welch")
    expected = stats.ttest_ind(values[:12], values[12:], equal_var=False, nan_policy="omit")
    np.testing.assert_allclose(table[["statistic", "p_value"]].T, expected)
    np.testing.assert_allclose(
        table["log2_fc"], np.nanmean(values[:12], 0) - np.nanmean(values[12:], 0)
    )
    np.testing.assert_allclose(table["fdr"], stats.false_discovery_control(expected.pvalue))


@pytest.mark.parametrize("n_group", [4, 8, 25])
def test_wilcoxon_is_scipys_with_ties_gaps_and_small_groups(rng, n_group):
    values = rng.normal(size=(60, 30))
    values[:n_group] += np.linspace(0, 3, 30)
    values[:, ::2] = values[:, ::2].round()
    values[2:][rng.random((58, 30)) < 0.1] = np.nan
    table = first_group(two_groups(values, n_group), method="wilcoxon")
    for column, row in zip(values.T, table.itertuples(), strict=True):
        inside, outside = (side[~np.isnan(side)] for side in np.split(column, [n_group]))
        expected = stats.mannwhitneyu(inside, outside)
        assert row.p_value == pytest.approx(expected.pvalue, rel=1e-6)
        assert row.effect == pytest.approx(2 * expected.statistic / len(inside) / len(outside) - 1)


def test_fisher_is_scipys(rng):
    values = (rng.random((50, 40)) < np.linspace(0.05, 0.9, 40)).astype(float)
    values[:15, 0], values[20, :10] = 1, np.nan
    table = first_group(two_groups(values, 15))
    assert set(table["effect_kind"]) == {"log2_odds_ratio"}
    assert table["log2_fc"].isna().all()
    assert table["effect"].iloc[0] > 5
    for column, p_value in zip(values.T, table["p_value"], strict=True):
        cells = [[(side == 1).sum(), (side == 0).sum()] for side in np.split(column, [15])]
        assert p_value == pytest.approx(stats.fisher_exact(cells).pvalue)


@pytest.mark.parametrize("kind", ["counts", "logs", "betas", "mutations"])
def test_a_covariate_removes_its_own_effect_and_leaves_the_groups(rng, kind):
    member = np.arange(240) < 120
    batch = rng.random(240) < np.where(member, 0.8, 0.2)
    signal = rng.normal(size=(240, 120))
    signal[:, :10] += 2.5 * batch[:, None]
    signal[:, 10:15] += 2.5 * member[:, None]
    values = {
        "counts": rng.poisson(100 * np.exp(0.3 * signal)),
        "logs": 8 + signal,
        "betas": 1 / (1 + np.exp(-signal)),
        "mutations": signal > 1.8,
    }[kind]
    adata = two_groups(values, 120, batch=batch)
    assert first_group(adata)["significant"][:10].all()
    adjusted = first_group(adata, covariates="batch")
    assert adjusted["significant"][:10].sum() <= 1
    assert adjusted["significant"][10:15].all()
    assert (adjusted["effect"][10:15] > 0).all()


def test_a_paired_design_finds_what_patients_differences_hide(rng):
    levels = np.tile(rng.lognormal(5, 1, (12, 100)), (2, 1))
    levels[:12, :10] *= 2
    adata = two_groups(rng.poisson(levels), 12, patient=np.tile(list("ABCDEFGHIJKL"), 2))
    assert not first_group(adata)["significant"].any()
    paired = first_group(adata, covariates="patient")
    assert paired["significant"][:10].all()
    np.testing.assert_allclose(paired["log2_fc"][:10], 1, atol=0.25)


@pytest.mark.parametrize(
    ("name", "method", "has_fold_change"),
    [
        ("logs", "moderated", True),
        ("log ratios", "moderated", True),
        ("per million", "moderated", True),
        ("z-scores", "wilcoxon", False),
        ("wild z-scores", "wilcoxon", False),
        ("betas", "wilcoxon", False),
        ("beta differences", "wilcoxon", False),
    ],
)
def test_the_default_and_the_fold_change_follow_the_values(rng, name, method, has_fold_change):
    logs = rng.normal(0, 0.3, (60, 50))
    logs[:25, 0] += 2
    values = {
        "logs": logs + 9,
        "log ratios": logs,
        "per million": 2 ** (logs + 9),
        "z-scores": stats.zscore(logs),
        "wild z-scores": np.where(rng.random(logs.shape) < 0.002, 4000, logs),
        "betas": 1 / (1 + np.exp(-logs)),
        "beta differences": np.tanh(logs),
    }[name]
    adata = two_groups(values, 25)
    table = first_group(adata)
    assert mu.get.differential(adata, table="groups")["method"][0] == method
    assert table["p_value"].idxmin() == "0"
    if has_fold_change:
        assert table["log2_fc"]["0"] == pytest.approx(2, abs=0.2)
    else:
        assert table["log2_fc"].isna().all()


def test_the_guard_ignores_one_outlier_in_a_small_group(rng):
    values = rng.normal(8, 0.2, (200, 40))
    values[0, 0] = 20
    adata = two_groups(values, 10)
    assert first_group(adata, method="moderated")["significant"]["0"]
    assert not first_group(adata)["significant"].any()


@pytest.mark.parametrize("n_group", [3, 10])
def test_the_guard_lets_a_small_study_find_a_lone_marker_even_with_a_gap(rng, n_group):
    values = rng.normal(8, 0.3, (2 * n_group, 8000))
    values[:n_group, :2] += 4
    values[0, 1] = np.nan
    assert first_group(two_groups(values, n_group))["significant"][:2].all()


@pytest.mark.parametrize("method", [None, "welch", "moderated", "wilcoxon"])
def test_untestable_features_stay_with_their_reason(rng, method):
    values = rng.normal(8, 1, (30, 12))
    values[:, 0], values[:, 1], values[1:10, 2], values[0, 3] = 7.1, np.nan, np.nan, np.inf
    table = first_group(two_groups(values, 10), method=method)
    assert list(table["reason"][:3]) == ["constant", *["fewer than two values on one side"] * 2]
    assert table[["effect", "p_value", "fdr"]][:3].isna().all(axis=None)
    assert table["p_value"][3:].notna().all()
    np.testing.assert_allclose(
        table["fdr"][3:], stats.false_discovery_control(table["p_value"][3:])
    )


def test_results_do_not_depend_on_order_container_or_company(mdata):
    mu.tl.differential(mdata, "rna", groupby="group", covariates="age")
    alone = mdata["rna"][::-1, ::-1].copy()
    alone.obs = mdata.obs.loc[alone.obs_names, ["group", "age"]]
    alone.layers["counts"], alone.X = sparse.csr_matrix(alone.X), np.zeros(alone.shape)
    mu.tl.differential(alone, groupby="group", covariates="age", layer="counts")
    pd.testing.assert_frame_equal(mu.get.differential(alone), mu.get.differential(mdata, "rna"))


def test_patients_who_lack_something_are_left_out_and_counted(mdata):
    names = mdata["protein"].obs_names
    mdata.obs.loc[names[:5], "group"] = np.nan
    mdata.obs.loc[names[3:8], "age"] = np.nan
    mu.tl.differential(mdata, "protein", groupby="group", covariates="age")
    summary = mu.get.differential(mdata, "protein", table="groups").iloc[0]
    assert (summary["n_without_label"], summary["n_without_covariates"]) == (5, 3)
    assert summary["n_group"] + summary["n_reference"] == len(names) - 8


def test_a_group_that_lacks_the_assay_keeps_its_rows(mdata):
    protein = mdata["protein"]
    labels = mdata.obs["group"].loc[protein.obs_names]
    mdata.mod["protein"] = protein[(labels != "basal").to_numpy()].copy()
    mu.tl.differential(mdata, "protein", groupby="group")
    assert mu.get.differential(mdata, "protein", table="groups")["n_tested"].tolist() == [40, 0, 40]
    assert mu.get.differential(mdata, "protein", group="basal")["reason"].notna().all()
    mdata.mod["protein"] = protein[(labels == "basal").to_numpy()].copy()
    with pytest.raises(NothingToCompareError, match="two patients"):
        mu.tl.differential(mdata, "protein", groupby="group")


def test_results_survive_saving_and_renaming_but_not_relabelling(mdata, round_trip):
    for mod in ("rna", "protein"):
        mu.tl.differential(mdata, mod, groupby="group", reference="A/B")
    tables = ("features", "groups", "dispersions", "samples")
    before = {name: mu.get.differential(mdata, "rna", table=name) for name in tables}
    loaded = round_trip(mdata)
    for name, table in before.items():
        pd.testing.assert_frame_equal(mu.get.differential(loaded, "rna", table=name), table)
    loaded.obs["group"] = loaded.obs["group"].cat.rename_categories(["x", "y", "z"])
    assert set(mu.get.differential(loaded, "rna", table="samples")["group"]) == {"y", "z"}
    assert set(mu.get.differential(loaded, "protein", table="groups")["reference"]) == {"x"}
    loaded.obs["group"] = loaded.obs["group"].to_numpy()[::-1]
    with pytest.raises(StaleResultError):
        mu.get.differential(loaded, "rna")


@pytest.mark.parametrize(
    ("mod", "settings", "message"),
    [
        (None, {}, "Name a modality"),
        ("rna", {"method": "deseq"}, "choose from"),
        ("rna", {"reference": "luminal"}, "choose from"),
        ("rna", {"groupby": "everyone"}, "single group"),
        ("rna", {"groupby": "loner"}, "has one patient"),
        ("rna", {"covariates": "true_subtype"}, "follows from 'true_subtype'"),
        ("rna", {"covariates": "group"}, "against itself"),
        ("rna", {"covariates": "name"}, "too many"),
        ("rna", {"covariates": "age", "method": "exact"}, "use method='ql'"),
        ("rna", {"method": "fisher"}, "0 and 1"),
        ("rna", {"method": "ql", "dispersion": "gene"}, "'trended'"),
        ("rna", {"min_fold_change": 0.5}, "not a logarithm"),
        ("rna", {"max_fdr": 5}, "at most 1"),
        ("protein", {"method": "ql"}, "negative values"),
        ("protein", {"normalization": "tmm"}, "is for counts"),
        ("protein", {"scale": "linear"}, "negative values"),
        ("methylation", {"method": "exact"}, "logged or scaled"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(mdata, mod, settings, message):
    mdata.obs["everyone"], mdata.obs["name"] = "same", mdata.obs_names
    mdata.obs["loner"] = ["alone", *mdata.obs["sex"][1:]]
    with pytest.raises(ValueError, match=message):
        mu.tl.differential(mdata, mod, **{"groupby": "group", **settings})
    assert not any("differential" in adata.uns for adata in mdata.mod.values())


def test_groups_can_pass_over_a_loner_and_be_numbers(mdata):
    mdata.obs["code"] = [9.0, *mdata.obs["true_subtype"].cat.codes[1:]]
    mu.tl.differential(mdata, "protein", groupby="code", groups=[1, 2.0], reference=0)
    assert mu.get.differential(mdata, "protein", table="groups")["group"].tolist() == ["1", "2"]


def test_a_missing_step_is_named(mdata):
    with pytest.raises(MissingStepError, match=r"mu\.tl\.subtype"):
        mu.tl.differential(mdata, "rna")
    with pytest.raises(MissingStepError, match=r"mu\.tl\.differential"):
        mu.get.differential(mdata, "rna")


def test_only_a_modality_that_formed_the_clusters_is_descriptive(mdata):
    def descriptive(mod, groupby="subtype"):
        mu.tl.differential(mdata, mod, groupby=groupby)
        return set(mu.get.differential(mdata, mod)["descriptive"])

    mu.tl.subtype(mdata, k=3, mods=["rna", "cna"])
    assert descriptive("rna") == {True}
    assert descriptive("protein") == descriptive("rna", "sex") == {False}


@pytest.mark.parametrize("form", ["unlogged", "logged", "intensities"])
def test_unequal_loading_makes_no_markers_and_hides_none(rng, form):
    logs = rng.normal(9, 2, 300) + rng.normal(0, 0.4, (40, 300))
    logs[:20, :10] += 2
    logs[:20] -= 1.5
    values = {
        "unlogged": 2**logs,
        "logged": logs,
        "intensities": np.where(rng.random(logs.shape) < 0.1, 0, np.round(2 ** (logs + 15))),
    }[form]
    table = first_group(two_groups(values, 20))
    assert table["significant"][:10].all()
    assert table["significant"][10:].sum() <= 3
    np.testing.assert_allclose(table["log2_fc"][:10], 2, atol=0.45)


def test_a_few_negative_cells_leave_counts_as_counts(rng):
    counts = rng.poisson(rng.lognormal(4, 2, 200), (30, 200)).astype(float)
    clean = first_group(two_groups(counts, 10))
    counts[tuple(np.argwhere(counts == 0)[:9].T)] = -0.3
    pd.testing.assert_frame_equal(first_group(two_groups(counts, 10)), clean)


@pytest.mark.parametrize("tool", ["differential", "correlate"])
def test_what_was_corrected_is_adjusted_for(rng, tool):
    study = rng.random(200) < np.repeat([0.8, 0.2], 100)
    values = rng.normal(size=(200, 40)) * 0.5
    values[:, :10] += 2 * study[:, None]
    values[:100, 10:15] += 1
    adata = two_groups(values, 100, study=np.where(study, "x", "y"))
    adata.obs.loc["3", "study"] = np.nan
    found = []
    for batch in (None, "study"):
        mu.pp.normalize(adata, batch=batch)
        getattr(mu.tl, tool)(adata)
        table = getattr(mu.get, tool)(adata, group="a")
        found.append(set(table.loc[table["significant"], "feature"].astype(int)))
    assert found[0] >= set(range(15))
    assert found[1] >= set(range(10, 15))
    assert len(found[1] & set(range(10))) <= 1
    assert first_group(adata, covariates=[])["significant"][:10].all()


def test_excluded_features_stay_untested(mdata):
    mu.tl.differential(mdata, "rna", groupby="group", exclude="TP53")
    table = mu.get.differential(mdata, "rna").query("feature == 'TP53'")
    assert list(table["reason"]) == ["excluded"] * 3
    assert table["p_value"].isna().all()


@pytest.mark.parametrize("tool", ["differential", "correlate"])
def test_a_second_sample_of_each_patient_changes_nothing(rng, tool):
    values, tables = rng.normal(8, 1, (30, 20)), []
    once = two_groups(values, 10, patient=list(map(str, range(30))))
    for adata in (once, anndata.concat([once, once], index_unique="-")):
        getattr(mu.tl, tool)(adata)
        tables.append(getattr(mu.get, tool)(adata))
    pd.testing.assert_frame_equal(*tables)
