"""How clearly a gap parts a group from the other patients, along its discriminant.

    separation = gain - 0.2 max(0, needed - valley) - 4 / n

The gain is large for any group far from the rest, a long tail included; the valley tells a tail
from a group; and the last term is what a search among n patients finds by chance. The constants
were set on null cohorts, and ``benchmarks/verdicts.py`` measures the error rates on others.
"""

import numpy as np
from scipy.special import entr, xlogy

from .._utils.arrays import Array

LEAST_GROUP = 5
DISTINCT = 0.2  # the separation that a distinct group needs
CLOSE = 0.08  # a separation this near to that is a close call
WIDE = 1.0  # a separation that leaves no doubt

_VALLEY_WEIGHT = 0.2
_CHANCE = 4.0
_PATCHY = 0.1
# In hundredths of the way from the other patients' median to the group's:
_PEAK_RADII = np.array([6, 10, 15, 20, 27, 35, 45])[:, None]
_VALLEY_STARTS = np.array([10, 20, 30, 40, 50, 60])
_LEAST_VALLEY = 10
_AXIS = (-50, 150)


def separation(scores: Array, groups: Array, present: Array, floor: float = -np.inf) -> Array:
    """Return each group's separation; below `floor`, only a bound on it.

    Patients who lack the assay that shows a gap would fill it. So it is also measured among those
    who have each assay and those who have all (`present`: modalities by patients). Those
    further chances to pass cost a higher penalty.
    """
    subsets = np.unique([np.ones(scores.shape[1], bool), present.all(axis=0), *present], axis=0)
    best = np.full(len(groups), -np.inf)
    for keep in subsets[subsets.sum(axis=1) >= max(2 * LEAST_GROUP, scores.shape[1] / 4)]:
        placed, members = (scores, groups) if keep.all() else (scores[:, keep], groups[:, keep])
        chance = _CHANCE * (1 if keep.all() else 2) / keep.sum()
        found = gain(placed, members) - chance - _PATCHY * (1 - present.all(axis=0).mean())
        if (hopeful := (found > floor) & (found > best)).any():
            shortfall = _needed(members[hopeful]) - valley(placed[hopeful], members[hopeful])
            found[hopeful] -= _VALLEY_WEIGHT * shortfall.clip(min=0)
        best = np.maximum(best, found)
    return best


def _needed(groups: Array) -> Array:
    """Return the z-score asked of a valley.

    A larger group can show a deeper one, and a larger cohort has more tails with a chance dip.
    """
    n_patients, sizes = groups.shape[1], np.count_nonzero(groups, axis=1)
    by_size = np.minimum(3.5, 0.75 * np.sqrt(np.minimum(sizes, n_patients - sizes)))
    return np.maximum(by_size, 0.9 * np.log(n_patients) - 2)


def _means(scores: Array, groups: Array) -> tuple[Array, Array]:
    """Return the mean score of each group's members, and of the other patients."""
    sizes = np.count_nonzero(groups, axis=1)
    inside = np.einsum("ij,ij->i", scores, groups.astype(np.float32))
    outside = scores.sum(axis=1) - inside
    return inside / sizes.clip(min=1), outside / (groups.shape[1] - sizes).clip(min=1)


def is_nearer(scores: Array, groups: Array) -> Array:
    """Mark the patients who lie nearer to each group's mean than to that of the others."""
    inside, outside = _means(scores, groups)
    return scores > ((inside + outside) / 2).astype(np.float32)[:, None]


def explained(scores: Array, groups: Array) -> Array:
    """Return the share of the scores' variance that lies between each group and the rest."""
    inside, outside = _means(scores, groups)
    share = groups.mean(axis=1)
    between = share * (1 - share) * np.square((inside - outside).clip(min=0))
    return np.minimum(between / scores.var(axis=1).clip(min=1e-12), 1 - 1e-4)


def gain(scores: Array, groups: Array) -> Array:
    """Return the log-likelihood a patient that two normal classes gain over one.

    It is minus infinity unless five patients on either side lie nearer to their own class.
    """
    nearer = is_nearer(scores, groups)
    supporters = np.minimum(
        np.count_nonzero(groups & nearer, axis=1),
        np.count_nonzero(~(groups | nearer), axis=1),
    )
    share = groups.mean(axis=1)
    gained = -0.5 * np.log1p(-explained(scores, groups)) - entr(share) - entr(1 - share)
    return np.where(supporters >= LEAST_GROUP, gained, -np.inf)


def valley(scores: Array, groups: Array) -> Array:
    """Return the z-score of the deepest valley between each group and the other patients.

    One population is nowhere thinner in the middle than at both ends. A window around each end
    is compared with the adjacent stretch towards the other, by a Poisson likelihood ratio.
    """
    start, end = _median(scores, ~groups), _median(scores, groups)
    places = 100 * (scores - start) / np.maximum(end - start, 1e-6)
    width = _AXIS[1] - _AXIS[0]
    bins = (places - _AXIS[0]).clip(0, width - 1).astype(np.intp)
    bins += width * np.arange(len(scores))[:, None]
    counts = np.bincount(bins.ravel(), minlength=width * len(scores)).reshape(-1, width)
    return np.minimum(_rise(counts), _rise(counts[:, ::-1]))


def _median(scores: Array, marked: Array) -> Array:
    ordered, sizes = np.sort(np.where(marked, scores, np.inf)), marked.sum(axis=1, keepdims=True)
    middle = np.take_along_axis(ordered, np.hstack([(sizes - 1) // 2, sizes // 2]), axis=1)
    return middle.mean(axis=1, keepdims=True)


def _rise(counts: Array) -> Array:
    """Return the z-score of the steepest rise from a valley to the peak at 100."""
    total = counts.cumsum(axis=1)
    radii, starts = np.broadcast_arrays(_PEAK_RADII, _VALLEY_STARTS)
    usable = 100 - radii - starts >= _LEAST_VALLEY
    edges = np.array([starts[usable], 100 - radii[usable], 100 + radii[usable]])
    thin, dense = np.diff(total[:, edges - _AXIS[0] - 1], axis=1).swapaxes(0, 1)
    thin_width, dense_width = np.diff(edges, axis=0)
    ratio = xlogy(dense, dense / dense_width) + xlogy(thin, thin / thin_width)
    ratio -= xlogy(dense + thin, (dense + thin) / (dense_width + thin_width))
    z_scores = np.sign(dense / dense_width - thin / thin_width) * np.sqrt(2 * ratio.clip(min=0))
    return z_scores.max(axis=1)
