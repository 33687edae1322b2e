"""From the command line to an exit status. Nothing heavy is imported until the options hold."""

from collections.abc import Sequence

from ._arguments import input_paths, parse
from ._console import Console
from ._output import Output

_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    options = parse(argv)
    console = Console(verbose=options.verbose, quiet=options.quiet)
    try:
        with console.relaying():
            output = Output(options.out, options.overwrite)
            output.check(input_paths(options))
            console.step("Loading the libraries")
            from ._commands import carry_out

            carry_out(options, output, console)
    except (ValueError, OSError, MemoryError) as error:
        console.error(str(error) or type(error).__name__)
        return 1
    except KeyboardInterrupt:
        console.error("Interrupted.")
        return _INTERRUPTED
    return 0
