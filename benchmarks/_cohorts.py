"""The 42 labelled cohorts, their two halves, and the protocol that lets every method run."""

from pathlib import Path

import numpy as np
import pandas as pd
from mudata import MuData
from sklearn.metrics import adjusted_rand_score

import muomics_dl as mu
from muomics_dl._data import mudata_options

HALVES = ("tuning", "held_out")
LEAST_CLASS = 5
FOUND_F1 = 0.8
RARE_SHARE = 1 / 8


def catalogue(data: Path) -> pd.DataFrame:
    """List the cohorts by name, each with its `folder`, its `truth` column and its `half`.

    Cohorts with one assay, and those with several, are dealt to the halves in order of size.
    Defaults are developed on the tuning half alone.
    """
    table = pd.read_csv(data / "benchmark.tsv", sep="\t", index_col="name")
    table["several_assays"] = table["assays"].str.contains(" ")
    by_size = table.sort_values(["several_assays", "patients", "name"]).index
    table["half"] = pd.Series(np.resize(HALVES, len(table)), by_size)
    return table[["folder", "truth", "several_assays", "half"]]


def subset(mdata: MuData, patients: dict[str, pd.Index]) -> MuData:
    """Copy some patients of some modalities."""
    with mudata_options():
        return MuData({mod: mdata[mod][names].copy() for mod, names in patients.items()})


def complete_cohort(data: Path, name: str) -> tuple[MuData, pd.Series, pd.DataFrame]:
    """Return a cohort with no clinical column, its known classes, and its clinical table.

    Assays that cover under 45% of it are left out, and patients with all the others are kept.
    """
    entry = catalogue(data).loc[name]
    mdata = mu.io.read_cohort(data / entry["folder"])
    mods = [mod for mod, adata in mdata.mod.items() if adata.n_obs >= 0.45 * mdata.n_obs]
    shared = pd.Index(sorted(set.intersection(*(set(mdata[mod].obs_names) for mod in mods))))
    clinical = mdata.obs.reindex(shared)
    truth = clinical[entry["truth"]].astype(object)
    return subset(mdata, dict.fromkeys(mods, shared)), truth, clinical


def subsample(mdata: MuData, number: int) -> MuData:
    """Draw 80% of the patients, the same for every method."""
    drawn = np.random.default_rng(number).choice(mdata.obs_names, int(0.8 * mdata.n_obs), False)
    return subset(mdata, dict.fromkeys(mdata.mod, pd.Index(sorted(drawn))))


def true_k(truth: pd.Series) -> int:
    """Count the known classes of five or more patients; of three or more in cohorts under 100."""
    return int((truth.value_counts() >= (LEAST_CLASS if len(truth) >= 100 else 3)).sum())


def ari(first: pd.Series, second: pd.Series) -> float:
    """Return the adjusted Rand index over the patients who have both labels."""
    both = pd.concat([first, second], axis=1).dropna().astype(str)
    return adjusted_rand_score(both.iloc[:, 0], both.iloc[:, 1])


def classes_found(truth: pd.Series, groups: pd.DataFrame) -> pd.DataFrame:
    """Match each known class with the reported groups, given as patients-by-groups booleans.

    Returns a row for each class of five or more: its best `f1`, and if it is `found` and `rare`.
    """
    truth = truth.dropna()
    classes = pd.get_dummies(truth).loc[:, lambda table: table.sum() >= LEAST_CLASS]
    members = groups.reindex(truth.index, fill_value=False).to_numpy(float)
    sizes = classes.sum().to_numpy()
    shared = classes.to_numpy(float).T @ members
    f1 = (2 * shared / (sizes[:, None] + members.sum(axis=0))).max(axis=1)
    return pd.DataFrame(
        {"f1": f1, "found": f1 >= FOUND_F1, "rare": sizes < RARE_SHARE * len(truth)},
        classes.columns,
    )
