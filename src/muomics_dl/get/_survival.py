"""The tables of ``tl.survival``."""

import pandas as pd

from .. import _data
from .._clinical.variables import known_groups
from .._normalize.screening import counted_once
from .._survival import read_outcomes
from .._survival.curves import kaplan_meier
from .._utils.errors import check_choice


def survival(mdata: _data.Data, *, key: str = "survival", table: str = "tests") -> pd.DataFrame:
    """Return a table from :func:`muomics_dl.tl.survival`.

    Parameters
    ----------
    mdata
        The cohort.
    key
        The tool's ``key_added``.
    table
        ``"tests"``
            A row a test: ``logrank``, ``logrank_permutation``, ``cox`` (the likelihood ratio of
            the groups alone), ``cox_adjusted`` (of adding them to the covariates),
            ``proportional_hazards`` and ``restricted_mean``.
        ``"groups"``
            Patients, events, median and restricted mean. A median not reached is missing.
        ``"curves"``
            Kaplan-Meier curves with 95% intervals and the numbers at risk.
        ``"pairwise"``
            Log-rank tests of each pair, with Holm's correction.
        ``"cox"``
            The groups' hazard ratios, for the ``model`` ``"alone"`` and ``"adjusted"``.
        ``"covariates"``
            The covariates' hazard ratios in the adjusted model.
        ``"proportional_hazards"``
            The check, for each term of each model.
        ``"concordance"``
            Cross-validated, for the ``groups``, the ``covariates``, ``both``, and what the groups
            ``added``.
        ``"left_out"``
            How many patients were left out, and why.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.acc()
    >>> mu.tl.survival(mdata, groupby="subtype_coc")
    >>> mu.get.survival(mdata, table="concordance")["model"].tolist()
    ['groups']
    """
    result = _data.load(mdata, key, "survival")
    check_choice("table", table, [*sorted(result.tables), "curves"])
    return _curves(mdata, result) if table == "curves" else result.table(table)


def _curves(mdata: _data.Data, result: _data.Result) -> pd.DataFrame:
    # A curve has about a row a patient, so it is not stored; `load` has vouched for the columns.
    time, event = (_data.column(mdata, result.params[name]) for name in ("time", "event"))
    outcomes = read_outcomes(time, event)
    groups = _data.groups(mdata, result.params["groupby"])
    used = groups.index[known_groups(groups).notna() & (outcomes["left_out"] == "")]
    # If the test counted fewer, it left out patients' further samples.
    if len(used) > result.table("groups")["n_patients"].sum():
        used = counted_once(mdata, used)
    used = used[groups[used].isin(result.table("groups")["group"])]
    return kaplan_meier(
        outcomes["time"][used].to_numpy(),
        outcomes["event"][used].to_numpy() == 1,
        groups[used].cat.remove_unused_categories(),
    )
