"""Count right verdicts on simulated cohorts, and see whether missing assays move the labels."""

import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from _cohorts import ari, complete_cohort, subset, true_k
from _common import arguments
from mudata import MuData
from scipy.special import expit

import muomics_dl as mu

SKEWED = (
    lambda rng, n: rng.exponential(size=n),
    lambda rng, n: rng.beta(5, 1.5, n),
    lambda rng, n: rng.lognormal(0, 0.7, n),
    lambda rng, n: rng.gamma(2, size=n),
)


def one_population(seed: int, *, gradient: bool) -> MuData:
    """Simulate correlated counts, betas and intensities; with a gradient, along a skewed axis."""
    rng = np.random.default_rng([seed, gradient])
    n, n_factors = rng.choice([80, 150, 300, 500]), rng.integers(1, 7)
    factors = rng.normal(size=(n, n_factors)) * rng.uniform(0.3, 1.2, n_factors)
    if gradient:
        axis = SKEWED[seed % len(SKEWED)](rng, n)
        factors[:, 0] = (axis - axis.mean()) / axis.std() * rng.uniform(1.5, 4)
    factors *= rng.choice([0.3, 0.6, 1])

    def signal(size: int) -> np.ndarray:
        own = 0.3 * rng.normal(size=(n, 3))
        loadings = rng.normal(size=(n_factors + 3, size))
        return np.hstack([factors, own]) @ loadings + rng.normal(size=(n, size))

    means = np.exp((rng.normal(3, 1.8, 400) + 0.5 * signal(400)).clip(max=13))
    assays = {
        "rna": rng.poisson(means * rng.lognormal(0, 0.4, (n, 1)) * rng.gamma(5, 0.2, means.shape)),
        "methylation": expit(rng.choice([-2.5, 0, 2], 300) + 0.7 * signal(300)),
        "protein": signal(100) if seed % 2 else np.exp(0.6 * signal(100)),
    }
    has = rng.random((n, 3)) >= rng.choice([0, 0.1, 0.3])
    has[np.arange(n), rng.integers(3, size=n)] |= ~has.any(axis=1)
    tables = {
        mod: pd.DataFrame(values).rename(index="P{}".format, columns="f{}".format)[rows]
        for (mod, values), rows in zip(assays.items(), has.T, strict=True)
    }
    return mu.io.read_cohort(tables, patients_in="rows")


def judged(mdata: MuData, k: int | None = None, **settings: object) -> pd.Series:
    mu.pp.normalize(mdata)
    mu.tl.sda(mdata, **settings)
    mu.tl.consensus(mdata, k=k)
    return mu.get.verdict(mdata)


def simulations(n_cohorts: int) -> None:
    for name, gradient in (("single populations", False), ("skewed gradients", True)):
        cohorts = (one_population(1000 + seed, gradient=gradient) for seed in range(n_cohorts))
        print(f"{name}: {dict(Counter(judged(c)['verdict'] for c in cohorts))}", flush=True)
    right = 0
    for seed in range(n_cohorts):
        k, n_obs = 2 + seed % 4, (150, 250, 400)[seed % 3]
        right += judged(mu.datasets.simulate(n_obs=n_obs, n_subtypes=k, rng=1000 + seed))["k"] == k
    print(f"planted subtypes: the right k in {right} of {n_cohorts}", flush=True)


def missing_assays(data: Path, **settings: object) -> None:
    rows = []
    for name in ("lgg", "kirc", "brca"):
        whole, truth, _ = complete_cohort(data, name)
        everyone = dict.fromkeys(whole.mod, whole.obs_names)
        full, k = subset(whole, everyone), true_k(truth)
        judged(full, k, **settings)
        for number, mod in enumerate(whole.mod):
            lost = pd.Series(
                np.random.default_rng(number).random(whole.n_obs) < 0.3, whole.obs_names
            )
            patchy = subset(whole, {**everyone, mod: whole.obs_names[~lost]})
            judged(patchy, k, **settings)
            labels = patchy.obs["subtype"]
            rows.append((name, mod, ari(labels, full.obs["subtype"]), ari(labels, lost)))
    table = pd.DataFrame(
        rows, columns=["cohort", "removed", "with_full_labels", "with_who_lost_it"]
    )
    print(
        f"{table.round(3).to_string()}\nmean with full labels {table.with_full_labels.mean():.3f}"
    )
    for k in (None, 5):
        gbm = mu.io.read_cohort(data / "cohorts" / "gbm")
        chosen, labels = judged(gbm, k, **settings)["k"], gbm.obs["subtype"]
        pattern = sum(
            2**n * gbm.obs_names.isin(a.obs_names) for n, a in enumerate(gbm.mod.values())
        )
        print(
            f"gbm at k = {chosen}: ARI {ari(labels, gbm.obs['subtype_original']):.3f} with "
            f"subtype_original, {ari(labels, pd.Series(pattern, gbm.obs_names)):.3f} with assays"
        )


def real_verdicts(data: Path) -> None:
    for folder in sorted((data / "cohorts").iterdir()):
        verdict = judged(mu.io.read_cohort(folder))
        print(f"{folder.name}: {verdict['verdict']}, k = {verdict['k']}", flush=True)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--simulations", type=int, default=100, help="cohorts of each kind")
    options = parser.parse_args()
    warnings.simplefilter("ignore", mu.ConfounderWarning)
    if options.data:
        missing_assays(options.data)
        print("The control, with no network above the first layer:")
        missing_assays(options.data, joint_layers=())
        real_verdicts(options.data)
    simulations(options.simulations)
