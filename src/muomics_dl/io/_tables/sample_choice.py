"""Which samples of an assay are read, and which are one tissue and may be merged."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from ..._utils.errors import examples
from .._decisions import AmbiguityError, Source
from .._settings import toml_line
from .sample_ids import Sample, barcode
from .sample_types import SAMPLE_CODES, type_of


def row_names(source: Source, names: Sequence[str], found: Sequence[Sample]) -> list[str]:
    """Give each sample the name of its row in the result, or none if it is left out."""
    _check_repeats(source, names)
    if source.reading.settings.samples == "all":
        rows = [
            f"{sample.patient}-{sample.code or '01'}" if barcode(name) else name
            for name, sample in zip(names, found, strict=True)
        ]
    else:
        rows = _of_the_type_asked_for(source, names, found)
    members = defaultdict(list)
    for i, row in enumerate(rows):
        members[row].append(i)
    left_out, unclear = [], {}
    for row, group in members.items():
        if row and len(group) > 1:
            try:
                left_out += _not_to_merge(source, {i: (names[i], found[i]) for i in group})
            except AmbiguityError as error:
                unclear[row] = error
    # Most public studies have a few patients with two tumours, and nothing to tell them apart.
    if unclear and (not source.reading.has_specimens or 4 * len(unclear) > len(members)):
        raise next(iter(unclear.values()))
    if unclear:
        cure = toml_line("replicates", value="first")
        evidence = f"each has several samples of one type; {cure} keeps one of them"
        source.decide(f"left out {len(unclear)} patients", evidence, ids=list(unclear), warn=True)
        rows = ["" if row in unclear else row for row in rows]
    if left_out:
        replicates = source.reading.settings.replicates
        source.decide(
            f"left out {len(left_out)} further samples of patients who have one",
            "the first is kept" if replicates else "another vial or analyte, such as one in FFPE",
            toml_line("replicates", value=replicates) if replicates else "",
            ids=[names[i] for i in left_out],
        )
    for i in left_out:
        rows[i] = ""
    source.reading.samples_read.update(n for n, row in zip(names, rows, strict=True) if row)
    return rows


def _check_repeats(source: Source, names: Sequence[str]) -> None:
    counts = Counter(names)
    # Aliquots whose barcodes were cut short do repeat, but not three times each.
    most = 3 if barcode(names[0]) else 2
    if len(names) > 3 and most * len(counts) <= len(names):
        raise ValueError(
            f"{source} repeats most of its sample ids ({examples(counts)}). If they are names of "
            "groups, give each sample an id of its own. If the table has one value a line, name "
            "its columns sample, feature and value."
        )


def _of_the_type_asked_for(
    source: Source, names: Sequence[str], found: Sequence[Sample]
) -> list[str]:
    samples = source.reading.settings.samples
    ranks = {code: rank for rank, code in enumerate(SAMPLE_CODES[samples])}
    best: dict[str, int] = {}
    for sample in found:
        if sample.code in ranks:
            best[sample.patient] = min(ranks[sample.code], best.get(sample.patient, len(ranks)))
    rows = [s.patient if ranks.get(s.code, -1) == best.get(s.patient) else "" for s in found]
    dropped = defaultdict(list)
    for name, sample, row in zip(names, found, rows, strict=True):
        if not row:
            dropped[type_of(sample.code) if sample.code else "untyped"].append(name)
    option = toml_line("samples", value=samples)
    for sample_type, ids in dropped.items():
        source.decide(
            f"left out {len(ids)} {sample_type} samples", f"samples is {samples!r}", option, ids=ids
        )
    lost = {s.patient for s in found if s.code in SAMPLE_CODES["tumor"]} - best.keys()
    if lost and samples == "primary":
        source.decide(
            f"left out {len(lost)} patients",
            "their only tumour samples are not primary; samples='tumor' keeps them",
            option,
            ids=sorted(lost),
            warn=True,
        )
    return rows


def _not_to_merge(source: Source, group: dict[int, tuple[str, Sample]]) -> list[int]:
    """Pick those of one patient's samples that must stay out of the average."""
    replicates = source.reading.settings.replicates
    ordered = sorted(group, key=lambda i: (group[i][1].vial, group[i][0]))
    name, first = group[ordered[0]]
    if replicates is not None:
        return ordered[1:] if replicates == "first" else []
    for other_name, other in group.values():
        if other_name == name or barcode(name):
            continue
        differing = [column for column, _ in sorted(set(first.traits) ^ set(other.traits))]
        if differing or not first.code:
            why = f"differ in {differing[0]!r}" if differing else "have no sample type"
            raise AmbiguityError(
                f"{source}: {name!r} and {other_name!r} both belong to patient {first.patient!r} "
                f"and {why}, so they may not be one tissue. Pass samples='all' to keep them apart.",
                toml_line("replicates", value="first"),
                toml_line("replicates", value="merge"),
            )
    return [i for i in ordered if group[i][1].vial != first.vial]
