"""GSEA and ssGSEA beside gseapy, on one thread: CPU seconds, and how far the two agree.

python benchmarks/pathways.py EXPRESSION SETS.gmt [--permutations 1000] [--patients 153]

EXPRESSION is a table of logged values with genes in rows. The groups are the two halves of the
cohort along its first principal component.
"""

import argparse
import time
from collections.abc import Callable
from typing import Any

import gseapy
import numpy as np
from threadpoolctl import threadpool_limits

import muomics_dl as mu


def timed(call: Callable[[], Any]) -> tuple[Any, float]:
    start = time.process_time()
    result = call()
    return result, time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("expression")
    parser.add_argument("sets")
    parser.add_argument("--permutations", type=int, default=1000, help="gseapy's")
    parser.add_argument("--patients", type=int, help="score only the first so many")
    options = parser.parse_args()
    sets, sizes = mu.io.read_gmt(options.sets), {"min_size": 15, "max_size": 500}
    adata = mu.io.read_cohort({"rna": options.expression})["rna"]
    # gseapy breaks ties by the table's order, and we by name.
    adata = adata[:, adata.var_names.str.upper().argsort()].copy()
    adata.var_names = adata.var_names.str.upper()
    sets = {name: [gene.upper() for gene in genes] for name, genes in sets.items()}
    component = np.linalg.svd(adata.X - adata.X.mean(axis=0), full_matrices=False)[0][:, 0]
    adata.obs["subtype"] = np.where(component > np.median(component), "a", "b")
    mu.tl.differential(adata, groups="a")
    gsea, score_sets = mu.tl.gsea, mu.tl.score_sets

    _, ours = timed(lambda: gsea(adata, gene_sets=sets, **sizes))
    ranking = mu.get.gsea(adata, table="ranking").set_index("gene")["score"].rename(str)
    run, theirs = timed(
        lambda: gseapy.prerank(
            ranking, sets, permutation_num=options.permutations, ascending=None, threads=1, **sizes
        )
    )
    both = mu.get.gsea(adata).set_index("gene_set").join(run.res2d.set_index("Term"))
    print(
        f"GSEA, {len(ranking):,} genes and {len(both):,} sets: {ours:.2f} s against {theirs:.1f} s"
    )
    print(f"  {theirs / ours:.0f} times as fast")
    print(f"  scores differ by at most {(both['enrichment_score'] - both['ES']).abs().max():.1e}")
    print(f"  p-values by a median of {(both['p_value'] - both['NOM p-val']).abs().median():.4f}")

    few = adata[: options.patients].copy()
    scores, ours = timed(lambda: score_sets(few, gene_sets=sets, **sizes).to_df())
    run, theirs = timed(lambda: gseapy.ssgsea(few.to_df().T, sets, threads=1, **sizes))
    expected = run.res2d.pivot(index="Name", columns="Term", values="ES").astype(float)
    print(f"ssGSEA, {len(scores)} patients: {ours:.2f} s against {theirs:.1f} s")
    print(f"  {theirs / ours:.0f} times as fast")
    print(f"  scores differ by at most {(scores - expected).abs().max(axis=None):.1e}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
