"""Draw the README's figure from the bundled cohort. Run it from the repository's root."""

import matplotlib.pyplot as plt

import muomics_dl as mu

mdata = mu.datasets.acc()
mu.tl.subtype(mdata, k=3)
mu.tl.survival(mdata, covariates=["age", "stage"])
figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4.4), layout="constrained")
mu.pl.embedding(mdata, ax=left)
mu.pl.kaplan_meier(mdata, ax=right)
figure.savefig("docs/figures/acc.png", dpi=100)
