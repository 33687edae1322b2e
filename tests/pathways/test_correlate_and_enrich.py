import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import muomics_dl as mu
from muomics_dl._utils.errors import MissingStepError, StaleResultError

SYMBOLS = [f"GENE{number}" for number in range(100)]
ENSEMBL = [f"ENSG{number:011d}" for number in range(100)]
SETS = {"rising": range(2, 14), "falling": range(10, 20), "idle": range(40, 99), "tiny": range(3)}


def gene_sets(names):
    return {name: [*(names[i] for i in members), "ABSENT"] for name, members in SETS.items()}


def planted(names=SYMBOLS, **var):
    """Ten genes up in group a, ten down, and the last ten constant."""
    values = np.random.default_rng(0).normal(8, 0.3, (40, 100))
    values[:20, :10] += 2
    values[:20, 10:20] -= 2
    values[:, 90:] = 5
    adata = anndata.AnnData(values, var=pd.DataFrame(var, index=names))
    adata.obs["subtype"] = np.repeat(["a", "b"], 20)
    mu.tl.differential(adata, min_fold_change=2)
    return adata


def test_correlations_are_pearsons_over_the_patients_with_a_value(mdata, round_trip):
    mu.tl.correlate(mdata, "protein", groupby="group")
    table = mu.get.correlate(round_trip(mdata), "protein", group="A/B")
    values = mdata["protein"].to_df().astype(float)
    assert values.isna().any(axis=None)
    assert table["correlation"].is_monotonic_decreasing
    for row in table.itertuples():
        known = values[row.feature].dropna()
        expected = stats.pearsonr(known, (mdata.obs["group"][known.index] == "A/B").astype(float))
        assert (row.correlation, row.p_value) == pytest.approx(tuple(expected))
    np.testing.assert_allclose(table["fdr"], stats.false_discovery_control(table["p_value"]))


def test_depth_does_not_correlate_unless_counts_are_taken_as_they_are():
    depth = np.repeat([3, 1], 20)[:, None]
    adata = anndata.AnnData(np.random.default_rng(0).poisson(depth * np.geomspace(50, 900, 80)))
    adata.obs["subtype"] = np.repeat(["a", "b"], 20)
    mu.tl.correlate(adata)
    assert not mu.get.correlate(adata)["significant"].any()
    mu.tl.correlate(adata, log=False)
    assert mu.get.correlate(adata)["significant"].all()


def test_a_lone_mutation_in_a_small_group_is_no_discovery():
    values = np.zeros((150, 3))
    values[:6, 0] = values[0, 1] = 1
    adata = anndata.AnnData(values, var=pd.DataFrame(index=["IDH1", "lone", "never"]))
    adata.obs["subtype"] = np.where(np.arange(150) < 8, "small", "large")
    mu.tl.correlate(adata)
    table = mu.get.correlate(adata, group="small")
    assert table["feature"].tolist() == ["IDH1", "lone", "never"]
    assert table["significant"].tolist() == [True, False, False]
    assert table["p_value"][1] == pytest.approx(8 / 150)
    assert table["reason"][2] == "constant"


def test_enrichment_is_hypergeometric_against_the_tested_genes(round_trip):
    adata = planted()
    mu.tl.enrich(adata, gene_sets=gene_sets(SYMBOLS))
    table = mu.get.enrich(round_trip(adata), group="a").set_index(["direction", "gene_set"])
    assert set(table["n_background"]) == {90}
    assert table["n_set"].xs("up").to_dict() == {"rising": 12, "falling": 10, "idle": 50}
    assert table["n_overlap"].xs("down").to_dict() == {"falling": 10, "rising": 4, "idle": 0}
    expected = stats.hypergeom.sf(table["n_overlap"] - 1, 90, table["n_set"], 10)
    np.testing.assert_allclose(table["p_value"], expected)
    np.testing.assert_allclose(table["fdr"][:3], stats.false_discovery_control(expected[:3]))
    assert table.loc[("up", "rising"), "genes"] == ", ".join(SYMBOLS[2:10])
    assert table.loc[("up", "rising"), "fold_enrichment"] == pytest.approx(8 / 12 * 9)
    matching = mu.get.enrich(adata, table="matching").iloc[0]
    assert matching[["n_tested", "n_matched", "n_sets_skipped"]].tolist() == [90, 70, 1]


@pytest.mark.parametrize(
    ("names", "var", "in_sets"),
    [
        ([f"{symbol}|{i}" for i, symbol in enumerate(SYMBOLS)], {}, SYMBOLS),
        ([f"?|{7000 + i}" for i in range(100)], {}, range(7000, 7100)),
        ([f"{name}.{i % 12}" for i, name in enumerate(ENSEMBL)], {}, ENSEMBL),
        (ENSEMBL, {"gene_name": SYMBOLS}, SYMBOLS),
        (SYMBOLS, {"Entrez_Gene_Id": np.arange(100.0)}, [str(i) for i in range(100)]),
        ([symbol.title() for symbol in SYMBOLS], {}, SYMBOLS),
    ],
)
def test_identifiers_are_matched_where_the_data_allows(names, var, in_sets):
    adata = planted(names, **var)
    mu.tl.enrich(adata, gene_sets=gene_sets(in_sets))
    best = mu.get.enrich(adata).iloc[0]
    assert best[["gene_set", "n_overlap", "n_background"]].tolist() == ["rising", 8, 90]


def test_two_genes_are_no_pathway():
    adata = planted()
    mu.tl.enrich(adata, gene_sets={"two": SYMBOLS[:2], "three": SYMBOLS[:3]}, min_size=2)
    table = mu.get.enrich(adata, group="a").query("direction == 'up'").set_index("gene_set")
    assert (table["fdr"] < 0.05).all()
    assert table["significant"].to_dict() == {"three": True, "two": False}


def test_features_of_one_gene_count_once():
    adata = planted(ENSEMBL, probe_target=[SYMBOLS[i // 2] for i in range(100)])
    mu.tl.enrich(adata, gene_sets={"first": SYMBOLS[:6]}, identifiers="probe_target")
    best = mu.get.enrich(adata).iloc[0]
    assert best[["n_overlap", "n_set", "n_selected", "n_background"]].tolist() == [5, 6, 5, 45]


def test_a_gmt_file_and_correlations_can_be_the_inputs(tmp_path):
    path = tmp_path / "sets.gmt"
    path.write_text("\t".join(["falling", "about", *SYMBOLS[10:20]]) + "\n")
    adata = planted()
    mu.tl.correlate(adata)
    mu.tl.enrich(adata, gene_sets=path, key="correlate")
    found = mu.get.enrich(adata).query("significant")
    assert found[["group", "direction"]].to_numpy().tolist() == [["a", "down"], ["b", "up"]]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"gene_sets": gene_sets(ENSEMBL)}, "No feature matches.*'GENE0'"),
        ({"gene_sets": {"few": SYMBOLS[:2]}}, "2 of 90 tested features"),
        ({"gene_sets": {"text": "GENE1"}}, "one string"),
        ({"gene_sets": {}}, "must map"),
        ({"gene_sets": gene_sets(SYMBOLS), "identifiers": "symbol"}, "not known"),
        ({"gene_sets": gene_sets(SYMBOLS), "key_added": "differential"}, "would replace"),
    ],
)
def test_nothing_to_test_is_an_error_and_not_an_empty_table(settings, message):
    adata = planted()
    with pytest.raises(ValueError, match=message):
        mu.tl.enrich(adata, **settings)
    with pytest.raises(MissingStepError):
        mu.get.enrich(adata)


def test_enrichment_goes_stale_with_its_source_but_follows_renaming():
    adata = planted()
    mu.tl.enrich(adata, gene_sets=gene_sets(SYMBOLS))
    adata.obs["subtype"] = adata.obs["subtype"].map({"a": "x", "b": "y"})
    assert mu.get.enrich(adata)["group"][0] == "x"
    mu.tl.differential(adata, method="welch")
    with pytest.raises(StaleResultError):
        mu.get.enrich(adata)
