from collections.abc import Iterable

from .. import _data
from .._differential.correlation import correlation_table
from .._normalize.comparable import scale_in_use
from .._normalize.compared import read_compared
from .._normalize.covariates import corrected_columns
from ._comparisons import as_names, check_fdr, formed_the_groups, group_table, sources_of


def correlate(
    mdata: _data.Data,
    mod: str | None = None,
    *,
    groupby: str = "subtype",
    groups: str | Iterable[str] | None = None,
    log: bool = True,
    max_fdr: float = 0.05,
    layer: str | None = None,
    key_added: str = "correlate",
) -> None:
    """Correlate each gene or mutation with membership of each group, as in Young et al. (2017).

    The correlation is Pearson's, over the patients who have the value. Its p-value comes from
    Student's t or, for 0/1 values, from Fisher's exact test. The FDR is taken within each group.
    It is a partial correlation where :func:`~muomics_dl.pp.normalize` corrected for something.

    Parameters
    ----------
    mdata
        The cohort.
    mod
        The modality; not needed if there is only one.
    groupby
        The ``obs`` column of groups.
    groups
        The groups to correlate with; all by default.
    log
        Take counts and other abundances as log2 at a common depth. Turn it off to correlate the
        values as they are stored.
    max_fdr
        What makes a correlation ``significant``.
    layer
        Read this layer in place of ``X``.
    key_added
        Where the result goes.

    Returns
    -------
    Nothing. Writes the modality's ``uns[key_added]``, which :func:`muomics_dl.get.correlate`
    reads.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=60, n_vars={"rna": 100, "mutations": 30})
    >>> mu.tl.correlate(mdata, "mutations", groupby="true_subtype")
    >>> mu.get.correlate(mdata, "mutations", group="1")["correlation"].iloc[0].round(1).item()
    0.7
    """
    mod = _data.modality_name(mdata, mod)
    _data.check_key(mdata, key_added, mod=mod)
    check_fdr(max_fdr)
    scale = scale_in_use(mdata, mod, layer)
    kind = scale.kind
    compared = read_compared(
        mdata,
        mod,
        groupby=groupby,
        groups=None if groups is None else as_names(groups),
        layer=layer,
        corrected=corrected_columns(mdata, mod, layer),
        scale=scale if log else None,
    )
    features = correlation_table(
        compared.values,
        compared.features,
        compared.design,
        compared.wanted,
        is_binary=kind == "binary",
    )
    features.insert(5, "significant", features["fdr"] <= max_fdr)
    descriptive = formed_the_groups(mdata, mod, groupby)
    tables = {"features": features, "groups": group_table(compared, features, "correlation")}
    _data.store(
        mdata,
        key_added,
        tool="correlate",
        mod=mod,
        params={
            "groupby": groupby,
            "log": log,
            "max_fdr": max_fdr,
            "layer": layer,
            "kind": kind,
            "corrected": compared.corrected,
        },
        values={"descriptive": descriptive},
        sources=sources_of(mdata, mod, groupby, layer, compared.corrected),
        tables={name: table.assign(descriptive=descriptive) for name, table in tables.items()},
    )
