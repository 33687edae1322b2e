"""The nine benchmark cohorts, and the protocol that lets every method run on them."""

from pathlib import Path

import numpy as np
import pandas as pd
from mudata import MuData
from sklearn.metrics import adjusted_rand_score

import muomics_dl as mu
from muomics_dl._data import mudata_options

PUBLISHED = {
    "kirc": "subtype_mrna",
    "lgg": "subtype_idh_codel",
    "luad": "subtype_expression",
    "brca": "subtype_pam50",
    "stad": "subtype_tcga",
    "ucec": "subtype_tcga",
    "lihc": "subtype_tcga",
    "acc": "subtype_tcga",
    "gbm_array": "subtype_original",
}


def subset(mdata: MuData, patients: dict[str, pd.Index]) -> MuData:
    """Copy some patients of some modalities, with their clinical data."""
    with mudata_options():
        part = MuData({mod: mdata[mod][names].copy() for mod, names in patients.items()})
    for name in mdata.obs:
        part.obs[name] = mdata.obs[name].reindex(part.obs_names)
    return part


def complete_cohort(data: Path, name: str) -> MuData:
    """Leave out assays that cover under 45% of a cohort; keep the patients with all the others."""
    mdata = mu.io.read_cohort(data / "cohorts" / name)
    mods = [mod for mod, adata in mdata.mod.items() if adata.n_obs >= 0.45 * mdata.n_obs]
    shared = sorted(set.intersection(*(set(mdata[mod].obs_names) for mod in mods)))
    return subset(mdata, dict.fromkeys(mods, pd.Index(shared)))


def subsample(mdata: MuData, number: int) -> MuData:
    """Draw 80% of the patients, the same for every method."""
    drawn = np.random.default_rng(number).choice(mdata.obs_names, int(0.8 * mdata.n_obs), False)
    return subset(mdata, dict.fromkeys(mdata.mod, pd.Index(sorted(drawn))))


def published_k(mdata: MuData, name: str) -> int:
    """Count the published classes of five or more patients."""
    return int((mdata.obs[PUBLISHED[name]].value_counts() >= 5).sum())


def ari(first: pd.Series, second: pd.Series) -> float:
    """Return the adjusted Rand index over the patients who have both labels."""
    both = pd.concat([first, second], axis=1).dropna().astype(str)
    return adjusted_rand_score(both.iloc[:, 0], both.iloc[:, 1])
