"""pp.qc finds what was planted, and nothing else."""

import lzma
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from mudata import MuData

import muomics_dl as mu
from muomics_dl import _data
from muomics_dl._normalize.cohort import normalize_for
from muomics_dl._normalize.quality import likeness
from muomics_dl._normalize.quality.geometry import Samples
from muomics_dl._normalize.screening import near_copies
from muomics_dl._report import _quality
from muomics_dl._report._study import Study

N = 100
NAMES = pd.Index([f"p{i:03d}" for i in range(N)])


def assays(seed=0):
    """Three assays that share 20 traits of each patient."""
    rng = np.random.default_rng(seed)
    traits = rng.normal(size=(N, 20))
    logs = {
        mod: traits @ rng.normal(0, 0.2, (20, p)) + rng.normal(0, 0.6, (N, p))
        for mod, p in {"rna": 300, "protein": 80, "mirna": 120}.items()
    }
    counts = rng.poisson(2 ** (logs["rna"] + rng.normal(6, 2, 300)))
    return logs | {"rna": counts.astype(float)}


def checked(values, genes=(), **columns):
    mods = {
        mod: AnnData(pd.DataFrame(x, NAMES).add_prefix(mod).iloc[::-1]) for mod, x in values.items()
    }
    if genes:
        mods["rna"].var_names = [*genes, *mods["rna"].var_names[len(genes) :]]
    with _data.mudata_options():
        mdata = MuData(mods)
    for name, column in columns.items():
        mdata.obs[name] = pd.Series(column, NAMES)
    mu.pp.qc(mdata)
    return mdata


def flags(mdata):
    table = mu.get.qc(mdata, table="flags")
    return {(int(x.patient[1:]), x.modality, x.flag) for x in table.itertuples()}


def used(mdata, mod):
    inputs = normalize_for(mdata, None, None)[1]
    return inputs.patients[inputs.modalities[mod].rows]


@pytest.fixture(scope="module")
def spoiled():
    values, rng = assays(), np.random.default_rng(1)
    values["rna"][0] = 0
    values["rna"][1] = rng.binomial(values["rna"][1].astype(int), 0.005)
    values["protein"][2] = 0
    values["protein"][3] = rng.normal(0, 4, 80)
    values["mirna"][4] = np.nan  # no sample, and so no failure
    values["mirna"][[5, 6]] = values["mirna"][[6, 5]]
    for mod in values:
        values[mod][8] = values[mod][7] * rng.normal(1, 0.05, values[mod].shape[1])
    return checked(values, subtype=np.arange(N) % 2)


@pytest.mark.parametrize("seed", range(3))
def test_a_sound_cohort_has_no_flag(seed):
    assert flags(checked(assays(seed), sex=np.resize(["F", "M"], N))) == set()


def test_each_fault_gets_its_flag(spoiled):
    assert flags(spoiled) == {
        *((row, "rna", "failed") for row in (0, 1)),
        (2, "protein", "failed"),
        (3, "protein", "outlier"),
        *((row, "mirna", "mismatch") for row in (5, 6)),
        *((row, mod, "duplicate") for row in (7, 8) for mod in spoiled.mod),
    }
    others = mu.get.qc(spoiled, table="flags").groupby("patient")["other_patient"].first()
    assert others[NAMES[5:9]].tolist() == ["p006", "p005", "p008", "p007"]
    assert near_copies(spoiled).to_dict() == {"p008": "p007"}


def test_measures_follow_their_definitions(spoiled):
    table = mu.get.qc(spoiled).query("modality == 'rna'").set_index("patient")
    counts = spoiled["rna"].to_df().loc[table.index]
    np.testing.assert_allclose(table["depth"], counts.sum(axis=1), rtol=1e-6)
    selected = counts.loc[:, spoiled["rna"].var["selected"]]
    np.testing.assert_allclose(table["detection"], (selected > 0).mean(axis=1))
    assert table.loc["p001", "level"] < -5
    assert table["likeness"].median() == pytest.approx(1, abs=1e-3)


def test_bad_samples_and_copies_reach_no_network_and_no_test(spoiled):
    mdata = spoiled.copy()
    assert NAMES.difference(used(mdata, "rna")).tolist() == ["p000", "p001"]
    assert NAMES.difference(used(mdata, "protein")).tolist() == ["p002", "p003"]
    mu.tl.differential(mdata, "protein")
    row = mu.get.differential(mdata, "protein", table="groups").iloc[0]
    assert (row["n_without_quality"], row["n_group"] + row["n_reference"]) == (2, N - 3)


def test_a_patient_whom_the_user_keeps_stays_through_later_checks(spoiled):
    mdata = spoiled.copy()
    mu.pp.qc(mdata, keep=["p003", "p008"])
    assert NAMES.difference(used(mdata, "protein")).tolist() == ["p002"]
    assert near_copies(mdata).empty
    assert (3, "protein", "outlier") in flags(mdata)


@pytest.mark.parametrize("round_trip", ["h5mu"], indirect=True)
def test_flags_survive_saving_and_subsets_but_not_new_values(spoiled, round_trip):
    saved = round_trip(spoiled.copy())
    pd.testing.assert_frame_equal(mu.get.qc(saved), mu.get.qc(spoiled))
    part = saved[saved.obs_names != "p007"].copy()
    assert near_copies(part).empty
    assert (3, "protein", "outlier") in flags(part)
    saved["protein"].X = assays()["protein"]
    for step in (lambda _: None, mu.pp.normalize):
        step(saved)
        with pytest.raises(mu.StaleResultError):
            mu.get.qc(saved)


@pytest.mark.parametrize(("size", "spread", "n_outliers"), [(5, 0.5, 0), (6, 4, 0), (3, 0.5, 3)])
def test_five_patients_who_are_alike_are_a_subtype(size, spread, n_outliers):
    values, rng = assays(), np.random.default_rng(2)
    values["mirna"][:size] += rng.choice([-5, 5], 120)
    values["mirna"][:size] += rng.normal(0, spread, (size, 120))
    assert len(flags(checked({"mirna": values["mirna"]}))) == n_outliers


def test_a_cohort_measured_twice_counts_once():
    values = assays()["mirna"]
    values[50:] = values[:50] + np.random.default_rng(0).normal(0, 0.2, (50, 120))
    assert near_copies(checked({"mirna": values})).to_dict() == dict(
        zip(NAMES[50:], NAMES[:50], strict=True)
    )


def test_one_file_given_twice_does_not_make_two_patients_one():
    values = assays()
    values["rna"][1] = values["rna"][0]
    mdata = checked(values)
    assert {(0, "rna", "duplicate"), (1, "rna", "duplicate")} <= flags(mdata)
    assert near_copies(mdata).empty


def test_close_pairs_along_a_line_are_no_duplicates():
    rng = np.random.default_rng(0)
    line = np.outer(rng.normal(size=N), rng.normal(size=60)) + rng.normal(0, 0.003, (N, 60))
    assert near_copies(checked({"protein": line})).empty


def test_a_run_of_shifted_names_is_traced():
    values = assays()
    values["protein"][10:16] = np.roll(values["protein"][10:16], 1, axis=0)
    table = mu.get.qc(checked(values), table="flags")
    assert set(table["modality"]) == {"protein"}
    assert table["patient"].tolist() == NAMES[10:16].tolist()
    assert table["other_patient"].tolist() == np.roll(NAMES[10:16], 1).tolist()


def test_assays_that_share_nothing_are_not_checked_for_swaps():
    mdata = checked({"rna": assays(0)["rna"], "protein": assays(1)["protein"]})
    assert flags(mdata) == set()
    assert not mu.get.qc(mdata, table="modalities")["checked_swaps"].any()


@pytest.mark.parametrize(
    ("genes", "n_men"), [(["XIST|7503", "RPS4Y1"], 50), (["XIST", "RPS4Y1"], 0), (["a", "b"], 50)]
)
def test_a_recorded_sex_that_the_values_contradict(genes, n_men):
    values, rng = assays(), np.random.default_rng(0)
    recorded = np.arange(N) >= N - n_men
    is_male = recorded ^ (np.arange(N) == 3)
    values["rna"][:, :2] = rng.poisson(np.where(is_male[:, None], [1, 900], [900, 1]))
    values["rna"][[4, 99], :2] = 0  # tumours that lost XIST or Y
    mdata = checked(values, genes, Sex=np.where(recorded, "Male", "FEMALE"))
    assert flags(mdata) == {(3, "rna", "sex")}
    mdata.obs.loc["p003", "Sex"] = "male"
    assert flags(mdata) == set()


def test_outliers_and_copies_are_found_among_thousands():
    points = np.random.default_rng(0).standard_normal((4000, 1200), np.float32)
    points[:40:2] = points[1:40:2] + 0.15 * points[100:120]
    points[50] *= 3
    points[60:65] += 4
    samples = Samples(points)
    neighbours, distances = samples.nearest(likeness.N_NEIGHBOURS)
    assert np.flatnonzero(likeness.outliers(samples, distances)[1]).tolist() == [50]
    assert np.unique(likeness.copies(samples, neighbours, distances)).tolist() == list(range(40))


def test_the_plot_and_the_report_show_the_flags(spoiled):
    ax = mu.pl.qc(spoiled, measure="detection")
    assert sum(len(dots.get_offsets()) for dots in ax.collections) == 3 * N - 1
    legend = [text.get_text() for text in ax.get_legend().get_texts()]
    assert legend == ["failed (3)", "outlier (1)", "duplicate (6)", "mismatch (2)"]
    assert len(mu.pl.qc(spoiled).axes) == 4
    plt.close("all")
    study = Study(spoiled, "subtype")
    finding = _quality.findings(study)[-1]
    assert finding.answer == "8 patients flagged"
    assert finding.evidence.endswith(
        "4 samples shaped no group and 1 repeated patient did not count as evidence."
    )
    assert list(_quality.quality(study))[1].frame["Failed"].tolist() == ["0", "1", "2"]


def test_a_cohort_that_an_earlier_release_normalised_can_be_checked(tmp_path):
    frozen = Path(__file__).parents[1] / "frozen" / "format_1" / "cohort.h5mu.xz"
    (tmp_path / "old.h5mu").write_bytes(lzma.decompress(frozen.read_bytes()))
    mdata = mu.io.read_cohort(tmp_path / "old.h5mu")
    mu.pp.qc(mdata)
    assert len(mu.get.qc(mdata)) == sum(adata.n_obs for adata in mdata.mod.values())


def test_a_few_samples_beside_a_tight_study_are_no_duplicates():
    values = assays()["mirna"]
    values[:50] = 6 + values[:50] / 5
    values[:3] += np.random.default_rng(0).normal(0, 0.9, 120)
    assert near_copies(checked({"mirna": values})).empty
