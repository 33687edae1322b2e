"""Draw the pictures of docs/figures.md and docs/pathways.md. Run it from the repository's root."""

import matplotlib.pyplot as plt

import muomics_dl as mu

DPI = 110
EXAMPLE_SETS = {
    "Cell cycle": "CDK1 CCNB1 CCNE1 CCNE2 E2F1 FOXM1 PCNA TYMS ANLN STMN1 EZH2 CHEK1",
    "DNA repair": "ATM BRCA2 RAD50 RAD51 MRE11A MSH2 MSH6 XRCC1 XRCC5 ERCC1 PARP1 CHEK2",
    "Stroma and immune cells": "LCK SYK MS4A1 AXL KDR ACVRL1 CAV1 ETS1 MYH11 ANXA1 PREX1 TGM2",
}

mdata = mu.datasets.acc()
mu.tl.subtype(mdata, k=3)
for mod in mdata.mod:
    mu.tl.differential(mdata, mod)
mu.pl.save(mu.pl.heatmap(mdata, n_features=3), "docs/figures/heatmap.png", dpi=DPI)
mu.pl.save(mu.pl.copy_number(mdata), "docs/figures/copy_number.png", dpi=DPI)

mu.tl.gsea(mdata, "rna", gene_sets={name: genes.split() for name, genes in EXAMPLE_SETS.items()})
figure, (left, right) = plt.subplots(1, 2, figsize=(7.2, 2.8), layout="constrained")
mu.pl.gsea(mdata, "rna", ax=left)
mu.pl.gsea(mdata, "rna", gene_set="Stroma and immune cells", ax=right)
mu.pl.save(figure, "docs/figures/pathways.png", dpi=DPI)
