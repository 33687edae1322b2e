from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist, squareform
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score as ari

import muomics_dl as mu
from muomics_dl._cluster import consensus, resampling
from muomics_dl._cluster.kmeans import best_kmeans
from muomics_dl._cluster.null import null_cohorts
from muomics_dl._cluster.trees import cut_tree
from muomics_dl.tl._cluster_step import cluster_settings

ORACLE = Path(__file__).parents[1] / "oracles" / "consensus"


def embedded(points):
    names = [f"p{number:05d}" for number in range(len(points))]
    return anndata.AnnData(obs=pd.DataFrame(index=names), obsm={"points": np.asarray(points)})


def blobs(sizes, seed=0, distance=7.0, n_dims=8):
    truth = np.repeat(np.arange(len(sizes)), sizes)
    noise = np.random.default_rng(seed).normal(size=(len(truth), n_dims))
    return noise + distance / 2**0.5 * np.eye(n_dims)[truth], truth


def clustered(points, **options):
    adata = embedded(points)
    mu.tl.consensus(adata, use_rep="points", **{"n_resamples": 40, **options})
    return adata


@pytest.mark.parametrize(
    ("name", "method", "distance"),
    [
        ("average euclidean", "average", "euclidean"),
        ("average pearson", "average", "correlation"),
        ("ward.D2 euclidean", "ward", "euclidean"),
    ],
)
def test_consensus_equals_consensusclusterplus(monkeypatch, name, method, distance):
    draws = pd.read_csv(ORACLE / "resamples.csv").to_numpy() - 1
    monkeypatch.setattr("muomics_dl._cluster.run.draw_resamples", lambda *_: draws)
    pairs, patients = pd.read_csv(ORACLE / "pairs.csv"), pd.read_csv(ORACLE / "patients.csv")
    points = pd.read_csv(ORACLE / "points.csv").to_numpy()
    for k in range(2, 6):
        adata = clustered(
            points, k=k, k_range=(2, 5), method=method, distance=distance, n_resamples=30
        )
        expected = pairs[f"{name} {k}"]
        np.testing.assert_allclose(
            squareform(mu.get.consensus(adata), checks=False), expected, atol=1e-9
        )
        pac = mu.get.choose_k(adata).set_index("k").loc[k, "pac"]
        assert pac == pytest.approx(expected.between(0.1, 0.9, "neither").mean())
        cdf = mu.get.choose_k(adata, table="cdf").query("chosen")
        shares = [(expected <= level + 1e-9).mean() for level in cdf["consensus"]]
        np.testing.assert_allclose(cdf["cdf"], shares)

        theirs = patients[patients["setting"] == f"{name} {k}"]
        assert ari(adata.obs["subtype"], theirs["label"]) == 1
        np.testing.assert_allclose(adata.obs["subtype_consensus"], theirs["item"], atol=1e-6)
        within = mu.get.choose_k(adata, table="clusters").query("chosen").set_index("cluster")
        np.testing.assert_allclose(
            within.loc[adata.obs["subtype"], "consensus"], theirs["cluster"], atol=1e-6
        )


@pytest.mark.parametrize("method", ["average", "ward"])
def test_cuts_equal_scipys(method):
    distances = pdist(np.random.default_rng(0).normal(size=(70, 3)))
    for k, labels in zip(
        [2, 5, 9], cut_tree(squareform(distances), method, [2, 5, 9]), strict=True
    ):
        assert ari(labels, fcluster(linkage(distances, method), k, "maxclust")) == 1


@pytest.mark.parametrize("n_dims", [5, 900])
def test_kmeans_is_as_tight_as_scikit_learns(n_dims):
    points = np.random.default_rng(0).normal(size=(200, n_dims)) / np.arange(1, n_dims + 1) + 1e4
    labels = best_kmeans(points, 5, np.random.default_rng(0))
    residual = sum(points[labels == c].var(axis=0).sum() * (labels == c).sum() for c in range(5))
    assert residual <= 1.01 * KMeans(5, n_init=30, random_state=0).fit(points).inertia_


@pytest.mark.parametrize("sizes", [(90, 40), (70, 50, 30), (60, 50, 40, 30, 25)])
@pytest.mark.parametrize("method", ["kmeans", "ward"])
def test_planted_clusters_are_distinct_and_named_by_size(sizes, method):
    points, truth = blobs(sizes)
    adata = clustered(points, method=method)
    assert mu.get.verdict(adata)[["verdict", "k"]].tolist() == ["distinct", len(sizes)]
    assert (adata.obs["subtype"].astype(int) - 1 == truth).mean() > 0.98
    assert list(adata.obsm["subtype_by_k"]) == [str(k) for k in range(2, 9)]


@pytest.mark.parametrize("seed", range(3))
def test_one_population_gets_one_label(seed):
    rng = np.random.default_rng(seed)
    adata = clustered(rng.normal(size=(150, 10)) @ rng.normal(size=(10, 10)))
    assert mu.get.verdict(adata)["verdict"] == "none"
    assert set(adata.obs["subtype"]) == {"1"}
    adata.obs["os_days"], adata.obs["os_event"] = rng.exponential(900, 150), 1
    for call in (mu.tl.survival, mu.get.consensus):
        with pytest.raises(mu.NothingToCompareError, match="one population"):
            call(adata)


@pytest.mark.parametrize("seed", range(3))
def test_strong_factors_read_through_saturating_assays_are_one_population(seed):
    rng = np.random.default_rng(seed)
    signal = rng.normal(size=(300, 3)) @ rng.normal(size=(3, 100))
    adata = anndata.AnnData(1 / (1 + np.exp(-0.7 * (signal + rng.normal(size=signal.shape)))))
    mu.tl.subtype(adata, cluster_args={"n_resamples": 40})
    assert mu.get.verdict(adata)["verdict"] == "none"


@pytest.mark.parametrize("seed", range(3))
def test_a_skewed_gradient_is_named_as_one(seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(300, 6))
    points[:, 0] = 6 * rng.exponential(size=300)
    verdict = mu.get.verdict(clustered(points))
    assert verdict["verdict"] == "gradient"
    assert verdict["k"] > 1
    assert "for convenience" in verdict["summary"]


def test_a_given_k_is_obeyed_and_judged():
    noise = clustered(np.random.default_rng(0).normal(size=(120, 6)), k=3)
    assert noise.obs["subtype"].nunique() == 3
    assert mu.get.verdict(noise)[["verdict", "suggested_k"]].tolist() == ["none", 1]
    too_many = mu.get.verdict(clustered(blobs((60, 50, 40))[0], k=5))
    assert too_many[["verdict", "k", "suggested_k"]].tolist() == ["mixed", 5, 3]


@pytest.mark.parametrize("k", [None, 3])
def test_a_handful_of_outliers_is_no_subtype(k):
    points, _ = blobs((70, 60))
    points[:4, -1] += 40
    adata = clustered(points, k=k)
    assert adata.obs["subtype"].nunique() == (k or 2)
    assert adata.obs["subtype"].value_counts().min() > 10
    assert adata.obs["subtype_confidence"].iloc[:4].tolist() == [0] * 4
    assert mu.get.verdict(adata)["n_outliers"] in (4, 5)


def test_outliers_do_not_make_one_population_look_structured():
    points = np.random.default_rng(0).normal(size=(150, 6))
    points[:3] += 30
    assert mu.get.verdict(clustered(points))["verdict"] == "none"


def test_confidence_is_low_between_clusters():
    points, _ = blobs((60, 60))
    points[0] = (points[1:60].mean(axis=0) + points[60:].mean(axis=0)) / 2
    confidence = clustered(points, k=2).obs["subtype_confidence"]
    assert confidence.iloc[0] < 0.85
    assert confidence.iloc[1:].min() > 0.95


def test_several_embeddings_pool_to_the_mean_of_their_matrices():
    adata = embedded(blobs((20, 20), distance=2)[0])
    adata.obsm["other"] = blobs((20, 20), seed=1, distance=2, n_dims=4)[0]
    matrices = []
    for rep in ("points", "other", ["points", "other"]):
        mu.tl.consensus(adata, k=2, use_rep=rep, preset="young2017")
        matrices.append(mu.get.consensus(adata))
    pd.testing.assert_frame_equal(matrices[2], (matrices[0] + matrices[1]) / 2)


def test_young2017_chooses_by_pac_but_not_a_lone_outlier():
    points, truth = blobs((30, 25, 20), distance=12)
    points[0, -1] += 60
    adata = clustered(points, preset="young2017")
    assert adata.obs["subtype"].value_counts().tolist() == [29, 25, 20, 1]
    assert ari(adata.obs["subtype"][1:], truth[1:]) == 1
    assert adata.uns["subtype"]["params"]["pac_window"] == [0.2, 0.8]


def test_a_mistyped_setting_is_answered_with_the_valid_ones():
    adata = embedded(blobs((20, 20))[0])
    with pytest.raises(ValueError, match=r"'n_resample' is no setting.*'n_resamples'"):
        cluster_settings(adata, "consensus", {"n_resample": 40}, key="subtype")


def test_null_cohorts_keep_each_patterns_mean_and_covariance():
    points, truth = blobs((30, 6, 1), n_dims=12)
    for cohort in null_cohorts(points, truth, 2, np.random.default_rng(0)):
        assert not np.allclose(cohort[:30], points[:30])
        np.testing.assert_allclose(cohort[-1], points[-1])
        for rows in (truth == 0, truth == 1):
            np.testing.assert_allclose(cohort[rows].mean(0), points[rows].mean(0), atol=1e-5)
            np.testing.assert_allclose(np.cov(cohort[rows].T), np.cov(points[rows].T), atol=1e-5)


def test_a_tall_cohort_is_labelled_from_a_sample(monkeypatch):
    monkeypatch.setattr(resampling, "_MOST_FITTED", 80)
    monkeypatch.setattr(consensus, "MOST_COMPARED", 100)
    points, truth = blobs((300, 200, 100))
    adata = clustered(points)
    assert ari(adata.obs["subtype"], truth) > 0.98
    assert adata.obs["subtype_consensus"].mean() > 0.9


@pytest.mark.parametrize("tool", [mu.tl.kmeans, mu.tl.consensus])
def test_normalised_features_and_a_subset_can_be_clustered(mdata, tool):
    mu.pp.normalize(mdata)
    tool(mdata, k=2, mods="rna", restrict_to=("group", ["A/B", "basal"]))
    labels = mu.get.subtype(mdata)
    inside = (mdata.obs["group"] != "C $1$") & mdata.obs_names.isin(mdata["rna"].obs_names)
    assert set(labels["subtype"].dropna().index) == set(mdata.obs_names[inside])
    assert labels["subtype"].isna().equals(labels["reason"].notna())
    assert ari(mdata.obs["subtype"][inside], mdata.obs["group"][inside]) == 1


def test_reclustering_clears_what_described_the_old_labels():
    adata = clustered(blobs((30, 30))[0])
    mu.tl.kmeans(adata, k=3, use_rep="points")
    assert list(adata.obs) == ["subtype"]
    assert set(adata.obsm) - {"muomics_dl"} == {"points"}
    assert len(adata.uns["subtype_colors"]) == 3


def test_a_changed_embedding_makes_the_result_stale():
    adata = clustered(blobs((30, 30))[0])
    adata.obsm["points"] = adata.obsm["points"][::-1].copy()
    with pytest.raises(mu.StaleResultError, match="points"):
        mu.get.choose_k(adata)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 33}, "32 patients in a resample"),
        ({"k": 1}, "at least 2"),
        ({"k": 2.5}, "whole number"),
        ({"k_range": 5}, "k_range"),
        ({"method": "pam"}, "choose from"),
        ({"fraction": 80}, "at most 1"),
        ({"use_rep": None}, r"mu\.tl\.sda"),
        ({"use_rep": "X_pca"}, "No 'X_pca'"),
        ({"key_added": "mine"}, "key_added"),
        ({"key_added": "a/b"}, "slash"),
        ({"restrict_to": ("mine", "z")}, "no group 'z'"),
        ({"use_rep": "two_points", "k": 3}, "too few different points"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(snapshot, options, message):
    adata = embedded(blobs((20, 20))[0])
    adata.obs["mine"] = "x"
    adata.obsm["two_points"] = np.repeat([[0.0], [1.0]], 20, axis=0)
    before = snapshot(adata)
    with pytest.raises(ValueError, match=message):
        mu.tl.consensus(adata, **{"use_rep": "points", **options})
    assert snapshot(adata) == before


def test_trees_refuse_a_cohort_past_their_limit():
    with pytest.raises(ValueError, match=r"10,001.*kmeans"):
        clustered(np.arange(10_001.0)[:, None], method="average")


def test_plots_draw_the_stored_result():
    adata = clustered(blobs((40, 30, 20))[0])
    adata.obs["subtype"] = adata.obs["subtype"].cat.rename_categories(["big", "mid", "small"])
    ax = mu.pl.consensus(adata)
    drawn = ax.images[0].get_array()
    assert drawn[:40, :40].mean() > 0.95
    assert drawn[:40, 40:].mean() < 0.05
    names = ["big (40)", "mid (30)", "small (20)"]
    assert [text.get_text() for text in ax.get_legend().get_texts()] == names
    pac = mu.pl.choose_k(adata).axes[1].lines[0].get_ydata()
    np.testing.assert_array_equal(pac, mu.get.choose_k(adata)["pac"])
    dots = mu.pl.embedding(adata, components=(2, 3)).collections[0]
    np.testing.assert_array_equal(dots.get_offsets(), adata.obsm["points"][:, 1:3])
    assert len(np.unique(dots.get_facecolors(), axis=0)) == 3


def test_kmeans_counts_a_patient_with_many_samples_once():
    mdata = mu.datasets.simulate(n_obs=60, n_vars={"rna": 20}, missing=0)
    mdata.obsm["line"] = np.r_[np.zeros(15), np.full(15, 4.0), np.full(30, 9.0)][:, None]
    mdata.obs["patient"] = [*mdata.obs_names[:30], *["repeated"] * 30]
    mu.tl.kmeans(mdata, k=2, use_rep="line")
    assert mdata.obs["subtype"].tolist() == ["2"] * 15 + ["1"] * 45
