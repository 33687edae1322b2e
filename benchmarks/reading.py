"""Time io.read_cohort beside a bare pandas.read_csv of the same file."""

import gzip
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from _common import arguments, print_ratio, seconds

import muomics_dl as mu

DISTINCT_ROWS = 100  # formatting numbers is slow, and parsing does not gain from repeats


def table_text(values: np.ndarray, rows: list[str], columns: list[str], delimiter: str) -> bytes:
    lines = [delimiter.join(map(str, row)) for row in values.tolist()]
    body = (f"{name}{delimiter}{lines[i % len(lines)]}\n" for i, name in enumerate(rows))
    return (delimiter.join(["id", *columns]) + "\n" + "".join(body)).encode()


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--features", type=int, default=20_000)
    parser.add_argument("--patients", type=int, default=1_000)
    args = parser.parse_args()
    genes = [f"gene{i}" for i in range(args.features)]
    patients = [f"TCGA-AA-{i:04X}-01A" for i in range(args.patients)]
    rng = np.random.default_rng(0)

    def logged(width: int) -> np.ndarray:
        return rng.normal(8, 2, (DISTINCT_ROWS, width)).round(4)

    def counts(width: int) -> np.ndarray:
        return rng.poisson(rng.lognormal(3, 2, (DISTINCT_ROWS, 1)), (DISTINCT_ROWS, width))

    cases = [
        ("decimals", "rna.tsv", logged, genes, patients),
        ("counts", "rna.csv", counts, genes, patients),
        ("counts, gzip", "rna.tsv.gz", counts, genes, patients),
        ("decimals, patients in rows", "rna.csv", logged, patients, genes),
    ]
    read_cohort = mu.io.read_cohort  # imported now, so that it is not timed
    with tempfile.TemporaryDirectory() as folder:
        for job, name, draw, rows, columns in cases:
            path, delimiter = Path(folder, name), "," if name.endswith(".csv") else "\t"
            text = table_text(draw(len(columns)), rows, columns, delimiter)
            path.write_bytes(gzip.compress(text, 1) if name.endswith(".gz") else text)
            ours = seconds(partial(read_cohort, path), 2)
            theirs = seconds(partial(pd.read_csv, path, sep=delimiter), 2)
            print_ratio(f"{args.features} x {args.patients} {job}", ours, "pandas", theirs)


if __name__ == "__main__":
    main()
