"""The methods that we compare with. Each takes one patients-by-features array an assay."""

import contextlib
import io
import warnings
from collections.abc import Callable, Sequence

import numpy as np
from scipy.sparse.csgraph import laplacian
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans, spectral_clustering
from sklearn.decomposition import PCA
from sklearn.metrics import silhouette_score
from sklearn.utils import check_array

Labeller = Callable[[int | None], np.ndarray]  # None lets the method choose k

_KS = range(2, 11)


def _kmeans(points: np.ndarray, seed: int) -> Labeller:
    def label(k: int | None) -> np.ndarray:
        if k is None:
            return max(map(label, _KS), key=lambda labels: silhouette_score(points, labels))
        return KMeans(k, n_init=30, random_state=seed).fit_predict(points)

    return label


def _spectral(affinity: np.ndarray, seed: int) -> Labeller:
    def label(k: int | None) -> np.ndarray:
        if k is None:  # by the eigengap
            gaps = np.diff(np.linalg.eigvalsh(laplacian(affinity, normed=True)))
            k = max(_KS, key=lambda size: gaps[size - 1])
        return spectral_clustering(affinity, n_clusters=k, random_state=seed)

    return label


def pca(assays: Sequence[np.ndarray], seed: int) -> Labeller:
    """Take twelve principal components of the assays, equally weighted."""
    joined = np.hstack([values / np.sqrt(values.var(axis=0).sum()) for values in assays])
    return _kmeans(PCA(12, random_state=seed).fit_transform(joined), seed)


def snf(assays: Sequence[np.ndarray], seed: int) -> Labeller:
    """Run similarity network fusion (Wang et al. 2014) with snfpy's defaults."""
    from snf import compute

    # snfpy passes an argument that scikit-learn has since renamed.
    compute.check_array = lambda values, force_all_finite=True, **options: check_array(
        values, ensure_all_finite=force_all_finite, **options
    )
    with warnings.catch_warnings(action="ignore"):
        graphs = compute.make_affinity(list(assays), K=20, mu=0.5)
        return _spectral(compute.snf(graphs, K=20) if len(graphs) > 1 else graphs[0], seed)


def nemo(assays: Sequence[np.ndarray], seed: int) -> Labeller:
    """Run NEMO, written from Rappoport and Shamir (2019); a sixth of all are neighbours."""
    n_neighbours = max(2, len(assays[0]) // 6)
    total = 0
    for values in assays:
        squares = cdist(values, values, "sqeuclidean")
        nearest = np.argsort(squares, axis=1)[:, 1 : n_neighbours + 1]
        local = np.take_along_axis(squares, nearest, axis=1).mean(axis=1)
        width = (local[:, None] + local + squares) / 3
        similarity = np.exp(-squares / (2 * width)) / np.sqrt(width)
        relative = np.zeros_like(similarity)
        near = np.take_along_axis(similarity, nearest, axis=1)
        np.put_along_axis(relative, nearest, near / near.sum(axis=1, keepdims=True), axis=1)
        total = total + relative + relative.T
    return _spectral(total, seed)


def mofa(assays: Sequence[np.ndarray], seed: int) -> Labeller:
    """Run MOFA+ (Argelaguet et al. 2020) with 15 factors and its fast convergence mode."""
    from mofapy2.run.entry_point import entry_point

    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        run = entry_point()
        run.set_data_options(scale_views=True)
        run.set_data_matrix(
            [[values.astype(np.float64)] for values in assays], ["gaussian"] * len(assays)
        )
        run.set_model_options(factors=15)
        run.set_train_options(convergence_mode="fast", seed=seed + 1, quiet=True)
        run.build()
        run.run()
    return _kmeans(run.model.nodes["Z"].getExpectation(), seed)
