from collections.abc import Iterable
from dataclasses import asdict
from typing import Any, Literal, get_args

import numpy as np

from .. import _data
from .._differential import analysis
from .._differential.analysis import COUNT_METHODS, DifferentialSettings, Method
from .._differential.counts.filtering import FILTERS
from .._differential.guard import ranks_suffice
from .._differential.results import dispersion_table, feature_table
from .._differential.scales import check_counts
from .._normalize.comparable import scale_in_use
from .._normalize.compared import Compared, read_compared
from .._normalize.covariates import corrected_columns
from .._normalize.feature_names import named_features
from .._normalize.value_scale import Form, ValueScale
from .._presets import apply_preset
from .._utils.arguments import Names
from .._utils.errors import check_choice, examples
from .._utils.progress import log
from ._comparisons import as_names, check_fdr, formed_the_groups, group_table, sources_of

_DEFAULTS: dict[str, Any] = {
    "normalization": "tmm",
    "expression_filter": "counts",
    "max_fdr": 0.05,
    "min_fold_change": 1.0,
}
_NO_COVARIATES = {"exact": "ql", "welch": "moderated"}  # and the nearest method that takes them
_CHOICES = {
    "method": get_args(Method),
    "normalization": ("tmm", "upper_quartile", "none"),
    "expression_filter": FILTERS,
    "dispersion": ("gene", "trended", "common"),
    "scale": get_args(Form),
}


def differential(
    mdata: _data.Data,
    mod: str | None = None,
    *,
    groupby: str = "subtype",
    reference: str | None = None,
    groups: str | Iterable[str] | None = None,
    method: Method | None = None,
    covariates: str | Iterable[str] | None = None,
    exclude: Names | None = None,
    preset: Literal["gu2019"] | None = None,
    guard: bool | None = None,
    normalization: Literal["tmm", "upper_quartile", "none"] | None = None,
    expression_filter: Literal["counts", "cpm", "none"] | None = None,
    dispersion: Literal["gene", "trended", "common"] | None = None,
    scale: Form | None = None,
    max_fdr: float | None = None,
    min_fold_change: float | None = None,
    layer: str | None = None,
    key_added: str = "differential",
) -> None:
    """Find the features that set each group apart.

    :func:`~muomics_dl.pp.normalize` need not have run. Patients who lack the modality, a label or a
    covariate, or whose sample failed quality control, are left out and counted. If these features
    helped to form the groups, the result is marked descriptive.

    Parameters
    ----------
    mdata
        The cohort.
    mod
        The modality; not needed if there is only one.
    groupby
        The ``obs`` column of groups.
    reference
        The group that each other one is compared with. By default, each against all the rest.
    groups
        The groups to test; all by default.
    method
        For counts, ``"exact"``, ``"lrt"`` or ``"ql"``, which behave as edgeR's do. For any values,
        ``"welch"``, ``"moderated"`` (limma's t) or ``"wilcoxon"``. For 0/1 values, ``"fisher"``.
        The default is ``"ql"`` for counts, ``"moderated"`` for abundances, ``"fisher"`` for
        mutations, and ``"wilcoxon"`` for z-scores, betas and copy number.
    covariates
        ``obs`` columns to adjust for; not with ``"exact"`` or ``"welch"``. Numbers enter as a
        straight line, so make batch numbers categorical. Whatever
        :func:`~muomics_dl.pp.normalize` corrected for is added; pass ``[]`` to adjust for nothing.
    exclude
        Features to leave untested, such as the genes of the sex chromosomes.
    preset
        ``"gu2019"``: upper-quartile factors, the ``"cpm"`` filter, the exact test for counts and
        Welch's for other values, and a fold change above two.
    guard
        Make the test safe against outliers: cap extreme counts, and let no p-value be smaller
        than that of a test on ranks. On by default, unless a method is named.
    normalization
        Counts only: ``"tmm"`` (the default), ``"upper_quartile"`` or ``"none"``.
    expression_filter
        Counts only. ``"counts"`` (the default) is edgeR's ``filterByExpr``; ``"cpm"`` drops what
        is under 1 CPM in at least half of the smaller group; ``"none"`` keeps all that has reads.
    dispersion
        Count tests only: ``"gene"``, ``"trended"`` or ``"common"``. The default is ``"gene"``,
        but ``"trended"`` for ``"ql"``, which models each gene's own variance in another way.
    scale
        For values other than counts: ``"log2"``; ``"linear"``, which are logged first; or
        ``"other"``, which have no fold change. By default it is read from the values, as in
        :func:`~muomics_dl.pp.normalize`. Give it if the result's ``params["scale"]`` is wrong.
    max_fdr, min_fold_change
        What makes a feature ``significant``: by default an FDR of at most 0.05 within its group,
        and any fold change. The second applies only where there are fold changes.
    layer
        Read this layer in place of ``X``.
    key_added
        Where the result goes.

    Returns
    -------
    Nothing. Writes the modality's ``uns[key_added]``, which
    :func:`muomics_dl.get.differential` reads.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=60, n_vars={"rna": 200})
    >>> mu.tl.differential(mdata, "rna", groupby="true_subtype", covariates=["sex"])
    >>> mu.get.differential(mdata, "rna", table="groups")["method"].tolist()
    ['ql', 'ql', 'ql']
    """
    mod = _data.modality_name(mdata, mod)
    _data.check_key(mdata, key_added, mod=mod)
    given = {
        "method": method,
        "normalization": normalization,
        "expression_filter": expression_filter,
        "dispersion": dispersion,
        "scale": scale,
    }
    for name, value in given.items():
        if value is not None:
            check_choice(name, value, _CHOICES[name])
    chosen = apply_preset(
        preset,
        "differential",
        _DEFAULTS,
        **given,
        guard=guard,
        max_fdr=max_fdr,
        min_fold_change=min_fold_change,
    )
    cutoffs = _cutoffs(chosen)
    if method in COUNT_METHODS and scale is not None:
        raise ValueError(f"method={method!r} reads the values as counts; leave out scale=.")
    found_scale = scale_in_use(mdata, mod, layer, scale)
    kind = "counts" if method in COUNT_METHODS else found_scale.kind
    if isinstance(chosen["method"], dict):
        chosen["method"] = chosen["method"].get(kind, chosen["method"]["others"])
    who: dict[str, Any] = {
        "groupby": groupby,
        "reference": None if reference is None else _data.group_name(reference),
        "covariates": as_names(covariates),
        "layer": layer,
        "keep_levels": chosen["method"] is not None,  # a named test takes logged values as given
        "exclude": list(named_features(mdata, [mod], exclude)[mod]),
    }
    compared = read_compared(
        mdata,
        mod,
        groups=None if groups is None else as_names(groups),
        corrected=_carried(mdata, mod, layer, chosen["method"], covariates),
        is_counts=kind == "counts",
        scale=None if kind == "counts" or method == "fisher" else found_scale,
        **who,
    )
    settings = _settle(compared, kind, found_scale, chosen)
    _check_method(compared, mod, kind, settings, given)

    found = analysis.compare(compared.values, compared.design, settings)
    for table in found.values():
        table.loc[compared.excluded, "reason"] = "excluded"
    descriptive = formed_the_groups(mdata, mod, groupby)
    features = feature_table(found, compared.features, compared.wanted, settings, **cutoffs)
    summary = group_table(compared, features, "effect")
    summary.insert(2, "method", settings.method)
    summary.insert(3, "guard", settings.guard)
    tables = {
        "features": features.assign(descriptive=descriptive),
        "groups": summary.assign(descriptive=descriptive),
    }
    if settings.method in COUNT_METHODS:
        tables["dispersions"] = dispersion_table(found, compared.features)
    _data.store(
        mdata,
        key_added,
        tool="differential",
        mod=mod,
        params={
            **who,
            **asdict(settings),
            **cutoffs,
            "kind": kind,
            "preset": preset,
            "corrected": compared.corrected,
        },
        values={"descriptive": descriptive},
        sources=sources_of(mdata, mod, groupby, layer, [*who["covariates"], *compared.corrected]),
        tables=tables,
    )


def _carried(
    data: _data.Data, mod: str, layer: str | None, method: str | None, covariates: Names | None
) -> list[str]:
    """Return the corrections of `pp.normalize` that the test should adjust for."""
    corrected = (
        []
        if isinstance(covariates, list | tuple) and not covariates
        else corrected_columns(data, mod, layer)
    )
    if corrected and method in _NO_COVARIATES:
        log.warning("%s: method=%r cannot adjust for %s.", mod, method, examples(corrected))
        return []
    return corrected


def _cutoffs(chosen: dict[str, Any]) -> dict[str, float]:
    check_fdr(chosen["max_fdr"])
    if not chosen["min_fold_change"] >= 1:
        raise ValueError(
            f"min_fold_change={chosen['min_fold_change']} must be at least 1: it is a ratio, "
            "not a logarithm, and applies in both directions."
        )
    return {name: float(chosen[name]) for name in ("max_fdr", "min_fold_change")}


def _settle(
    compared: Compared, kind: str, found: ValueScale, chosen: dict[str, Any]
) -> DifferentialSettings:
    scale, method = "linear" if kind == "counts" else found.form, chosen["method"]
    guard = method is None if chosen["guard"] is None else bool(chosen["guard"])
    method = method or _default_method(compared, kind, scale)
    is_counts = kind == "counts" and method != "fisher"
    dispersion = chosen["dispersion"] or ("trended" if method == "ql" else "gene")
    return DifferentialSettings(
        method=method,
        guard=guard and method != "fisher",
        scale="other" if method == "fisher" else scale,
        normalization=chosen["normalization"] if is_counts else None,
        expression_filter=chosen["expression_filter"] if is_counts else None,
        dispersion=dispersion if method in COUNT_METHODS else None,
    )


def _default_method(compared: Compared, kind: str, scale: str) -> str:
    if kind == "binary":
        return "fisher"
    if kind == "counts":  # a count test needs a feature's every value
        return (
            "ql"
            if np.isnan(compared.values.sum(axis=0)[~compared.excluded]).mean() < 0.5
            else "moderated"
        )
    design = compared.design
    if scale != "other" and kind != "copy_number":
        return "moderated"
    families = map(design.contrasts, design.families())
    enough = all(ranks_suffice(contrasts, len(compared.features)).all() for contrasts in families)
    return "wilcoxon" if enough else "moderated"


def _check_method(
    compared: Compared, mod: str, kind: str, settings: DifferentialSettings, given: dict[str, Any]
) -> None:
    method, values = settings.method, compared.values
    if settings.normalization is not None:
        check_counts(values, mod, method)
    if (
        method == "fisher"
        and kind != "binary"
        and not np.isin(values[~np.isnan(values)], (0, 1)).all()
    ):
        raise ValueError(
            f"method='fisher' needs values of 0 and 1, and modality {mod!r} has others. "
            "Use method='wilcoxon'."
        )
    if method in _NO_COVARIATES and compared.design.covariates.size:
        instead = _NO_COVARIATES[method]
        raise ValueError(f"method={method!r} cannot adjust for covariates; use method={instead!r}.")
    if method == "ql" and settings.dispersion == "gene":
        raise ValueError("method='ql' takes dispersion='trended' or 'common'.")
    for name in ("normalization", "expression_filter", "dispersion"):
        if given[name] is not None and getattr(settings, name) is None:
            raise ValueError(
                f"{name}= is for counts, and does not apply to method={method!r} on modality "
                f"{mod!r}. Leave it out or, if these are counts, pass method='ql'."
            )
