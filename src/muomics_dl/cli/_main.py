"""From the command line to an exit status. Nothing heavy is imported until the options hold."""

import signal
from collections.abc import Sequence
from typing import NoReturn

from .._utils.files import handling_signals
from ._arguments import input_paths, parse
from ._console import Console
from ._output import COHORT, LABELS, MODEL, REPORT, Output


def _stop(number: int, _: object) -> NoReturn:
    raise KeyboardInterrupt(number)  # so that a termination tidies up as Ctrl-C does


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    options = parse(argv)
    console = Console(verbose=options.verbose, quiet=options.quiet)
    try:
        with handling_signals(_stop), console.relaying():
            model = [MODEL] if options.command in ("demo", "run") else []
            output = Output(options.out, options.overwrite, [REPORT, LABELS, COHORT, *model])
            output.check(input_paths(options))
            console.step("Loading the libraries")
            from ._commands import carry_out

            carry_out(options, output, console)
    except (ValueError, OSError, MemoryError) as error:
        console.error(str(error) or type(error).__name__)
        return 1
    except KeyboardInterrupt as interrupt:
        console.error("Interrupted.")
        return 128 + next(iter(interrupt.args), signal.SIGINT)
    return 0
