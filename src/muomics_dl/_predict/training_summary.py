"""What a model remembers of its training cohort, for the report on new patients."""

from dataclasses import dataclass
from typing import Self

import pandas as pd

from .. import _data
from .._utils.errors import StaleResultError


@dataclass(frozen=True)
class TrainingSummary:
    """Where a model's groups came from.

    Attributes
    ----------
    column
        The name of the labels.
    shares, kinds
        Each group's share of the patients, and ``"distinct"``, ``"stratum"`` or None if untested.
    n_patients
        How many had a label; None in a file of format 1.
    verdict
        The clustering's, or None for labels that no clustering of ours tested.
    """

    column: str | None
    shares: list[float]
    kinds: list[str | None]
    n_patients: int | None
    verdict: str | None

    @classmethod
    def of(cls, data: _data.Data, labels: pd.Series) -> Self:
        """Summarise categorical labels, with the clustering that wrote them if there is one."""
        column, groups, verdict, kinds = str(labels.name), labels.cat.categories, None, {}
        if column in _data.stored_keys(data, "consensus"):
            try:
                result = _data.load(data, column, "consensus")
            except StaleResultError:  # the labels are no longer the ones that were tested
                pass
            else:
                verdict = result.values["verdict"]
                kinds = dict.fromkeys(groups, "distinct" if verdict == "distinct" else "stratum")
                if "groups" in result.tables:
                    kinds = dict(result.tables["groups"][["group", "kind"]].to_numpy())
        shares = labels.value_counts(sort=False, normalize=True).tolist()
        return cls(column, shares, [kinds.get(x) for x in groups], int(labels.count()), verdict)
