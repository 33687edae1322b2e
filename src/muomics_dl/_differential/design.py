"""Who is compared with whom, and what is adjusted for."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._stats.linear import Contrasts
from .._utils.arrays import Array
from .._utils.errors import examples


@dataclass(frozen=True)
class Design:
    """Groups to test, each against the reference or, if there is none, against the rest."""

    labels: Array  # each patient's group
    tested: list[str]
    reference: str | None
    covariates: pd.DataFrame  # floats and categories, none missing

    def rows(self, group: str) -> Array:
        """Mark the patients on either side of one comparison."""
        if self.reference is None:
            return np.ones(len(self.labels), bool)
        return (self.labels == group) | (self.labels == self.reference)

    def contrasts(self, groups: list[str]) -> Contrasts:
        """Describe comparisons that share their `rows`."""
        rows = self.rows(groups[0])
        members = np.column_stack([self.labels[rows] == group for group in groups]).astype(float)
        return Contrasts(members, covariate_columns(self.covariates[rows]))

    def families(self) -> list[list[str]]:
        """Gather the comparisons that share their `rows`."""
        return [self.tested] if self.reference is None else [[group] for group in self.tested]

    def count_models(self) -> Iterator[tuple[list[str], Array]]:
        """Yield the groups that one model of counts tests, and its labels: 0 for the baseline."""
        for groups in [[one] for one in self.tested] if self.reference is None else [self.tested]:
            yield groups, pd.Index(groups).get_indexer(self.labels) + 1

    def check(self) -> None:
        """Refuse covariates that leave nothing to test a group with."""
        for group in self.tested if self.covariates.size else []:
            contrasts = self.contrasts([group])
            n, n_columns = contrasts.covariates.shape
            if n_columns + 2 >= n:
                raise ValueError(
                    f"Covariates {examples(self.covariates.columns)} take {n_columns} "
                    f"coefficients, too many for the {n} patients of group {group!r} and its "
                    "reference. Use fewer."
                )
            if _explains(contrasts.covariates, contrasts.members):
                compared = self.covariates[self.rows(group)]
                alone = [
                    c
                    for c in compared
                    if _explains(covariate_columns(compared[[c]]), contrasts.members)
                ]
                raise ValueError(
                    f"Who is in group {group!r} follows from {examples(alone or list(compared))}, "
                    "so their effects cannot be told apart. Leave that out of covariates=."
                )


def covariate_columns(covariates: pd.DataFrame) -> Array:
    """Return centred, scaled columns that span the covariates, with none redundant.

    Indicators are kept as such, so that patients with equal covariates have equal rows.
    """
    if not covariates.size:
        return np.empty((len(covariates), 0))
    columns = pd.get_dummies(covariates).to_numpy(np.float64)
    columns = columns[:, np.ptp(columns, axis=0) > 0]
    columns = (columns - columns.mean(axis=0)) / columns.std(axis=0)
    basis, kept = np.empty((len(columns), 0)), []
    for position, column in enumerate(columns.T):
        left = column - basis @ (basis.T @ column)
        if left.std() > 1e-5:
            basis = np.column_stack([basis, left / np.linalg.norm(left)])
            kept.append(position)
    return columns[:, kept]


def _explains(columns: Array, member: Array) -> bool:
    centred = member - member.mean()
    return bool((centred - columns @ np.linalg.lstsq(columns, centred)[0]).std() < 1e-6)
