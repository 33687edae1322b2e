"""Score our subtypes and the peers' on nine cohorts: agreement, stability, survival and time.

Every method gets the published number of subtypes, and the peers our normalised features. Labels
are kept in --out, so an interrupted run goes on where it stopped.
"""

import time
from collections.abc import Callable
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import _peers
import numpy as np
import pandas as pd
from _cohorts import PUBLISHED, ari, complete_cohort, published_k, subsample, subset
from _common import arguments
from joblib import Parallel, delayed
from mudata import MuData

import muomics_dl as mu
from muomics_dl._survival import logrank

SURVIVAL_KS = [2, 3, 4, 5]


class Method(NamedTuple):
    label: Callable[[MuData, list[int], int], pd.DataFrame]  # a column a k
    n_seeds: int = 5
    n_subsamples: int = 6


def ours(mdata: MuData, ks: list[int], seed: int, *, model: str, **settings: Any) -> pd.DataFrame:
    mu.pp.normalize(mdata)
    getattr(mu.tl, model)(mdata, rng=seed, **settings)
    mu.tl.consensus(mdata, k_range=ks if len(ks) == 1 else None, rng=seed)
    return mdata.obsm["subtype_by_k"].assign(chosen=mu.get.verdict(mdata)["k"])


def gu2019(mdata: MuData, ks: list[int], seed: int) -> pd.DataFrame:
    mu.pp.normalize(mdata, preset="gu2019")
    mu.tl.sda(mdata, preset="gu2019", rng=seed)
    for k in ks:
        mu.tl.kmeans(mdata, k=k, rng=seed, key_added=str(k))
    return mdata.obs[[str(k) for k in ks]]


def peer(mdata: MuData, ks: list[int], seed: int, *, fit: Callable[..., Any]) -> pd.DataFrame:
    mu.pp.normalize(mdata)
    frames = [mu.get.normalized(mdata, mod) for mod in mdata.mod]
    label = fit([frame.to_numpy() for frame in frames], seed)
    return pd.DataFrame({str(k): label(k) for k in ks}, frames[0].index)


# young2017 needs normal tissue, which these cohorts lack.
METHODS = {
    "default": Method(partial(ours, model="sda")),
    "first_layer": Method(partial(ours, model="sda", joint_layers=())),
    "dbn": Method(partial(ours, model="dbn"), n_seeds=2, n_subsamples=3),
    "gu2019": Method(gu2019, n_seeds=1, n_subsamples=0),
    "pca": Method(partial(peer, fit=_peers.pca)),
    "snf": Method(partial(peer, fit=_peers.snf)),
    "nemo": Method(partial(peer, fit=_peers.nemo)),
    "mofa": Method(partial(peer, fit=_peers.mofa), n_seeds=2, n_subsamples=3),
}


def labels(method: str, cohort: str, mdata: MuData, run: str, out: Path) -> pd.DataFrame:
    """Compute or read the labels of one run: ``seed0``, ``seed1``, ``subsample0``, ..."""
    path = out / f"{method}.{cohort}.{run}.csv"
    if not path.exists():
        number, k = int(run[-1]), published_k(mdata, cohort)
        if run.startswith("seed"):
            fresh = subset(mdata, dict.fromkeys(mdata.mod, mdata.obs_names))
        else:
            fresh = subsample(mdata, number)
        ks = sorted({*SURVIVAL_KS, k}) if run.startswith("seed") else [k]
        start = time.process_time()
        found = METHODS[method].label(fresh, ks, number)
        found.assign(seconds=time.process_time() - start).to_csv(path)
    return pd.read_csv(path, index_col=0)


def evidence(mdata: MuData, groups: pd.Series) -> float:
    """Return -log10 of the log-rank p."""
    test = logrank(mdata.obs["os_days"], mdata.obs["os_event"], groups.reindex(mdata.obs_names))
    return -np.log10(test.p_value)


def score(method: str, cohort: str, data: Path, out: Path) -> dict[str, Any]:
    mdata, (_, n_seeds, n_subsamples) = complete_cohort(data, cohort), METHODS[method]
    k, truth = str(published_k(mdata, cohort)), mdata.obs[PUBLISHED[cohort]]
    seeds = [labels(method, cohort, mdata, f"seed{n}", out) for n in range(n_seeds)]
    parts = [labels(method, cohort, mdata, f"subsample{n}", out) for n in range(n_subsamples)]

    def agreement(runs: list[pd.DataFrame]) -> float:
        return pd.Series([ari(a[k], b[k]) for a, b in combinations(runs, 2)], dtype=float).mean()

    chosen = [run["chosen"].iloc[0] for run in seeds if "chosen" in run]
    return {
        "method": method,
        "cohort": cohort,
        "ari": np.mean([ari(run[k], truth) for run in seeds]),
        "survival": np.mean([evidence(mdata, run[str(n)]) for run in seeds for n in SURVIVAL_KS]),
        "seeds": agreement(seeds),
        "subsamples": agreement(parts),
        "same_k": pd.Series([a == b for a, b in combinations(chosen, 2)], dtype=float).mean(),
        "seconds": min(run["seconds"].iloc[0] for run in seeds),
    }


def published_scores(data: Path, cohorts: list[str]) -> pd.DataFrame:
    """Score the clusterings that other authors released, at their own k."""
    rows = []
    for cohort in cohorts:
        if (path := data / "cohorts" / cohort / "extra" / "published_clusterings.tsv").exists():
            mdata = complete_cohort(data, cohort)
            truth = mdata.obs[PUBLISHED[cohort]]
            for name, groups in pd.read_csv(path, sep="\t", index_col=0).items():
                rows.append((name, cohort, ari(groups, truth), evidence(mdata, groups)))
    return pd.DataFrame(rows, columns=["method", "cohort", "ari", "survival"])


def show(scores: pd.DataFrame, measure: str) -> None:
    table = scores.pivot_table(measure, "method", "cohort", sort=False)
    print(f"\n{measure}\n{table.assign(mean=table.mean(axis=1)).round(3).to_string()}")


def main() -> None:
    parser = arguments(__doc__, needs_data=True)
    parser.add_argument("--out", type=Path, default=Path("build/subtypes"))
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--cohorts", nargs="+", choices=PUBLISHED, default=list(PUBLISHED))
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument(
        "--blind", action="store_true", help="hide survival: use this while changing a default"
    )
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    jobs = [(method, cohort) for method in options.methods for cohort in options.cohorts]
    scores = pd.DataFrame(
        Parallel(options.jobs)(delayed(score)(*job, options.data, options.out) for job in jobs)
    )
    outcomes = ["ari"] if options.blind else ["ari", "survival"]
    for measure in (*outcomes, "seeds", "subsamples", "same_k", "seconds"):
        show(scores, measure)
    released = published_scores(options.data, options.cohorts)
    for measure in outcomes if len(released) else ():
        print("\nReleased clusterings", end="")
        show(released, measure)


if __name__ == "__main__":
    main()
