"""Testing the groups. A test that a cohort cannot support is skipped, and the report says why."""

import fnmatch
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal, Self

import pandas as pd

from .. import _data, io, tl
from .._clinical.variables import as_text
from .._clinical.words import ENDPOINTS, endpoint_name
from .._data import Data
from .._report._lookups import gene_names
from .._report._study import Study
from .._utils.errors import examples
from .._utils.progress import log
from ._console import for_readers
from ._reading import check_columns, read_names
from ._results import Results
from ._settings import CommandSettings

_USUAL_COVARIATES = ("age", "stage")
_LEAST_KNOWN = 0.5  # a default covariate must not cost the Cox models most of their patients
_UNRANKED_KINDS = ("binary", "copy_number")


@dataclass
class Tests:
    """What is to be tested, and why any test was skipped."""

    settings: CommandSettings
    endpoints: dict[str, tuple[str, str]]  # the columns of times and events, by the result's key
    covariates: list[str]
    excluded: dict[str, list[str]]  # features, by modality
    gene_sets: dict[str, list[str]] | None
    skipped: dict[str, str] = field(default_factory=dict)

    @classmethod
    def planned(cls, settings: CommandSettings, mdata: Data) -> Self:
        """Read the options, refusing a column or a file that is named and cannot be used."""
        endpoints = _endpoints(settings, mdata)
        check_columns(mdata, "--covariates", list(settings.covariates or []))
        check_columns(mdata, "--compare-with", list(settings.compare_with))
        for column in settings.compare_with:
            _data.groups(mdata, column)
        covariates = (
            _usual_covariates(mdata) if settings.covariates is None else settings.covariates
        )
        if repeated := set(covariates).intersection(sum(endpoints.values(), ())):
            raise ValueError(f"--covariates has {examples(repeated)}, which is the outcome itself.")
        gene_sets = io.read_gmt(settings.gene_sets) if settings.gene_sets else None
        excluded = _excluded(settings, mdata)
        return cls(settings, endpoints, list(covariates), excluded, gene_sets)

    def run(self, study: Study, results: Results) -> None:
        """Test the groups, and start on each section of the report as soon as it can be built."""
        mdata, groupby, console = study.data, study.groupby, results.console
        sizes = _data.groups(mdata, groupby).value_counts(sort=False)
        if len(sizes) < 2:
            return
        outcomes = results.helper.submit(_test_outcomes, study, self)
        results.begin(study, "labels")
        console.step("Finding markers")
        tested = self._find_markers(mdata, groupby, list(sizes.index[sizes > 1]))
        results.begin(study, "markers")
        if self.gene_sets is not None:
            console.step("Finding pathways")
            self._find_pathways(mdata, tested)
            results.begin(study, "pathways")
        console.step("Testing survival, clinical features and confounders")
        stored, skipped = outcomes.result()
        mdata.uns.update(stored)
        self.skipped |= skipped
        results.begin(study, "outcomes")

    def test_outcomes(self, mdata: Data, groupby: str) -> None:
        """Test survival, clinical features and confounders."""
        self._test_survival(mdata, groupby)
        with self.attempt("clinical", "Clinical features were not tested"):
            tl.clinical(mdata, groupby=groupby, rng=self.settings.seed)
        with self.attempt("confounders", "Confounders were not tested"):
            tl.confounders(mdata, groupby=groupby, rng=self.settings.seed)

    def _test_survival(self, mdata: Data, groupby: str) -> None:
        for key, (time, event) in self.endpoints.items():
            what = "Survival" if key == "survival" else endpoint_name(time).capitalize()
            with self.attempt("survival", f"{what} was not tested"):
                if not (_data.has_column(mdata, time) and _data.has_column(mdata, event)):
                    raise ValueError("the cohort has no follow-up times and events.")
                tl.survival(
                    mdata,
                    groupby=groupby,
                    time=time,
                    event=event,
                    covariates=self.covariates,
                    rng=self.settings.seed,
                    key_added=key,
                )

    def _find_markers(self, mdata: Data, groupby: str, groups: list[str]) -> list[str]:
        tested = []
        preset: Literal["gu2019"] | None = "gu2019" if self.settings.preset == "gu2019" else None
        for mod in _data.modalities(mdata):
            with self.attempt("differential", f"{mod} has no markers"):
                exclude = self.excluded.get(mod)
                tl.differential(
                    mdata, mod, groupby=groupby, groups=groups, preset=preset, exclude=exclude
                )
                tested.append(mod)
        return tested

    def _find_pathways(self, mdata: Data, mods: list[str]) -> None:
        assert self.gene_sets is not None
        assert self.settings.gene_sets
        sets, collection, reasons = self.gene_sets, self.settings.gene_sets.name, {}
        collection = re.sub(r"(\.gmt)?(\.gz|\.zip)?$", "", collection, flags=re.I)
        for mod in mods:
            try:
                tl.enrich(mdata, mod, gene_sets=sets, collection=collection)
                if _data.kind_of(mdata, mod) not in _UNRANKED_KINDS:
                    tl.gsea(
                        mdata, mod, gene_sets=sets, collection=collection, rng=self.settings.seed
                    )
            except ValueError as error:
                reasons[mod] = error
        if reasons and len(reasons) == len(mods):
            example = "rna" if "rna" in reasons else mods[-1]
            self._skip(
                "enrich", f"No assay matches the gene sets. In {example}: {reasons[example]}"
            )
        elif reasons:  # as expected of miRNAs and antibodies, so it is worth no warning
            self.skipped["enrich"] = (
                f"Too few features of {', '.join(reasons)} match the gene sets."
            )

    @contextmanager
    def attempt(self, tool: str, outcome: str) -> Iterator[None]:
        """Go on if a tool refuses this cohort."""
        try:
            yield
        except ValueError as error:
            self._skip(tool, f"{outcome}: {error}")

    def _skip(self, tool: str, reason: str) -> None:
        log.warning("%s", reason)
        self.skipped[tool] = f"{self.skipped.get(tool, '')} {for_readers(reason)}".lstrip()


def _test_outcomes(study: Study, tests: Tests) -> tuple[dict[str, Any], dict[str, str]]:
    """Run the tests that read only ``obs``, and return what they add to ``uns`` and skip."""
    before = dict(study.data.uns)
    tests.test_outcomes(study.data, study.groupby)
    stored = {key: entry for key, entry in study.data.uns.items() if entry is not before.get(key)}
    return stored, tests.skipped


def _endpoints(settings: CommandSettings, mdata: Data) -> dict[str, tuple[str, str]]:
    if (settings.time is None) != (settings.event is None):
        raise ValueError("Pass --time and --event together.")
    usual = {name: (f"{name}_days", f"{name}_event") for name in ENDPOINTS}
    present = [
        name for name, pair in usual.items() if all(_data.has_column(mdata, c) for c in pair)
    ]
    pairs = []
    if settings.time and settings.event:
        check_columns(mdata, "--time", [settings.time])
        check_columns(mdata, "--event", [settings.event])
        pairs.append((settings.time, settings.event))
    for name in settings.endpoints:
        time, is_pair, event = name.partition(":")
        if is_pair:
            check_columns(mdata, "--endpoints", [time, event])
        elif name.lower() not in present:
            raise ValueError(
                f"--endpoints names {name!r}, but the cohort has {examples(present, 10) or 'none'}."
                " Give any other as its two columns, TIME:EVENT."
            )
        pairs.append((time, event) if is_pair else usual[name.lower()])
    first, *others = dict.fromkeys(pairs) or [usual[present[0] if present else "os"]]
    endpoints = {"survival": first}
    for time, event in others:
        key = "survival_" + re.sub(r"\W+", "_", time.removesuffix("_days"))
        endpoints[key if key not in endpoints else f"{key}_{len(endpoints) + 1}"] = time, event
    return endpoints


def _usual_covariates(mdata: Data) -> list[str]:
    columns = [_data.column(mdata, n) for n in _USUAL_COVARIATES if _data.has_column(mdata, n)]
    return [
        str(column.name)
        for column in columns
        if as_text(column).notna().mean() >= _LEAST_KNOWN and column.nunique() > 1
    ]


def _excluded(settings: CommandSettings, mdata: Data) -> dict[str, list[str]]:
    """Find the features that the excluded genes stand for, by their names or their symbols."""
    asked = [*settings.exclude_genes, *read_names(settings.exclude_genes_file)]
    if not asked:
        return {}
    names = pd.concat({mod: gene_names(mdata, mod).str.upper() for mod in _data.modalities(mdata)})
    known = set(names)
    found = {
        gene: fnmatch.filter(known, gene.upper())
        if set(gene) & set("*?")
        else known & {gene.upper()}
        for gene in asked
    }
    if unknown := [gene for gene, matches in found.items() if not matches]:
        if len(unknown) == len(found):
            raise ValueError(
                f"No feature matches the genes to exclude ({examples(unknown)}); features look "
                f"like {examples(names.index.get_level_values(1), 3)}."
            )
        log.warning("Of the genes to exclude, no feature matches %s.", examples(unknown))
    excluded: dict[str, list[str]] = {}
    for mod, feature in names.index[names.isin(set().union(*found.values()))].unique():
        excluded.setdefault(mod, []).append(feature)
    return excluded
