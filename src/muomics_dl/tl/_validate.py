"""Testing a model's findings in a second cohort."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from .. import _data
from .._predict.model import Model
from .._predict.prediction import MIN_COVERAGE
from .._predict.validation import findings
from .._predict.validation.findings import Finding, untested
from .._predict.validation.hazards import hazard_recurrence
from .._predict.validation.markers import marker_recurrence
from .._predict.validation.recurrence import cluster_recurrence
from .._predict.views import fill_of
from .._survival import logrank
from .._utils.errors import check_count
from .._utils.progress import log
from .._utils.seeds import Rng, resolve_seed, stream
from ._classifier import check_model
from ._outcomes import outcome_columns, with_outcomes
from ._query import Query, read_query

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
    query = read_query(
        mdata, model, mods=mods, refit=refit_scaling, abstain=abstain, min_coverage=min_coverage
    )
    known = None if reference is None else read_query(reference, model, abstain=False)

    labels = query.labels
    tables = {"coverage": _with_shift(model, query), "groups": _shares(model, labels)}
    rows = findings.of_coverage(tables["coverage"])
    rows.append(findings.of_assignment(len(labels), query.reasons))
    rows.append(findings.of_proportions(tables["groups"]))
    if len(labels) < _LEAST_PATIENTS or labels.nunique() < 2:
        reason = f"it takes {_LEAST_PATIENTS} labelled patients, in two subtypes or more."
        rows += [
            untested(check, reason) for check in ("clusters", "markers", "survival", "hazards")
        ]
    else:
        rows.append(_clusters(model, query, tables, n_permutations, seed))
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
        sources=replace(query.sources, columns=columns),
        tables={"summary": summary, **tables},
    )
    log.info("validate: %s", " ".join(summary["finding"]))


def _with_shift(model: Model, query: Query) -> pd.DataFrame:
    """Add how far the features' means moved and how widely they spread, in training sd."""
    rows = []
    for mod, assay in query.inputs.assays.items():
        deviations = (assay.values - fill_of(model.encoder, mod)) / model.patterns[mod].scale
        counts = np.count_nonzero(deviations, axis=0)
        means, squares = (
            values.sum(axis=0, dtype=np.float64)[counts > 0] / counts[counts > 0]
            for values in (deviations, np.square(deviations))
        )
        rows.append(pd.DataFrame({"shift": means**2, "spread": squares - means**2}).mean())
    return query.coverage.join(np.sqrt(pd.DataFrame(rows).clip(lower=0)))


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
            "training_share": model.evidence.shares,
        }
        | dict.fromkeys(["igp", "igp_null", "p_value", "fdr"], np.nan)
    )


def _clusters(
    model: Model, query: Query, tables: dict[str, pd.DataFrame], n_null: int, seed: int
) -> Finding:
    codes = query.prediction.codes[query.assigned]
    found = cluster_recurrence(codes, model.rule, n_null, stream(seed, "clusters"))
    tables["groups"] = tables["groups"].assign(**found.iloc[:-1])
    return findings.of_clusters(found.iloc[-1])


def _markers(
    model: Model,
    query: Query,
    known: Query | None,
    tables: dict[str, pd.DataFrame],
    n_markers: int,
    n_null: int,
    seed: int,
) -> Finding:
    if known is None:
        return untested("markers", "pass reference= the training cohort.")
    inputs, rng = query.prediction.inputs.restrict(query.assigned), stream(seed, "markers")
    tables |= marker_recurrence(
        model, known.prediction, inputs, n_markers=n_markers, n_null=n_null, rng=rng
    )
    return findings.of_markers(tables["markers"])


def _survival(
    mdata: _data.Data, labels: pd.Series, columns: tuple[str, str], n_null: int, seed: int
) -> Finding:
    try:
        own = with_outcomes(mdata, labels, *columns)
        test = logrank(own["time"], own["event"], own["label"], n_permutations=n_null, seed=seed)
    except ValueError as error:
        return untested("survival", error)
    return findings.of_survival(test.statistic, test.p_permutation, len(own))


def _hazards(
    mdata: _data.Data,
    labels: pd.Series,
    reference: _data.Data | None,
    known: Query | None,
    columns: tuple[str, str],
    tables: dict[str, pd.DataFrame],
) -> Finding:
    if reference is None or known is None:
        return untested("hazards", "pass reference= the training cohort.")
    try:
        tables["hazards"] = hazard_recurrence(
            with_outcomes(mdata, labels, *columns), with_outcomes(reference, known.labels, *columns)
        )
    except ValueError as error:
        return untested("hazards", error)
    return findings.of_hazards(tables["hazards"])
