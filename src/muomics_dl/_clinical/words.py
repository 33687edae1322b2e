"""How clinical tables say "missing" and "died". All words are lower case."""

import re

from .._utils.units import DAYS_IN

# An endpoint is stored in obs as <name>_days and <name>_event.
ENDPOINTS = {
    "os": "overall survival",
    "dss": "disease-specific survival",
    "pfs": "progression-free survival",
    "pfi": "progression-free interval",
    "dfs": "disease-free survival",
    "dfi": "disease-free interval",
    "rfs": "relapse-free survival",
    "efs": "event-free survival",
    "dmfs": "distant metastasis-free survival",
}

# Missing in any column.
MISSING = frozenset(
    {"", "na", "n/a", "nan", "<na>", "nat", "null", "#n/a", "#nv", "--", "'--"}
    | {f"[{reason}]" for reason in ("not available", "not applicable", "not evaluated")}
    | {f"[{reason}]" for reason in ("unknown", "discrepancy", "completed", "pending")}
)
# Kept as typed by the readers, but no level to test.
NO_LEVEL = MISSING | {
    *(".", "?", "---", "n.a.", "unk", "unknown", "missing", "not reported"),
    *("not available", "not applicable", "not allowed to collect"),
}
# Missing among numbers and in the standard columns; elsewhere "-" and "none" may be a level.
UNKNOWN = NO_LEVEL | {"-", "none", "nd", "n.d."}

_YES_OR_NO = {
    **dict.fromkeys(("1", "true", "t", "yes", "y", "wahr"), 1.0),
    **dict.fromkeys(("0", "false", "f", "no", "n", "falsch"), 0.0),
}
_ANY_EVENT = {
    **dict.fromkeys(("event", "dead", "deceased", "died", "death", "expired", "dod"), 1.0),
    **dict.fromkeys(
        ("no event", "censored", "alive", "living", "surviving", "ned", "lost to follow up"), 0.0
    ),
}
_OF_DISEASE = ("dead of disease", "died of disease", "dead with tumor", "dead with disease")
_OF_OTHER_CAUSES = ("died of other causes", "dead of other causes", "dead tumor free", "doc")
_RELAPSE = {
    **dict.fromkeys(("recurred", "recurrence", "relapse", "relapsed", "progressed"), 1.0),
    **dict.fromkeys(("progression", "recurred progressed", "metastasis", *_OF_DISEASE), 1.0),
    **dict.fromkeys(("diseasefree", "disease free", "progressionfree", "progression free"), 0.0),
    **dict.fromkeys(("no recurrence", "not recurred", "no relapse", "no progression"), 0.0),
}
_EVENTS_OF = {
    "os": {"doc": 1.0, "awd": 0.0},
    "dss": {**dict.fromkeys(_OF_DISEASE, 1.0), **dict.fromkeys((*_OF_OTHER_CAUSES, "awd"), 0.0)},
}


def is_plain_yes_or_no(cell: str) -> bool:
    """Say whether a cell takes its meaning from its column's name, as 1 and TRUE do."""
    return _plain(cell) in _YES_OR_NO


def _plain(cell: str) -> str:
    return " ".join(re.findall(r"-?\d+|[^\W\d_]+", re.sub(r"(?<=\d)[.,]0*$", "", cell.lower())))


def event_code(cell: str, endpoint: str | None = None) -> float | None:
    """Read a status: 1 for an event, 0 if censored, NaN if unknown, None if it is no status."""
    if cell.lower() in UNKNOWN:
        return float("nan")
    # In cBioPortal's "1:DECEASED" the word decides, and the number only if the word is unknown.
    numbered = re.fullmatch(r"(\d) ?[:=(-] ?(\D+)", cell)
    text = _plain(numbered[2] if numbered else cell)
    if endpoint in ("os", None) and re.match(r"(dead|died|deceased|alive|living) (?!or )", text):
        text = text.partition(" ")[0]  # whatever the cause
    meanings = _YES_OR_NO | _ANY_EVENT | _EVENTS_OF.get(endpoint or "", _RELAPSE)
    if text in meanings or not numbered:
        return meanings.get(text)
    return _RELAPSE.get(text) if endpoint == "os" else _YES_OR_NO.get(numbered[1])


def is_dead_or_alive(cell: str) -> bool:
    """Say whether a cell can only be a vital status."""
    return _plain(cell).lstrip("012 ") in ("dead", "deceased", "died", "alive", "living")


def time_unit(time: str) -> str | None:
    """Return the unit that the name of a column of times gives, such as ``"days"``."""
    return next((unit for unit in DAYS_IN if unit.removesuffix("s") in time.lower()), None)


def endpoint_name(time: str) -> str:
    """Name the endpoint of a column of times as a paper would: ``os_days`` is overall survival."""
    units = "|".join(f"{unit}?" for unit in DAYS_IN)
    words = re.findall(r"[^\W_]+", time)
    rest = " ".join(word for word in words if not re.fullmatch(f"{units}|time|to", word, re.I))
    if rest.lower() in ("", "survival", "follow up", "followup"):
        return "survival"
    return ENDPOINTS.get(rest.lower(), f"time to {rest}")
