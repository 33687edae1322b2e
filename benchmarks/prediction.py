"""How well a saved model labels new patients, and when it declines to.

python benchmarks/prediction.py --data FOLDER [--checks splits platforms unrelated null speed]
"""

import logging
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from _common import KIRC_FEATURES, KIRC_PATIENTS, arguments, seconds
from anndata import AnnData
from mudata import MuData
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score

import muomics_dl as mu

CHECKS = ("splits", "platforms", "unrelated", "null", "speed")
DESIGNS = ("every assay", "rna alone", "half the assays", "half the features")
K = {"lgg": 3, "kirc": 4, "gbm": 4, "luad": 3}  # as published; for gbm, as the verdict chooses


PAIRS = (
    ("mb_kool", "mb_cavalli"),
    ("mb_cavalli", "mb_kool"),
    ("breast_vdx", "breast_nki"),
    ("breast_nki", "breast_vdx"),
    ("pa_zakrzewski", "plgg_mascelli"),
    ("gbm", "glioma_freije"),
)
ORGANS = {
    "brain": ("mb_kool", "mb_cavalli", "pa_zakrzewski", "gbm", "glioma_freije", "lgg"),
    "breast": ("breast_vdx", "breast_nki"),
    "colon": ("cptac_colon",),
    "adrenal": ("acc",),
    "lung": ("luad",),
    "kidney": ("kirc",),
    "stomach": ("stad",),
}
TCGA = ("lgg", "luad", "kirc", "stad")  # five assays each; their rna is z-scored
GLIOMA_CLASSES = {"CL": "Classical", "ME": "Mesenchymal", "PN": "Proneural"}


def read(data: Path, name: str) -> MuData:
    folder = data / "cohorts" / name
    return mu.io.read_cohort(folder if folder.is_dir() else data / "studies" / name)


@cache
def with_truth(data: Path, name: str) -> MuData:
    """Read a cohort, with its published classes in ``obs["truth"]``."""
    cohort = read(data, name)
    if name == "gbm":
        cohort.obs["truth"] = cohort.obs["subtype_transcriptome"].astype(object).map(GLIOMA_CLASSES)
    elif name == "glioma_freije":
        cohort.obs["truth"] = cohort.obs["predicted_expression_subtype"]
    else:
        columns = pd.read_csv(data / "benchmark.tsv", sep="\t", index_col="name")["truth"]
        cohort.obs["truth"] = cohort.obs[columns[name]]
    return cohort


def rna_of(cohort: MuData, features: pd.Index | None = None) -> MuData:
    rna = (
        cohort["rna"]
        if features is None
        else cohort["rna"][:, cohort["rna"].var_names.isin(features)]
    )
    alone = MuData({"rna": rna.copy()})
    alone.obs["truth"] = cohort.obs["truth"].reindex(alone.obs_names)
    return alone


def classifier(cohort: MuData) -> mu.models.Model:
    cohort = cohort.copy()
    mu.pp.normalize(cohort)
    return mu.tl.classifier(cohort, mu.tl.sda(cohort), groupby="truth")


def scores(cohort: MuData, model: mu.models.Model) -> dict[str, float]:
    """Score the patients who have a published class. In `right`, no label is a wrong one."""
    truth = cohort.obs["truth"].dropna().astype(object)
    table = predicted(cohort, model).loc[truth.index]
    right, labelled = table["subtype"].astype(object) == truth, table["subtype"].notna()
    return {
        "right": right.mean(),
        "no label": 1 - labelled.mean(),
        "right if labelled": right[labelled].mean(),
        "confidence": table["confidence"].mean(),
    }


def verdict(cohort: MuData, model: mu.models.Model) -> str:
    mu.tl.validate(cohort, model, n_permutations=199)
    return mu.get.validate(cohort)["finding"][0].split(":")[0]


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


def null(data: Path, designs: list[str], n_cohorts: int, n_patients: int = 100) -> None:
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
    for design in designs:
        p_values = []
        for seed in range(n_cohorts):
            weights = rng.standard_normal((n_patients, complete.sum()), np.float32)
            weights /= (complete.sum() - 1) ** 0.5
            values = {mod: weights @ centred[mod] + means[mod].to_numpy() for mod in real}
            values["mirna"] = np.expm1(values["mirna"].clip(min=0)).round()
            noise = MuData({m: AnnData(x, obs, real[m].iloc[:0].T) for m, x in values.items()})
            p_values.append(cluster_p(in_design(noise, design, rng), model, seed))
        passed, untested = np.sum(np.array(p_values) < 0.05), np.isnan(p_values).sum()
        print(
            f"{design}: {passed} of {n_cohorts} null cohorts pass, {untested} untested", flush=True
        )
    for name in ("lgg", "ucec"):
        cohort = read(data, name)
        first = rng.permutation(cohort.n_obs) < cohort.n_obs / 2
        model, half = mu.tl.subtype(cohort[first].copy()), cohort[~first].copy()
        possible = [design for design in DESIGNS if design != "rna alone" or "rna" in half.mod]
        found = {design: cluster_p(in_design(half, design, rng), model, 0) for design in possible}
        print(f"held-out half of {name}, {len(model.groups)} groups: p = {found}")


def platforms(data: Path) -> None:
    rows = {}
    for first, second in PAIRS:
        training, new = (rna_of(with_truth(data, name)) for name in (first, second))
        model = classifier(training)
        row = scores(new, model) | {"validates": verdict(new, model)}
        row["signature"] = scores(new, mu.tl.signature(training, groupby="truth"))["right"]
        shared = training["rna"].var_names.intersection(new["rna"].var_names)
        for name, features in (("50 genes", None), ("50 shared genes", shared)):
            panel = mu.tl.signature(training, groupby="truth", n_features=50, features=features)
            row[name] = scores(rna_of(new, panel.signatures["rna"].markers), panel)["right"]
        rows[f"{first} to {second}"] = row
    table = pd.DataFrame.from_dict(rows, orient="index")
    table.loc["mean"] = table.mean(numeric_only=True)
    print(table.round(3).to_string())


def unrelated(data: Path, n_patients: int = 100) -> None:
    """Give each cohort's model the patients of every other organ."""
    organs = {name: organ for organ, names in ORGANS.items() for name in names}
    cohorts = {name: with_truth(data, name) for name in organs}
    samples = {name: x[x["rna"].obs_names[:n_patients]].copy() for name, x in cohorts.items()}
    rows = []
    for first, cohort in cohorts.items():
        for assays in ("rna", "all") if first in TCGA else ("rna",):
            model = classifier(rna_of(cohort) if assays == "rna" else cohort)
            for second, sample in samples.items():
                if organs[first] != organs[second] and (assays == "rna" or second in TCGA):
                    answer = verdict(sample, model)
                    unlabelled = 1 - mu.get.validate(sample).set_index("check")["value"]["assigned"]
                    rows.append((assays, first, second, unlabelled, answer == "Yes"))
    table = pd.DataFrame(rows, columns=["assays", "model", "patients", "no label", "validates"])
    print(
        table.pivot(index=["assays", "model"], columns="patients", values="no label")
        .round(2)
        .to_string()
    )
    print(table.groupby("assays")[["no label", "validates"]].agg(["mean", "size"]).round(3))
    print(table[table["validates"]])


def speed() -> None:
    cohort = mu.datasets.simulate(n_obs=KIRC_PATIENTS, n_vars=KIRC_FEATURES)
    model = mu.tl.subtype(cohort, k=3)
    one = cohort[:1].copy()
    jobs = {
        "tl.classifier": lambda: mu.tl.classifier(cohort, model.encoder),
        "tl.predict, all": lambda: mu.tl.predict(cohort, model, key_added="new"),
        "tl.predict, one": lambda: mu.tl.predict(one, model, key_added="new"),
        "tl.importance": lambda: mu.tl.importance(cohort, model),
        "tl.signature": lambda: mu.tl.signature(cohort, "rna", n_features=50),
        "tl.validate": lambda: mu.tl.validate(cohort, model, reference=cohort),
    }
    for job, call in jobs.items():
        print(f"{job}: {seconds(call):.2f} s")


def main() -> None:
    parser = arguments(__doc__, needs_data=True)
    parser.add_argument("--checks", nargs="+", choices=CHECKS, default=CHECKS)
    parser.add_argument("--cohorts", nargs="+", choices=K, default=["lgg", "kirc"])
    parser.add_argument("--splits", type=int, default=10)
    parser.add_argument("--designs", nargs="+", choices=DESIGNS, default=DESIGNS)
    parser.add_argument("--null-cohorts", type=int, default=200)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    for name in args.cohorts if "splits" in args.checks else ():
        splits(args.data, name, args.splits)
    if "null" in args.checks:
        null(args.data, args.designs, args.null_cohorts)
    if "platforms" in args.checks:
        platforms(args.data)
    if "unrelated" in args.checks:
        unrelated(args.data)
    if "speed" in args.checks:
        speed()


if __name__ == "__main__":
    main()
