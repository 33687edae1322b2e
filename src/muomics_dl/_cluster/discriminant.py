"""Ridge discriminants, on which each patient is placed by a fit that left them out.

A line that is fitted to a group opens a gap by itself, unless every patient is held out of it.
Groups are (groups, patients) booleans throughout.
"""

from typing import Self

import numpy as np
from scipy.linalg import eigh, inv

from .._utils.arrays import Array
from .kmeans import one_hot
from .profiles import Profiles

RIDGE = 0.3  # of the kernel's mean eigenvalue

_N_FOLDS = 5
_N_REPEATS = 20


class Discriminant:
    """Kernel ridge regression of any group's membership, in closed form.

    `present` and `gain` are those of `Profiles`. A patient who lacks assays would be drawn towards
    the cohort's mean, by as much as their gain makes up for.
    """

    def __init__(self, kernel: Array, present: Array, gain: Array) -> None:
        self.kernel, self.present, self.gain = _centered(kernel), present, gain
        size = len(kernel)
        self.ridge = RIDGE * float(np.trace(self.kernel)) / size or 1.0
        identity = np.eye(size, dtype=np.float32)
        # From memberships to their residuals; 1 / size is the intercept's share.
        self._residuals = inv(self.kernel / self.ridge + identity, check_finite=False) - 1 / size
        held_out = identity - self._residuals / np.diag(self._residuals)
        self._held_out = (held_out - 1 / size) * gain + 1 / size

    def __len__(self) -> int:
        return len(self.kernel)

    def restrict(self, keep: Array) -> Self:
        """Fit on the patients marked in a boolean mask."""
        return type(self)(self.kernel[keep][:, keep], self.present[:, keep], self.gain[keep])

    def scores(self, groups: Array) -> Array:
        """Predict each patient's membership of each group from the other patients'."""
        return groups.astype(np.float32) @ self._held_out

    def nearest(self, labels: Array) -> Array:
        """Give each patient the label that the other patients' labels predict."""
        groups = one_hot(labels, int(labels.max()) + 1)
        scores = self.scores(groups)
        return distances_to(class_centers(scores, groups), scores).argmin(axis=0)

    def scores_of_all(self, groups: Array, profiles: Profiles) -> Array:
        """Return `scores`, and the predictions for the patients outside the profiles' sample."""
        others = np.setdiff1d(np.arange(profiles.n_patients), profiles.sample, assume_unique=True)
        coefficients = groups.astype(np.float32) @ self._residuals / self.ridge
        scores = np.empty((len(groups), profiles.n_patients), np.float32)
        scores[:, profiles.sample] = self.scores(groups)
        scores[:, others] = profiles.project(others, coefficients) * profiles.gain[others]
        scores[:, others] += groups.mean(axis=1, keepdims=True)
        return scores

    def confidence(self, labels: Array, rng: np.random.Generator) -> Array:
        """Return how often each patient gets their label back, when a fifth are held out."""
        groups = one_hot(labels, int(labels.max()) + 1)
        residuals, returned = groups @ self._residuals, np.zeros(len(labels))
        shares = groups.mean(axis=1, keepdims=True)
        for _ in range(_N_REPEATS):
            # Dealing the patients out label by label leaves every label in every fit.
            order = np.lexsort([rng.random(len(labels)), labels])
            scores = groups.copy()
            for fold in range(_N_FOLDS):
                out = order[fold::_N_FOLDS]
                block = self._residuals[out][:, out]
                scores[:, out] -= np.linalg.solve(block, residuals[:, out].T).T
            scores = (scores - shares) * self.gain + shares
            returned += distances_to(class_centers(scores, groups), scores).argmin(axis=0) == labels
        return returned / _N_REPEATS


def _centered(kernel: Array) -> Array:
    kernel = kernel - kernel.mean(axis=0)
    return kernel - kernel.mean(axis=1, keepdims=True)


def principal_points(kernel: Array, n_axes: int) -> Array:
    """Return the leading principal scores, each scaled to the square root of its sd.

    That is half-way to equal axes, so that the first does not drown a small group on a late one.
    """
    leading = [max(0, len(kernel) - n_axes), len(kernel) - 1]
    variances, axes = eigh(_centered(kernel), subset_by_index=leading, check_finite=False)
    return (axes * variances.clip(min=0) ** 0.25)[:, ::-1]


def class_centers(scores: Array, groups: Array) -> Array:
    """Return each group's mean of all the groups' scores: (groups, groups)."""
    return groups @ scores.T / groups.sum(axis=1, keepdims=True).clip(min=1)


def distances_to(centers: Array, scores: Array) -> Array:
    """Return (groups, patients) squared distances, less a term that is the same for each group."""
    return np.square(centers).sum(axis=1, keepdims=True) - 2 * centers @ scores


def positions(centers: Array, scores: Array, inside: Array) -> Array:
    """Place patients between the nearest class outside a set of classes (0) and that set (1)."""
    distances = distances_to(centers, scores)
    lengths = np.square(centers[:, None] - centers).sum(axis=2).clip(min=1e-12)
    along = [
        ((distances[~inside] - distances[number]) / lengths[number, ~inside, None]).min(axis=0)
        for number in np.flatnonzero(inside)
    ]
    return 0.5 + 0.5 * np.max(along, axis=0)
