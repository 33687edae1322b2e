import anndata
import mudata
import numpy as np
import pandas as pd
import pytest

import muomics_dl as mu
from muomics_dl import _data

SIZES = {"rna": 300, "methylation": 150, "cna": 90, "protein": 40}


def _awkward_cohort():
    plain = mu.datasets.simulate(n_obs=120, n_vars=SIZES, effect=2.0, rng=1)
    rng = np.random.default_rng(0)
    mods = {name: adata[rng.permutation(adata.n_obs)].copy() for name, adata in plain.mod.items()}
    for name in ("rna", "cna"):
        mods[name].var_names = ["TP53", *mods[name].var_names[1:]]
    with _data.mudata_options():
        mdata = mudata.MuData(mods)
    for name in plain.obs:
        mdata.obs[name] = plain.obs[name].reindex(mdata.obs_names)
    mdata.obs["group"] = mdata.obs["true_subtype"].cat.rename_categories(["A/B", "basal", "C $1$"])
    return mdata


@pytest.fixture(scope="session")
def make_cohort():
    """Build the standard cohort afresh: for fixtures of a wider scope."""
    return _awkward_cohort


@pytest.fixture
def mdata():
    """120 patients, three subtypes (`true_subtype`, and `group` with awkward names).

    Rows are in another order in each modality, some patients lack an assay, and TP53 is in two.
    """
    return _awkward_cohort()


@pytest.fixture
def normalized(mdata):
    mu.pp.normalize(mdata)
    return mdata


@pytest.fixture
def min_max(mdata):
    mu.pp.normalize(mdata, preset="gu2019")
    return mdata


@pytest.fixture(params=["h5mu", "zarr"])
def round_trip(request, tmp_path):
    """Save a cohort and read it back, once in each format."""

    def save_and_read(data):
        path = tmp_path / f"saved.{request.param}"
        if request.param == "h5mu":
            mu.io.write_h5mu(data, path)
            return (anndata.read_h5ad if isinstance(data, anndata.AnnData) else mudata.read_h5mu)(
                path
            )
        data.write_zarr(path)
        return (anndata if isinstance(data, anndata.AnnData) else mudata).read_zarr(path)

    return save_and_read


def _describe(value):
    if isinstance(value, pd.DataFrame):
        return value.to_csv()
    if hasattr(value, "items"):
        return {key: _describe(item) for key, item in value.items()}
    return repr(np.asarray(value).tolist())


@pytest.fixture(scope="session")
def snapshot():
    """Describe everything in a cohort, so that `snapshot(mdata) == before` shows it unchanged."""

    def describe(data):
        parts = {name: _describe(getattr(data, name)) for name in ("obs", "obsm", "uns")}
        for name, adata in _data.modalities(data).items():
            slots = ("X", "obs", "var", "uns", "obsm", "varm", "layers")
            parts["mod", name] = {slot: _describe(getattr(adata, slot)) for slot in slots}
        return parts

    return describe
