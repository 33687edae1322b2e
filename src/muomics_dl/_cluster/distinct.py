"""Choosing, among overlapping candidates, distinct groups that are disjoint or nested.

Each choice splits one *part* of the cohort in two, so that a gap runs between any two parts.
Part 0 is what no group has claimed.
"""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from .._utils.arrays import Array
from .candidates import candidates, pairwise_parted
from .discriminant import Discriminant, principal_points
from .separation import DISTINCT, LEAST_GROUP, WIDE, separation

NESTED = 0.3  # the separation needed within a group, where there are more chances to pass

_MOST_AXES = 30
_MOST_PARTS = 40
_N_CHOICES = 4
_MOST_ATTEMPTS = 3
_MOST_OF_PARENT = 0.75
_CLEARER = 2
_STRAYS = 0.1  # the share of a group that may lie across an earlier border
_SIZE_BONUS = 0.2  # a group's dense core scores above the whole group, which we want
_RELATED = 0.1  # the cosine from which two groups lie on the same side of the cohort

_Cache = tuple[dict[bytes, Discriminant], dict[tuple[bytes, bytes], float]]


class Group(NamedTuple):
    """Some patients, as a boolean mask, and their separation."""

    members: Array
    separation: float


@dataclass
class DistinctGroups:
    """The groups that were chosen.

    Attributes
    ----------
    parts
        Each patient's part.
    separations
        For each part, the least separation among the borders around it.
    splits
        What was split off at each step, best first.
    parents
        Groups that hold several related parts.
    near_miss
        The best group that just failed, if any.
    """

    parts: Array
    separations: list[float] = field(default_factory=lambda: [np.inf])
    splits: list[Group] = field(default_factory=list)
    parents: list[Group] = field(default_factory=list)
    near_miss: Group | None = None


def find_distinct(discriminant: Discriminant) -> DistinctGroups:
    """Find the groups that stand apart among the discriminant's patients."""
    if len(discriminant) < 2 * LEAST_GROUP:
        return DistinctGroups(np.zeros(len(discriminant), int))
    n_axes = min(_MOST_AXES, max(4, len(discriminant) // 3))
    points = principal_points(discriminant.kernel, n_axes)
    found = _chosen(discriminant, *candidates(discriminant, points))
    if finer := pairwise_parted(discriminant, points, max(3, len(found.splits) + 2), NESTED):
        parts, separations = finer[0], finer[1].tolist()
        splits = [Group(parts == part, separations[part]) for part in range(1, len(separations))]
        return DistinctGroups(parts, separations, splits)
    return _settled(found, discriminant)


def _chosen(discriminant: Discriminant, groups: Array, separations: Array) -> DistinctGroups:
    """Accept candidates from the best down."""
    merit = separations + _SIZE_BONUS * np.log(groups.sum(axis=1))
    order = np.lexsort([-merit, separations < DISTINCT])
    ranked = [Group(groups[place], float(separations[place])) for place in order]
    # Groups that cut across each other, as batches and subtypes do, cannot all be reported. So
    # the best group that a choice leaves out gets to go first, and the most evidence wins.
    cache: _Cache = ({}, {})
    choices: list[DistinctGroups] = []
    rivals = ranked
    while len(choices) < _N_CHOICES and (not choices or rivals):
        chooser = _Chooser(discriminant, cache)
        for candidate in (*rivals[:1], *ranked):
            chooser.consider(candidate)
        choices.append(chooser.found)
        rivals = [x for x in rivals if x.separation >= DISTINCT and chooser.cuts_across(x)]
    return max(choices, key=_total_evidence)


def _total_evidence(found: DistinctGroups) -> float:
    return sum(split.separation**2 * split.members.sum() ** 0.5 for split in found.splits)


def _settled(found: DistinctGroups, discriminant: Discriminant) -> DistinctGroups:
    """Move each patient to the nearest part: a split could not yet see the later ones."""
    parts = discriminant.nearest(found.parts)
    for number in np.flatnonzero(
        np.bincount(found.parts[parts == found.parts], minlength=len(found.separations))
        < LEAST_GROUP
    ):
        parts[found.parts == number] = number

    def moved(groups: list[Group]) -> list[Group]:
        return [Group(np.isin(parts, found.parts[x.members]), x.separation) for x in groups]

    return replace(found, parts=parts, splits=moved(found.splits), parents=moved(found.parents))


class _Chooser:
    def __init__(self, discriminant: Discriminant, cache: _Cache) -> None:
        self.found = DistinctGroups(np.zeros(len(discriminant), int))
        self.discriminant, self._cache = discriminant, cache
        self._attempts: Counter[bytes] = Counter()

    def consider(self, candidate: Group) -> None:
        """Accept a candidate that holds whole parts, and a piece of at most one more."""
        parts, (is_whole, pieces) = self.found.parts, self._overlap(candidate)
        if pieces.sum() > 1 or is_whole[0] or len(pieces) == _MOST_PARTS:
            return
        held, piece = is_whole[parts], candidate.members & pieces[parts]
        if piece.sum() < LEAST_GROUP:
            if is_whole.sum() > 1 and candidate.separation >= DISTINCT:
                first = parts == is_whole.argmax()
                if self._are_related(first, held & ~first):
                    self._add_parent(Group(held, candidate.separation))
            return
        # Hundreds of candidates differ by a patient or two, and would fail for one reason.
        is_distinct = candidate.separation >= DISTINCT
        attempt = np.append([is_whole, pieces], [is_distinct, np.log(piece.sum()) // 0.2]).tobytes()
        self._attempts[attempt] += 1
        if self._attempts[attempt] > _MOST_ATTEMPTS:
            return
        if is_distinct:
            self._split(Group(piece, candidate.separation), held)
        elif self.found.near_miss is None and pieces[0] and not held.any():
            others = (parts == 0) & ~piece
            if not self.found.splits or self._separation(piece, others) > 0:
                self.found.near_miss = Group(piece, candidate.separation)

    def cuts_across(self, candidate: Group) -> bool:
        """Say whether a candidate takes pieces of several parts."""
        return bool(self._overlap(candidate)[1].sum() > 1)

    def _overlap(self, candidate: Group) -> tuple[Array, Array]:
        """Mark the parts that a candidate holds whole, and those of which it holds a piece."""
        sizes = np.bincount(self.found.parts)
        shared = np.bincount(self.found.parts[candidate.members], minlength=len(sizes))
        is_whole = (sizes - shared < np.maximum(LEAST_GROUP, _STRAYS * sizes)) & (
            2 * shared > sizes
        )
        return is_whole, ~is_whole & (shared > _STRAYS * np.minimum(sizes, shared.sum()))

    def _split(self, piece: Group, held: Array) -> None:
        """Split off a piece, unless its gap is only that of a group around it or inside it."""
        found, members, border = self.found, piece.members, piece.separation
        number = int(found.parts[members][0])
        remainder = (found.parts == number) & ~members
        if held.any():
            if not (self._are_related(members, held) and self._fits(members | held)):
                return
            border = min(border, inner := self._separation(members, held))
            if inner < NESTED:
                return
        # Any union of distinct groups is distinct too, so a parent takes more: that its two
        # pieces are alike, or that the gap around them is far clearer than the one between.
        is_enclosed = _CLEARER * border <= found.separations[number] < np.inf
        is_nested = number and (is_enclosed or self._are_related(members, remainder))
        if is_nested:
            border = min(border, inner := self._separation(members, remainder))
            if inner < NESTED:
                return
        elif members.sum() > remainder.sum() and not self._is_group(remainder, members):
            return
        if held.any():
            self._add_parent(Group(members | held, piece.separation))
        if is_nested or (is_enclosed and (members | remainder).mean() <= _MOST_OF_PARENT):
            self._add_parent(Group(members | remainder, found.separations[number]))
        found.parts[members] = len(found.separations)
        found.separations[number] = min(found.separations[number], border)
        found.separations.append(border)
        found.splits.append(Group(members, border))

    def _separation(self, first: Array, second: Array) -> float:
        """Measure the gap between two sets of patients, with everyone else left out."""
        both, (fits, measured) = first | second, self._cache
        if (key := both.tobytes()) not in fits:
            fits[key] = self.discriminant.restrict(both)
        if (pair := (key, first.tobytes())) not in measured:
            within, group = fits[key], first[None, both]
            measured[pair] = separation(within.scores(group), group, within.present, 0)[0]
        return float(measured[pair])

    def _is_group(self, remainder: Array, piece: Array) -> bool:
        """Say whether what a piece leaves is more than the undecided between other groups."""
        whole, group = self.discriminant, remainder[None]
        alone = separation(whole.scores(group), group, whole.present)[0]
        return bool(alone > 0 or self._separation(piece, remainder) >= WIDE)

    def _are_related(self, first: Array, second: Array) -> bool:
        pair = np.array([first, second], np.float32)
        products = pair @ self.discriminant.kernel @ pair.T
        return bool(products[0, 1] > _RELATED * np.sqrt(abs(products[0, 0] * products[1, 1])))

    def _fits(self, members: Array) -> bool:
        """Say whether a group is apart from, inside or around each parent, and equal to none."""
        for parent, _ in self.found.parents:
            shared, sizes = (members & parent).sum(), (members.sum(), parent.sum())
            if shared and (shared < min(sizes) or sizes[0] == sizes[1]):
                return False
        return True

    def _add_parent(self, parent: Group) -> None:
        """Report a parent, unless it says little more than one around it."""
        members, size = parent.members, parent.members.sum()
        around = [x.members.sum() for x in self.found.parents if x.members[members].all()]
        if self._fits(members) and size <= _MOST_OF_PARENT * min(around, default=np.inf):
            self.found.parents.append(parent)
