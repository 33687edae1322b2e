"""The names that survival columns go by. A pattern must match all of a name's words."""

import re
from functools import cache

from .column_names import words_in

_UNITS = {
    "days": "days?|(?<=_)d",
    "weeks": "weeks?|wks?",
    "months": "months?|mths?|(?<=_)mos?|(?<=_)m",
    "years": "years?|yrs?|(?<=_)y",
}
_UNIT = f"(?:{'|'.join(_UNITS.values())})"
_SUFFIX = rf"(?:_?(?:time|duration))?(?:_?in)?(?:_?{_UNIT})?(?:_time)?"
_PREFIX = rf"(?:(?:{_UNIT}|time|t)_(?:of_)?)?"
_SURVIVAL = "(?:_?surv(?:ival)?)?"
_ENDPOINTS = {
    "os": "os|overall_?surv(?:ival)?(?:_os)?",
    "dss": f"dss|css|(?:disease|cancer)_?specific{_SURVIVAL}",
    "pfs": f"pfs|progression_?free{_SURVIVAL}",
    "pfi": "pfi|progression_?free_?interval",
    "dfs": f"dfs|disease_?free{_SURVIVAL}",
    "dfi": "dfi|disease_?free_?interval",
    "rfs": f"rfs|(?:relapse|recurrence)_?free{_SURVIVAL}",
    "efs": f"efs|event_?free{_SURVIVAL}",
    "dmfs": f"dmfs|distant_?metastasis_?free{_SURVIVAL}",
}
_CENSORING = "cnsr|(?:is_)?censored|censor(?:ing)?(?:_status)?|cens"
_EVENT = f"event|status|stat|ind|indicator|{_CENSORING}"
_FOLLOW_UP = "(?:follow_?up|fu)"
_LAST_SEEN = f"(?:last_?)?{_FOLLOW_UP}|last_?(?:contact|known_?alive|seen|visit|news)"

BARE = {name: f"(?:{pattern})" for name, pattern in _ENDPOINTS.items()}  # a time, or an event
TIMES = {name: f"{_PREFIX}{bare}{_SUFFIX}" for name, bare in BARE.items()}
EVENTS = {name: f"{bare}_?(?:{_EVENT})|(?:{_EVENT}|e)_{bare}" for name, bare in BARE.items()}

# Overall survival under names that do not say "overall", from the surest to the vaguest.
SURVIVAL_TIME = f"{_PREFIX}surv(?:ival)?{_SUFFIX}"
FOLLOW_UP_TIME = f"{_PREFIX}{_FOLLOW_UP}{_SUFFIX}"
VAGUE_TIME = f"(?:time(?:_?to_?event)?|aval){_SUFFIX}"
VITAL_STATUS = (
    "(?:donor_)?vital_?status(?:_at_date_of_last_contact)?|surv(?:ival)?_?(?:status|event)"
    "|(?:is_)?(?:dead|death|died|deceased|alive|living|survived)"
    "(?:_(?:event|status|ind|from_any_cause))?"
)
VAGUE_EVENT = f"event|status|fustat|{_CENSORING}"
_RELAPSE = "relapse|recurrence|progression|metastasis"
RELAPSE_TIME = (
    f"(?:{_UNIT}|time|date)_(?:to|of)_(?:{_RELAPSE}){_SUFFIX}"
    f"|(?:{_RELAPSE})_(?:time|date|{_UNIT}){_SUFFIX}|ttp|ttr"
)
RELAPSE_EVENT = f"(?:{_RELAPSE})(?:_(?:{_EVENT}))?"
MEANS_CENSORED = r"(?:.*_)?(?:cnsr|censored|alive|living|survived)(?:_.*)?|.*cnsr"  # 1 is no event
MAY_MEAN_CENSORED = r".*(?:censor(?:ing)?|cens)(?:_.*)?"  # 1 is used both ways

# ICGC's dictionary gives its two in days.
TIME_TO_DEATH = f"(?:{_UNIT}|time)_?to_?death{_SUFFIX}|death_?{_UNIT}(?:_?to)?|donor_survival_time"
TIME_LAST_SEEN = (
    f"(?:{_UNIT}|time)_?(?:to_?)?(?:{_LAST_SEEN}){_SUFFIX}|(?:{_LAST_SEEN})_?{_UNIT}(?:_?to)?"
    "|donor_survival_time|donor_interval_of_last_followup"
)


def _dated(what: str) -> str:
    return f"date_?(?:of_?)?(?:{what})|(?:{what})_?(?:date|dt)"


START_DATE = _dated(
    "(?:initial_)?(?:pathologic_)?diagnosis|dx|surgery|resection|randomi[sz]ation|enroll?ment|start"
)
DEATH_DATE = _dated("death")
LAST_SEEN_DATE = _dated(_LAST_SEEN)

_OUTCOME = re.compile(
    f"(?!(?:{'|'.join(BARE.values())}|surv(?:ival)?|{_FOLLOW_UP})$)"  # EFS is also a gene
    f"(?:{'|'.join([*TIMES.values(), *EVENTS.values(), SURVIVAL_TIME, FOLLOW_UP_TIME])}"
    f"|{TIME_TO_DEATH}|{TIME_LAST_SEEN}|{DEATH_DATE}|(?:donor_)?(?:vital|survival)_?status"
    f"|(?!tt[pr]$)(?:{RELAPSE_TIME})|time_to_event|death|died|deceased)"  # TTR is a gene
)
_LEGEND = re.compile(r"\s*[(\[][^)\]]*\d[^)\]]*[)\]]")  # as in "status (1 = dead)"


@cache
def _joined(name: str) -> str:
    return "_".join(words_in(_LEGEND.sub("", name)))


def is_named(name: str, pattern: str) -> bool:
    """Say whether a column's name is one of those that a pattern lists."""
    return re.fullmatch(pattern, _joined(name)) is not None


def is_outcome_name(name: str) -> bool:
    """Say whether a name can only be that of an outcome."""
    return _OUTCOME.fullmatch("_".join(words_in(name))) is not None


def unit_in(name: str) -> str | None:
    """Return the unit of time that a column's name states."""
    if _joined(name) in ("donor_survival_time", "donor_interval_of_last_followup"):
        return "days"
    found = [unit for unit, word in _UNITS.items() if is_named(name, f"(?:{word}).*|.*(?:{word})")]
    found += [unit for unit, word in _UNITS.items() if is_named(name, f".*_(?:{word})_.*")]
    return found[0] if found else None
