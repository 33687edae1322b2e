"""Errors that callers may want to tell apart. Other bad input is a plain ``ValueError``."""

from collections.abc import Collection
from numbers import Integral


class MissingStepError(ValueError):
    """An earlier step has not been run; the message names the call to make."""


class StaleResultError(ValueError):
    """What a stored result was computed from has changed since."""


class NothingToCompareError(ValueError):
    """All patients are in one group."""


class ConfounderWarning(UserWarning):
    """The subtypes follow a technical factor closely."""


def examples(items: Collection[object], limit: int = 5) -> str:
    """Quote the first few items for a message."""
    shown = ", ".join(repr(str(item)) for item in list(items)[:limit])
    return f"{shown} and {len(items) - limit} more" if len(items) > limit else shown


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    """Refuse an argument that is not one of the choices."""
    if value not in list(choices):
        raise ValueError(f"{name}={value!r} is not known; choose from {examples(choices, 20)}.")


def check_count(name: str, value: object, minimum: int = 1) -> None:
    """Refuse an argument that is not a whole number of at least `minimum`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"{name}={value!r} must be a whole number of at least {minimum}.")
