"""Labelling new patients."""

from collections.abc import Mapping
from dataclasses import asdict, replace

from .. import _data
from .._predict.model import Model, check_model
from .._predict.prediction import NETWORK, PredictionSettings
from .._predict.routing import CohortPrediction
from .._utils.arguments import Names
from .._utils.progress import log


def predict(
    mdata: _data.Data,
    model: Model,
    *,
    mods: Names | None = None,
    feature_map: Mapping[str, str] | None = None,
    abstain: bool = True,
    min_coverage: float | None = None,
    min_confidence: float = 0.0,
    key_added: str | None = None,
) -> None:
    """Label one patient or thousands, from any of the model's assays, on any platform.

    Where a patient's values are on the training scale, the network reads them. Where they are not,
    or are only a panel of markers, that assay's signature reads their ranks. Either way, a label
    does not depend on who else is there.

    Parameters
    ----------
    mdata
        The new patients, as read: they need no normalisation.
    model
        What ``tl.subtype``, ``tl.classifier``, ``tl.signature`` or ``io.read_model`` returned.
    mods
        The cohort's assays to use; by default, all that the model knows, named in any case.
    feature_map
        A dictionary from the cohort's feature ids to the model's, such as probes to genes. It is
        not needed where either cohort's `var` has the other's ids.
    abstain
        Give no label to a patient who is unlike the training cohort. Turn it off only if you know
        that every patient has the model's disease.
    min_coverage
        Use a patient's assay only if it has this share of the model's features. By default the
        network needs 30% of them, and a signature 15 of its markers.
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
    ``obs["subtype_route"]``
        ``"network"``, or the signature that was used, as ``"rna signature"``.
    ``obsm["subtype_probabilities"]``
        A column for each of ``model.groups``.
    ``uns["predict"]``
        The settings, the model's description, and each modality's feature coverage.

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
    prediction = model.predict(mdata, settings, mods=mods, feature_map=feature_map)

    columns = {
        f"{name}_confidence": prediction.confidence,
        f"{name}_reason": prediction.reasons,
        f"{name}_route": prediction.routes,
    }
    groups = model.group_table
    groups.insert(1, "n_patients", prediction.labels.value_counts(sort=False).to_numpy())
    with _data.writing(mdata):
        _data.write_labels(mdata, name, prediction.labels, list(model.colors.values()))
        _data.write_obs(mdata, columns)
        _data.write_obsm(mdata, f"{name}_probabilities", prediction.probabilities)
        _data.store(
            mdata,
            key,
            tool="predict",
            params={"mods": mods, **asdict(settings)},
            sources=replace(prediction.sources, groupby=name, reps=[f"{name}_probabilities"]),
            tables={"coverage": prediction.coverage, "groups": groups},
            values={"column": name, "model": model.description},
        )
    _log(prediction)


def _slots(mdata: _data.Data, key_added: str | None) -> tuple[str, str]:
    """Return the column for the labels and the key in `uns`, leaving a clustering's alone."""
    _data.modalities(mdata)
    name = key_added or "subtype"
    if name in _data.stored_keys(mdata, *_data.CLUSTERING_TOOLS):
        log.warning("predict: obs[%r] holds a clustering, so see obs['%s_predicted'].", name, name)
        name += "_predicted"
    return name, name if key_added else "predict"


def _log(prediction: CohortPrediction) -> None:
    n_labelled, reasons = len(prediction.labels), prediction.reasons
    found = ", ".join(f"{x.modality} {x.coverage:.0%}" for x in prediction.coverage.itertuples())
    total = n_labelled + len(reasons)
    log.info("predict: labelled %d of %d patients; features found: %s", n_labelled, total, found)
    if len(reasons) > n_labelled:
        log.warning("predict: most patients got no label (%s).", reasons.mode()[0])
    if NETWORK not in prediction.by_route:
        for row in prediction.coverage.query("n_found < 0.9 * n_features").itertuples():
            found = f"{row.n_found} of the signature's {row.n_features} features"
            log.warning("predict: %s has only %s, so expect more errors.", row.modality, found)
        return
    for row in prediction.coverage.itertuples():
        if row.n_by_signature > row.n_patients / 2:
            problem = "is on another scale or platform, or only a panel, so its ranks were read"
            log.warning("predict: %s %s.", row.modality, problem)
        elif row.n_used < row.n_patients / 2:
            problem = "for most patients it has too few features, has failed or is on another scale"
            log.warning("predict: %s was left out: %s.", row.modality, problem)
