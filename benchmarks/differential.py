"""tl.differential beside edgeR and edgepython: agreement, false calls, power and speed.

python benchmarks/differential.py agreement shuffles power markers --data FOLDER
python benchmarks/differential.py speed-ql speed-exact small
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from _common import KIRC_FEATURES, KIRC_PATIENTS, arguments, print_ratio, run_r, seconds
from anndata import AnnData

import muomics_dl as mu

PIPELINES = Path(__file__).parents[1] / "tests" / "oracles" / "edger" / "pipelines.R"
PEERS = ["edgeR", "edgepython"]
CONTRASTS = {
    "pasilla": "condition",
    "tcga_lgg_vs_gbm": "study",
    "montgomery_pickrell": "population",
}
FIRST_CALL = """
import sys, time, anndata
adata = anndata.read_h5ad(sys.argv[1])
start = time.perf_counter()
import muomics_dl as mu
mu.tl.differential(adata, method=sys.argv[2])
mu.get.differential(adata)
print(time.perf_counter() - start)
"""


def with_labels(counts: pd.DataFrame, labels: object) -> AnnData:
    """Make an AnnData of samples by features whose groups are "0" and "1"."""
    codes = pd.factorize(np.asarray(labels), sort=True)[0].astype(str)
    return AnnData(counts.astype(float), obs=pd.DataFrame({"subtype": codes}, index=counts.index))


def read(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, sep="\t", index_col=0)


def count_sets(data: Path) -> Iterator[tuple[str, AnnData]]:
    for name, column in CONTRASTS.items():
        counts = read(data / "counts" / name / "rna_counts.tsv.gz").T
        samples = read(data / "counts" / name / "samples.tsv")
        yield name, with_labels(counts, samples.loc[counts.index, column])


def simulated(n_obs: int, n_group: int) -> AnnData:
    """Draw negative-binomial counts for as many genes as the KIRC paper had."""
    rng, n_vars = np.random.default_rng(0), KIRC_FEATURES["rna"]
    level, member = rng.lognormal(5, 2.2, n_vars), np.arange(n_obs) < n_group
    dispersion = rng.lognormal(-1.2, 0.8, n_vars) + 1 / np.sqrt(level + 1)
    effects = rng.normal(0, 0.5, n_vars) * (rng.random(n_vars) < 0.2)
    means = level * rng.lognormal(0, 0.3, (n_obs, 1)) * np.exp(np.outer(member, effects))
    counts = pd.DataFrame(rng.poisson(rng.gamma(1 / dispersion, means * dispersion)))
    return with_labels(counts.rename(index="s{:03d}".format, columns=str), member)


def ours(adata: AnnData, method: str | None = None) -> pd.DataFrame:
    mu.tl.differential(adata, method=method)
    return mu.get.differential(adata, group="1").set_index("feature").dropna(subset="p_value")


def edger(adata: AnnData, method: str) -> tuple[pd.DataFrame, pd.Series, float]:
    """Return edgeR's table, its factors, and its seconds from counts to table."""
    with tempfile.TemporaryDirectory() as folder:
        np.ascontiguousarray(adata.X, float).tofile(Path(folder, "counts"))
        elapsed = run_r(f"""
            source("{PIPELINES}"); setwd("{folder}")
            counts <- matrix(readBin("counts", "double", {adata.X.size}), {adata.n_vars})
            dimnames(counts) <- list(seq_len(nrow(counts)) - 1L, seq_len(ncol(counts)))
            group <- factor(c({",".join(adata.obs["subtype"])}))
            cat(system.time(found <- run_edger(counts, group, "{method}"))[["elapsed"]])
            for (name in names(found)) write.csv(found[[name]], name)
        """)
        table, factors = (pd.read_csv(Path(folder, name)) for name in ("tests", "factors"))
    table.index = adata.var_names[table["feature"]]
    return table, factors["norm_factor"].set_axis(adata.obs_names), float(elapsed)


def edgepython(adata: AnnData, route: str) -> pd.DataFrame:
    """Take edgeR's steps or, by the "shortest" route, leave dispersions to the QL fit."""
    import edgepython as ep

    group = adata.obs["subtype"].to_numpy(int)
    design = np.column_stack([np.ones(len(group)), group])
    counts = np.ascontiguousarray(adata.X.T)
    kept = counts[ep.filter_by_expr(counts, group=group)]
    y = ep.calc_norm_factors(ep.make_dgelist(counts=kept, group=group))
    if route == "exact":
        tested = ep.exact_test(ep.estimate_disp(y))
    else:
        y = y if route == "shortest" else ep.estimate_disp(y, design)
        tested = ep.glm_ql_ftest(ep.glm_ql_fit(y, design), coef=1)
    return ep.top_tags(tested, n=len(kept))["table"]


def first_call(adata: AnnData, method: str) -> float:
    """Time a new process from importing muomics_dl to the table."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "counts.h5ad")
        adata.write_h5ad(path)
        return float(subprocess.check_output([sys.executable, "-c", FIRST_CALL, path, method]))


def called(table: pd.DataFrame) -> set[str]:
    return set(table.index[table["fdr"] <= 0.05])


def agreement(data: Path) -> None:
    for name, adata in count_sets(data):
        for method in ("exact", "lrt", "ql"):
            (theirs, factors, _), table = edger(adata, method), ours(adata, method)
            samples = mu.get.differential(adata, table="samples", group="1").set_index("patient")
            logs = np.log10(pd.concat([table["p_value"], theirs["p_value"]], axis=1) + 1e-300)
            print(
                f"{name} {method}: same genes {set(table.index) == set(theirs.index)}; "
                f"factors {(samples['norm_factor'] - factors).abs().max():.0e}; "
                f"log2 FC {(table['log2_fc'] - theirs['log2_fc']).abs().max():.0e}; "
                f"1 - r {1 - logs.corr().iloc[0, 1]:.0e}; Jaccard "
                f"{len(called(table) & called(theirs)) / len(called(table) | called(theirs)):.4f}",
                flush=True,
            )


def shuffles(data: Path) -> None:
    for cohort in ("kirc", "luad"):
        counts = read(data / "cohorts" / cohort / "mirna.tsv.gz").T
        for share in (0.5, 0.1):
            rng, fooled = np.random.default_rng(0), {None: 0, "ql": 0}
            for _ in range(100):
                adata = with_labels(counts, rng.permutation(len(counts)) < share * len(counts))
                for method in fooled:
                    fooled[method] += bool(called(ours(adata, method)))
            print(
                f"{cohort} miRNA, {share:.0%} in one group, shuffles of 100 with any call: "
                f"default {fooled[None]}; method='ql' {fooled['ql']}",
                flush=True,
            )


def real_contrasts(data: Path) -> Iterator[tuple[str, AnnData]]:
    for name, adata in count_sets(data):
        yield name, adata
        if adata.n_obs > 20:
            first_ten = adata.obs.groupby("subtype").head(10).index
            yield f"{name}, the first ten of each group", adata[first_ten].copy()
    counts = read(data / "normals" / "kirc_mirna" / "mirna_counts.tsv.gz").T
    tissue = read(data / "normals" / "kirc_mirna" / "samples.tsv")["tissue"]
    yield "kirc miRNA, tumour and normal", with_labels(counts, tissue[counts.index])
    counts = read(data / "cohorts" / "kirc" / "mirna.tsv.gz").T
    subtypes = read(data / "cohorts" / "kirc" / "clinical.tsv")["subtype_mrna"].dropna()
    subtypes = subtypes[subtypes.index.isin(counts.index)]
    is_largest = subtypes == subtypes.mode()[0]
    yield "kirc miRNA, largest mRNA subtype", with_labels(counts.loc[subtypes.index], is_largest)


def power(data: Path) -> None:
    for name, adata in real_contrasts(data):
        default, theirs = called(ours(adata)), called(edger(adata, "ql")[0])
        print(
            f"{name} ({adata.n_obs} samples): default {len(default)}; edgeR QL {len(theirs)}; "
            f"of those kept {len(default & theirs) / len(theirs):.0%}",
            flush=True,
        )


def markers(data: Path) -> None:
    kirc = mu.io.read_cohort(data / "cohorts" / "kirc")
    mu.tl.subtype(kirc, k=2)
    print("kirc subtypes:", kirc.obs["subtype"].value_counts().to_dict())
    for preset in (None, "gu2019"):
        for mod, feature in (("mirna", "hsa-mir-139"), ("protein", "PAI-1")):
            mu.tl.differential(kirc, mod, preset=preset)
            print_rank(f"kirc, preset {preset}", mu.get.differential(kirc, mod, group="2"), feature)
    folder = data / "cohorts" / "gbm"
    gbm = mu.io.read_cohort(
        {"mutations": folder / "extra" / "mutations.tsv.gz"}, clinical=folder / "clinical.tsv"
    )
    for tool in ("differential", "correlate"):
        getattr(mu.tl, tool)(gbm, groupby="subtype_gcimp")
        print_rank(f"gbm, {tool}", getattr(mu.get, tool)(gbm, group="G-CIMP"), "IDH1")


def print_rank(job: str, table: pd.DataFrame, feature: str) -> None:
    row = table[table["feature"] == feature].iloc[0]
    effect = row["effect"] if "effect" in row else row["correlation"]
    print(
        f"{job}: {feature} is {row.name + 1} of {table['p_value'].count()}; "
        f"effect {effect:.2f}; FDR {row['fdr']:.1e}"
    )


def speed(adata: AnnData, method: str, peers: list[str]) -> None:
    job = f"{adata.n_obs} x {adata.n_vars}, {method}"
    elapsed = seconds(lambda: ours(adata, method), repeats=3)
    print(f"{job}, first call of a new process, with imports: {first_call(adata, method):.3g} s")
    if "edgeR" in peers:
        print_ratio(job, elapsed, "edgeR", edger(adata, method)[2])
    if "edgepython" not in peers:
        return
    for route in ["exact"] if method == "exact" else ["ql", "shortest"]:
        edgepython(adata[::2, :500].copy(), route)  # compiling is not held against it
        theirs = seconds(lambda route=route: edgepython(adata, route))
        print_ratio(job, elapsed, f"edgepython ({route})", theirs)
    if method == "ql":
        print_ratio(f"{job}, guarded", seconds(lambda: ours(adata), 3), "that last route", theirs)


def main() -> None:
    on_real_data = {job.__name__: job for job in (agreement, shuffles, power, markers)}
    parser = arguments(__doc__)
    parser.add_argument(
        "jobs", nargs="+", choices=[*on_real_data, "speed-ql", "speed-exact", "small"]
    )
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=PEERS, help="whom to time")
    options = parser.parse_args()
    if options.data is None and on_real_data.keys() & options.jobs:
        parser.error("these jobs need --data")
    for job in options.jobs:
        if job in on_real_data:
            on_real_data[job](options.data)
        elif job == "small":
            for method in ("exact", "ql"):
                speed(simulated(6, 3), method, options.peers)
        else:
            speed(simulated(KIRC_PATIENTS, 174), job.removeprefix("speed-"), options.peers)


if __name__ == "__main__":
    main()
