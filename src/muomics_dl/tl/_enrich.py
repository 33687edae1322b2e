"""Over-representation of gene sets among each group's significant features."""

import numpy as np
import pandas as pd

from .. import _data
from .._pathways.gene_sets import MIN_OVERLAP, GeneSets
from .._utils.progress import log
from ._comparisons import check_fdr
from ._gene_sets import GeneSetSource, check_new_key, match_gene_sets, refuse_sizes

_DIRECTIONS = {"up": 1, "down": -1}


def enrich(
    mdata: _data.Data,
    mod: str | None = None,
    *,
    gene_sets: GeneSetSource,
    collection: str | None = None,
    key: str = "differential",
    identifiers: str | None = None,
    min_size: int = 5,
    max_size: int | None = 500,
    max_fdr: float = 0.05,
    key_added: str = "enrich",
) -> None:
    r"""Find the gene sets that are over-represented among each group's significant features.

    Genes that are up and genes that are down are taken apart. The background is the :math:`N`
    genes that were tested. If :math:`n` of them are significant, and a set holds :math:`K` of the
    background and :math:`k` of those,

    .. math:: p = \sum_{i \ge k} \binom{K}{i} \binom{N - K}{n - i} \Big/ \binom{N}{n}.

    The FDR is taken within each group and direction. Features of one gene count once.

    Parameters
    ----------
    mdata
        The cohort.
    mod
        The modality; not needed if there is only one.
    gene_sets
        Each set's genes, as from :func:`muomics_dl.datasets.reactome`, or the path of a GMT file.
    collection
        The name of the sets, for the report's methods. By default the GMT file's name.
    key
        The result of :func:`~muomics_dl.tl.differential` or :func:`~muomics_dl.tl.correlate`
        whose ``significant`` features are used.
    identifiers
        The column of ``var`` that names the genes as the sets do. By default, whichever matches
        most among the feature names, their parts (``TP53|7157``) and the columns of ids. Case and
        Ensembl versions are ignored.
    min_size, max_size
        Skip sets with fewer or more tested genes; ``max_size=None`` sets no limit.
    max_fdr
        What makes a set ``significant``, if it also holds at least three significant genes.
    key_added
        Where the result goes.

    Returns
    -------
    Nothing. Writes the modality's ``uns[key_added]``, which :func:`muomics_dl.get.enrich` reads.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=60, n_vars={"rna": 200})
    >>> mu.tl.differential(mdata, "rna", groupby="true_subtype")
    >>> best = mu.get.differential(mdata, "rna", group="1").query("effect > 0")["feature"][:6]
    >>> mu.tl.enrich(mdata, "rna", gene_sets={"markers of 1": best})
    >>> mu.get.enrich(mdata, "rna").query("significant")[["group", "direction"]].iloc[0].tolist()
    ['1', 'up']
    """
    mod = _data.modality_name(mdata, mod)
    check_new_key(mdata, mod, key, key_added)
    check_fdr(max_fdr)
    source = _data.load(mdata, key, "differential", "correlate", mod=mod)
    sets, params = match_gene_sets(
        mdata,
        mod,
        gene_sets,
        collection=collection,
        identifiers=identifiers,
        min_size=min_size,
        max_size=max_size,
    )

    effect = "effect" if source.tool == "differential" else "correlation"
    tests, matching = _test_groups(source.table("features"), effect, sets, min_size, max_size)
    matched = matching.loc[matching["n_matched"].idxmax(), ["n_matched", "n_tested"]]
    if tests.empty:
        refuse_sizes(matched["n_matched"], matched["n_tested"], min_size, max_size)
    log.info(
        "%d of %d tested features match a gene in the sets, by %s.", *matched, sets.identifiers
    )
    tests.insert(6, "significant", (tests["fdr"] <= max_fdr) & (tests["n_overlap"] >= MIN_OVERLAP))
    groupby = source.params["groupby"]
    _data.store(
        mdata,
        key_added,
        tool="enrich",
        mod=mod,
        params=params
        | {"groupby": groupby, "key": key, "max_fdr": max_fdr, "min_overlap": MIN_OVERLAP},
        values=source.values,
        sources=_data.Sources(groupby=groupby, results=[(mod, key)]),
        tables={"gene_sets": tests.assign(**source.values), "matching": matching},
    )


def _test_groups(
    features: pd.DataFrame, effect: str, sets: GeneSets, min_size: int, max_size: int | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    tests, matching = [], []
    for group, rows in features.groupby("group", sort=False):
        tested = rows.loc[rows["p_value"].notna(), "feature"]
        background = sets.mark(tested)
        for direction, sign in _DIRECTIONS.items():
            selected = sets.mark(
                rows.loc[rows["significant"] & (rows[effect] * sign > 0), "feature"]
            )
            table = sets.over_representation(selected, background, min_size, max_size or np.inf)
            if len(table):
                tests.append(pd.DataFrame({"group": group, "direction": direction, **table}))
        matching.append(
            {
                "group": group,
                "identifiers": sets.identifiers,
                "n_tested": len(tested),
                "n_matched": sets.n_matched(tested),
                "n_sets_tested": len(table),
                "n_sets_skipped": len(sets.names) - len(table),
            }
        )
    return pd.concat(tests or [pd.DataFrame()], ignore_index=True), pd.DataFrame(matching)
