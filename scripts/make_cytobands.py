"""Write the cytobands of human protein-coding genes, which place copy number on the genome.

They are NCBI Gene's (public domain), as gathered in Bioconductor's org.Hs.eg.db 3.16 (Debian:
r-bioc-org.hs.eg.db). From the repository's root:

    python scripts/make_cytobands.py /usr/lib/R/site-library/org.Hs.eg.db/extdata/org.Hs.eg.sqlite
"""

import sqlite3
import sys

import pandas as pd

QUERY = """
SELECT symbol AS gene, cytogenetic_location AS cytoband
FROM gene_info JOIN cytogenetic_locations USING (_id) JOIN genetype USING (_id)
WHERE gene_type = 'protein-coding' ORDER BY symbol, cytoband
"""

table = pd.read_sql(QUERY, sqlite3.connect(sys.argv[1]))
table["cytoband"] = table["cytoband"].str.extract(r"^((?:\d+|X|Y)[pq][\d.]*)")
table = table.dropna().drop_duplicates("gene").sort_values(["cytoband", "gene"])
table.to_csv(
    "src/muomics_dl/_pathways/cytobands.tsv.gz",
    sep="\t",
    index=False,
    compression={"method": "gzip", "mtime": 0},
)
