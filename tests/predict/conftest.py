import mudata
import pytest

import muomics_dl as mu
from muomics_dl import _data

SIZES = {"rna": 300, "methylation": 150, "protein": 40}
NAMES = ["A/B", "basal", "C $1$"]


def _rebuilt(cohort, change=lambda mod, adata: adata, mods=None):
    with _data.mudata_options():
        new = mudata.MuData({mod: change(mod, cohort[mod].copy()).copy() for mod in mods or SIZES})
    for name in cohort.obs.drop(columns=_data.written_columns(cohort)):
        new.obs[name] = cohort.obs[name].reindex(new.obs_names)
    return new


@pytest.fixture(scope="session")
def rebuilt():
    """Copy a cohort, with some of its modalities and a change to each."""
    return _rebuilt


@pytest.fixture(scope="session")
def halves():
    cohort = mu.datasets.simulate(n_obs=300, n_vars=SIZES, effect=2.0, rng=3)
    cohort.obs["group"] = cohort.obs["true_subtype"].cat.rename_categories(NAMES)
    first = set(cohort.obs_names[:180])
    return (
        _rebuilt(cohort, lambda _, adata: adata[adata.obs_names.isin(first)]),
        _rebuilt(cohort, lambda _, adata: adata[~adata.obs_names.isin(first)]),
    )


@pytest.fixture(scope="session")
def model(halves):
    mu.pp.normalize(halves[0])
    return mu.tl.classifier(halves[0], mu.tl.sda(halves[0]), groupby="group")


@pytest.fixture
def training(halves, model):
    return _rebuilt(halves[0])


@pytest.fixture
def new(halves):
    return _rebuilt(halves[1])
