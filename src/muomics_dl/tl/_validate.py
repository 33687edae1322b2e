"""Testing a model's findings in a second cohort."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from .. import _data
from .._normalize.inputs import Inputs
from .._predict.matching import coverage_table, matched_names, model_inputs
from .._predict.model import Model
from .._predict.prediction import MIN_COVERAGE, Prediction, PredictionSettings
from .._predict.validation import findings
from .._predict.validation.findings import Check, not_tested
from .._predict.validation.hazards import hazard_recurrence
from .._predict.validation.markers import marker_recurrence
from .._predict.validation.recurrence import cluster_recurrence
from .._predict.views import fill_of
from .._survival import logrank
from .._utils.errors import check_count
from .._utils.progress import log
from .._utils.seeds import Rng, resolve_seed, stream
from ._classifier import check_model
from ._network import modality_sources
from ._outcomes import outcome_columns, with_outcomes

_LEAST_PATIENTS = 10


def validate(
    mdata: _data.Data,
    model: Model,
    *,
    reference: _data.Data | None = None,
    mods: str | Iterable[str] | None = None,
    refit_scaling: bool = False,
    abstain: bool = True,
    min_coverage: float = MIN_COVERAGE,
    time: str = "os_days",
    event: str = "os_event",
    n_markers: int = 50,
    n_permutations: int = 999,
    rng: Rng = 0,
    key_added: str = "validate",
) -> None:
    """Test whether a model's subtypes, their markers and their hazard ratios recur in a cohort.

    Patients are labelled as by :func:`~muomics_dl.tl.predict`, and those who get a label are
    tested. A check that cannot be made is reported with the reason, and the others still run.

    Parameters
    ----------
    mdata
        The second cohort, as read.
    model
        What ``tl.subtype``, ``tl.classifier`` or ``io.read_model`` returned.
    reference
        The training cohort, which is only read. The model labels it too; markers and hazard ratios
        need it, since a model holds no patient's data.
    mods, refit_scaling, abstain, min_coverage
        As in :func:`~muomics_dl.tl.predict`; they apply to the second cohort.
    time, event
        The survival columns of both cohorts.
    n_markers
        How many of each subtype's strongest features to follow, in each modality.
    n_permutations
        Null cohorts for the in-group proportion, and shuffles for markers and the log-rank test.
    rng
        Their seed.
    key_added
        The key in `uns`.

    Returns
    -------
    Nothing. Writes ``uns["validate"]``, which :func:`~muomics_dl.get.validate` reads.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> cohort = mu.datasets.simulate(n_obs=140, n_vars={"rna": 200, "protein": 30})
    >>> first, second = cohort[:80].copy(), cohort[80:].copy()
    >>> mu.pp.normalize(first)
    >>> model = mu.tl.classifier(first, mu.tl.sda(first), groupby="true_subtype")
    >>> mu.tl.validate(second, model, reference=first, n_permutations=99)
    >>> list(mu.get.validate(second)["check"])[-4:]
    ['clusters', 'markers', 'survival', 'hazards']
    """
    check_model(model)
    check_count("n_markers", n_markers)
    check_count("n_permutations", n_permutations)
    seed, mods = resolve_seed(rng), None if mods is None else list(_data.modalities(mdata, mods))
    columns = outcome_columns(mdata, time, event)
    _data.check_key(mdata, key_added)
    settings, names = PredictionSettings(abstain, min_coverage), matched_names(mdata, model, mods)
    inputs = model_inputs(mdata, model, names, refit=refit_scaling)
    inputs = _one_sample_each(mdata, inputs)
    query, known = model.predict(inputs, settings), None
    if reference is not None:
        training = model_inputs(reference, model, matched_names(reference, model))
        known = model.predict(
            _one_sample_each(reference, training), PredictionSettings(abstain=False)
        )

    labels = query.labels
    coverage = coverage_table(mdata, model, names, inputs, query.inputs)
    tables = {"coverage": coverage.join(_shift(model, inputs)), "groups": _shares(model, labels)}
    rows = findings.of_coverage(tables["coverage"])
    rows.append(findings.of_assignment(len(labels), query.reasons))
    rows.append(findings.of_proportions(tables["groups"]))
    if len(labels) < _LEAST_PATIENTS or labels.nunique() < 2:
        reason = f"it takes {_LEAST_PATIENTS} labelled patients, in two subtypes or more."
        rows += [
            not_tested(check, reason) for check in ("clusters", "markers", "survival", "hazards")
        ]
    else:
        rows.append(_clusters(model, query, settings, tables, n_permutations, seed))
        rows.append(_markers(model, query, known, tables, n_markers, n_permutations, seed))
        rows.append(_survival(mdata, labels, (time, event), n_permutations, seed))
        rows.append(_hazards(mdata, labels, reference, known, (time, event), tables))
    summary = pd.DataFrame(rows)[["check", "value", "p_value", "finding"]]
    _data.store(
        mdata,
        key_added,
        tool="validate",
        params={
            "mods": mods,
            "refit_scaling": refit_scaling,
            "abstain": abstain,
            "min_coverage": min_coverage,
            "time": time,
            "event": event,
            "n_markers": n_markers,
            "n_permutations": n_permutations,
            "seed": seed,
        },
        sources=replace(
            modality_sources(model.encoder, names), columns=[*columns, *_data.sample_columns(mdata)]
        ),
        tables={"summary": summary, **tables},
    )
    log.info("validate: %s", " ".join(summary["finding"]))


def _one_sample_each(data: _data.Data, inputs: Inputs) -> Inputs:
    """Keep one sample of each patient, and one with an assay where there is any."""
    measured = inputs.with_modalities().patients
    further = measured.difference(_data.one_per_patient(data, measured))
    return inputs.restrict(~inputs.patients.isin(further))


def _shift(model: Model, inputs: Inputs) -> pd.DataFrame:
    """Return how far the features' means moved and how widely they spread, in training sd."""
    rows = []
    for mod, modality in inputs.modalities.items():
        deviations = (modality.values - fill_of(model.encoder, mod)) / model.network.detectors[
            mod
        ].scale
        counts = np.count_nonzero(deviations, axis=0)
        means, squares = (
            values.sum(axis=0, dtype=np.float64)[counts > 0] / counts[counts > 0]
            for values in (deviations, np.square(deviations))
        )
        rows.append(pd.DataFrame({"shift": means**2, "spread": squares - means**2}).mean())
    return pd.DataFrame(rows).clip(lower=0) ** 0.5


def _shares(model: Model, labels: pd.Series) -> pd.DataFrame:
    """Count the subtypes, with Jeffreys' 95% intervals."""
    sizes = labels.value_counts(sort=False).to_numpy()
    total = len(labels) or np.nan
    lower, upper = betaincinv(sizes + 0.5, total - sizes + 0.5, [[0.025], [0.975]])
    return pd.DataFrame(
        {
            "group": model.groups,
            "n_patients": sizes,
            "share": sizes / total,
            "lower": np.minimum(lower, sizes / total),
            "upper": np.maximum(upper, sizes / total),
            "training_share": model.network.distribution.shares,
        }
        | dict.fromkeys(["igp", "igp_null", "p_value", "fdr"], np.nan)
    )


def _clusters(
    model: Model,
    query: Prediction,
    settings: PredictionSettings,
    tables: dict[str, pd.DataFrame],
    n_null: int,
    seed: int,
) -> Check:
    found = cluster_recurrence(model, query, settings, n_null, stream(seed, "clusters"))
    tables["groups"] = tables["groups"].assign(**found.iloc[:-1])
    return findings.of_clusters(found.iloc[-1])


def _markers(
    model: Model,
    query: Prediction,
    known: Prediction | None,
    tables: dict[str, pd.DataFrame],
    n_markers: int,
    n_null: int,
    seed: int,
) -> Check:
    if known is None:
        return not_tested("markers", "pass reference= the training cohort.")
    inputs = query.inputs.restrict(query.inputs.patients.isin(query.labels.index))
    rng = stream(seed, "markers")
    tables |= marker_recurrence(model, known, inputs, n_markers=n_markers, n_null=n_null, rng=rng)
    return findings.of_markers(tables["markers"])


def _survival(
    mdata: _data.Data, labels: pd.Series, columns: tuple[str, str], n_null: int, seed: int
) -> Check:
    try:
        outcomes = with_outcomes(mdata, labels, *columns)
        test = logrank(
            outcomes["time"], outcomes["event"], outcomes["label"], n_permutations=n_null, seed=seed
        )
    except ValueError as error:
        return not_tested("survival", error)
    return findings.of_survival(test.statistic, test.p_permutation, len(outcomes))


def _hazards(
    mdata: _data.Data,
    labels: pd.Series,
    reference: _data.Data | None,
    known: Prediction | None,
    columns: tuple[str, str],
    tables: dict[str, pd.DataFrame],
) -> Check:
    if reference is None or known is None:
        return not_tested("hazards", "pass reference= the training cohort.")
    try:
        tables["hazards"] = hazard_recurrence(
            with_outcomes(mdata, labels, *columns), with_outcomes(reference, known.labels, *columns)
        )
    except ValueError as error:
        return not_tested("hazards", error)
    return findings.of_hazards(tables["hazards"])
