"""Draw the figures of the README and of the page on survival. Run it from the repository's root."""

import matplotlib.pyplot as plt

import muomics_dl as mu

mdata = mu.datasets.acc()
mu.tl.subtype(mdata, k=3)
mu.tl.survival(mdata, covariates=["age", "stage"])
for name, plots in {
    "acc": (mu.pl.embedding, mu.pl.kaplan_meier),
    "survival": (mu.pl.kaplan_meier, mu.pl.forest),
}.items():
    figure, axes = plt.subplots(1, 2, figsize=(8, 3.6), layout="constrained")
    for plot, ax in zip(plots, axes, strict=True):
        plot(mdata, ax=ax)
    mu.pl.save(figure, f"docs/figures/{name}.png", dpi=120)
