"""Which lines of a list of variants are mutations that change a protein."""

import pandas as pd

from ..._clinical.words import UNKNOWN
from ..._utils.errors import examples
from .._decisions import AmbiguityError, Source
from .._settings import toml_line
from .._tables.column_names import key, words, words_in

# The classes that count, from the most damaging. 5'Flank counts only in TERT, as its promoter.
COUNTED = words(
    "Nonsense_Mutation Frame_Shift_Del Frame_Shift_Ins Splice_Site Translation_Start_Site "
    "Nonstop_Mutation In_Frame_Del In_Frame_Ins Missense_Mutation Splice_Region 5'Flank"
)
_PROMOTER = words("5flank upstreamgenevariant upstream promoter")
_CLASSES = {
    **dict.fromkeys(map(key, COUNTED), True),
    **dict.fromkeys(_PROMOTER, False),
    **dict.fromkeys(
        words(
            "rna lincrna 3flank targetedregion denovostartinframe denovostartoutofframe fusion "
            "unknown stopretainedvariant startretainedvariant exonvariant na"
        ),
        False,
    ),
    "": False,
}
# Other pipelines, such as VEP and ANNOVAR, build their classes from these words.
_ALTERING = frozenset(
    words(
        "missense nonsense nonstop nonsynonymous frameshift nonframeshift inframe frame truncating "
        "stopgain stoploss startloss gained lost splice splicing skipping indel delins insertion "
        "deletion ins del duplication dup itd ptd altering codon through readthrough"
    )
)
_SILENT = frozenset(
    words(
        "silent synonymous intron intronic igr intergenic utr utr3 utr5 3utr 5utr flank upstream "
        "downstream noncoding non ncrna mirna regulatory"
    )
)
_STATUSES = {
    **dict.fromkeys(
        words("somatic germline likelysomatic valid validated untested inconclusive"), True
    ),
    **dict.fromkeys(words("wildtype none uncalled loh reference redacted invalid"), False),
    "posttranscriptionalmodification": False,
}


def _class_counts(name: str) -> bool | None:
    if key(name) in _CLASSES:
        return _CLASSES[key(name)]
    # Of several consequences, the first is the worst.
    first = name.replace("&", ",").replace(";", ",").partition(",")[0]
    said = set(words_in(first.lower().replace("non-syn", "nonsyn").replace("non_syn", "nonsyn")))
    altering, silent = bool(said & _ALTERING), bool(said & _SILENT)
    return _CLASSES.get(key(first), None if altering == silent else altering)


def _status_counts(name: str) -> bool | None:
    return _STATUSES.get(key(name), True if name.lower() in UNKNOWN else None)


def is_counted(calls: pd.DataFrame, source: Source) -> pd.Series:
    """Judge each line by its ``class``, and by its ``status`` and ``validation`` if it has them."""
    stated = source.reading.settings.mutations
    judges = {
        "class": _class_counts,
        "status": _status_counts,
        "validation": lambda name: key(name) not in ("wildtype", "redacted", "invalid"),
    }
    counted = pd.Series(True, calls.index)
    for column in calls.columns.intersection(list(judges)):
        cells = calls[column]
        verdicts = {name: stated.get(name, judges[column](name)) for name in cells.unique()}
        if unknown := sorted(name for name, verdict in verdicts.items() if verdict is None):
            title = "Variant_Classification" if column == "class" else "Mutation_Status"
            raise AmbiguityError(
                f"{source}: cannot tell whether the {title} {examples(unknown, 20)} is silent or "
                "counts as a mutation.",
                *(toml_line("mutations", unknown[0], value=value) for value in (True, False)),
            )
        fits = cells.map(verdicts).astype(bool)
        if column == "class":
            promoters = [n for n in verdicts if key(n) in _PROMOTER and n not in stated]
            fits |= cells.isin(promoters) & (calls["gene"] == "TERT")
        for name, count in cells[~fits].value_counts().items():
            option = (
                ""
                if key(str(name)) in _PROMOTER
                else toml_line("mutations", str(name), value=False)
            )
            source.decide(f"left out {count} variants", f"their {column} is {name!r}", option)
        for name in sorted(set(cells[fits]) - set(COUNTED)) if column == "class" else ():
            option = "" if key(name) in _PROMOTER else toml_line("mutations", name, value=True)
            source.decide(f"the class {name!r} counts as a mutation", "its words", option)
        counted &= fits
    return counted
