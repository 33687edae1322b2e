"""Draw the figures of the pages on clustering. Run it from the repository's root."""

import numpy as np
import pandas as pd

import muomics_dl as mu

rng = np.random.default_rng(0)
truth = np.repeat([0, 1, 2], [260, 48, 12])
factors = np.column_stack([rng.exponential(0.8, 320), 0.5 * (truth == 1), 0.7 * (truth == 2)])
values = factors @ rng.normal(size=(3, 400)) + rng.normal(size=(320, 400))
table = pd.DataFrame(values).rename(index="P{:03d}".format, columns="gene{}".format)
mdata = mu.io.read_cohort({"rna": table}, patients_in="rows")
mu.tl.subtype(mdata)
mu.pl.save(mu.pl.gaps(mdata, width=6), "docs/figures/gaps.png", dpi=120)
mu.pl.save(mu.pl.consensus(mdata, width=4.5), "docs/figures/consensus.png", dpi=120)
