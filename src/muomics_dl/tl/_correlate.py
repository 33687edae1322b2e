from collections.abc import Iterable

from .. import _data
from .._data._comparison import read_compared
from .._differential.correlation import correlation_table
from .._differential.scales import infer_scale, logged
from ._comparisons import as_names, check_fdr, formed_the_groups, group_table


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
        Take counts as log2 per million, after TMM, and other unlogged abundances as log2(x + 1).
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
    kind = _data.kind_of(mdata, mod, layer)
    compared = read_compared(
        mdata,
        mod,
        groupby=groupby,
        groups=None if groups is None else as_names(groups),
        layer=layer,
        is_counts=log and kind == "counts",
    )
    values = compared.values
    features = correlation_table(
        logged(values, kind, infer_scale(values, kind)) if log else values,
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
        params={"groupby": groupby, "log": log, "max_fdr": max_fdr, "layer": layer, "kind": kind},
        values={"descriptive": descriptive},
        sources=_data.Sources(
            groupby=groupby, columns=_data.sample_columns(mdata), mods=[mod], layer=layer
        ),
        tables={name: table.assign(descriptive=descriptive) for name, table in tables.items()},
    )
