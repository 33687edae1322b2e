"""How well a saved model labels new patients, and when it declines to.

python benchmarks/prediction.py --data FOLDER [--checks splits null foreign freije speed]
"""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from _common import KIRC_FEATURES, KIRC_PATIENTS, arguments, seconds
from anndata import AnnData
from mudata import MuData
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score

import muomics_dl as mu

CHECKS = ("splits", "null", "foreign", "freije", "speed")
DESIGNS = ("every assay", "rna alone", "half the assays", "half the features")
K = {"lgg": 3, "kirc": 4, "gbm": 4, "luad": 3}  # as published; for gbm, as the verdict chooses


def read(data: Path, name: str) -> MuData:
    return mu.io.read_cohort(data / "cohorts" / name)


def predicted(cohort: MuData, model: mu.models.Model, **options: object) -> pd.DataFrame:
    mu.tl.predict(cohort, model, key_added="new", **options)
    return mu.get.predict(cohort, key="new")


def with_features(cohort: MuData, share: float, rng: np.random.Generator) -> MuData:
    return MuData({m: x[:, rng.random(x.n_vars) < share].copy() for m, x in cohort.mod.items()})


def one_split(cohort: MuData, k: int, whole: pd.Series, seed: int) -> tuple[pd.DataFrame, float]:
    """Return a row for each held-out patient and setting, and the training labels returned."""
    rng = np.random.default_rng(seed)
    is_training = rng.permutation(cohort.n_obs) < 0.7 * cohort.n_obs
    training, new = cohort[is_training].copy(), cohort[~is_training].copy()
    model = mu.tl.subtype(training, k=k, rng=seed)
    found = training.obs["subtype"].astype(object)
    returned = (predicted(training, model)["subtype"].astype(object)[found.index] == found).mean()
    overlap = pd.crosstab(found, whole[found.index])
    rows, columns = linear_sum_assignment(overlap, maximize=True)
    renamed = dict(zip(overlap.index[rows], overlap.columns[columns], strict=True))

    runs = [("all assays", predicted(new, model))]
    runs.append(("60% of features", predicted(with_features(new, 0.6, rng), model)))
    for mod, adata in new.mod.items():
        hidden = predicted(new, model, mods=[other for other in new.mod if other != mod])
        runs.append(("one assay hidden", hidden.loc[adata.obs_names]))
        runs.append(("one assay alone", predicted(new, model, mods=mod)))
    table = pd.concat(run.assign(setting=setting) for setting, run in runs)
    table = table[table["probability_1"].notna()]
    label = table["subtype"].astype(object)
    return table.assign(
        split=seed,
        label=label.fillna("none"),
        truth=whole[table.index].to_numpy(),
        abstained=label.isna(),
        kept=label.to_numpy() == runs[0][1]["subtype"].astype(object)[table.index].to_numpy(),
        right=(label.map(renamed) == whole[table.index]).astype(float).mask(label.isna().array),
    ).reset_index(), returned


def splits(data: Path, name: str, n_splits: int) -> None:
    cohort = read(data, name)
    everyone = cohort.copy()
    mu.tl.subtype(everyone, k=K[name])
    whole = everyone.obs["subtype"].astype(object)
    tables, returned = zip(
        *(one_split(cohort, K[name], whole, seed) for seed in range(n_splits)), strict=True
    )
    table = pd.concat(tables, ignore_index=True)
    summary = table.groupby("setting")[["kept", "abstained", "confidence", "right"]].mean()
    ari = table.groupby(["setting", "split"])[["label", "truth"]].apply(
        lambda found: adjusted_rand_score(found["label"], found["truth"])
    )
    print(f"\n{name}, {n_splits} splits of 70/30; no label counts as a wrong one in ari and kept")
    print(f"training labels returned: mean {np.mean(returned):.3f}, least {min(returned):.3f}")
    print(summary.assign(ari=ari.groupby("setting").mean()).round(3))
    bins = pd.cut(table["confidence"], [0, 0.6, 0.8, 0.95, 1])
    by_bin = table.groupby(bins, observed=True)
    print(by_bin[["confidence", "right"]].mean().assign(n=by_bin.size()).round(3))


def in_design(cohort: MuData, design: str, rng: np.random.Generator) -> MuData:
    """Hide what a validation cohort often lacks."""
    if design == "rna alone":
        return MuData({"rna": cohort["rna"].copy()})
    if design == "half the assays":
        return MuData({m: x[rng.random(x.n_obs) < 0.5].copy() for m, x in cohort.mod.items()})
    return with_features(cohort, 0.5 if design == "half the features" else 1, rng)


def cluster_p(cohort: MuData, model: mu.models.Model, seed: int) -> float:
    mu.tl.validate(cohort, model, rng=seed, n_permutations=199)
    return mu.get.validate(cohort).set_index("check").loc["clusters", "p_value"]


def null(data: Path, n_cohorts: int, n_patients: int = 100) -> None:
    """Validate on Gaussian cohorts with lgg's means and covariances, then on real halves."""
    lgg, rng = read(data, "lgg"), np.random.default_rng(0)
    model = mu.tl.subtype(lgg, k=3)
    real = {mod: x.to_df().reindex(lgg.obs_names) for mod, x in lgg.mod.items()}
    complete = np.all([table.notna().any(axis=1) for table in real.values()], axis=0)
    real["mirna"] = np.log1p(real["mirna"])  # counts
    real = {
        m: x.clip(x.quantile(0.01), x.quantile(0.99), axis=1)[complete] for m, x in real.items()
    }
    means = {mod: table.mean() for mod, table in real.items()}
    centred = {mod: (real[mod] - means[mod]).fillna(0).to_numpy(np.float32) for mod in real}
    obs = pd.DataFrame(index=[f"p{number}" for number in range(n_patients)])
    for design in DESIGNS:
        p_values = []
        for seed in range(n_cohorts):
            weights = rng.standard_normal((n_patients, complete.sum()), np.float32)
            weights /= (complete.sum() - 1) ** 0.5
            values = {mod: weights @ centred[mod] + means[mod].to_numpy() for mod in real}
            values["mirna"] = np.expm1(values["mirna"].clip(min=0)).round()
            noise = MuData({m: AnnData(x, obs, real[m].iloc[:0].T) for m, x in values.items()})
            p_values.append(cluster_p(in_design(noise, design, rng), model, seed))
        passed, untested = np.sum(np.array(p_values) < 0.05), np.isnan(p_values).sum()
        print(f"{design}: {passed} of {n_cohorts} null cohorts pass, {untested} untested")
    for name in ("lgg", "ucec"):
        cohort = read(data, name)
        first = rng.permutation(cohort.n_obs) < cohort.n_obs / 2
        model, half = mu.tl.subtype(cohort[first].copy()), cohort[~first].copy()
        designs = [design for design in DESIGNS if design != "rna alone" or "rna" in half.mod]
        found = {design: cluster_p(in_design(half, design, rng), model, 0) for design in designs}
        print(f"held-out half of {name}, {len(model.groups)} groups: p = {found}")


def foreign(data: Path) -> None:
    print("\nshare left unassigned by a model of another cancer")
    for trained, other in (("lgg", "kirc"), ("kirc", "luad"), ("luad", "kirc")):
        model, cohort = mu.tl.subtype(read(data, trained), k=K[trained]), read(data, other)
        settings = {"default": {}, "refitted": {"refit_scaling": True}, "rna": {"mods": "rna"}}
        for setting, options in settings.items():
            table = predicted(cohort, model, **options).dropna(subset="probability_1")
            share = table["subtype"].isna().mean()
            print(f"{trained} on {other}, {setting}: {share:.2f} of {len(table)} measured enough")


def freije(data: Path) -> None:
    gbm, arrays = read(data, "gbm"), read(data, "glioma_freije")
    model = mu.tl.subtype(gbm, k=K["gbm"])
    for refit in (False, True):
        mu.tl.validate(arrays, model, reference=gbm, refit_scaling=refit)
        print(f"\ngbm on glioma_freije, refit_scaling={refit}")
        print(*mu.get.validate(arrays)["finding"], sep="\n")
    for table in ("coverage", "groups", "markers", "hazards"):
        print(mu.get.validate(arrays, table=table).round(3).to_string())


def speed() -> None:
    cohort = mu.datasets.simulate(n_obs=KIRC_PATIENTS, n_vars=KIRC_FEATURES)
    model = mu.tl.subtype(cohort, k=3)
    one = cohort[:1].copy()
    jobs = {
        "tl.classifier": lambda: mu.tl.classifier(cohort, model.encoder),
        "tl.predict, all": lambda: mu.tl.predict(cohort, model, key_added="new"),
        "tl.predict, one": lambda: mu.tl.predict(one, model, key_added="new"),
        "tl.importance": lambda: mu.tl.importance(cohort, model),
        "tl.validate": lambda: mu.tl.validate(cohort, model, reference=cohort),
    }
    for job, call in jobs.items():
        print(f"{job}: {seconds(call):.2f} s")


def main() -> None:
    parser = arguments(__doc__, needs_data=True)
    parser.add_argument("--checks", nargs="+", choices=CHECKS, default=CHECKS)
    parser.add_argument("--cohorts", nargs="+", choices=K, default=["lgg", "kirc"])
    parser.add_argument("--splits", type=int, default=10)
    parser.add_argument("--null-cohorts", type=int, default=200)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in args.cohorts if "splits" in args.checks else ():
        splits(args.data, name, args.splits)
    if "null" in args.checks:
        null(args.data, args.null_cohorts)
    if "foreign" in args.checks:
        foreign(args.data)
    if "freije" in args.checks:
        freije(args.data)
    if "speed" in args.checks:
        speed()


if __name__ == "__main__":
    main()
