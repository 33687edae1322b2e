"""What is particular to each producer of files."""

import gzip
import io
import shutil
import tarfile

import numpy as np
import pytest

import muomics_dl as mu

A, B, C = "TCGA-A3-0001", "TCGA-A3-0002", "TCGA-A3-0003"


def rows(adata):
    return {name: row.tolist() for name, row in adata.to_df().iterrows()}


@pytest.mark.parametrize(
    ("text", "kind", "features"),
    [
        (
            f"Hybridization REF|{A}-01|{A}-01|{A}-01|{B}-01|{B}-01|{B}-01\n"
            "miRNA_ID|read_count|reads_per_million|cross-mapped|read_count|reads_per_million"
            "|cross-mapped\nm1|1|0.5|N|2|0.5|Y\nm2|3|0.5|N|4|0.5|N\n",
            "counts",
            ["m1", "m2"],
        ),
        (
            f"Hybridization REF|{A}-01|{A}-01|{A}-01|{B}-01|{B}-01|{B}-01\nComposite Element REF"
            "|Beta_value|Gene_Symbol|Chromosome|Beta_value|Gene_Symbol|Chromosome\n"
            "cg1|1|AR|X|2|AR|X\ncg2|3|TP53|17|4|TP53|17\n",
            "betas",
            ["cg1", "cg2"],
        ),
        (
            f"Hybridization REF|{A}-01|{B}-01\ngene_id|normalized_count|normalized_count\n"
            "g1|1|2\ng2|3|4\n",
            None,
            ["g1", "g2"],
        ),
        (
            f"GeneSymbol|EntrezID|{A}-01|{A}-01|{B}-01|{B}-01\n"
            "||raw_count|scaled_estimate|raw_count|scaled_estimate\n"
            "?|100130426|1|0.1|2|0.2\nA1BG|1|3|0.3|4|0.4\n",
            "counts",
            ["100130426", "A1BG"],
        ),
        (
            f"GeneSymbol|ProteinAntibody|{A}-01|{B}-01\n"
            "AKT1|Akt-R-V|1.0|2.0\nAKT1|Akt_pS473-R-V|3.0|4.0\nAKT2|Akt-R-V|1.0|2.0\nX|y|-1|-1\n",
            None,
            ["Akt-R-V", "Akt_pS473-R-V"],
        ),
        (
            f"Gene Symbol|Locus ID|Cytoband|{A}-01|{B}-01\ng1|116983|1p36|1|2\ng2|-1|1p36|3|4\n",
            "copy_number",
            ["g1", "g2"],
        ),
        (
            '# Program:featureCounts v2; Command:"featureCounts" "-a" "x.gtf"\n'
            f"Geneid|Chr|Start|End|Strand|Length|/a/{A}.sorted.bam|/a/{B}.sorted.bam\n"
            "g1|22;22|1;9|5;12|+;+|9|1|2\ng2|22|20|30|-|11|3|4\n",
            "counts",
            ["g1", "g2"],
        ),
        (f"#1.2\n2|2\nName|Description|{A}|{B}\ng1|na|1|2\ng2|na|3|4\n", None, ["g1", "g2"]),
    ],
    ids=["firehose", "methylation", "normalized", "assembler", "rppa", "gistic", "fc", "gct"],
)
def test_matrices(read, text, kind, features):
    adata = read(text, patients_in=None)
    assert rows(adata[:, :2]) == {A: [1, 3], B: [2, 4]}
    assert (adata.uns.get("kind"), list(adata.var_names[:2])) == (kind, features)


def test_fractional_counts_are_declared_where_the_source_says_so(read):
    adata = read('|"a/S1.genes.results"|"a/S2.genes.results"\n"g1"|1.5|2\n')
    assert (list(adata.obs_names), adata.uns["kind"]) == (["S1", "S2"], "counts")
    name = "salmon.merged.gene_counts.tsv"
    assert read("gene_id|S1|S2\ng1|1500.5|2\n", name).uns["kind"] == "counts"
    assert "kind" not in read("gene_id|S1|S2\ng1|10.5|2\n", "expected_count.tsv").uns


def test_gct_with_annotations(read):
    text = "#1.3\n2|2|1|2\nid|score|S1|S2\nplex|na|1|2\nstage|na|I|II\ng1|0.5|1|2\ng2|0.7|3|4\n"
    adata = read(text, "rna.gct", patients_in=None)
    assert rows(adata) == {"S1": [1, 3], "S2": [2, 4]}
    assert adata.obs.values.tolist() == [[1, "I"], [2, "II"]]
    assert adata.var["score"].tolist() == [0.5, 0.7]
    with pytest.raises(ValueError, match="states 9 rows and 2 samples, and has 2 and 2"):
        read(text.replace("2|2|1|2", "9|2|1|2"), "rna.gct")


MAF = (
    "#version 2.4\nHugo_Symbol|Variant_Classification|Tumor_Sample_Barcode\n"
    f"TP53|Missense_Mutation|{A}-01A\nTP53|Nonsense_Mutation|{A}-01A-2\nVHL|Frame_Shift_Del|{A}-01A-2\n"
    f"MYC|Splice_Site|{A}-06A\nTP53|Silent|{B}-01A\nUnknown|Missense_Mutation|{B}-01A\n"
)


def test_maf(write):
    path = write("calls.maf", MAF)
    adata = mu.io.read_maf(path)
    assert list(adata.var_names) == ["MYC", "TP53", "VHL"]
    assert rows(adata) == {A: [0, 1, 1], B: [0, 0, 0]}
    assert adata.uns["kind"] == "binary"
    assert rows(mu.io.read_maf(path, sequenced=[A, C])) == {**rows(adata), C: [0, 0, 0]}


def test_a_list_of_sequenced_samples_hides_no_call(write):
    path = write("calls.maf", f"#sequenced_samples: {A}-03 {C}-03\n" + MAF.replace("-01A-2", ""))
    path.write_text(path.read_text().replace("-01A", "").replace("MYC\tSplice_Site", "MYC\tSilent"))
    assert rows(mu.io.read_maf(path)) == {A: [1, 1], B: [0, 0], C: [0, 0]}


def test_a_patient_who_was_not_sequenced_is_missing(write, tmp_path):
    write("mutations.maf", MAF)
    write("rna.tsv", f"gene|{A}|{B}|{C}\ng1|1|2|3\n")
    assert mu.get.overview(mu.io.read_cohort(tmp_path))["mutations"].tolist() == [True, True, False]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MAF.replace("Hugo_Symbol", "Locus"), "no column 'Hugo_Symbol'"),
        (MAF.replace("Silent", "odd"), "whether the Variant_Classification 'odd' is silent"),
        (MAF + "TP53|Missense", "line 9.*truncated"),
    ],
)
def test_bad_maf(write, text, message):
    with pytest.raises(ValueError, match=message):
        mu.io.read_maf(write("calls.maf", text))


@pytest.fixture
def study(write, tmp_path):
    def add(name, alteration, datatype, text):
        write(
            f"study/meta_{name}.txt",
            f"genetic_alteration_type: {alteration}\ndatatype: {datatype}\nstable_id: {name}\n"
            f"profile_name: RSEM\ndata_filename: data_{name}.txt\n",
        )
        if text:
            write(f"study/data_{name}.txt", text)

    write("study/meta_study.txt", "cancer_study_identifier: study\n")
    write("study/case_lists/cases_sequenced.txt", "case_list_ids: S1|S3\n")
    add("patient", "CLINICAL", "PATIENT_ATTRIBUTES", "#a|b\nPATIENT_ID|AGE\nP1|61\nP2|72\n")
    add(
        "sample",
        "CLINICAL",
        "SAMPLE_ATTRIBUTES",
        "PATIENT_ID|SAMPLE_ID|SAMPLE_TYPE|GRADE\nP1|S1|Primary|G1\nP1|S2|Metastasis|G3\nP2|S3||G2\n",
    )
    add("rna_z", "MRNA_EXPRESSION", "Z-SCORE", "Hugo_Symbol|S1|S3\nTP53|-1|1\n")
    add("rna_seq", "MRNA_EXPRESSION", "CONTINUOUS", "Hugo_Symbol|S1|S2|S3\nTP53|1500.5|9|7\n")
    add(
        "gistic",
        "COPY_NUMBER_ALTERATION",
        "DISCRETE_LONG",
        "Hugo_Symbol|Sample_Id|Value\nAR|S1|-2\nAR|S3|0\nMYC|S3|2\n",
    )
    add("mutations", "MUTATION_EXTENDED", "MAF", MAF.split("TP53")[0] + "VHL|Splice_Site|S1\n")
    add("rppa", "PROTEIN_LEVEL", "LOG2-VALUE", None)
    return tmp_path / "study"


@pytest.mark.parametrize("archive", [None, "gztar", "zip"])
@pytest.mark.parametrize("reader", ["read_cbioportal", "read_cohort"])
def test_cbioportal(study, archive, reader, caplog):
    path = shutil.make_archive(str(study), archive, study.parent, study.name) if archive else study
    mdata = getattr(mu.io, reader)(path)
    assert rows(mdata["rna"]) == {"P1": [1500.5], "P2": [7]}
    assert rows(mdata["mutations"]) == {"P1": [1], "P2": [0]}
    np.testing.assert_array_equal(mdata["cna"].X, [[-2, np.nan], [0, 2]])
    assert [adata.uns["kind"] for adata in mdata.mod.values()] == [
        "copy_number",
        "binary",
        "counts",
    ]
    assert mdata.obs[["age", "grade"]].values.tolist() == [[61, "G1"], [72, "G2"]]
    assert "lacks 'data_rppa.txt'" in caplog.text


def test_cbioportal_profiles(study):
    mdata = mu.io.read_cbioportal(study, profiles=["rna_z"])
    assert {mod: rows(adata) for mod, adata in mdata.mod.items()} == {
        "rna_z": {"P1": [-1], "P2": [1]}
    }
    with pytest.raises(ValueError, match=r"profiles='other'.*'gistic'"):
        mu.io.read_cbioportal(study, profiles=["other"])
    with pytest.raises(ValueError, match="not a cBioPortal study"):
        mu.io.read_cbioportal(study.parent)


def test_an_archive_writes_nothing_outside_its_folder(study, tmp_path):
    path, outside = tmp_path / "study.tar.gz", tmp_path / "outside.txt"
    with tarfile.open(path, "w:gz") as tar:
        tar.add(study, "study")
        for name in (str(outside), "../" * 12 + str(outside)):
            tar.addfile(tarfile.TarInfo(name), io.BytesIO())
    assert mu.io.read_cbioportal(path).n_obs == 2
    assert not outside.exists()

    path.write_bytes(path.read_bytes()[:400])
    with pytest.raises(ValueError, match=r"study.tar.gz is truncated"):
        mu.io.read_cbioportal(path)


def star(count):
    return (
        "# gene-model: GENCODE v36\ngene_id|gene_name|unstranded|tpm_unstranded\n"
        f"N_unmapped||900|\nENSG1.1|TP53|{count}|0.5\nENSG2.1|MYC|7|0.5\n"
    )


@pytest.fixture
def download(write, tmp_path):
    rna, methylation = "Gene Expression Quantification", "Methylation Beta Value"
    mutations, pair = "Masked Somatic Mutation", ("Normal, Tumor", "Not Applicable, Primary")
    files = [
        ("a.tsv", star(1), rna, "C1", "S1", "Tumor", "Primary"),
        ("a.tsv", star(2), rna, "C1", "S2", "Normal", "Not Applicable"),
        ("c.tsv", star(3), rna, "C2", "S3", "Tumor", "Primary"),
        ("d.txt", "cg1|0.5\ncg2|NA\n", methylation, "C1", "S1", "Tumor", "Primary"),
        ("e.txt", "cg3|0.25\ncg1|1\n", methylation, "C2", "S3", "Tumor", "Primary"),
        ("f.maf", MAF.split("MYC")[0], mutations, "C1, C1", "S2, S1", *pair),
        ("g.maf", MAF.split("TP53")[0], mutations, "C2, C2", "S4, S3", *pair),
        ("h.svs", b"\xff", "Slide Image", "C2", "S3", "Tumor", "Primary"),
    ]
    sheet = "File ID|File Name|Data Type|Case ID|Sample ID|Tissue Type|Tumor Descriptor\n"
    for i, (name, content, *described) in enumerate(files):
        write(f"gdc/id{i}/{name}", content)
        sheet += "|".join([f"id{i}", name, *described]) + "\n"
    write("gdc/gdc_sample_sheet.2025.tsv", sheet)
    write("gdc/clinical.cart/clinical.tsv", "cases.submitter_id|demographic.gender\nC2|female\n")
    return tmp_path / "gdc"


def test_gdc(download):
    mdata = mu.io.read_gdc(download)
    assert rows(mdata["rna"]) == {"C1": [1, 7], "C2": [3, 7]}
    assert mdata["rna"].var["gene_name"].tolist() == ["TP53", "MYC"]
    assert mdata["rna"].uns["kind"] == "counts"
    np.testing.assert_array_equal(
        mdata["methylation"].X, [[0.5, np.nan, np.nan], [1, np.nan, 0.25]]
    )
    assert rows(mdata["mutations"]) == {"C1": [1, 1], "C2": [0, 0]}
    assert mdata.obs["sex"].dropna().to_dict() == {"C2": "female"}
    normals = mu.io.read_cohort(download, samples="normal", clinical=[])
    assert rows(normals["rna"]) == {"C1": [2, 7]}


def test_gdc_htseq(write, tmp_path):
    write("x/a.htseq.counts.gz", gzip.compress(b"ENSG1.1\t3\nENSG2.1\t7\n__no_feature\t9\n"))
    sheet = write(
        "sheet.tsv",
        "File ID|File Name|Data Type|Case ID|Sample ID|Sample Type\n"
        f"x|a.htseq.counts.gz|Gene Expression Quantification|{A}|{A}-01A|Primary Tumor\n",
    )
    assert rows(mu.io.read_gdc(tmp_path, sample_sheet=sheet)["rna"]) == {A: [3, 7]}
    with pytest.raises(FileNotFoundError, match="sample_sheet="):
        mu.io.read_gdc(tmp_path)
    shutil.rmtree(tmp_path / "x")
    with pytest.raises(ValueError, match=r"None of the files.*a.htseq.counts.gz"):
        mu.io.read_gdc(tmp_path, sample_sheet=sheet)


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("|", ","),
        lambda text: text.replace("ENSG2.1", " ENSG2.1 "),
        lambda text: "\n" + text + "\n# the end\n",
    ],
)
def test_gdc_file_saved_again(download, write, edit):
    write("gdc/id2/c.tsv", edit(star(3)))
    assert rows(mu.io.read_gdc(download)["rna"]) == {"C1": [1, 7], "C2": [3, 7]}


def test_gdc_file_cut_at_the_end_of_a_line(download, write):
    write("gdc/id2/c.tsv", star(3).partition("ENSG2")[0])
    with pytest.raises(ValueError, match=r"c.tsv lists other features.*truncated"):
        mu.io.read_gdc(download)


def test_gmt(write):
    text = '\ufeff"A, b"|x|TP53|NA|TP53||\r\n\r\nB|r1|MYC\r\nB|r2|AR\r\nEmpty|x\r\n'
    sets = mu.io.read_gmt(write("sets.gmt", text))
    assert sets == {"A, b": ["TP53", "NA"], "B (r1)": ["MYC"], "B (r2)": ["AR"]}
    with pytest.raises(ValueError, match="line 1: 'A,x,TP53' is not a gene set"):
        mu.io.read_gmt(write("sets.gmt", "A,x,TP53\n"))
    with pytest.raises(ValueError, match="no gene set"):
        mu.io.read_gmt(write("sets.gmt", ""))
