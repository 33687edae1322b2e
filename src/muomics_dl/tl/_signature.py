"""A classifier for one assay that needs no common scale and no other patient."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from .. import _data
from .._normalize.scaler_fit import fit_scaler
from .._normalize.settings import choose_settings
from .._predict.model import Model, labels_to_fit
from .._predict.rule import SMALLEST_MEAN
from .._predict.signature.discriminant import cross_validated
from .._predict.signature.signature import LEAST_FEATURES, RankedCohort
from .._utils.arguments import as_list
from .._utils.errors import NothingToCompareError, check_count, examples
from .._utils.progress import log
from .._utils.seeds import Rng, resolve_seed, stream

_MOST_PATIENTS = 2000
_PANEL_SIZES = (5, 10, 20, 30, 50, 100, 200, 500)


def signature(
    mdata: _data.Data,
    mod: str | None = None,
    *,
    groupby: str = "subtype",
    n_features: int | None = None,
    features: Iterable[str] | None = None,
    rng: Rng = 0,
    key_added: str = "signature",
) -> Model:
    r"""Build a classifier that reads the ranks of a few features within one patient.

    It labels one patient at a time, from any platform, and from the panel alone, as NanoString or
    qPCR give it. A patient's :math:`m` values become normal scores, and each subtype's log odds
    are a weighted sum of those:

    .. math:: z_j = \Phi^{-1}\left(\frac{\mathrm{rank}_j - 1/2}{m}\right), \qquad
        s_g = b_g + \sum_j w_{gj} z_j, \qquad p_g = \frac{e^{s_g}}{\sum_h e^{s_h}}

    Parameters
    ----------
    mdata
        The training cohort, as read. It needs no normalisation and no network.
    mod
        The assay. It may be left out if there is only one.
    groupby
        The column of labels: found by ``tl.subtype``, or published.
    n_features
        The size of the panel. By default each subtype gets from 40 to 300 markers, as many as are
        significant. :func:`~muomics_dl.pl.signature` shows what a smaller panel costs.
    features
        Your own panel, which is used whole. With `n_features`, the features to choose from, such
        as those that the other platform measures.
    rng
        Seed of the folds.
    key_added
        The key in `uns`.

    Returns
    -------
    A model for :func:`~muomics_dl.tl.predict`, :func:`~muomics_dl.tl.validate` and ``model.save``.
    Writes ``uns["signature"]``, from which :func:`~muomics_dl.get.signature` reads the weights and
    the accuracy at each size of panel.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> cohort = mu.datasets.simulate(n_obs=100, n_vars={"rna": 300}, effect=2)
    >>> training, new = cohort[:80].copy(), cohort[80:].copy()
    >>> panel = mu.tl.signature(training, "rna", groupby="true_subtype", n_features=30)
    >>> measured = new["rna"][:, panel.signatures["rna"].markers].copy()
    >>> mu.tl.predict(measured, panel)
    >>> set(measured.obs["subtype_route"])
    {'rna signature'}
    """
    mod, seed = _data.modality_name(mdata, mod), resolve_seed(rng)
    _data.check_key(mdata, key_added)
    values = _data.matrix(mdata, mod)
    labels = _data.compared_groups(mdata, groupby).reindex(values.patients)
    labels = labels.cat.remove_unused_categories()
    candidates = _candidates(mdata, values, features, n_features)
    size = len(candidates) if features is not None and n_features is None else n_features
    generator = stream(seed, "signature", mod)
    ranked = RankedCohort.read(
        values, labels_to_fit(mdata, labels), candidates, _MOST_PATIENTS, generator
    )
    sizes = np.bincount(ranked.labels, minlength=ranked.k)
    if ranked.n_learnable < 2:
        raise NothingToCompareError(
            f"A signature needs two groups of {SMALLEST_MEAN} patients, but those who have {mod!r} "
            f"number {dict(zip(labels.cat.categories, sizes.tolist(), strict=True))}."
        )
    if len(small := labels.cat.categories[sizes < SMALLEST_MEAN]):
        log.warning("signature: too few patients have %s to learn it from.", examples(small))
    fitted = ranked.fit(mod, None, size, generator)
    model = Model.assemble(mdata, labels, {mod: mod}, None, {mod: fitted})
    accuracy, recall = _accuracy(ranked, size, len(fitted.markers), generator)
    chosen = accuracy[accuracy["chosen"]].iloc[0]
    groups = model.group_table[["group", "kind"]].assign(n_patients=sizes, accuracy=recall)
    _data.store(
        mdata,
        key_added,
        tool="signature",
        params={"mod": mod, "groupby": groupby, "n_features": n_features, "seed": seed}
        | {"features": None if features is None else list(candidates)},
        sources=_data.Sources(groupby=groupby, mods=[mod], columns=_data.sample_columns(mdata)),
        tables={"features": fitted.table(model.groups), "accuracy": accuracy, "groups": groups},
        values={"n_patients": len(ranked.labels), "largest_share": sizes.max() / sizes.sum()},
    )
    log.info("signature: %d features, accuracy %.2f", chosen["n_features"], chosen["accuracy"])
    return model


def _candidates(
    mdata: _data.Data, values: _data.Matrix, features: Iterable[str] | None, n_features: int | None
) -> pd.Index:
    """Return the user's features, or else those that ``pp.normalize`` would select."""
    settings = choose_settings(mdata, values.name, None)
    if settings.kind == "binary":
        raise ValueError(f"Modality {values.name!r} is 0 or 1, which has no order to read.")
    if features is None:
        candidates = fit_scaler(values, settings).scaler.features
    else:
        candidates = pd.Index(as_list(features), dtype=object).astype(str).unique()
        if len(unknown := candidates.difference(values.features)):
            raise ValueError(
                f"features= has {examples(unknown)}, which {values.name!r} lacks; its ids look "
                f"like {examples(values.features[:2])}."
            )
    if n_features is not None:
        check_count("n_features", n_features, LEAST_FEATURES)
    if len(candidates) < (needed := n_features or LEAST_FEATURES):
        raise ValueError(f"The panel needs {needed} features, but there are {len(candidates)}.")
    return candidates


def _accuracy(
    ranked: RankedCohort, size: int | None, n_markers: int, rng: np.random.Generator
) -> tuple[pd.DataFrame, pd.Series]:
    """Cross-validate panels of several sizes; also return the chosen one's accuracy by group."""
    others = [x for x in _PANEL_SIZES if x <= ranked.candidates.sum() and x != n_markers]
    scores = ranked.scores[:, ranked.candidates]
    held_out = cross_validated(scores, ranked.labels, ranked.k, [size, *others], rng)
    right = pd.DataFrame((held_out.argmax(axis=2) == ranked.labels).T)
    table = pd.DataFrame(
        {
            "n_features": [n_markers, *others],
            "accuracy": right.mean(),
            "se": right.sem(),
            "balanced_accuracy": right.groupby(ranked.labels).mean().mean(),
            "chosen": right.columns == 0,
        }
    )
    return table.sort_values("n_features"), right[0].groupby(ranked.labels).mean()
