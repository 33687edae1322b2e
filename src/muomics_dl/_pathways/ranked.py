"""GSEA of several rankings at once."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from .._stats.multiple_testing import fdr
from .._utils.arrays import Array
from .gene_sets import GeneSets
from .random_sets import against_random_sets
from .running_sum import extreme


@dataclass(frozen=True)
class GseaSettings:
    """Which sets to test, and how to draw the random ones."""

    min_size: int
    max_size: int | None
    n_permutations: int
    seed: int


def gsea_table(
    rankings: dict[str, pd.Series], sets: GeneSets, settings: GseaSettings
) -> pd.DataFrame:
    """Test each set in each group's ranking: falling scores, indexed by place in `sets.genes`."""
    tables = {group: _score(ranking, sets, settings) for group, ranking in rankings.items()}
    tested = pd.Series({group: len(rankings[group]) for group in tables if len(tables[group])})
    # Rankings of one length can share their random sets.
    for _, alike in tested.groupby(tested):
        nulls = against_random_sets(
            np.abs([rankings[group] for group in alike.index]),
            [tables[group]["enrichment_score"].to_numpy() for group in alike.index],
            [tables[group]["n_set"].to_numpy() for group in alike.index],
            n_permutations=settings.n_permutations,
            seed=settings.seed,
        )
        for group, (nes, p_value) in zip(alike.index, nulls, strict=True):
            table = tables[group].assign(group=group, nes=nes, p_value=p_value, fdr=fdr(p_value))
            tables[group] = table.iloc[np.lexsort([-np.abs(nes), p_value])]
    return pd.concat([tables[group] for group in tested.index] or [pd.DataFrame()])


def _score(ranking: pd.Series, sets: GeneSets, settings: GseaSettings) -> pd.DataFrame:
    members = sets.members[:, ranking.index]
    members.sort_indices()
    weights, genes = np.abs(ranking.to_numpy()), sets.genes[ranking.index]
    largest = min(settings.max_size or len(genes), len(genes) - 1)
    rows = []
    for name, places in zip(sets.names, _columns_by_row(members), strict=True):
        if settings.min_size <= len(places) <= largest:
            score, edge = extreme(weights, places)
            rows.append((name, score, len(places), len(edge), ", ".join(genes[edge])))
    columns = ["gene_set", "enrichment_score", "n_set", "n_leading_edge", "leading_edge"]
    return pd.DataFrame(rows, columns=columns)


def _columns_by_row(members: sparse.csr_array) -> Iterator[Array]:
    for start, stop in zip(members.indptr[:-1], members.indptr[1:], strict=True):
        yield members.indices[start:stop]
