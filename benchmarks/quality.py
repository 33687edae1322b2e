"""Score quality control and normalisation: flags, swaps, forms of one assay, batches, time."""

import logging
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from _cohorts import ari, catalogue
from _common import KIRC_FEATURES, KIRC_PATIENTS, arguments, seconds
from anndata import AnnData

import muomics_dl as mu
from muomics_dl._report import _quality
from muomics_dl._report._study import Study

SWAPPED = ("lgg", "brca", "stad", "cptac_colon")
N_PAIRS, N_DRAWS = 5, 5


def flags(data: Path) -> None:
    """Count the flags on the cohorts as they were published."""
    found, n_samples = [], 0
    for name, folder in catalogue(data)["folder"].items():
        mdata = mu.io.read_cohort(data / folder)
        mu.pp.qc(mdata)
        found.append(mu.get.qc(mdata, table="flags").assign(cohort=name))
        n_samples += mu.get.qc(mdata, table="modalities")["n_samples"].sum()
    print(f"{n_samples} samples:", pd.concat(found)["flag"].value_counts().to_dict())


def swaps(data: Path) -> None:
    """Swap five pairs in one assay; count those found, and the other patients accused."""
    for name in SWAPPED:
        mdata = mu.io.read_cohort(data / catalogue(data).loc[name, "folder"])
        mu.pp.normalize(mdata)
        for mod, adata in mdata.mod.items():
            original, n_found, accused = adata.X.copy(), [], []
            for draw in range(N_DRAWS):
                rows = np.random.default_rng(draw).choice(adata.n_obs, 2 * N_PAIRS, replace=False)
                adata.X = original.copy()
                adata.X[rows] = original[rows[::-1]]
                mu.pp.normalize(mdata, mods=mod)
                mu.pp.qc(mdata)
                table = mu.get.qc(mdata, table="flags").query("flag == 'mismatch'")
                is_planted = table["patient"].isin(adata.obs_names[rows])
                n_found.append(int((is_planted & (table["modality"] == mod)).sum()))
                accused.append(table["patient"][~is_planted].nunique() / (mdata.n_obs - len(rows)))
            adata.X = original
            mu.pp.normalize(mdata, mods=mod)
            print(
                f"{name} {mod}: found {n_found} of 10; accused at most {max(accused):.1%}",
                flush=True,
            )


def labels(values: pd.DataFrame, k: int | None, seed: int = 0) -> pd.Series:
    adata = AnnData(values)
    mu.tl.subtype(adata, k=k, rng=seed)
    return adata.obs["subtype"]


def forms(data: Path) -> None:
    """Compare the labels from counts with those from the same data in other forms."""
    cohorts = {
        "studies/nb_zhang/rna": 2,
        "counts/montgomery_pickrell/rna_counts": 2,
        "normals/kich/rna_counts": 3,
        "cohorts/lgg/mirna": 3,
        "cohorts/thym/mirna": 3,
    }
    rng = np.random.default_rng(0)
    for name, k in cohorts.items():
        counts = pd.read_csv(data / f"{name}.tsv.gz", sep="\t", index_col=0).T.astype(float)
        rates = counts / (1 if "mirna" in name else rng.lognormal(0.7, 0.7, counts.shape[1]))
        others = {
            "fractional": counts * rng.uniform(0.95, 1.05, counts.shape),
            "TPM": rates.div(rates.sum(axis=1), axis=0) * 1e6,
            "log2": np.log2(counts + 1),
            "negatives": counts.mask(rng.random(counts.shape) < 0.005, -rng.random(counts.shape)),
        }
        for asked in (k, None):
            first = labels(counts, asked)
            scores = {form: ari(first, labels(values, asked)) for form, values in others.items()}
            scores["another seed"] = ari(first, labels(counts, asked, seed=1))
            print(name, f"k={asked}", {form: round(x, 2) for form, x in scores.items()}, flush=True)


def planted(_: Path) -> None:
    """Plant a batch or a purity effect stronger than three subtypes; name it, then correct it."""
    for column, argument in (("study", "batch"), ("purity", "regress_out")):
        named, scores = 0, []
        for seed in range(10):
            rng, n, p = np.random.default_rng(seed), 150, 800
            truth = rng.integers(3, size=n)
            values = 1.5 * (rng.normal(size=(3, p)) * (rng.random((3, p)) < 0.15))[truth]
            values += rng.normal(size=(n, p)) + rng.normal(size=(n, 5)) @ rng.normal(0, 0.2, (5, p))
            if argument == "batch":
                factor = rng.integers(3, size=n)
                values = (
                    values * rng.lognormal(0, 0.3, (3, p))[factor] + rng.normal(size=(3, p))[factor]
                )
            else:
                factor = rng.uniform(0.2, 1, n).round(2)
                values += np.outer(factor - 0.6, rng.normal(0, 4, p))
            adata = AnnData(values)
            adata.obs[column], adata.obs["sex"] = factor, rng.choice(["f", "m"], n)
            mu.tl.subtype(adata, k=3)
            mu.tl.confounders(adata)
            finding = _quality.findings(Study(adata, "subtype"))[0]
            named += finding.tone == "caution" and column in finding.evidence
            mu.pp.normalize(adata, **{argument: column})
            mu.tl.subtype(adata)
            scores.append(ari(adata.obs["subtype"], pd.Series(truth, adata.obs_names)))
        print(f"{column}: named in {named} of 10; ARI after correction {np.round(scores, 2)}")


def speed(_: Path) -> None:
    """Time normalisation, quality control and ComBat at the size of the KIRC paper's cohort."""
    import scanpy as sc

    from muomics_dl._normalize import cohort

    mu.tl.subtype(mu.datasets.simulate(n_obs=40))  # imports are not timed
    mdata = mu.datasets.simulate(n_obs=KIRC_PATIENTS, n_vars=KIRC_FEATURES, missing=0)
    checked = seconds(lambda: mu.tl.subtype(mdata), repeats=3)
    normalized = cohort._normalized(mdata, cohort.stored_scalers(mdata))
    check = seconds(lambda: cohort.check_samples(mdata, *normalized), repeats=3)
    print(f"tl.subtype {checked:.2f} s, of which quality control {check:.2f} s")
    print(f"pp.normalize {seconds(lambda: mu.pp.normalize(mdata), repeats=3):.2f} s")
    adata = AnnData(mdata["methylation"].X)
    adata.obs["plate"] = pd.Categorical(np.arange(adata.n_obs) % 10)
    ours = seconds(lambda: mu.pp.normalize(adata, batch="plate"), repeats=2)
    theirs = seconds(lambda: sc.pp.combat(adata, "plate", inplace=False))
    print(f"pp.normalize with ten batches {ours:.2f} s; scanpy.pp.combat {theirs:.2f} s")


def main() -> None:
    parts = {part.__name__: part for part in (flags, swaps, forms, planted, speed)}
    parser = arguments(__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    args = parser.parse_args()
    warnings.simplefilter("ignore", mu.ConfounderWarning)
    logging.disable(logging.WARNING)
    for name in args.parts:
        parts[name](args.data)


if __name__ == "__main__":
    main()
