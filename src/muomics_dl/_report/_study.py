"""Finding the stored results that belong to one column of labels."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias

import pandas as pd

from .. import _data, get
from .._data import Data, Result
from .._utils.errors import NothingToCompareError, StaleResultError
from .._utils.progress import log
from ._blocks import Finding, Tone

Reply: TypeAlias = tuple[str, str, Tone]  # the answer in a few words, and the evidence


class AbsentError(Exception):
    """There is no result to show; the message tells a reader of the page why."""


@dataclass(frozen=True)
class Study:
    """A cohort, its column of labels, and why any tool that was tried gave no result."""

    data: Data
    groupby: str
    skipped: Mapping[str, str] = field(default_factory=dict)
    compare_with: Sequence[str] = ()  # other columns of labels
    # Loading checks a fingerprint of the data, and several sections want the same result.
    _loaded: dict[tuple[str, str | None], dict[str, Result]] = field(
        default_factory=dict, init=False
    )

    @cached_property
    def labels(self) -> pd.Series:
        """Each patient's group."""
        if self.groupby == "subtype" and not _data.has_column(self.data, self.groupby):
            raise AbsentError("Subtypes have not been sought yet.")
        return _data.groups(self.data, self.groupby)

    @cached_property
    def colors(self) -> dict[str, str]:
        """Each group's colour, as the figures have it."""
        colors = _data.group_colors(self.data, self.groupby)
        if all(re.fullmatch("#[0-9a-f]{6}", color) for color in colors.values()):
            return colors  # with no need to load matplotlib
        from matplotlib.colors import to_hex

        return {group: to_hex(color) for group, color in colors.items()}

    @cached_property
    def clustering(self) -> Result:
        """The record of the clustering that wrote the labels."""
        n_groups = self.labels.nunique()
        if self.groupby not in _data.stored_keys(self.data, *_data.CLUSTERING_TOOLS):
            raise AbsentError(f"These {n_groups} groups were not found by clustering this cohort.")
        try:
            return _data.load(self.data, self.groupby, *_data.CLUSTERING_TOOLS)
        except StaleResultError as error:
            raise AbsentError(_outdated(error)) from None

    @cached_property
    def consensus(self) -> Result:
        """The record of the clustering, if it was by consensus."""
        if self.clustering.tool != "consensus":
            raise AbsentError(
                "One run of k-means cut the cohort, which tests neither whether there are subtypes "
                "nor how stable they are."
            )
        return self.clustering

    @cached_property
    def prediction(self) -> tuple[str, Result] | None:
        """The key and record of the prediction that wrote the labels, if one did."""
        for key in _data.stored_keys(self.data, "predict"):
            with suppress(StaleResultError):
                result = _data.load(self.data, key, "predict")
                if result.values["column"] == self.groupby:
                    return key, result
        return None

    @cached_property
    def validation(self) -> tuple[str, Result] | None:
        """The key and record of a model's validation on this cohort, if there is one."""
        with suppress(AbsentError):
            return self.result("validate")
        return None

    @cached_property
    def patients(self) -> pd.DataFrame:
        """A row a patient: the ``subtype``, and what is known of how sure it is."""
        if self.prediction:
            return get.predict(self.data, key=self.prediction[0])
        with suppress(AbsentError):
            if self.clustering:
                return get.subtype(self.data, key=self.groupby)
        return self.labels.to_frame("subtype").rename_axis("patient")

    def results(self, tool: str, mod: str | None = None) -> dict[str, Result]:
        """Return a tool's current results for these labels by key, the default key first."""
        if (tool, mod) not in self._loaded:
            self._loaded[tool, mod] = self._load(tool, mod)
        return self._loaded[tool, mod]

    def _load(self, tool: str, mod: str | None) -> dict[str, Result]:
        found, stale = {}, ""
        for key in sorted(_data.stored_keys(self.data, tool, mod=mod), key=tool.__ne__):
            try:
                result = _data.load(self.data, key, tool, mod=mod)
            except StaleResultError as error:
                stale = _outdated(error)
            else:
                if result.params.get("groupby", self.groupby) == self.groupby:
                    found[key] = result
        if not found:
            raise self.absent(tool, stale)
        return found

    def result(self, tool: str, mod: str | None = None) -> tuple[str, Result]:
        """Return the first of `results`, with its key."""
        return next(iter(self.results(tool, mod).items()))

    def by_modality(self, tool: str) -> dict[str, tuple[str, Result]]:
        """Return `result` for each modality that has one."""
        found, reason = {}, self.absent(tool)
        for mod in _data.modalities(self.data):
            if _data.stored_keys(self.data, tool, mod=mod):
                try:
                    found[mod] = self.result(tool, mod)
                except AbsentError as error:
                    reason = error
        if not found:
            raise reason
        return found

    def absent(self, tool: str, stale: str = "") -> AbsentError:
        """Explain why a tool that compares the groups has no result."""
        try:
            _data.compared_groups(self.data, str(self.labels.name))
        except AbsentError as error:
            return error
        except NothingToCompareError:
            return AbsentError("There are not two groups, so there is nothing to compare.")
        return AbsentError(self.skipped.get(tool, stale) or "This analysis was not run.")

    def ask(self, question: str, reply: Callable[["Study"], Reply]) -> Finding:
        """Answer a question, or say why it could not be."""
        try:
            return Finding(question, *reply(self))
        except AbsentError as absent:
            return Finding(question, "Not tested", str(absent), "unknown")


def _outdated(error: StaleResultError) -> str:
    """Tell the analyst which call to repeat, and return what the page's reader needs to know."""
    log.warning("The report leaves out a result. %s", error)
    return "The data have changed since this was analysed, so the result is left out."
