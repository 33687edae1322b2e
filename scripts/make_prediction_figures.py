"""Draw the figures of the pages on prediction, panels and importance. Run from the root."""

import matplotlib.pyplot as plt

import muomics_dl as mu

acc = mu.datasets.acc()
model = mu.tl.subtype(acc, k=3)
mu.tl.signature(acc, "rna", n_features=30)
mu.pl.save(mu.pl.signature(acc), "docs/figures/signature.png", dpi=120)

mu.tl.importance(acc, model)
figure, axes = plt.subplots(1, 2, figsize=(7.2, 2.6), layout="constrained")
mu.pl.importance(acc, ax=axes[0])
mu.pl.importance(acc, table="features", group="1", n_features=10, ax=axes[1])
mu.pl.save(figure, "docs/figures/importance.png", dpi=120)

cohort = mu.datasets.simulate(n_obs=360, n_vars={"rna": 600, "protein": 60}, effect=1.5)
first, second = cohort[:200].copy(), cohort[200:].copy()
mu.tl.validate(second, mu.tl.subtype(first, k=3), reference=first)
mu.pl.save(mu.pl.validate(second), "docs/figures/validation.png", dpi=120)
