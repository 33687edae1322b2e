"""Several tables, joined by patient."""

import logging

import mudata
import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy import sparse

import muomics_dl as mu
from muomics_dl import _data

RNA = "gene|P1|P2|P3\ng1|1.5|2|3\ng2|4|5|6\n"
PROTEIN = ",AKT,MEK\nP3,0.5,1\nP4,2,3\nP1,4,5\n"
BARCODES = (
    "gene|TCGA-A3-0001-01A-01T-0860-13|TCGA-A3-0001-01A-02T-1324-13|TCGA-A3-0001-11A-01T-0860-13"
    "|TCGA-B0-0002-06A-01T-0860-13|TCGA-B0-0002-01A-01T-0860-13|TCGA-B0-0003-06A-01T-0860-13\n"
)


def values(mdata, mod, feature):
    return mdata[mod].to_df()[feature].to_dict()


def test_folder(write, tmp_path):
    write("rna.tsv", RNA)
    write("protein.v2.CSV", PROTEIN)
    write("clinical.tsv", "patient|age\nP4|40\nP1|10\nP9|90\n")
    write("extra/other.tsv", RNA)
    write("about.txt", "These came from the lab in 2020.\nAsk Kim, or see page 3.\nThanks.\n")
    for stray in ("README", ".DS_Store", "~$rna.xlsx", ".~lock.rna.tsv#", "fig.png", "model.pt"):
        write(stray, b"\xff\x00\x01")
    mdata = mu.io.read_cohort(tmp_path)
    assert list(mdata.mod) == ["protein.v2", "rna"]
    assert values(mdata, "rna", "g1") == {"P1": 1.5, "P2": 2, "P3": 3}
    assert values(mdata, "protein.v2", "AKT") == {"P3": 0.5, "P4": 2, "P1": 4}
    assert mdata.n_obs == 4
    assert mdata.obs["age"].dropna().to_dict() == {"P1": 10, "P4": 40}


def test_outcomes_under_any_file_name_are_no_assay(write, tmp_path):
    write("rna.tsv", RNA)
    write("follow.tsv", "id|os_days|os_event\nP1|10|1\nP2|20|0\n")
    mdata = mu.io.read_cohort(tmp_path)
    assert list(mdata.mod) == ["rna"]
    assert mdata.obs["os_days"]["P2"] == 20


def test_bad_sources(write, tmp_path):
    with pytest.raises(FileNotFoundError, match="nowhere"):
        mu.io.read_cohort(tmp_path / "nowhere")
    with pytest.raises(ValueError, match="no table of measurements"):
        mu.io.read_cohort(tmp_path)
    with pytest.raises(ValueError, match="'a/b' cannot name a modality"):
        mu.io.read_cohort({"a/b": write("rna.tsv", RNA)})
    write("rna.csv", RNA)
    with pytest.raises(ValueError, match="both be the modality 'rna'"):
        mu.io.read_cohort(tmp_path)


def test_orientation_from_the_other_table(write):
    mdata = mu.io.read_cohort({"rna": write("a", RNA), "protein": write("b", PROTEIN)})
    assert (mdata["rna"].shape, mdata["protein"].shape) == ((3, 2), (3, 2))


def test_orientation_with_nothing_to_go_by(write):
    rna = write("rna.tsv", RNA)
    for source in ({"rna": rna}, {"rna": rna, "cna": rna}):
        with pytest.raises(ValueError, match=r"rna.tsv.*patients_in="):
            mu.io.read_cohort(source)
    mdata = mu.io.read_cohort({"rna": rna, "cna": rna}, patients_in={"cna": "columns"})
    assert list(mdata["rna"].obs_names) == ["P1", "P2", "P3"]


@pytest.mark.parametrize("other", [RNA.replace("P", "Q"), PROTEIN.replace("P", "Q")])
@pytest.mark.parametrize("patients_in", [None, "columns"])
def test_tables_that_share_no_patient(write, other, patients_in):
    tables = {"rna": write("rna.tsv", RNA), "cna": write("cna.tsv", other)}
    with pytest.raises(ValueError, match=r"cna.tsv|rna.tsv") as error:
        mu.io.read_cohort(tables, patients_in=patients_in)
    assert "no patient" in str(error.value)
    assert "'P1'" in str(error.value)


def test_a_patients_column_is_never_taken_for_ids_or_annotations(read):
    clinical = pd.DataFrame({"age": 50}, index=["P1", "P2", "P3"])
    with pytest.raises(ValueError, match="patient 'P2' holds text, such as 'failed'"):
        read("gene|P1|P2\ng1|1|failed\ng2|2|failed\n", clinical=clinical)
    with pytest.raises(ValueError, match="first column is that of patient 'P1'"):
        read("P1|P2|P3\n10|1|2\n20|2|3\n", clinical=clinical)


def test_barcode_spellings_are_one_patient(write):
    names = ["TCGA-A3-3307-01A-01T-0860-13", "tcga-a3-3307", "TCGA.A3.3307.01"]
    mdata = mu.io.read_cohort(
        {f"m{i}": write(f"{i}.tsv", f"gene|{name}\ng1|1\ng2|2\n") for i, name in enumerate(names)}
    )
    assert list(mdata.obs_names) == ["TCGA-A3-3307"]
    assert mdata["m0"].obs.iloc[0].to_dict() == {"site": "A3", "plate": "0860"}


def test_names_that_r_changed(write):
    mdata = mu.io.read_cohort(
        {"rna": write("rna.tsv", "gene|X007|pt.2\ng1|1|2\n")},
        clinical=write("clinical.tsv", "id|age\n007|70\nPT-2|20\n"),
    )
    assert mdata.obs["age"].to_dict() == {"007": 70, "PT-2": 20}


def test_zeros_that_a_spreadsheet_dropped(obs_of):
    with pytest.raises(ValueError, match="only in leading zeros, such as '007'"):
        obs_of("id|age\n7|70\n100|20\n", patients=["007", "100"])


@pytest.mark.parametrize(
    ("samples", "expected"),
    [
        ("primary", {"TCGA-A3-0001": 2, "TCGA-B0-0002": 20}),
        ("tumor", {"TCGA-A3-0001": 2, "TCGA-B0-0002": 20, "TCGA-B0-0003": 70}),
        ("normal", {"TCGA-A3-0001": 100}),
        ("metastasis", {"TCGA-B0-0002": 60, "TCGA-B0-0003": 70}),
    ],
)
def test_sample_types_are_never_mixed(read, samples, expected):
    adata = read(BARCODES + "g1|1.5|2.5|100|60|20|70\n", samples=samples)
    assert adata.to_df()["g1"].to_dict() == expected


def test_aliquots_of_counts_are_summed_and_logged(read, caplog):
    caplog.set_level(logging.INFO, "muomics_dl")
    adata = read(BARCODES + "g1|10|25|100|60|20|70\n")
    assert adata.X.tolist() == [[35], [20]]
    assert adata.obs["plate"].tolist() == ["0860;1324", "0860"]
    for said in ("summed: 'TCGA-A3-0001'", "1 normal", "2 metastasis", "samples='tumor' keeps"):
        assert said in caplog.text


def test_all_samples(write):
    mdata = mu.io.read_cohort(
        {"rna": write("rna.tsv", BARCODES + "g1|10|25|100|60|20|70\n")},
        clinical=pd.DataFrame({"age": [61]}, index=["TCGA-A3-0001"]),
        samples="all",
    )
    assert values(mdata, "rna", "g1")["TCGA-A3-0001-11"] == 100
    assert mdata.obs["patient"].tolist() == [name[:12] for name in mdata.obs_names]
    assert mdata["rna"].obs["sample_type"].tolist()[:3] == ["primary", "normal", "metastasis"]
    assert mdata.obs["age"].dropna().to_dict() == {"TCGA-A3-0001-01": 61, "TCGA-A3-0001-11": 61}


def test_sample_sheet(write, tmp_path):
    write("rna.tsv", "gene|S1|S2|S3\ng1|10|20|30\n")
    write("samples.tsv", "sample|patient|tissue|rin\nS1|A|tumor|7\nS2|A|normal|8\nS3|B|tumor|9\n")
    write("clinical.tsv", "patient|age\nA|50\nB|60\n")
    mdata = mu.io.read_cohort(tmp_path)
    assert values(mdata, "rna", "g1") == {"A": 10, "B": 30}
    assert mdata.obs[["rin", "age"]].values.tolist() == [[7, 50], [9, 60]]
    assert mu.io.read_cohort(tmp_path, samples="normal").obs["rin"].to_dict() == {"A": 8}
    everything = mu.io.read_cohort(tmp_path, samples="all").obs
    assert everything[["rin", "age"]].values.tolist() == [[7, 50], [8, 50], [9, 60]]
    with pytest.raises(ValueError, match="No sample in 'rna'"):
        mu.io.read_cohort(tmp_path, samples="metastasis")


def test_a_paired_design_is_not_merged(write, tmp_path):
    write("rna.tsv", "gene|S1|S2\ng1|10|20\n")
    write("samples.tsv", "sample|patient|condition\nS1|A|before\nS2|A|after\n")
    with pytest.raises(ValueError, match=r"both belong to patient 'A'.*samples='all'"):
        mu.io.read_cohort(tmp_path)


FRAME = pd.DataFrame({"g1": [1, 0, 3], "g2": [0, 5, 6]}, index=["P1", "P2", "P3"])


@pytest.mark.parametrize(
    "table",
    [
        FRAME,
        FRAME.T,
        FRAME.astype("Int64"),
        FRAME.astype(str),
        FRAME.rename_axis("who").reset_index(),
        FRAME.T.assign(Chr=["1", "X"]),
        AnnData(sparse.csr_matrix(FRAME.to_numpy()), FRAME[[]], FRAME.T[[]]),
    ],
)
def test_objects(table):
    clinical = pd.DataFrame({"age": 50}, index=FRAME.index)
    adata = mu.io.read_cohort({"rna": table}, clinical=clinical)["rna"]
    assert adata.X.dtype == np.float32
    assert adata.to_df().to_dict() == FRAME.to_dict()


def test_text_in_a_data_frame():
    with pytest.raises(ValueError, match="'rna', row 'P2', column 'g1': 'low'"):
        mu.io.read_cohort({"rna": FRAME.assign(g1=[1, "low", 3])}, patients_in="rows")


def test_h5ad_and_parquet(tmp_path):
    adata = AnnData(FRAME.astype(float), obs=pd.DataFrame({"OS_MONTHS": 12.0}, FRAME.index))
    adata.uns["kind"] = "counts"
    adata.write_h5ad(tmp_path / "rna.h5ad")
    FRAME.T.add_prefix("c", axis=0).to_parquet(tmp_path / "cna.parquet")
    mdata = mu.io.read_cohort(tmp_path / "rna.h5ad")
    assert (mdata["rna"].uns["kind"], mdata.obs["os_days"]["P1"]) == ("counts", 365.25)
    assert values(mu.io.read_cohort(tmp_path), "cna", "cg2") == FRAME["g2"].to_dict()


def test_h5mu_comes_back_as_saved(mdata, tmp_path, snapshot):
    mdata.uns["note"] = "kept"
    mu.io.write_h5mu(mdata, tmp_path / "cohort.h5mu")
    assert snapshot(mu.io.read_cohort(tmp_path / "cohort.h5mu")) == snapshot(mdata)


def test_h5mu_of_aliquots_is_joined(tmp_path):
    mods = {
        mod: AnnData(pd.DataFrame({mod: [1.5]}, [f"TCGA-A3-0001-01A-01{mod}-0860-13"]))
        for mod in "RD"
    }
    with _data.mudata_options():
        mu.io.write_h5mu(mudata.MuData(mods), tmp_path / "cohort.h5mu")
    assert list(mu.io.read_cohort(tmp_path / "cohort.h5mu").obs_names) == ["TCGA-A3-0001"]


def test_what_is_read_can_be_saved(write, round_trip):
    mdata = mu.io.read_cohort(
        {"rna": write("rna.tsv", "gene|a/b|P1|P2\ng/1|x|1|2\ng2||3|4\n"), "cna": FRAME},
        clinical=write("clinical.tsv", "id|ER/PR|blank|x|x|_index\nP1|pos||a|1|b\nP2|||c\0|2|d\n"),
    )
    assert list(mdata.obs) == ["ER_PR", "blank", "x", "x.1", "column_6"]
    saved = round_trip(mdata)
    assert saved.obs["ER_PR"].dropna().to_dict() == {"P1": "pos"}
    assert saved.obs["x"].dropna().tolist() == ["a", "c"]
    assert saved.obs["x.1"].dropna().tolist() == [1, 2]
    assert saved.obs["blank"].isna().all()
    assert saved["rna"].var["a_b"].isna().tolist() == [False, True]


def test_overview(write):
    mdata = mu.io.read_cohort({"rna": write("a", RNA), "$protein": write("b", PROTEIN)})
    assert mu.get.overview(mdata).loc["P4"].to_dict() == {"$protein": True, "rna": False}
    patterns = mu.get.overview(mdata, table="patterns").values.tolist()
    assert patterns == [[True, True, 2], [False, True, 1], [True, False, 1]]

    ax = mu.pl.overview(mdata)
    spans = [
        [tuple(path.get_extents().intervalx) for path in bars.get_paths()]
        for bars in ax.collections[1::2]
    ]
    assert spans == [[(0, 2), (3, 4)], [(0, 2), (2, 3)]]
    assert [label.get_text() for label in ax.get_yticklabels()] == [r"\$protein", "rna"]
    assert ax.get_title(loc="left") == "4 patients, 2 with every assay"
