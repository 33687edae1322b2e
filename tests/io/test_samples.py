"""Which columns are samples, what tissue each is, and which may be merged."""

import numpy as np
import pandas as pd
import pytest

import muomics_dl as mu


def cohort(names, sheet=None, **options):
    """Read one gene whose values count the samples, from 1.5 on. Return them by row."""
    rna = pd.DataFrame([np.arange(len(names)) + 1.5], ["g1"], names)
    clinical = sheet and pd.DataFrame(sheet)
    mdata = mu.io.read_cohort({"rna": rna}, clinical=clinical, patients_in="columns", **options)
    return mdata["rna"].to_df()["g1"].to_dict()


PAIR = {"sample": ["S1", "S2"], "patient": ["A", "A"]}


@pytest.mark.parametrize(
    "word",
    [
        *("Para-tumor", "Peritumoral", "tumor-free", "non-tumour", "Paracancerous", "N", "NAT"),
        *("Control", "Healthy", "adjacent normal lung", "Normal - tissue adjacent to primary"),
        *("Progression", "Recurrence", "Liver metastasis", "Metastatic Tumor", "", "Unknown"),
    ],
)
def test_other_tissue_stays_out_of_the_tumour(word):
    assert cohort(["S2", "S1"], PAIR | {"sample_type": ["Tumor", word]}) == {"A": 2.5}


@pytest.mark.parametrize("column", ["tissue", "TUMOR_TYPE", "group", "condition", "Tissue Type"])
def test_the_columns_that_give_types(column):
    sheet = {"id": ["S1", "S2", "S3"], column: ["Primary", "Normal", "Primary"]}
    assert list(cohort(["S1", "S2", "S3"], sheet)) == ["S1", "S3"]


@pytest.mark.parametrize(
    "column",
    [
        {"condition": ["control", "treated"]},
        {"group": ["Normal", "LumA"]},
        {"tissue": ["lung", "liver"]},
        {"sample_type": ["FFPE", "frozen"]},
        {"tumor_type": ["Adenocarcinoma", "Squamous"]},
        {"sample_type": ["cell line", "cell line"]},
    ],
)
def test_columns_that_give_no_types(column):
    assert len(cohort(["S1", "S2"], {"id": ["S1", "S2"]} | column)) == 2


@pytest.mark.parametrize("word", ["Abnormal", "tumor margin", "not tumor", "benign", "normal-like"])
def test_unknown_types_are_listed(word):
    sheet = PAIR | {"sample_type": ["Tumor", word]}
    with pytest.raises(ValueError, match=f"not known: '{word}'.*sample_types"):
        cohort(["S1", "S2"], sheet)
    assert cohort(["S1", "S2"], sheet, settings={"sample_types": {word: "other"}}) == {"A": 1.5}
    assert len(cohort(["S1", "S2"], sheet, samples="all")) == 2


def test_a_type_among_the_assays_own_columns(read):
    adata = read("id|sample_type|g1\nS1|Tumor|1\nS2|Normal|2\n", patients_in="rows")
    assert list(adata.obs_names) == ["S1"]


@pytest.mark.parametrize(
    ("samples", "expected"),
    [
        (["C1", "C2", "C3", "C1.N"], {"C1": 1.5, "C2": 2.5, "C3": 3.5}),
        (["C1_T", "C1_NAT", "C2_T"], {"C1": 1.5, "C2": 3.5}),
        (["P1N", "P1T", "P2T", "P3N"], {"P1": 2.5, "P2": 3.5}),
        (["HCC_1", "HCC_2", "HCC_3", "Normal_1"], {"HCC_1": 1.5, "HCC_2": 2.5, "HCC_3": 3.5}),
        (["HS578T", "T47D", "MCF7", "MDA_N"], None),
        (["127N", "127C", "128N", "128C"], None),
        (["Control_1", "Control_2", "Drug_1", "Drug_2"], None),
    ],
)
def test_types_in_ids(samples, expected):
    assert cohort(samples) == (expected or dict(zip(samples, [1.5, 2.5, 3.5, 4.5], strict=True)))
    assert list(cohort(samples, settings={"types_in_ids": False})) == samples


def test_a_first_letter_may_be_a_tissue_or_a_site():
    names = ["N1", "T1", "T2"]
    with pytest.raises(ValueError, match=r"two sites.*types_in_ids = true"):
        cohort(names, {"id": names, "age": [61, 61, 72]})
    assert list(cohort(names, {"id": names, "age": [50, 61, 72]})) == names
    assert list(cohort(names, {"id": names[1:], "age": [61, 72]})) == names[1:]
    assert list(cohort(names, settings={"types_in_ids": True})) == names[1:]


def test_typed_ids_find_their_clinical_rows():
    rna = pd.DataFrame([[1.5, 2.5, 3.5]], ["g1"], ["P1_T", "P1_N", "P2_T"])
    for table in (pd.DataFrame({"age": 61}, rna.columns), pd.DataFrame({"age": 61}, ["P1", "P2"])):
        tables = {"rna": rna, "protein": rna[["P2_T"]].rename({"g1": "AKT"})}
        mdata = mu.io.read_cohort(tables, clinical=table)
        assert mdata.obs["age"].to_dict() == {"P2": 61, "P1": 61}
        mu.io.add_clinical(mdata, table.rename(columns={"age": "x"}))
        assert mdata.obs["x"].tolist() == [61, 61]
        everything = mu.io.read_cohort(tables, clinical=table, samples="all").obs
        assert everything["patient"].to_dict() == {"P1_T": "P1", "P1_N": "P1", "P2_T": "P2"}


def test_plus_is_not_minus():
    sheet = {"sample": ["A+", "A-"], "patient": ["A", "A"], "sample_type": ["tumor", "normal"]}
    assert cohort(["A+", "A-"], sheet) == {"A": 1.5}
    tables = {
        mod: pd.DataFrame(1.5, [mod], names)
        for mod, names in {"rna": ["A+", "B"], "cna": ["A-", "B"]}.items()
    }
    assert mu.io.read_cohort(tables).n_obs == 3


@pytest.mark.parametrize("other", ["01B-01D-0001-01", "01A-01W-0001-01"], ids=["vial", "analyte"])
def test_one_vial_and_analyte(other):
    samples = [f"TCGA-A3-0001-{other}", "TCGA-A3-0001-01A-01D-0002-01"]
    assert cohort(samples) == {"TCGA-A3-0001": 2.5}
    assert cohort(samples, settings={"replicates": "merge"}) == {"TCGA-A3-0001": 2}


def test_two_tumours_are_merged_only_if_nothing_sets_them_apart():
    sheet = PAIR | {"sample_type": ["tumor"] * 2, "lane": [1, 2]}
    assert cohort(["S1", "S2"], sheet) == {"A": 2}
    sheet |= {"grade": ["G1", "G3"]}
    with pytest.raises(ValueError, match=r"differ in 'grade'.*replicates = .first."):
        cohort(["S1", "S2"], sheet)
    assert cohort(["S2", "S1"], sheet, settings={"replicates": "first"}) == {"A": 2.5}


IDS = ["P1", "P2", "P3", "P4"]
LISTED = {"patient": IDS, "age": 50}


@pytest.mark.parametrize("sheet", [None, LISTED])
@pytest.mark.parametrize(
    "name", ["gc_pct", "N.Sequences", "# Peptides", "Score", "p-value", "baseMean", "Mol. weight"]
)
def test_statistics_are_no_patients(name, sheet):
    assert list(cohort([name, *IDS], sheet)) == IDS


@pytest.mark.parametrize("name", ["mappability", "Pool1", "P1_repeat", "log2FC"])
def test_a_column_unlike_the_patients_is_refused(name):
    with pytest.raises(ValueError, match=f"'{name}' among its patients.*not_patients"):
        cohort([*IDS, name], LISTED)
    for setting, count in (("not_patients", 4), ("patients", 5)):
        stated = {"files": {"rna": {setting: [name]}}}
        assert len(cohort([*IDS, name], LISTED, settings=stated)) == count


def test_a_word_among_numbered_ids_is_refused():
    with pytest.raises(ValueError, match="'mappability' among its patients"):
        cohort([*IDS, "mappability"])


def test_a_second_column_of_no_known_name():
    names = [f"P{i}{ending}" for i in range(7) for ending in ("", "_err")]
    with pytest.raises(ValueError, match=r'not_patients = \["P\*_err"\]'):
        cohort(names)
    assert list(cohort(names, settings={"files": {"rna": {"not_patients": "*_err"}}})) == names[::2]


def test_a_flag_for_tumours():
    assert list(cohort(["S1", "S2"], {"id": ["S1", "S2"], "is_tumor": [False, True]})) == ["S2"]


def test_patients_without_a_clinical_row_stay():
    assert len(cohort([*IDS, "P15", "GC7"], {"patient": [*IDS, "GC7"], "age": 50})) == 6
    assert len(cohort([*IDS, "P9b", "LDS-01", "LDS-02"], LISTED)) == 7
    assert len(cohort(["RKO", "HEL", "MW", "A549"])) == 4


@pytest.mark.parametrize(
    "header",
    [
        "P1|Detection Pval|P2|Detection Pval",
        "P1|P1.Detection.Pval|P2|P2.Detection.Pval",
        "P1.AVG_Signal|P1.p.value|P2.AVG_Signal|P2.p.value",
        "beta_P1|pval_P1|beta_P2|pval_P2",
    ],
)
def test_a_p_value_beside_each_sample(read, header):
    adata = read(f"probe|{header}\ng1|5|0.01|6|0.02\n")
    assert adata.to_df()["g1"].to_dict() == {"P1": 5, "P2": 6}


def test_two_measures_of_each_sample(write, tmp_path, settle):
    write("rna.tsv", "gene|P1_count|P1_TPM|P2_count|P2_TPM\nENSG00000000001|5|0.5|6|0.25\n")
    adata = settle(tmp_path, "several columns for each sample")["rna"]
    assert adata.to_df().iloc[:, 0].to_dict() == {"P1": 5, "P2": 6}


@pytest.mark.parametrize("ending", [".markdup.sorted.bam", "Aligned.sortedByCoord.out", ".CEL"])
def test_samples_named_for_their_files(ending):
    assert list(cohort([name + ending for name in IDS], LISTED)) == IDS


def test_genes_without_a_name_are_not_one_gene(read):
    adata = read("Hugo_Symbol|Entrez_Gene_Id|P1\nNA|7|1\nNA|8|2\nNA|NA|3\nNA|0|4\nAR|367|5\n")
    assert adata.to_df().loc["P1"].to_dict() == {"7": 1, "8": 2, "AR": 5}
    assert read("gene|P1\n1-Mar|1\n1-Mar|2\n").X.tolist() == [[1, 2]]


def test_positions_get_one_name(read):
    var = read("gene|Chr|Start|End|P1\ng1|chr2;chr2|5;20|9;30|1\ng2|chrX|1|2|3\n").var
    assert var[["chromosome", "start", "end"]].values.tolist() == [["2", 5, 30], ["X", 1, 2]]
