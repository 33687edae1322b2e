"""The sections on what sets each group apart."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from .. import _data, pl
from .._data import Result
from ._blocks import Block, Download, Heading, Note, Plot, Table, Text
from ._study import Study
from ._words import counted, decimals, listed, p_value

_MARKERS_NAMED = 5
_SETS_NAMED = 3


def markers(study: Study) -> Iterator[Block]:
    """Show each group's markers in every modality that was tested."""
    found = study.by_modality("differential")
    if formed := [mod for mod, (_, result) in found.items() if result.values["descriptive"]]:
        yield Note(
            f"The groups were drawn from {listed(formed)}, so they are bound to differ there. "
            "These p-values describe the groups; they are no evidence that the groups are real."
        )
    if reason := study.skipped.get("differential"):
        yield Note(reason)
    for key in dict.fromkeys(key for key, _ in found.values()):
        mods = [mod for mod, (its_key, _) in found.items() if its_key == key]
        yield Plot(
            "markers",
            "Each group's strongest markers, as z-scores. A column is a patient.",
            partial(pl.markers, study.data, mods=mods, key=key),
        )
    table = pd.concat(_by_group(mod, result) for mod, (_, result) in found.items())
    table["Assay"] = table["Assay"].mask(table["Assay"].duplicated(), "")
    yield Table("The significant features of each group, and the leading higher ones.", table)
    for mod, (_, result) in found.items():
        description = f"Every feature of {mod}, tested in each group"
        yield Download(f"markers_{mod}", description, result.table("features"))


def _by_group(mod: str, result: Result) -> pd.DataFrame:
    features, groups = result.table("features"), result.table("groups")
    higher = features[features["significant"] & (features["effect"] > 0)]
    names = {
        group: ", ".join(rows["feature"].head(_MARKERS_NAMED))
        for group, rows in higher.groupby("group", observed=True)
    }
    tested = groups["n_tested"] > 0
    return pd.DataFrame(
        {
            "Assay": mod,
            "Group": groups["group"],
            "Patients": groups["n_group"],
            "Higher": groups["n_up"].where(tested),
            "Lower": groups["n_down"].where(tested),
            "Leading markers": groups["group"].map(names).where(tested, "not tested"),
        }
    )


def pathways(study: Study) -> Iterator[Block]:
    """Show the gene sets that are over-represented among the markers."""
    found = study.by_modality("enrich")
    for mod in sorted(found, key=lambda name: "rna" not in name.lower()):
        key, result = found[mod]
        table, matching = result.table("gene_sets"), result.table("matching")
        significant = table[table["significant"]]
        yield Heading(mod)
        yield Text(
            f"{matching['n_matched'].max():,} of {matching['n_tested'].max():,} tested features "
            f"match a gene in the sets. Of {counted(table['gene_set'].nunique(), 'set')} tested, "
            f"{significant['gene_set'].nunique():,} reached an FDR of {result.params['max_fdr']:g}."
        )
        if len(significant):
            if _data.kind_of(study.data, mod) == "copy_number":
                yield Note(
                    "Neighbouring genes are gained and lost together, so a set whose genes lie "
                    "side by side can be significant through one event."
                )
            yield Plot(
                f"pathways_{mod}",
                "Gene sets that are over-represented among each group's higher or lower genes.",
                partial(pl.enrichment, study.data, mod, key=key),
            )
            yield Table("The leading gene sets of each group.", _leading_sets(significant))
        yield Download(f"pathways_{mod}", f"Every gene set, tested on {mod}", table)
    if reason := study.skipped.get("enrich"):
        yield Note(reason)


def _leading_sets(significant: pd.DataFrame) -> pd.DataFrame:
    by_group = significant.groupby("group", sort=False, observed=True)
    leading = pd.concat(rows.nsmallest(_SETS_NAMED, "p_value") for _, rows in by_group)
    return pd.DataFrame(
        {
            "Group": leading["group"],
            "Gene set": leading["gene_set"],
            "Direction": leading["direction"],
            "Genes": leading["n_overlap"].astype(str) + " of " + leading["n_set"].astype(str),
            "Fold": decimals(leading["fold_enrichment"], 1),
            "FDR": leading["fdr"].map(p_value),
        }
    )
