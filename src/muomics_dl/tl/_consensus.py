"""Consensus clustering, with a verdict on whether there are subtypes at all."""

from collections.abc import Iterable
from typing import Any, Literal

from .._cluster.settings import ConsensusSettings, Criterion, Distance, Method
from .._data import Data
from .._presets import apply_preset
from .._utils.arguments import Names
from .._utils.seeds import Rng
from ._cluster_step import cluster, cluster_settings
from ._clustering import Restriction


def consensus(
    mdata: Data,
    *,
    k: int | None = None,
    k_range: Iterable[int] | None = None,
    preset: Literal["young2017"] | None = None,
    method: Method | None = None,
    distance: Distance | None = None,
    n_resamples: int | None = None,
    fraction: float | None = None,
    pac_window: tuple[float, float] | None = None,
    criterion: Criterion | None = None,
    use_rep: Names | None = None,
    mods: Names | None = None,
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
    arguments = {
        "k": k,
        "k_range": k_range,
        "method": method,
        "distance": distance,
        "n_resamples": n_resamples,
        "fraction": fraction,
        "pac_window": pac_window,
        "criterion": criterion,
        "restrict_to": restrict_to,
        "rng": rng,
    }
    settings = cluster_settings(mdata, "consensus", arguments, preset=preset, key=key_added)
    cluster(mdata, settings, use_rep=use_rep, mods=mods)


def make_plan(n_patients: int, preset: str | None, **given: Any) -> ConsensusSettings:
    """Resolve and check the settings for so many patients."""
    return ConsensusSettings(**apply_preset(preset, "consensus", {}, **given)).for_cohort(
        n_patients
    )
