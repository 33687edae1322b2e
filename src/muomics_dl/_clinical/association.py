"""How strongly one variable goes with the groups, by a test that suits its type and its counts."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from .._stats.permutation import count_by_group, default_permutations, permutation_p
from .._utils.arrays import Array
from .._utils.seeds import stream
from .variables import variable_type

TEST_COLUMNS = ["test", "statistic", "effect", "effect_kind", "p_value", "n_patients", "note"]

_FEW = 5  # patients in a group, or expected in a cell, below which chi-square tails mislead
_MAX_LEVELS = 2000
_SCREEN, _WORTH_REFINING = 199, 0.05


class UntestableError(ValueError):
    """A variable cannot be set against the groups; the message says why."""


@dataclass(frozen=True)
class Association:
    """A variable against the groups, among the patients who have both."""

    names: list[str]  # of the groups
    labels: Array  # each patient's group
    values: Array  # centred ranks, or the labels of unordered levels
    ranked: bool

    @classmethod
    def between(cls, variable: pd.Series, groups: pd.Series) -> "Association":
        """Pair what `read_variable` returned with categorical labels of the same patients."""
        known = variable.notna() & groups.notna()
        variable, groups = variable[known], groups[known].cat.remove_unused_categories()
        kind, n_levels = variable_type(variable), variable.nunique()
        if n_levels < 2:
            raise UntestableError("it is constant" if n_levels else "it has no values")
        if len(groups.cat.categories) < 2:
            raise UntestableError("it is known in only one group")
        if len(groups) == len(groups.cat.categories):
            raise UntestableError("it is known for only one patient a group")
        if kind == "categorical" and n_levels > min(_MAX_LEVELS, max(10, len(variable) / 2)):
            raise UntestableError(f"it has {n_levels} levels for {len(variable)} patients")
        ranked = kind != "categorical" and n_levels > 2
        steps = pd.factorize(variable, sort=True)[0]
        values = pd.Series(steps).rank().to_numpy() - (len(steps) + 1) / 2 if ranked else steps
        labels = groups.cat.codes.to_numpy().astype(np.intp)
        order = np.argsort(values, kind="stable")  # so that the patients' order changes nothing
        return cls(list(groups.cat.categories), labels[order], values[order], ranked)

    def effect(self, group: int | None = None) -> float:
        """Return the effect size, from 0 to 1, of all groups or of one against the rest.

        It is Kelley's epsilon on ranks, or Cramér's V with Bergsma's correction. Both take off
        what chance alone would give, which is a lot where levels are many.
        """
        labels = self.labels if group is None else (self.labels == group).astype(np.intp)
        n, k = len(labels), int(labels.max()) + 1
        statistic = self._statistic(k)(labels[None])[0]
        if self.ranked:
            share = (statistic - (k - 1)) / (n - k)
        else:
            levels = int(self.values.max()) + 1
            most = min(side - 1 - (side - 1) ** 2 / (n - 1) for side in (k, levels))
            share = (statistic / n - (k - 1) * (levels - 1) / (n - 1)) / most if most > 0 else 0
        return float(np.sqrt(np.clip(share, 0, 1)))

    def test(self, seed: int, n_permutations: int | None = None) -> dict[str, object]:
        """Return a row of `TEST_COLUMNS`.

        With a number of `n_permutations`, a p-value that is clearly large gets fewer still.
        """
        score = self._statistic(len(self.names))
        statistic = float(score(self.labels[None])[0])
        name, p_value = self._closed_form(statistic)
        if p_value is None:
            shuffled = partial(permutation_p, score, self.labels)
            if n_permutations:
                p_value = shuffled(n_permutations=_SCREEN, rng=stream(seed, "screen"))
            if p_value is None or p_value < _WORTH_REFINING:
                n_permutations = n_permutations or default_permutations(len(self.labels))
                p_value = shuffled(n_permutations=n_permutations, rng=stream(seed, "association"))
        kind = "rank_epsilon" if self.ranked else "cramers_v"
        row = (name, statistic, self.effect(), kind, float(p_value), len(self.labels), "")
        return dict(zip(TEST_COLUMNS, row, strict=True))

    def _closed_form(self, statistic: float) -> tuple[str, float | None]:
        """Name the test, and give its p-value unless counts are so small that it needs shuffles."""
        sizes = np.bincount(self.labels)
        if self.ranked:
            off_the_mode = len(self.values) - np.unique(self.values, return_counts=True)[1].max()
            # With nearly all values tied, only the others carry information.
            if min(sizes.min(), 2 * off_the_mode * sizes.min() / sizes.sum()) < _FEW:
                return "kruskal_wallis_permutation", None
            return "kruskal_wallis", chdtrc(len(sizes) - 1, statistic)
        expected = np.outer(sizes, np.bincount(self.values)) / sizes.sum()
        if expected.min() >= 1 and (expected < _FEW).mean() <= 0.2:  # Cochran's rule
            return "chi_square", chdtrc((len(sizes) - 1) * (expected.shape[1] - 1), statistic)
        if expected.shape == (2, 2):
            from scipy.stats import fisher_exact

            counts = count_by_group(self.labels[None], 2, self.values, 2)[0]
            return "fisher_exact", fisher_exact(counts).pvalue
        return "chi_square_permutation", None

    def _statistic(self, n_groups: int) -> Callable[[Array], Array]:
        """Return Kruskal and Wallis's H, or Pearson's chi-square, of each row of labels."""
        n, one_bin = len(self.values), np.zeros(1, np.intp)

        def kruskal_wallis(labels: Array) -> Array:
            sums = count_by_group(labels, n_groups, one_bin, 1, self.values)[..., 0]
            sizes = np.bincount(labels[0])
            return (sums**2 / sizes).sum(axis=1) * (n - 1) / (self.values @ self.values)

        def chi_square(labels: Array) -> Array:
            totals = np.bincount(self.values)
            counts = count_by_group(labels, n_groups, self.values, len(totals))
            return n * ((counts**2 / totals).sum(axis=2) / np.bincount(labels[0])).sum(axis=1) - n

        return kruskal_wallis if self.ranked else chi_square


def untestable_row(variable: pd.Series, groups: pd.Series, reason: Exception) -> dict[str, object]:
    """Return the row of `TEST_COLUMNS` for a variable that could not be tested."""
    n_patients = int((variable.notna() & groups.notna()).sum())
    row = ("none", np.nan, np.nan, "", np.nan, n_patients, f"not tested: {reason}")
    return dict(zip(TEST_COLUMNS, row, strict=True))
