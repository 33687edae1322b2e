"""The methods, written from the stored settings."""

import platform
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import version
from typing import Any

from .. import __version__
from . import _biology, _cohort, _network, _outcomes, _prediction, _quality, _survival
from ._blocks import Block, Note, References, Text
from ._references import REFERENCES
from ._study import AbsentError, Study
from ._words import listed

_PACKAGES = ("anndata", "mudata", "numpy", "pandas", "scipy", "torch", "lifelines", "matplotlib")
_CLUSTERERS = {"kmeans": "k-means", "ward": "Ward's linkage", "average": "average linkage"}
_TESTS = {
    "ql": "a quasi-likelihood negative-binomial test (Lund et al. 2012)",
    "lrt": "a negative-binomial likelihood-ratio test (McCarthy et al. 2012)",
    "exact": "an exact negative-binomial test (Robinson and Smyth 2008)",
    "moderated": "a moderated t-test (Smyth 2004)",
    "welch": "Welch's t-test",
    "wilcoxon": "Wilcoxon's rank-sum test",
    "fisher": "Fisher's exact test",
}


def methods(study: Study) -> Iterator[Block]:
    """Describe what was done, in paragraphs that can go into a paper."""
    paragraphs = []
    for subjects in (
        (_cohort.methods, _quality.methods),
        (_network.methods, _clustering, _prediction.methods),
        (_survival.methods, _outcomes.methods, _quality.confounder_methods),
        (_markers, _biology.methods),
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
    yield from (Note(reason) for reason in study.skipped.values())
    cited = " ".join(paragraphs)
    yield References([entry for name, entry in REFERENCES.items() if name in cited])


def _sharing(descriptions: dict[str, str]) -> dict[str, str]:
    """Map each description to the modalities that it is true of."""
    return {
        text: listed(mod for mod, other in descriptions.items() if other == text)
        for text in descriptions.values()
    }


def _clustering(study: Study) -> Iterator[str]:
    params, k = study.clustering.params, study.clustering.values["k"]
    if params["restrict_to"]:
        column, groups = params["restrict_to"]
        groups = listed(groups) if isinstance(groups, list) else groups
        yield f"Only patients whose {column} is {groups} were clustered."
    if study.clustering.tool == "kmeans":
        yield (
            f"They were cut into {k} groups by k-means (the best of {params['n_starts']} starts; "
            f"seed {params['seed']})."
        )
        return
    yield (
        f"Consensus clustering (Monti et al. 2003) ran {_CLUSTERERS[params['method']]} with "
        f"{params['distance'].replace('euclidean', 'Euclidean')} distance on "
        f"{params['n_resamples']} resamples of {params['fraction']:.0%} of the patients, for k = "
        f"{listed(params['k_range'])} (seed {params['seed']})."
    )
    yield (
        "The clusters were compared with those of one population of the same covariance, and each "
        "pair was tested for a valley in the density between them."
    )
    if params["k"] is not None:
        yield f"The analyst set k = {k}."
    elif params["criterion"] == "pac":
        yield f"The lowest share of ambiguous pairs (Şenbabaoğlu et al. 2014) chose k = {k}."
    else:
        yield f"That evidence chose k = {k}; no outcome was consulted."


def _markers(study: Study) -> Iterator[str]:
    found = study.by_modality("differential")
    tests = _sharing({mod: _marker_test(result.params) for mod, (_, result) in found.items()})
    described = "; ".join(f"for {mods}, {text}" for text, mods in tests.items())
    yield f"Markers were sought with FDR control (Benjamini and Hochberg 1995): {described}."


def _marker_test(params: dict[str, Any]) -> str:
    baseline = "the rest" if params["reference"] is None else f"group {params['reference']}"
    parts = [
        f"{_TESTS[params['method']]} of each group against {baseline}",
        params["guard"] and params["method"] != "wilcoxon" and "guarded against outliers",
        params["covariates"] and f"adjusted for {listed(params['covariates'])}",
        f"at an FDR of {params['max_fdr']:g}",
        params["min_fold_change"] > 1 and f"and any fold change over {params['min_fold_change']:g}",
    ]
    return ", ".join(filter(None, parts))
