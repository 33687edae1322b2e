"""What the command prints."""

import logging
import re
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from .._utils.progress import log
from ._settings import PROGRAM

# The library's advice names its arguments, which are options here.
_ARGUMENT = re.compile(
    r"(?<![\w(])(k|mods|device|covariates|samples|patients_in|decimal|encoding|reference"
    r"|batch|keep|regress_out|feature_map|n_features|features|groupby)=(True\b|(?=\S)"
    r"(?![.,;](\s|$)|\))(?P<valued>)|)"
)
_CALLS = {
    r"(?:mu\.)?pp\.normalize\((?:mdata, )?((?:batch|regress_out)=[^()]*)\)": r"\1",
    r"mu\.io\.add_clinical\(mdata, table\)(, or name [^.]*)?": "--clinical",
    r"mu\.(tl\.confounders|get\.qc)\b(\([^()]*\))?": "the report",
    r" \(or settings=\)": "",
}
_ADVICE = re.compile(r"\bmu\.|\w=|--\w")


def in_shell_terms(message: object) -> str:
    """Put a message of the library's on one line, with options in place of arguments."""

    def option(found: re.Match[str]) -> str:
        return f"--{found[1].replace('_', '-')}{'' if found['valued'] is None else ' '}"

    text = str(message)
    for call, in_the_shell in _CALLS.items():
        text = re.sub(call, in_the_shell, text)
    return _ARGUMENT.sub(option, " ".join(text.split()))


def for_readers(message: object) -> str:
    """Drop a message's advice on calls and options, which a reader of the report cannot follow."""
    first, *rest = re.split(r"(?<=\.) (?=[A-Z])", " ".join(str(message).split()))
    return " ".join([first, *(sentence for sentence in rest if not _ADVICE.search(sentence))])


class Console(logging.Handler):
    """Results go to standard output. Progress, warnings and errors go to standard error."""

    def __init__(self, *, verbose: bool, quiet: bool) -> None:
        super().__init__(logging.INFO if verbose else logging.WARNING)
        self._quiet = quiet
        self._shows_steps = verbose or (sys.stderr.isatty() and not quiet)
        self._start = time.perf_counter()
        self._warned: set[str] = set()

    def step(self, text: str) -> None:
        """Say what starts now, on a terminal."""
        if self._shows_steps:
            print(f"[{time.perf_counter() - self._start:5.1f} s] {text}", file=sys.stderr)

    def notice(self, text: str) -> None:
        """Say something about the run that its user should know, terminal or not."""
        if not self._quiet:
            print(text, file=sys.stderr)

    def result(self, text: str) -> None:
        """Print what was found. A terminal that lacks a character must not fail a finished run."""
        if not self._quiet:
            encoding = sys.stdout.encoding or "utf-8"
            print(text.encode(encoding, "replace").decode(encoding))

    def warn(self, message: object) -> None:
        """Print a warning once, as one plain line."""
        if (text := in_shell_terms(message)) not in self._warned:
            self._warned.add(text)
            print(f"warning: {text}", file=sys.stderr)

    def error(self, message: object) -> None:
        """Print the one line that says why the command stopped."""
        print(f"{PROGRAM}: error: {in_shell_terms(message)}", file=sys.stderr)

    def emit(self, record: logging.LogRecord) -> None:
        """Print a line of the library's log."""
        if record.levelno >= logging.WARNING:
            self.warn(record.getMessage())
        else:
            print(f"{'':10}{in_shell_terms(record.getMessage())}", file=sys.stderr)

    @contextmanager
    def relaying(self) -> Iterator[None]:
        """Print the library's log, and Python's warnings, through this console."""
        level, propagates = log.level, log.propagate
        log.addHandler(self)
        log.setLevel(self.level)
        log.propagate = False
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: self.warn(message)
                yield
        finally:
            log.removeHandler(self)
            log.setLevel(level)
            log.propagate = propagates
