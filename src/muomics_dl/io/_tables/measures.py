"""Tables with several columns a sample, such as a signal and its p-value."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ..._utils.errors import check_choice, examples
from .._decisions import STATED, AmbiguityError, Source
from .column_names import ANNOTATIONS, MEASURES, key

_QUANTITIES = (
    "(?:raw |read |expected |norm |normalized )?counts?|reads|tpm|fpkm|rpkm|cpm|rpm|(?:avg )?signal"
    "|(?:avg )?beta(?: value)?|intensity|abundance|ratio|log ratio|expression|expr|value"
)
_QUALITIES = (
    "(?:detection )?(?:p|q) val(?:ue)?|detection|pvals|fdr|(?:abs )?call|flag|sd|se|stdev|stderr|cv"
    "|bead stderr|(?:avg )?nbeads|peptides|psms?|score|coverage"
)
_MEASURE = f"{_QUALITIES}|{_QUANTITIES}".replace(" ", r"[\W_]?")
_SUFFIXED = re.compile(rf"(?P<sample>.+?)[\W_]+(?P<measure>{_MEASURE})\)?", re.I)
_PREFIXED = re.compile(rf"(?P<measure>{_MEASURE})[\W_]+(?P<sample>.+)", re.I)
_QUALITY = re.compile(_QUALITIES.replace(" ", r"[\W_]?"), re.I)
_UNNAMED = "(the sample's name alone)"


class Measure(NamedTuple):
    """The columns that are read, under the names of their samples or annotations."""

    names: dict[int, str]
    kind: str | None = None


def choose_measure(source: Source, names: list[str], above: list[list[str]]) -> Measure:
    """Keep one column a sample. A second header, or a word in the names, tells them apart."""
    second = [key(cell) for cell in above[0]] if above else []
    repeats = Counter(names)
    is_repeated = second and min(repeats[name] for name in names[1:]) > 1 and len({*second[1:]}) > 1
    if is_repeated or MEASURES.keys() & second:
        return _by_second_header(source, names, above[0])
    return _by_names(source, names)


def _by_second_header(source: Source, names: list[str], second: list[str]) -> Measure:
    keys = [key(cell) for cell in second]
    offered = list(dict.fromkeys(second[1:]))
    known = [second[keys.index(measure)] for measure in MEASURES if measure in keys]
    measure = key(settle_measure(source, offered, known[:1], "the second header"))
    samples = {name for name, cell in zip(names, keys, strict=False) if cell == measure}
    kept = {}
    for j, name in enumerate(names):
        if name not in samples or keys[j] == measure:
            kept[j] = name
        elif keys[j] in ANNOTATIONS and keys.index(keys[j]) == j:
            kept[j] = second[j]
    return Measure(kept, MEASURES.get(measure))


def _by_names(source: Source, names: list[str]) -> Measure:
    kept = dict(enumerate(names))
    ends = [*names[:100], *names[-100:]]
    if not any(_SUFFIXED.fullmatch(n) or _PREFIXED.fullmatch(n) or _QUALITY.match(n) for n in ends):
        return Measure(kept)
    # Illumina repeats "Detection Pval" after each sample, and R and pandas number the repeats.
    bare = {j: re.sub(r"\.\d+$", "", name) for j, name in kept.items()}
    repeats = Counter(bare.values())
    flags = [
        j
        for j, name in bare.items()
        if repeats[name] > 1 and name in names and _QUALITY.fullmatch(name)
    ]
    if flags:
        source.decide(f"left out {len(flags)} columns {bare[flags[0]]!r}", "they are no samples")
        return Measure({j: name for j, name in kept.items() if j not in flags})

    groups: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for j, name in enumerate(names[1:], 1):
        found = _SUFFIXED.fullmatch(name) or _PREFIXED.fullmatch(name)
        groups[found["measure"] if found else _UNNAMED][found["sample"] if found else name] = j
    times_seen = Counter(sample for group in groups.values() for sample in group)
    samples = {sample for sample, count in times_seen.items() if count > 1}
    offered = [measure for measure, group in groups.items() if samples & group.keys()]
    if len(samples) < 2 or 2 * sum(times_seen[sample] for sample in samples) < len(names) - 20:
        return Measure(kept)
    fitting = [measure for measure in offered if not _QUALITY.fullmatch(measure)]
    chosen = settle_measure(source, offered, fitting, f"the table has {examples(offered)}")
    for measure in offered:
        for sample, j in groups[measure].items():
            if measure == chosen:
                kept[j] = sample
            elif measure != _UNNAMED or sample in samples:
                del kept[j]
    return Measure(kept, MEASURES.get(key(chosen)))


def settle_measure(
    source: Source, offered: Sequence[str], fitting: Sequence[str], evidence: str, problem: str = ""
) -> str:
    """Take the measure that is stated, or the only one that fits, and otherwise refuse."""
    if (stated := source.stated.measure) is not None:
        check_choice(f"{source}: measure", stated, offered)
    elif len(fitting) != 1:
        problem = problem or f"has several columns for each sample ({examples(offered)})"
        cures = (source.line("measure", name) for name in fitting[:3] or ["..."])
        raise AmbiguityError(f"{source} {problem}.", *cures)
    chosen = stated or fitting[0]
    option = source.line("measure", chosen)
    source.decide(f"read each sample's {chosen!r}", STATED if stated else evidence, option)
    return chosen
