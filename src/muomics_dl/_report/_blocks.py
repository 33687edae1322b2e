"""What a report is made of. The template has a macro for each kind of block."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, TypeAlias

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

SIGNIFICANT = 0.05
SURE = 0.8  # the confidence from which a patient's label counts as sure
INDENT = "\t"  # starts a table's row that belongs under the one before

Tone: TypeAlias = Literal["yes", "caution", "no", "unknown"]


@dataclass(frozen=True)
class Finding:
    """A question, its answer in a few words, and the evidence."""

    question: str
    answer: str
    evidence: str
    tone: Tone


@dataclass(frozen=True)
class Answer:
    """What the page and the console lead with: a finding for each question of a reviewer's."""

    headline: str
    meaning: str
    findings: list[Finding]
    details: Sequence[str] = ()  # short lines under the meaning, such as one for each group


@dataclass(frozen=True)
class Heading:
    """The title of part of a section."""

    text: str


@dataclass(frozen=True)
class Text:
    """A paragraph."""

    text: str


@dataclass(frozen=True)
class Note:
    """A caveat."""

    text: str


@dataclass(frozen=True)
class References:
    """The papers that the methods cite."""

    entries: list[str]


@dataclass(frozen=True)
class Table:
    """A short table, whose column names are its headers."""

    caption: str
    frame: pd.DataFrame


@dataclass(frozen=True)
class Lookup:
    """A long table with a search box. The page holds it packed, and lays out only what is found."""

    caption: str
    prompt: str
    text: pd.DataFrame  # the first column is the row's name
    n_searched: int  # how many of those columns the search reads
    n_listed: int  # rows on show before any search
    effects: Mapping[str, pd.DataFrame] = field(default_factory=dict)  # by group: effect, fdr


@dataclass(frozen=True)
class Plot:
    """A figure that is yet to be drawn; `name` is the stem of its file."""

    name: str
    caption: str
    draw: "Callable[[], Axes | Figure]"


@dataclass(frozen=True)
class Download:
    """A whole table; `name` is the stem of its file."""

    name: str
    description: str
    frame: pd.DataFrame


Block: TypeAlias = Heading | Text | Note | References | Table | Lookup | Plot | Download
