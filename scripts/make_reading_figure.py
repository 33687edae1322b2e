"""Draw the figure of the page on reading. Run it from the repository's root."""

import muomics_dl as mu

mu.pl.save(mu.pl.overview(mu.datasets.acc()), "docs/figures/reading.png", dpi=110)
