"""Testing groups against technical factors."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

import numpy as np
import pandas as pd

from .. import _data
from .._clinical.confounding import (
    BIOLOGY,
    STRONG_EFFECT,
    Factor,
    Role,
    assess,
    largest_effect,
    role_of,
    variance_explained,
)
from .._clinical.variables import as_categories, codes_as_levels, known_groups, read_variable
from .._data._kinds import Bulk
from .._normalize.cohort import training_inputs
from .._normalize.covariates import column_for
from .._normalize.inputs import Inputs
from .._normalize.scaler_store import normalized_mods, stored_settings
from .._normalize.screening import counted_once
from .._utils.arguments import as_list
from .._utils.errors import NothingToCompareError, StaleResultError
from .._utils.progress import log
from .._utils.seeds import Rng, resolve_seed
from ._columns import named_columns

# Censored outcomes have their own tests.
_OUTCOME = re.compile(r"_(days|months|event)$|^(days_to|vital|os_|dss_|pfs_|dfs_)", re.I)
_UNEVEN_TOTALS = 0.05  # of their mean; per-million values have none
_MATCH = 0.95  # the effect at which any column deserves a word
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

    It tests every column of the cohort's ``obs`` and of each modality's, except survival. It also
    reads the site from TCGA ids, each assay's depth and detection rate, and which assays each
    patient lacks. A factor is *strong* if its FDR is under 0.05 and its bias-corrected effect
    size, over all groups or for one against the rest, is 0.5 or more.

    Parameters
    ----------
    mdata
        The cohort.
    groupby
        The ``obs`` column of groups. Patients with no label are left out.
    columns
        Columns that are technical though their names do not show it; ``"rna:step2"`` names one of a
        modality. Numbers count as measurements, unless the column is categorical, is named like a
        batch, or holds at most ten whole numbers.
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
    >>> mu.get.confounders(mdata).query("strong and role == 'batch'")["factor"].tolist()
    ['plate']
    """
    _data.check_key(mdata, key_added)
    seed = resolve_seed(rng)
    groups = _independent(mdata, _data.compared_groups(mdata, groupby))
    named = named_columns(mdata, "columns", columns, groups.index, taken=[groupby])
    read = _column_factors(mdata, groups, named)
    table = assess([*read, *_derived_factors(mdata, groups.index)], groups, seed)
    table = table[(table["role"] != "unknown") | (table["strength"] != "untested")]
    table = table.join(_dominance(mdata, read, groups), on="factor")
    _data.store(
        mdata,
        key_added,
        tool="confounders",
        params={"groupby": groupby, "columns": [v.name for v in named], "seed": seed},
        sources=_data.Sources(
            groupby=groupby,
            columns=[
                *(name for name in table["factor"] if _data.has_column(mdata, name)),
                *_data.sample_columns(mdata),
            ],
            mods=list(_matrices(mdata)),
        ),
        tables={"tests": table},
    )


def strong_confounders(data: _data.Data, groupby: str) -> list[str]:
    """Name each technical factor that :func:`confounders` would call strong, and its cure."""
    try:
        groups = _independent(data, _data.groups(data, groupby))
    except NothingToCompareError:
        return []
    factors = list(_derived_factors(data, groups.index))
    for factor in _column_factors(data, groups, []):
        if factor.role != "unknown":
            factors.append(factor)
        elif not BIOLOGY.search(factor.description) and largest_effect(factor, groups) > _MATCH:
            log.warning(
                "The groups all but equal the column %r. If it is technical, correct for it.",
                factor.values.name,
            )
    if not any(largest_effect(factor, groups) >= STRONG_EFFECT for factor in factors):
        return []
    return [
        f"{row.description} (effect size {max(row.effect, row.group_effect):.2f}; "
        f"{_cure(row.factor, row.role, corrected=row.corrected)})"
        for row in assess(factors, groups, seed=0).itertuples()
        if row.strong
    ]


def _independent(data: _data.Data, labels: pd.Series) -> pd.Series:
    """Keep the known labels, one a patient."""
    known = known_groups(labels).dropna()
    return known[counted_once(data, known.index)]


def _dominance(data: _data.Data, factors: list[Factor], groups: pd.Series) -> pd.DataFrame:
    """Compare the variance that each batch or measurement explains with what the groups do.

    Each is judged in the normalised assay where it leads the groups by most.
    """
    variables = [factor.values for factor in factors if factor.role in ("batch", "measurement")]
    rows = []
    with suppress(StaleResultError):
        inputs = Inputs(groups.index, {})
        if variables and normalized_mods(data):
            inputs = training_inputs(data)[1]
        for modality in inputs.modalities.values():
            patients, values = inputs.patients[modality.rows], modality.values
            by_groups = variance_explained(values, groups.reindex(patients))
            for variable in variables:
                rows.append(
                    (
                        variable.name,
                        variance_explained(values, variable.reindex(patients)),
                        by_groups,
                    )
                )
    table = pd.DataFrame(rows, columns=["factor", "variance", "group_variance"]).dropna()
    table = table.iloc[np.argsort(table["group_variance"] - table["variance"], kind="stable")]
    return table.drop_duplicates("factor").set_index("factor").astype(float)


def _cure(factor: str, role: Role, *, corrected: bool) -> str:
    mod, _, column = factor.rpartition(":")
    target = repr({mod: column} if mod else column)
    if corrected:
        return "it was corrected for, so its effect is not a simple shift"
    if factor == "tcga_site":
        return "hospitals also see different patients"
    return {
        "batch": f"mu.pp.normalize(batch={target}) removes it",
        "measurement": f"mu.pp.normalize(regress_out={target}) removes it",
        "sex": "mu.pp.normalize(exclude=) can leave out the sex chromosomes' features",
    }.get(role, "mu.pl.qc shows the samples, and mods= can leave an assay out")


def _column_factors(data: _data.Data, groups: pd.Series, named: list[pd.Series]) -> list[Factor]:
    """Read the columns that the user named, those that were corrected for, and the rest."""
    corrected, asked = _corrected(data), {str(variable.name): variable for variable in named}
    skipped = {groups.name, *_data.written_columns(data), *_data.sample_columns(data)}
    site = _site_from_ids(groups.index)
    factors: list[Factor] = []
    for name in dict.fromkeys([*asked, *corrected, *_data.column_names(data)]):
        role, is_chosen = corrected.get(name) or role_of(name), name in asked or name in corrected
        is_other = role == "unknown" and not is_chosen
        if name in skipped - set(asked) or (is_other and _OUTCOME.search(name)):
            continue
        values = _data.column(data, name).loc[groups.index]
        try:
            # Batches are names even when they are written as numbers.
            variable = (
                as_categories(values).cat.as_unordered()
                if role == "batch"
                else read_variable(values)
            )
        except (
            TypeError,
            ValueError,
        ) as error:  # a column that nobody asked for must not stop the rest
            log.warning("The test of confounders leaves out a column. %s", error)
            continue
        if is_chosen or not _is_copy(variable, [site, *(factor.values for factor in factors)]):
            variable = codes_as_levels(variable)
            if role == "unknown" and is_chosen:
                role = "batch" if isinstance(variable.dtype, pd.CategoricalDtype) else "measurement"
            factors.append(Factor(variable, _in_words(data, name), role, name in corrected))
    return factors


def _corrected(data: _data.Data) -> dict[str, Role]:
    """Return the columns that normalisation corrected any modality for, and their roles."""
    roles: dict[str, Role] = {}
    for mod in normalized_mods(data):
        settings = stored_settings(data, mod)
        for name in settings.corrected:
            if source := column_for(data, mod, name):
                is_lone = source.startswith(f"{_data.LONE_MODALITY}:")
                is_batch = name in as_list(settings.batch)
                roles[name if is_lone else source] = "batch" if is_batch else "measurement"
    return roles


def _is_copy(variable: pd.Series, others: Iterable[pd.Series]) -> bool:
    """Spot a column, such as each modality's site, that only repeats one of the same name."""
    bare_name = str(variable.name).rpartition(":")[2]
    return any(
        str(other.name).rpartition(":")[2] == bare_name
        and (known := variable.dropna().astype(object)).equals(
            other.loc[known.index].astype(object)
        )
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
        yield Factor(site.rename("tcga_site"), "the site that sent the sample", "batch")
    lacking = {}
    for mod, values in _matrices(data).items():
        kind = _data.kind_of(data, mod)
        samples = _row_summaries(values, zeros_missing=kind == "intensities")
        samples = samples[samples["measured"] > 0].reindex(patients)
        lacking[mod], totals = samples["measured"].isna(), samples["total"]
        is_unlogged = kind == "intensities" or (kind == "continuous" and Bulk(values).is_unlogged)
        if kind == "counts":  # a total would follow a few abundant genes, which may be markers
            block = Bulk(values).block
            totals = pd.Series(np.nansum(np.log1p(block.clip(min=0)), axis=1), values.patients)
            totals = totals.reindex(patients).where(~lacking[mod])
        if kind == "counts" or (is_unlogged and totals.std() > _UNEVEN_TOTALS * totals.mean()):
            words = "sequencing depth" if kind == "counts" else "total signal"
            yield Factor(totals.rename(f"{mod}_depth"), f"{mod} {words}", "derived")
        if samples["measured"].std() > 0.01 * values.shape[1]:
            rate = samples["measured"].rename(f"{mod}_detection")
            yield Factor(rate, f"{mod} detection rate", "derived")
    patchy = pd.DataFrame(lacking, index=patients).loc[:, lambda frame: frame.any()]
    for mod in patchy:
        yield Factor(
            as_categories(patchy[mod]).rename(f"lacks_{mod}"),
            f"whether {mod} was measured",
            "derived",
        )
    if patchy.shape[1] != 1:
        patterns = np.unique(patchy.to_numpy(), axis=0, return_inverse=True)[1]
        pattern = as_categories(pd.Series(patterns, patients, name="assay_pattern"))
        yield Factor(pattern, "which assays were measured", "derived")


def _matrices(data: _data.Data) -> dict[str, _data.Matrix]:
    """Open the modalities that hold values; the others may be there for their columns alone."""
    return {
        mod: _data.matrix(data, mod)
        for mod, adata in _data.modalities(data).items()
        if adata.X is not None and 0 not in adata.shape
    }


def _row_summaries(values: _data.Matrix, *, zeros_missing: bool) -> pd.DataFrame:
    """Return how many values each patient has, and their sum."""
    measured, totals = np.full(values.shape[0], values.shape[1]), np.zeros(values.shape[0])
    for rows, block in values.row_blocks():
        with np.errstate(invalid="ignore"):  # infinities of both signs
            totals[rows] = block.sum(axis=1)
        if zeros_missing or not np.isfinite(totals[rows]).all():
            known = np.isfinite(block) & (block != 0 if zeros_missing else True)
            measured[rows], totals[rows] = known.sum(axis=1), block.sum(axis=1, where=known)
    return pd.DataFrame({"measured": measured, "total": totals}, values.patients)
