"""Testing a model's findings in a second cohort."""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from .. import _data
from .._predict.model import Model, check_model
from .._predict.prediction import PredictionSettings
from .._predict.validation import findings
from .._predict.validation.cohort import LabelledCohort
from .._predict.validation.findings import Check, not_tested
from .._predict.validation.hazards import hazard_recurrence
from .._predict.validation.verdict import LEAST_PATIENTS, weigh_checks
from .._survival import logrank
from .._utils.arguments import Names
from .._utils.errors import check_count
from .._utils.progress import log
from .._utils.seeds import Rng, resolve_seed, stream
from ._outcomes import outcome_columns, with_outcomes

_NO_REFERENCE = "it needs the training cohort (reference=)."


def validate(
    mdata: _data.Data,
    model: Model,
    *,
    reference: _data.Data | None = None,
    mods: Names | None = None,
    feature_map: Mapping[str, str] | None = None,
    abstain: bool = True,
    min_coverage: float | None = None,
    time: str = "os_days",
    event: str = "os_event",
    n_markers: int = 50,
    n_permutations: int = 999,
    rng: Rng = 0,
    key_added: str = "validate",
) -> None:
    """Test whether a model's subtypes recur in a second cohort: yes, no, or cannot tell.

    Patients are labelled as by :func:`~muomics_dl.tl.predict`, and those who get a label are
    tested. The verdict weighs every check; :doc:`/prediction` gives the rules. A check that cannot
    be made is reported with the reason, and the others still run.

    Parameters
    ----------
    mdata
        The second cohort, as read.
    model
        What ``tl.subtype``, ``tl.classifier``, ``tl.signature`` or ``io.read_model`` returned.
    reference
        The training cohort, which is only read. The model labels it too; markers and hazard ratios
        need it, since a model holds no patient's data.
    mods, feature_map, abstain, min_coverage
        As in :func:`~muomics_dl.tl.predict`; they apply to the second cohort.
    time, event
        The survival columns of both cohorts.
    n_markers
        How many of each subtype's strongest features to follow, in each modality.
    n_permutations
        Null cohorts for the clusters, and shuffles for the log-rank test. More give smaller
        p-values a chance to show.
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
    settings = PredictionSettings(abstain, min_coverage)
    query = LabelledCohort.of(mdata, model, settings, mods=mods, feature_map=feature_map)
    known = None
    if reference is not None:
        known = LabelledCohort.of(reference, model, PredictionSettings(abstain=False))

    labels, outcome = query.labels, (time, event)
    tables = {"coverage": query.coverage(), "groups": query.shares()}
    checks = [
        *findings.of_coverage(tables["coverage"]),
        findings.of_assignment(len(labels), query.reasons),
        findings.of_confidence(query.prediction.confidence[labels.index]),
        findings.of_proportions(tables["groups"]),
    ]
    if len(labels) < LEAST_PATIENTS or labels.nunique() < 2:
        reason = f"it takes {LEAST_PATIENTS} labelled patients, in two subtypes or more."
        checks += [not_tested(x, reason) for x in ("clusters", "markers", "survival", "hazards")]
    else:
        clusters = query.clusters(abstain, n_permutations, stream(seed, "clusters"))
        tables["groups"] = tables["groups"].assign(**clusters.iloc[:-1])
        checks.append(findings.of_clusters(clusters.iloc[-1], n_permutations))
        checks.append(_markers(query, known, n_markers, tables))
        checks.append(_survival(query, outcome, n_permutations, seed))
        checks.append(_hazards(query, known, outcome, tables))
    verdict, grounds = weigh_checks(
        pd.DataFrame(checks).set_index("check"),
        tables,
        n_weighed=query.n_weighed,
        was_distinct=model.training.verdict == "distinct",
    )
    summary = pd.DataFrame([findings.of_verdict(verdict, grounds), *checks])
    _data.store(
        mdata,
        key_added,
        tool="validate",
        params={"mods": mods, "abstain": abstain, "min_coverage": min_coverage}
        | {"time": time, "event": event, "n_markers": n_markers}
        | {"n_permutations": n_permutations, "seed": seed},
        sources=replace(query.prediction.sources, columns=[*columns, *_data.sample_columns(mdata)]),
        tables={"summary": summary[["check", "value", "p_value", "finding"]], **tables},
        values={"verdict": verdict, "model": model.description},
    )
    log.info("validate: %s", " ".join(summary["finding"]))


def _markers(
    query: LabelledCohort,
    known: LabelledCohort | None,
    n_markers: int,
    tables: dict[str, pd.DataFrame],
) -> Check:
    if known is None:
        return not_tested("markers", _NO_REFERENCE)
    tables |= query.markers(known, n_markers)
    return findings.of_markers(tables["markers"])


def _survival(query: LabelledCohort, outcome: tuple[str, str], n_null: int, seed: int) -> Check:
    try:
        table = with_outcomes(query.data, query.labels, *outcome)
        test = logrank(
            table["time"], table["event"], table["label"], n_permutations=n_null, seed=seed
        )
    except ValueError as error:
        return not_tested("survival", error)
    return findings.of_survival(test.statistic, test.p_permutation, len(table), n_null)


def _hazards(
    query: LabelledCohort,
    known: LabelledCohort | None,
    outcome: tuple[str, str],
    tables: dict[str, pd.DataFrame],
) -> Check:
    if known is None:
        return not_tested("hazards", _NO_REFERENCE)
    try:
        cohorts = (with_outcomes(x.data, x.labels, *outcome) for x in (query, known))
        tables["hazards"] = hazard_recurrence(*cohorts)
    except ValueError as error:
        return not_tested("hazards", error)
    return findings.of_hazards(tables["hazards"])
