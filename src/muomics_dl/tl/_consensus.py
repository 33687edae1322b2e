"""Consensus clustering, with a verdict on whether there are subtypes at all."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from .. import _data
from .._cluster.consensus import FRACTION, MAX_PAIRWISE, N_RESAMPLES
from .._cluster.resampling import DISTANCES, METHODS, resample_size
from .._cluster.run import CRITERIA, Clustering, Plan, run_consensus
from .._cluster.verdict import MAX_K
from .._data import Data
from .._presets import apply_preset
from .._utils.arrays import Array
from .._utils.errors import check_choice, check_count
from .._utils.progress import log, progress_bar
from .._utils.seeds import Rng, resolve_seed
from ._clustering import (
    Points,
    Restriction,
    as_labels,
    check_k,
    check_slots,
    read_points,
    write_clusters,
)

_DEFAULTS: dict[str, Any] = {
    "method": "kmeans",
    "distance": "euclidean",
    "fraction": FRACTION,
    "pac_window": (0.1, 0.9),
    "criterion": "evidence",
    "max_k": MAX_K,
}
_TREE_RESAMPLES = 100
_LEAST_PATIENTS = 8


def consensus(
    mdata: Data,
    *,
    k: int | None = None,
    k_range: Iterable[int] | None = None,
    preset: str | None = None,
    method: str | None = None,
    distance: str | None = None,
    n_resamples: int | None = None,
    fraction: float | None = None,
    pac_window: tuple[float, float] | None = None,
    criterion: str | None = None,
    use_rep: str | Sequence[str] | None = None,
    mods: str | Iterable[str] | None = None,
    restrict_to: Restriction | None = None,
    rng: Rng = 0,
    key_added: str = "subtype",
) -> None:
    """Cluster many resamples of the patients, and say whether there are subtypes at all.

    The verdict is ``"distinct"`` subtypes, a ``"gradient"`` that is cut into groups for
    convenience, or ``"none"``: nothing beyond one population, in which case everyone shares one
    label unless `k` is given. :doc:`/clustering` has the method.

    Parameters
    ----------
    mdata
        A cohort with an embedding, or a normalised one.
    k
        The number of clusters. By default it is chosen; one that is given still gets its verdict.
    k_range
        The numbers to try: 2 to 8 by default. A tuple of two is read as the first and the last.
    preset
        ``"young2017"``: average linkage, k from 2 to 15, chosen by the PAC between 0.2 and 0.8.
    method
        What clusters each resample: ``"kmeans"`` (default), ``"ward"`` or ``"average"``. The trees
        take up to 10,000 patients, and average linkage makes clusters of outliers.
    distance
        ``"euclidean"`` (default), or ``"correlation"`` for one minus Pearson's r.
    n_resamples
        250 by default for k-means, and 100 for the trees.
    fraction
        The share of the patients in a resample; 0.8 by default.
    pac_window
        A pair whose consensus lies between these two is ambiguous; 0.1 and 0.9 by default.
    criterion
        How k is chosen: by the verdict's ``"evidence"`` (default), or the lowest ``"pac"``.
    use_rep
        A key of ``obsm``; several, for a consensus of consensus; or ``"X"`` for the normalised
        features side by side. By default, the only embedding of ours.
    mods
        Cluster the normalised features of these modalities.
    restrict_to
        Cluster only some patients: a column and its groups, as ``("cancer_type", ["GBM"])``.
    rng
        A seed or a generator.
    key_added
        The key in ``obs`` and ``uns``, and the start of the other keys.

    Returns
    -------
    Nothing. Writes:

    ``obs["subtype"]``
        The labels, with ``"1"`` the largest cluster.
    ``obs["subtype_confidence"]``
        The share of runs, over training seeds and resamples, that give a patient their label; 0
        for an outlier.
    ``obs["subtype_consensus"]``
        A patient's mean consensus with the rest of their cluster.
    ``obs["subtype_reason"]``
        Why a patient has no label, if any has none.
    ``obsm["subtype_by_k"]``, ``obsm["subtype_resamples"]``
        The labels for each k; and each resample's, k after k, with 0 for a patient not drawn.
    ``uns["subtype"]``
        What :func:`~muomics_dl.get.verdict` and :func:`~muomics_dl.get.choose_k` read.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=150)
    >>> mu.pp.normalize(mdata)
    >>> encoder = mu.tl.sda(mdata)
    >>> mu.tl.consensus(mdata)
    >>> mu.get.verdict(mdata)[["verdict", "k"]].tolist()
    ['distinct', 3]
    """
    check_slots(mdata, key_added)
    points = read_points(mdata, use_rep, mods, restrict_to)
    plan = make_plan(
        len(points.patients),
        preset,
        k=k,
        k_range=k_range,
        method=method,
        distance=distance,
        n_resamples=n_resamples,
        fraction=fraction,
        pac_window=pac_window,
        criterion=criterion,
        seed=resolve_seed(rng),
    )
    if plan.distance == "correlation" and min(view.shape[1] for view in points.views) < 3:
        raise ValueError("A correlation needs at least three dimensions; use distance='euclidean'.")
    with progress_bar("consensus", plan.n_resamples * len(points.views), "resample") as bar:
        found = run_consensus(
            points.views, _members(mdata, points), _patterns(mdata, points), plan, bar.update
        )
    params = {**asdict(plan), "preset": preset, "use_rep": points.reps, "restrict_to": restrict_to}
    _write(mdata, key_added, points, found, params)
    log.info(found.evidence.summary(found.k))


def make_plan(n_patients: int, preset: str | None, **given: Any) -> Plan:
    """Resolve and check the settings for so many patients."""
    settings = apply_preset(preset, "consensus", _DEFAULTS, **given)
    check_choice("method", settings["method"], METHODS)
    check_choice("distance", settings["distance"], DISTANCES)
    check_choice("criterion", settings["criterion"], CRITERIA)
    is_tree = settings["method"] != "kmeans"
    if settings.get("n_resamples") is None:
        settings["n_resamples"] = _TREE_RESAMPLES if is_tree else N_RESAMPLES
    check_count("n_resamples", settings["n_resamples"], minimum=2)
    if not 0 < settings["fraction"] <= 1:
        raise ValueError(f"fraction={settings['fraction']} must be above 0 and at most 1.")
    window = tuple(settings["pac_window"])
    if len(window) != 2 or not 0 <= window[0] < window[1] <= 1:
        raise ValueError(f"pac_window={window} must be two rising numbers between 0 and 1.")
    if n_patients < _LEAST_PATIENTS:
        raise ValueError(
            f"Consensus needs at least {_LEAST_PATIENTS} patients, and there are {n_patients}."
        )
    if is_tree and n_patients > MAX_PAIRWISE:
        raise ValueError(
            f"method={settings['method']!r} compares every pair, and takes at most "
            f"{MAX_PAIRWISE:,} patients; there are {n_patients:,}. Use method='kmeans'."
        )
    k, tried, max_k = settings["k"], settings.get("k_range"), settings.pop("max_k")
    if tried is None:
        tried = range(2, max(2, min(max_k, n_patients // 5)) + 1)
    elif isinstance(tried, tuple) and len(tried) == 2:
        tried = range(tried[0], tried[1] + 1)
    if not isinstance(tried, Iterable) or not (ks := [*tried, *([] if k is None else [k])]):
        raise ValueError("k_range must list the numbers of clusters to try, such as range(2, 9).")
    for each in ks:
        check_k(each, resample_size(n_patients, settings["fraction"]), "patients in a resample")
    return Plan(**{**settings, "k_range": sorted(set(map(int, ks))), "pac_window": window})


def _members(mdata: Data, points: Points) -> Array | None:
    if len(points.reps) > 1:
        return None
    codes = pd.DataFrame(points.views[0], points.patients)
    return _data.read_members(mdata, points.reps[0], codes)


def _patterns(mdata: Data, points: Points) -> Array:
    """Give each set of assays a number, and return each patient's."""
    present = [points.patients.isin(_data.patients(mdata, mod)) for mod in points.mods]
    return np.unique(np.column_stack(present), axis=0, return_inverse=True)[1].ravel()


def _write(
    mdata: Data, key: str, points: Points, found: Clustering, params: dict[str, Any]
) -> None:
    codes = found.labels_by_k.get(found.k, np.zeros(len(points.patients), int))
    columns = {"confidence": found.confidence, "consensus": found.patient_consensus}
    by_k = {str(k): as_labels(labels, points.patients) for k, labels in found.labels_by_k.items()}
    resamples = found.resamples.reshape(-1, len(points.patients)).T + np.int8(1)
    with _data.writing(mdata):
        write_clusters(mdata, key, points, codes, found.k, columns)
        _data.write_obsm(mdata, f"{key}_by_k", pd.DataFrame(by_k), as_frame=True)
        _data.write_obsm(mdata, f"{key}_resamples", pd.DataFrame(resamples, points.patients))
        _data.store(
            mdata,
            key,
            tool="consensus",
            params=params,
            tables=found.tables,
            values={
                "k": found.k,
                "verdict": found.evidence.verdict(found.k) if found.k > 1 else "none",
                "suggested_k": found.evidence.suggested_k(),
                "n_outliers": int(found.outliers.sum()),
                "summary": found.evidence.summary(found.k),
            },
            sources=points.sources(key),
        )
