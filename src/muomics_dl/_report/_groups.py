"""The sections on the cohort and on how it was divided."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import pandas as pd

from .. import _data, get, pl
from .._normalize.scaler_store import KEY as NORMALIZE
from .._normalize.scaler_store import normalized_mods
from ._answer import SURE
from ._blocks import Block, Download, Note, Plot, Table, Text
from ._study import AbsentError, Study
from ._words import decimals, percent

_VERDICTS = {"distinct": "distinct subtypes", "gradient": "a gradient", "none": "one population"}


def cohort(study: Study) -> Iterator[Block]:
    """Show who has which assay, and how each was read."""
    data = study.data
    table = get.overview(data, table="modalities").set_index("modality")
    table.columns = pd.Index(["Patients", "Features"])
    fitted = {m: _data.load(data, NORMALIZE, NORMALIZE, mod=m) for m in normalized_mods(data)}
    if fitted:
        kept = {mod: result.values["n_selected"] for mod, result in fitted.items()}
        table["Features kept"] = pd.Series(kept)
        kinds = {mod: result.params["kind"].replace("_", " ") for mod, result in fitted.items()}
        table["Read as"] = pd.Series(kinds)
    yield Table("The assays.", table.reset_index(names="Assay"))
    yield Plot("overview", "Which patient has which assay.", partial(pl.overview, data))
    yield Download("assays", "Which patient has which assay", get.overview(data).reset_index())


def subtypes(study: Study) -> Iterator[Block]:
    """Show the groups' sizes, how sure their labels are, and who has none."""
    patients = study.patients
    yield Download("labels", "Each patient's label", patients.reset_index())
    yield Table("The groups.", _sizes(study))
    if "reason" in patients and patients["reason"].count():
        reasons = patients["reason"].astype(object).value_counts().rename_axis("Reason")
        yield Table("Patients with no label.", reasons.reset_index(name="Patients"))
    if study.prediction:
        yield from _coverage(study.prediction[1])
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


def _coverage(prediction: _data.Result) -> Iterator[Block]:
    coverage = prediction.table("coverage")
    headers = {
        "modality": "Assay",
        "n_features": "Model's features",
        "n_found": "Found here",
        "n_patients": "Patients",
        "n_used": "With enough measured",
    }
    yield Table("How much the model had to go on.", coverage[list(headers)].rename(columns=headers))
    yield Download("coverage", "The model's features that this cohort has", coverage)
    if prediction.params["refit_scaling"]:
        yield Note(
            "The scaling was refitted on this cohort. That assumes a mix of subtypes like the "
            "training cohort's, and makes each label depend on who else is here."
        )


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
