"""Finding the distinct groups, and the strata of the other patients."""

from collections.abc import Iterable
from typing import Literal

from .._cluster.settings import Criterion, Distance, Method
from .._data import Data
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
    """Find the groups that stand apart, and cut the other patients into strata.

    Groups of five or more patients that a gap parts from everyone else are found first. If the
    other patients form a gradient, consensus clustering cuts it into strata. If there is neither,
    everyone shares one label unless `k` is given. :doc:`/answer` says how to read the result, and
    :doc:`/clustering` has the method.

    Parameters
    ----------
    mdata
        A cohort with an embedding, or a normalised one.
    k
        The number of labels, if you need a certain number. Distinct groups come first, and strata
        fill up the rest. Each group is still judged by itself.
    k_range
        The numbers of labels to store and to choose among: by default 2 to 8, and whatever number
        the evidence supports. A tuple of two is read as the first and the last.
    preset
        ``"young2017"``: average linkage, k from 2 to 15, chosen by the PAC between 0.2 and 0.8.
    method
        What clusters each resample. ``"kmeans"`` is the default. Choose ``"ward"`` or
        ``"average"`` to follow ConsensusClusterPlus: they cut the whole cohort without taking the
        distinct groups out first, and take up to 10,000 patients.
    distance
        ``"euclidean"`` (default), or ``"correlation"`` for one minus Pearson's r.
    n_resamples
        250 by default for k-means, and 100 for the trees. More make the strata steadier.
    fraction
        The share of the patients in a resample; 0.8 by default.
    pac_window
        A pair of patients counts as ambiguous if their consensus lies between these two numbers;
        0.1 and 0.9 by default. The share of such pairs is the PAC.
    criterion
        How k is chosen: by the ``"evidence"`` for groups and strata (default), or by the lowest
        ``"pac"``, which cuts the whole cohort as the trees do.
    use_rep
        A key of ``obsm``; several, for a consensus of consensus; or ``"X"`` for the normalised
        features side by side. By default, the only embedding of ours. In an embedding from
        another tool, gaps are sought in its coordinates, so do not pass a UMAP or a t-SNE.
    mods
        Cluster the normalised features of these modalities, with no embedding.
    restrict_to
        Cluster only some patients: a column and its groups, as ``("cancer_type", ["GBM"])``.
    rng
        A seed or a generator, for the resamples. The distinct groups do not depend on it.
    key_added
        The key in ``obs`` and ``uns``, and the start of the other keys.

    Returns
    -------
    Nothing. Writes:

    ``obs["subtype"]``
        The labels, with ``"1"`` the largest group.
    ``obs["subtype_confidence"]``
        The share of runs, over training seeds and resamples, that give a patient their label; 0
        for an outlier.
    ``obs["subtype_consensus"]``
        A patient's mean consensus with the rest of their group.
    ``obs["subtype_reason"]``
        Why a patient has no label, if any has none.
    ``obsm["subtype_by_k"]``, ``obsm["subtype_resamples"]``
        The labels for each k; and each resample's, k after k, with 0 for a patient not drawn.
    ``obsm["subtype_gaps"]``
        Each patient's position across the gap of each distinct group, for
        :func:`~muomics_dl.pl.gaps`.
    ``uns["subtype"]``
        What :func:`~muomics_dl.get.verdict`, :func:`~muomics_dl.get.groups` and
        :func:`~muomics_dl.get.choose_k` read.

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
