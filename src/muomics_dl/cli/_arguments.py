"""The options."""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn

from .. import __version__

PROGRAM = "muomics-dl"

_COHORT_HELP = (
    "a folder with a table an assay and clinical.tsv; or an archive, an h5mu or one table"
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{PROGRAM}: error: {message} (see {self.prog} --help)\n")


class _Names(argparse.Action):
    """Gather names that are parted by spaces or by commas."""

    def __call__(self, parser: object, options: object, words: object, _: object = None) -> None:
        assert isinstance(words, list)
        names = [name.strip() for word in words for name in word.split(",") if name.strip()]
        setattr(options, self.dest, [*(getattr(options, self.dest) or []), *names])


def _at_least(least: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of at least {least}")
        return int(text)

    return whole_number


def _share(text: str) -> float:
    try:
        if 0 <= float(text) <= 1:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number between 0 and 1")


def _path(text: str) -> Path:
    if not text:  # an unset shell variable would otherwise mean the current folder
        raise argparse.ArgumentTypeError("the path is empty")
    return Path(text).expanduser()


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    """Read the command line, or exit with a one-line error."""
    parser = _Parser(
        prog=PROGRAM,
        description="Find cancer subtypes in multi-omics data, and write a report on them.",
        epilog=f"To see what it does: {PROGRAM} demo",
    )
    parser.add_argument("--version", action="version", version=f"{PROGRAM} {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        description = f"{summary[0].upper()}{summary[1:]}."
        return commands.add_parser(name, help=summary, description=description)

    demo = command("demo", "analyse the bundled cohort of 92 adrenocortical carcinomas")
    _add_output(demo, default=Path("muomics-dl-demo"))
    _add_subtyping(demo, k=3, presets=["gu2019"])
    _add_testing(demo)

    run = command("run", "find the subtypes of a cohort, and test them")
    _add_cohort(run)
    _add_output(run)
    subtyping = _add_subtyping(run, k=None, presets=["gu2019", "young2017"])
    subtyping.add_argument("--batch", metavar="COLUMN", help="a column of batches to remove")
    subtyping.add_argument(
        "--normals",
        type=_path,
        metavar="FOLDER",
        help="normal tissue, for young2017 (default: the cohort's own normal samples)",
    )
    _add_testing(run)

    predict = command("predict", "label new patients with a saved model")
    _add_cohort(predict)
    _add_output(predict)
    _add_labelling(predict).add_argument(
        "--min-confidence",
        type=_share,
        default=0.0,
        metavar="P",
        help="give no label that is less probable than this",
    )

    validate = command("validate", "test whether a model's findings recur in a second cohort")
    _add_cohort(validate)
    _add_output(validate)
    _add_labelling(validate).add_argument(
        "--reference",
        type=_path,
        metavar="COHORT",
        help="the training cohort, such as a run's cohort.h5mu; markers and hazard ratios need it",
    )
    _add_testing(validate)
    return parser.parse_args(argv)


def input_paths(options: argparse.Namespace) -> list[Path]:
    """List the files and folders that the command will read."""
    given = [value for name, value in vars(options).items() if name != "out"]
    values = [item for value in given for item in (value if isinstance(value, list) else [value])]
    return [value for value in values if isinstance(value, Path)]


def _add_cohort(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("cohort", type=_path, metavar="FOLDER", help=_COHORT_HELP)
    add = parser.add_argument_group("reading").add_argument
    add(
        "--clinical",
        type=_path,
        action="append",
        metavar="FILE",
        help="a clinical table; may be repeated (default: those in the folder)",
    )
    add(
        "--samples",
        choices=["primary", "tumor", "metastasis", "normal", "all"],
        default="primary",
        help="which of a patient's samples to read (default: primary)",
    )
    add("--patients-in", choices=["rows", "columns"], help="where the ids do not tell")
    add("--decimal", choices=[".", ","], metavar="MARK", help="'.' or ',', where it is unclear")
    add("--encoding", default="utf-8-sig", help="of the text files (default: UTF-8)")


def _add_output(parser: argparse.ArgumentParser, default: Path | None = None) -> None:
    add = parser.add_argument_group("output").add_argument
    add(
        "-o",
        "--out",
        type=_path,
        default=default,
        required=default is None,
        metavar="DIR",
        help="the folder to write to" + (f" (default: {default})" if default else ""),
    )
    add("--overwrite", action="store_true", help="replace the output of an earlier run")
    add("--title", help="the report's name for the study (default: the folder's)")
    add("--figure-format", choices=["png", "svg"], default="png", help="(default: png)")
    add("-v", "--verbose", action="store_true", help="say what each step decided")
    add("-q", "--quiet", action="store_true", help="print only warnings and errors")


def _add_mods(group: argparse._ArgumentGroup) -> None:
    group.add_argument(
        "--mods", nargs="+", action=_Names, metavar="ASSAY", help="the assays to use (default: all)"
    )


def _add_subtyping(
    parser: argparse.ArgumentParser, k: int | None, presets: list[str]
) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("finding subtypes")
    add = group.add_argument
    default = k or "chosen from the evidence"
    add("-k", "--k", type=_at_least(2), default=k, help=f"how many (default: {default})")
    add("--model", choices=["sda", "dbn"], help="the network (default: sda, or the preset's)")
    add("--preset", choices=presets, help="follow a paper's recipe")
    add("--epochs", type=_at_least(1), metavar="N", help="(default: the recipe's)")
    add("--device", help="a torch device (default: CUDA if there is one)")
    _add_mods(group)
    parser.set_defaults(batch=None, normals=None)
    return group


def _add_labelling(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("labelling")
    add = group.add_argument
    add("--model", type=_path, required=True, metavar="FILE", help="a run's model.safetensors")
    add(
        "--refit-scaling",
        action="store_true",
        help="scale each feature within this cohort, as another platform needs",
    )
    add(
        "--no-abstain",
        dest="abstain",
        action="store_false",
        help="also label patients who are unlike the training cohort",
    )
    _add_mods(group)
    return group


def _add_testing(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("testing the groups").add_argument
    add(
        "--covariates",
        nargs="*",
        action=_Names,
        metavar="COLUMN",
        help="what survival is adjusted for (default: age and stage, where present)",
    )
    add("--time", metavar="COLUMN", help="follow-up times (default: os_days)")
    add("--event", metavar="COLUMN", help="events (default: os_event)")
    add("--gene-sets", type=_path, metavar="GMT", help="gene sets to test the markers against")
    add("--seed", type=_at_least(0), default=0, metavar="N", help="(default: 0)")
