"""Writing a command's results, and saying where they are."""

import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from .. import io, models
from .._report._blocks import Answer
from .._report._files import File, Image
from .._report._page import PageSettings, Section, build_section, render
from .._report._prediction import signature_answer
from .._report._sections import PANEL_SECTIONS, SECTIONS, ready_after
from .._report._study import Study
from .._report._summary import summarize
from ._console import Console
from ._helper import Helper, Job
from ._output import COHORT, FIGURES, LABELS, MODEL, REPORT, SIGNATURE, TABLES, Output
from ._settings import CommandSettings

if TYPE_CHECKING:
    from ._second_pass import Training

_WIDTH = 88
_DEMO_TITLE = "Adrenocortical carcinoma (TCGA Research Network)"
_CONTENTS = {
    REPORT: "the report: start here",
    LABELS: "each patient's label",
    SIGNATURE: "the panel, to apply in R or a spreadsheet",
    TABLES: "every table, as CSV",
    FIGURES: "every figure",
    MODEL: "the model, for predict and validate",
    COHORT: "the data with every result, for Python",
}


@dataclass
class Results:
    """The report and the files of one command."""

    settings: CommandSettings
    console: Console
    helper: Helper
    _jobs: dict[str, Job[Section]] = field(default_factory=dict)

    @property
    def _page(self) -> PageSettings:
        asked = self.settings
        title = asked.title or (asked.cohort.resolve().name if asked.cohort else _DEMO_TITLE)
        if asked.command == "signature" and not asked.title:
            title = f"A gene panel from {title}"
        return PageSettings(title, asked.figure_format, asked.patient_ids, saves_tables=True)

    def begin(self, study: Study, step: str) -> None:
        """Start on the sections that need no step after this one."""
        self._submit(study, ready_after(step))

    def _submit(self, study: Study, titles: Iterable[str]) -> None:
        titles = [title for title in titles if title not in self._jobs]
        calls = [(build_section, title, self._page) for title in titles]
        self._jobs |= zip(titles, self.helper.submit_each((study,), calls), strict=True)

    def _sections(self, study: Study, titles: Sequence[str]) -> list[Section]:
        """Build from the back of the queue until the two processes meet."""
        built = {
            title: build_section(study, title, self._page)
            for title, job in reversed(self._jobs.items())
            if title in titles and job.withdraw()
        }
        return [built.get(title) or self._jobs[title].result() for title in titles]

    def write(
        self, study: Study, model: "models.Model | None" = None, training: "Training | None" = None
    ) -> None:
        """Write the report, its figures and tables, the model and the cohort; then sum up."""
        self.console.step("Writing the report")
        is_panel = self.settings.command == "signature"
        titles = PANEL_SECTIONS if is_panel else list(SECTIONS)
        self._submit(study, titles)
        output = Output.of(self.settings)
        record: dict[str, object] = {"options": asdict(self.settings)}
        with output.drafting(record) as draft:
            if model is not None:
                model.save(draft / MODEL)
            if COHORT in output.names:
                io.write_h5mu(study.data, draft / COHORT)
            if training:
                from ._second_pass import file_digests

                record["training"] = asdict(replace(training, files=file_digests(draft)))
            answer = signature_answer(study) if is_panel else summarize(study)
            sections = self._sections(study, titles)
            (draft / REPORT).write_bytes(render(study, answer, sections, self._page))
            _save_files(sections, draft, output)
            written = [name for name in _CONTENTS if (draft / name).exists()]
        self.console.result(f"{_summary(answer)}\n\n{_listing(output.folder, written)}")


def _save_files(sections: list[Section], draft: Path, output: Output) -> None:
    files: list[tuple[str, File]] = []
    for section in sections:
        files += [(FIGURES, block.saved) for block, _ in section.blocks if isinstance(block, Image)]
        files += [(TABLES, sheet.saved) for sheet in section.sheets if sheet.saved]
    for folder, file in files:
        path = draft / file.name if file.name in output.names else draft / folder / file.name
        while path.exists():  # two of the user's names can give one stem
            path = path.with_stem(f"{path.stem}_")
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(file.content)


def _summary(answer: Answer) -> str:
    lines = [f"{answer.headline}.", textwrap.fill(answer.meaning, _WIDTH)]
    indented = textwrap.TextWrapper(_WIDTH, initial_indent="  ", subsequent_indent="    ")
    lines += map(indented.fill, answer.details)
    width = max((len(finding.question) for finding in answer.findings), default=0)
    lines += ["", *(f"  {found.question:{width}}  {found.answer}" for found in answer.findings)]
    return "\n".join(lines).rstrip()


def _listing(folder: Path, names: list[str]) -> str:
    paths = {name: str(folder / name) for name in names}
    width = max(map(len, paths.values()))
    lines = [f"  {path:{width}}  {_CONTENTS[name]}" for name, path in paths.items()]
    return "\n".join([f"Written to {folder.resolve()}:", *lines])
