"""The sections on how the cohort was divided."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import pandas as pd

from .. import get, pl
from ._blocks import SURE, Block, Download, Plot, Table, Text
from ._study import AbsentError, Study
from ._words import decimals, percent

_VERDICTS = {"distinct": "distinct subtypes", "gradient": "a gradient", "none": "one population"}


def subtypes(study: Study) -> Iterator[Block]:
    """Show the groups' sizes, how sure their labels are, and who has none."""
    patients = study.patients
    yield Table("The groups.", _sizes(study))
    if "reason" in patients and patients["reason"].count():
        reasons = patients["reason"].astype(object).value_counts().rename_axis("Reason")
        yield Table("Patients with no label.", reasons.reset_index(name="Patients"))
    with suppress(AbsentError):
        yield from _geometry(study)


def _sizes(study: Study) -> pd.DataFrame:
    by_group = study.patients.groupby(study.labels, observed=True)
    sizes = by_group.size()
    table = pd.DataFrame({"Patients": sizes, "Share": (sizes / sizes.sum()).map(percent)})
    if "confidence" in study.patients and len(sizes) > 1:
        table["Mean confidence"] = by_group["confidence"].mean().map(percent)
        sure = by_group["confidence"].agg(lambda own: (own >= SURE).mean())
        table[f"Patients at {SURE:.0%} or more"] = sure.map(percent)
    return table.reset_index(names="Group")


def _geometry(study: Study) -> Iterator[Block]:
    if (rep := study.clustering.params["use_rep"][0]) in study.data.obsm:
        yield Plot(
            "embedding",
            "The patients in the embedding's leading dimensions. Groups that overlap here may "
            "part in others.",
            partial(pl.embedding, study.data, color=study.groupby, use_rep=rep),
        )
    if study.consensus.values["k"] > 1:
        yield Plot(
            "consensus",
            "How often each pair of patients clustered together. Crisp blocks mean stable groups, "
            "but one population can give them too.",
            partial(pl.consensus, study.data, key=study.groupby),
        )


def choice_of_k(study: Study) -> Iterator[Block]:
    """Show the evidence at each number of groups."""
    if study.prediction:
        return
    result = study.consensus
    yield Text(result.values["summary"])
    if (k := result.params["k"]) is not None:
        suggested = result.values["suggested_k"]
        agreed = "the same" if suggested == k else suggested if suggested > 1 else "no division"
        yield Text(f"k = {k} was asked for. The evidence alone would have chosen {agreed}.")
    yield Plot(
        "choose_k",
        "The evidence at each k. Dashed lines mark what the verdict asks for, and a grey band the "
        "chosen k. PAC, the share of ambiguous pairs, falls with k even in noise.",
        partial(pl.choose_k, study.data, key=study.groupby),
    )
    table = get.choose_k(study.data, key=study.groupby)
    shown = {
        "k": table["k"].astype(str) + table["chosen"].map({True: " (chosen)", False: ""}),
        "Verdict": table["verdict"].map(_VERDICTS),
        "PAC": decimals(table["pac"], 2),
        "Excess tightness": decimals(table["excess"], 3),
        "Shallowest valley (z)": decimals(table["valley_z"], 1),
        "Smallest group": table["smallest"],
    }
    yield Table("Each k that was tried.", pd.DataFrame(shown))
    yield Download("choose_k", "The evidence at each k", table)
