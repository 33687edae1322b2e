"""Matching features to gene sets, and testing the sets for over-representation."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from .._clinical.variables import as_text
from .._stats.multiple_testing import fdr
from .._utils.arrays import Array
from .._utils.errors import examples

MIN_OVERLAP = 3  # fewer genes say nothing about a pathway, however small their p-value

_ID_COLUMN = re.compile(r"symbol|hugo|hgnc|entrez|ensembl|name|description|(id|gene)s?$", re.I)
_ENSEMBL_VERSION = re.compile(r"^(ENS[A-Z]*\d+)\.\d+(_PAR_Y)?$")


def _canonical(name: object) -> str:
    text = str(name).strip().upper()
    return _ENSEMBL_VERSION.sub(r"\1", text) if text.startswith("ENS") else text


@dataclass(frozen=True)
class GeneSets:
    """Gene sets over the genes of one modality."""

    names: pd.Index
    genes: Array  # sorted, as the modality spells them
    members: sparse.csr_array  # sets by genes
    gene_of: pd.Series  # each feature's place in `genes`
    identifiers: str  # where the genes' names were read

    @classmethod
    def match(
        cls, sets: Mapping[str, Iterable[str]], var: pd.DataFrame, column: str | None
    ) -> Self:
        """Read genes from `column`, or else in whichever way matches the most features."""
        given = {str(name): list(genes) for name, genes in sets.items()}
        names = pd.Index(sorted(given))
        listed = np.fromiter(chain.from_iterable(given[name] for name in names), object)
        mentions, distinct = pd.factorize(listed, use_na_sentinel=False)
        known = pd.Index([_canonical(gene) for gene in distinct])
        readings = dict(_readings(var, column))
        keys = {way: names.map(_canonical) for way, names in readings.items()}
        best = max(keys, key=lambda way: keys[way].isin(known).sum())
        if not keys[best].isin(known).any():
            raise ValueError(
                f"No feature matches a gene in the sets: features look like "
                f"{examples(readings[best], 3)} and genes like {examples(known.unique(), 3)}. Put "
                "the sets' kind of identifier in a column of var, and pass it as identifiers=."
            )
        spelled = readings[best].sort_values()
        spelled = spelled.set_axis(keys[best][spelled.index])
        spelled = spelled[~spelled.index.duplicated()].sort_index()
        rows = np.repeat(np.arange(len(names)), [len(given[name]) for name in names])
        columns = spelled.index.get_indexer(known)[mentions]
        rows, columns = rows[columns >= 0], columns[columns >= 0]
        entries = np.ones(len(rows), bool), (rows, columns)
        members = sparse.csr_array(entries, shape=(len(names), len(spelled))).astype(int)
        gene_of = pd.Series(spelled.index.get_indexer(keys[best]), keys[best].index)
        return cls(names, spelled.to_numpy(object), members, gene_of, best)

    def by_gene(self, values: Array, features: pd.Index) -> Array:
        """Average the columns of `values` that measure one gene; a gene with none gets NaN."""
        genes = self.gene_of.loc[features].to_numpy()
        if len(set(genes)) == len(genes):
            averaged = np.full((len(values), len(self.genes)), np.nan)
            averaged[:, genes] = values
            return averaged
        return (
            pd.DataFrame(values.T)
            .groupby(genes)
            .mean()
            .reindex(range(len(self.genes)))
            .to_numpy()
            .T
        )

    def listing(self, names: Iterable[str]) -> pd.DataFrame:
        """Return a row for each of these sets, with those of its genes that the modality has."""
        members = self.members[self.names.get_indexer(list(names))]
        genes = np.split(self.genes[members.indices], members.indptr[1:-1])
        return pd.DataFrame({"gene_set": list(names), "genes": list(map(", ".join, genes))})

    def mark(self, features: pd.Series) -> Array:
        """Mark the genes that any of these features measure."""
        return np.bincount(self.gene_of.loc[features], minlength=len(self.genes)) > 0

    def n_matched(self, features: pd.Series | pd.Index) -> int:
        """Count the features whose gene is in some set."""
        return int(np.count_nonzero(self.members.sum(axis=0)[self.gene_of.loc[features]]))

    def over_representation(
        self, selected: Array, background: Array, min_size: int, max_size: float
    ) -> pd.DataFrame:
        """Test each set of a fitting size by the hypergeometric upper tail, smallest p first."""
        from scipy.stats import hypergeom  # half a second that GSEA need not wait for

        sizes = self.members @ background
        fitting = (sizes >= min_size) & (sizes <= max_size)
        sizes, overlaps = sizes[fitting], self.members[fitting][:, selected]
        hits, total, drawn = np.diff(overlaps.indptr), background.sum(), selected.sum()
        p_value = hypergeom.sf(hits - 1, total, sizes, drawn)
        genes = np.split(self.genes[selected][overlaps.indices], overlaps.indptr[1:])[:-1]
        table = pd.DataFrame(
            {
                "gene_set": self.names[fitting],
                "fold_enrichment": hits / sizes * (total / drawn if drawn else np.nan),
                "p_value": p_value,
                "fdr": fdr(p_value),
                "n_overlap": hits,
                "n_set": sizes,
                "n_selected": drawn,
                "n_background": total,
                "genes": [", ".join(names) for names in genes],
            }
        )
        return table.sort_values("p_value", kind="stable")


def _readings(var: pd.DataFrame, column: str | None) -> Iterator[tuple[str, pd.Series]]:
    """Yield each way to name the features' genes. A feature with no such name keeps its own."""
    features = pd.Series(var.index.astype(str), index=var.index.astype(str), dtype=object)
    columns = [column] if column else [name for name in var if _ID_COLUMN.search(str(name))]
    sources = {} if column else {"feature names": features}
    sources |= {f"var[{name!r}]": as_text(var[name]).set_axis(features.index) for name in columns}
    for source, names in sources.items():
        names = names.fillna(features)
        yield source, names
        parts = names.str.split("|", n=7, expand=True, regex=False)
        for part in parts.columns if parts.shape[1] > 1 else []:
            yield (
                f"{source}, part {part + 1} of those split at '|'",
                as_text(parts[part]).fillna(features),
            )
