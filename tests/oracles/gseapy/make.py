"""Write a small cohort, a ranking, gene sets, and what gseapy 1.3.1 makes of them.

From the repository's root: python tests/oracles/gseapy/make.py
"""

import json
from pathlib import Path

import gseapy
import numpy as np
import pandas as pd

FOLDER = Path(__file__).parent
N_PERMUTATIONS = 100_000

rng = np.random.default_rng(0)
genes = [f"G{number:03}" for number in range(400)]
values = rng.normal(rng.normal(8, 1.5, 400), 0.5, (12, 400))
values[:6] += 0.3 * rng.standard_t(4, 400) + 0.1
values = pd.DataFrame(np.maximum(values, 6).round(2), [f"P{i:02}" for i in range(12)], genes)
values.to_csv(FOLDER / "values.csv.gz", compression={"method": "gzip", "mtime": 0})

ranking = pd.Series(rng.standard_t(4, 400) + 0.3, genes, name="score").sort_values(ascending=False)
ranking.to_csv(FOLDER / "ranking.csv")

# Sets of many sizes, which lean more or less towards either end.
sets = {}
for number, size in enumerate(np.geomspace(6, 90, 36).astype(int)):
    lean = rng.choice([-1, 1]) * rng.uniform(1, 6.5) / np.sqrt(size)
    chances = np.exp(lean * np.linspace(1.7, -1.7, len(ranking)))
    chosen = rng.choice(ranking.index, size, replace=False, p=chances / chances.sum())
    sets[f"set{number:02}"] = sorted(chosen)
(FOLDER / "sets.json").write_text(json.dumps(sets) + "\n")

common = {"min_size": 5, "threads": 1}
permuted = gseapy.prerank(ranking, sets, permutation_num=N_PERMUTATIONS, **common).res2d
# fgsea's multilevel method reaches the p-values that permutation cannot.
deep = gseapy.prerank(
    ranking, sets, method="multilevel", sample_size=1001, permutation_num=20_000, **common
).res2d
table = permuted.set_index("Term")[["ES", "NES", "NOM p-val", "Lead_genes"]]
table["multilevel p"] = deep.set_index("Term")["NOM p-val"]
table.sort_index().to_csv(FOLDER / "prerank.csv")

scores = gseapy.ssgsea(values.T, sets, **common).res2d
scores.pivot(index="Name", columns="Term", values="ES").to_csv(FOLDER / "ssgsea.csv")
