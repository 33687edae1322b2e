"""A column is ours by what it holds, and not by its name."""

import pandas as pd
import pytest

from muomics_dl import _data


def write(data):
    labels = _data.groups(data, "true_subtype")
    _data.write_obs(data, {"subtype": labels, "score": _data.column(data, "age") / 7})


@pytest.fixture
def labelled(mdata):
    write(mdata)
    mdata.uns["subtype"] = {"tool": "kmeans"}
    return mdata


def move_one_patient(obs):
    obs.loc[obs.index[obs["subtype"] == "1"][0], "subtype"] = "2"


EDITS = {
    "replaced": lambda obs: obs.__setitem__("subtype", "curated"),
    "merged": lambda obs: obs.__setitem__("subtype", obs["subtype"].astype(str).replace("3", "2")),
    "one patient": move_one_patient,
    "numbers": lambda obs: obs.__setitem__("score", obs["score"].round()),
}


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("rows", [slice(None), slice(60, 5, -1)])
def test_an_edited_column_is_the_users(labelled, edit, rows):
    part = labelled[rows].copy()
    EDITS[edit](part.obs)
    before = part.obs.copy()
    with pytest.raises(ValueError, match="has been edited"):
        write(part)
    edited = "score" if edit == "numbers" else "subtype"
    _data.write_obs(part, {edited: None})
    pd.testing.assert_frame_equal(part.obs, before)


def test_subsetting_saving_and_renaming_leave_a_column_ours(labelled, round_trip):
    part = round_trip(labelled[100:10:-2].copy())
    part.obs["subtype"] = part.obs["subtype"].cat.rename_categories(["c", "b", "a"])
    write(part)
    assert set(part.obs["subtype"]) == {"1", "2", "3"}


def test_names_given_to_labels_that_no_clustering_made_are_the_users(mdata):
    write(mdata)
    mdata.obs["subtype"] = mdata.obs["subtype"].cat.rename_categories(["c", "b", "a"])
    assert not _data.is_ours(mdata, "subtype")
