import anndata
import mudata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import muomics_dl as mu
from muomics_dl import _data

PARAMS = {
    "none": None,
    "sizes": (3, 2),
    "empty": [],
    "nested": [[1, 2], [3]],
    "by_name": {"a/b": 1},
    "reference": "basal",
    "seed": 2**63 - 1,
    "flag": True,
}


def store_example(mdata, **sources):
    table = pd.DataFrame(
        {
            "group": ["A/B", "basal", None],
            "p": pd.array([0.1, None, 0.3], dtype="Float64"),
            "reason": [None, None, None],
        }
    )
    tables = {"main": table, "nothing": table.iloc[:0]}
    sources = _data.Sources(groupby="group", **sources)
    _data.store(mdata, "x", tool="survival", params=PARAMS, tables=tables, sources=sources)


def test_a_result_survives_saving(mdata, round_trip):
    store_example(mdata, columns=["age", "stage"], mods=["rna", "protein"])
    before = _data.load(mdata, "x", "survival")
    after = _data.load(round_trip(mdata), "x", "survival")
    assert after.params == before.params == {**PARAMS, "sizes": [3, 2]}
    for name in ("main", "nothing"):
        pd.testing.assert_frame_equal(after.table(name), before.table(name))


def test_renamed_groups_are_followed(mdata):
    store_example(mdata)
    mdata.obs["group"] = mdata.obs["group"].cat.rename_categories(["basal", "A/B", "third"])
    result = _data.load(mdata, "x", "survival")
    assert result.table("main")["group"].tolist()[:2] == ["basal", "A/B"]
    assert result.params["reference"] == "A/B"


@pytest.mark.parametrize("changed", ["group", "age", "rna"])
def test_a_changed_source_makes_a_result_stale(mdata, changed):
    store_example(mdata, columns=["age"], mods=["rna"])
    if changed == "rna":
        mdata["rna"].X[3, 5] += 1
    else:
        mdata.obs[changed] = mdata.obs[changed].to_numpy()[::-1]
    with pytest.raises(mu.StaleResultError, match=changed):
        _data.load(mdata, "x", "survival")


def test_reordering_or_a_sparse_copy_leaves_a_result_fresh(mdata):
    store_example(mdata, mods=["rna"])
    mdata.mod["rna"] = mdata["rna"][::-1, ::-1].copy()
    mdata["rna"].X = sparse.csr_matrix(mdata["rna"].X.astype(np.int64))
    assert len(_data.load(mdata, "x", "survival").table("main")) == 3


def test_a_missing_result_names_the_call(mdata):
    with pytest.raises(mu.MissingStepError, match=r"mu\.tl\.survival\(mdata\)"):
        _data.load(mdata, "survival", "survival")


def test_users_entries_are_never_overwritten(mdata):
    mdata.uns["x"] = "mine"
    with pytest.raises(ValueError, match="key_added"):
        store_example(mdata)
    with pytest.raises(ValueError, match="key_added"):
        _data.write_obs(mdata, {"age": _data.column(mdata, "age")})


def test_a_failed_block_undoes_its_writes(mdata, snapshot):
    def write_then_fail():
        with _data.writing(mdata):
            store_example(mdata)
            _data.write_obs(mdata, {"new": _data.column(mdata, "age")})
            _data.write_obsm(mdata, "X_new", mdata.obs[["age"]])
            _data.write_var(mdata, "rna", {"new": np.arange(300)})
            _data.write_layer(mdata, "rna", "new", mdata["rna"].to_df())
            raise KeyboardInterrupt

    before = snapshot(mdata)
    with pytest.raises(KeyboardInterrupt):
        write_then_fail()
    assert snapshot(mdata) == before


def test_writing_to_a_view_reaches_it_and_not_its_parent(mdata, snapshot):
    before = snapshot(mdata)
    view = mdata[mdata.obs_names[:50]]
    store_example(view)
    _data.write_var(view, "rna", {"new": np.arange(300)})
    assert "x" in view.uns
    assert "new" in view["rna"].var
    assert snapshot(mdata) == before


def test_modalities_subset_without_update_are_aligned_by_name(mdata):
    ages = mdata.obs["age"].copy()
    for name in list(mdata.mod):
        mdata.mod[name] = mdata[name][mdata[name].obs_names > "P060"]
    _data.write_obs(mdata, {"copy": _data.column(mdata, "age")})
    assert mdata.n_obs == 60
    assert mdata.obs["copy"].to_dict() == ages[ages.index > "P060"].to_dict()


def test_a_column_is_found_in_the_modalities(mdata):
    for name in ("rna", "cna"):
        mdata[name].obs["site"] = [patient[-1] for patient in mdata[name].obs_names]
    site = _data.column(mdata, "site").dropna()
    assert set(site.index) == {*mdata["rna"].obs_names, *mdata["cna"].obs_names}
    assert (site == site.index.str[-1]).all()
    mdata["cna"].obs["site"] = "elsewhere"
    with pytest.raises(ValueError, match="disagree"):
        _data.column(mdata, "site")
    assert set(_data.column(mdata, "cna:site").dropna()) == {"elsewhere"}


@pytest.mark.parametrize("as_sparse", [False, True])
def test_backed_files_read_like_arrays(mdata, tmp_path, as_sparse):
    columns = np.array([7, 2, 250])
    expected = mdata["rna"].to_df().sort_index().to_numpy()
    if as_sparse:
        mdata["rna"].X = sparse.csr_matrix(mdata["rna"].X)
    mu.io.write_h5mu(mdata, tmp_path / "c.h5mu")
    backed = mudata.read_h5mu(tmp_path / "c.h5mu", backed=True)
    values = _data.matrix(backed, "rna")
    np.testing.assert_array_equal(values.read(columns), expected[:, columns])
    np.testing.assert_array_equal(values.read(slice(4, 9), slice(3, 8)), expected[3:8, 4:9])
    backed.file.close()


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ([0, 1, np.nan], "binary"),
        ([0, 5, 900], "counts"),
        ([0.5, 5, 900], "continuous"),
        ([0.1, 0.9, np.inf], "betas"),
        ([-2, 0, 1], "copy_number"),
        ([-7, 0, 1], "continuous"),
    ],
)
def test_kinds_are_inferred(values, kind):
    assert _data.kind_of(anndata.AnnData(np.array([values], dtype=float)), None) == kind


def test_a_failed_save_keeps_the_old_file(mdata, tmp_path):
    path = tmp_path / "c.h5mu"
    mu.io.write_h5mu(mdata, path)
    saved = path.read_bytes()
    mdata.uns["broken"] = object()
    with pytest.raises(Exception, match="No method registered"):
        mu.io.write_h5mu(mdata, path)
    assert path.read_bytes() == saved
    assert list(tmp_path.iterdir()) == [path]
