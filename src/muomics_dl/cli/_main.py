"""From the command line to an exit status. Nothing heavy is imported until the options hold."""

import atexit
import gc
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn

from .._utils.files import handling_signals
from ._arguments import UsageError, parse
from ._console import Console
from ._helper import Helper, load
from ._output import Output
from ._settings import PROGRAM, CommandSettings


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    try:
        given = parse(argv)
    except UsageError as error:
        print(f"{PROGRAM}: error: {error} (see {error.program} --help)", file=sys.stderr)
        raise SystemExit(2) from None
    console = Console(verbose="verbose" in given, quiet="quiet" in given)
    try:
        with handling_signals(_stop), console.relaying(), _collecting_rarely():
            _carry_out(given, console)
    except (ValueError, OSError, MemoryError) as error:
        console.error(str(error) or type(error).__name__)
        return 1
    except KeyboardInterrupt as interrupt:
        console.error("Interrupted.")
        return 128 + next(iter(interrupt.args), signal.SIGINT)
    return 0


def _carry_out(given: dict[str, Any], console: Console) -> None:
    settings = CommandSettings(**given)
    if settings.command == "check":
        from ._reading import check

        check(settings, console)
        return
    Output.of(settings).check(settings.inputs)
    with Helper() as helper:
        console.step("Loading the libraries")
        helper.submit(load, "._commands")
        if settings.command == "run":
            from ._run_table import with_run_table

            settings = with_run_table(given)
            Output.of(settings).check(settings.inputs)
        from ._commands import analyze

        analyze(settings, console, helper)


def _stop(number: int, _: object) -> NoReturn:
    raise KeyboardInterrupt(number)  # so that a termination tidies up as Ctrl-C does


@contextmanager
def _collecting_rarely() -> Iterator[None]:
    """Spare the garbage collector its walks over the libraries' million objects."""
    thresholds = gc.get_threshold()
    gc.set_threshold(100_000)
    atexit.unregister(gc.freeze)
    atexit.register(gc.freeze)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
