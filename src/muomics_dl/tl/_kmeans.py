"""Plain k-means."""

from .._data import Data
from .._utils.arguments import Names
from .._utils.seeds import Rng
from ._cluster_step import cluster, cluster_settings
from ._clustering import Restriction


def kmeans(
    mdata: Data,
    *,
    k: int,
    use_rep: str | None = None,
    mods: Names | None = None,
    restrict_to: Restriction | None = None,
    n_starts: int = 50,
    rng: Rng = 0,
    key_added: str = "subtype",
) -> None:
    """Cluster the patients by the best of several k-means runs.

    It makes k groups whether or not there are any. :func:`~muomics_dl.tl.consensus` is steadier,
    and says whether there are.

    Parameters
    ----------
    mdata
        A cohort with an embedding, or a normalised one.
    k
        The number of clusters.
    use_rep
        A key of ``obsm``, or ``"X"`` for the normalised features side by side. By default, the
        only embedding of ours.
    mods
        Cluster the normalised features of these modalities.
    restrict_to
        Cluster only some patients: a column and its groups, as ``("cancer_type", ["GBM"])``.
    n_starts
        How many runs, each from k-means++ starts.
    rng
        A seed or a generator.
    key_added
        The key in ``obs`` and ``uns``.

    Returns
    -------
    Nothing. Writes ``obs["subtype"]``, with ``"1"`` the largest cluster, and ``uns["subtype"]``.
    A patient who is left out has no label, and the reason in ``obs["subtype_reason"]``.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=90, missing=0)
    >>> mu.pp.normalize(mdata)
    >>> mu.tl.kmeans(mdata, k=3, use_rep="X")
    >>> mdata.obs["subtype"].value_counts().to_dict()
    {'1': 36, '2': 30, '3': 24}
    """
    arguments = {"k": k, "n_starts": n_starts, "restrict_to": restrict_to, "rng": rng}
    settings = cluster_settings(mdata, "kmeans", arguments, key=key_added)
    cluster(mdata, settings, use_rep=use_rep, mods=mods)
