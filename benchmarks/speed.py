"""Time the main path beside snfpy, mofapy2 and ConsensusClusterPlus, and print the ratios."""

import importlib
import tempfile
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from _common import (
    KIRC_FEATURES,
    KIRC_PATIENTS,
    arguments,
    peak_gigabytes,
    print_ratio,
    run_r,
    seconds,
)
from anndata import AnnData
from mudata import MuData

import muomics_dl as mu


def alone(job: Callable[..., Any], *args: Any) -> Any:
    """Run a job in a new process, so that its peak memory is its own."""
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(job, *args).result()


def kirc_shape() -> MuData:
    return mu.datasets.simulate(n_obs=KIRC_PATIENTS, n_vars=KIRC_FEATURES, missing=0)


def time_ours() -> tuple[float, float, float]:
    """Time ``tl.subtype`` from raw values, and the network and k-means from normalised ones."""

    def embed_and_cluster() -> None:
        mu.tl.sda(mdata)
        mu.tl.kmeans(mdata, k=3)

    warnings.simplefilter("ignore", mu.ConfounderWarning)
    mu.tl.subtype(mu.datasets.simulate(n_obs=60))  # imports are not timed, for the peers either
    mdata = kirc_shape()
    whole, memory = seconds(lambda: mu.tl.subtype(mdata)), peak_gigabytes()
    fresh = [kirc_shape(), kirc_shape()]
    whole = min(whole, seconds(lambda: mu.tl.subtype(fresh.pop()), repeats=2))
    mu.pp.normalize(mdata)
    return whole, memory, seconds(embed_and_cluster, repeats=3)


def time_peer(name: str, n_features: int | str) -> float:
    """Time a peer from normalised values, which it is given for free."""
    import _peers

    importlib.import_module({"snf": "snf", "mofa": "mofapy2.run.entry_point"}[name])

    mdata = kirc_shape()
    mu.pp.normalize(mdata, n_features=n_features, deduplicate=False)
    assays = [mu.get.normalized(mdata, mod).to_numpy() for mod in mdata.mod]
    return seconds(lambda: getattr(_peers, name)(assays, 0)(3), repeats=3 if name == "snf" else 1)


def main_path(peer: str) -> None:
    whole, memory, steps = alone(time_ours)
    print(f"tl.subtype at the KIRC paper's shape: peak memory {memory:.2f} GB")
    for n_features in (3000, "all"):
        theirs, title = alone(time_peer, peer, n_features), f"{peer}, {n_features} features"
        print_ratio("tl.subtype, from raw values", whole, title, theirs)
        print_ratio("sda + kmeans, from normalised values", steps, title, theirs)


def embedding(n_patients: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    return rng.normal(size=(6, 100))[rng.integers(6, size=n_patients)] + rng.normal(
        size=(n_patients, 100)
    )


def time_consensus(n_patients: int, repeats: int) -> tuple[float, float]:
    cluster = mu.tl.consensus
    names = pd.DataFrame(index=[f"P{number}" for number in range(n_patients)])
    adata = AnnData(obs=names, obsm={"embedding": embedding(n_patients)})
    settings = {"method": "average", "n_resamples": 100, "k_range": range(2, 16)}
    return seconds(
        lambda: cluster(adata, use_rep="embedding", **settings), repeats
    ), peak_gigabytes()


def time_consensusclusterplus(n_patients: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "embedding.txt")
        np.savetxt(path, embedding(n_patients))
        printed = run_r(
            f"library(ConsensusClusterPlus); pdf(NULL); x <- t(as.matrix(read.table('{path}')));"
            "took <- system.time(ConsensusClusterPlus(x, maxK = 15, reps = 100, pItem = 0.8,"
            "clusterAlg = 'hc', distance = 'euclidean', seed = 1)); cat('\\n', took[['elapsed']])"
        )
    return float(printed.split()[-1])


def consensus() -> None:
    for n_patients in (441, 1000):
        ours, _ = alone(time_consensus, n_patients, 3)
        theirs = time_consensusclusterplus(n_patients)
        print_ratio(f"consensus of {n_patients}", ours, "ConsensusClusterPlus", theirs)
    took, memory = alone(time_consensus, 7528, 1)
    print(f"consensus of 7,528: {took:.0f} s, peak memory {memory:.2f} GB")


def time_large(n_obs: int, n_vars: dict[str, int]) -> str:
    warnings.simplefilter("ignore", mu.ConfounderWarning)
    mdata = mu.datasets.simulate(n_obs=n_obs, n_vars=n_vars, missing=0)
    size = sum(adata.X.nbytes for adata in mdata.mod.values()) / 1e9
    took, memory = seconds(lambda: mu.tl.subtype(mdata)), peak_gigabytes()
    return (
        f"tl.subtype on {n_obs:,} x {sum(n_vars.values()):,}: {took:.0f} s, k = "
        f"{mu.get.verdict(mdata)['k']}, peak memory {memory:.2f} GB "
        f"({memory / size:.2f}x the matrix)"
    )


def large() -> None:
    print(alone(time_large, 1000, {"methylation": 485_000}), flush=True)
    print(alone(time_large, 100_000, {"rna": 2000}), flush=True)


JOBS = {
    "snf": partial(main_path, "snf"),
    "mofa": partial(main_path, "mofa"),
    "consensus": consensus,
    "large": large,
}

if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--only", nargs="+", choices=JOBS, default=list(JOBS))
    for job in parser.parse_args().only:
        JOBS[job]()
