"""Finding patients' ids in the page, so that they can be kept out of it or off paper."""

import re
from collections.abc import Iterable, Iterator

import pandas as pd

_SHORTEST = 5  # "T1" or "2041" is as likely a stage or a count as a patient
_WORD_START = re.compile(r"(?<![^\W_])\S")


class PatientIds:
    """A cohort's ids.

    Sections put ids only into a column called ``patient``. This also catches those that arrive by
    another way: in a file's name, an error's example, or a clinical column of barcodes.
    """

    def __init__(self, ids: Iterable[str]) -> None:
        self._ids = {name for name in ids if len(name) >= _SHORTEST and not name.isdecimal()}
        self._lengths = sorted(set(map(len, self._ids)), reverse=True)
        self._openings = {name[:_SHORTEST] for name in self._ids}

    def are_in(self, frame: pd.DataFrame) -> bool:
        """Say whether a table names any patient."""
        if any(str(header).lower() == "patient" for header in frame.columns):
            return True
        columns = (values for _, values in frame.items() if values.dtype.kind == "O")
        texts = [*frame.columns, *(text for values in columns for text in values.unique())]
        return any(self._spans("\n".join(map(str, texts))))

    def redact(self, text: str) -> str:
        """Replace each id in a text."""
        for start, end in reversed(list(self._spans(text))):
            text = f"{text[:start]}[a patient]{text[end:]}"
        return text

    def _spans(self, text: str) -> Iterator[tuple[int, int]]:
        end = 0
        for word in _WORD_START.finditer(text):
            if (start := word.start()) >= end and text[start : start + _SHORTEST] in self._openings:
                for stop in (start + length for length in self._lengths):
                    if text[start:stop] in self._ids and not text[stop : stop + 1].isalnum():
                        yield start, (end := stop)
                        break
