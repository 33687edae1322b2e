"""What tissue a sample is: from TCGA's codes, from words in a sample sheet, or from its id."""

import re
from collections.abc import Collection, Iterable, Mapping

from ..._clinical.words import UNKNOWN
from .._decisions import AmbiguityError
from .._settings import toml_line
from .column_names import words, words_in
from .sample_ids import Sample, barcode

# TCGA's sample type codes, in order of preference. A sample with no type is a primary tumour.
_PRIMARY = ("01", "03", "09", "")
SAMPLE_CODES = {
    "primary": _PRIMARY,
    "tumor": (*_PRIMARY, "05", "02", "04", "40", "06", "07"),
    "metastasis": ("06", "07"),
    "normal": ("11", "10", "12", "14"),
}
CODES = {"primary": "01", "recurrence": "02", "metastasis": "06", "normal": "11", "other": "99"}

_NOT_TUMOR = re.compile(
    r"\b(?:(?:para|peri|non|juxta) ?(?:tumor(?:al|ous)?|cancer(?:ous)?|carcinoma|malignant|"
    r"neoplastic)|(?:tumor|cancer) free)\b"
)
_MEANINGS = {
    word: meaning
    for meaning, text in {
        "normal": "normal normals n nt nat healthy control controls ctrl adjacent "
        "uninvolved germline",
        "metastasis": "metastasis metastases metastatic met mets",
        "recurrence": "recurrence recurrent recurred relapse relapsed progression progressed",
        "primary": "primary initial diagnosis tp",
        "tumor": "tumor tumors tumoral t cancer cancerous carcinoma adenocarcinoma malignant",
    }.items()
    for word in text.split()
}
_NEUTRAL = frozenset(
    words(
        "tissue tissues sample specimen solid derived matched paired to the of from in local "
        "locoregional regional distant additional biopsy resection ffpe frozen fresh human cell "
        "blood peripheral bone marrow buccal lymph node mucosa epithelium bladder brain breast "
        "cervix colon colorectal endometrium esophagus gastric kidney liver lung ovary ovarian "
        "core needle surgical aspirate excision punch plasma serum whole caecum cecum sigmoid "
        "pancreas pancreatic prostate rectum renal skin stomach thyroid"
    )
)
_IN_IDS = {
    **dict.fromkeys(words("n nat normal norm adj adjacent healthy control ctrl"), "11"),
    **dict.fromkeys(words("t tumor tumour cancer primary"), "01"),
    **dict.fromkeys(words("met metastasis"), "06"),
    **dict.fromkeys(words("relapse recurrence"), "02"),
}
_PLAINLY_NORMAL = words("normal healthy adjacent nat")
_ID_WORD = "|".join(sorted(_IN_IDS, key=len, reverse=True))
_SUFFIXED = re.compile(rf"(?P<stem>.+?)(?:[-._ ]|(?<=\d))(?P<word>{_ID_WORD})", re.I)
_PREFIXED = re.compile(rf"(?P<word>{_ID_WORD})(?:[-._ ]|(?=\d))(?P<stem>.+)", re.I)


def type_of(code: str) -> str:
    """Name a sample type code."""
    for name in ("primary", "metastasis", "normal"):
        if code in SAMPLE_CODES[name]:
            return name
    return "other tumor" if code in SAMPLE_CODES["tumor"] else "other"


def code_of(description: str, stated: Mapping[str, str]) -> str | None:
    """Turn words such as ``Solid Tissue Normal`` into a code; None unless every word is known."""
    if description in stated:
        return CODES[stated[description]]
    if description.lower() in UNKNOWN and description != "NAT":
        return ""
    if description in ("other", "other tumor"):  # as `type_of` writes them
        return CODES["other" if description == "other" else "recurrence"]
    text = _NOT_TUMOR.sub("normal", " ".join(words_in(description)).replace("tumour", "tumor"))
    if re.fullmatch("(additional )?(new|second) primary( tumor)?", text):
        return "05"
    found = [word for word in text.split() if word not in _NEUTRAL and not word.isdigit()]
    meanings = {_MEANINGS.get(word) for word in found}
    if "adjacent" in found and "normal" in text.split():  # to the tumour
        meanings -= {"tumor", "primary"}
    if meanings == {"normal"}:
        return "10" if "blood" in text.split() else "11"
    meanings = meanings - {"tumor"} or ({"primary"} if meanings else set())
    return CODES.get(meanings.pop() or "") if len(meanings) == 1 else None


def is_preparation(description: str) -> bool:
    """Say whether words tell only the organ or the preservation, and so no type of sample."""
    return _NEUTRAL.issuperset(words_in(description))


def combined(codes: Iterable[str]) -> str:
    """Join what several columns say of a sample. "Tumor" gives way to anything more exact."""
    return max(codes, default="")


def unknown_types(where: str, values: Collection[str], *other_cures: str) -> AmbiguityError:
    """Make the refusal of sample types that are not on the list."""
    return AmbiguityError(
        f"{where} says what tissue each sample is, and these words are not known: "
        f"{', '.join(map(repr, sorted(values)[:20]))}. Each may be {', '.join(CODES)}.",
        toml_line("sample_types", min(values), value="normal"),
        *other_cures,
    )


def types_in_ids(names: Collection[str], patients: Collection[str] = ()) -> dict[str, Sample]:
    """Read one table's ids such as ``P1.N`` beside ``P1``, or ``P1N`` beside ``P1T``.

    A lone letter could be anything, so it counts only if patients have both forms, or if most ids
    have it after the name of one of the `patients` of other tables.
    """
    found, names = {}, set(names)
    for pattern in (_PREFIXED, _SUFFIXED):
        parts = {n: m for n in names if (m := pattern.fullmatch(n)) and not barcode(n)}
        codes = {name: _IN_IDS[match["word"].lower()] for name, match in parts.items()}
        tumors = {parts[name]["stem"] for name in parts if codes[name] == "01"}
        others = {name: match for name, match in parts.items() if codes[name] != "01"}
        spelled = {codes[name] for name, match in parts.items() if len(match["word"]) > 2}
        is_convention = 2 * len(parts) >= len(names) and (
            any(match["stem"] in tumors for match in others.values())
            or {"01", "11"} <= spelled
            or (pattern is _SUFFIXED and any(m["stem"] in patients for m in parts.values()))
        )
        marked = {name: m for name, m in parts.items() if len(name) > len(m["stem"] + m["word"])}
        has_partner = any(
            marked[name]["stem"] in (names if pattern is _SUFFIXED else tumors)
            or (codes[name] == "11" and marked[name]["word"].lower() in _PLAINLY_NORMAL)
            for name in marked.keys() & others
        )
        # N1 and T1 are a normal and a tumour, but need not be of one patient.
        for name, match in (parts if is_convention else marked if has_partner else {}).items():
            found[name] = Sample(match["stem"] if pattern is _SUFFIXED else name, codes[name])
    return found
