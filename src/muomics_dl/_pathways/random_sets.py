"""The enrichment scores of random gene sets: GSEA's null distribution, far into its tails.

Two things make it cheap. The null depends only on a set's size, and smoothly, so it is drawn at a
few sizes and its quantiles are interpolated. And half of the sets are drawn with a lean towards
an end of the ranking and weighted back (importance sampling), which reaches p-values that plain
permutation would need billions of sets for.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit, logit, softmax, xlogy

from .._utils.arrays import Array, block_slices
from .._utils.seeds import stream
from .running_sum import enrichment_scores

SMALLEST_P = 1e-10

_LOG_P = np.log(SMALLEST_P) * np.linspace(0, 1, 200) ** 2  # the levels of the quantiles
_SIZE_RATIO = 1.6
_USUAL_SIZE = 40
# A lean is constant within each of these bands of the ranking, which narrow towards its ends.
_EDGES = (1 - np.cos(np.linspace(0, np.pi, 25))) / 2
_WIDTHS = np.diff(_EDGES)
_FAVOURED_BANDS = (4, 6, 8, 10, 12)
_LEANS_IN_SD = np.array([2.5, 3.5, 4.5, 6.0])
_CACHE_FACTOR = 32
_RUNS, _CELLS_A_GENE = 300_000, 4


class _OtherGenes:
    """Ranks a set's members among the other genes, which fall uniformly between 0 and 1.

    Any run of arrivals of a Poisson process is such a uniform sample, so one long process serves
    every set, and a table of its counts replaces a search.
    """

    def __init__(self, n_genes: int, rng: np.random.Generator) -> None:
        self._n_genes = n_genes
        self._arrivals = _CELLS_A_GENE * rng.standard_exponential(_RUNS + n_genes + 2).cumsum()
        self._arrived = np.bincount(np.rint(self._arrivals).astype(int)).cumsum(dtype=np.int32)

    def rank(self, points: Array, rng: np.random.Generator) -> Array:
        """Return the places in the ranking of members that lie at these rising `points`."""
        size, n_sets = points.shape
        n_others, first = self._n_genes - size, np.sort(rng.integers(_RUNS, size=n_sets))
        start, stop = self._arrivals[first], self._arrivals[first + n_others + 1]
        before = self._arrived[(start + points * (stop - start)).astype(int)] - first - 1
        return before.clip(0, n_others) + np.arange(size)[:, None]


def against_random_sets(
    weights: Array, scores: list[Array], sizes: list[Array], *, n_permutations: int, seed: int
) -> Iterator[tuple[Array, Array]]:
    """Yield the normalised scores and the p-values of each ranking's sets.

    As in GSEA, a score is held against the random scores of its own sign. `weights` has a row for
    each ranking.
    """
    n_genes = weights.shape[1]
    drawn_sizes = _sizes_to_draw(np.concatenate(sizes), n_genes)
    leans, others = _leans(weights), _OtherGenes(n_genes, stream(seed, "gsea"))
    nulls = []
    for size in drawn_sizes:
        # Small sets have the roughest null, and cost the least.
        n_sets = int(n_permutations * np.clip(_USUAL_SIZE / size, 0.5, 4))
        null, importance = _draw(weights, size, leans, others, n_sets, stream(seed, "gsea", size))
        nulls.append([[_summarize(sign * row, importance) for sign in (1, -1)] for row in null])
    for null, observed, size in zip(np.swapaxes(nulls, 0, 1), scores, sizes, strict=True):
        place = np.interp(logit(size / n_genes), logit(drawn_sizes / n_genes), range(len(null)))
        sign = (observed < 0).astype(int)
        below, above = (null[end(place).astype(int), sign] for end in (np.floor, np.ceil))
        summaries = below + (above - below) * (place % 1)[:, None]
        log_p = [
            np.interp(score, quantiles, _LOG_P)
            for score, quantiles in zip(_stretch(np.abs(observed)), summaries[:, 1:], strict=True)
        ]
        p_value = np.where(np.equal(log_p, _LOG_P[-1]), SMALLEST_P, np.exp(log_p))
        yield observed / expit(summaries[:, 0]), p_value


def _sizes_to_draw(sizes: Array, n_genes: int) -> Array:
    """Space sizes evenly in the ratio of members to others, unless all of them are as few."""
    low, high = logit(np.array([sizes.min(), sizes.max()]) / n_genes)
    steps = np.linspace(low, high, 1 + int(np.ceil((high - low) / np.log(_SIZE_RATIO))))
    spaced = np.unique(np.rint(expit(steps) * n_genes).astype(int))
    return min(np.unique(sizes), spaced, key=np.sum)


def _leans(weights: Array) -> Array:
    """Return each band's share of the members: by the bands favoured, then from weak to strong.

    A high score needs heavy members near one end, and light ones elsewhere. Tilting each band by
    its weight does that at the least cost in probability.
    """
    n_genes = weights.shape[1]
    total = np.append(0, weights.sum(axis=0).cumsum())
    profile = np.diff(np.interp(_EDGES * n_genes, np.arange(n_genes + 1), total)) / _WIDTHS
    profile = 0.1 + profile / (profile @ _WIDTHS or 1)
    top = np.arange(len(_WIDTHS)) < np.array(_FAVOURED_BANDS)[:, None]
    favoured = np.vstack([top, top[:, ::-1]])[:, None]
    tilts = np.geomspace(0.02, 200, 120)[:, None]
    held = np.full((1, 1, 1), 0.5)  # the share of a set's weight that the favoured bands hold
    for _ in range(20):
        shares = softmax(np.log(_WIDTHS) + tilts * profile * (favoured - held), axis=-1)
        held = (held + (((shares * favoured) @ profile) / (shares @ profile))[..., None]) / 2
    return 0.999 * shares + 0.001 * _WIDTHS


def _draw(
    weights: Array,
    size: int,
    leans: Array,
    others: _OtherGenes,
    n_sets: int,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """Return random sets' scores in each ranking, and each set's importance weight."""
    divergence = xlogy(leans, leans / _WIDTHS).sum(axis=-1, keepdims=True)
    nearest = np.abs(size * divergence - _LEANS_IN_SD**2 / 2).argmin(axis=1)
    chosen = np.take_along_axis(leans, nearest[..., None], axis=1).reshape(-1, len(_WIDTHS))
    mixture = np.vstack([_WIDTHS, chosen])
    repeats = np.full(len(mixture), n_sets // 2 // len(chosen))
    repeats[0] = n_sets - repeats[1:].sum()
    ends, log_ratios = repeats.cumsum(), np.log(mixture / _WIDTHS)
    cumulative = np.pad(mixture.cumsum(axis=1), ((0, 0), (1, 0)))

    scores, importance = np.empty((len(weights), n_sets)), np.empty(n_sets)
    for block in block_slices(n_sets, _CACHE_FACTOR * size):
        # Members by sets: sorted uniform numbers, turned into bands by each set's own lean.
        points = rng.standard_exponential((size + 1, block.stop - block.start)).cumsum(axis=0)
        points = points[:-1] / points[-1]
        for part, shares in zip(
            np.split(points, (ends[:-1] - block.start).clip(0), axis=1), cumulative, strict=True
        ):
            if part.size:
                part[:] = np.interp(part, shares, np.arange(len(_EDGES)))
        bands = np.minimum(points.astype(int), len(_WIDTHS) - 1)
        cells = bands + len(_WIDTHS) * np.arange(bands.shape[1])
        counts = np.bincount(cells.ravel(), minlength=len(_WIDTHS) * bands.shape[1])
        ratios = np.exp(np.minimum(counts.reshape(-1, len(_WIDTHS)) @ log_ratios.T, 600))
        importance[block] = 1 / (ratios @ repeats)
        places = others.rank(_EDGES[bands] + _WIDTHS[bands] * (points - bands), rng)
        scores[:, block] = [enrichment_scores(row, places) for row in weights]
    return scores, importance


def _summarize(scores: Array, importance: Array) -> Array:
    """Return the mean and the quantiles of the positive scores, stretched."""
    order = np.argsort(-scores)[: np.count_nonzero(scores > 0)]
    if not len(order):  # nothing to hold a score against, so none is significant
        return _stretch(np.append(1, np.ones_like(_LOG_P))) + 1
    scores, importance = scores[order], importance[order] / importance[order].sum()
    quantiles = np.interp(_LOG_P, np.log(importance.cumsum()), _stretch(scores), left=np.nan)
    # Past the highest set drawn, and past a score of 1, nothing is known to be rarer.
    quantiles[np.isnan(quantiles) | (quantiles >= _stretch(1.0))] = _stretch(1.0) + 1
    return np.append(_stretch(scores @ importance), quantiles)


def _stretch(scores: Array | float) -> Array:
    """Take logits, in which a quantile is close to a straight line in the logarithm of size."""
    return logit(np.clip(scores, 1e-9, 1 - 1e-9))
