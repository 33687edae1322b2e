"""One table, however it was saved."""

import bz2
import gzip
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

import muomics_dl as mu
from muomics_dl.io._tables import body as _body
from muomics_dl.io._tables import measurements as _measurements

CLEAN = "gene|P1|P2|P3\nTP53|1.5|2000.25|-3\nNA|4|NA|0.125\nMYC|7.25|1234|9\n"
VALUES = pd.DataFrame(
    [[1.5, 4, 7.25], [2000.25, np.nan, 1234], [-3, 0.125, 9]],
    index=["P1", "P2", "P3"],
    columns=["TP53", "NA", "MYC"],
    dtype=np.float32,
)
LINES = CLEAN.splitlines()


def each_line(change):
    return "".join(f"{change(line)}\n" for line in LINES)


def assert_values(adata, expected=VALUES):
    pd.testing.assert_frame_equal(
        adata.to_df(), expected, check_like=True, check_index_type=False, check_column_type=False
    )


SAVED_AGAIN = {
    "clean": CLEAN,
    "commas": CLEAN.replace("|", ","),
    "comma and space": CLEAN.replace("|", ", "),
    "semicolons": CLEAN.replace("|", ";"),
    "semicolons and decimal commas": CLEAN.replace("|", ";").replace(".", ","),
    "tabs and decimal commas": CLEAN.replace(".", ","),
    "quoted decimal commas": each_line(
        lambda line: ",".join(f'"{cell}"' for cell in line.replace(".", ",").split("|"))
    ),
    "spaces": CLEAN.replace("|", " "),
    "aligned with spaces": CLEAN.replace("|", "    "),
    "BOM": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.strip(),
    "title": "Expression, batch 2\n\n" + CLEAN,
    "padded title": "Expression|||\nExported|2020||\n|||\n" + CLEAN,
    "title over commas": "Expression of three genes\n" + CLEAN.replace("|", ","),
    "comments": '# made by "a tool\n# version|2\n' + CLEAN + "# end\n",
    "commented header": "# made by a tool\n#" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace("|", ";"),
    "code fence": f"```tsv\n{CLEAN}```\n",
    "empty rows": CLEAN.replace("\n", "\n\n   \n|||\n"),
    "empty last column": each_line(lambda line: line + "|"),
    "rows end in a delimiter": LINES[0] + "\n" + "".join(f"{line}|\n" for line in LINES[1:]),
    "header one cell short": CLEAN.removeprefix("gene|"),
    "short header, padded by a spreadsheet": CLEAN.removeprefix("gene|").replace("P3", "P3|"),
    "R's quotes": '"P1" "P2" "P3"\n"TP53" 1.5 2000.25 -3\n"NA" 4 NA 0.125\n"MYC" 7.25 1234 9\n',
    "row numbers": "".join(f"{n or ''}|{line}\n" for n, line in enumerate(LINES)),
    "ids last": each_line(lambda line: "|".join(line.split("|")[::-1])),
    "groups above the header": "|Tumour|Tumour|Other\n" + CLEAN,
    "units": CLEAN.replace("P3\n", "P3\n|TPM|TPM|TPM\n"),
    "totals": each_line(lambda line: line + ("|Total" if "P1" in line else "|5")) + "Total|1|2|3|4",
    "remarks": each_line(lambda line: line + "|checked"),
    "padded cells": CLEAN.replace("|", " | "),
    "typographic minus, exponent": CLEAN.replace("-3", "\u22123").replace("1234", "1.234E+03"),
    "other missing": CLEAN.replace("|NA|", "|[Not Available]|"),
}


@pytest.mark.parametrize("text", SAVED_AGAIN.values(), ids=SAVED_AGAIN)
def test_saved_again(read, text):
    assert_values(read(text))


@pytest.mark.parametrize(("suffix", "compress"), [("gz", gzip.compress), ("bz2", bz2.compress)])
def test_compressed(read, suffix, compress):
    assert_values(read(compress(CLEAN.replace("|", "\t").encode()), f"rna.TSV.{suffix}"))


def test_archive_of_one_table(tmp_path):
    with zipfile.ZipFile(tmp_path / "rna.zip", "w") as archive:
        archive.writestr("download/MANIFEST.txt", "abc rna.csv")
        archive.writestr("download/rna.csv", CLEAN.replace("|", ","))
    for source in ({"rna": tmp_path / "rna.zip"}, tmp_path / "rna.zip"):
        assert_values(mu.io.read_cohort(source, patients_in="columns")["rna"])


def test_workbook(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "rna.xlsx"
    book.active.append(["Read me first"])
    sheet = book.create_sheet("values")
    for row in [["Title"], [], ["gene", *VALUES.index], *VALUES.T.reset_index().values.tolist()]:
        sheet.append([None if pd.isna(cell) else cell for cell in row])
    book.save(path)
    assert_values(mu.io.read_cohort(path, patients_in="columns")["rna"])

    book.copy_worksheet(sheet)
    book.save(path)
    with pytest.raises(ValueError, match=r"several sheets: 'values', 'values Copy'"):
        mu.io.read_cohort(path, patients_in="columns")


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_other_encodings_are_named_not_guessed(read, encoding):
    data = CLEAN.replace("|", "\t").replace("MYC", "TGF-ß").encode(encoding)
    with pytest.raises(ValueError, match=r"rna.tsv is not UTF-8 text.*encoding="):
        read(data)
    assert read(data, encoding=encoding).var_names[-1] == "TGF-ß"


def test_ids_are_kept_as_typed(read):
    adata = read('id|007|1e5|7\nNA|1|2|3\n001|4|5|6\n"a, ""b""\nc"|7|8|9\n#4|1|1|1\n')
    assert list(adata.obs_names) == ["007", "1e5", "7"]
    assert list(adata.var_names) == ["NA", "001", 'a, "b" c', "#4"]


def test_one_patient(read):
    for text in ("gene|P1\ng1|1\ng2|2\n", "P1\ng1|1\ng2|2\n", "Title\ngene,P1\ng1,1\ng2,2\n"):
        assert read(text).to_df().loc["P1"].to_dict() == {"g1": 1, "g2": 2}


def test_annotations_go_to_var(read):
    adata = read(
        "Hugo_Symbol|Entrez_Gene_Id|Cytoband|P1|Length|P2|Chr\n"
        "TP53|7157|17p13|1|2500|2|17\n"
        "|367|Xq12|3|900|4|X\n"
    )
    assert adata.to_df().to_dict() == {"TP53": {"P1": 1, "P2": 2}, "367": {"P1": 3, "P2": 4}}
    assert adata.var.loc["TP53"].tolist() == [7157, "17p13", 2500, "17"]


def test_positions_are_not_ids(read):
    adata = read("#chr|start|end|gene_id|P1|P2\n1|5|9|g1|1|2\n1|20|30|g2|3|4\n")
    assert adata.to_df().to_dict("list") == {"g1": [1, 2], "g2": [3, 4]}
    with pytest.raises(ValueError, match="no column of ids"):
        read("Chr|Start|P1|P2\n1|5|1|2\n1|20|3|4\n")


def test_one_value_a_line_under_unknown_names_is_refused(read):
    rows = [f"TCGA-A3-000{i}-01|g{j}|1.5\n" for i in range(2) for j in range(3)]
    with pytest.raises(ValueError, match="one value a line"):
        read("who|what|much\n" + "".join(rows), patients_in=None)


def test_transposed_annotations_are_not_patients(read):
    adata = read("Hugo_Symbol|TP53|AR\nEntrez_Gene_Id|7157|367\nP1|1|2\n", patients_in="rows")
    assert adata.to_df().to_dict("index") == {"P1": {"TP53": 1, "AR": 2}}


@pytest.mark.parametrize(
    ("rows", "expected"),
    [(["A|1.5|NA", "B|9|9", "A|2.5|3"], [2, 3]), (["A|10|5", "B|9|9", "A|20|6"], [30, 11])],
    ids=["averaged", "counts summed"],
)
@pytest.mark.parametrize("step", [1, -1])
def test_one_gene_on_several_rows(read, rows, expected, step):
    adata = read("gene|P1|P2\n" + "\n".join(rows[::step]))
    assert adata.to_df().to_dict("list") == {"A": expected, "B": [9, 9]}


def test_aligner_counters_are_dropped(read):
    adata = read("gene|P1|P2\nN_unmapped|900|900\ng1|1|0\n__no_feature|800|800\n")
    assert adata.X.tolist() == [[1], [0]]
    assert adata.uns["kind"] == "counts"
    assert "kind" not in read("gene|P1|P2\ng1|1.5|0\n__no_feature|20.1|19.4\n").uns


def test_large_counts_are_exact(read):
    assert read("gene|P1|P2\ng1|16777217|2\n").X.tolist() == [[16777217], [2]]
    assert read("gene|P1|P2\ng1|16777216|2\ng1|1|2\n").X.tolist() == [[16777217], [4]]
    assert read("gene|P1|P2\ng1|16777216|2\n").X.dtype == np.float32


def test_a_patient_without_values_lacks_the_assay(read):
    assert list(read("gene|P1|P2|P3\ng1|1|NA|2\ng2|3||4\n").obs_names) == ["P1", "P3"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("1234", "high"), r"rna.tsv, line 4 \(row 'MYC'\), column 'P2': 'high'"),
        (CLEAN.replace("1.5", "#DIV/0!"), r"line 2 .*'#DIV/0!' is not a number"),
        (CLEAN.replace("-3", "(3)"), r"'\(3\)' is not a number"),
        (CLEAN.replace("-3", "-"), r"'-' is not a number"),
        (CLEAN.replace("1.5|2000.25|-3", "a|b|c"), r"line 2 .*'a' is not a number"),
        (CLEAN.replace("1.5", "1,5"), r"'1,5' is not a number.*decimal="),
        (CLEAN[:-8], r"rna.tsv, line 4: the row 'MYC' has 2 cells.*truncated"),
        (CLEAN + "AR|1|2|3|4\n", r"line 5: the row 'AR' has 5 cells"),
        (CLEAN.replace("MYC", '"MYC'), r"line 4: a quotation mark"),
        (CLEAN.replace("MYC", ""), r"line 4: the row has no id"),
        (CLEAN.replace("P2", ""), r"column 3 has values.*no name"),
        (CLEAN.partition("\n")[2], r"no header"),
        ("P1|P2\n1.5|2\n2.5|3\n", r"no column of ids"),
        (LINES[0], r"header and no rows"),
        ("", r"rna.tsv is empty"),
        ("<html>\n<body>\n", r"not a table"),
        ("gene|A|A|B|B\ng1|1|2|3|4\n", r"repeats most of its sample ids"),
        ("gene|P1|P2\ng1|1|2\nos_days|300|400\n", r"'os_days' in it.*clinical"),
        ("gene_id|unstranded|tpm_unstranded\ng1|1|2\n", r"one sample.*read_gdc"),
        ("g1|12\ng2|3\n__no_feature|5\n", r"no header.*read_gdc"),
    ],
)
def test_bad_tables_name_the_file_the_place_and_an_example(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_truncated_gzip(read):
    data = gzip.compress(CLEAN.replace("|", "\t").encode())
    with pytest.raises(ValueError, match=r"rna.tsv.gz is truncated"):
        read(data[:-12], "rna.tsv.gz")


@pytest.mark.parametrize(
    ("text", "decimal"),
    [
        ("g;P1;P2\nA;1.234;500\n", ","),
        ("g|P1|P2\nA|1,234|500\n", "."),
        ("g;P1;P2\nA;1,234;500\n", "."),
    ],
)
def test_thousands_are_read_only_on_request(read, text, decimal):
    with pytest.raises(ValueError, match=r"'1.234'.*thousands.*decimal="):
        read(text)
    assert read(text, decimal=decimal).X.tolist() == [[1234], [500]]


def test_three_decimals_are_no_thousands(read):
    for text in ("g;P1;P2\nA;1,125;12,500\n", "g|P1|P2\nA|1.125|12.500\n"):
        assert read(text).X.tolist() == [[1.125], [12.5]]


def test_dates_made_of_gene_symbols_are_named(read, caplog):
    read("gene|P1|P2\n1-Mar|1|2\nTP53|3|4\n")
    assert "turned gene symbols into dates: '1-Mar'" in caplog.text


def test_many_blocks(read, monkeypatch):
    monkeypatch.setattr(_body, "BLOCK_VALUES", 2**10)
    values = np.random.default_rng(0).normal(size=(400, 20)).astype(np.float32)
    frame = pd.DataFrame(values).add_prefix("g", axis=0).add_prefix("P", axis=1)
    assert_values(read(frame.to_csv()), frame.T)
    assert_values(read(frame.T.to_csv(), patients_in="rows"), frame.T)
    with pytest.raises(ValueError, match=r"line 301 \(row 'g299'\), column 'P7'"):
        read(frame.to_csv().replace(str(values[299, 7]), "oops"))


def test_a_large_count_in_a_later_block(read, monkeypatch):
    monkeypatch.setattr(_body, "BLOCK_VALUES", 32)
    adata = read("gene|P1|P2\ng1|1|2\ng2|16777217|3\ng3|4|5\n")
    assert adata.X.tolist() == [[1, 16777217, 4], [2, 3, 5]]


def test_size_limit(read, monkeypatch):
    monkeypatch.setattr(_measurements, "MAX_VALUES", 5)
    with pytest.raises(ValueError, match=r"3 x 3 values.*at most 5.*Filter"):
        read(CLEAN)
