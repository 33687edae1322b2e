"""Permutation p-values for any statistic of group labels."""

from collections.abc import Callable

import numpy as np

from .._utils.arrays import Array, block_slices

# Blocks this many times smaller than usual stay in the processor's cache.
_CACHE_FACTOR = 16


def default_permutations(n_patients: int) -> int:
    """Return 9,999 for up to 2,000 patients, falling to 999 from 20,000 on."""
    return int(np.clip(20_000 // max(1, n_patients), 1, 10)) * 1000 - 1


def permutation_p(
    statistic: Callable[[Array], Array],
    labels: Array,
    *,
    n_permutations: int,
    rng: np.random.Generator,
) -> float:
    """Return (b + 1) / (B + 1), where b of B shuffles of the labels score as high as they do.

    `statistic` scores each row of a matrix of labels, all with the same group sizes. It must not
    care which group has which number.
    """
    observed = statistic(labels[None])[0]
    threshold = observed - 1e-9 * max(1, abs(observed))  # ties must survive rounding
    # Starting from the sizes alone, the draws do not depend on the groups' names or order.
    sizes = np.sort(np.bincount(labels))
    start = np.repeat(np.arange(len(sizes)), sizes)
    as_high = 0
    for block in block_slices(n_permutations, _CACHE_FACTOR * len(labels)):
        shuffled = np.tile(start, (block.stop - block.start, 1))
        rng.permuted(shuffled, axis=1, out=shuffled)
        as_high += int((statistic(shuffled) >= threshold).sum())
    return (as_high + 1) / (n_permutations + 1)


def count_by_group(
    labels: Array, n_groups: int, bins: Array, n_bins: int, weights: Array | None = None
) -> Array:
    """Cross each row of labels with the patients' bins: rows by groups by bins."""
    n_rows = len(labels)
    cells = labels * n_bins + bins
    cells += (np.arange(n_rows) * (n_groups * n_bins))[:, None]
    repeated = None if weights is None else np.tile(weights, n_rows)
    counts = np.bincount(cells.ravel(), repeated, minlength=n_rows * n_groups * n_bins)
    return counts.reshape(n_rows, n_groups, n_bins)
