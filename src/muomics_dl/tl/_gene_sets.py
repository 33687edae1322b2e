"""The arguments that the three tools for gene sets share."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NoReturn, TypeAlias

from .. import _data, io
from .._pathways.gene_sets import GeneSets
from .._utils.errors import check_choice, check_count, examples
from .._utils.files import PathLike

GeneSetSource: TypeAlias = Mapping[str, Iterable[str]] | PathLike


def match_gene_sets(
    mdata: _data.Data,
    mod: str,
    gene_sets: GeneSetSource,
    *,
    collection: str | None,
    identifiers: str | None,
    min_size: int,
    max_size: int | None,
) -> tuple[GeneSets, dict[str, Any]]:
    """Check the arguments, and return the sets over the modality's genes and what to record."""
    check_count("min_size", min_size)
    if max_size is not None:
        check_count("max_size", max_size, minimum=min_size)
    var = _data.feature_table(mdata, mod)
    if identifiers is not None:
        check_choice("identifiers", identifiers, var.columns)
    if isinstance(gene_sets, str | os.PathLike):
        collection = collection or Path(gene_sets).name.removesuffix(".gz").removesuffix(".gmt")
        gene_sets = io.read_gmt(gene_sets)
    if not isinstance(gene_sets, Mapping) or not gene_sets:
        raise ValueError(
            "gene_sets must map each set's name to its genes, or be a GMT file's path."
        )
    if spelled := [name for name, genes in gene_sets.items() if isinstance(genes, str)]:
        raise ValueError(f"The genes of {examples(spelled)} are one string; give a list of them.")
    params = {"collection": collection, "n_sets": len(gene_sets), "identifiers": identifiers}
    params |= {"min_size": min_size, "max_size": max_size}
    return GeneSets.match(gene_sets, var, identifiers), params


def check_new_key(mdata: _data.Data, mod: str, key: str, key_added: str) -> None:
    """Refuse a key that is the user's, or that holds the result which is read."""
    _data.check_key(mdata, key_added, mod=mod)
    if key_added == key:
        raise ValueError(f"key_added={key!r} would replace the result that is read; pass another.")


def refuse_sizes(n_matched: int, n_tested: int, min_size: int, max_size: int | None) -> NoReturn:
    """Say that no set has a fitting size."""
    sizes = f"at least {min_size}" if max_size is None else f"{min_size} to {max_size}"
    raise ValueError(
        f"No gene set has {sizes} tested genes: {n_matched} of {n_tested} tested features match a "
        "gene in the sets. Check the identifiers, or change min_size or max_size."
    )
