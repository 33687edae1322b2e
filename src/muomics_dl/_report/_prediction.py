"""The report on a saved model's labels, on its validation, and on a signature."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .. import get, pl
from .._data import Result
from ._blocks import SURE, Answer, Block, Download, Finding, Note, Plot, Table, Text, Tone
from ._study import Study
from ._words import counted, listed, percent

_SHOWN_FEATURES = 50
_RANKS = (
    "markers were ranked within each patient, turned into normal scores, and classified by a "
    "diagonal linear discriminant whose probabilities were calibrated by cross-validation."
)
_VERDICTS: dict[str, tuple[str, Tone]] = {
    "yes": ("The model's subtypes recur here", "yes"),
    "no": ("The model's subtypes do not recur here", "no"),
    "cannot tell": ("This cohort cannot tell whether the subtypes recur", "caution"),
}
_TRAINING_VERDICTS: dict[str | None, tuple[str, str, Tone]] = {
    "distinct": ("Yes", "In the training cohort a gap parted each of them from the rest.", "yes"),
    "mixed": ("Some were", "The others are strata, which shade into one another.", "caution"),
    "gradient": ("No", "They were strata of a gradient, and shade into one another.", "caution"),
    "none": ("No", "The training cohort looked like one population.", "no"),
    "undecided": ("Not shown", "The training cohort was too small to tell.", "caution"),
    None: ("Not recorded", "The model holds no test of whether they are distinct.", "caution"),
}
_VALIDATION_TABLES = {
    "summary": "The checks of the validation",
    "coverage": "Each assay's coverage and shift",
    "groups": "Each group's share and in-group proportion",
    "markers": "How many of each group's markers point the same way",
    "marker_effects": "Each marker's effect in both cohorts",
    "hazards": "The hazard ratios in both cohorts",
}


def answer(study: Study) -> Answer:
    """Sum up a model's labels, its validation, or both."""
    _, result = study.prediction or study.result("validate")
    model = result.values.get("model", {})
    meaning, findings = f"{_named(model)} gave the labels; nothing was clustered here.", []
    headline = "A saved model, tested on this cohort"
    if study.prediction:
        labels, reasons = study.labels, study.patients["reason"].dropna()
        headline = f"{labels.count():,} of {counted(len(labels), 'patient')} labelled"
        if len(reasons):
            meaning += f" The commonest reason for no label is “{reasons.mode()[0]}”."
        findings += [_sureness(study.patients, result)] if labels.count() else []
        if len(labels) == 1:
            headline, meaning = _of_one_patient(study.patients.iloc[0], _named(model))
    if study.validation and (verdict := study.validation[1].values.get("verdict")):
        meaning = f"{headline}. {meaning}" if study.prediction else meaning
        headline = _VERDICTS[verdict][0]
    groups = result.table("groups")
    if len(groups) > 1:
        was_distinct = _TRAINING_VERDICTS[model.get("verdict")]
        findings.append(Finding("Were the groups distinct in training?", *was_distinct))
    return Answer(headline, meaning, [*recurrence(study), *findings], list(_group_lines(groups)))


def recurrence(study: Study) -> list[Finding]:
    """Give a validation's verdict, if there is one."""
    if study.validation is None:
        return []
    result, question = study.validation[1], "Do the subtypes recur here?"
    if "verdict" not in result.values:
        outdated = (
            "An earlier version made these checks, and noise could pass them. Validate again."
        )
        return [Finding(question, "Cannot tell", outdated, "caution")]
    checks = result.table("summary").set_index("check")["finding"]
    reply, grounds = checks["verdict"].split(": ", 1)
    evidence = f"{grounds.capitalize()} {checks['assigned']} {checks['clusters']}"
    return [Finding(question, reply, evidence, _VERDICTS[result.values["verdict"]][1])]


def _named(model: Mapping[str, Any]) -> str:
    if not model:
        return "A saved model"
    name = f"The model {model['file']}" if model["file"] else "A model"
    trained = (
        f"trained on {counted(model['n_patients'], 'patient')}; " if model["n_patients"] else ""
    )
    return f"{name} ({trained}checksum {model['checksum']})"


def _of_one_patient(patient: pd.Series, model: str) -> tuple[str, str]:
    if pd.isna(patient["subtype"]):
        return "This patient gets no label", f"{model} gave the reason “{patient['reason']}”."
    chances = patient.filter(regex="^probability_").astype(float).sort_values(ascending=False)
    each = (f"{percent(p)} for {str(x).removeprefix('probability_')}" for x, p in chances.items())
    headline = f"This patient's group: {patient['subtype']} ({percent(patient['confidence'])})"
    return headline, f"{model} gave these probabilities: {'; '.join(each)}."


def _sureness(patients: pd.DataFrame, result: Result) -> Finding:
    labelled = patients.dropna(subset="subtype")
    confidence = labelled["confidence"].astype(float)
    mean, sure = confidence.mean(), percent((confidence >= SURE).mean())
    level = int(np.digitize(mean, [0.75, 0.9]))
    evidence = f"The mean probability is {percent(mean)}; {sure} of labels reach {SURE:.0%}."
    if n_ranked := (labelled["route"] != "network").sum():
        evidence += f" For {counted(n_ranked, 'patient')} the label comes from ranks alone."
    reply = f"{('Unsure', 'Fairly sure', 'Sure')[level]} ({percent(mean)})"
    used = result.table("coverage").query("n_used > 0")
    if (n_found := used["n_found"].sum()) < 0.9 * (n_features := used["n_features"].sum()):
        reply, level = f"{reply}, from {n_found:,} of {n_features:,} features", min(level, 1)
    if len(labelled) < len(patients) / 2:
        reply, level = f"Most patients got no label; the others are {reply.lower()}", 0
    return Finding("How sure are the labels?", reply, evidence, "yes" if level == 2 else "caution")


def _group_lines(groups: pd.DataFrame) -> Iterator[str]:
    for row in groups.to_dict("records") if "high_markers" in groups else ():
        kind = "" if pd.isna(row["kind"]) else f" ({row['kind']})"
        markers = (
            f"; in training it had high {row['high_markers']} ({row['modality']})"
            if row["high_markers"]
            else ""
        )
        yield f"{row['group']}{kind}: {counted(row['n_patients'], 'patient')}{markers}"


def prediction(study: Study) -> Iterator[Block]:
    """Show what the model's groups are, what was read, and why some patients have no label."""
    if study.prediction is None:
        return
    result = study.prediction[1]
    yield Text(f"{_named(result.values.get('model', {}))} labelled each patient by itself.")
    groups = result.table("groups")
    shown = {"Group": groups["group"], "Patients here": groups["n_patients"]}
    caption = "The model's groups."
    if "training_share" in groups:
        shown["Share in training"] = groups["training_share"].map(percent)
        shown |= {"Kind": groups["kind"]} if groups["kind"].count() else {}
    if "high_markers" in groups:
        shown |= {"Higher": groups["high_markers"], "Lower": groups["low_markers"]}
        caption = f"The model's groups, and their clearest {groups['modality'][0]} markers."
    yield Table(caption, pd.DataFrame(shown))
    yield Table("What the model could read.", _coverage(result))
    yield Download("coverage", "The model's features in this cohort", result.table("coverage"))
    if len(reasons := study.patients["reason"].value_counts()):
        table = pd.DataFrame({"Reason": reasons.index, "Patients": reasons.to_numpy()})
        yield Table("Why some patients have no label.", table)
    yield Note(
        "A probability says how likely it is that the patient would have been put in this group, "
        "had they been in the training cohort. A patient's route is “network” if their values were "
        "on the training scale, and “signature” if only their ranks were read. None of this checks "
        "the diagnosis. The labels are for research, not for decisions on care."
    )


def _coverage(result: Result) -> pd.DataFrame:
    rows = result.table("coverage")
    by_ranks = rows.get("n_by_signature", 0)
    found = [f"{row.n_found:,} of {row.n_features:,}" for row in rows.itertuples()]
    return pd.DataFrame(
        {
            "Assay": rows["modality"],
            "Features found": found,
            "Patients": rows["n_patients"],
            "Read on the training scale": rows["n_used"] - by_ranks,
            "Read as ranks": by_ranks,
        }
    )


def validation(study: Study) -> Iterator[Block]:
    """Show whether a model's findings recur in this cohort."""
    if study.validation is None:
        return
    key, result = study.validation
    summary = result.table("summary")
    checks = {"Check": summary["check"].str.capitalize(), "Finding": summary["finding"]}
    yield Table("Whether the model's findings recur in this cohort.", pd.DataFrame(checks))
    caption = "This cohort beside the training cohort."
    yield Plot("validation", caption, partial(pl.validate, study.data, key=key))
    for name, description in _VALIDATION_TABLES.items():
        if name in result.tables:
            yield Download(f"validation_{name}", description, result.table(name))


def _accuracy(result: Result) -> str:
    chosen = result.table("accuracy").query("chosen").iloc[0]
    return (
        f"The ranks of {chosen['n_features']} {result.params['mod']} features within a patient "
        f"give {percent(chosen['accuracy'])} of held-out patients their label; always naming the "
        f"largest group would give {percent(result.values['largest_share'])}."
    )


def signature_answer(study: Study) -> Answer:
    """Sum up a signature."""
    _, result = study.result("signature")
    groups = result.table("groups")
    details = [f"{x.group}: {percent(x.accuracy)} of {x.n_patients}" for x in groups.itertuples()]
    if len(strata := groups.loc[groups["kind"] == "stratum", "group"]):
        details.append(
            f"Not distinct subtypes, but strata that shade into others: {listed(strata)}."
        )
    size = result.table("accuracy").query("chosen")["n_features"].iloc[0]
    return Answer(
        f"A panel of {size} {result.params['mod']} features", _accuracy(result), [], details
    )


def signature(study: Study) -> Iterator[Block]:
    """Show a panel, how well it labels, and what a panel of another size would do."""
    key, result = study.result("signature")
    accuracy, weights = result.table("accuracy"), get.signature(study.data, key=key)
    yield Text(_accuracy(result))
    caption = "Accuracy against the size of the panel. Each fold picked its own features."
    yield Plot("signature", caption, partial(pl.signature, study.data, key=key))
    means = result.table("features").pivot(index="feature", columns="group", values="centroid")
    means = means.loc[weights["feature"][1 : _SHOWN_FEATURES + 1]]
    shown = {"Highest in": means.idxmax(axis=1), "Lowest in": means.idxmin(axis=1)}
    table = pd.DataFrame(shown).rename_axis("Feature").reset_index()
    yield Table(f"The {len(table)} features with the most weight.", table)
    yield Download("signature", "Each feature's weight in each group's score", weights)
    yield Download("signature_groups", "Accuracy in each group", result.table("groups"))
    yield Download("signature_accuracy", "Accuracy at each size of panel", accuracy)


def methods(study: Study) -> Iterator[str]:
    """Describe how the patients were labelled and the model was validated."""
    if study.prediction:
        result, routes = study.prediction[1], study.patients["route"].dropna()
        yield f"{_named(result.values.get('model', {}))} labelled the patients."
        if (routes == "network").any():
            yield (
                "Values on the training scale were normalised as the training cohort's had been, "
                "embedded by its network, and classified by a calibrated linear rule."
            )
        if ranked := sorted(set(routes) - {"network"}):
            ranks = counted((routes != "network").sum(), "patient")
            yield f"The {listed(ranked)} labelled {ranks}: {_RANKS}"
        if result.params["abstain"]:
            yield "Patients who were unlike the training cohort got no label."
        if least := result.params["min_confidence"]:
            yield f"A label needed a probability of {least:g}."
    if study.validation:
        yield (
            "Recurrence of the subtypes was tested by the in-group proportion (Kapp and Tibshirani "
            f"2007), against {study.validation[1].params['n_permutations']:,} Gaussian cohorts "
            "with the same means, covariances and missing assays, labelled in the same way. The "
            "subtypes were taken to recur if p < 0.05, at least 80% of measured patients got a "
            "label, with a mean probability of at least 0.7, and no other check spoke against it."
        )
    for result in study.results("signature").values():
        yield f"A signature of {result.params['mod']} was built: {_RANKS}"
        yield "Accuracy was measured by five-fold cross-validation, selecting inside the folds."
