"""The sections in which to look up a patient or a feature."""

import re
from collections.abc import Iterator

import pandas as pd

from .. import _data, get
from .._data import Result
from . import _quality
from ._blocks import Block, Download, Lookup
from ._study import Study
from ._words import listed, percent, plain

_MOST_LISTED_PATIENTS = 5000  # a browser takes seconds to lay out more; the search finds them all
_GENE_COLUMN = re.compile(r"symbol|hugo|hgnc|gene.?names?$|^genes?$", re.I)
_EFFECTS = {
    "log2_fc": "log2 fold change",
    "rank_biserial": "rank-biserial correlation",
}


def patients(study: Study) -> Iterator[Block]:
    """List each patient, with a label or the reason for none."""
    known = study.patients
    table = pd.DataFrame({"Group": known["subtype"].astype(object).fillna("no label")})
    if "confidence" in known and study.labels.nunique() > 1:
        table["Confidence"] = known["confidence"].astype(float).map(percent)
    for name in ("route", "reason"):
        if name in known and known[name].count():
            table[name.capitalize()] = known[name].astype(object)
    for column in study.compare_with:  # the space keeps a column called Group apart from ours
        table[f"{plain(column)} "] = _data.groups(study.data, column).astype(object)
    if len(flags := _quality.flags_by_patient(study)):
        table["Quality flags"] = flags
    if (lacks := ~get.overview(study.data)).any(axis=None):
        table["Lacks"] = lacks.astype(object).dot(lacks.columns + ", ").str.removesuffix(", ")
    table = table.reset_index(names="Patient")
    yield Lookup(
        "Every patient.",
        "A patient's id, a group or a flag",
        table,
        n_searched=table.shape[1],
        n_listed=_MOST_LISTED_PATIENTS,
    )
    yield Download("labels", "Each patient's label", known.reset_index())


def features(study: Study) -> Iterator[Block]:
    """Offer a search over every tested feature, which shows its effect in each group."""
    found = {mod: result for mod, (_, result) in study.by_modality("differential").items()}
    text = pd.concat({mod: _describe(study, mod, result) for mod, result in found.items()})
    tests = pd.concat(
        result.table("features")[["feature", "group", "effect", "fdr", "significant"]].assign(
            mod=mod
        )
        for mod, result in found.items()
    ).astype({"feature": object, "group": object})
    by_group = dict(iter(tests.set_index(["mod", "feature"]).groupby("group")))
    effects = {
        group: by_group[group].reindex(text.index)
        for group in study.labels.cat.categories
        if group in by_group
    }
    measures = text.pop("Measure").groupby(level=0, sort=False).first()
    kinds = (
        f"a {kind} for {listed(map(plain, mods.index))}"
        for kind, mods in measures.groupby(measures, sort=False)
    )
    if not text["Gene"].count():
        del text["Gene"]
    references = {result.params["reference"] for result in found.values()} - {None}
    baseline = "its reference group" if references else "the other patients"
    yield Lookup(
        f"Each group's effect against {baseline}, with its false discovery rate (FDR). "
        f"The effect is {'; '.join(kinds)}. "
        "Significant effects are red if higher, and blue if lower.",
        f"A gene or another feature, such as {tests['feature'].iloc[0]}",
        text,
        n_searched=text.shape[1] - 1,
        n_listed=0,
        effects=effects,
    )


def gene_names(data: _data.Data, mod: str) -> pd.Series:
    """Return every name that a modality's features go by, indexed by feature."""
    genes = _annotated_genes(data, mod)
    names = pd.concat([genes.index.to_series(), genes.dropna().astype(str)])
    parts = names[names.str.contains("[|;]")].str.split("[|;]").explode()  # as in TP53|7157
    return pd.concat([names, parts])


def _annotated_genes(data: _data.Data, mod: str) -> pd.Series:
    var = _data.feature_table(data, mod)
    column = next((name for name in var if _GENE_COLUMN.search(str(name))), None)
    return var[column].astype(object) if column else pd.Series(None, var.index, object)


def _describe(study: Study, mod: str, result: Result) -> pd.DataFrame:
    """Return a row for each feature of a modality, with its gene if that has another name."""
    table = result.table("features").drop_duplicates("feature")
    names = pd.Index(table["feature"].astype(object))
    genes = _annotated_genes(study.data, mod).reindex(names)
    kind = str(table["effect_kind"].iloc[0])
    return pd.DataFrame(
        {
            "Feature": names,
            "Gene": genes.where(genes != names),
            "Assay": mod,
            "Measure": _EFFECTS.get(kind, kind.replace("_", " ")),
        },
        names,
    )
