"""Writing a command's results, and saying where they are."""

import argparse
import textwrap
from pathlib import Path

import matplotlib as mpl

from .. import io, models
from .._report._files import Files
from .._report._page import render
from .._report._study import Study
from .._report._summary import summarize
from ._console import Console
from ._output import COHORT, FIGURES, LABELS, MODEL, REPORT, TABLES, Output

_WIDTH = 88
_CONTENTS = {
    REPORT: "the report: start here",
    LABELS: "each patient's label",
    TABLES: "every table, as CSV",
    FIGURES: "every figure",
    MODEL: "the model, for predict and validate",
    COHORT: "the data with every result, for Python",
}


def write_results(
    study: Study,
    model: "models.Model | None",
    title: str,
    options: argparse.Namespace,
    output: Output,
    console: Console,
) -> None:
    """Write the report, its figures and tables, the model and the cohort; then sum up."""
    mpl.use("agg")  # whatever the user's back end is, it may need a display
    files = Files(options.figure_format, long_tables=True)
    page = render(study, title, files)
    contents = {**files.contents, REPORT: page}
    contents[LABELS] = contents.pop(f"{TABLES}/{LABELS}")
    with output.drafting(vars(options)) as draft:
        for name, content in contents.items():
            (draft / name).parent.mkdir(exist_ok=True)
            (draft / name).write_bytes(content)
        if model is not None:
            model.save(draft / MODEL)
        io.write_h5mu(study.data, draft / COHORT)
        written = [name for name in _CONTENTS if (draft / name).exists()]
    console.result(f"{_summary(study)}\n\n{_listing(output.folder, written)}")


def _summary(study: Study) -> str:
    found = summarize(study)
    lines = [f"{found.headline}.", textwrap.fill(found.meaning, _WIDTH)]
    lines += [*(f"  {line}" for line in found.details), ""]
    width = max((len(finding.question) for finding in found.findings), default=0)
    lines += [f"  {finding.question:{width}}  {finding.answer}" for finding in found.findings]
    return "\n".join(lines).rstrip()


def _listing(folder: Path, names: list[str]) -> str:
    paths = {name: str(folder / name) for name in names}
    width = max(map(len, paths.values()))
    lines = [f"  {path:{width}}  {_CONTENTS[name]}" for name, path in paths.items()]
    return "\n".join([f"Written to {folder.resolve()}:", *lines])
