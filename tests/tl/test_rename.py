import pandas as pd
import pytest

import muomics_dl as mu

NAMES = {"1": "2", "2": "IDH/codel", "3": "=basal"}


@pytest.fixture(scope="module")
def analysed(make_cohort):
    mdata = make_cohort()
    model = mu.tl.subtype(mdata, k=3, cluster_args={"n_resamples": 20})
    mu.tl.survival(mdata, reference="1", n_permutations=19)
    mu.tl.differential(mdata, "protein")
    mu.tl.importance(mdata, model)
    mu.tl.predict(mdata, model)
    return mdata, model


@pytest.mark.parametrize("round_trip", ["h5mu"], indirect=True)
def test_the_names_reach_every_result_and_the_model(analysed, make_cohort, round_trip):
    before, model = analysed
    mdata = before.copy()
    named = mu.tl.rename(mdata, NAMES, model=model)
    assert (model.groups, named.groups) == (list(NAMES), list(NAMES.values()))
    mdata = round_trip(mdata)
    for read in (
        lambda data: mu.get.survival(data, table="groups")["group"],
        lambda data: mu.get.survival(data, table="cox")["reference"],
        lambda data: mu.get.differential(data, "protein")["group"],
        lambda data: mu.get.importance(data)["group"],
        lambda data: mu.get.predict(data)["subtype"],
        lambda data: mu.get.subtype(data)["subtype"],
    ):
        expected = read(before).astype(object).replace(NAMES)
        pd.testing.assert_series_equal(read(mdata).astype(object), expected)
    assert list(mdata.uns["subtype_colors"]) == list(before.uns["subtype_colors"])
    new = make_cohort()
    mu.tl.predict(new, named)
    assert set(new.obs["subtype"].dropna()) == set(NAMES.values())


def test_a_list_names_the_groups_in_order_after_a_renaming_by_hand(analysed):
    mdata = analysed[0].copy()
    mdata.obs["subtype"] = mdata.obs["subtype"].cat.rename_categories(["a", "b", "c"])
    assert mu.tl.rename(mdata, ["c", "a", "b"]) is None
    assert mu.get.survival(mdata, table="groups")["group"].tolist() == ["c", "a", "b"]


def test_a_prediction_is_renamed_with_the_groups_that_nobody_got(analysed, make_cohort):
    new = make_cohort()[:1].copy()
    mu.tl.predict(new, analysed[1])
    mu.tl.rename(new, NAMES)
    assert list(mu.get.predict(new).filter(like="probability_")) == [
        f"probability_{name}" for name in NAMES.values()
    ]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ({"4": "x"}, "no group '4'"),
        ({"1": "2"}, "Two groups would be named '2'"),
        (["a", "b"], "2 names for the 3 groups"),
        ({1: "NA"}, "missing label"),
        ({1: None}, "missing label"),
    ],
)
def test_bad_names_change_nothing(analysed, snapshot, names, message):
    before = snapshot(analysed[0])
    with pytest.raises(ValueError, match=message):
        mu.tl.rename(analysed[0], names, model=analysed[1])
    assert snapshot(analysed[0]) == before
