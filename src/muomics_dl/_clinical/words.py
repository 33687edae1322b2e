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

_EVENTS = {
    **dict.fromkeys(("1", "true", "t", "yes", "y", "dead", "deceased", "died", "death"), 1.0),
    **dict.fromkeys(("0", "false", "f", "no", "n", "alive", "living", "censored"), 0.0),
    **{"event": 1.0, "wahr": 1.0, "falsch": 0.0, "lost to follow-up": 0.0},
}


def event_code(cell: str) -> float | None:
    """Read a vital status: 1 for a death, 0 if censored, NaN if unknown, None if it is none."""
    word = cell.lower()
    if word in UNKNOWN:
        return float("nan")
    # Such as 1.0, cBioPortal's 1:DECEASED, and "dead of disease".
    return _EVENTS.get(
        re.sub(r"^([01])(?:[.,]0*|:.*)$|^(dead|alive)\b.*", r"\1\2", word.rstrip("."))
    )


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
