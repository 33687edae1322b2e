"""Selecting the informative genes among 0/1 states."""

import numpy as np
import pandas as pd

from .. import _data
from .._data import Data
from .._normalize.aberrance import strongest_correlation
from .._normalize.scaler_store import KEY, normalized_mods
from .._utils.errors import MissingStepError, examples
from .._utils.progress import log
from ._discretize import select_states


def filter_bernoulli(
    mdata: Data,
    mod: str | None = None,
    *,
    threshold: float = 0.9,
    tissue: str | None = None,
    max_correlation: float = 0.85,
    layer: str | None = None,
) -> None:
    """Drop the genes whose state hardly varies, or merely names a tissue (Young et al. 2017).

    Parameters
    ----------
    mdata
        A cohort on which :func:`~muomics_dl.pp.discretize` has run, or one with 0/1 values.
    mod
        The modality. By default, the one that was discretised.
    threshold
        Drop a gene that has one state in at least this share of the tumours. The paper used 0.9
        and 0.95.
    tissue
        An `obs` column. Also drop a gene whose Pearson correlation with belonging to any one of
        its groups is beyond `max_correlation`, in either direction.
    max_correlation
        See `tissue`.
    layer
        The 0/1 values. By default the layer that :func:`~muomics_dl.pp.discretize` wrote, or ``X``.

    Returns
    -------
    Nothing. Writes the modality's ``var["selected"]`` and ``uns["normalize"]``, so that
    ``tl.dbn(preset="young2017")`` follows. Each call starts again from all genes.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=90, n_vars={"rna": 200})
    >>> mu.pp.discretize(mdata, normals=mdata.obs["true_subtype"] == "1")
    >>> mu.pp.filter_bernoulli(mdata, threshold=0.95)
    >>> bool(mu.get.normalized(mdata, "rna").mean().between(0.05, 0.95).all())
    True
    """
    if not (0.5 < threshold <= 1 and 0 < max_correlation <= 1):
        raise ValueError("threshold must lie in (0.5, 1], and max_correlation in (0, 1].")
    mod, discretized_layer = _discretized(mdata, mod)
    layer = layer or discretized_layer
    values = _data.matrix(mdata, mod, layer)
    tissues = np.zeros(len(values.patients), int)
    if tissue is not None:
        tissues = _data.groups(mdata, tissue)[values.patients].cat.codes.to_numpy()
    reasons = pd.Series("", index=values.features, dtype=object)
    for genes, states in values.column_blocks(np.float64):
        known = ~np.isnan(states)
        if not np.isin(states[known], (0, 1)).all():
            raise MissingStepError(
                f"Modality {mod!r} holds values other than 0 and 1. Run mu.pp.discretize first."
            )
        ones, count = np.nansum(states, axis=0), np.maximum(known.sum(axis=0), 1)
        uniform = (np.maximum(ones, count - ones) / count) >= threshold
        rows = known.any(axis=1) & (tissues >= 0)
        filled = np.where(known, states, ones / count)[rows]
        specific = rows.any() and strongest_correlation(filled, tissues[rows]) > max_correlation
        reasons.iloc[genes] = np.select(
            [uniform, specific], ["low variance", "tissue-specific"], ""
        )
    dropped = reasons[reasons != ""]
    causes = ", ".join(f"{n} {why}" for why, n in dropped.value_counts().items()) or "none"
    if len(dropped) == len(reasons):
        raise ValueError(f"No gene of {mod!r} would be left ({causes}). Raise threshold.")
    select_states(mdata, mod, layer, dropped)
    log.info("%s: kept %d genes; dropped %s", mod, len(reasons) - len(dropped), causes)


def _discretized(mdata: Data, mod: str | None) -> tuple[str, str | None]:
    """Resolve the modality, and return the layer in which it was discretised, if any."""
    discretized = normalized_mods(mdata, preset="young2017")
    layers = {name: _data.load(mdata, KEY, KEY, mod=name).params["layer"] for name in discretized}
    if mod is None and len(layers) == 1:
        return next(iter(layers.items()))
    if mod is None and not layers and len(names := _data.modalities(mdata)) > 1:
        raise MissingStepError(
            f"Run mu.pp.discretize first, or name the 0/1 modality among {examples(names, 20)}."
        )
    mod = _data.modality_name(mdata, mod)
    return mod, layers.get(mod)
