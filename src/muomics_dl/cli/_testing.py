"""Testing the groups. A test that a cohort cannot support is skipped, and the report says why."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Self

from .. import _data, io, tl
from .._clinical.variables import as_text
from .._data import Data
from .._utils.errors import examples
from ._console import Console, in_shell_terms

_USUAL_COVARIATES = ("age", "stage")
_LEAST_KNOWN = 0.5  # a default covariate must not cost the Cox models most of their patients


@dataclass
class Tests:
    """The settings of the tests, and why any was skipped."""

    console: Console
    outcome: dict[str, str]
    covariates: list[str]
    gene_sets: dict[str, list[str]] | None
    seed: int
    preset: str | None = None
    skipped: dict[str, str] = field(default_factory=dict)

    @classmethod
    def planned(cls, options: argparse.Namespace, mdata: Data, console: Console) -> Self:
        """Read the options, refusing a column or a file that is named and cannot be used."""
        if (options.time is None) != (options.event is None):
            raise ValueError("Pass --time and --event together.")
        outcome = {"time": options.time or "os_days", "event": options.event or "os_event"}
        named = {"--time": [options.time], "--event": [options.event]}
        for option, names in {**named, "--covariates": options.covariates or []}.items():
            check_columns(mdata, option, names)
        covariates = _usual_covariates(mdata) if options.covariates is None else options.covariates
        if repeated := set(covariates) & set(outcome.values()):
            raise ValueError(f"--covariates has {examples(repeated)}, which is the outcome itself.")
        gene_sets = None if options.gene_sets is None else io.read_gmt(options.gene_sets)
        return cls(console, outcome, covariates, gene_sets, options.seed)

    def run(self, mdata: Data, groupby: str) -> None:
        """Test survival, clinical features, confounders, markers and pathways."""
        sizes = _data.groups(mdata, groupby).value_counts(sort=False)
        if len(sizes) < 2:
            return
        self.console.step("Testing survival, clinical features and confounders")
        with self.attempt("survival", "Survival was not tested"):
            if not all(_data.has_column(mdata, name) for name in self.outcome.values()):
                raise ValueError("the cohort has no follow-up times and events.")
            time, event = self.outcome.values()
            tl.survival(
                mdata,
                groupby=groupby,
                time=time,
                event=event,
                covariates=self.covariates,
                rng=self.seed,
            )
        with self.attempt("clinical", "There is no clinical table"):
            tl.clinical(mdata, groupby=groupby, rng=self.seed)
        with self.attempt("confounders", "Confounders were not tested"):
            tl.confounders(mdata, groupby=groupby, rng=self.seed)
        self.console.step("Finding markers" + (" and pathways" if self.gene_sets else ""))
        self._find_pathways(mdata, self._find_markers(mdata, groupby, list(sizes.index[sizes > 1])))

    def _find_markers(self, mdata: Data, groupby: str, groups: list[str]) -> list[str]:
        tested = []
        for mod in _data.modalities(mdata):
            with self.attempt("differential", f"{mod} has no markers"):
                tl.differential(mdata, mod, groupby=groupby, groups=groups, preset=self.preset)
                tested.append(mod)
        return tested

    def _find_pathways(self, mdata: Data, mods: list[str]) -> None:
        if self.gene_sets is None:
            return
        reasons = {}
        for mod in mods:
            try:
                tl.enrich(mdata, mod, gene_sets=self.gene_sets)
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
        self.console.warn(reason)
        self.skipped[tool] = f"{self.skipped.get(tool, '')} {in_shell_terms(reason)}".lstrip()


def check_columns(mdata: Data, option: str, names: list[str | None]) -> None:
    """Refuse columns that an option names and the cohort lacks."""
    if absent := [name for name in names if name and not _data.has_column(mdata, name)]:
        present = examples(_data.column_names(mdata), 20) or "no columns"
        raise ValueError(f"{option} names {examples(absent)}, but the clinical data has {present}.")


def _usual_covariates(mdata: Data) -> list[str]:
    columns = [_data.column(mdata, n) for n in _USUAL_COVARIATES if _data.has_column(mdata, n)]
    return [
        str(column.name)
        for column in columns
        if as_text(column).notna().mean() >= _LEAST_KNOWN and column.nunique() > 1
    ]
