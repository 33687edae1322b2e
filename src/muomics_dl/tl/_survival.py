"""Testing groups against survival."""

from collections.abc import Iterable
from numbers import Real

import pandas as pd

from .. import _data
from .._clinical.variables import known_groups
from .._normalize.screening import counted_once
from .._stats.permutation import default_permutations
from .._survival import read_outcomes
from .._survival.analysis import analyze
from .._utils.errors import NothingToCompareError, check_choice, check_count, examples
from .._utils.progress import log
from .._utils.seeds import Rng, resolve_seed
from ._columns import named_columns


def survival(
    mdata: _data.Data,
    *,
    groupby: str = "subtype",
    time: str = "os_days",
    event: str = "os_event",
    covariates: str | Iterable[str] | None = None,
    reference: str | None = None,
    horizon: float | None = None,
    n_permutations: int | None = None,
    rng: Rng = 0,
    key_added: str = "survival",
) -> None:
    """Test whether groups differ in survival, and whether that adds to what is already known.

    Runs the log-rank test, overall and for each pair, with a permutation p-value beside the
    asymptotic one; Cox models of the groups alone and beside the covariates; a check of
    proportional hazards; cross-validated concordance; and medians and restricted means.

    Parameters
    ----------
    mdata
        The cohort.
    groupby
        The ``obs`` column of groups. Patients with no label are left out. A patient with
        several samples counts once, by their primary tumour.
    time
        The column of follow-up times, in any unit.
    event
        The column of events: 1 or 0, true or false, dead or alive.
    covariates
        Columns to adjust for, such as ``["age", "stage"]``. Numbers enter as they are, and
        anything else as categories; ``Stage IA`` counts as stage I, and ``GX`` as missing. Both
        Cox models use the patients who have every covariate.
    reference
        The group that hazard ratios are relative to. By default, the first that has events.
    horizon
        The time up to which restricted means are taken. By default, the last that every curve
        reaches.
    n_permutations
        Shuffles for the overall test: by default 9,999, and down to 999 in large cohorts. Each
        pair of k groups gets 1 / (k - 1) as many, and at least 999.
    rng
        Seeds the permutations and the folds.
    key_added
        Where the result goes.

    Returns
    -------
    Nothing. Writes ``uns[key_added]``, which :func:`muomics_dl.get.survival` reads.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.acc()
    >>> mu.tl.survival(mdata, groupby="subtype_coc", covariates=["age", "stage"])
    >>> mu.get.survival(mdata)["test"].tolist()
    ['logrank', 'logrank_permutation', 'cox', 'cox_adjusted', 'proportional_hazards',
     'restricted_mean']
    """
    _data.check_key(mdata, key_added)
    seed = resolve_seed(rng)
    if horizon is not None and not (isinstance(horizon, Real) and 0 < horizon < float("inf")):
        raise ValueError(f"horizon={horizon!r} must be a positive time.")
    if n_permutations is not None:
        check_count("n_permutations", n_permutations)

    groups = known_groups(_data.compared_groups(mdata, groupby))
    outcomes = read_outcomes(_data.column(mdata, time), _data.column(mdata, event))
    left_out = _reasons_left_out(mdata, groups, outcomes)
    used = left_out == ""
    groups, outcomes = groups[used].cat.remove_unused_categories(), outcomes[used]
    if reference is not None:
        reference = str(reference)
        check_choice("reference", reference, groups.cat.categories)
        if not outcomes["event"][groups == reference].any():
            raise ValueError(
                f"reference={reference!r} has no events, so every hazard ratio to it would be "
                "infinite. Name another group."
            )
    n_permutations = n_permutations or default_permutations(len(groups))
    variables = named_columns(
        mdata, "covariates", covariates, groups.index, taken=[groupby, time, event]
    )
    names = [str(variable.name) for variable in variables]

    tables = analyze(
        outcomes["time"].to_numpy(),
        outcomes["event"].to_numpy() == 1,
        groups,
        variables,
        reference=reference,
        horizon=horizon,
        n_permutations=n_permutations,
        seed=seed,
    )
    counts = left_out[~used].value_counts().sort_index()
    tables["left_out"] = counts.rename_axis("reason").reset_index(name="n_patients")
    _data.store(
        mdata,
        key_added,
        tool="survival",
        params={
            "groupby": groupby,
            "time": time,
            "event": event,
            "covariates": names,
            "reference": reference,
            "horizon": tables["groups"]["horizon"].iloc[0],
            "n_permutations": n_permutations,
            "seed": seed,
        },
        sources=_data.Sources(
            groupby=groupby, columns=[time, event, *names, *_data.sample_columns(mdata)]
        ),
        tables=tables,
    )
    _log_findings(tables)


def _reasons_left_out(data: _data.Data, groups: pd.Series, outcomes: pd.DataFrame) -> pd.Series:
    """Say why each patient cannot be used, refusing groups that cannot be compared."""
    sizes = groups.value_counts(sort=False)
    if (sizes == 1).any():
        raise ValueError(
            f"Group {examples(sizes.index[sizes == 1])} of {groups.name!r} has only one patient. "
            "Merge it with another group, or set that label to missing."
        )
    reasons = outcomes["left_out"].where(groups.notna(), "no group")
    usable = reasons.index[reasons == ""]
    reasons[usable.difference(counted_once(data, usable))] = "a patient's further sample"
    followed = groups[reasons == ""].value_counts()
    alone = groups.isin(followed.index[followed == 1]) & (reasons == "")
    reasons = reasons.mask(alone, "the only one of their group with survival data")
    if (followed > 1).sum() < 2 or not outcomes["event"][reasons == ""].any():
        raise NothingToCompareError(
            f"There is nothing to compare: survival needs two groups of {groups.name!r} that each "
            "have two patients with a time and a status, and at least one event among them."
        )
    return reasons


def _log_findings(tables: dict[str, pd.DataFrame]) -> None:
    for reason, count in tables["left_out"].itertuples(index=False):
        log.info("Survival leaves out %d patients: %s.", count, reason)
    first = tables["tests"].iloc[0]
    lost = tables["left_out"].set_index("reason")["n_patients"].get("censored but no time", 0)
    if lost > first["n_patients"] - first["n_events"]:
        log.warning("Most censored patients have no time (%d), so the curves fall too fast.", lost)
    for test in tables["tests"].itertuples():
        if pd.isna(test.p_value):
            log.warning("Survival, %s: %s.", test.test, test.note)
