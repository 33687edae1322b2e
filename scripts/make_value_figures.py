"""Draw the figures of the pages on quality, normalisation, confounders and markers.

Run it from the repository's root.
"""

import warnings

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import muomics_dl as mu


def save(drawn: Axes | Figure, name: str) -> None:
    """Write a figure of the manual."""
    mu.pl.save(drawn, f"docs/figures/{name}.png", dpi=110)


warnings.simplefilter("ignore", mu.ConfounderWarning)
rng = np.random.default_rng(0)

mdata = mu.datasets.acc()
mu.tl.subtype(mdata, k=3)
mu.tl.clinical(mdata, columns=["age", "sex", "stage"])
mu.tl.differential(mdata, "mirna")
save(mu.pl.clinical(mdata), "clinical")
save(mu.pl.volcano(mdata, "mirna", group="1"), "volcano")

mirna = mdata["mirna"].X
mirna[0] = mirna[0] // 300
mirna[2] = rng.poisson(mirna[1])
mdata["rna"].X[[10, 20]] = mdata["rna"].X[[20, 10]]
mu.pp.normalize(mdata)
mu.pp.qc(mdata)
save(mu.pl.qc(mdata), "quality")

mdata = mu.datasets.simulate(n_obs=150, n_vars={"protein": 200}, missing=0)
protein = mdata["protein"]
protein.obs["plate"] = rng.choice(["A", "B"], protein.n_obs)
protein.X[protein.obs["plate"] == "B"] += rng.normal(0, 0.8, protein.n_vars)
figure, axes = plt.subplots(1, 2, figsize=(7.2, 2.8), layout="constrained")
for ax, batch in zip(axes, (None, "plate"), strict=True):
    mu.pp.normalize(mdata, batch=batch)
    values = mu.get.normalized(mdata, "protein")
    scores = np.linalg.svd(values - values.mean(), full_matrices=False)[0]
    mdata.obsm["X_pca"] = scores[values.index.get_indexer(mdata.obs_names), :2]
    mu.pl.embedding(mdata, use_rep="X_pca", color="plate", ax=ax)
    ax.set_title(f"batch={batch!r}", size=9)
save(figure, "normalization")
