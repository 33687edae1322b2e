"""All our calls to scanpy: arrays in, arrays out. It takes seconds to import, so each call does.

Only scanpy's default keys are used, since its arguments for others differ between versions.
"""

from typing import Any, Literal

import numpy as np

from ._utils.arrays import Array

_NEIGHBOURS = 15
_RESOLUTIONS = (1e-3, 1e2)
_BISECTIONS = 16
_SEED_LIMIT = 2**31


def umap(embedding: Array, seed: int) -> Array:
    """Lay out the patients in two dimensions."""
    import scanpy

    graph = _neighbour_graph(embedding, "umap")
    scanpy.tl.umap(graph, random_state=seed % _SEED_LIMIT)
    return np.asarray(graph.obsm["X_umap"])


def leiden(embedding: Array, k: int, seed: int) -> Array:
    """Return labels from 0, at a resolution that gives `k` clusters or else the nearest number."""
    import scanpy

    graph = _neighbour_graph(embedding, "gauss")  # UMAP's weights take seconds to compile
    low, high = _RESOLUTIONS
    found = {}
    for _ in range(_BISECTIONS):
        resolution = np.sqrt(low * high)
        scanpy.tl.leiden(
            graph, resolution, flavor="igraph", n_iterations=2, random_state=seed % _SEED_LIMIT
        )
        labels = graph.obs["leiden"].cat.codes.to_numpy(int)
        n_clusters = labels.max() + 1
        if n_clusters == k:
            return labels
        found[n_clusters] = labels
        low, high = (resolution, high) if n_clusters < k else (low, resolution)
    return found[min(found, key=lambda n_clusters: abs(n_clusters - k))]


def _neighbour_graph(embedding: Array, weights: Literal["umap", "gauss"]) -> Any:
    import scanpy

    graph = scanpy.AnnData(np.asarray(embedding, np.float32))
    scanpy.pp.neighbors(
        graph,
        n_neighbors=min(_NEIGHBOURS, len(embedding) - 1),
        n_pcs=0,  # the embedding as it is, however wide
        method=weights,
        transformer="sklearn",
    )
    return graph
