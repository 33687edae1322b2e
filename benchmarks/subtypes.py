"""Score our subtypes and the peers' on the 42 labelled cohorts, with the true k and with none.

The peers get our normalised features. Runs are kept in --out under a digest of their code and
input, so an interrupted benchmark goes on where it stopped and a changed default is run afresh.
"""

import time
import warnings
from collections.abc import Callable
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import _peers
import joblib
import numpy as np
import pandas as pd
from _cohorts import HALVES, ari, catalogue, classes_found, complete_cohort, subsample, true_k
from _common import arguments
from mudata import MuData

import muomics_dl as mu
from muomics_dl._survival import logrank


class Run(NamedTuple):
    """The labels at the true k; and with no k, the labels and every reported group's members."""

    given: pd.Series
    chosen: pd.Series
    members: pd.DataFrame
    seconds: float


def ours(mdata: MuData, k: int, seed: int, *, model: str = "sda", **settings: Any) -> Run:
    start = time.process_time()
    getattr(mu.tl, model)(mdata, rng=seed, **settings)
    mu.tl.consensus(mdata, rng=seed)
    seconds = time.process_time() - start
    mu.tl.consensus(mdata, k=k, k_range=[k], rng=seed, key_added="given")
    members = mu.get.groups(mdata, table="members")
    return Run(mdata.obs["given"], mdata.obs["subtype"], members, seconds)


def peer(mdata: MuData, k: int, seed: int, *, fit: Callable[..., _peers.Labeller]) -> Run:
    frames = [mu.get.normalized(mdata, mod) for mod in mdata.mod]
    start = time.process_time()
    label = fit([frame.to_numpy() for frame in frames], seed)
    chosen = pd.Series(label(None), frames[0].index)
    seconds = time.process_time() - start
    return Run(pd.Series(label(k), chosen.index), chosen, pd.get_dummies(chosen), seconds)


METHODS = {
    "default": partial(ours),
    "control": partial(ours, joint_layers=()),
    "pca": partial(peer, fit=_peers.pca),
    "snf": partial(peer, fit=_peers.snf),
    "nemo": partial(peer, fit=_peers.nemo),
    "dbn": partial(ours, model="dbn"),
    "mofa": partial(peer, fit=_peers.mofa),
}
SLOW = ("dbn", "mofa")


def code_digest(is_peer: bool) -> str:
    library = [] if is_peer else sorted(Path(mu.__file__).parent.rglob("*.py"))
    return joblib.hash([path.read_text() for path in (Path(_peers.__file__), *library)])


def cached_run(method: str, mdata: MuData, k: int, seed: int, out: Path) -> Run:
    label = METHODS[method]
    values = [mu.get.normalized(mdata, mod).to_numpy() for mod in mdata.mod]
    key = joblib.hash([code_digest(label.func is peer), label.keywords, values, k, seed])
    path = out / f"{method}.{key}.joblib"
    if not path.exists():
        joblib.dump(tuple(label(mdata.copy(), k, seed)), path)
    return Run(*joblib.load(path))


def agreement(labelings: list[pd.Series]) -> float:
    return pd.Series([ari(a, b) for a, b in combinations(labelings, 2)], dtype=float).mean()


def survival(clinical: pd.DataFrame, labels: pd.Series) -> float:
    """Return -log10 of the log-rank p, for a cohort that has outcomes."""
    if "os_days" not in clinical:
        return np.nan
    outcomes = clinical.reindex(labels.index)
    return -np.log10(logrank(outcomes["os_days"], outcomes["os_event"], labels).p_value)


def score(cohort: str, options: Any) -> list[dict[str, Any]]:
    warnings.simplefilter("ignore")
    mdata, truth, clinical = complete_cohort(options.data, cohort)
    parts = [subsample(mdata, number) for number in range(options.subsamples)]
    for each in (mdata, *parts):
        mu.pp.normalize(each)
    k, rows = true_k(truth), []
    for method in options.methods:
        runs = [cached_run(method, mdata, k, seed, options.out) for seed in range(options.seeds)]
        found = [classes_found(truth, run.members) for run in runs]
        row = {
            "method": method,
            "cohort": cohort,
            "ari_true_k": np.mean([ari(run.given, truth) for run in runs]),
            "ari_no_k": np.mean([ari(run.chosen, truth) for run in runs]),
            "groups": np.mean([run.members.shape[1] for run in runs]),
            "classes": len(found[0]),
            "found": np.mean([table["found"].sum() for table in found]),
            "rare": found[0]["rare"].sum(),
            "rare_found": np.mean([(table["found"] & table["rare"]).sum() for table in found]),
            "seeds_true_k": agreement([run.given for run in runs]),
            "seeds_no_k": agreement([run.chosen for run in runs]),
            "subsamples": agreement(
                [cached_run(method, part, k, 0, options.out).given for part in parts]
            ),
            "seconds": min(run.seconds for run in runs),
        }
        if not options.blind:
            row["survival"] = np.mean([survival(clinical, run.given) for run in runs])
        rows.append(row)
    return rows


def summary(scores: pd.DataFrame) -> pd.DataFrame:
    counts = ["classes", "found", "rare", "rare_found"]
    by_method = scores.drop(columns=["cohort", "half", "several_assays"]).groupby("method")
    return by_method.mean().assign(**by_method[counts].sum()).dropna(axis=1, how="all")


def main() -> None:
    parser = arguments(__doc__, needs_data=True)
    quick = [method for method in METHODS if method not in SLOW]
    parser.add_argument("--out", type=Path, default=Path("build/subtypes"))
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=quick)
    parser.add_argument("--cohorts", nargs="+", help="all by default")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--subsamples", type=int, default=0, help="draws of 80%% of the patients")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument(
        "--blind",
        action="store_true",
        help="hide survival and the held-out half: use this while changing a default",
    )
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    cohorts = catalogue(options.data)[["half", "several_assays"]]
    cohorts = cohorts.loc[options.cohorts or slice(None)]
    cohorts = cohorts[cohorts["half"] == HALVES[0]] if options.blind else cohorts
    jobs = (joblib.delayed(score)(name, options) for name in cohorts.index)
    rows = [row for found in joblib.Parallel(options.jobs)(jobs) for row in found]
    scores = pd.DataFrame(rows).join(cohorts, on="cohort")
    scores.to_csv(options.out / "scores.csv", index=False)
    parts = {"all": scores, "several assays": scores[scores["several_assays"]]}
    for name, part in (parts | dict(list(scores.groupby("half")))).items():
        print(f"\n{name}, {part['cohort'].nunique()} cohorts\n{summary(part).round(3).to_string()}")


if __name__ == "__main__":
    main()
