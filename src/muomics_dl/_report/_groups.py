"""The sections on how the cohort was divided."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import pandas as pd

from .. import get, pl
from .._cluster.choose_k import STRATUM_SHARE
from .._cluster.discriminant import RIDGE
from .._cluster.distinct import NESTED
from .._cluster.separation import DISTINCT, LEAST_GROUP
from ._blocks import SURE, Block, Download, Plot, Table, Text
from ._study import AbsentError, Study
from ._words import decimals, listed, percent

_VERDICTS = {
    "distinct": "distinct subtypes",
    "mixed": "distinct subtypes and strata",
    "gradient": "a gradient",
    "none": "one population",
    "undecided": "too few patients to tell",
}
_CLUSTERERS = {"kmeans": "k-means", "ward": "Ward's linkage", "average": "average linkage"}


def subtypes(study: Study) -> Iterator[Block]:
    """Show the groups' sizes, how sure their labels are, and who has none."""
    patients = study.patients
    with suppress(AbsentError):
        yield from _evidence(study)
    yield Table("The groups.", _sizes(study))
    if "reason" in patients and patients["reason"].count():
        reasons = patients["reason"].astype(object).value_counts().rename_axis("Reason")
        yield Table("Patients with no label.", reasons.reset_index(name="Patients"))
    with suppress(AbsentError):
        yield from _geometry(study)


def _evidence(study: Study) -> Iterator[Block]:
    if "groups" not in study.consensus.tables or study.consensus.values["k"] == 1:
        return
    table = get.groups(study.data, key=study.groupby)
    if (table["kind"] == "distinct").any():
        yield Plot(
            "gaps",
            "The gap around each distinct group. Its patients are in colour and all others in "
            "grey, each placed by a fit that left them out.",
            partial(pl.gaps, study.data, key=study.groupby),
        )
    shown = {
        "Group": table["group"],
        "Within": table["parent"].fillna(""),
        "Patients": table["n_patients"],
        "Kind": table["kind"] + table["close_call"].map({True: " (close call)", False: ""}),
        "Separation": decimals(table["separation"], 2),
        "Assays that show it": table["modalities"],
    }
    yield Table(
        f"The evidence for each group. A group is distinct if its separation is at least {DISTINCT}"
        "; the borders of a stratum are a convenience. An assay shows a group if by itself it puts "
        "the group two standard deviations from the rest. A row such as “1 + 2” joins two groups; "
        "it has no separation if it is only one side of a gradient.",
        pd.DataFrame(shown),
    )
    yield Download("groups", "The evidence for each group", table)


def _sizes(study: Study) -> pd.DataFrame:
    by_group = study.patients.groupby(study.labels, observed=True)
    sizes = by_group.size()
    table = pd.DataFrame({"Patients": sizes, "Share": (sizes / sizes.sum()).map(percent)})
    if "confidence" in study.patients and len(sizes) > 1:
        table["Mean confidence"] = by_group["confidence"].mean().map(percent)
        sure = by_group["confidence"].agg(lambda values: (values >= SURE).mean())
        table[f"Patients at {SURE:.0%} or more"] = sure.map(percent)
    return table.reset_index(names="Group")


def _geometry(study: Study) -> Iterator[Block]:
    if (rep := study.clustering.params["use_rep"][0]) in study.data.obsm:
        yield Plot(
            "embedding",
            "The patients in the embedding's leading dimensions. Groups that overlap here may "
            "part in others, and a gap here is no evidence: a network draws neighbours together.",
            partial(pl.embedding, study.data, color=study.groupby, use_rep=rep),
        )
    if study.consensus.values["k"] > 1:
        yield Plot(
            "consensus",
            "How often each pair of patients clustered together. Crisp blocks mean stable strata, "
            "but one population can give them too. Distinct groups are kept whole.",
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
    if result.values.get("gradient"):
        why = "they are tighter than one population at some k"
        why = "their leading axis is skewed or flat" if result.values["shaped"] else why
        yield Text(
            f"The patients outside any distinct group are a gradient, because {why}. The number "
            "of strata is a separate choice: each has to explain a further "
            f"{STRATUM_SHARE:.0%} of the variance."
        )
    yield Plot(
        "choose_k",
        "The evidence at each k. Tightness shows a gradient if it passes the dashed line at any k, "
        "not only the chosen one, which is in grey. "
        " PAC, the share of ambiguous pairs, falls with k even in noise.",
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
    yield Table(
        "Each k that was tried. Excess tightness is how much tighter the strata are than cuts of "
        "one population, as a log ratio. A valley is a dip in the density between a group and the "
        "other patients; a z over 3 is a clear one.",
        pd.DataFrame(shown),
    )
    yield Download("choose_k", "The evidence at each k", table)


def methods(study: Study) -> Iterator[str]:
    """Say how the patients were divided."""
    result = study.clustering
    params, k = result.params, result.values["k"]
    if params["restrict_to"]:
        column, groups = params["restrict_to"]
        groups = listed(groups) if isinstance(groups, list) else groups
        yield f"Only patients whose {column} is {groups} were clustered."
    if result.tool == "kmeans":
        yield (
            f"They were cut into {k} groups by k-means (the best of {params['n_starts']} starts; "
            f"seed {params['seed']})."
        )
        return
    cut = "the cohort"
    if "groups" in result.tables:
        values = "the features' normal scores" if result.values["ranked"] else "the embedding"
        yield (
            f"Groups of at least {LEAST_GROUP} patients were proposed by Ward's linkage and by "
            f"nearest neighbours on {values}, and each was tested along a leave-one-out ridge "
            f"discriminant (penalty {RIDGE} of the mean eigenvalue). A group was called distinct "
            "if its separation, the log-likelihood gained per patient by two normal classes over "
            f"one, less penalties for a shallow valley and for a small cohort, reached {DISTINCT} "
            f"({NESTED} within another group). The other patients were called a gradient if their "
            f"gap statistic (Tibshirani et al. 2001), less two standard deviations, reached "
            f"{result.values['min_excess']} against normal cohorts of the same "
            "covariance, or if their leading "
            f"axis was skewed or flat. A gradient was cut for as long as each stratum explained "
            "a further "
            f"{STRATUM_SHARE:.0%} of the embedding's variance."
        )
        if params["method"] == "kmeans" and params["criterion"] == "evidence":
            cut = "strata"
    yield (
        f"To cut {cut}, consensus clustering (Monti et al. 2003) ran "
        f"{_CLUSTERERS[params['method']]} with "
        f"{params['distance'].replace('euclidean', 'Euclidean')} distance on "
        f"{params['n_resamples']} resamples of {params['fraction']:.0%} of the patients, for k = "
        f"{listed(params['k_range'])} (seed {params['seed']})."
    )
    if params["k"] is not None:
        yield f"The analyst set k = {k}."
    elif params["criterion"] == "pac":
        yield f"The lowest share of ambiguous pairs (Şenbabaoğlu et al. 2014) chose k = {k}."
    else:
        yield f"The evidence chose k = {k}; no outcome was consulted."
