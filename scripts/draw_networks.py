"""Draw the figures of the pages on networks and model search. Run it from the repository's root."""

import matplotlib.pyplot as plt

import muomics_dl as mu

mdata = mu.datasets.acc()
mu.pp.normalize(mdata)
mu.tl.sda(mdata)
mu.tl.kmeans(mdata, k=3)
figure, ax = plt.subplots(figsize=(5, 3.4), layout="constrained")
mu.pl.embedding(mdata, ax=ax)
figure.savefig("docs/figures/networks.png", dpi=110)

mu.tl.search(mdata, grid={"n_axes": [5, 10, 20], "ridge": [2, 8, 32]})
figure, ax = plt.subplots(figsize=(5, 3), layout="constrained")
mu.pl.search(mdata, ax=ax)
figure.savefig("docs/figures/search.png", dpi=110)
