"""Clinical features by group."""

import re
from collections.abc import Iterable

import pandas as pd

from .. import _data
from .._clinical.table_one import describe
from .._clinical.variables import known_groups, read_variable, variable_type
from .._normalize.screening import counted_once
from .._utils.progress import log
from .._utils.seeds import Rng, resolve_seed
from ._columns import named_columns

_FIRST = [
    re.compile(rf"(?<![a-z])({word})", re.I)
    for word in ("age(?![a-z])", "sex|gender", "stage", "grade")
]
# Censored outcomes: comparing their medians or shares would ignore the length of follow-up.
_OUTCOME = re.compile(
    r"(?<![a-z])(os|pfi|pfs|dfs|dfi|dss|rfs|days|months|time|event|vital|survival|death)(?![a-z])",
    re.I,
)
_MAX_DEFAULT_LEVELS = 20


def clinical(
    mdata: _data.Data,
    *,
    groupby: str = "subtype",
    columns: str | Iterable[str] | None = None,
    rng: Rng = 0,
    key_added: str = "clinical",
) -> None:
    """Describe and test clinical features by group: a paper's Table 1.

    Numbers and ordered categories, such as stage and grade, get the Kruskal-Wallis test. Other
    categories get the chi-square test or, where counts are small, Fisher's exact test or a
    permutation test. P-values are corrected across the features. ``Stage IA`` counts as stage I;
    ``GX`` and ``[Not Available]`` are missing.

    Parameters
    ----------
    mdata
        The cohort.
    groupby
        The ``obs`` column of groups. Patients with no label are left out.
    columns
        The features. By default age, sex, stage and grade, then every other column that varies,
        except survival, this library's own results, and text with more than 20 levels.
    rng
        Seeds the permutation tests.
    key_added
        Where the result goes.

    Returns
    -------
    Nothing. Writes ``uns[key_added]``, which :func:`muomics_dl.get.clinical` reads.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.acc()
    >>> mu.tl.clinical(mdata, groupby="subtype_coc", columns=["age", "sex"])
    >>> mu.get.clinical(mdata)["test"].tolist()
    ['kruskal_wallis', 'chi_square']
    """
    _data.check_key(mdata, key_added)
    seed = resolve_seed(rng)
    groups = known_groups(_data.compared_groups(mdata, groupby)).dropna()
    groups = groups[counted_once(mdata, groups.index)]
    groups = known_groups(groups.cat.remove_unused_categories())
    if columns is None:
        variables = _default_features(mdata, groups)
    else:
        variables = named_columns(mdata, "columns", columns, groups.index, taken=[groupby])
    if not variables:
        raise ValueError(
            "There is no clinical feature to describe. Add some with "
            "mu.io.add_clinical(mdata, table), or name them with columns=."
        )
    names = [str(variable.name) for variable in variables]
    _data.store(
        mdata,
        key_added,
        tool="clinical",
        params={"groupby": groupby, "columns": names, "seed": seed},
        sources=_data.Sources(groupby=groupby, columns=[*names, *_data.sample_columns(mdata)]),
        tables=describe(variables, groups, seed),
    )


def _default_features(data: _data.Data, groups: pd.Series) -> list[pd.Series]:
    skipped = {groups.name, "patient", *_data.written_columns(data)}
    of_modalities = tuple(f"{mod}:" for mod in _data.modalities(data))
    variables = []
    for name in sorted(_data.column_names(data), key=_place):
        is_outcome = _OUTCOME.search(name) and _place(name) == len(_FIRST)
        if name in skipped or name.startswith(of_modalities) or is_outcome:
            continue
        try:
            variable = read_variable(_data.column(data, name).loc[groups.index])
        except ValueError as error:  # a column that nobody asked for must not stop the rest
            log.warning("The clinical table leaves out a column. %s", error)
            continue
        n_levels = variable.nunique()
        if n_levels > 1 and (
            variable_type(variable) == "numeric" or n_levels <= _MAX_DEFAULT_LEVELS
        ):
            variables.append(variable)
    return variables


def _place(name: str) -> int:
    return next((i for i, pattern in enumerate(_FIRST) if pattern.search(name)), len(_FIRST))
