"""The samples' quality, their normalisation, and whether the groups could be an artefact."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import pandas as pd

from .. import _data, get, pl
from .._clinical.confounding import BIOLOGY
from .._normalize.quality import likeness, measures
from .._normalize.scaler_store import KEY as NORMALIZE
from .._normalize.scaler_store import normalized_mods, stored_settings
from .._normalize.screening import near_copies
from .._utils.arguments import as_list
from .._utils.errors import MissingStepError, StaleResultError
from ._blocks import Block, Download, Finding, Note, Plot, Table, Text
from ._study import AbsentError, Reply, Study
from ._words import counted, listed, plain

_FLAGS = {  # a column's header, and what is said of one sample or of several
    "failed": ("Failed", "failed"),
    "outlier": ("Outliers", "stood apart from all others"),
    "duplicate": ("Duplicates", "nearly repeated another patient's"),
    "mismatch": ("Possibly swapped", "did not fit the patient's other assays"),
    "sex": ("Other sex", "contradicted the recorded sex"),
}
_FACTORS = {
    "tmm": "TMM factors (Robinson and Oshlack 2010)",
    "upper_quartile": "upper-quartile factors",
    "total": "each sample's total",
}
_SCALES = {"zscore": "robust z-scores, clipped at 3", "minmax": "min-max scaling"}
_CURES = {
    "batch": "Correct for it as a batch",
    "measurement": "Regress it out",
    "sex": "Leave out the features of the sex chromosomes",
    "derived": "Leave out that assay",
}
_POOR_FIT = 0.1  # of the assay's median
_MOST_NAMED, _MOST_ROWS = 5, 40


def findings(study: Study) -> list[Finding]:
    """Say whether the groups could be an artefact, and whether the samples are sound."""
    found = []
    if study.labels.nunique() > 1:
        found.append(study.ask("Could they be an artefact?", _artefact))
    with suppress(AbsentError):
        found.append(Finding("Are the samples sound?", *_soundness(study)))
    return found


def quality(study: Study) -> Iterator[Block]:
    """Show each sample's quality, and the flags."""
    flags, assays = _qc(study, "flags"), _qc(study, "modalities")
    yield Text(_soundness(study)[1])
    counts = {"Assay": assays["modality"].map(plain), "Samples": assays["n_samples"]}
    checked = {"outlier": "outliers", "duplicate": "outliers", "mismatch": "swaps", "sex": "sex"}
    for flag, (header, _) in _FLAGS.items():
        was_checked = assays[f"checked_{checked[flag]}"] if flag in checked else True
        counts[header] = (
            assays[f"n_{flag}"]
            .astype(str)
            .where((assays[f"n_{flag}"] > 0) | was_checked, "not checked")
        )
    yield Table("Flagged samples in each assay.", pd.DataFrame(counts))
    yield Plot(
        "quality",
        "A dot for each sample. Level is against the median sample, in log2 for abundances. A "
        "likeness of 1 is typical. A fit near 0 is what another patient's sample would have; "
        "a sample is flagged for it only on clear evidence, such as fitting another patient.",
        partial(pl.qc, study.data),
    )
    if len(flags):
        shown = {
            "Patient": flags["patient"],
            "Assay": flags["modality"].map(plain),
            "Finding": flags["detail"].str.capitalize(),
            "Other patient": flags["other_patient"],
            "Left out": flags["left_out"],
        }
        yield Table("The flagged samples.", pd.DataFrame(shown).head(_MOST_ROWS))
        yield Download("quality_flags", "The flagged samples", flags)
    if len(poor := _poor_fits(study)):
        shown = {
            "Patient": poor["patient"],
            "Assay": poor["modality"].map(plain),
            "Fit": poor["fit"].round(2),
        }
        yield Table(
            "Samples that fit poorly, but not so clearly as to be flagged.",
            pd.DataFrame(shown).head(_MOST_ROWS),
        )
    yield Download("quality", "Each sample's quality in each assay", _qc(study, "samples"))


def flags_by_patient(study: Study) -> pd.Series:
    """List each flagged patient's flags, with their assays."""
    try:
        flags = _qc(study, "flags")
    except AbsentError:
        return pd.Series(dtype=object)
    words = [
        f"{flag} ({plain(mod)})" for flag, mod in zip(flags["flag"], flags["modality"], strict=True)
    ]
    return pd.Series(words, flags["patient"], dtype=object).groupby(level=0).agg(", ".join)


def confounders(study: Study) -> Iterator[Block]:
    """Show how closely the groups follow each technical factor, and any other column."""
    key, result = study.result("confounders")
    yield Text(
        "Groups can reflect how the data were made: the plate, the site, the depth of sequencing, "
        "or which assays a patient has. Every recorded column was tested; a factor that was not "
        "recorded cannot be."
    )
    yield Plot(
        "confounders",
        "How closely the groups follow each factor, from 0 (not at all) to 1 (entirely).",
        partial(pl.confounders, study.data, key=key),
    )
    for row in _tested(study).query("strong and role != 'unknown'").itertuples():
        advice = f"{_CURES[str(row.role)]}, and see whether the groups remain."
        if row.corrected:
            advice = "It was corrected for, so its effect is more than a shift of each feature."
        yield Note(f"The groups follow {row.description} closely. {advice}")
    yield Download("confounders", "Tests of every recorded factor", result.table("tests"))


def methods(study: Study) -> Iterator[str]:
    """Describe normalisation and quality control."""
    mods = [] if study.prediction else normalized_mods(study.data)
    if not mods:
        return
    records = {mod: _data.load(study.data, NORMALIZE, NORMALIZE, mod=mod) for mod in mods}
    steps = pd.Series({plain(mod): _steps(study.data, mod, records[mod]) for mod in mods})
    shared = (f"for {listed(x.index)}, {text}" for text, x in steps.groupby(steps, sort=False))
    yield f"Normalisation: {'; '.join(shared)}."
    kept = (f"{record.values['n_selected']:,} of {plain(mod)}" for mod, record in records.items())
    yield f"The features kept were {listed(kept)}."
    flags = _qc(study, "flags")
    yield (
        "A sample was taken to have failed if it detected under "
        f"{measures.LEAST_DETECTION:.0%} as many features as the median sample, or had under "
        f"{measures.LEAST_DEPTH:.0%} of its depth. It was an outlier if its fourth nearest "
        f"neighbour was over {1 / likeness.MAX_LIKENESS:.1f} times as far as is typical and four "
        f"robust standard deviations further on a log scale, or {1 / likeness.SURE_LIKENESS:.1f} "
        "times as far, unless five samples departed alike. Two samples were duplicates if they "
        f"lay within {likeness.COPY_RATIO} of that distance of each other. Swaps were sought by "
        "predicting each assay from the patient's others, by leave-one-out ridge regression."
    )
    if consequences := _consequences(study, flags):
        yield consequences


def confounder_methods(study: Study) -> Iterator[str]:
    """Describe the test of confounders."""
    tested = _tested(study)
    technical = tested.loc[tested["role"] != "unknown", "description"].tolist()
    others = len(tested) - len(technical)
    if names := technical + ([counted(others, "other recorded variable")] if others else []):
        yield (
            f"The groups were tested against {listed(names)}; an association was called close at "
            "an FDR under 0.05 and a bias-corrected Cramér's V or rank epsilon of 0.5 or more."
        )


def _steps(data: _data.Data, mod: str, record: _data.Result) -> str:
    settings = stored_settings(data, mod)
    factors = _FACTORS.get(settings.library or "")
    terms = record.tables.get("terms", pd.DataFrame({"column": []}))["column"]
    batches, continuous = (
        listed(map(plain, as_list(x))) if x else "" for x in (settings.batch, settings.regress_out)
    )
    correction = "ComBat (Johnson et al. 2007) for" if settings.size_features else "centring by"
    steps = [
        record.params["preset"] == "young2017" and "calls of aberrant or not (Young et al. 2017)",
        settings.zeros_missing and "zeros read as missing",
        factors
        and f"{'counts per million' if settings.kind == 'counts' else 'scaling'} by {factors}",
        settings.log and "log2",
        settings.quantile and "quantile normalisation",
        batches and f"{correction} {batches}",
        continuous and f"regression on {continuous}",
        not terms.isin(settings.corrected).all() and "regression on the detection rate",
        _SCALES.get(settings.scale),
    ]
    return listed([step for step in steps if step] or ["none"])


def _qc(study: Study, table: str) -> pd.DataFrame:
    try:
        return get.qc(study.data, table=table)  # type: ignore[arg-type]
    except (MissingStepError, StaleResultError):
        raise AbsentError("The samples have not been checked.") from None


def _soundness(study: Study) -> Reply:
    flags = _qc(study, "flags")
    n_poor = len(_poor_fits(study))
    poor = (
        f" Unflagged, {counted(n_poor, 'sample')} fitted the patient's other assays poorly."
        * bool(n_poor)
    )
    if flags.empty:
        return (
            "None flagged" if n_poor else "Yes",
            "Quality control flagged no sample." + poor,
            "yes",
        )
    counts = flags["flag"].value_counts(sort=False)
    found = listed(f"{counted(n, 'sample')} {_FLAGS[str(flag)][1]}" for flag, n in counts.items())
    evidence = f"{found[0].upper()}{found[1:]}. {_consequences(study, flags)}".strip() + poor
    return f"{counted(flags['patient'].nunique(), 'patient')} flagged", evidence, "caution"


def _poor_fits(study: Study) -> pd.DataFrame:
    """Return the unflagged samples that fit no better than a stranger's typically does."""
    samples, assays = _qc(study, "samples"), _qc(study, "modalities")
    usual = samples.groupby("modality")["fit"].transform("median")
    was_checked = samples["modality"].isin(assays.loc[assays["checked_swaps"], "modality"])
    is_flagged = samples["patient"].isin(samples.loc[samples["flags"] != "", "patient"])
    return samples[was_checked & ~is_flagged & (samples["fit"] < _POOR_FIT * usual)].sort_values(
        "fit"
    )


def _consequences(study: Study, flags: pd.DataFrame) -> str:
    n_dropped = (flags["left_out"] & (flags["flag"] != "duplicate")).sum()
    n_copies = len(near_copies(study.data))
    parts = [f"{counted(n_dropped, 'sample')} shaped no group"] * bool(n_dropped)
    parts += [f"{counted(n_copies, 'repeated patient')} did not count as evidence"] * bool(n_copies)
    return f"{listed(parts)}." if parts else ""


def _tested(study: Study) -> pd.DataFrame:
    tests = study.result("confounders")[1].table("tests").query("strength != 'untested'")
    # Format 1 tested only technical factors.
    unrecorded = {"role": "batch", "corrected": False, "variance": 0.0, "group_variance": 0.0}
    return tests.assign(**{name: x for name, x in unrecorded.items() if name not in tests})


def _artefact(study: Study) -> Reply:
    tested = _tested(study)
    technical, others = (tested[(tested["role"] == "unknown") == x] for x in (False, True))
    close = others[others["strong"] & ~others["factor"].isin(study.compare_with)]
    close = close.assign(description=[f"“{name}”" for name in close["factor"]])
    also = f" They follow {_named(close)} closely." if len(close) else ""
    for strength, words, how in (
        ("strong", "Possibly", "closely"),
        ("moderate", "In part, perhaps", "moderately"),
    ):
        if len(found := technical[technical["strength"] == strength]):
            evidence = f"The groups {how} follow {_named(found)}: that may be biology or technique."
            return words, evidence + also.replace("They", "They also"), "caution"
    dominant = technical[technical["variance"] > technical["group_variance"].clip(lower=0.1)]
    if len(dominant):
        first = dominant.loc[dominant["variance"].idxmax()]
        evidence = (
            f"The groups follow no technical factor more than weakly, but {_named(dominant)} "
            f"explains more of an assay's variance than they do ({first['variance']:.0%} against "
            f"{first['group_variance']:.0%}), and may hide further groups."
        )
        return f"No, but {first['description']} shapes the data", evidence + also, "caution"
    if len(unclear := close[~close["factor"].str.contains(BIOLOGY)]):
        evidence = f"The groups follow {_named(close)} closely. "
        evidence += "If that records how the samples were made, correct for it."
        return f"If {unclear['description'].iloc[0]} is technical", evidence, "caution"
    weak = (
        f"The groups follow none of {counted(len(technical), 'technical factor')} more than weakly."
    )
    if not (technical["role"] == "batch").any():
        evidence = "No batch, plate, site or study is recorded, so none could be tested."
        return (
            "Cannot be ruled out",
            f"{evidence} {weak * bool(len(technical))}".strip() + also,
            "unknown",
        )
    return "No sign of it", weak + also, "yes"


def _named(factors: pd.DataFrame) -> str:
    names, more = factors["description"].head(_MOST_NAMED).tolist(), len(factors) - _MOST_NAMED
    return listed(names + [f"{more} more"] * (more > 0))
