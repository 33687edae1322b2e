"""Time every function and command at the usual size, and at ten times the size.

The patients, the features and the assays each grow in turn. A ratio well over 10 is a cost that
grows faster than its job. The downloads, and the readers of GEO and of segments, are not timed.
"""

import contextlib
import io
import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from inspect import signature
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from _common import arguments, seconds
from mudata import MuData

import muomics_dl as mu
from muomics_dl.cli import main as command

FEATURES = {"rna": 4000, "methylation": 2000, "cna": 1000, "protein": 100, "mutations": 200}
KINDS = dict(zip(FEATURES, ["counts", "betas", "copy_number", "continuous", "binary"], strict=True))
SIZES = {
    "usual": (300, 1, 1),
    "patients": (3000, 1, 1),
    "features": (300, 10, 1),
    "assays": (300, 1, 10),
}
PACKAGES = ("io", "datasets", "pp", "tl", "get", "pl")

Job = tuple[str, Callable[[], Any]]


def write_inputs(mdata: MuData, folder: Path) -> None:
    """Write the cohort as plain tables, a cBioPortal study, a GDC download, a MAF and a GMT."""
    for name in ("tables", "study", "gdc"):
        (folder / name).mkdir()
    for mod, adata in mdata.mod.items():
        adata.to_df().T.to_csv(folder / "tables" / f"{mod}.tsv", sep="\t", float_format="%.6g")
    mdata.obs.rename_axis("patient").to_csv(folder / "tables" / "clinical.tsv", sep="\t")
    counts = mdata["rna"].to_df().T.astype(int).rename_axis("Hugo_Symbol")
    counts.to_csv(folder / "study" / "data_mrna.txt", sep="\t")
    (folder / "study" / "meta_mrna.txt").write_text(
        "genetic_alteration_type: MRNA_EXPRESSION\ndatatype: CONTINUOUS\n"
        "stable_id: mrna\ndata_filename: data_mrna.txt\n"
    )
    for patient, column in counts.items():
        (folder / "gdc" / patient).mkdir()
        column.to_csv(folder / "gdc" / patient / f"{patient}.htseq.counts", sep="\t", header=False)
    sheet = {
        "File ID": counts.columns,
        "File Name": counts.columns + ".htseq.counts",
        "Data Type": "Gene Expression Quantification",
        "Case ID": counts.columns,
        "Sample ID": counts.columns,
        "Sample Type": "Primary Tumor",
    }
    pd.DataFrame(sheet).to_csv(folder / "gdc" / "gdc_sample_sheet.tsv", sep="\t", index=False)
    rows, columns = np.nonzero(mdata["mutations"].X)
    maf = {
        "Hugo_Symbol": mdata["mutations"].var_names[columns],
        "Variant_Classification": "Missense_Mutation",
        "Tumor_Sample_Barcode": mdata["mutations"].obs_names[rows],
    }
    pd.DataFrame(maf).to_csv(folder / "calls.maf", sep="\t", index=False)
    sets = np.random.default_rng(0).choice(counts.index, (len(counts) // 10, 60))
    lines = ("\t".join([f"set {number}", "", *genes]) for number, genes in enumerate(sets))
    (folder / "sets.gmt").write_text("\n".join(lines))


def needs(function: Callable[..., Any], mdata: MuData) -> dict[str, str]:
    """Return the arguments without which a table or a plot cannot be had."""
    name = function.__name__
    values = {
        "mod": {"mutations": "mutations", "copy_number": "cna"}.get(name, "rna"),
        "column": "true_subtype",
        "name": mdata["rna"].var_names[0],
    }
    if name == "predict":
        values["key"] = "predicted"
    return {key: value for key, value in values.items() if key in signature(function).parameters}


def library_jobs(mdata: MuData, folder: Path) -> Iterator[Job]:
    """Yield the calls in an order in which each finds what it needs."""

    def job(name: str, *args: Any, **options: Any) -> Job:
        package, function = name.split(".")
        return name, partial(getattr(getattr(mu, package), function), *args, **options)

    yield job("datasets.acc")
    yield job("io.read_cohort", folder / "tables")
    yield job("get.reading", mu.io.read_cohort(folder / "tables"))
    yield job("io.add_clinical", mdata.copy(), folder / "tables" / "clinical.tsv", overwrite=True)
    yield job("io.read_cbioportal", folder / "study")
    yield job("io.read_gdc", folder / "gdc")
    yield job("io.read_maf", folder / "calls.maf")
    yield job("io.read_gmt", folder / "sets.gmt")
    states = mdata["rna"].copy()
    yield job("pp.discretize", states, normals=mdata.obs["true_subtype"][states.obs_names] == "3")
    yield job("pp.filter_bernoulli", states, threshold=0.99)
    yield job("pp.qc", mdata.copy())
    yield job("pp.normalize", mdata)
    yield job("tl.dbn", mdata.copy())
    yield job("tl.sda", mdata)
    yield job("tl.kmeans", mdata, k=3)
    yield job("tl.consensus", mdata)
    models = []
    yield "tl.subtype", lambda: models.append(mu.tl.subtype(mdata))
    model = models[0]
    yield job("tl.classifier", mdata, model.encoder)
    yield job("tl.fine_tune", mdata.copy(), model.encoder)
    yield job("tl.reconstruction", mdata, model.encoder)
    yield job("tl.survival", mdata, covariates=["age", "stage"])
    yield from (job(f"tl.{tool}", mdata) for tool in ("clinical", "confounders"))
    yield job("tl.compare", mdata, n_resamples=1)
    yield from (job(f"tl.{tool}", mdata, "rna") for tool in ("differential", "correlate"))
    for tool in ("enrich", "gsea", "score_sets"):
        yield job(f"tl.{tool}", mdata, "rna", gene_sets=folder / "sets.gmt")
    yield job("tl.signature", mdata, "rna")
    yield job("tl.rename", mdata.copy(), {"1": "first"}, model=model)
    yield job("tl.importance", mdata, model)
    yield job("tl.predict", mdata, model, key_added="predicted")
    yield job("tl.validate", mdata.copy(), model, reference=mdata)
    mu.tl.validate(mdata, model)
    yield job("tl.search", mdata, grid={"ridge": [4, 8]}, n_folds=2)
    yield "Model.save", partial(model.save, folder / "model.safetensors")
    yield job("io.read_model", folder / "model.safetensors")
    yield job("io.write_h5mu", mdata, folder / "cohort.h5mu")
    for package in ("get", "pl"):
        for name in getattr(mu, package).__all__:
            function = getattr(getattr(mu, package), name)
            if name not in ("save", "reading"):
                yield f"{package}.{name}", partial(function, mdata, **needs(function, mdata))
    yield "report", partial(mu.report, mdata, folder / "report.html")


def command_jobs(folder: Path) -> Iterator[Job]:
    def run(*words: str | Path) -> None:
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            assert not command([str(word) for word in words]), words

    yield "muomics-dl demo", partial(run, "demo", "--out", folder / "demo")
    yield "muomics-dl run", partial(run, "run", folder / "tables", "--out", folder / "run")
    yield "muomics-dl check", partial(run, "check", folder / "tables")
    yield (
        "muomics-dl signature",
        partial(run, "signature", folder / "run", "--mod", "rna", "-o", folder / "panel"),
    )
    for name in ("predict", "validate"):
        words = (name, folder / "tables", "--model", folder / "run" / "model.safetensors")
        yield f"muomics-dl {name}", partial(run, *words, "--out", folder / name)


def time_all(n_obs: int, wider: int, n_copies: int, skipped: list[str]) -> dict[str, float]:
    n_vars = {
        f"{mod}_{copy}" if copy else mod: size * wider
        for mod, size in FEATURES.items()
        for copy in range(n_copies)
    }
    kinds = {mod: KINDS[mod.partition("_")[0]] for mod in n_vars}
    simulate = partial(mu.datasets.simulate, n_obs=n_obs, n_vars=n_vars, kinds=kinds)
    times, mdata = {"datasets.simulate": seconds(simulate)}, simulate()
    starts = np.arange(n_vars["cna"]) * 2 * 10**8 // n_vars["cna"]
    mdata["cna"].var = mdata["cna"].var.assign(chromosome="1", start=starts, end=starts + 1000)
    with tempfile.TemporaryDirectory() as name:
        write_inputs(mdata, Path(name))
        for jobs in (library_jobs(mdata, Path(name)), command_jobs(Path(name))):
            for title, call in jobs:
                if title in skipped:
                    continue
                times[title] = seconds(call)
                plt.close("all")
                print(
                    f"{n_obs} x {sum(n_vars.values())}, {title}: {times[title]:.2f} s", flush=True
                )
    return times


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--sizes", nargs="*", choices=SIZES, default=list(SIZES))
    parser.add_argument("--skip", nargs="*", default=[], help="calls to leave out, such as tl.dbn")
    options = parser.parse_args()
    warnings.simplefilter("ignore", mu.ConfounderWarning)
    warnings.simplefilter("ignore", FutureWarning)
    plt.switch_backend("agg")
    time_all(60, 1, 1, options.skip)  # pays for the imports
    sizes = list(dict.fromkeys(["usual", *options.sizes]))
    table = pd.DataFrame({title: time_all(*SIZES[title], options.skip) for title in sizes})
    for title in sizes[1:]:
        table[f"{title} x10, ratio"] = (table[title] / table["usual"]).round(1)
    print(table.round(2).to_string())
    public = {f"{package}.{name}" for package in PACKAGES for name in getattr(mu, package).__all__}
    print("Not timed:", ", ".join(sorted(public - set(table.index))))
