"""Distinct groups: that real ones are found and described, and that tails and noise are not."""

import anndata
import mudata
import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtri
from scipy.stats import rankdata
from sklearn.linear_model import Ridge
from sklearn.metrics import adjusted_rand_score as ari

import muomics_dl as mu
from muomics_dl._cluster import evidence
from muomics_dl._cluster.discriminant import Discriminant
from muomics_dl._cluster.profiles import NormalScores
from muomics_dl._cluster.separation import gain, valley
from muomics_dl._data import mudata_options


def features(factors, seed=0, width=150):
    rng = np.random.default_rng(seed)
    noise = rng.normal(size=(len(factors), width))
    return factors @ rng.normal(size=(factors.shape[1], width)) + noise


def cohort(**tables):
    """Rows of NaN are patients who lack the assay."""
    frames = {mod: pd.DataFrame(values).dropna(how="all") for mod, values in tables.items()}
    with mudata_options():
        return mudata.MuData(
            {
                mod: anndata.AnnData(
                    frame.rename(index="P{:04d}".format, columns=f"{mod}{{}}".format).astype("f")
                )
                for mod, frame in frames.items()
            }
        )


def clustered(mdata, **options):
    mu.pp.normalize(mdata)
    mu.tl.sda(mdata, joint_layers=())
    mu.tl.consensus(mdata, **{"n_resamples": 24, **options})
    return mdata


def labels_of(mdata):
    return mu.get.subtype(mdata)["subtype"]


def rare_beside_a_gradient(n=300, size=9, seed=0):
    rng = np.random.default_rng(seed)
    is_rare = np.arange(n) < size
    gradient = np.column_stack([1.2 * rng.beta(1.5, 3, n) * 4, 0.3 * rng.normal(size=(n, 2))])
    shown = features(np.column_stack([gradient, 2.0 * is_rare]), seed)
    return cohort(rna=shown, protein=features(gradient, seed + 1, 60)), is_rare


@pytest.fixture(scope="module")
def mixed():
    mdata, is_rare = rare_beside_a_gradient()
    return clustered(mdata), is_rare


def test_scores_equal_a_ridge_regression_refitted_without_each_patient():
    values = np.random.default_rng(0).normal(size=(25, 40)).astype("f") + 3
    group, everyone = np.arange(25) < 8, np.ones((1, 25), bool)
    discriminant = Discriminant(values @ values.T, everyone, np.ones(25, "f"))
    model, others = Ridge(discriminant.ridge), ~np.eye(25, dtype=bool)
    expected = [model.fit(values[rows], group[rows]).predict(values[~rows])[0] for rows in others]
    np.testing.assert_allclose(discriminant.scores(group[None])[0], expected, atol=1e-3)


def test_normal_scores_are_those_of_the_ranks_and_carry_over_to_further_patients():
    values = np.random.default_rng(0).gamma(3, size=(200, 300)).astype("f")
    table, scores = NormalScores.fit(values, np.ones(300, "f"))
    expected = ndtri((rankdata(values, axis=0) - 0.5) / 200)
    assert np.abs(scores - expected).mean() < 0.03
    np.testing.assert_allclose(table.transform(values), scores, atol=1e-5)


def test_gain_is_the_likelihood_ratio_and_a_tail_has_no_valley():
    group, rng = np.arange(4000)[None] < 400, np.random.default_rng(0)
    apart = rng.normal(size=4000) + 8 * group
    entropy = -0.1 * np.log(0.1) - 0.9 * np.log(0.9)
    assert gain(apart, group)[0] == pytest.approx(0.5 * np.log(1 + 0.09 * 64) - entropy, abs=0.02)
    tail = np.sort(rng.exponential(size=4000))[None, ::-1]
    assert valley(tail, group)[0] < 2 < 10 < valley(apart, group)[0]


def test_a_rare_group_is_distinct_and_the_gradient_is_cut_into_strata(mixed):
    mdata, is_rare = mixed
    verdict, table = mu.get.verdict(mdata), mu.get.groups(mdata).set_index("group")
    assert verdict["verdict"] == "mixed"
    assert "a group of 9 patients; the other 291 shade" in verdict["summary"]
    (rare,) = table.index[table["kind"] == "distinct"]
    members = mu.get.groups(mdata, table="members")
    np.testing.assert_array_equal(members[rare], is_rare)
    assert members.sum().equals(table["n_patients"].rename(None).astype(int))
    assert table.loc[rare, "modalities"] == "rna"
    assert table.loc[rare, "stability"] > 0.99
    assert pd.isna(table.loc[rare, "parent"])
    assert table["n_patients"].max() == 291  # the strata's parent


def test_renaming_reaches_the_parents(mixed):
    mdata = mixed[0].copy()
    mdata.obs["subtype"] = mdata.obs["subtype"].cat.rename_categories(lambda name: f"C{name}")
    table = mu.get.groups(mdata)
    assert table["group"].str.fullmatch(r"C\d( \+ C\d)*").all()
    assert set(table["parent"].dropna()) <= set(table["group"])


def test_the_answer_survives_saving(mixed, round_trip):
    saved = round_trip(mixed[0].copy())
    for table in ("groups", "members"):
        now, then = (mu.get.groups(x, table=table) for x in (saved, mixed[0]))
        pd.testing.assert_frame_equal(now, then)


def test_the_gap_is_drawn_empty(mixed):
    (ax,) = mu.pl.gaps(mixed[0]).axes
    others, group = (patch.get_data() for patch in ax.patches)
    assert (others.values.sum(), (group.values - group.baseline).sum()) == (291, 9)
    assert not group.values[np.abs(group.edges[:-1] - 0.5) < 0.1].any()
    assert "9 patients" in ax.get_title("left")


@pytest.mark.parametrize("k", [2, 6])
def test_a_given_k_keeps_the_rare_group(mixed, k):
    mdata, is_rare = mixed[0].copy(), mixed[1]
    mu.tl.consensus(mdata, k=k, k_range=[k], n_resamples=24)
    labels = labels_of(mdata)
    assert labels.nunique() == k
    np.testing.assert_array_equal(labels == labels.iloc[0], is_rare)
    assert ari(labels, mixed[0].obsm["subtype_by_k"][str(k)]) > 0.8


def test_a_saved_model_predicts_the_rare_group(tmp_path):
    whole, is_rare = rare_beside_a_gradient(n=450, size=15)
    is_new = np.arange(450) % 3 == 0
    with mudata_options():
        training, new = whole[~is_new].copy(), whole[is_new].copy()
    mu.tl.subtype(training, cluster_args={"n_resamples": 24}).save(tmp_path / "model.safetensors")
    mu.tl.predict(new, mu.io.read_model(tmp_path / "model.safetensors"))
    np.testing.assert_array_equal(
        new.obs["subtype"] == labels_of(training).iloc[0], is_rare[is_new]
    )


@pytest.mark.parametrize(("size", "n_distinct"), [(5, 2), (4, 0)])
def test_a_group_takes_five_patients(size, n_distinct):
    mdata = cohort(rna=features(1.5 * (np.arange(100) < size)[:, None]))
    mu.pp.qc(mdata, keep=True)
    assert (mu.get.groups(clustered(mdata))["kind"] == "distinct").sum() == n_distinct


def test_further_samples_of_a_patient_are_no_evidence():
    mdata = cohort(rna=features(1.5 * (np.arange(100) < 6)[:, None]))
    mdata.obs["patient"] = ["one"] * 3 + list(mdata.obs_names[3:])
    assert set(mu.get.groups(clustered(mdata))["kind"]) == {"stratum"}
    assert labels_of(mdata).notna().all()


def test_related_groups_are_nested():
    truth = np.repeat([0, 1, 2], [80, 30, 20])
    factors = np.column_stack([1.5 * (truth > 0), 0.9 * (truth == 2)])
    mdata = clustered(cohort(rna=features(factors)))
    table = mu.get.groups(mdata).fillna({"parent": ""})
    assert table[["group", "parent", "n_patients"]].to_numpy().tolist() == [
        ["1", "", 80],
        ["2", "2 + 3", 30],
        ["3", "2 + 3", 20],
        ["2 + 3", "", 50],
    ]
    assert set(table["kind"]) == {"distinct"}


@pytest.mark.parametrize("k", [3, 5])
def test_groups_in_a_row_are_distinct(k):
    truth = np.arange(200) % k
    mdata = clustered(cohort(rna=features(truth[:, None])))
    assert mu.get.verdict(mdata)[["verdict", "k"]].tolist() == ["distinct", k]
    assert ari(labels_of(mdata), truth) > 0.98


def test_patients_who_lack_assays_make_no_group_of_their_own():
    mdata = mu.datasets.simulate(n_obs=200, n_subtypes=4, missing=0.3, rng=1)
    assert mu.get.verdict(clustered(mdata))[["verdict", "k"]].tolist() == ["distinct", 4]
    assert ari(mdata.obs["subtype"], mdata.obs["true_subtype"]) > 0.9


def test_patients_beyond_those_searched_are_assigned(monkeypatch):
    monkeypatch.setattr(evidence, "MOST_SEARCHED", 100)
    mdata = clustered(mu.datasets.simulate(n_obs=400, missing=0.1))
    assert ari(mdata.obs["subtype"], mdata.obs["true_subtype"]) > 0.97
    assert mdata.obs["subtype_confidence"].mean() > 0.95


def _purity(rng):
    purity, profiles = rng.beta(5, 1.5, (200, 1)), rng.lognormal(0, 1.5, (2, 150))
    mixed = purity * profiles[0] + (1 - purity) * profiles[1]
    return {"rna": np.log2(mixed) + rng.normal(0, 0.4, mixed.shape)}


def _patchy(rng):
    factors = rng.normal(size=(200, 2))
    lacks = rng.random((200, 1)) < 0.6
    return {"rna": features(factors), "protein": np.where(lacks, np.nan, features(factors, 1))}


def _three_mutations(rng):
    factors = rng.normal(size=(200, 2))
    return {"rna": features(factors), "mutations": features(3 * factors, 1, 3) > 1}


NULLS = {
    "skewed factors": lambda rng: {"rna": features(rng.exponential(size=(200, 3)))},
    "skewed features": lambda rng: {"rna": np.exp(0.6 * features(rng.normal(size=(200, 2)))) - 9},
    "heavy tails": lambda rng: {"rna": features(rng.standard_t(3, (200, 3)))},
    "purity": _purity,
    "patchy": _patchy,
    "three mutations": _three_mutations,
}


@pytest.mark.parametrize("kind", NULLS)
def test_no_group_of_one_population_is_distinct(kind):
    mdata = clustered(cohort(**NULLS[kind](np.random.default_rng(0))))
    assert set(mu.get.groups(mdata)["kind"]) == {"stratum"}
    with pytest.raises(mu.NothingToCompareError, match="No group is distinct"):
        mu.pl.gaps(mdata)


def test_a_small_cohort_with_no_gap_is_too_small_to_tell():
    verdict = mu.get.verdict(clustered(cohort(rna=features(np.zeros((35, 1))))))
    assert verdict["verdict"] == "undecided"
    assert "too small to tell" in verdict["summary"]


def test_the_verdict_turns_only_through_a_close_call():
    noise, seen = np.random.default_rng(0).normal(size=(120, 3)), []
    adata = anndata.AnnData(obs=pd.DataFrame(index=[f"p{n:03d}" for n in range(120)]))
    for distance in np.arange(3.5, 7.1, 0.25):
        adata.obsm["points"] = noise + np.outer(np.arange(120) < 50, [distance, 0, 0])
        mu.tl.consensus(adata, use_rep="points", n_resamples=4, k_range=[2])
        verdict = mu.get.verdict(adata)
        assert verdict["close_call"] == ("close call" in verdict["summary"])
        seen.append((verdict["verdict"] == "distinct", verdict["close_call"]))
    steps = [(False, False), (False, True), (True, True), (True, False)]
    assert list(dict.fromkeys(seen)) == steps
