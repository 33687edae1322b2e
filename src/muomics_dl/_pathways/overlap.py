"""Folding together gene sets that owe their result to the same genes."""

from itertools import chain, zip_longest

import pandas as pd

# The second keeps a very broad set from swallowing all the specific ones within it.
_OF_THE_SMALLER, _OF_THE_LARGER = 0.5, 0.25


def leading_sets(found: pd.DataFrame, genes: str, n_sets: int) -> pd.DataFrame:
    """Keep up to `n_sets` rows for each group and direction, none of which repeats another.

    `found` has the best rows first, and the genes behind each in the column `genes`. The lists
    choose in turn, so that each gets its best. ``n_similar`` counts the sets that a row stands for.
    """
    found = found.reset_index(drop=True)
    behind = [set(names.split(", ")) for names in found[genes]]
    names = found["gene_set"].tolist()
    lists = found.groupby(["group", "direction"], sort=False).ngroup()
    turns = zip_longest(*(rows.index for _, rows in lists.groupby(lists)))
    room = dict.fromkeys(lists, n_sets)
    kept: dict[int, set[str]] = {}

    rows_of = found.groupby("gene_set", observed=True).indices

    def overlap(row: int, other: int) -> bool:
        smaller, larger = sorted((len(behind[row]), len(behind[other])))
        needed = max(_OF_THE_SMALLER * smaller, _OF_THE_LARGER * larger)
        return len(behind[row] & behind[other]) >= needed

    def repeats(row: int, first: int) -> bool:
        # A set has other genes behind it in each group, and is drawn in all of them.
        return any(overlap(row, other) for other in rows_of[names[first]])

    for row in chain.from_iterable(turns):
        if row is None:
            continue
        first = next((other for other in kept if repeats(row, other)), None)
        if first is not None:
            kept[first].add(names[row])
        elif room[lists[row]]:
            room[lists[row]] -= 1
            kept[row] = {names[row]}
    rows = sorted(kept, key=lambda row: (lists[row], row))
    return found.loc[rows].assign(n_similar=[len(kept[row]) - 1 for row in rows])
