"""Gene set enrichment analysis of each group's ranking."""

from typing import Literal, TypeAlias, get_args

import numpy as np
import pandas as pd
from scipy.special import ndtri

from .. import _data
from .._differential.t_tests import moderated
from .._pathways.gene_sets import GeneSets
from .._pathways.ranked import GseaSettings, gsea_table
from .._stats.multiple_testing import fdr
from .._utils.errors import check_choice, check_count
from .._utils.seeds import Rng, resolve_seed
from ..get._values import compared_values, robust_z_scores
from ._comparisons import check_fdr
from ._gene_sets import GeneSetSource, check_new_key, match_gene_sets, refuse_sizes

RankBy: TypeAlias = Literal["z", "statistic", "effect"]

_SMALLEST_P = 1e-300
_FEWEST_PERMUTATIONS = 200
_COLUMNS = [
    *("group", "direction", "gene_set", "enrichment_score", "nes", "p_value", "fdr"),
    *("patient_fdr", "significant", "n_set", "n_leading_edge", "leading_edge"),
]


def gsea(
    mdata: _data.Data,
    mod: str | None = None,
    *,
    gene_sets: GeneSetSource,
    collection: str | None = None,
    key: str = "differential",
    rank_by: RankBy = "z",
    identifiers: str | None = None,
    min_size: int = 10,
    max_size: int | None = 500,
    max_fdr: float = 0.05,
    n_permutations: int = 4000,
    rng: Rng = 0,
    key_added: str = "gsea",
) -> None:
    """Find the gene sets that lie towards the top or the bottom of each group's ranking.

    This is preranked GSEA (Subramanian et al. 2005) on the result of
    :func:`~muomics_dl.tl.differential`. Its p-value takes genes to be independent, which those of
    a pathway are not. So a set is ``significant`` only if its genes also differ between the
    patients of the group and the others. :doc:`/pathways` has the formulas.

    Parameters
    ----------
    mdata
        A cohort on which :func:`~muomics_dl.tl.differential` has run.
    mod
        The modality; not needed if there is only one.
    gene_sets
        Each set's genes, as from :func:`muomics_dl.datasets.reactome`, or the path of a GMT file.
    collection
        The name of the sets, for the report's methods. By default the GMT file's name.
    key
        The ``key_added`` of the differential test whose genes are ranked.
    rank_by
        ``"z"`` turns each gene's p-value into a z-score with the sign of its effect, which means
        the same for every test. ``"statistic"`` and ``"effect"`` take those columns as they are;
        use one to match another analysis. Features of one gene are averaged.
    identifiers
        The column of ``var`` that names the genes as the sets do. Pass it if the automatic choice,
        which is whatever matches most, is wrong.
    min_size, max_size
        Skip sets with fewer or more ranked genes; ``max_size=None`` sets no limit. Lower
        `min_size` for a small panel of genes.
    max_fdr
        The FDR that both tests must reach for a set to be ``significant``.
    n_permutations
        How many random sets of 40 genes to draw; smaller sizes get more, and larger ones half.
        Four times as many halve the p-values' error.
    rng
        Seeds the random sets.
    key_added
        Where the result goes.

    Returns
    -------
    Nothing. Writes the modality's ``uns[key_added]``, which :func:`muomics_dl.get.gsea` reads.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=60, n_vars={"rna": 200})
    >>> mu.tl.differential(mdata, "rna", groupby="true_subtype")
    >>> best = mu.get.differential(mdata, "rna", group="1").query("effect > 0")["feature"][:10]
    >>> mu.tl.gsea(mdata, "rna", gene_sets={"markers of 1": best})
    >>> mu.get.gsea(mdata, "rna", group="1")[["direction", "significant"]].iloc[0].tolist()
    ['up', np.True_]
    """
    mod = _data.modality_name(mdata, mod)
    check_new_key(mdata, mod, key, key_added)
    check_choice("rank_by", rank_by, get_args(RankBy))
    check_fdr(max_fdr)
    check_count("n_permutations", n_permutations, minimum=_FEWEST_PERMUTATIONS)
    settings = GseaSettings(min_size, max_size, n_permutations, resolve_seed(rng))
    source = _data.load(mdata, key, "differential", mod=mod)
    sets, params = match_gene_sets(
        mdata,
        mod,
        gene_sets,
        collection=collection,
        identifiers=identifiers,
        min_size=min_size,
        max_size=max_size,
    )

    tested = source.table("features").dropna(subset="p_value")
    by_group = tested.groupby("group", sort=False)
    rankings = {group: _ranking(rows, sets, rank_by) for group, rows in by_group}
    table = gsea_table(rankings, sets, settings).reset_index(drop=True)
    if table.empty:
        features = tested["feature"].drop_duplicates()
        refuse_sizes(sets.n_matched(features), len(features), min_size, max_size)
    table["direction"] = np.where(table["enrichment_score"] > 0, "up", "down")
    table["patient_fdr"] = _patient_fdr(mdata, mod, source, sets, table)
    table["significant"] = table[["fdr", "patient_fdr"]].le(max_fdr).all(axis=1)

    groupby = source.params["groupby"]
    params |= {"groupby": groupby, "key": key, "rank_by": rank_by, "max_fdr": max_fdr}
    _data.store(
        mdata,
        key_added,
        tool="gsea",
        mod=mod,
        params=params | {"n_permutations": n_permutations, "seed": settings.seed},
        values=source.values,
        sources=_data.Sources(groupby=groupby, results=[(mod, key)]),
        tables={
            "gene_sets": table[_COLUMNS].assign(descriptive=source.values["descriptive"]),
            "ranking": _ranking_table(rankings, sets),
            "members": sets.listing(table["gene_set"].unique()),
        },
    )


def _ranking(rows: pd.DataFrame, sets: GeneSets, rank_by: RankBy) -> pd.Series:
    """Return each gene's score, falling. Of equal scores, the larger effect is further out."""
    z = -ndtri(rows["p_value"].clip(lower=_SMALLEST_P) / 2) * np.sign(rows["effect"])
    scores = pd.DataFrame({"score": z if rank_by == "z" else rows[rank_by], "tie": rows["effect"]})
    genes = scores.groupby(sets.gene_of.loc[rows["feature"]].to_numpy()).mean()
    return genes["score"].iloc[np.lexsort([-genes["tie"], -genes["score"]])]


def _ranking_table(rankings: dict[str, pd.Series], sets: GeneSets) -> pd.DataFrame:
    table = pd.concat(rankings, names=["group", "gene"]).rename("score").reset_index()
    return table.assign(gene=pd.Categorical.from_codes(table["gene"], sets.genes))


def _patient_fdr(
    mdata: _data.Data, mod: str, source: _data.Result, sets: GeneSets, table: pd.DataFrame
) -> pd.Series:
    """Test each set's mean z-score, less that of all genes, between the two sides' patients."""
    compared, values = compared_values(mdata, mod, source)
    tested = compared.features.isin(source.table("features").dropna(subset="p_value")["feature"])
    z = sets.by_gene(robust_z_scores(values[:, tested]), compared.features[tested])
    measured = ~np.isnan(z)
    z = np.nan_to_num(z)
    z -= measured * (z.sum(axis=1) / np.maximum(measured.sum(axis=1), 1))[:, None]
    means = (sets.members @ z.T).T / np.maximum(sets.members @ measured.any(axis=0), 1)
    adjusted = pd.Series(np.nan, table.index)
    for group, rows in table.groupby("group", sort=False):
        scores = means[
            np.ix_(compared.design.rows(group), sets.names.get_indexer(rows["gene_set"]))
        ]
        (effect,), _, (p_value,) = moderated(scores, compared.design.contrasts([group]))
        adjusted[rows.index] = fdr(np.where(effect * rows["enrichment_score"] > 0, p_value, 1))
    return adjusted
