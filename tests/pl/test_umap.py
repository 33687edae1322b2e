import os
import subprocess
import sys

SCRIPT = """
import anndata, numpy as np, muomics_dl as mu
from scipy.spatial.distance import cdist

labels = np.repeat([0, 1], 16)
adata = anndata.AnnData(np.zeros((32, 1)), obs={"subtype": labels})
adata.obs_names = [f"P{i:02}" for i in range(32)]
adata.obsm["X_mine"] = np.random.default_rng(0).normal(size=(32, 5))
adata.obsm["X_mine"][:, 4] += 30 * labels
ax = mu.pl.embedding(adata, use_rep="X_mine", basis="umap")
points = ax.collections[0].get_offsets()
assert (labels[cdist(points, points).argsort(axis=1)[:, 1]] == labels).all()
assert ax.get_xlabel() == "UMAP 1"
assert list(adata.obsm) == ["X_mine"] and not adata.uns
"""


def test_umap_parts_groups_that_differ_only_in_a_later_dimension():
    # In a process of its own, where numba can be told to skip a minute of compiling.
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1", "MPLBACKEND": "agg"}
    subprocess.run([sys.executable, "-c", SCRIPT], env=environment, check=True)
