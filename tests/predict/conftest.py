import anndata
import mudata
import numpy as np
import pandas as pd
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


class Tissues:
    """Logged expression, in which each organ has genes, subtypes and programmes of its own."""

    n_genes = 600

    def cohort(self, n_patients, seed, *, platform=0.0, organ=0, effect=1.0):
        """Draw patients. `platform` is the sd of what another platform adds to each gene."""
        shared, tissue, rng = (np.random.default_rng(x) for x in ([0], [1, organ], [2, seed]))
        level, offsets = shared.normal(size=(2, self.n_genes)) * [[2], [platform]]
        varies = np.arange(self.n_genes) < 400
        level += 10 + varies * tissue.normal(0, 2.5, self.n_genes)
        means = tissue.normal(size=(3, self.n_genes)) * (tissue.random((3, self.n_genes)) < 0.25)
        programmes = rng.normal(size=(n_patients, 4)) @ tissue.normal(0, 0.3, (4, self.n_genes))
        labels = np.arange(n_patients) % 3
        noise = rng.normal(size=(n_patients, self.n_genes)) * np.where(varies, 0.7, 0.25)
        values = level + offsets + varies * (effect * means[labels] + programmes) + noise
        names = [f"patient{seed}-{number:03}" for number in range(n_patients)]
        obs = pd.DataFrame({"group": pd.Categorical.from_codes(labels, NAMES)}, names)
        var = pd.DataFrame(index=[f"g{number:04}" for number in range(self.n_genes)])
        return anndata.AnnData(values, obs, var)


@pytest.fixture(scope="session")
def tissues():
    return Tissues()
