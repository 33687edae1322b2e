"""Testing groups against technical factors."""

import re
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from .. import _data
from .._clinical.confounding import Factor, assess, could_be_strong
from .._clinical.variables import as_categories, codes_as_levels, known_groups, read_variable
from .._utils.arrays import Array
from .._utils.errors import NothingToCompareError
from .._utils.progress import log
from .._utils.seeds import Rng, resolve_seed
from ._columns import named_columns

# Batches are names even when they are written as numbers.
_BATCH = re.compile(
    r"(?<![a-z])(batch|plate|platform|cent(er|re)|institution|flow_?cell|lane|tss)(?![a-z])"
    # Only a site that sends samples: "tumor_site" and "primary_site" are anatomy.
    r"|(^|:|source.|collection.|study.)site(.id|.code)?$",
    re.I,
)
_OTHER = re.compile(
    r"(?<![a-z])(purity|sex|gender|library.size|total.counts|(read|seq\w*).depth)(?![a-z])"
    r"|(^|:)depth$",
    re.I,
)
_TCGA_SITE = r"(?i)^TCGA[-._]([0-9A-Z]{2})[-._]"


def confounders(
    mdata: _data.Data,
    *,
    groupby: str = "subtype",
    columns: str | Iterable[str] | None = None,
    rng: Rng = 0,
    key_added: str = "confounders",
) -> None:
    """Test whether the groups follow how the data were made, rather than the tumours.

    Looks for plate, site, platform, batch, purity and sex in the cohort's ``obs`` and in each
    modality's; reads the site from TCGA ids, and depth from counts; and notes which assays each
    patient lacks. A factor is *strong* if its FDR is under 0.05 and its bias-corrected effect
    size, over all groups or for one against the rest, is 0.5 or more.

    Parameters
    ----------
    mdata
        The cohort.
    groupby
        The ``obs`` column of groups. Patients with no label are left out.
    columns
        More columns to test; ``"rna:operator"`` names one of a modality. Numbers count as
        measurements, unless the column is categorical, is named like a batch, or holds at most
        ten whole numbers.
    rng
        Seeds the permutation tests.
    key_added
        Where the result goes.

    Returns
    -------
    Nothing. Writes ``uns[key_added]``, which :func:`muomics_dl.get.confounders` reads.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=60, n_vars={"rna": 100}, missing=0)
    >>> mdata.obs["plate"] = mdata.obs["true_subtype"] == "1"
    >>> mu.tl.confounders(mdata, groupby="true_subtype")
    >>> mu.get.confounders(mdata).query("strong")["factor"].tolist()
    ['plate']
    """
    _data.check_key(mdata, key_added)
    seed = resolve_seed(rng)
    groups = _independent(mdata, _data.compared_groups(mdata, groupby))
    named = named_columns(mdata, "columns", columns, groups.index, taken=[groupby])
    read = _column_factors(mdata, groups, named)
    factors = [*read, *_derived_factors(mdata, groups.index)]
    _data.store(
        mdata,
        key_added,
        tool="confounders",
        params={"groupby": groupby, "columns": [v.name for v in named], "seed": seed},
        sources=_data.Sources(
            groupby=groupby,
            columns=[*(str(factor.values.name) for factor in read), *_data.sample_columns(mdata)],
            mods=list(_matrices(mdata)),
        ),
        tables={"tests": assess(factors, groups, seed)},
    )


def strong_confounders(data: _data.Data, groupby: str) -> list[str]:
    """Describe in plain words each factor that :func:`confounders` would call strong."""
    try:
        groups = _independent(data, _data.groups(data, groupby))
    except NothingToCompareError:
        return []
    read = _column_factors(data, groups, [])
    factors = [*read, *_derived_factors(data, groups.index)]
    if not any(could_be_strong(factor, groups) for factor in factors):
        return []
    return [
        f"{row.description} (effect size {max(row.effect, row.group_effect):.2f})"
        for row in assess(factors, groups, seed=0).itertuples()
        if row.strong
    ]


def _independent(data: _data.Data, labels: pd.Series) -> pd.Series:
    """Keep the known labels, one a patient."""
    known = known_groups(labels).dropna()
    return known[_data.one_per_patient(data, known.index)]


def _column_factors(data: _data.Data, groups: pd.Series, named: list[pd.Series]) -> list[Factor]:
    """Read the columns that the user named, then those whose names mark them as technical."""
    variables = {str(variable.name): variable for variable in named}
    site = _site_from_ids(groups.index)
    skipped = {groups.name, *_data.written_columns(data)}
    for name in _data.column_names(data):
        if name in skipped or not (_BATCH.search(name) or _OTHER.search(name)):
            continue
        values = _data.column(data, name).loc[groups.index]
        try:
            variable = (
                as_categories(values).cat.as_unordered()
                if _BATCH.search(name) and not _OTHER.search(name)
                else read_variable(values)
            )
        except ValueError as error:  # a column that nobody asked for must not stop the rest
            log.warning("The test of confounders leaves out a column. %s", error)
            continue
        if name in variables or not _is_copy(variable, [site, *variables.values()]):
            variables[name] = variable
    return [Factor(codes_as_levels(v), _in_words(data, name)) for name, v in variables.items()]


def _is_copy(variable: pd.Series, others: Iterable[pd.Series]) -> bool:
    """Spot a column, such as each modality's site, that only repeats one of the same name."""
    known = variable.dropna().astype(object)
    bare_name = str(variable.name).rpartition(":")[2]
    return any(
        str(other.name).rpartition(":")[2] == bare_name
        and known.equals(other.loc[known.index].astype(object))
        for other in others
    )


def _in_words(data: _data.Data, name: str) -> str:
    mod, _, column = name.partition(":")
    of_modality = column and mod in _data.modalities(data)
    return (f"{mod} {column}" if of_modality else name).replace("_", " ")


def _site_from_ids(patients: pd.Index) -> pd.Series:
    return as_categories(patients.to_series().str.extract(_TCGA_SITE)[0].str.upper()).rename("site")


def _derived_factors(data: _data.Data, patients: pd.Index) -> Iterator[Factor]:
    """Yield the factors that need no column: site from ids, depth, and missing assays."""
    site = _site_from_ids(patients)
    if site.count():
        yield Factor(site.rename("tcga_site"), "the site that sent the sample")
    lacking = {}
    for mod, values in _matrices(data).items():
        measured, totals = (pd.Series(part, values.patients) for part in _row_summaries(values))
        lacking[mod] = ~patients.isin(measured.index[measured])
        if _data.kind_of(data, mod) == "counts":
            depth = totals[measured].reindex(patients)
            yield Factor(depth.rename(f"{mod}_depth"), f"{mod} sequencing depth")
    patchy = pd.DataFrame(lacking, index=patients).loc[:, lambda frame: frame.any()]
    for mod in patchy:
        yield Factor(
            as_categories(patchy[mod]).rename(f"lacks_{mod}"), f"whether {mod} was measured"
        )
    if patchy.shape[1] != 1:
        patterns = np.unique(patchy.to_numpy(), axis=0, return_inverse=True)[1]
        pattern = as_categories(pd.Series(patterns, patients, name="assay_pattern"))
        yield Factor(pattern, "which assays were measured")


def _matrices(data: _data.Data) -> dict[str, _data.Matrix]:
    """Open the modalities that hold values; the others may be there for their columns alone."""
    return {
        mod: _data.matrix(data, mod)
        for mod, adata in _data.modalities(data).items()
        if adata.X is not None and 0 not in adata.shape
    }


def _row_summaries(values: _data.Matrix) -> tuple[Array, Array]:
    """Return whether each patient has any value, and the sum of their values."""
    measured, totals = np.zeros(values.shape[0], bool), np.zeros(values.shape[0])
    for _, block in values.column_blocks():
        finite = np.isfinite(block)
        measured |= finite.any(axis=1)
        totals += block.sum(axis=1, dtype=np.float64, where=finite)
    return measured, totals
