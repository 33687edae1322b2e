"""Check the papers' networks on real data: reconstruction, transfer, tissues and G-CIMP."""

import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from _common import arguments, seconds
from anndata import AnnData
from mudata import MuData
from sklearn.metrics import adjusted_rand_score

import muomics_dl as mu
from muomics_dl import _data
from muomics_dl._encode.training import train_encoder


def split(data: _data.Data, held_out: float, seed: int = 0) -> tuple[_data.Data, pd.Index]:
    """Return a copy of the training patients, and the names of the others."""
    is_out = np.random.default_rng(seed).random(data.n_obs) < held_out
    with _data.mudata_options():
        return data[~is_out].copy(), data.obs_names[is_out]


def gu2019(folder: Path, tool: str = "sda") -> None:
    mdata = mu.io.read_cohort(folder / "cohorts" / "kirc_gu2019")
    mu.pp.normalize(mdata, preset="gu2019")
    start = time.process_time()
    mu.tl.reconstruction(mdata, getattr(mu.tl, tool)(mdata, preset="gu2019"))
    print(f"{time.process_time() - start:.0f} s of CPU")
    print(mu.get.training(mdata).groupby("stage", sort=False)["epoch"].max().to_dict())
    print(mu.get.reconstruction(mdata).round(3).to_string())


def gu2019_rbm(folder: Path) -> None:
    gu2019(folder, "dbn")


def held_out_scores(mdata: MuData, encoder: mu.models.Encoder, held_out: pd.Index) -> str:
    mu.tl.reconstruction(mdata, encoder, held_out=held_out)
    table = mu.get.reconstruction(mdata).query("patients == 'held out'")
    return ", ".join(
        f"{x} {r:.3f}" for x, r in table.groupby("level")["correlation"].mean().items()
    )


def transfer(folder: Path, preset: str | None, trials: list[tuple[float, int | None]]) -> None:
    """Compare fine-tuning with training from scratch, for each (held-out share, epochs)."""
    kirc = mu.io.read_cohort(folder / "cohorts" / "kirc")
    mu.pp.normalize(kirc, preset=preset)
    encoder = mu.tl.sda(kirc, preset=preset, epochs=500 if preset else None)
    for name in ("lgg", "luad"):
        mdata = mu.io.read_cohort(folder / "cohorts" / name)
        for share, epochs in trials:
            training, held_out = split(mdata, share)
            tuned = mu.tl.fine_tune(training, encoder, epochs=epochs)
            # From scratch on the very features and scaling, so that the scores compare.
            inputs = tuned.inputs(training)
            if preset:
                inputs = inputs.restrict(inputs.present.all(axis=1))
            print(f"{name}, {len(inputs.patients)} patients, {tuned.recipe.epochs} epochs")
            print("  fine-tuned:", held_out_scores(mdata, tuned, held_out))
            for rate in dict.fromkeys([tuned.recipe.learning_rate, encoder.recipe.learning_rate]):
                settings = replace(tuned.recipe, learning_rate=rate)
                fresh, _ = train_encoder(tuned.scalers, inputs, settings, seed=0, device="cpu")
                print(f"  scratch at {rate}:", held_out_scores(mdata, fresh, held_out), flush=True)


def transfer_default(folder: Path) -> None:
    transfer(folder, None, [(0.3, None), (0.92, None)])


def transfer_gu2019(folder: Path) -> None:
    transfer(folder, "gu2019", [(0.3, 20), (0.3, 200)])


def costs(folder: Path) -> None:
    cohorts = {
        "kirc": mu.io.read_cohort(folder / "cohorts" / "kirc"),
        "100,000 simulated": mu.datasets.simulate(
            n_obs=100_000, n_vars={"rna": 500, "protein": 100}
        ),
    }
    for name, mdata in cohorts.items():
        mu.pp.normalize(mdata)
        for tool in (mu.tl.sda, mu.tl.dbn):
            print(f"{name}, tl.{tool.__name__}: {seconds(partial(tool, mdata)):.2f} s", flush=True)


def three_tissues(folder: Path) -> MuData:
    counts, samples, copy_number = [], [], []
    for name in ("kich", "chol", "ucs"):
        cohort = folder / "normals" / name
        counts.append(pd.read_csv(cohort / "rna_counts.tsv.gz", sep="\t", index_col=0).T)
        sheet = pd.read_csv(cohort / "samples.tsv", sep="\t", index_col=0)
        samples.append(sheet.assign(normal=sheet["tissue"] != "tumor", tissue=name))
        if (cohort / "cna.tsv.gz").exists():
            ratios = pd.read_csv(cohort / "cna.tsv.gz", sep="\t", index_col=0).T
            tumours = sheet["patient"][sheet["tissue"] == "tumor"]
            copy_number.append(ratios.reindex(tumours).set_axis(tumours.index).dropna(how="all"))
    tables = {"rna": pd.concat(counts, join="inner"), "cna": pd.concat(copy_number)}
    with _data.mudata_options():
        mdata = MuData({mod: AnnData(table.astype(np.float32)) for mod, table in tables.items()})
    mdata["rna"].uns["kind"] = "counts"
    mdata.obs[["tissue", "normal"]] = pd.concat(samples)[["tissue", "normal"]]
    return mdata


def young2017(folder: Path) -> None:
    mdata = three_tissues(folder)
    mu.pp.discretize(mdata, normals="normal", tissue="tissue", cna="cna")
    training, held_out = split(mdata, 0.25)
    mu.pp.filter_bernoulli(training, tissue="tissue")
    encoder = mu.tl.dbn(training, preset="young2017")
    mu.tl.reconstruction(mdata, encoder, held_out=held_out)
    print(encoder, mu.get.reconstruction(mdata).round(3).to_string(), sep="\n")
    mu.pp.filter_bernoulli(mdata, tissue="tissue")
    mu.tl.dbn(mdata, preset="young2017")
    mu.tl.consensus(mdata, k=3, method="average")
    tumours = mdata.obs[~mdata.obs["normal"]]
    print(f"ARI with the tissues: {adjusted_rand_score(tumours['tissue'], tumours['subtype']):.3f}")


def gcimp(folder: Path) -> None:
    for mods in (["rna"], None):
        mdata = mu.io.read_cohort(folder / "cohorts" / "gbm")
        mu.pp.normalize(mdata, mods=mods)
        mu.tl.dbn(mdata)
        for method in ("average", "kmeans"):
            mu.tl.consensus(mdata, k=6, method=method)
            print(mods or "all assays", method)
            print(pd.crosstab(mdata.obs["subtype_gcimp"], mdata.obs["subtype"]), flush=True)


def main() -> None:
    every = (gu2019, gu2019_rbm, transfer_gu2019, transfer_default, young2017, gcimp, costs)
    checks = {check.__name__: check for check in every}
    parser = arguments(__doc__, needs_data=True)
    parser.add_argument("--checks", nargs="+", choices=checks, default=list(checks))
    args = parser.parse_args()
    for name in args.checks:
        print(f"== {name}", flush=True)
        checks[name](args.data)


if __name__ == "__main__":
    main()
