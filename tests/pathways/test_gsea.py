import json
from pathlib import Path

import anndata
import mudata
import numpy as np
import pandas as pd
import pytest
from scipy.special import comb
from scipy.stats import norm

import muomics_dl as mu
from muomics_dl import MissingStepError, StaleResultError, _data
from muomics_dl._pathways.gene_sets import GeneSets
from muomics_dl._pathways.overlap import leading_sets
from muomics_dl._pathways.random_sets import against_random_sets
from muomics_dl._pathways.ranked import GseaSettings, gsea_table
from muomics_dl._report import _biology
from muomics_dl._report._study import Study

ORACLE = Path(__file__).parents[1] / "oracles" / "gseapy"
SETS = json.loads((ORACLE / "sets.json").read_text())
VALUES = pd.read_csv(ORACLE / "values.csv.gz", index_col=0)


def cohort(values=VALUES, name="rna"):
    with _data.mudata_options():
        mdata = mudata.MuData({name: anndata.AnnData(values)})
    mdata.obs["subtype"] = np.where(mdata.obs_names < "P06", "a", "b")
    return mdata


def ranked(values=VALUES, name="rna", **settings):
    mdata = cohort(values, name)
    mu.tl.differential(mdata, method="moderated", scale="log2")
    mu.tl.gsea(mdata, gene_sets=SETS, min_size=5, **settings)
    return mdata


@pytest.fixture(scope="module")
def by_statistic():
    return ranked(rank_by="statistic")


@pytest.fixture(scope="module")
def beside_gseapy():
    ranking = pd.read_csv(ORACLE / "ranking.csv", index_col=0)
    sets = GeneSets.match(SETS, ranking[[]], None)
    scores = ranking["score"].rename(sets.gene_of)
    ours = gsea_table({"a": scores}, sets, GseaSettings(5, 500, 20_000, 0)).set_index("gene_set")
    return ours.join(pd.read_csv(ORACLE / "prerank.csv", index_col=0), how="outer")


def test_scores_and_leading_edges_are_gseapys(beside_gseapy):
    both = beside_gseapy
    np.testing.assert_allclose(both["enrichment_score"], both["ES"], rtol=0, atol=1e-9)
    np.testing.assert_allclose(both["nes"], both["NES"], rtol=0.025)
    assert both["leading_edge"].str.replace(", ", ";").tolist() == both["Lead_genes"].tolist()


def test_p_values_are_gseapys_within_sampling_error(beside_gseapy):
    both = beside_gseapy
    is_reached = both["NOM p-val"] > 0.002  # by about a hundred of gseapy's permutations
    np.testing.assert_allclose(both["p_value"][is_reached], both["NOM p-val"][is_reached], rtol=0.3)
    deep = both[~is_reached]
    assert (deep["multilevel p"] < 1e-4).sum() >= 2
    assert np.abs(np.log2(deep["p_value"] / deep["multilevel p"])).max() < 1


def test_the_far_tail_is_that_of_counting():
    # With equal weights, a score of 1 needs all five members on top: one set in C(60, 5).
    scores, sizes = [np.array([1 - 1e-7, -1 + 1e-7])], [np.array([5, 5])]
    ((_, p_value),) = against_random_sets(
        np.ones((1, 60)), scores, sizes, n_permutations=40_000, seed=0
    )
    assert np.abs(np.log2(p_value / (2 / comb(60, 5)))).max() < 1.5


def test_the_statistic_can_rank_and_two_groups_mirror_each_other(by_statistic):
    statistics = mu.get.differential(by_statistic, group="a")["statistic"].dropna()
    ranking = mu.get.gsea(by_statistic, table="ranking", group="a")
    np.testing.assert_array_equal(ranking["score"], np.sort(statistics)[::-1])
    table = mu.get.gsea(by_statistic).pivot(index="gene_set", columns="group")
    np.testing.assert_allclose(table["enrichment_score", "a"], -table["enrichment_score", "b"])


def test_the_default_ranking_is_the_z_of_the_p_value_whatever_the_order_of_the_table():
    mdata, shuffled = ranked(), ranked(VALUES.iloc[::-1, ::-1])
    pd.testing.assert_frame_equal(mu.get.gsea(shuffled), mu.get.gsea(mdata))
    tests = mu.get.differential(mdata, group="a").set_index("feature")
    ranking = mu.get.gsea(mdata, table="ranking", group="a")
    expected = tests.loc[ranking["gene"]]
    np.testing.assert_allclose(
        ranking["score"], np.sign(expected["effect"]) * norm.isf(expected["p_value"] / 2)
    )
    assert ranking["score"].is_monotonic_decreasing


def test_genes_that_move_together_are_no_discovery_unless_the_patients_differ():
    found, by_genes_alone = [], []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        pathways = rng.normal(size=(60, 30))
        pathways[:30, 0] += 2
        adata = anndata.AnnData(pathways.repeat(20, axis=1) + rng.normal(size=(60, 600)))
        adata.obs["subtype"] = np.repeat(["a", "b"], 30)
        sets = {str(i): adata.var_names[20 * i : 20 * i + 20] for i in range(30)}
        mu.tl.differential(adata, groups="a")
        mu.tl.gsea(adata, gene_sets=sets, n_permutations=1000)
        found += list(mu.get.gsea(adata).query("significant")["gene_set"])
        by_genes_alone += list(mu.get.gsea(adata).query("fdr < 0.05")["gene_set"])
    assert found.count("0") == 10
    assert len(found) <= 13  # at an FDR of 5%, one false set in the ten cohorts is expected
    assert len(by_genes_alone) > 80


def test_methylation_is_more_or_less_methylated():
    mdata = ranked(name="methylation")
    mu.tl.enrich(mdata, gene_sets=SETS)
    for table in (mu.get.gsea(mdata), mu.get.enrich(mdata)):
        words = dict(zip(table["direction"], table["change"], strict=True))
        assert words == {"up": "more methylated", "down": "less methylated"}


def test_the_methods_name_the_collection_after_its_file(tmp_path):
    path = tmp_path / "Hallmarks.gmt"
    path.write_text("".join("\t".join([name, "", *genes]) + "\n" for name, genes in SETS.items()))
    mdata = cohort()
    mu.tl.differential(mdata)
    mu.tl.gsea(mdata, gene_sets=path, n_permutations=200)
    (sentence,) = _biology.methods(Study(mdata, "subtype"))
    assert "the Hallmarks collection that had 10 to 500 tested genes" in sentence


def test_gsea_survives_saving_and_renaming_and_goes_stale(by_statistic, round_trip):
    mdata = round_trip(by_statistic)
    pd.testing.assert_frame_equal(mu.get.gsea(mdata), mu.get.gsea(by_statistic))
    mu.tl.rename(mdata, {"a": "first"})
    assert mu.get.gsea(mdata, table="ranking")["group"][0] == "first"
    mdata["rna"].X[0, 0] += 1
    with pytest.raises(StaleResultError):
        mu.get.gsea(mdata)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"min_size": 200}, "No gene set has 200 to 500"),
        ({"rank_by": "fold"}, "not known"),
        ({"n_permutations": 10}, "at least 200"),
        ({"key_added": "differential"}, "would replace"),
        ({"key": "absent"}, r"mu\.tl\.differential"),
    ],
)
def test_gsea_refuses_and_changes_nothing(by_statistic, snapshot, settings, message):
    before = snapshot(by_statistic)
    with pytest.raises(ValueError, match=message):
        mu.tl.gsea(by_statistic, gene_sets=SETS, **settings)
    assert snapshot(by_statistic) == before


def test_sets_fold_into_the_best_that_has_their_genes_but_not_into_a_vast_one():
    lists = {
        "vast": range(200),
        "ribosome": range(30),
        "translation": range(5, 40),
        "other": range(50, 60),
    }
    found = pd.DataFrame({"group": "a", "direction": "up", "gene_set": list(lists)})
    found["genes"] = [", ".join(map(str, genes)) for genes in lists.values()]
    kept = leading_sets(found, "genes", 3).set_index("gene_set")["n_similar"]
    assert kept.to_dict() == {"vast": 0, "ribosome": 1, "other": 0}


class TestScoreSets:
    def test_scores_are_gseapys_with_ties_and_in_any_order(self):
        assert (VALUES == 6).sum(axis=1).min() > 10
        mdata = cohort(VALUES.iloc[::-1, ::-1])
        mu.tl.score_sets(mdata, gene_sets=SETS, min_size=5)
        expected = pd.read_csv(ORACLE / "ssgsea.csv", index_col=0)
        np.testing.assert_allclose(mu.get.score_sets(mdata), expected, rtol=0, atol=1e-9)

    def test_a_patient_is_scored_alone_among_the_genes_that_they_have(self):
        patchy = VALUES.copy()
        patchy.loc["P00", SETS["set00"][:3]] = np.nan
        together = mu.tl.score_sets(anndata.AnnData(patchy), gene_sets=SETS, min_size=5).to_df()
        alone = mu.tl.score_sets(
            anndata.AnnData(patchy[:1].dropna(axis=1)), gene_sets=SETS, min_size=5
        )
        assert np.isnan(together.loc["P00", "set00"])
        pd.testing.assert_series_equal(together.loc["P00"].dropna(), alone.to_df().loc["P00"])

    def test_scores_serve_tests_survival_and_plots_but_are_never_clustered_on(
        self, mdata, round_trip
    ):
        mu.tl.differential(mdata, "rna", groupby="group")
        best = mu.get.differential(mdata, "rna", group="basal").query("effect > 0")["feature"][:10]
        sets = {"G1/S: basal": best, "others": mdata["rna"].var_names[::9]}
        mu.tl.score_sets(mdata, "rna", gene_sets=sets)
        mdata = round_trip(mdata)
        mu.tl.differential(mdata, "rna_sets", groupby="group")
        first = mu.get.differential(mdata, "rna_sets", group="basal").iloc[0]
        assert (first["feature"], first["significant"]) == ("G1/S: basal", True)
        assert np.isnan(first["log2_fc"])
        mu.tl.survival(mdata, groupby="sex", covariates="rna_sets:G1/S: basal", n_permutations=9)
        assert mu.get.survival(mdata, table="covariates")["hazard_ratio"].notna().all()
        assert mu.pl.score_sets(mdata, groupby="group").get_yticklabels()[1].get_text() in sets
        mu.pp.normalize(mdata)
        assert "rna_sets" not in mu.tl.sda(mdata, epochs=1).scalers

    def test_scores_go_stale_and_replace_nothing_of_the_users(self, snapshot):
        mdata = cohort()
        with pytest.raises(MissingStepError, match=r"mu\.tl\.score_sets"):
            mu.get.score_sets(mdata)
        before = snapshot(mdata)
        with pytest.raises(ValueError, match="already has"):
            mu.tl.score_sets(mdata, gene_sets=SETS, key_added="rna")
        assert snapshot(mdata) == before
        mu.tl.score_sets(mdata, gene_sets=SETS)
        mdata["rna"].X[0, 0] += 1
        with pytest.raises(StaleResultError):
            mu.get.score_sets(mdata)
        with pytest.raises(StaleResultError, match=r"mu\.tl\.score_sets again"):
            mu.tl.differential(mdata, "rna_sets")
        mu.tl.score_sets(mdata, gene_sets={"one": SETS["set30"]})
        assert list(mu.get.score_sets(mdata, "rna")) == ["one"]

    def test_mutations_are_refused(self):
        with pytest.raises(ValueError, match="only 0 and 1"):
            mu.tl.score_sets(anndata.AnnData((VALUES > 8) * 1.0), gene_sets=SETS)
