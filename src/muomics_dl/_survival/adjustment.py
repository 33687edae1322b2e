"""What the groups say alone, and what they add to the covariates, on the same patients."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from .._clinical.variables import variable_type
from .._utils.arrays import Array
from .concordance import cross_validate
from .cox import RATIO_COLUMNS, CoxFit, NotEstimableError, fit_cox
from .design import Term, make_term, stack
from .results import SurvivalResults

_FEW_EVENTS_A_COEFFICIENT = 5
_FEW_CENSORED = 5  # fewer can lie apart from the events by chance
_MAX_COEFFICIENTS = 500

_COLUMNS = {
    "cox": ["model", "group", "reference", *RATIO_COLUMNS],
    "covariates": ["covariate", "level", "baseline", *RATIO_COLUMNS],
    "proportional_hazards": ["model", "term", "statistic", "df", "p_value"],
    "concordance": ["model", "concordance", "sd", "n_folds"],
}


def add_cox_models(
    results: SurvivalResults,
    time: Array,
    event: Array,
    groups: pd.Series,
    covariates: list[pd.Series],
    *,
    reference: str | None,
    seed: int,
) -> None:
    """Add the tests and tables of Cox models of the patients who have every covariate."""
    complete = np.all([groups.notna(), *(covariate.notna() for covariate in covariates)], axis=0)
    if groups[complete].nunique() < 2 or not event[complete].any():
        complete[:] = True  # nothing can be adjusted, but the groups alone can still be fitted
    gaps = [
        f"{c.name!r} is missing for {c.isna().sum()} of {len(c)}" for c in covariates if c.hasnans
    ]
    time, event, groups = time[complete], event[complete], groups[complete]
    covariates = [covariate[complete] for covariate in covariates]

    fits: dict[str, CoxFit] = {}
    for model, test, adjusters in [("alone", "cox", []), ("adjusted", "cox_adjusted", covariates)]:
        if model == "adjusted" and not covariates:
            continue
        try:
            fit, statistic, df = _fit_and_test(time, event, groups, adjusters, reference)
        except NotEstimableError as error:
            results.add_test(test, event, note="; ".join([f"not tested: {error}", *gaps]))
            continue
        fits[model] = fit
        note = "; ".join(gaps + _cautions(fit))
        results.add_test(test, event, statistic, df, chdtrc(df, statistic), note)

    tables = _tables(fits) | {"concordance": _concordance(time, event, fits, seed)}
    for name, columns in _COLUMNS.items():
        table = pd.concat(tables[name], ignore_index=True) if tables[name] else pd.DataFrame()
        results.tables[name] = table.reindex(columns=columns)
    if fits:
        drift = tables["proportional_hazards"][0].iloc[0]
        note = "" if drift["df"] else "not tested: too few events in some groups"
        results.add_test(
            "proportional_hazards", event, drift["statistic"], drift["df"], drift["p_value"], note
        )


def _fit_and_test(
    time: Array, event: Array, groups: pd.Series, covariates: list[pd.Series], reference: str | None
) -> tuple[CoxFit, float, int]:
    """Fit the groups beside the covariates, and give the likelihood-ratio test of adding them."""
    if any(covariate.hasnans for covariate in covariates):
        raise NotEstimableError("too few patients have every covariate")
    _check_covariates(event, covariates)
    terms = [make_term(covariate, event) for covariate in covariates]
    without = _fit_covariates(time, event, terms).chi_square if terms else 0
    fit = fit_cox(time, event, [*terms, make_term(groups, event, reference)])
    df = int((fit.owner == len(terms)).sum())
    if df == 0:
        raise NotEstimableError(
            "the covariates already determine the groups"
            if terms
            else "no two groups were at risk at any event"
        )
    return fit, max(0, fit.chi_square - without), df


def _fit_covariates(time: Array, event: Array, terms: list[Term]) -> CoxFit:
    """Fit the covariates alone. A level may run off to infinity, but a measurement may not."""
    fit = fit_cox(time, event, terms)
    for position in fit.owner[fit.runaway]:
        if len(np.unique(terms[position].columns)) > 2:
            raise NotEstimableError(f"{terms[position].name!r} separates the events perfectly")
    return fit


def _check_covariates(event: Array, covariates: list[pd.Series]) -> None:
    widths = {c.name: 1 if variable_type(c) == "numeric" else c.nunique() - 1 for c in covariates}
    if sum(widths.values()) >= min(event.sum(), _MAX_COEFFICIENTS):
        widest = max(widths, key=widths.__getitem__)
        raise NotEstimableError(
            f"the covariates need {sum(widths.values())} coefficients ({widths[widest]} for "
            f"{widest!r}), too many for {event.sum()} events"
        )
    for covariate in covariates:
        if _gives_away_events(covariate, event):
            raise NotEstimableError(f"{covariate.name!r} separates the events perfectly")


def _gives_away_events(covariate: pd.Series, event: Array) -> bool:
    """Spot the likes of vital status, beside which only a model of the dead would be left."""
    of_events, of_others = covariate[event], covariate[~event]
    if len(of_others) < _FEW_CENSORED:
        return False
    if variable_type(covariate) == "numeric":
        return bool(of_events.min() > of_others.max() or of_events.max() < of_others.min())
    return not of_others.isin(of_events.unique()).any()


def _cautions(fit: CoxFit) -> list[str]:
    """Name the covariates' terms that have no estimate. The groups' are noted in their rows."""
    ratios = fit.hazard_ratios().iloc[: -len(fit.terms[-1].levels)]
    cautions = [
        f"{row.term!r} {f'level {row.level!r} ' if row.level else ''}{row.note}"
        for row in ratios[ratios["note"] != ""].itertuples()
    ]
    if fit.event.sum() < _FEW_EVENTS_A_COEFFICIENT * len(fit.beta):
        cautions.append(f"only {fit.event.sum()} events for {len(fit.beta)} coefficients")
    return cautions


def _tables(fits: dict[str, CoxFit]) -> dict[str, list[pd.DataFrame]]:
    tables: dict[str, list[pd.DataFrame]] = {name: [] for name in _COLUMNS}
    for model, fit in fits.items():
        ratios = fit.hazard_ratios().assign(model=model)
        first_group = len(ratios) - len(fit.terms[-1].levels)
        tables["cox"].append(ratios.iloc[first_group:].rename(columns={"level": "group"}))
        if first_group:
            names = {"term": "covariate", "reference": "baseline"}
            tables["covariates"].append(ratios.iloc[:first_group].rename(columns=names))
        tables["proportional_hazards"].append(fit.proportional_hazards().assign(model=model))
    return tables


def _concordance(
    time: Array, event: Array, fits: dict[str, CoxFit], seed: int
) -> list[pd.DataFrame]:
    if not fits:
        return []
    designs = {"groups": stack(fits["alone"].terms)} if "alone" in fits else {}
    if "adjusted" in fits:
        terms = fits["adjusted"].terms
        designs |= {"covariates": stack(terms[:-1]), "both": stack(terms)}
    scores = cross_validate(time, event, designs, seed=seed)
    if "adjusted" in fits:
        scores["added"] = scores["both"] - scores["covariates"]
    summary = {"concordance": scores.mean(), "sd": scores.std(), "n_folds": len(scores)}
    return [pd.DataFrame(summary).rename_axis("model").reset_index()]
