"""Survival: the right columns, coding and unit, or a refusal that says what to state."""

import numpy as np
import pandas as pd
import pytest

import muomics_dl as mu

NAN = np.nan
IDS = ["P1", "P2", "P3", "P4"]
DAYS, DIED = [900, 1200, 30, 2000], [1, 0, 1, 0]
MONTHS = [days / 30.4375 for days in DAYS]
START = pd.to_datetime(["2010-01-13", "2011-02-03", "2012-03-04", "2013-04-05"])
END = START + pd.to_timedelta(DAYS, "D")


def words(dead, alive):
    return [dead if died else alive for died in DIED]


def obs(columns, **stated):
    rna = pd.DataFrame(1.5, ["g1"], IDS)
    clinical = pd.DataFrame({"patient": IDS} | columns)
    settings = {"files": {"clinical": stated}}
    return mu.io.read_cohort({"rna": rna}, clinical=clinical, settings=settings).obs


def assert_endpoint(table, name="os", days=DAYS, events=DIED):
    np.testing.assert_allclose(table[f"{name}_days"], days)
    np.testing.assert_array_equal(table[f"{name}_event"], events)


def dated(form):
    return {
        "Date of diagnosis": START.strftime(form),
        "death_date": END.strftime(form).where(np.array(DIED) == 1, ""),
        "last_follow_up_date": END.strftime(form).where(np.array(DIED) == 0, ""),
    }


READ = {
    "death beside a relapse": {"os_days": DAYS, "death": DIED, "rfs_days": 5, "event": 1},
    "dead beside a status": {"os_days": DAYS, "status": 0, "dead": DIED},
    "the word decides": {"os_days": DAYS, "os_status": words("0:Dead", "1:Alive")},
    "words under any name": {"os_days": DAYS, "event": 1, "state": words("dead", "alive")},
    "a legend for the living": {"os_days": DAYS, "status (1=alive)": words(0, 1)},
    "a legend for both": {"os_days": DAYS, "status (alive=1, dead=0)": words(0, 1)},
    "CNSR": {"os_days": DAYS, "OS_CNSR": [0, 1, 0, 2]},
    "censored": {"os_days": DAYS, "censored": words("no", "yes")},
    "alive": {"survival_days": DAYS, "alive": words(False, True)},
    "a legend": {"Overall survival, days": DAYS, "Censor (alive=1; dead=0)": words(0, 1)},
    "words in a censor column": {"OS": DAYS, "censor": words("dead", "censored")},
    "causes": {"os_m": MONTHS, "VITAL_STATUS": ["Died of Disease", "NED", "DOC", "AWD"]},
    "two units": {"OS_MONTHS": np.round(MONTHS), "OS_DAYS": DAYS, "OS_STATUS": DIED},
    "too long for months": {"futime": DAYS, "fustat": DIED},
    "one follow-up": {"days_to_last_followup": DAYS, "Overall_Survival_Status": DIED},
    "one time to death": {"months_to_death": MONTHS, "vital_status": DIED},
    "ICGC": {
        "donor_vital_status": words("deceased", "alive"),
        "donor_survival_time": [900, None, 30, 2000],
        "donor_interval_of_last_followup": [800, 1200, 30, 1500],
    },
    "ISO dates": dated("%Y-%m-%d"),
    "day first": dated("%d/%m/%Y"),
    "month first": dated("%m/%d/%y") | {"vital_status": words("dead", "alive")},
    "months by name": dated("%d-%b-%Y"),
    "timestamps": {"surgery_date": START, "last_contact_date": END, "status": DIED},
    "a spreadsheet's dates": {
        "diagnosis_date": [42005] * 4,
        "follow_up": [42005 + days for days in DAYS],
        "status": DIED,
    },
}


@pytest.mark.parametrize("columns", READ.values(), ids=READ)
def test_overall_survival(columns):
    assert_endpoint(obs(columns))


REFUSED = {
    "may belong to 'rfs_days'": (
        {"os_days": DAYS, "rfs_days": 5, "event": DIED},
        {"event": "event"},
    ),
    "could each be the event": (
        {"time_days": DAYS, "death": DIED, "event": 1},
        {"event": "death"},
    ),
    "could each be the time": (
        {"os_days": DAYS, "os_months": 1, "os_event": DIED},
        {"time": "os_days"},
    ),
    "may mean an event or none": ({"os_days": DAYS, "os_censor": words(0, 1)}, {"event_value": 0}),
    "may belong to 'time_to_relapse'": (
        {"os_days": DAYS, "time_to_relapse": 5, "status": DIED},
        {"event": "status"},
    ),
    "holds '0:Gone'": (
        {"os_days": DAYS, "os_status": words("0:Gone", "1:Here")},
        {"event_value": "0:Gone"},
    ),
    "Coded 1/2": ({"os_days": DAYS, "status": words(2, 1)}, {"event_value": [2]}),
    "days or months": ({"OS.time": MONTHS, "OS": DIED}, {"unit": "months"}),
    "over 60 years": ({"os_months": DAYS, "os_event": DIED}, {"unit": "days"}),
    "when follow-up began": (
        {"entry": START, "follow_up": END, "status": DIED},
        {"start": "entry"},
    ),
    "could each be the start": (
        dated("%Y-%m-%d") | {"surgery_date": END},
        {"start": "Date of diagnosis"},
    ),
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_is_refused_can_be_stated(message):
    columns, stated = REFUSED[message]
    with pytest.raises(ValueError, match=rf'{message}.*files\."clinical"\.os = '):
        obs(columns)
    assert_endpoint(obs(columns, os=stated))
    assert not {"os_days", "os_event"} & set(obs(columns, os=False))


@pytest.mark.parametrize(
    "columns",
    [
        {"survival_time": [999, 12, 888, 9999]},
        {"os_months": [999, 12, 30, 40]},
        {"os_days": [42005, 42100, 43000, 41000]},
        {"follow_up": [42005, 42100, 43000, 41000]},
    ],
)
def test_codes_and_dates_are_no_times(columns):
    with pytest.raises(ValueError, match=next(iter(columns))):
        obs(columns | {"status": DIED})


def test_months_under_the_name_of_days(obs_of):
    rows = "".join(f"P{i}|{i}.5|1\n" for i in range(1, 20))
    with pytest.raises(ValueError, match="named for days, and holds small fractions"):
        obs_of("id|os_days|os_event\n" + rows)


def test_dates_that_could_be_either():
    columns = {"diagnosis_date": "01/02/2020", "date_of_last_contact": "01/03/2020", "dead": DIED}
    with pytest.raises(ValueError, match='dates = "day first"'):
        obs(columns)
    assert_endpoint(obs(columns, os={"dates": "day first"}), days=[29] * 4)
    assert_endpoint(obs(columns, os={"dates": "month first"}), days=[1] * 4)


def test_cnsr_named_by_hand():
    mdata = mu.io.read_cohort({"rna": pd.DataFrame(1.5, IDS, ["g1"])}, patients_in="rows")
    trial = pd.DataFrame({"USUBJID": IDS, "AVAL": DAYS, "CNSR": words(0, 1)})
    mu.io.add_clinical(mdata, trial, time="AVAL", event="CNSR", time_unit="days")
    assert_endpoint(mdata.obs)


def test_other_endpoints():
    table = obs(
        {
            "PFS_MONTHS": MONTHS,
            "PFS_STATUS": words("1:PROGRESSION", "0:CENSORED"),
            "DSS_MONTHS": MONTHS,
            "DSS_STATUS": words("1:DEAD WITH TUMOR", "0:ALIVE OR DEAD TUMOR FREE"),
            "PFI.time": DAYS,
            "PFI": DIED,
            "Disease Free (Months)": MONTHS,
            "Disease Free Status": words("Recurred/Progressed", "DiseaseFree"),
            "t.dmfs": DAYS,
            "e.dmfs": DIED,
        }
    )
    for name in ("pfs", "dss", "pfi", "dfs", "dmfs"):
        assert_endpoint(table, name)
    assert "os_days" not in table


def test_an_unclear_second_endpoint_is_set_aside(caplog):
    table = obs({"os_days": DAYS, "os_event": DIED, "pfs_days": DAYS, "pfs_event": words(2, 1)})
    assert list(table) == ["os_days", "os_event", "pfs_days_unread", "pfs_event_unread"]
    assert "Coded 1/2" in caplog.text


def test_the_living_with_a_date_of_death(caplog):
    columns = {"vital_status": words("dead", "alive"), "days_to_death": [900, 1500, 30, 100]}
    table = obs(columns | {"days_to_last_followup": DAYS})
    assert_endpoint(table, days=[900, NAN, 30, 2000], events=[1, NAN, 1, 0])
    assert "left out the survival of 1 patient: 'P2'" in caplog.text
    table = obs({"os_days": DAYS, "dead": DIED, "date_of_death": ["", "2020-01-01", "", ""]})
    assert table["os_event"].isna().tolist() == [False, True, False, False]


def test_follow_up_from_another_table():
    visits = pd.DataFrame(
        {"cases.submitter_id": ["P2", "P2", "P4"], "follow_ups.days_to_follow_up": [5, 1200, 9]}
    )
    cases = pd.DataFrame(
        {
            "cases.submitter_id": IDS,
            "demographic.vital_status": words("Dead", "Alive"),
            "demographic.days_to_death": [900, None, 30, None],
            "diagnoses.days_to_last_follow_up": [None, None, None, 2000],
        }
    )
    rna = pd.DataFrame(1.5, ["g1"], IDS)
    assert_endpoint(mu.io.read_cohort({"rna": rna}, clinical=[cases, visits]).obs)


def test_ages(caplog):
    np.testing.assert_array_equal(obs({"age": [61, 999, -1, 70]})["age"], [61, NAN, NAN, 70])
    assert "left out the age of 2 patients" in caplog.text
    months = {"age": [12, 30, 130, 250]}
    assert list(obs(months)) == ["age_unread"]
    assert obs(months, age_unit="months")["age"].tolist() == [1, 2, 10, 20]
    assert obs({"donor_age_at_diagnosis": 45})["age"].tolist() == [45] * 4


NUMBERED = ["1", "2", "3", "4"]


@pytest.mark.parametrize("corner", ["", "X", "Unnamed: 0"])
@pytest.mark.parametrize("name", ["study_id", "Patient No."])
def test_row_numbers_are_no_ids(obs_of, corner, name):
    text = f"{corner}|{name}|x\n1|3|30\n2|1|10\n3|4|40\n4|2|20\n"
    assert obs_of(text, NUMBERED)["x"].tolist() == [10, 20, 30, 40]


def test_ids_that_may_be_row_numbers_must_be_named(obs_of):
    text = "|code|x\n1|c|30\n2|a|10\n3|d|40\n4|b|20\n"
    with pytest.raises(ValueError, match=r'row numbers.*id_column = "column_1"'):
        obs_of(text, NUMBERED)
    stated = {"files": {"clinical.tsv": {"id_column": "column_1"}}}
    assert obs_of(text, NUMBERED, settings=stated)["x"].tolist() == [30, 10, 40, 20]


def test_two_columns_of_the_same_ids(obs_of):
    with pytest.raises(ValueError, match="'id' and 'lab_id' hold the assays' ids"):
        obs_of("id|lab_id|x\n1|3|30\n2|1|10\n3|4|40\n4|2|20\n", NUMBERED)
