"""Columns of numbers that lie among the patients and are none, such as a score or a length."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from itertools import takewhile

from ..._utils.errors import examples
from .._decisions import STATED, AmbiguityError
from .column_names import ANNOTATIONS, STATISTICS, SUMMARIES, key, words_in
from .measurements import Measurements, as_cells
from .sample_ids import barcode, loose

_POOL = re.compile(
    r"(pool|qc|blank|ref|reference|std|standard|bridge|pc|umap|factor)[\W_]?\d", re.I
)


def set_aside_non_patients(table: Measurements, described: set[str], listed: set[str]) -> None:
    """Make such rows annotations of the features.

    `described` has the `loose` ids of the clinical tables, and `listed` those of all other tables.
    """
    source, names = table.source, table.ids(0)
    stated = source.stated
    excluded = _matching(names, stated.not_patients)
    if absent := [n for n in stated.not_patients if not _matching([*names, *table.columns], [n])]:
        raise ValueError(f"{source} has no {examples(sorted(absent))}, which not_patients names.")
    sure = {n for n in names if table.names_only_samples or barcode(n) or loose(n) in described}
    sure |= _matching(names, stated.patients)
    others = {name for name in set(names) - sure if _names_a_statistic(name)}
    if sum(n.isalpha() and n.isupper() for n in set(names) - others) > 1:
        others = {n for n in others if not (len(n) == 2 and n.isupper())}  # MW among initials
    known = [n for n in names if n not in others and (barcode(n) or loose(n) in listed)]
    doubted = set(names) - sure - set(known)
    others |= excluded
    if len(others) == len(set(names)):
        others = {name for name in others if name in excluded or _is_reserved(name)}
    if odd := _unlike_the_patients([n for n in names if n not in others], known, doubted):
        raise AmbiguityError(
            f"{source} has {examples(odd)} among its patients. No other table lists them, and "
            "they do not look like the other ids.",
            source.line("not_patients", [*stated.not_patients, *_briefly(odd)]),
            source.line("patients", [*stated.patients, *_briefly(odd)]),
        )
    for i, name in enumerate(names):
        if name in others and name.lower() not in SUMMARIES:
            table.columns[name] = as_cells(table.values[i])
    if others:
        named = [*stated.not_patients, *sorted(others - excluded)]
        source.decide(
            f"not taken for patients: {examples(named, 20)}",
            STATED if others <= excluded else "their names are those of statistics",
            source.line("not_patients", named),
        )
    table.keep_rows([name not in others for name in names])


def _matching(names: Iterable[str], patterns: Sequence[str]) -> set[str]:
    """Pick the names that are listed. A ``*`` stands for any text."""
    return {n for n in names for p in patterns if n == p or ("*" in p and fnmatchcase(n, p))}


def _shared_start(names: list[str]) -> str:
    alike = takewhile(lambda signs: len(set(signs)) == 1, zip(*names, strict=False))
    return "".join(signs[0] for signs in alike)


def _briefly(names: list[str]) -> list[str]:
    """Write many names as one pattern, if they start or end alike."""
    start, end = _shared_start(names), _shared_start([name[::-1] for name in names])[::-1]
    return [f"{start}*{end}"] if len(names) > 5 and len(start + end) > 3 else names


def _is_reserved(name: str) -> bool:
    return name.lower() in SUMMARIES or key(name) in ANNOTATIONS


def _names_a_statistic(name: str) -> bool:
    # A number marks a sample: MW-01 and GC_12 are patients.
    has_word = key(name) in STATISTICS or not STATISTICS.isdisjoint(words_in(name))
    return _is_reserved(name) or (has_word and not re.search(r"\d", name))


def _shape(name: str) -> str:
    """Reduce an id to its pattern: ``PT-12`` and ``AB.7`` are both ``aa.9``."""
    if barcode(name):
        return "barcode"
    return re.sub(r"[^\W\d_]", "a", re.sub(r"\d+", "9", loose(name)))


def _unlike_the_patients(names: list[str], known: list[str], doubted: set[str]) -> list[str]:
    """List the doubted names that break a pattern which the patients' ids follow."""
    doubted = doubted.intersection(names)
    if not doubted:
        return []
    stems = set(map(loose, names))
    # A second column for each sample, such as P1_error beside P1.
    if (
        len(seconds := [n for n in names if n in doubted and _extends(n, stems)])
        == len(names) / 2
        > 1
    ):
        return seconds
    if len(known) >= 2:
        shapes = Counter(map(_shape, known))
        # The share of patterns seen only once is the chance that the next id has a new one.
        irregular = sum(n for s, n in shapes.items() if n == 1 or not re.search("9|barcode", s))
        if irregular <= 0.02 * len(known):
            stems = {loose(name) for name in known}
            peers = Counter(_shape(name) for name in doubted if not _extends(name, stems))
            return [
                name
                for name in names
                if name in doubted
                and not {_shape(name), re.sub(r"(?<=9)a$", "", _shape(name))} & shapes.keys()
                # Several of one pattern are another centre's patients.
                and not (peers[_shape(name)] > 1 and "9" in _shape(name) and not _POOL.match(name))
            ]
    bare = [name for name in names if not re.search(r"\d", name)]
    numbered = Counter(_shape(name) for name in names if name not in bare)
    is_regular = numbered.total() >= max(3, len(bare)) and 3 * len(numbered) <= numbered.total()
    return [name for name in bare if name in doubted] if is_regular and doubted >= {*bare} else []


def _extends(name: str, stems: set[str]) -> bool:
    """Say whether a name is a patient's id with something before or after it."""
    name = loose(name)
    marks = [i for i, sign in enumerate(name) if sign in "._"]
    return any(name[:i] in stems or name[i + 1 :] in stems for i in marks)
