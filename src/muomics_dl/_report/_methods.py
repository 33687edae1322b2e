"""The methods, written from the stored settings."""

import platform
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import version
from typing import Any

from .. import __version__
from . import _biology, _cohort, _groups, _network, _outcomes, _prediction, _quality, _survival
from ._blocks import Block, Note, References, Text
from ._references import REFERENCES
from ._study import AbsentError, Study
from ._words import counted, listed, plain

_PACKAGES = ("anndata", "mudata", "numpy", "pandas", "scipy", "torch", "lifelines", "matplotlib")
_TESTS = {
    "ql": "a quasi-likelihood negative-binomial test (Lund et al. 2012)",
    "lrt": "a negative-binomial likelihood-ratio test (McCarthy et al. 2012)",
    "exact": "an exact negative-binomial test (Robinson and Smyth 2008)",
    "moderated": "a moderated t-test (Smyth 2004)",
    "welch": "Welch's t-test",
    "wilcoxon": "Wilcoxon's rank-sum test",
    "fisher": "Fisher's exact test",
}
_COUNT_FILTERS = {
    "counts": "a feature was tested if it had 15 reads in all, and 10 at the median depth in about "
    "as many samples as the smallest group has",
    "cpm": "a feature was tested if it reached one count per million in over half of the smaller "
    "group",
}
_MOST_NAMED = 10


def methods(study: Study) -> Iterator[Block]:
    """Describe what was done, in paragraphs that can go into a paper."""
    paragraphs = []
    for subjects in (
        (_cohort.methods, _quality.methods),
        (_network.methods,),
        (_groups.methods, _prediction.methods),
        (_survival.methods,),
        (_outcomes.methods, _quality.confounder_methods),
        (_markers,),
        (_biology.methods,),
    ):
        sentences: list[str] = []
        for subject in subjects:
            with suppress(AbsentError):
                sentences += subject(study)
        paragraphs.append(" ".join(sentences))
    packages = listed(f"{name} {version(name)}" for name in _PACKAGES)
    paragraphs.append(
        f"Analyses used muomics_dl {__version__} on MuData (Bredikhin et al. 2022), under Python "
        f"{platform.python_version()} with {packages}."
    )
    yield from map(Text, filter(None, paragraphs))
    yield from (Note(reason) for tool, reason in study.skipped.items() if _is_unsaid(study, tool))
    cited = " ".join(paragraphs)
    yield References([entry for name, entry in REFERENCES.items() if name in cited])


def _is_unsaid(study: Study, tool: str) -> bool:
    """Say whether no section tells why a tool was skipped, as those on some assays do."""
    with suppress(AbsentError):
        return not study.by_modality(tool)
    return True


def _markers(study: Study) -> Iterator[str]:
    found = {mod: result.params for mod, (_, result) in study.by_modality("differential").items()}
    yield "Markers were sought in each assay, against the other patients unless stated."
    for describe in (_marker_test, _count_filter, _marker_cutoff):
        sharing: dict[str, list[str]] = {}
        for mod, params in found.items():
            sharing.setdefault(describe(params), []).append(plain(mod))
        for text, mods in sharing.items():
            where = "In every assay" if len(mods) == len(found) > 1 else f"For {listed(mods)}"
            yield from [f"{where}, {text}."] if text else []
    if excluded := {name for params in found.values() for name in params.get("exclude", ())}:
        named = f" ({listed(sorted(excluded))})" if len(excluded) <= _MOST_NAMED else ""
        yield f"The tests left out {counted(len(excluded), 'feature')}{named} by choice."


def _marker_test(params: dict[str, Any]) -> str:
    adjusted = [*params["covariates"], *params.get("corrected", ())]
    parts = [
        f"each group was tested by {_TESTS[params['method']]}",
        params["reference"] is not None and f"against group {params['reference']}",
        adjusted and f"adjusted for {listed(dict.fromkeys(map(plain, adjusted)))}",
        params["guard"]
        and params["method"] != "wilcoxon"
        and "with no p-value allowed below that of a second test that resists outliers",
    ]
    return ", ".join(str(part) for part in parts if part)


def _count_filter(params: dict[str, Any]) -> str:
    return _COUNT_FILTERS.get(params["expression_filter"], "")


def _marker_cutoff(params: dict[str, Any]) -> str:
    fold = params["min_fold_change"]
    return (
        f"a marker needed a false discovery rate (Benjamini and Hochberg 1995) of at most "
        f"{params['max_fdr']:g} within its group"
        + f", and a fold change over {fold:g}"
        * (fold > 1)
    )
