"""Tumour stage, grade and TNM: sub-stages join their stage, and "cannot be assessed" is missing."""

import re
from dataclasses import dataclass

import pandas as pd

_ROMAN = {"I": 1, "II": 2, "III": 3, "IV": 4}
_STEP = r"(?P<step>IV|I{1,3}|[0-4]|X)"
_WORDS = ("low", "intermediate", "high")


@dataclass(frozen=True)
class _Scale:
    column: str  # column names that announce the scale
    prefix: str  # what announces it in a value, and may be left out if the column's name does
    suffix: str  # subdivisions
    levels: tuple[str, ...]  # the names of steps 0 to 4
    needs_name: bool = False  # "T1" and "M2" name time points and plates too


_SCALES = (
    _Scale(
        "stage",
        r"(?:FIGO |AJCC )?[CP]?STAGE[ _]*",
        r"(?: ?(?:[A-ES]\d?|IS|NOS))?",
        ("0", "I", "II", "III", "IV"),
    ),
    _Scale("grade", r"(?:WHO )?(?:GRADE[ _]*|WHO |G)", "", ("G0", "G1", "G2", "G3", "G4")),
    *(
        _Scale(
            rf"stage|tnm|(?<![a-z])[cp]?{letter.lower()}(?![a-z])",
            rf"Y?[CP]?{letter}",
            r"(?:[A-D]\d?|MIC?)?(?: ?\(.*\))?",
            tuple(f"{letter}{step}" for step in range(5)),
            needs_name=True,
        )
        for letter in "TNM"
    ),
)


def read_scale(categories: pd.Series) -> pd.Series | None:
    """Return categories as a stage, a grade or a TNM class, or None if they are none of these.

    A value that is not on the scale, such as "High Grade" among G1 to G3, stays a level of its
    own after the others. The levels are then no longer ordered.
    """
    name = str(categories.name).lower()
    values = list(categories.cat.categories)
    for scale in _SCALES:
        named = re.search(scale.column, name) is not None
        if scale.needs_name and not named:
            continue
        steps = _read_steps(values, scale, bare=named and not scale.needs_name)
        announced = named or any(scale.column in value.lower() for value in steps)
        on_scale = categories.isin(list(steps)).sum() / max(1, categories.count())
        if on_scale == 1 or (announced and on_scale > 0.5):
            others = [value for value in values if value not in steps]
            levels = [level for level in scale.levels if level in steps.values()]
            recoded = categories.astype(object).map({value: value for value in others} | steps)
            return recoded.astype(pd.CategoricalDtype(levels + others, ordered=not others))
    return _read_words(categories)


def _read_steps(values: list[str], scale: _Scale, *, bare: bool) -> dict[str, str | None]:
    """Map each value that is on the scale to its level, or to None if it was not assessed."""
    pattern = re.compile(f"(?:{scale.prefix}){'?' if bare else ''}{_STEP}{scale.suffix}")
    steps: dict[str, str | None] = {}
    for value in values:
        if match := pattern.fullmatch(value.upper()):
            step = match["step"]
            steps[value] = None if step == "X" else scale.levels[_ROMAN.get(step) or int(step)]
    return steps


def _read_words(categories: pd.Series) -> pd.Series | None:
    words = {v: v.lower().removesuffix("grade").strip(" -_") for v in categories.cat.categories}
    if not words or not set(words.values()) <= set(_WORDS):
        return None
    order = sorted(words, key=lambda value: _WORDS.index(words[value]))
    return categories.cat.reorder_categories(order, ordered=True)
