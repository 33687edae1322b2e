"""Arguments that several functions take in the same form."""

from collections.abc import Iterable
from typing import TypeAlias

Names: TypeAlias = str | Iterable[str]


def as_list(names: Names | None) -> list[str]:
    """Read one name, several or None as a list without repeats, in the order given."""
    return [names] if isinstance(names, str) else [] if names is None else [*dict.fromkeys(names)]
