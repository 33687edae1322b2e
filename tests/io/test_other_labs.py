"""Mutations, proteomics, GEO, segments, long tables and files of one sample each."""

import gzip
import io

import numpy as np
import pandas as pd
import pytest

import muomics_dl as mu

NAN = np.nan
MAF = "Hugo_Symbol|Tumor_Sample_Barcode|Variant_Classification"


def assert_table(adata, patients, features, values):
    assert (list(adata.obs_names), list(adata.var_names)) == (patients, features)
    np.testing.assert_array_equal(adata.X, np.array(values, adata.X.dtype))


@pytest.mark.parametrize(
    ("gene", "rest", "counts"),
    [
        *(("AR", f"Missense_Mutation|{s}", 0) for s in ("Wildtype", "None", "UNCALLED", "LOH")),
        *(("AR", f"Missense_Mutation|{s}", 1) for s in ("SOMATIC", "", "Unknown")),
        *(("AR", f"{c}|", 1) for c in ("Splice_Region", "ITD", "Tandem_Dup", "nonsynonymous SNV")),
        *(("AR", f"{c}|", 0) for c in ("5'Flank", "synonymous_variant", "3_prime_UTR_variant")),
        ("AR", "stop_gained&intron_variant|", 1),
        ("TERT", "5'Flank|", 1),
    ],
)
def test_what_counts_as_a_mutation(write, gene, rest, counts):
    text = f"{MAF}|Mutation_Status\n{gene}|A|{rest}\n{gene}|B|Missense_Mutation|Somatic\n"
    assert mu.io.read_maf(write("m.maf", text)).X.tolist() == [[counts], [1]]


def test_a_class_can_be_stated(write):
    path = write("m.maf", f"{MAF}\nAR|A|Tier1\nAR|B|Missense_Mutation\n")
    with pytest.raises(ValueError, match=r'mutations."Tier1" = true'):
        mu.io.read_maf(path)
    stated = {"mutations": {"Tier1": True, "Missense_Mutation": False}}
    assert mu.io.read_maf(path, settings=stated).X.tolist() == [[1], [0]]


@pytest.mark.parametrize("round_trip", ["h5mu"], indirect=True)
def test_the_worst_class_is_kept(write, round_trip):
    lines = ["AR|A|Missense_Mutation", "AR|A|Nonsense_Mutation", "FLT3|B|ITD", "AR|B|Silent"]
    header = f"#Sequenced_Samples: A B C\n{MAF}\n"
    path = write("m.maf", "".join(f"{header}{line}\n" for line in lines))  # joined end to end
    for source in (path, mu.io.read_maf(path)):
        adata = round_trip(mu.io.read_cohort({"m": source}))["m"]
        assert_table(adata, ["A", "B", "C"], ["AR", "FLT3"], [[1, 0], [0, 1], [0, 0]])
        names = np.array(["", *adata.uns["variant_classes"]])[adata.layers["variant_class"]]
        assert names.tolist() == [["Nonsense_Mutation", ""], ["", "ITD"], ["", ""]]


def test_a_list_of_mutations_is_no_matrix(read):
    text = "sample|chr|start|end|gene|effect|DNA_VAF\nA|1|5|5|AR|Missense_Mutation|0.4\n"
    assert_table(read(text + "B|1|5|5|AR|Silent|0.1\n"), ["A", "B"], ["AR"], [[1], [0]])
    with pytest.raises(ValueError, match="list of mutations needs"):
        read("sample|gene|pos|vaf\nA|AR|5|0.4\nB|AR|9|0.2\n")
    with pytest.raises(ValueError, match="so it is a list of mutations"):
        read("Tumor|Hugo|Pos|Ref|Alt|Depth\nA|AR|5|C|T|40\n")


@pytest.fixture
def study(write, tmp_path):
    def add(name, datatype, text, alteration="CLINICAL", more=""):
        entries = f"genetic_alteration_type: {alteration}\ndatatype: {datatype}\nstable_id: {name}"
        write(
            f"{name}.meta",
            f"cancer_study_identifier: s\n{entries}\ndata_filename: {name}.txt\n{more}",
        )
        write(f"{name}.txt", text)

    rows = "".join(f"P{i}|S{i}|Primary\n" for i in range(1, 6))
    add(
        "samples",
        "SAMPLE_ATTRIBUTES",
        f"PATIENT_ID|SAMPLE_ID|TUMOR_TYPE\n{rows}P1|R1|Progression\nP5|T5|Primary\n",
    )
    calls = "".join(
        f"{call}|Missense_Mutation\n" for call in ("AR|S1", "MYC|R1", "VHL|S3", "AR|T5")
    )
    add("mutations", "MAF", f"{MAF}\n{calls}", "MUTATION_EXTENDED")
    add("panels", "GENE_PANEL_MATRIX", "SAMPLE_ID|mutations\nS1|WES\nS2|small\nS3|lost\nS4|lost\n")
    write("gene_panels/small.txt", "stable_id: small\ngene_list: AR|MYC\n")
    write("case_lists/any.txt", "stable_id: s_sequenced\ncase_list_ids: S1|S2|S3|S4|S5\n")
    write("data_other.txt", "a|b\n")
    return tmp_path


def test_a_study_with_panels(study, caplog):
    mdata = mu.io.read_cohort(study)
    adata = mdata["mutations"][["P1", "P2", "P3", "P4"]]
    expected = [[1, 0, 0], [0, 0, NAN], [NAN, NAN, 1], [NAN, NAN, 0]]
    assert_table(adata, ["P1", "P2", "P3", "P4"], ["AR", "MYC", "VHL"], expected)
    assert mdata.n_obs == 4
    assert "left out 1 patient: 'P5'" in caplog.text
    assert "data_other.txt: not read" in caplog.text
    first = mu.io.read_cbioportal(study, settings={"replicates": "first"})
    assert first["mutations"].to_df().loc["P5"].tolist() == [0, 0, 0]


def test_the_gdcs_workflows_are_not_mixed(write, tmp_path):
    sheet = "File ID|File Name|Data Type|Case ID|Sample ID|Sample Type\n"
    for i, (workflow, case) in enumerate([("ascat3", 1), ("absolute_liftover", 1), ("ascat3", 2)]):
        name = f"x{i}.{workflow}.gene_level_copy_number.v36.tsv"
        write(f"id{i}/{name}", f"gene_id|copy_number\ng1|{i + 2}\n")
        sheet += f"id{i}|{name}|Gene Level Copy Number|C{case}|S{case}|Primary Tumor\n"
    write("gdc_sample_sheet.tsv", sheet)
    write(
        "c/clinical.tsv", "case_submitter_id|vital_status|days_to_death\nC1|Dead|9\nC2|Alive|'--\n"
    )
    write("c/follow_up.tsv", "case_submitter_id|days_to_follow_up\nC1|2\nC2|5\nC2|70\n")
    mdata = mu.io.read_gdc(tmp_path)
    assert_table(mdata["cna"], ["C1", "C2"], ["g1"], [[2], [4]])
    assert mdata.obs["os_days"].tolist() == [9, 70]
    assert mu.io.read_gdc(tmp_path, settings={"workflow": "absolute"})["cna"].X.tolist() == [[3]]


PROTEINS = {
    "MaxQuant": (
        "Protein IDs|Peptide counts (all)|Gene names|Peptides A|Intensity|Intensity A|Intensity B"
        "|LFQ intensity A|LFQ intensity B|Reverse|Potential contaminant|id\n"
        "Q1|3;2|AR|3|9|9|9|123456789|0|||0\nREV__Q2|1||1|9|9|9|7|7|+||1\nQ3|1|KRT1|1|9|9|9|7|7||+|2\n"
    ),
    "TMT": (
        "Protein IDs|Gene names|Reporter intensity corrected 1|Reporter intensity corrected A"
        "|Reporter intensity corrected B|Reporter intensity count A\nQ1|AR|9|123456789|0|4\n"
    ),
    "FragPipe": (
        "Protein|Protein ID|Entry Name|Gene|Protein Length|A Spectral Count|A Intensity|B Intensity"
        "|A MaxLFQ Intensity|B MaxLFQ Intensity|A MaxLFQ Unique Intensity\n"
        "sp_Q1|Q1|X_HUMAN|AR|90|2|9|9|123456789|0.0|5\ncontam_sp_Q3|Q3|K_HUMAN|KRT1|9|2|9|9|7|7|7\n"
    ),
    "DIA-NN": (
        "Protein.Group|Protein.Names|Genes|N.Sequences|N.Proteotypic.Sequences|D:\\x\\A.d|/x/B.raw\n"
        "Q1|X_HUMAN|AR|5|4|123456789|\nCont_Q3|K_HUMAN|KRT1|5|4|7|7\n"
    ),
}


@pytest.mark.parametrize("text", PROTEINS.values(), ids=PROTEINS)
def test_protein_tables(read, text):
    last = text.splitlines()[1].replace("Q1", "Q4").replace("123456789|0.0", "0|500")
    text += last.replace("123456789|0", "0|500").replace("123456789|", "|500") + "\n"
    frame = pd.read_csv(io.StringIO(text), sep="|")
    for adata in (read(text, patients_in=None), mu.io.read_cohort({"p": frame})["p"]):
        assert_table(adata, ["A", "B"], ["Q1", "Q4"], [[123456789, NAN], [NAN, 500]])
        assert (adata.uns["kind"], adata.var["gene_name"]["Q1"]) == ("intensities", "AR")


def series(table):
    return (
        '!Series_title|"A toy"\n!Series_type|"Methylation profiling by array"\n\n'
        '!Sample_title|"t1"|"t2"|"n1"\n!Sample_geo_accession|"GSM1"|"GSM2"|"GSM3"\n'
        '!Sample_characteristics_ch1|"tissue: tumor"|"tissue: tumor"|"tissue: normal"\n'
        '!Sample_characteristics_ch1|"age: 51"|"Sex: F"|"age: 73"\n'
        '!Sample_characteristics_ch1|"Sex: M"|""|""\n'
        '!Sample_data_processing|"scaled\r"|"scaled\r"|"scaled\r"\n'
        f'!series_matrix_table_begin\n"ID_REF"|"GSM1"|"GSM2"|"GSM3"\n{table}'
        "!series_matrix_table_end\n"
    )


def test_geo(write, tmp_path):
    text = series('"cg1"|0.5|null|0.25\n"cg2"|1|0|0\n').replace("|", "\t")
    path = write("GSE1_series_matrix.txt.gz", gzip.compress(text.encode()))
    for mdata in (mu.io.read_geo(path), mu.io.read_cohort(path), mu.io.read_cohort(tmp_path)):
        (adata,) = mdata.mod.values()
        assert_table(adata, ["GSM1", "GSM2"], ["cg1", "cg2"], [[0.5, 1], [NAN, 0]])
        assert mdata.obs["sex"].tolist() == ["male", "female"]
        np.testing.assert_array_equal(mdata.obs["age"], [51, NAN])
    assert mu.io.read_geo(path, samples="all")["methylation"].n_obs == 3
    with pytest.raises(ValueError, match="not a GEO series matrix"):
        mu.io.read_geo(write("rna.tsv", "gene|P1\ng1|1\n"))
    with pytest.raises(ValueError, match="truncated"):
        mu.io.read_geo(write("cut.txt", text.partition('"cg2"')[0]))


def test_a_sequencing_series_describes_the_counts(write, tmp_path):
    write("GSE1_series_matrix.txt", series(""))
    write("counts.tsv", "gene|t1|t2|n1\ng1|1|2|3\n")
    assert mu.io.read_cohort(tmp_path).obs["sex"].to_dict() == {"t1": "male", "t2": "female"}


def test_segments(write):
    path = write(
        "cna.seg",
        "Sample|Chromosome|Start|End|Num_Probes|Segment_Mean\n"
        "A|chr10|1|100|5|1\nA|chr2|1|25|5|2\nA|chr2|51|125|5|-1\nB|2|101|200|5|0.5\n"
        "B|23|200000001|200000100|5|3\nB|2|1|100|5|NA\nTotal||5|9|5|1\n",
    )
    adata = mu.io.read_segments(path, bin_size=100)
    bins = ["2:1-100", "2:101-200", "10:1-100", "X:200000001-200000100"]
    assert_table(adata, ["A", "B"], bins, [[0, -1, 1, NAN], [NAN, 0.5, NAN, 3]])
    assert adata.var.loc[bins[-1]].tolist() == ["X", 200000001, 200000100]
    assert (adata.uns["kind"], adata.uns["copy_number_scale"]) == ("copy_number", "log2 ratio")
    assert mu.io.read_cohort(path)["cna"].n_vars == 3
    with pytest.raises(ValueError, match="start that is not after its end"):
        mu.io.read_segments(write("bad.seg", "ID|chrom|loc.start|loc.end|seg.mean\nA|1|9|5|1\n"))
    with pytest.raises(ValueError, match="not a list of segments"):
        mu.io.read_segments(write("rna.tsv", "gene|P1\ng1|1\n"))


def test_segments_join_by_their_patients(write, tmp_path):
    header = "Patient_ID|Tumor_Sample_Barcode|Chromosome|Start_Position|End_Position|CopyNumber\n"
    write("cna.txt", header + "P1|s7|1|1|900|2\nP2|s8|1|1|700|3\n")
    write("rna.tsv", "gene|P1|P2\ng1|1|2\n")
    adata = mu.io.read_cohort(tmp_path)["cna"]
    assert_table(adata, ["P1", "P2"], ["1:1-1000000"], [[2], [3]])
    assert adata.uns["copy_number_scale"] == "copies"


def test_gistics_peaks_are_read_once(read):
    text = "Unique Name|q values|TCGA-A3-0001\nDeletion Peak 1|0.1|2\n"
    text += "Deletion Peak 1 - CN values|0.1|-1.5\n"
    assert_table(read(text), ["TCGA-A3-0001"], ["Deletion Peak 1"], [[-1.5]])


def test_long_tables(read):
    text = "sample,gene,value\nA,g1,1.5\nB,g1,2\nB,g2,3\nTotal,,6.5\n"
    frame = pd.read_csv(io.StringIO(text))
    for adata in (read(text, patients_in=None), mu.io.read_cohort({"x": frame})["x"]):
        assert_table(adata, ["A", "B"], ["g1", "g2"], [[1.5, NAN], [2, 3]])
    with pytest.raises(ValueError, match="which of 'count', 'tpm' holds the values"):
        read("sample|gene|count|tpm\nA|g1|1|0.5\n")
    with pytest.raises(ValueError, match="several lines for many pairs"):
        read("sample|gene|day|value\nA|g1|1|0.5\nA|g1|2|0.7\n")


def test_olink(read):
    adata = read(
        "SampleID;Index;OlinkID;UniProt;Assay;Panel;LOD;NPX\nA;1;OID1;P1;IL6;Onc;0,1;1,5\n"
        "A;1;OID2;P1;IL6;Inf;0,1;2,5\nA;1;OID3;P2;TNF;Inf;0,1;-1\n"
        "CONTROL_SAMPLE_1;2;OID3;P2;TNF;Inf;0;9\n",
        patients_in=None,
    )
    assert_table(adata, ["A"], ["IL6_OID1", "IL6_OID2", "TNF"], [[1.5, 2.5, -1]])


SAMPLE_FILES = {
    "{}/quant.sf": "Name|Length|EffectiveLength|TPM|NumReads\ng1|9|8|0.5|{}\ng2|9|8|0.5|70\n",
    "{}/abundance.tsv": "target_id|length|eff_length|est_counts|tpm\ng1|9|8|{}|1\ng2|9|8|70|1\n",
    "{}.genes.results": "gene_id|length|expected_count|TPM\ng1|9|{}|0.5\ng2|9|70|0.5\n",
    "{}_ReadsPerGene.out.tab": "N_unmapped|9|9|9\nN_noFeature|1|900|2\ng1|5|0|{}\ng2|75|2|70\n",
    "{}/ReadsPerGene.out.tab": "N_unmapped|9|9|9\ng1|{}|1|1\ng2|70|36|34\n",
    "{}.htseq.txt": "g1|{}\ng2|70\n__no_feature|9\n",
}


@pytest.mark.parametrize("name", SAMPLE_FILES)
@pytest.mark.parametrize("within", ["", "rna/"])
def test_a_file_for_each_sample(write, tmp_path, name, within):
    for count, sample in enumerate(["P1", "P2"], 1):
        last = write(within + name.format(sample), SAMPLE_FILES[name].format(count))
    write("clinical.tsv", "patient|age\nP1|61\nP2|72\n")
    mdata = mu.io.read_cohort(tmp_path)
    assert_table(mdata["rna"], ["P1", "P2"], ["g1", "g2"], [[1, 70], [2, 70]])
    assert (mdata["rna"].uns["kind"], mdata.obs["age"].tolist()) == ("counts", [61, 72])

    last.write_text(last.read_text().partition("g2")[0])
    with pytest.raises(ValueError, match="other features"):
        mu.io.read_cohort(tmp_path)


@pytest.mark.parametrize(
    ("text", "name"),
    [("<Header>\nFileVersion,1.7\n", "NanoString"), ("##fileformat=VCFv4\n", "VCF")],
)
def test_other_files_are_refused_by_name(read, text, name):
    with pytest.raises(ValueError, match=name):
        read(text)
