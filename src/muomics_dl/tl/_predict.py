"""Labelling new patients."""

from collections.abc import Iterable
from dataclasses import replace

import pandas as pd

from .. import _data
from .._predict.model import Model
from .._predict.prediction import MIN_COVERAGE, UNLIKE
from .._utils.progress import log
from ._classifier import check_model
from ._query import check_share, read_query


def predict(
    mdata: _data.Data,
    model: Model,
    *,
    mods: str | Iterable[str] | None = None,
    refit_scaling: bool = False,
    abstain: bool = True,
    min_coverage: float = MIN_COVERAGE,
    min_confidence: float = 0.0,
    key_added: str | None = None,
) -> None:
    """Label one patient or thousands, from any of the model's assays.

    Features are matched by name and scaled with the training cohort's values, so a label does not
    depend on who else is there. The probabilities allow for the assays and features that are
    missing.

    Parameters
    ----------
    mdata
        The new patients, as read: they need no normalisation.
    model
        What ``tl.subtype``, ``tl.classifier`` or ``io.read_model`` returned.
    mods
        The modalities to use; by default, all that the model knows.
    refit_scaling
        Centre and scale each feature within this cohort, as another platform needs. This assumes
        a mix of subtypes like the training cohort's, and makes labels depend on one another.
    abstain
        Give no label to a patient who is unlike the training cohort.
    min_coverage
        A patient's assay is used only if it has this share of the model's features.
    min_confidence
        Give no label where the likeliest subtype has a lower probability.
    key_added
        Replaces ``"subtype"`` in the names below, and ``"predict"`` in `uns`.

    Returns
    -------
    Nothing. Writes what :func:`~muomics_dl.get.predict` reads:

    ``obs["subtype"]``, ``obs["subtype_confidence"]``
        The label, under the model's name for it, and its probability.
    ``obs["subtype_reason"]``
        Why a patient has no label.
    ``obsm["subtype_probabilities"]``
        A column for each of ``model.groups``.
    ``uns["predict"]``
        The settings, and each modality's feature coverage.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> cohort = mu.datasets.simulate(n_obs=100, n_vars={"rna": 200, "protein": 30})
    >>> training, new = cohort[:90].copy(), cohort[90:].copy()
    >>> mu.pp.normalize(training)
    >>> model = mu.tl.classifier(training, mu.tl.sda(training), groupby="true_subtype")
    >>> mu.tl.predict(new, model)
    >>> new.obsm["subtype_probabilities"].shape
    (10, 3)
    """
    check_model(model)
    check_share("min_confidence", min_confidence)
    name, key = key_added or "subtype", key_added or "predict"
    mods = None if mods is None else list(_data.modalities(mdata, mods))
    _data.modalities(mdata)
    _data.check_key(mdata, key)
    _data.check_writable(mdata, [name, f"{name}_confidence", f"{name}_reason"])
    _data.check_writable(mdata, [f"{name}_probabilities"], "obsm")
    query = read_query(
        mdata, model, mods=mods, refit=refit_scaling, abstain=abstain, min_coverage=min_coverage
    )

    probabilities = pd.DataFrame(query.prediction.probabilities, query.prediction.inputs.patients)
    confidence = probabilities.max(axis=1)[query.assigned]
    unsure = confidence.index[confidence < min_confidence]
    doubt = pd.Series(f"uncertain: no subtype has a probability of {min_confidence:g}", unsure)
    reasons, confidence = pd.concat([query.reasons, doubt]), confidence.drop(unsure)
    labels = query.labels.drop(unsure)
    with _data.writing(mdata):
        _data.write_labels(mdata, name, labels, [model.colors[group] for group in model.groups])
        _data.write_obs(mdata, {f"{name}_confidence": confidence, f"{name}_reason": reasons})
        _data.write_obsm(mdata, f"{name}_probabilities", probabilities)
        sizes = labels.value_counts(sort=False).rename_axis("group").reset_index(name="n_patients")
        _data.store(
            mdata,
            key,
            tool="predict",
            params={
                "mods": mods,
                "refit_scaling": refit_scaling,
                "abstain": abstain,
                "min_coverage": min_coverage,
                "min_confidence": min_confidence,
            },
            sources=replace(query.sources, groupby=name, reps=[f"{name}_probabilities"]),
            tables={"coverage": query.coverage, "groups": sizes},
            values={"column": name},
        )
    _report(query.coverage, len(labels), reasons, refit_scaling)


def _report(coverage: pd.DataFrame, n_labelled: int, reasons: pd.Series, refitted: bool) -> None:
    found = ", ".join(f"{row.modality} {row.coverage:.0%}" for row in coverage.itertuples())
    total = n_labelled + len(reasons)
    log.info("predict: labelled %d of %d patients; features found: %s", n_labelled, total, found)
    if len(reasons) > n_labelled:
        commonest = reasons.mode()[0]
        may_help = commonest.startswith(UNLIKE) and not refitted and total > 1
        hint = " For the same cancer on another platform, pass refit_scaling=True." * may_help
        log.warning("predict: most patients got no label (%s).%s", commonest, hint)
