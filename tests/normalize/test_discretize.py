"""pp.discretize, pp.filter_bernoulli, and the network that follows them."""

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from mudata import MuData
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import muomics_dl as mu
from muomics_dl import _data

GENES = ["spread", "steady", "dosed"]
# The normals' sd is 1 for `spread` and `dosed`, and 0.1 for `steady`; liver's are 4 higher.
NORMALS = np.array([[4, 4.9, 4], [5, 5, 5], [6, 5.1, 6]])
TUMOURS = {
    "within": ([8.05, 6.55, 1.95], [0, 0, 0]),  # the limits are 3.09 sd, and log2(3) = 1.585
    "above": ([8.1, 6.6, 9], [1, 1, 1]),
    "below": ([1.9, 3.4, 1], [1, 1, 1]),
    "gained": ([9, np.nan, 9], [1, np.nan, 0]),
    "lost": ([5, 5, 1], [0, 0, 0]),
    "liver": ([9, 5, 9], [0, 1, 0]),
}


def cohort(**tables):
    with _data.mudata_options():
        return MuData({mod: AnnData(table.astype(float)) for mod, table in tables.items()})


@pytest.fixture
def tissues():
    values = np.vstack([[row for row, _ in TUMOURS.values()], NORMALS, NORMALS + 4])
    names = [*TUMOURS, "k1", "k2", "k3", "l1", "l2", "l3"]
    cna = pd.DataFrame({"dosed": [-1, 1, -2, 0.1]}, index=["above", "gained", "lost", "below"])
    mdata = cohort(rna=pd.DataFrame(values, names, GENES), cna=cna)
    mdata.obs["normal"] = ~mdata.obs_names.isin(TUMOURS)
    is_liver = mdata.obs_names.isin(["liver", "l1", "l2", "l3"])
    mdata.obs["tissue"] = np.where(is_liver, "liver", "kidney")
    return mdata


@pytest.mark.parametrize("form", ["column", "names", "mask", "cohort"])
def test_the_papers_rules(tissues, form):
    is_normal = tissues.obs["normal"]
    normals = {"column": "normal", "names": tissues.obs_names[is_normal], "mask": is_normal.values}
    if form == "cohort":
        apart = tissues["rna"][tissues.obs_names[is_normal], ::-1].copy()
        apart.obs["tissue"] = tissues.obs["tissue"]
        with _data.mudata_options():
            normals[form], tissues = apart, tissues[~is_normal.values].copy()
    values = tissues["rna"].X.copy()
    mu.pp.discretize(tissues, normals=normals[form], tissue="tissue", cna="cna")
    states = tissues["rna"].to_df("aberrant")
    np.testing.assert_array_equal(states.loc[list(TUMOURS)], [x for _, x in TUMOURS.values()])
    assert states.drop(index=list(TUMOURS)).isna().all(axis=None)
    np.testing.assert_array_equal(tissues["rna"].X, values)


def test_sequencing_depth_is_not_aberrant():
    rng = np.random.default_rng(0)
    means = np.tile(rng.uniform(200, 2000, 200), (30, 1))
    means[20:] *= 10
    means[20:, 0] *= 8
    counts = pd.DataFrame(rng.poisson(means)).rename(index=str, columns=str)
    mdata = cohort(rna=counts)
    mu.pp.discretize(mdata, normals=counts.index[:20])
    assert mdata["rna"].layers["aberrant"][20:].sum(axis=0).tolist() == [10] + [0] * 199


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"normals": ["k1", "k2", "k3", "l1"]}, "fewer for 'liver'"),
        ({"normals": [True] * 12}, "no tumour"),
        ({"normals": "tissue"}, "True and False"),
        ({"cna": "cnv", "mod": "rna"}, "No modality named 'cnv'"),
        ({"tail": 0.5}, "tail must"),
        (
            {
                "normals": AnnData(pd.DataFrame(2 ** (NORMALS + 5.5), list("abc"), GENES)),
                "tissue": None,
            },
            "scales",
        ),
    ],
)
def test_bad_input_changes_nothing(tissues, snapshot, arguments, message):
    before = snapshot(tissues)
    with pytest.raises(ValueError, match=message):
        mu.pp.discretize(tissues, **{"normals": "normal", "tissue": "tissue"} | arguments)
    assert snapshot(tissues) == before


def test_numbers_of_copies_are_refused(tissues):
    tissues["cna"].X = np.full((4, 1), 2.0)
    with pytest.raises(ValueError, match="numbers of copies"):
        mu.pp.discretize(tissues, normals="normal", cna="cna")


def test_filter_drops_uniform_and_tissue_specific_genes():
    place = np.arange(100)
    genes = {
        "rare": place < 4,
        "at 90": place >= 10,
        "at 89": place % 9 == 1,
        "only first": place < 40,
        "never last": place < 70,
        "half": place % 2,
    }
    mdata = cohort(rna=pd.DataFrame(genes).rename(index=str))
    mdata.obs["tissue"] = np.repeat(["a", "b", "c"], [40, 30, 30])

    def kept(**arguments):
        mu.pp.filter_bernoulli(mdata, **arguments)
        return set(mdata["rna"].var.query("selected").index)

    assert kept(tissue="tissue") == {"at 89", "half"}
    assert kept() == set(genes) - {"rare", "at 90"}
    assert kept(threshold=0.95) == set(genes) - {"rare"}


def test_filter_needs_states(mdata):
    for mod in (None, "rna"):
        with pytest.raises(mu.MissingStepError, match=r"pp\.discretize"):
            mu.pp.filter_bernoulli(mdata, mod)


def test_the_network_follows_directly(round_trip):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(4), 30)  # group 0 is normal
    shifted = (rng.random((4, 150)) < 0.3)[groups] & (rng.random((120, 150)) < 0.8)
    values = pd.DataFrame(rng.normal(size=(120, 150)) + 6 * shifted * (groups > 0)[:, None])
    values = values.rename(index=str, columns=str)
    mdata = cohort(rna=values, protein=values.iloc[:, :5])
    mu.pp.normalize(mdata)
    mu.pp.discretize(mdata, normals=groups == 0)
    mu.pp.filter_bernoulli(mdata)
    mdata = round_trip(mdata)
    encoder = mu.tl.dbn(mdata, preset="young2017", tower_layers=[80, 40, 20])
    assert list(encoder.scalers) == ["rna"]
    assert all((x.decoder != x.weight).any() for x in encoder.stack.layers)
    assert np.isnan(mdata.obsm["X_dbn"][:30]).all()
    labels = KMeans(3, n_init=5, random_state=0).fit_predict(mdata.obsm["X_dbn"][30:])
    assert adjusted_rand_score(groups[30:], labels) > 0.9
    assert [encoder.transform(mdata, level=x).shape[1] for x in (1, 2, 3)] == [80, 40, 20]
    mu.tl.reconstruction(mdata, encoder)
    (row,) = mu.get.reconstruction(mdata).itertuples()
    assert row.squared_error < row.baseline_error
