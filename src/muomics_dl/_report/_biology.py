"""The sections on what sets each group apart."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import pandas as pd

from .. import _data, pl
from .._data import Result
from .._pathways.copy_number import MIN_SHARE
from .._pathways.genome import locate
from .._pathways.overlap import leading_sets
from ..get._markers import rank_markers
from ..get._values import Measure, in_usual_order, in_words, measure_of
from ._blocks import Block, Download, Heading, Note, Plot, Table, Text
from ._study import AbsentError, Study
from ._words import counted, decimals, listed, p_value, plain

_MARKERS_NAMED = 6
_SETS_NAMED = 2  # for each group and direction
_HYPERMUTATED, _FEWEST_EXTRA_GENES = 3, 10  # times the others' median burden, and beyond it
_FOLDED = "Sets that share most of their genes are folded into the best of them."


def markers(study: Study) -> Iterator[Block]:
    """Show each group's markers in every modality that was tested."""
    found = study.by_modality("differential")
    found = {mod: found[mod] for mod in in_usual_order(study.data, found)}
    if formed := [plain(mod) for mod, (_, result) in found.items() if result.values["descriptive"]]:
        yield Note(
            f"The groups were drawn from {listed(formed)}, so they are bound to differ there. "
            "These p-values describe the groups; they are no evidence that the groups are real."
        )
    if reason := study.skipped.get("differential"):
        yield Note(reason)
    has_events = bool(_tested_with(study, "copy_number"))
    for mod in _tested_with(study, "mutation"):
        yield from _hypermutation(study, mod)
    for key in dict.fromkeys(key for key, _ in found.values()):
        mods = [mod for mod, (its_key, _) in found.items() if its_key == key]
        yield Plot(
            "markers",
            "Each group's strongest markers, higher and lower. A column is a patient."
            + " A row of copy number stands for a whole event." * has_events,
            partial(pl.markers, study.data, mods=mods, key=key),
        )
    table = pd.concat(_by_group(study, mod, result) for mod, (_, result) in found.items())
    table["Assay"] = table["Assay"].mask(table["Assay"].duplicated(), "")
    caption = "The significant features of each group, and the leading ones."
    if has_events:
        caption += " Copy number is counted in events: gains and losses."
    yield Table(caption, table)
    for mod, (_, result) in found.items():
        description = f"Every feature of {mod}, tested in each group"
        yield Download(f"markers_{mod}", description, result.table("features"))


def _by_group(study: Study, mod: str, result: Result) -> pd.DataFrame:
    features, groups = result.table("features"), result.table("groups")
    ranked = rank_markers(study.data, mod, features, study.groupby, result.params["layer"])
    names = {
        group: _name_markers(rows.head(_MARKERS_NAMED)) for group, rows in ranked.groupby("group")
    }
    tested = groups["n_tested"] > 0
    if "share" in ranked:  # DNA that is merely neutral is not "higher"
        events = ranked.value_counts(["change", "group"])
        for column, change in (("n_up", "gain"), ("n_down", "loss")):
            counts = [events.get((change, group), 0) for group in groups["group"]]
            groups = groups.assign(**{column: counts})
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


def _name_markers(rows: pd.DataFrame) -> str:
    if "share" in rows:
        return "; ".join(f"{row.name} in {row.share:.0%}" for row in rows.itertuples())
    sides = rows.groupby("change", sort=False)["name"]
    return "; ".join(f"{change}: {', '.join(names)}" for change, names in sides)


def copy_number(study: Study) -> Iterator[Block]:
    """Show the gains and losses along the genome, where the features' places are known."""
    for mod in _tested_with(study, "copy_number"):
        if len(locate(_data.feature_table(study.data, mod))):
            yield Plot(
                f"copy_number_{mod}",
                "The share of each group with a gain or a loss, along the genome. Beside each name "
                "is the median share of the genome that is altered.",
                partial(pl.copy_number, study.data, mod, groupby=study.groupby),
            )


def mutations(study: Study) -> Iterator[Block]:
    """Show an oncoprint."""
    for mod, key in _tested_with(study, "mutation").items():
        yield from _hypermutation(study, mod)
        yield Plot(
            f"oncoprint_{mod}",
            "The genes that differ most between the groups, and the most often mutated. A column "
            "is a patient. Beside each gene is the percentage of each group with a mutation in it.",
            partial(pl.mutations, study.data, mod, groupby=study.groupby, key=key),
        )


def _hypermutation(study: Study, mod: str) -> Iterator[Note]:
    """Say which groups have so many more mutations that almost any gene differs there."""
    matrix = _data.matrix(study.data, mod)
    values = pd.DataFrame(matrix.read(), matrix.patients).dropna(how="all")
    burden, labels = values.sum(axis=1), study.labels.reindex(values.index)
    for group, inside in burden.groupby(labels, observed=True):
        rest = burden[labels.notna() & (labels != group)].median()
        if inside.median() >= max(_HYPERMUTATED * rest, rest + _FEWEST_EXTRA_GENES):
            yield Note(
                f"Group {group} has far more mutations: a median of {inside.median():,.0f} mutated "
                f"genes, against {rest:,.0f} in the rest. Almost any long gene is therefore more "
                "often mutated there, which does not make it a driver."
            )


def _tested_with(study: Study, measure: Measure) -> dict[str, str]:
    """Map each tested modality that has this measure to the key of its test."""
    found = study.by_modality("differential").items()
    return {mod: key for mod, (key, _) in found if measure_of(study.data, mod) == measure}


def pathways(study: Study) -> Iterator[Block]:
    """Show each modality's gene sets: by GSEA where it ran, and otherwise by their overlap."""
    ranked, overlaps = _results(study, "gsea"), _results(study, "enrich")
    for mod in in_usual_order(study.data, ranked | overlaps):
        yield Heading(mod)
        if mod in ranked:
            yield from _ranked(study, mod, *ranked[mod])
        if mod in overlaps:
            yield from _overlaps(study, mod, *overlaps[mod], is_shown=mod not in ranked)
    if (ranked or overlaps) and (reason := study.skipped.get("enrich")):
        yield Note(reason)


def _results(study: Study, tool: str) -> dict[str, tuple[str, Result]]:
    with suppress(AbsentError):
        return study.by_modality(tool)
    return {}


def _ranked(study: Study, mod: str, key: str, result: Result) -> Iterator[Block]:
    table = in_words(study.data, mod, result.table("gene_sets"))
    significant = table[table["significant"]]
    yield Text(f"By GSEA of each group's ranking, {_tally(table, result)}.")
    if len(significant):
        if _fills_a_plot(significant, "leading_edge"):
            yield Plot(
                f"gsea_{mod}",
                "The gene sets that lie towards an end of each group's ranking. A triangle grows "
                f"with the normalised enrichment score (NES). {_FOLDED}",
                partial(pl.gsea, study.data, mod, key=key),
            )
        leading = _leading(significant, "leading_edge")
        columns = {
            "NES": decimals(leading["nes"], 2),
            "FDR": leading[["fdr", "patient_fdr"]].max(axis=1).map(p_value),
            "Leading genes": leading["leading_edge"].str.split(", ").str[:5].str.join(", "),
        }
        caption = (
            "The leading gene sets of each group. NES is the enrichment score over that of random "
            "sets of the same size. The FDR is the larger of two: that against random sets, and "
            "that of the test between patients."
        )
        yield Table(caption, _set_table(leading, columns))
    yield Download(f"gsea_{mod}", f"GSEA of every gene set on {mod}, with leading edges", table)


def _overlaps(
    study: Study, mod: str, key: str, result: Result, *, is_shown: bool
) -> Iterator[Block]:
    table, matching = in_words(study.data, mod, result.table("gene_sets")), result.table("matching")
    significant = table[table["significant"]]
    yield Text(
        f"By their overlap with the significant genes, {_tally(table, result)}. "
        f"{matching['n_matched'].max():,} of {matching['n_tested'].max():,} tested features match "
        "a gene in the sets."
    )
    if is_shown and len(significant):
        if measure_of(study.data, mod) == "copy_number":
            yield Note(
                "Neighbouring genes are gained and lost together, so a set whose genes lie "
                "side by side can be significant through one event."
            )
        if _fills_a_plot(significant, "genes"):
            yield Plot(
                f"pathways_{mod}",
                f"The gene sets that are over-represented among each group's markers. {_FOLDED}",
                partial(pl.enrichment, study.data, mod, key=key),
            )
        leading = _leading(significant, "genes")
        columns = {
            "Genes": leading["n_overlap"].astype(str) + " of " + leading["n_set"].astype(str),
            "Fold": decimals(leading["fold_enrichment"], 1),
            "FDR": leading["fdr"].map(p_value),
        }
        yield Table("The leading gene sets of each group.", _set_table(leading, columns))
    yield Download(f"pathways_{mod}", f"The overlap of every gene set with {mod}'s markers", table)


def _fills_a_plot(significant: pd.DataFrame, genes: str) -> bool:
    """Say whether two sets remain after folding; the table says all there is to say of one."""
    return len(leading_sets(significant, genes, 2)) > 1


def _tally(table: pd.DataFrame, result: Result) -> str:
    n_found = table.loc[table["significant"], "gene_set"].nunique()
    tested = counted(table["gene_set"].nunique(), "set")
    return f"{n_found:,} of {tested} were significant at an FDR of {result.params['max_fdr']:g}"


def _leading(significant: pd.DataFrame, genes: str) -> pd.DataFrame:
    by_group = significant.groupby("group", sort=False)
    return pd.concat(
        [leading_sets(rows, genes, _SETS_NAMED) for _, rows in by_group], ignore_index=True
    )


def _set_table(leading: pd.DataFrame, columns: dict[str, pd.Series]) -> pd.DataFrame:
    names = {"Group": "group", "Gene set": "gene_set", "Change": "change"}
    return pd.DataFrame({title: leading[name] for title, name in names.items()} | columns)


def methods(study: Study) -> Iterator[str]:
    """Say how copy-number events were named, and how gene sets were tested."""
    with suppress(AbsentError):
        if _tested_with(study, "copy_number"):
            yield (
                "A gain or a loss was a departure from neutral of at least 0.2 (0.3 for numbers of "
                "copies). Significant features of one chromosome whose carriers overlapped "
                "(Jaccard index of 0.6 or more) were reported as one event, in each group where "
                f"at least {MIN_SHARE:.0%} of patients, and more than in the rest, carried it."
            )
    for tool, describe in (("gsea", _gsea_method), ("enrich", _overlap_method)):
        sharing: dict[str, list[str]] = {}
        for mod, (_, result) in _results(study, tool).items():
            sharing.setdefault(describe(result), []).append(plain(mod))
        yield from (f"For {listed(mods)}, {text}" for text, mods in sharing.items())


def _which_sets(result: Result) -> str:
    params = result.params
    sizes = (
        f"{params['min_size']} to {params['max_size']}"
        if params["max_size"]
        else f"at least {params['min_size']}"
    )
    source = f"the {params['collection']}" if params.get("collection") else "the supplied"
    return f"the gene sets of {source} collection that had {sizes} tested genes"


def _gsea_method(result: Result) -> str:
    params = result.params
    ranking = {
        "z": "signed z-scores of their p-values",
        "statistic": "test statistic",
        "effect": "effect",
    }
    return (
        f"genes were ranked by the {ranking[params['rank_by']]}, and {_which_sets(result)} were "
        "tested by preranked GSEA (Subramanian et al. 2005), against "
        f"{params['n_permutations']:,} importance-sampled random sets for a size of 40 genes "
        "(up to four times as many for smaller sizes, and half for larger). "
        "Each set's mean z-score was also compared between patients by a moderated t-test, and a "
        f"set was significant if both tests reached an FDR of {params['max_fdr']:g} within the "
        "group, in the same direction."
    )


def _overlap_method(result: Result) -> str:
    return (
        f"{_which_sets(result)} were tested for over-representation among each group's significant "
        "genes, in each direction, by the hypergeometric test against all tested genes, at an FDR "
        f"of {result.params['max_fdr']:g}"
    ) + (f" and with at least {n} such genes." if (n := result.params.get("min_overlap")) else ".")
