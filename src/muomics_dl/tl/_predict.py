"""Labelling new patients."""

from collections.abc import Iterable
from dataclasses import asdict, replace

import pandas as pd

from .. import _data
from .._predict.matching import coverage_table, matched_names, model_inputs
from .._predict.model import Model
from .._predict.prediction import MIN_COVERAGE, UNLIKE, Prediction, PredictionSettings
from .._utils.progress import log
from ._classifier import check_model
from ._network import modality_sources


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
        Replaces ``"subtype"`` in the names below, and ``"predict"`` in `uns`. Where a
        clustering has that name, as in the training cohort, ``"_predicted"`` is added to it.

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
    settings = PredictionSettings(abstain, min_coverage, min_confidence)
    name, key = _slots(mdata, key_added)
    mods = None if mods is None else list(_data.modalities(mdata, mods))
    names = matched_names(mdata, model, mods)
    inputs = model_inputs(mdata, model, names, refit=refit_scaling)
    prediction = model.predict(inputs, settings)

    labels = prediction.labels
    sizes = labels.value_counts(sort=False).rename_axis("group").reset_index(name="n_patients")
    coverage = coverage_table(mdata, model, names, inputs, prediction.inputs)
    sources = modality_sources(model.encoder, names)
    with _data.writing(mdata):
        _data.write_labels(mdata, name, labels, list(model.colors.values()))
        columns = {"confidence": prediction.confidence, "reason": prediction.reasons}
        _data.write_obs(mdata, {f"{name}_{suffix}": column for suffix, column in columns.items()})
        _data.write_obsm(mdata, f"{name}_probabilities", prediction.probabilities)
        _data.store(
            mdata,
            key,
            tool="predict",
            params={"mods": mods, "refit_scaling": refit_scaling, **asdict(settings)},
            sources=replace(sources, groupby=name, reps=[f"{name}_probabilities"]),
            tables={"coverage": coverage, "groups": sizes},
            values={"column": name},
        )
    _report(coverage, prediction, refit_scaling)


def _slots(mdata: _data.Data, key_added: str | None) -> tuple[str, str]:
    """Return the column for the labels and the key in `uns`, leaving a clustering's alone."""
    _data.modalities(mdata)
    name = key_added or "subtype"
    if name in _data.stored_keys(mdata, *_data.CLUSTERING_TOOLS):
        log.warning("predict: obs[%r] holds a clustering, so see obs['%s_predicted'].", name, name)
        name += "_predicted"
    return name, name if key_added else "predict"


def _report(coverage: pd.DataFrame, prediction: Prediction, refitted: bool) -> None:
    n_labelled, reasons = len(prediction.labels), prediction.reasons
    found = ", ".join(f"{row.modality} {row.coverage:.0%}" for row in coverage.itertuples())
    total = n_labelled + len(reasons)
    log.info("predict: labelled %d of %d patients; features found: %s", n_labelled, total, found)
    if len(reasons) > n_labelled:
        commonest = reasons.mode()[0]
        may_help = commonest.startswith(UNLIKE) and not refitted and total > 1
        hint = " For the same cancer on another platform, pass refit_scaling=True." * may_help
        log.warning("predict: most patients got no label (%s).%s", commonest, hint)
