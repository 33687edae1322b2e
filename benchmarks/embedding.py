"""Score the default embedding beside its controls, at the true number of classes.

`consensus` is the ARI of k-means consensus with the known classes, and `kmeans` that of single runs
on 60% of the patients. `purity` is the share of a patient's nearest neighbours, as many as their
class has members, who are of that class, averaged over the classes. `seeds` is the ARI between two
seeds' consensus labels. `patchy` hides each assay of each patient with a probability of 0.3.
"""

import logging
from typing import Any

import numpy as np
import pandas as pd
from _cohorts import HALVES, ari, catalogue, complete_cohort, subset, true_k
from _common import arguments
from mudata import MuData
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

import muomics_dl as mu
from muomics_dl._cluster.consensus import consensus_labels

METHODS: dict[str, dict[str, Any]] = {
    "default": {},
    "no clustering loss": {"neighbour_pull": 0},
    "no network": {"joint_layers": ()},
}


def purity(embedding: pd.DataFrame, truth: pd.Series) -> float:
    truth = truth.reindex(embedding.index).dropna()
    points, classes = embedding.loc[truth.index], pd.factorize(truth)[0]
    alike = classes[cdist(points, points).argsort()[:, 1:]] == classes[:, None]
    sizes = np.bincount(classes)
    return np.mean([alike[classes == x, : sizes[x] - 1].mean() for x in np.flatnonzero(sizes >= 3)])


def single_runs(embedding: pd.DataFrame, truth: pd.Series) -> float:
    scores = []
    for seed in range(10):
        drawn = embedding.sample(frac=0.6, random_state=seed)
        labels = KMeans(true_k(truth), n_init=1, random_state=seed).fit_predict(drawn)
        scores.append(ari(pd.Series(labels, drawn.index), truth))
    return np.mean(scores)


def embedded(mdata: MuData, k: int, seed: int, **settings: Any) -> tuple[pd.DataFrame, pd.Series]:
    mu.tl.sda(mdata, rng=seed, **settings)
    embedding = pd.DataFrame(mdata.obsm["X_sda"], mdata.obs_names).dropna()
    return embedding, pd.Series(consensus_labels(embedding.to_numpy(), k, seed), embedding.index)


def patchy(mdata: MuData) -> MuData:
    rng = np.random.default_rng(0)
    return subset(mdata, {x: mdata.obs_names[rng.random(mdata.n_obs) > 0.3] for x in mdata.mod})


def scores(mdata: MuData, truth: pd.Series, methods: list[str]) -> pd.DataFrame:
    k, thinned, rows = true_k(truth), patchy(mdata) if len(mdata.mod) > 1 else None, {}
    for cohort in (mdata, thinned) if thinned else (mdata,):
        mu.pp.normalize(cohort)
    for name in methods:
        (embedding, labels), (_, again) = (embedded(mdata, k, x, **METHODS[name]) for x in (0, 1))
        rows[name] = {
            "consensus": (ari(labels, truth) + ari(again, truth)) / 2,
            "kmeans": single_runs(embedding, truth),
            "purity": purity(embedding, truth),
            "seeds": ari(labels, again),
            "patchy": ari(embedded(thinned, k, 0, **METHODS[name])[1], truth) if thinned else None,
        }
    return pd.DataFrame(rows, dtype=float).T


def main() -> None:
    parser = arguments(__doc__, needs_data=True)
    parser.add_argument("--halves", nargs="+", choices=HALVES, default=HALVES)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    options = parser.parse_args()
    logging.getLogger("muomics_dl").setLevel(logging.ERROR)
    cohorts = catalogue(options.data).query("half in @options.halves")
    found = {
        x: scores(*complete_cohort(options.data, x)[:2], options.methods) for x in cohorts.index
    }
    table = pd.concat(found, names=["name", "method"]).join(cohorts[["half", "several_assays"]])
    for split in ([], ["half"], ["several_assays"]):
        means = table.groupby([*split, "method"])[[*found[cohorts.index[0]]]].mean()
        print(means.round(3).to_string(), end="\n\n")


if __name__ == "__main__":
    main()
