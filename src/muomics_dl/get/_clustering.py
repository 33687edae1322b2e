"""The labels, the verdict and the consensus behind them."""

from typing import Literal

import numpy as np
import pandas as pd

from .. import _data
from .._cluster.consensus import consensus_matrix
from .._cluster.settings import MAX_PAIRWISE
from .._data import Data
from .._utils.errors import NothingToCompareError, check_choice


def subtype(mdata: Data, *, key: str = "subtype") -> pd.DataFrame:
    """Return each patient's label, and how far it can be trusted.

    Parameters
    ----------
    mdata
        A cohort on which :func:`~muomics_dl.tl.subtype` or a clustering tool has run.
    key
        The `key_added` of that call.

    Returns
    -------
    A row a patient, sorted by name: ``subtype``, and where they were written ``confidence``,
    ``consensus`` and ``reason``.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=60)
    >>> model = mu.tl.subtype(mdata, k=3)
    >>> list(mu.get.subtype(mdata))
    ['subtype', 'confidence', 'consensus']
    """
    _data.load(mdata, key, "consensus", "kmeans")
    names = {"subtype": key} | {
        name: f"{key}_{name}" for name in ("confidence", "consensus", "reason")
    }
    found = {name: _data.column(mdata, slot) for name, slot in names.items() if slot in mdata.obs}
    shares = dict.fromkeys({"confidence", "consensus"} & set(found), float)
    return pd.DataFrame(found).astype(shares).rename_axis("patient")  # mudata makes 1.0 an integer


def verdict(mdata: Data, *, key: str = "subtype") -> pd.Series:
    """Say whether there are subtypes, and on what evidence.

    Parameters
    ----------
    mdata
        A cohort clustered by :func:`~muomics_dl.tl.subtype` or :func:`~muomics_dl.tl.consensus`.
    key
        The `key_added` of that call.

    Returns
    -------
    ``verdict``
        ``"distinct"`` if a gap parts every group from the others; ``"mixed"`` for distinct groups
        beside strata; ``"gradient"`` for strata alone; ``"none"`` for one population; or
        ``"undecided"`` if no group stands apart among under 50 patients, too few to tell.
    ``k``, ``suggested_k``
        The number of labels, and the number that the evidence supports.
    ``n_outliers``
        How many patients lie far from everyone. They shaped no stratum.
    ``summary``
        The answer in words.
    ``close_call``
        Whether a group only just passed, or only just failed, the test for standing apart.

    :func:`groups` has each group's evidence, and :doc:`/answer` says what you may claim.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=100, n_subtypes=1)
    >>> model = mu.tl.subtype(mdata)
    >>> mu.get.verdict(mdata)["verdict"]
    'none'
    """
    values = _data.load(mdata, key, "consensus").values
    names = ("verdict", "k", "suggested_k", "n_outliers", "summary", "close_call")
    return pd.Series({name: values[name] for name in names if name in values})


def choose_k(
    mdata: Data, *, key: str = "subtype", table: Literal["k", "cdf", "clusters"] = "k"
) -> pd.DataFrame:
    """Return what consensus clustering found at each k.

    Parameters
    ----------
    mdata
        A cohort clustered by :func:`~muomics_dl.tl.subtype` or :func:`~muomics_dl.tl.consensus`.
    key
        The `key_added` of that call.
    table
        ``"k"``
            A row for each k: the share of ambiguous pairs (``pac``) and the ``cdf_area``; the
            ``excess`` tightness of the strata over those of one population, with its
            ``excess_sd``; the z-score of the shallowest valley around a group (``valley_z``); the
            ``smallest`` group's size; how many groups are more than a few outliers (``n_large``)
            and how many are distinct (``n_distinct``); the ``verdict``; and whether this k was
            ``chosen``.
        ``"cdf"``
            The distribution of the pairs' ``consensus``.
        ``"clusters"``
            Each cluster's ``size`` and mean ``consensus``, named as in ``obsm["subtype_by_k"]``.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=150)
    >>> model = mu.tl.subtype(mdata)
    >>> mu.get.choose_k(mdata).query("chosen")["k"].item()
    3
    """
    check_choice("table", table, ("k", "cdf", "clusters"))
    result = _data.load(mdata, key, "consensus")
    found = result.table(table)
    return found.assign(chosen=found["k"] == result.values["k"])


def consensus(mdata: Data, *, k: int | None = None, key: str = "subtype") -> pd.DataFrame:
    """Build the consensus matrix: how often two patients clustered together when both were drawn.

    Parameters
    ----------
    mdata
        A cohort on which :func:`~muomics_dl.tl.subtype` or :func:`~muomics_dl.tl.consensus` has
        run, of at most 10,000 patients.
    k
        Any k that was tried; by default the chosen one.
    key
        The `key_added` of that call.

    Returns
    -------
    Patients by patients, sorted by name. A pair that was never drawn together has 0.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=60)
    >>> model = mu.tl.subtype(mdata, k=3)
    >>> mu.get.consensus(mdata, k=2).shape
    (60, 60)
    """
    labels, resamples = consensus_runs(mdata, k, key)
    if len(labels) > MAX_PAIRWISE:
        raise ValueError(
            f"A consensus matrix is built for at most {MAX_PAIRWISE:,} patients, and there are "
            f"{len(labels):,}. obs['{key}_consensus'] has each patient's, and "
            "mu.pl.consensus draws a sample."
        )
    return pd.DataFrame(consensus_matrix(resamples), labels.index, labels.index)


def consensus_runs(mdata: Data, k: int | None, key: str) -> tuple[pd.Series, np.ndarray]:
    """Return the clustered patients' labels at k, and the resamples' (-1 for not drawn)."""
    result = _data.load(mdata, key, "consensus")
    tried = result.params["k_range"]
    if k is None and result.values["k"] == 1:
        raise NothingToCompareError(
            f"No k was chosen, as there is nothing beyond one population. Pass k= one of {tried}."
        )
    k = result.values["k"] if k is None else k
    if k not in tried:
        raise ValueError(
            f"k={k} was not tried; pass one of {tried}, or cluster with another k_range."
        )
    by_k = _data.read_obsm(mdata, f"{key}_by_k")[str(k)]
    labels = (_data.groups(mdata, key) if k == result.values["k"] else by_k).dropna()
    stored = _data.read_obsm(mdata, f"{key}_resamples").loc[labels.index].to_numpy(np.int8)
    return labels, np.split(stored.T, len(tried))[tried.index(k)] - np.int8(1)
