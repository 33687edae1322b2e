"""get.reading, cohort.toml, and the roles of a folder's files."""

import re
import tomllib

import numpy as np
import pandas as pd
import pytest

import muomics_dl as mu
from muomics_dl.io._cohort_file import run_settings, write_draft

IDS = [f"P{i:02}" for i in range(1, 13)]
RNA = pd.DataFrame(np.arange(180).reshape(15, 12) + 0.5, [f"G{i}" for i in range(15)], IDS)


def by_patient(**columns):
    return pd.DataFrame(columns, pd.Index(IDS, name="patient")).to_csv()


@pytest.fixture
def folder(write, tmp_path):
    write("rna.csv", RNA.to_csv())
    write("clinical.csv", by_patient(os_days=range(100, 112), os_event=1))
    return tmp_path


def test_a_draft_leads_to_the_same_cohort(folder, write, snapshot):
    write("protein.csv", RNA.T[::-1].add_prefix("Ab").to_csv())
    write("lipids.tsv", RNA.assign(gc_pct=0.4).add_prefix("L", axis=0).to_csv(sep=";"))
    write("samples.csv", by_patient(tissue=["Tumour"] * 10 + ["NAT"] * 2, PFS_MONTHS=2, PFS=0))
    write('notes "1".pdf', b"%PDF")
    write("old/rna.csv", RNA.to_csv())
    first = mu.io.read_cohort(folder)
    assert (first.n_obs, list(first.mod)) == (10, ["lipids", "protein", "rna"])
    text = write_draft(folder, first).read_text()
    assert tomllib.loads(text)["files"]["protein.csv"]["patients_in"] == "rows"
    second = mu.io.read_cohort(folder)
    del first.uns["reading"], second.uns["reading"]
    assert snapshot(second) == snapshot(first)

    with pytest.raises(FileExistsError):
        write_draft(folder, first)
    write("cohort.toml", text.replace('"primary"\n', '"normal"\n', 1) + "[run]\nk = 4\nodd = 1\n")
    assert list(mu.io.read_cohort(folder).obs_names) == IDS[10:]
    assert mu.io.read_cohort(folder, samples="all").n_obs == 12
    assert run_settings(folder) == {"k": 4, "odd": 1}
    assert run_settings(folder / "rna.csv") == {}


@pytest.mark.parametrize("round_trip", ["h5mu"], indirect=True)
def test_every_file_is_accounted_for_and_no_patient_is_named(folder, write, round_trip):
    for name in ("README.md", "counts.rds", "plot.png", "more/x.csv", "about.txt"):
        write(name, "Some words\n")
    write("samples.csv", by_patient(sample_type=["Tumor"] * 11 + ["Normal"]))
    mdata = mu.io.read_cohort(folder)
    decisions = mu.get.reading(mdata)
    assert list(decisions) == ["source", "decision", "evidence", "option"]
    assert set(decisions["source"]) == {"the cohort", *(path.name for path in folder.iterdir())}
    assert "left out 1 normal sample" in decisions["decision"].tolist()
    assert not re.search(r"P\d\d", decisions.to_csv())
    pd.testing.assert_frame_equal(mu.get.reading(round_trip(mdata)), decisions)

    mu.io.add_clinical(mdata, pd.DataFrame({"gender": "f"}, IDS))
    assert mu.get.reading(mdata)["decision"].iloc[-1] == "sex is from 'gender'"
    assert len(mu.get.reading(mdata)) > len(decisions)


def test_a_cohort_from_elsewhere_has_no_decisions(mdata):
    assert mu.get.reading(mdata).empty


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ("sample = 'all'", "setting sample is not known"),
        ("samples = 'some'", "samples='some' is not known"),
        ("samples = ", "not valid TOML"),
        ("files.'rna.csv'.role = 'data'", r'files."rna.csv".role=.data. is not known'),
        ("files.'rna.csv'.id_column = 3", "must be text"),
        ("files.'rna.csv'.id_column = 'gene'", "id_column='gene' is not known"),
        ("files.'rna.csv'.not_patients = ['x']", "has no 'x'"),
        ("files.'rna.csv'.name = 'a/b'", "cannot name a modality"),
        ("files.'rma.csv'.role = 'assay'", "describe 'rma.csv'"),
        ("files.'clinical.csv'.os = { time = 'fu' }", "No clinical column 'fu'"),
        ("files.'clinical.csv'.os = 'os_days'", "must be a table"),
        ("sample_types.x = 'benign'", "'benign' is not known"),
        ("[run]\nfiles.'rna.csv'.role = 'assay'", r"before \[run\]"),
    ],
)
def test_bad_settings(folder, write, toml, message):
    write("cohort.toml", toml)
    with pytest.raises(ValueError, match=message):
        mu.io.read_cohort(folder)


@pytest.mark.parametrize(
    "name",
    [
        "rna2.fpkm",
        "rsem.gene.counts.matrix",
        "x.tpm",
        "rna_survival_cohort.csv",
        "HiSeqV2",
        "b.csv",
    ],
)
def test_an_assay_under_any_name(folder, write, name):
    write(name, RNA.add_prefix("x", axis=0).to_csv())
    assert len(mu.io.read_cohort(folder).mod) == 2


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("outcomes.csv", {"a": 1, "b": 2}),
        ("table_s2.csv", {"pfs_days": 5, "pfs_event": 1}),
        ("table_s2.csv", {"DFS.time": 5000, "x": 1}),
        ("extra.csv", {"relapse": 1, "months_to_relapse": 4}),
        ("trial.csv", {"best_response": 2, "dose": 4}),
        ("cohort.txt", {"age": 50, "psa": 4.5}),
        ("rna_metadata.csv", {"batch": 1, "rin": 7.5}),
        ("centres.csv", {"centre": "Leeds"}),
    ],
)
def test_a_clinical_table_under_any_name(folder, write, name, columns):
    write(name, by_patient(**columns))
    mdata = mu.io.read_cohort(folder)
    assert list(mdata.mod) == ["rna"]
    assert set(columns) <= set(mdata.obs)


def test_a_few_numbers_of_no_known_name_need_a_role(folder, write, settle):
    write("ttp.csv", by_patient(ttp=range(12), prog=1))
    assert "ttp" in settle(folder, "may hold outcomes").obs
    write("cohort.toml", "files.'ttp.csv' = { role = 'assay', name = 'small' }")
    assert list(mu.io.read_cohort(folder).mod) == ["rna", "small"]


def test_a_small_panel_and_a_list_of_genes_need_no_role(folder, write):
    write("six.csv", RNA[:6].add_prefix("IL", axis=0).to_csv())
    write("ihc.csv", by_patient(ER=1, HER2=2))
    write("probes.csv", "gene,symbol,chr\nG1,A,1\nG2,B,2\n")
    assert list(mu.io.read_cohort(folder).mod) == ["ihc", "rna", "six"]


def test_a_matrix_with_a_clinical_name_needs_a_role(write, tmp_path, settle):
    big = pd.DataFrame(1.5, range(40), range(40)).add_prefix("G", axis=0).add_prefix("P")
    write("rna.csv", big.to_csv())
    write("survival_cohort.csv", big.add_prefix("x", axis=0).to_csv())
    assert list(settle(tmp_path, "nothing but numbers").mod) == ["rna", "survival_cohort"]


def test_outcomes_and_ages_are_no_features(read):
    with pytest.raises(ValueError, match="'PFS_months' in it"):
        read("id|g1|PFS_months\nP1|1|2\nP2|3|4\n", patients_in="rows")
    adata = read("id|EFS|OSM|Age\nP1|1|2|61\nP2|3|4|72\n", patients_in="rows")
    assert (list(adata.var_names), adata.obs["Age"].tolist()) == (["EFS", "OSM"], [61, 72])


@pytest.mark.parametrize("text", ["id|new\nG1|1\nG2|2\n", "id|G1|G2\nnew|1|2\n"])
def test_features_orient_one_patient(write, text):
    path = write("patient_7.tsv", text)
    for features in (["G1", "G2", "G3"], {"rna": ["G1", "G2"]}):
        (adata,) = mu.io.read_cohort(path, features=features).mod.values()
        assert adata.to_df().to_dict("index") == {"new": {"G1": 1, "G2": 2}}
