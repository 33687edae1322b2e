"""Clinical tables."""

import numpy as np
import pandas as pd
import pytest

import muomics_dl as mu

NAN = np.nan
TCGA = ["TCGA-A3-0001", "TCGA-A3-0002"]


def assert_survival(obs, days, events):
    np.testing.assert_allclose(obs["os_days"], days)
    np.testing.assert_array_equal(obs["os_event"], events)
    assert obs["os_days"].dtype == obs["os_event"].dtype == np.float64


@pytest.mark.parametrize("word", ["[Not Available]", "[Discrepancy]", "'--", "--", "NA", ""])
def test_missing_values_leave_numbers_as_numbers(obs_of, word):
    obs = obs_of(
        f"id|os_days|os_event|size|site\nP1|1000|1|9|a\nP2|{word}|0|{word}|{word}\nP3|9|0|10|b"
    )
    assert_survival(obs, [1000, NAN, 9], [1, 0, 0])
    np.testing.assert_array_equal(obs["size"], [9, NAN, 10])
    assert list(obs["site"].cat.categories) == ["a", "b"]


@pytest.mark.parametrize(
    "words",
    ["1:DECEASED|0:LIVING", "Dead|Alive", "TRUE|FALSE", "1.0|0.0", "yes|No", "DECEASED|living"],
)
@pytest.mark.parametrize(
    ("name", "days"), [("OS_MONTHS", 30.4375), ("Survival (days)", 1), ("os_years", 365.25)]
)
def test_events_and_units(obs_of, words, name, days):
    dead, alive = words.split("|")
    obs = obs_of(f"id|{name}|OS_STATUS\nP1|2|{dead}\nP2|3|{alive}\nP3|4|Not Reported\n")
    assert_survival(obs, np.array([2, 3, 4]) * days, [1, 0, NAN])


def test_the_vital_status_decides_between_two_times(obs_of):
    header = "id|vital_status|days_to_death|days_to_last_followup\n"
    obs = obs_of(header + "P1|Dead|100|400\nP2|Alive|100|400\nP3||100|400\n")
    assert_survival(obs, [100, 400, NAN], [1, 0, NAN])


def test_unusable_outcomes_are_counted_not_repaired(write):
    rows = ["Dead||400", "Alive||-5", "Alive||", *(f"Dead|{n}|" for n in (5, 6, 7)), "Alive||9"]
    names = [f"P{i}" for i in range(len(rows))]
    text = "".join(
        f"{name}|{row}|{'ab'[i % 2]}\n"
        for i, (name, row) in enumerate(zip(names, rows, strict=True))
    )
    mdata = mu.io.read_cohort(
        {"rna": pd.DataFrame(1.5, names, ["g1"])},
        clinical=write("c.tsv", "id|vital_status|days_to_death|days_to_last_followup|arm\n" + text),
    )
    assert_survival(mdata.obs[:3], [NAN, -5, NAN], [1, 0, 0])
    mu.tl.survival(mdata, groupby="arm")
    assert mu.get.survival(mdata, table="left_out")["n_patients"].sum() == 3


def test_no_curve_of_the_dead_alone(write):
    mdata = mu.io.read_cohort(
        {"rna": pd.DataFrame(1.5, ["P1", "P2", "P3", "P4"], ["g1"])},
        clinical=write(
            "c.tsv",
            "id|vital_status|days_to_death|arm\nP1|Dead|5|a\nP2|Dead|9|b\nP3|Alive||a\nP4|Alive||b",
        ),
    )
    with pytest.raises(ValueError, match="censored"):
        mu.tl.survival(mdata, groupby="arm")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id|os_days|os_event\nP1|5|1\nP2|6|2\n", r"'os_event'.*'1', '2'.*Coded 1/2"),
        ("id|os_days|status\nP1|5|1\nP9|6|2\n", r"'status'.*'1', '2'"),
        ("id|os_days|os_event\nP1|1|50\nP2|0|60\nP3|1|70\nP4|1|80\n", r"'os_event'.*'50'.*swapped"),
        ("id|os_days|os_event\nP1|5 days|1\nP2|6|0\n", r"row 'P1', column 'os_days': '5 days'"),
        ("id,os_days,os_event\nP1,1.200,1\nP2,30,0\n", r"'os_days'.*'1.200'.*decimal="),
        ("id|age\nP1|about 60\nP2|30\nP3|40\n", r"row 'P1', column 'age': 'about 60'"),
        ("id|os_days|os_event\nP1|5|1\nP1|6|1\n", r"'P1'.*conflict on 'os_days': '5.0', '6.0'"),
        ("id|gender\nP1|male\nP1|female\n", r"'P1'.*conflict on 'gender'"),
        ("P1|60\nP2|50\n", r"no header.*'P1'"),
        ("id|age\nQ1|60\n", r"clinical.tsv shares no patient.*'Q1'"),
        ("id|age|sex\nP1|60|m\nP2|50|f\nP3|4", r"line 4: the row 'P3' has 2 cells"),
    ],
)
def test_bad_tables(obs_of, text, message):
    with pytest.raises(ValueError, match=message):
        obs_of(text)


def test_rows_that_agree_are_merged(obs_of):
    obs = obs_of(
        "id|vital_status|days_to_death|age|drug\n"
        "P1|Dead||60|a\nP1|DEAD|100.0||b\nP1||100|60|a\nP2|Dead|7|50|a\nP2|Dead|7|50|a\n",
        patients=["P1", "P2"],
    )
    assert_survival(obs, [100, 7], [1, 1])
    assert obs["age"].tolist() == [60, 50]
    assert obs["drug"].dropna().to_dict() == {"P2": "a"}


def test_a_time_of_unknown_unit_is_not_guessed(write):
    path = write("clinical.tsv", "id|time|status\nP1|12|1\nP2|24|0\n")
    tables = {"rna": pd.DataFrame(1.5, ["P1", "P2"], ["g1"])}
    with pytest.raises(ValueError, match=r"'time' does not say.*unit = .months."):
        mu.io.read_cohort(tables, clinical=path)
    mdata = mu.io.read_cohort(tables, patients_in="rows")
    mu.io.add_clinical(mdata, path, time="time", time_unit="months")
    assert_survival(mdata.obs, [365.25, 730.5], [1, 0])


def test_decimal_commas_titles_and_totals(obs_of):
    obs = obs_of(
        "Follow-up;;;\nDetails;Values;;\nPatient ID;OS months;Dead;purity\n;months;;-\n"
        "P1;1,5;1;0,250\nP2;3;1;1\nP3;6;0;0,5\nTotal;10,5;2;\n"
    )
    assert_survival(obs, np.array([1.5, 3, 6]) * 30.4375, [1, 1, 0])
    assert obs["purity"].tolist() == [0.25, 1, 0.5]


def test_commented_header(obs_of):
    assert obs_of("#SampleID|arm\nP1|a\nP2|b\nP3|b\n")["arm"].tolist() == ["a", "b", "b"]


def test_age_from_whichever_column_has_it(obs_of):
    obs = obs_of("id|age_at_index|days_to_birth\nP1|61|-22300\nP2||-26400\nP3||\n")
    np.testing.assert_array_equal(obs["age"], [61, 72, NAN])


def test_categories(obs_of):
    obs = obs_of(
        "id|arm|allele|centre|therapy|age\n"
        "P1|treated|Aa|01|None|>89\nP2|TREATED|AA|02|None|50\nP3|treated.|aa|10|drug|40\n"
    )
    assert obs.loc["P2"].tolist() == ["treated", "AA", "02", "None", 50]
    assert (obs["arm"].nunique(), obs["allele"].nunique(), obs["age"]["P1"]) == (1, 3, 89)


SOURCES = {
    "xena": (
        "sampleID|OS.time|OS|_PATIENT|age_at_initial_pathologic_diagnosis|gender|pathologic_stage\n"
        "TCGA-A3-0001-11|1|0|TCGA-A3-0001|61|MALE|\n"
        "TCGA-A3-0001-01|100|1|TCGA-A3-0001|61|MALE|Stage IIA\n"
        "TCGA-A3-0002-01|200|0|TCGA-A3-0002|72|FEMALE|[Discrepancy]\n"
    ),
    "biotab": (
        "bcr_patient_uuid|bcr_patient_barcode|gender|vital_status|last_contact_days_to"
        "|death_days_to|birth_days_to|ajcc_pathologic_tumor_stage\n"
        "bcr_patient_uuid|bcr_patient_barcode|gender|vital_status|days_to_last_followup"
        "|days_to_death|days_to_birth|pathologic_stage\n"
        "CDE_ID:|CDE_ID:2673794|CDE_ID:1|CDE_ID:5|CDE_ID:2|CDE_ID:3|CDE_ID:4|CDE_ID:6\n"
        "u1|TCGA-A3-0001|MALE|Dead|20|100|-22300|Stage IIA\n"
        "u2|TCGA-A3-0002|FEMALE|Alive|200|[Not Applicable]|-26400|[Not Available]\n"
    ),
    "firehose": (
        "Hybridization REF|tcga-a3-0001|tcga-a3-0002\nComposite Element REF|value|value\n"
        "years_to_birth|61|72\nvital_status|1|0\ndays_to_death|100|NA\n"
        "days_to_last_followup|NA|200\npathologic_stage|stage iia|NA\ngender|male|female\n"
    ),
    "gdc": (
        "cases.case_id|cases.submitter_id|demographic.age_at_index|demographic.days_to_death"
        "|demographic.gender|demographic.vital_status|diagnoses.ajcc_pathologic_stage"
        "|diagnoses.days_to_last_follow_up|diagnoses.diagnosis_is_primary_disease|treatments.type\n"
        "u1|TCGA-A3-0001|61|100|male|Dead|Stage IV|'--|FALSE|drug\n"
        "u1|TCGA-A3-0001|61|100|male|Dead|Stage IIA|20|TRUE|drug\n"
        "u1|TCGA-A3-0001|61|100|male|Dead|Stage IIA|20|TRUE|radiation\n"
        "u2|TCGA-A3-0002|72|'--|female|Alive|'--|200|TRUE|drug\n"
    ),
    "cbioportal": (
        "#Patient|Age|Sex|Stage|Status|Months\n#STRING|NUMBER|STRING|STRING|STRING|NUMBER\n"
        "#1|1|1|1|1|1\nPATIENT_ID|AGE|SEX|AJCC_PATHOLOGIC_TUMOR_STAGE|OS_STATUS|OS_MONTHS\n"
        "TCGA-A3-0001|61|Male|STAGE IIA|1:DECEASED|3.285420945\n"
        "TCGA-A3-0002|72|Female||0:LIVING|6.570841889"
    ),
}


@pytest.mark.parametrize("text", SOURCES.values(), ids=SOURCES)
def test_known_sources(obs_of, text):
    obs = obs_of(text, patients=TCGA)
    assert_survival(obs, [100, 200], [1, 0])
    assert obs[["age", "sex"]].values.tolist() == [[61, "male"], [72, "female"]]
    assert obs["stage"].dropna().to_dict() == {TCGA[0]: "IIA"}


def test_linkedomics_age_in_months_is_not_age(obs_of):
    obs = obs_of("attrib_name|P1|P2|P3\nAge|729|838|904\nVital.Status|Living|Deceased|Living\n")
    assert "age" not in obs
    assert obs[["Age", "os_event"]].values.tolist() == [[729, 0], [838, 1], [904, 0]]


def test_a_data_frame_keeps_its_order_of_categories(obs_of):
    risk = pd.Categorical(["low", "high", None], ["low", "high"], ordered=True)
    obs = obs_of(
        pd.DataFrame({"risk": risk, "id": [3, 1, 2], "x": [0.1, 1e-9, 7]}), ["1", "2", "3"]
    )
    assert obs["risk"].cat.codes.tolist() == [1, -1, 0]
    assert obs["risk"].cat.ordered
    assert obs["x"].tolist() == [1e-9, 7, 0.1]


def test_add_clinical_matches_by_name(mdata):
    names = sorted(mdata.obs_names, reverse=True)
    table = pd.DataFrame({"rank": range(len(names))}, index=names)
    for data in (mdata, mdata["rna"], mdata[mdata.obs_names[:9]]):
        mu.io.add_clinical(data, table)
        assert data.obs["rank"].tolist() == [names.index(name) for name in data.obs_names]


def test_add_clinical_fills_gaps_and_never_overwrites_unasked(mdata, snapshot):
    first, second = mdata.obs_names[:2]
    mu.io.add_clinical(mdata, pd.DataFrame({"arm": ["a"]}, [first]))
    mu.io.add_clinical(mdata, pd.DataFrame({"arm": ["a", "b"]}, [first, second]))
    assert mdata.obs["arm"].dropna().to_dict() == {first: "a", second: "b"}

    before, other = snapshot(mdata), pd.DataFrame({"new": [1], "arm": ["c"]}, [first])
    with pytest.raises(ValueError, match=r"obs\['arm'\].*overwrite=True"):
        mu.io.add_clinical(mdata, other)
    with pytest.raises(ValueError, match="No clinical column 'months'"):
        mu.io.add_clinical(mdata, other, time="months")
    assert snapshot(mdata) == before
    mu.io.add_clinical(mdata, other, overwrite=True)
    assert mdata.obs["arm"].dropna().to_dict() == {first: "c"}
