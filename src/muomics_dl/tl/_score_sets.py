"""A score for each patient and gene set."""

import numpy as np
import pandas as pd
from anndata import AnnData

from .. import _data
from .._pathways.running_sum import sample_scores
from ._gene_sets import GeneSetSource, match_gene_sets, refuse_sizes


def score_sets(
    mdata: _data.Data,
    mod: str | None = None,
    *,
    gene_sets: GeneSetSource,
    collection: str | None = None,
    identifiers: str | None = None,
    min_size: int = 10,
    max_size: int | None = 500,
    layer: str | None = None,
    key_added: str | None = None,
) -> AnnData:
    """Score each gene set in each patient, by single-sample GSEA (Barbie et al. 2009).

    A score says how high the set's genes rank among that patient's genes, so it depends on no
    other patient. Compare one set between patients, and not one set with another.

    The scores become a modality of their own, by default ``f"{mod}_sets"``, with a feature for
    each set. Tools use it only where you name it, so later subtypes do not rest on it by accident.

    Parameters
    ----------
    mdata
        The cohort.
    mod
        The modality whose genes are ranked; not needed if there is only one.
    gene_sets
        Each set's genes, as from :func:`muomics_dl.datasets.reactome`, or the path of a GMT file.
    collection
        The name of the sets, for the record. By default the GMT file's name.
    identifiers
        The column of ``var`` that names the genes as the sets do. Pass it if the automatic choice,
        which is whatever matches most, is wrong. Features of one gene are averaged.
    min_size, max_size
        Skip sets with fewer or more measured genes; ``max_size=None`` sets no limit. A patient
        who has under `min_size` of a set's genes gets no score for it.
    layer
        Read this layer in place of ``X``.
    key_added
        The name of the new modality. Give one for each collection, to keep several.

    Returns
    -------
    The scores, as patients by sets. They are also written to ``mdata[key_added]``, unless `mdata`
    is a lone AnnData. :func:`muomics_dl.get.score_sets` reads them as a table.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.acc()
    >>> cycle = ["CDK1", "CCNB1", "CCNE1", "E2F1", "FOXM1", "PCNA", "TYMS", "CHEK1"]
    >>> scores = mu.tl.score_sets(mdata, "rna", gene_sets={"cycle": cycle}, min_size=5)
    >>> mu.tl.differential(mdata, "rna_sets", groupby="subtype_c1")
    >>> mu.tl.survival(mdata, groupby="subtype_c1", covariates="rna_sets:cycle")
    >>> mu.get.survival(mdata, table="covariates")["covariate"].tolist()
    ['rna_sets:cycle']
    """
    mod = _data.modality_name(mdata, mod)
    key_added = key_added or f"{mod}_sets"
    _data.check_derived(mdata, key_added)
    if _data.kind_of(mdata, mod, layer) == "binary":
        raise ValueError(
            f"Modality {mod!r} holds only 0 and 1, which give no ranking of a patient's genes. "
            "Use mu.tl.enrich for mutations."
        )
    sets, params = match_gene_sets(
        mdata,
        mod,
        gene_sets,
        collection=collection,
        identifiers=identifiers,
        min_size=min_size,
        max_size=max_size,
    )
    matrix = _data.matrix(mdata, mod, layer)
    scores, measured = [], np.zeros(len(sets.genes), bool)
    for _, values in matrix.row_blocks(np.float64):
        values[np.isinf(values)] = np.nan
        values = sets.by_gene(values, matrix.features)
        measured |= ~np.isnan(values).all(axis=0)
        scores.append(sample_scores(values, sets.members, min_size))
    sizes, scored = sets.members @ measured, np.vstack(scores)
    kept = (sizes <= (max_size or np.inf)) & ~np.isnan(scored).all(axis=0)
    if not kept.any():
        refuse_sizes(sets.n_matched(matrix.features), len(matrix.features), min_size, max_size)

    adata = AnnData(
        scored[:, kept],
        obs=pd.DataFrame(index=matrix.patients),
        var=pd.DataFrame({"n_genes": sizes[kept]}, index=sets.names[kept]),
        uns={"kind": "continuous", "scale": "other"},
    )
    if not isinstance(mdata, AnnData):
        with _data.adding_derived(mdata, key_added, adata, source=mod):
            _data.store(
                mdata,
                "score_sets",
                tool="score_sets",
                mod=key_added,
                params=params | {"mod": mod, "layer": layer},
                sources=_data.Sources(mods=[mod], layer=layer),
                tables={"members": sets.listing(sets.names[kept])},
            )
    return adata
