import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from mudata import MuData
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import stats

import muomics_dl as mu
from muomics_dl import _data
from muomics_dl._report import _quality
from muomics_dl._report._study import Study
from muomics_dl._utils.errors import StaleResultError
from muomics_dl.tl._confounders import strong_confounders

N = 160
SUBTYPE = np.repeat(["1", "2", "3", "4"], N // 4)


def cohort(*, depth=20, has_protein=slice(None), sites="A3", rna_obs=None, **columns):
    rng = np.random.default_rng(0)
    names = pd.Index([f"TCGA-{site}-{i:04d}" for i, site in enumerate(np.resize(sites, N))])
    counts = rng.poisson(np.reshape(depth, (-1, 1)), (N, 30)).astype(np.float32)
    rna = AnnData(counts, obs=pd.DataFrame(rna_obs, index=names))
    protein = AnnData(rng.normal(size=(N, 5)), obs=pd.DataFrame(index=names))
    with _data.mudata_options():
        mdata = MuData(
            {"rna": rna[rng.permutation(N)].copy(), "protein": protein[has_protein].copy()}
        )
    for name, values in {"subtype": SUBTYPE, **columns}.items():
        mdata.obs[name] = pd.Series(values, names)
    return mdata


def assess(mdata, **args):
    mu.tl.confounders(mdata, **args)
    return mu.get.confounders(mdata).set_index("factor")


@pytest.mark.parametrize(
    ("planted", "factor", "words"),
    [
        ({"depth": np.where(SUBTYPE == "2", 60, 20)}, "rna_depth", "rna sequencing depth"),
        ({"has_protein": SUBTYPE != "2"}, "lacks_protein", "whether protein was measured"),
        ({"sites": np.where(SUBTYPE == "2", "BP", "A3")}, "tcga_site", "the site"),
        ({"rna_obs": {"plate": (SUBTYPE == "2") * 1541}}, "rna:plate", "rna plate"),
        ({"mirna_platform": np.where(SUBTYPE == "2", "GA", "HiSeq")}, "mirna_platform", "mirna"),
        ({"purity": (SUBTYPE != "2") / 2 + np.arange(N) % 40 / 100}, "purity", "purity"),
        ({"Gender": np.where(SUBTYPE == "2", "MALE", "FEMALE")}, "Gender", "Gender"),
        # Numbered batches are names: those of subtype 2 lie at both ends of the range.
        (
            {"batch": np.where(SUBTYPE == "2", [0, 99] * 80, np.arange(N) % 12 + 1)},
            "batch",
            "batch",
        ),
    ],
)
def test_each_kind_of_factor_is_found(planted, factor, words, snapshot):
    mdata = cohort(**planted)
    before = snapshot(mdata)
    (warning,) = strong_confounders(mdata, "subtype")
    assert warning.startswith(words)
    assert snapshot(mdata) == before
    table = assess(mdata)
    assert table.index[table["strong"]].tolist() == [factor] == [table.index[0]]
    assert table.loc[factor, "group"] == "2"


def test_many_random_plates_are_no_confounder():
    plate = np.random.default_rng(1).integers(55, size=N)
    mdata = cohort(plate=plate)
    row = assess(mdata).loc["plate"]
    assert stats.contingency.association(pd.crosstab(plate, SUBTYPE)) > 0.5
    assert row["effect"] < 0.2
    assert (row["test"], row["strength"]) == ("chi_square_permutation", "none")
    assert strong_confounders(mdata, "subtype") == []


def test_effect_sizes_follow_their_formulas():
    rng = np.random.default_rng(0)
    purity = rng.normal(SUBTYPE.astype(int), 2.5)
    sex = np.where(rng.random(N) < SUBTYPE.astype(int) / 5, "male", "female")
    table = assess(cohort(purity=purity, sex=sex))
    ranks = pd.Series(stats.rankdata(purity))
    within = ranks.groupby(SUBTYPE).var().mean()
    assert table.loc["purity", "effect"] == pytest.approx(np.sqrt(1 - within / ranks.var()))
    phi2 = stats.chi2_contingency(pd.crosstab(sex, SUBTYPE)).statistic / N - 3 / (N - 1)
    assert table.loc["sex", "effect"] == pytest.approx(np.sqrt(phi2 / (1 - 1 / (N - 1))))
    assert table.loc["purity", "strength"] == "moderate"
    tested = table.dropna(subset="p_value")
    assert_allclose(tested["fdr"], stats.false_discovery_control(tested["p_value"]))


def test_one_group_of_eight_on_its_own_plate_is_strong():
    subtype = np.arange(N) // 20
    row = assess(cohort(subtype=subtype, plate=np.where(subtype == 5, 99, np.arange(N) % 10)))
    assert row.loc["plate", "effect"] < 0.5
    assert row.loc["plate", ["strong", "group"]].tolist() == [True, "5"]


def test_a_large_effect_in_a_few_patients_is_not_strong():
    purity = np.full(N, np.nan)
    purity[[0, 1, 50, 51]] = [0.1, 0.2, 0.8, 0.9]
    row = assess(cohort(purity=purity)).loc["purity"]
    assert row["effect"] > 0.5
    assert not row["strong"]


def test_named_columns_copies_and_lookalikes():
    sites = np.resize(["A3", "BP"], N)
    mdata = cohort(
        sites=sites,
        rna_obs={"site": sites, "operator": SUBTYPE == "1"},
        tumor_site=SUBTYPE,
        platelets=np.arange(N),
        invasion_depth=np.arange(N),
    )
    table = assess(mdata, columns="rna:operator")
    technical = table.index[table["role"] != "unknown"]
    assert set(technical) == {"rna:operator", "tcga_site", "rna_depth", "assay_pattern"}
    assert set(table.index) - set(technical) == {"tumor_site", "platelets", "invasion_depth"}
    assert table.loc["rna:operator", "strong"]
    assert table.loc["assay_pattern", "strength"] == "untested"
    with pytest.raises(ValueError, match="No column 'freezer'"):
        mu.tl.confounders(mdata, columns=["freezer"])


def test_a_row_of_missing_values_is_a_missing_assay():
    mdata = cohort()
    mdata["protein"].X[SUBTYPE == "3"] = np.nan
    assert assess(mdata).loc["lacks_protein", ["strong", "group"]].tolist() == [True, "3"]


def test_nothing_to_warn_of():
    assert strong_confounders(cohort(subtype="1"), "subtype") == []
    bare = AnnData(obs=pd.DataFrame({"subtype": SUBTYPE}).rename(index=str))
    assert strong_confounders(bare, "subtype") == []
    assert assess(bare)["strength"].tolist() == ["untested"]


def test_round_trip_and_staleness(round_trip):
    mdata = cohort(rna_obs={"plate": np.resize(["007", "A1"], N)})
    table = assess(mdata)
    saved = round_trip(mdata)
    assert_frame_equal(mu.get.confounders(saved).set_index("factor"), table)
    saved["rna"].X[0] *= 2
    with pytest.raises(StaleResultError):
        mu.get.confounders(saved)


def test_plot_draws_the_table(mdata):
    mdata.obs["plate"] = mdata.obs["group"]
    table = assess(mdata, groupby="group")
    assert {"plate", "sex", "rna_depth", "assay_pattern"} <= set(table.index)
    others = table.query("role == 'unknown' and strength in ['strong', 'moderate']")
    table = pd.concat([table.query("role != 'unknown'"), others])
    ax = mu.pl.confounders(mdata)
    bars = sorted(ax.patches, key=lambda bar: bar.get_y())
    assert_allclose([bar.get_width() for bar in bars], table["effect"].dropna())
    assert_allclose(ax.collections[0].get_offsets()[:, 0], table["group_effect"].dropna())
    assert ax.get_yticklabels()[0].get_text() == "plate"
    assert ax.get_legend().get_texts()[0].get_text() == "technical: strong"
    plt.close("all")


def test_a_patient_with_two_samples_counts_once():
    mdata = cohort(patient=np.arange(N) // 2, purity=np.arange(N) // 2 % 7 / 10)
    assert assess(mdata).loc["purity", "n_patients"] == N / 2


@pytest.mark.parametrize("name", ["study", "BatchID", "SeqBatch", "seq_run", "TMT_plex", "grp"])
def test_a_column_that_equals_the_groups_is_found_whatever_its_name(name, caplog):
    mdata = cohort(**{name: SUBTYPE.astype(int) * 7}, os_days=SUBTYPE.astype(int))
    table = assess(mdata)
    assert table.index[table["strong"]].tolist() == [name]
    assert len(strong_confounders(mdata, "subtype")) == (name != "grp")
    assert ("all but equal the column" in caplog.text) == (name == "grp")
    assert name.replace("_", " ") in _quality.findings(Study(mdata, "subtype"))[0].evidence


def test_labels_that_the_user_compares_with_are_no_artefact():
    mdata = cohort(cms=SUBTYPE, plate=np.arange(N) % 3)
    mu.tl.confounders(mdata)
    assert _quality.findings(Study(mdata, "subtype"))[0].answer == "If “cms” is technical"
    finding = _quality.findings(Study(mdata, "subtype", compare_with=["cms"]))[0]
    assert (finding.answer, "cms" in finding.evidence) == ("No sign of it", False)


def test_no_sign_of_it_needs_a_batch_to_test():
    answers = []
    for mdata in (cohort(), cohort(plate=np.arange(N) % 3)):
        mu.tl.confounders(mdata)
        answers.append(_quality.findings(Study(mdata, "subtype"))[0].answer)
    assert answers == ["Cannot be ruled out", "No sign of it"]


def test_each_warning_names_the_cure_that_fits():
    purity = (SUBTYPE != "2") / 2 + np.arange(N) % 40 / 100
    mdata = cohort(purity=purity, rna_obs={"plate": (SUBTYPE == "2") * 1541})
    said = " ".join(strong_confounders(mdata, "subtype"))
    assert "regress_out='purity'" in said
    assert "batch={'rna': 'plate'}" in said


def test_a_corrected_column_is_technical_whatever_its_name():
    mdata = cohort(grp=np.where(SUBTYPE == "2", "x", "y"))
    mu.pp.normalize(mdata, batch="grp")
    assert assess(mdata).loc["grp", ["role", "corrected"]].tolist() == ["batch", True]
    assert "it was corrected for" in strong_confounders(mdata, "subtype")[0]


def test_a_factor_that_shapes_the_values_but_not_the_groups_is_named_until_corrected():
    purity = np.arange(N) % 40 / 50
    mdata = cohort(purity=purity, plate=np.arange(N) % 3)
    mdata["protein"].X += np.outer(purity - 0.4, [4, -4, 4, -4, 4]) / purity.std() / 4
    answers = []
    for regress_out in (None, "purity"):
        mu.pp.normalize(mdata, regress_out=regress_out)
        share = assess(mdata).loc["purity", "variance"]
        assert share == pytest.approx(0 if regress_out else 0.5, abs=0.06)
        answers.append(_quality.findings(Study(mdata, "subtype"))[0].answer)
    assert answers == ["No, but purity shapes the data", "No sign of it"]
