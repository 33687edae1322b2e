"""The options, and their help. Only those that were given are returned."""

import argparse
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

from .. import __version__
from ._settings import PROGRAM


class UsageError(ValueError):
    """An option is unknown, missing or malformed."""

    def __init__(self, message: str, program: str) -> None:
        super().__init__(message)
        self.program = program


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(message, self.prog)


class _Names(argparse.Action):
    """Gather names that are parted by spaces or by commas, or given by repeating the option."""

    def __call__(self, parser: object, options: object, words: Any, _: object = None) -> None:
        text = words if isinstance(words, str) else ",".join(words)
        names = [name.strip() for name in text.split(",") if name.strip()]
        setattr(options, self.dest, [*dict.fromkeys([*getattr(options, self.dest, []), *names])])


class _NewNames(argparse.Action):
    """Gather ``GROUP=NAME`` pairs. A name may hold a comma, unless another pair follows that."""

    def __call__(self, parser: object, options: object, words: Any, _: object = None) -> None:
        names = getattr(options, self.dest, {})
        for pair in (pair for word in words for pair in re.split(r",\s*(?=[\d.]+\s*=)", word)):
            group, _, name = map(str.strip, pair.partition("="))
            if not group or not name:
                raise argparse.ArgumentError(self, f"{pair!r} is not of the form 1=Immune")
            if names.setdefault(group, name) != name:
                raise argparse.ArgumentError(self, f"group {group} is named twice")
        setattr(options, self.dest, names)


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


_COHORT = "a folder with a table an assay and clinical.tsv; or an archive, an h5mu or one table"
_SEVERAL: dict[str, Any] = {"nargs": "+", "action": _Names}
_SWITCH: dict[str, Any] = {"action": argparse.BooleanOptionalAction}
_FILE: dict[str, Any] = {"type": _path, "metavar": "FILE"}


def parse(argv: Sequence[str] | None) -> dict[str, Any]:
    """Read a command line into fields of `CommandSettings`."""
    parser = _Parser(
        prog=PROGRAM,
        description="Find cancer subtypes in multi-omics data, and write a report on them.",
        epilog=f"To see what it does: {PROGRAM} demo",
    )
    parser.add_argument("--version", action="version", version=f"{PROGRAM} {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        description = f"{summary[0].upper()}{summary[1:]}."
        return commands.add_parser(
            name, help=summary, description=description, argument_default=argparse.SUPPRESS
        )

    demo = command("demo", "analyse the bundled cohort of 92 adrenocortical carcinomas")
    _add_output(demo, required=False)
    _add_subtyping(demo, "3", presets=["gu2019"])
    demo.set_defaults(k=3)
    _add_testing(demo, finds_subtypes=True)

    check = command("check", "show how a cohort's files would be read, and analyse nothing")
    _add_cohort(check)
    check.add_argument("--write", action="store_true", help="draft a cohort.toml in the folder")
    _add_verbosity(check.add_argument)

    run = command("run", "find the subtypes of a cohort, and test them")
    run.epilog = (
        "Options may also stand in the [run] table of the folder's cohort.toml. A second run into "
        "the same folder keeps the subtypes, unless the data or a way of finding them has changed."
    )
    _add_cohort(run)
    _add_output(run)
    _add_subtyping(run, "chosen from the evidence", presets=["gu2019", "young2017"])
    _add_corrections(run)
    _add_testing(run, finds_subtypes=True)

    signature = command("signature", "build a gene panel that labels patients on any platform")
    _add_cohort(signature, "a run's output folder, or a cohort with labels of your own")
    _add_output(signature)
    _add_panel(signature)

    predict = command("predict", "label new patients with a saved model or gene panel")
    _add_cohort(predict)
    _add_output(predict)
    _add_labelling(predict)(
        "--min-confidence", type=_share, metavar="P", help="give no label that is less probable"
    )

    validate = command("validate", "test whether a model's findings recur in a second cohort")
    _add_cohort(validate)
    _add_output(validate)
    _add_labelling(validate)(
        "--reference",
        type=_path,
        metavar="COHORT",
        help="the training cohort, such as a run's cohort.h5mu; markers and hazard ratios need it",
    )
    _add_testing(validate, finds_subtypes=False)
    return vars(parser.parse_args(argv))


def _add_cohort(parser: argparse.ArgumentParser, meaning: str = _COHORT) -> None:
    parser.add_argument("cohort", type=_path, metavar="COHORT", help=meaning)
    add = parser.add_argument_group("reading").add_argument
    add(
        "--clinical",
        **_FILE,
        action="append",
        help="a clinical table; may be repeated (default: those in the folder)",
    )
    add(
        "--samples",
        choices=["primary", "tumor", "metastasis", "normal", "all"],
        help="which of a patient's samples to read (default: primary)",
    )
    add("--patients-in", choices=["rows", "columns"], help="where the ids do not tell")
    add("--decimal", choices=[".", ","], metavar="MARK", help="'.' or ',', where it is unclear")
    add("--encoding", help="of the text files (default: UTF-8)")


def _add_output(parser: argparse.ArgumentParser, required: bool = True) -> None:
    add = parser.add_argument_group("output").add_argument
    where = "the folder to write to" + ("" if required else f" (default: {PROGRAM}-demo)")
    add("-o", "--out", type=_path, required=required, metavar="DIR", help=where)
    add("--overwrite", action="store_true", help="replace the output of an earlier run")
    add("--title", help="the report's name for the study (default: the folder's)")
    add(
        "--figure-format",
        choices=["png", "svg", "pdf"],
        help="of the files in figures/; SVG and PDF have editable text (default: png)",
    )
    add("--patient-ids", **_SWITCH, help="whether report.html holds patients' ids (default: yes)")
    _add_verbosity(add)


def _add_verbosity(add: Callable[..., object]) -> None:
    add("-v", "--verbose", action="store_true", help="say what each step decided")
    add("-q", "--quiet", action="store_true", help="print only warnings and errors")


def _add_subtyping(parser: argparse.ArgumentParser, k: str, presets: list[str]) -> None:
    add = parser.add_argument_group("finding subtypes").add_argument
    add("-k", "--k", type=_at_least(2), help=f"how many (default: {k})")
    add("--mods", **_SEVERAL, metavar="ASSAY", help="the assays to cluster on (default: all)")
    add("--test-only", **_SEVERAL, metavar="ASSAY", help="assays to test, but not to cluster on")
    add("--keep", **_SEVERAL, metavar="PATIENT", help="use these, whatever their quality flags")
    add("--keep-flagged", **_SWITCH, help="use every sample, even failed ones (default: no)")
    add("--model", choices=["sda", "dbn"], help="the network (default: sda, or the preset's)")
    add("--preset", choices=presets, help="follow a paper's recipe")
    add("--epochs", type=_at_least(1), metavar="N", help="of training (default: the recipe's)")
    add("--device", help="a torch device (default: CUDA if there is one)")
    add(
        "--reuse",
        type=_path,
        metavar="DIR",
        help="take the subtypes from the run in this folder, and do not train",
    )


def _add_corrections(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("correcting the data").add_argument
    add(
        "--batch",
        action=_Names,
        metavar="[ASSAY=]COLUMN",
        help="a column of batches to remove, from every assay or from one; may be repeated",
    )
    add(
        "--regress-out",
        **_SEVERAL,
        metavar="COLUMN",
        help="continuous factors to remove, such as purity",
    )
    add(
        "--normals",
        type=_path,
        metavar="FOLDER",
        help="normal tissue, for young2017 (default: the cohort's own normal samples)",
    )


def _add_panel(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the panel").add_argument
    add("--mod", metavar="ASSAY", help="its assay (default: rna, or the only one)")
    add("--groupby", metavar="COLUMN", help="the labels to learn (default: the run's subtypes)")
    add("--n-features", type=_at_least(2), metavar="N", help="its size (default: chosen)")
    add("--features", **_FILE, help="your own features for it, one on each line")
    add("--seed", type=_at_least(0), metavar="N", help="of the cross-validation (default: 0)")


def _add_labelling(parser: argparse.ArgumentParser) -> Callable[..., object]:
    add = parser.add_argument_group("labelling").add_argument
    add(
        "--model",
        **_FILE,
        dest="model_file",
        required=True,
        help="the model.safetensors of a run or of a gene panel",
    )
    add("--feature-map", **_FILE, help="two columns: this cohort's feature ids, then the model's")
    add(
        "--no-abstain",
        dest="abstain",
        action="store_false",
        help="also label patients who are unlike the training cohort",
    )
    add("--mods", **_SEVERAL, metavar="ASSAY", help="the assays to label from (default: all)")
    return add


def _add_testing(parser: argparse.ArgumentParser, finds_subtypes: bool) -> None:
    add = parser.add_argument_group("testing the groups").add_argument
    add(
        "--endpoints",
        **_SEVERAL,
        metavar="NAME",
        help="such as os, pfs or dss, or two columns as TIME:EVENT (default: overall survival)",
    )
    add("--time", metavar="COLUMN", help="follow-up times, for one endpoint of your own")
    add("--event", metavar="COLUMN", help="its events")
    add(
        "--covariates",
        nargs="*",
        action=_Names,
        metavar="COLUMN",
        help="what survival is adjusted for (default: age and stage, where present)",
    )
    add(
        "--compare-with",
        **_SEVERAL,
        metavar="COLUMN",
        help="other labels to set beside the groups, such as published subtypes",
    )
    add("--gene-sets", type=_path, metavar="GMT", help="gene sets to test in each group")
    add(
        "--exclude-genes",
        **_SEVERAL,
        metavar="GENE",
        help="leave these out of markers and pathways; patterns such as 'RPL*' work",
    )
    add("--exclude-genes-file", **_FILE, help="the same, with one on each line")
    add("--seed", type=_at_least(0), metavar="N", help="of everything random (default: 0)")
    if finds_subtypes:
        add(
            "--names",
            nargs="+",
            action=_NewNames,
            metavar="GROUP=NAME",
            help="name the groups, as 1=Immune '2=Stem-like, high risk'",
        )
