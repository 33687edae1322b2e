"""Measure how often a group is called distinct: in null cohorts, and where one was planted.

With --data it also makes Gaussian copies of the real cohorts, adds assays of noise to some, and
removes assays from patients.
"""

import logging
import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from _cohorts import ari, catalogue, complete_cohort, subset
from _common import arguments
from anndata import AnnData
from mudata import MuData
from scipy.special import expit

import muomics_dl as mu
from muomics_dl._data import mudata_options

SIZES = (30, 60, 120, 300, 1000)

Rng = np.random.Generator
Tables = dict[str, np.ndarray]  # patients by features; a patient who lacks the assay is all NaN


def signals(
    rng: Rng, factors: np.ndarray, noise: Callable[..., np.ndarray] | None = None
) -> Tables:
    """Read some factors through one to three assays of different widths and strengths."""
    n, n_factors = factors.shape
    factors = factors * rng.uniform(0.3, 1, n_factors) * rng.choice([0.3, 0.6, 1, 2])
    return {
        f"assay_{number}": factors @ rng.normal(size=(n_factors, width))
        + (noise or rng.normal)(size=(n, width))
        for number, width in enumerate(rng.choice([40, 200, 600], rng.integers(1, 4)))
    }


def shape(rng: Rng, n: int) -> tuple[int, int]:
    return n, rng.choice([1, 2, 3, 5, 10])


def normal(rng: Rng, n: int) -> Tables:
    return signals(rng, rng.normal(size=shape(rng, n)))


def skewed_factors(rng: Rng, n: int) -> Tables:
    draws = (rng.exponential, partial(rng.lognormal, 0, 0.75), partial(rng.gamma, 2, 0.7))
    return signals(rng, draws[rng.integers(3)](size=shape(rng, n)) - 1)


def skewed_features(rng: Rng, n: int) -> Tables:
    """Give counts, bounded values, intensities, or intensities with a floor."""

    def measured(x: np.ndarray) -> np.ndarray:
        x = x / max(1, x.std() / 1.5)
        level = rng.normal(size=x.shape[1])
        return (
            rng.poisson(np.exp(3 + 1.8 * level + 0.5 * x) * rng.lognormal(0, 0.4, (n, 1))),
            expit(2 * level + 0.7 * x),
            np.exp(5 + level + 0.6 * x),
            np.exp(5 + level + 0.6 * x).clip(min=100),
        )[rng.integers(4)]

    return {mod: measured(values) for mod, values in normal(rng, n).items()}


def heavy_tailed(rng: Rng, n: int) -> Tables:
    """Give Student's t in each factor and feature, or in each patient as a whole."""
    if rng.random() < 0.5:
        return signals(rng, rng.standard_t(3, shape(rng, n)) / 1.5, partial(rng.standard_t, 3))
    scale = np.sqrt(4 / rng.chisquare(4, (n, 1)))
    return {mod: values * scale for mod, values in normal(rng, n).items()}


def purity_gradient(rng: Rng, n: int) -> Tables:
    purity = rng.beta(*((5, 1.5), (2, 2), (4, 3))[rng.integers(3)], (n, 1))

    def mixed(tumour: np.ndarray) -> np.ndarray:
        levels = rng.normal(0, 1.5, (2, tumour.shape[1]))
        mixture = purity * np.exp(levels[0] + 0.5 * tumour) + (1 - purity) * np.exp(levels[1])
        return np.log2(mixture) + rng.normal(0, 0.4, tumour.shape)

    return {mod: mixed(values) for mod, values in normal(rng, n).items()}


def patchy(rng: Rng, n: int, tables: Tables | None = None, most: float = 0.6) -> Tables:
    while tables is None or (len(tables) < 2 and most > 0.5):
        tables = (normal, skewed_features)[rng.integers(2)](rng, n)
    has = rng.random((n, len(tables))) > rng.uniform(0, most, len(tables))
    has[np.arange(n), rng.integers(len(tables), size=n)] |= ~has.any(axis=1)
    masks = zip(tables.items(), has.T, strict=True)
    return {mod: np.where(rows[:, None], values, np.nan) for (mod, values), rows in masks}


def with_binary(rng: Rng, n: int) -> Tables:
    """Turn one assay, of 3 features or more, into common and rare mutations."""
    tables = normal(rng, n)
    values = tables["assay_0"][:, : rng.choice([3, 30, 600])]
    cuts = values.std(axis=0) * rng.uniform(0, 1.8, values.shape[1])
    return tables | {"assay_0": (values > cuts).astype(float)}


@cache
def real_values(data: Path, name: str) -> Tables:
    mdata = complete_cohort(data, name)[0]
    mu.pp.normalize(mdata, n_features=1000)
    shared = mdata.obs_names
    return {
        mod: mu.get.normalized(mdata, mod).reindex(shared).fillna(0).to_numpy() for mod in mdata.mod
    }


def gaussian_copy(rng: Rng, n: int, data: Path) -> Tables:
    real = real_values(data, rng.choice(catalogue(data).index))
    size = len(next(iter(real.values())))
    mixing = rng.standard_normal((n, size), np.float32) / size**0.5
    return {f"assay_{place}": mixing @ values for place, values in enumerate(real.values())}


NULLS: dict[str, Callable[[Rng, int], Tables]] = {
    "normal": normal,
    "skewed factors": skewed_factors,
    "skewed features": skewed_features,
    "heavy-tailed": heavy_tailed,
    "purity gradient": purity_gradient,
    "patchy assays": patchy,
    "a 0/1 assay": with_binary,
}


def as_cohort(tables: Tables) -> MuData:
    mods = {}
    for mod, values in tables.items():
        frame = pd.DataFrame(values, dtype=np.float32).dropna(how="all")
        mods[mod] = AnnData(frame.rename(index="P{:05d}".format, columns=f"{mod}_{{}}".format))
    with mudata_options():
        return MuData(mods)


def clustered(mdata: MuData, k: int | None = None, seed: int = 0, **network: object) -> MuData:
    mu.pp.normalize(mdata)
    mu.tl.sda(mdata, rng=seed, **network)
    mu.tl.consensus(mdata, k=k, rng=seed)
    return mdata


def judged(tables: Tables) -> MuData:
    """Cluster quickly: the distinct groups depend neither on the network nor on resamples."""
    mdata = as_cohort(tables)
    mu.pp.normalize(mdata)
    mu.tl.sda(mdata, joint_layers=())
    mu.tl.consensus(mdata, n_resamples=12)
    return mdata


def null_verdicts(kinds: dict[str, Callable[[Rng, int], Tables]], count: int, seed: int) -> None:
    rows = []
    for place, (kind, make) in enumerate(kinds.items()):
        for n in SIZES:
            for number in range(count if n < 1000 else count // 2):
                mdata = judged(make(np.random.default_rng([seed, place, n, number]), n))
                is_called = (mu.get.groups(mdata)["kind"] == "distinct").any()
                rows.append((kind, n, is_called, mu.get.verdict(mdata)["verdict"]))
    table = pd.DataFrame(rows, columns=["kind", "patients", "called", "verdict"])
    called = table.pivot_table("called", "kind", "patients", margins=True, sort=False)
    print(
        f"Share with a distinct group\n{called.round(3)}\n{pd.crosstab(table.kind, table.verdict)}"
    )


def planted(rng: Rng, effect: float, *, is_patchy: bool = False) -> tuple[Tables, np.ndarray]:
    """Shift a tenth of the features, by so many sd of their noise, in 12 patients of 400."""
    is_rare = rng.permutation(400) < 12
    tables = (normal, skewed_factors)[rng.integers(2)](rng, 400)
    for values in tables.values():
        shifts = rng.choice([-1, 0, 1], values.shape[1], p=[0.05, 0.9, 0.05])
        values[is_rare] += effect * shifts * values.std(axis=0)
    return (patchy(rng, 400, tables, most=0.3) if is_patchy else tables), is_rare


def planted_groups(count: int, seed: int) -> None:
    for effect, is_patchy in ((1, False), (2, False), (3, False), (2, True)):
        found = 0
        for number in range(count):
            rng = np.random.default_rng([seed, number])
            tables, is_rare = planted(rng, effect, is_patchy=is_patchy)
            mdata = judged(tables)
            distinct = mu.get.groups(mdata).query("kind == 'distinct'")["group"]
            members = mu.get.groups(mdata, table="members")[distinct].to_numpy()
            found += (2 * members[is_rare].sum(axis=0) >= 0.8 * (members.sum(axis=0) + 12)).any()
        print(
            f"3% of 400, shifted by {effect} sd{', patchy' * is_patchy}: {found} of {count} found"
        )
    right = 0
    for number in range(count):
        k, n_obs = 2 + number % 4, (150, 250, 400)[number % 3]
        mdata = clustered(mu.datasets.simulate(n_obs=n_obs, n_subtypes=k, rng=seed + number))
        right += mu.get.verdict(mdata)[["verdict", "k"]].tolist() == ["distinct", k]
    print(f"two to five subtypes: all distinct and the right k in {right} of {count}", flush=True)


def variants(whole: MuData) -> Iterator[tuple[str, MuData]]:
    """Yield a cohort with each kind of noise assay added, then with each assay partly removed."""
    rng, everyone = np.random.default_rng(0), dict.fromkeys(whole.mod, whole.obs_names)
    for width in (3, 30, 3000):
        noise = pd.DataFrame(rng.normal(size=(whole.n_obs, width)), whole.obs_names).add_prefix("f")
        for kind, values in (("continuous", noise), ("0/1", noise > 0.5)):
            with mudata_options():
                mods = {**subset(whole, everyone).mod, "noise": AnnData(values.astype(np.float32))}
                yield f"{width} features of {kind} noise", MuData(mods)
    for mod in whole.mod:
        kept = whole.obs_names[rng.random(whole.n_obs) > 0.3]
        yield "30% lose one assay", subset(whole, everyone | {mod: kept})


def robustness(data: Path) -> None:
    rows = []
    for name in ("lgg", "kirc", "stad"):
        whole = complete_cohort(data, name)[0]
        everyone = dict.fromkeys(whole.mod, whole.obs_names)
        labels = clustered(subset(whole, everyone)).obs["subtype"]
        rows.append(
            (
                name,
                "another seed",
                ari(labels, clustered(subset(whole, everyone), seed=1).obs["subtype"]),
            )
        )
        rows += [
            (name, what, ari(labels, clustered(x).obs["subtype"])) for what, x in variants(whole)
        ]
    table = pd.DataFrame(rows, columns=["cohort", "change", "ari"])
    table = table.pivot_table("ari", "change", "cohort", sort=False)
    print(f"ARI with the first labels\n{table.round(2)}")


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--cohorts", type=int, default=20, help="of each kind and size")
    parser.add_argument("--seed", type=int, default=1000)
    options = parser.parse_args()
    warnings.simplefilter("ignore", mu.ConfounderWarning)
    logging.getLogger("muomics_dl").setLevel(logging.ERROR)
    copies = {"Gaussian copies": partial(gaussian_copy, data=options.data)} if options.data else {}
    null_verdicts(NULLS | copies, options.cohorts, options.seed)
    planted_groups(options.cohorts, options.seed)
    if options.data:
        robustness(options.data)
