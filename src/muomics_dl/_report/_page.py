"""Building the sections, and putting them together as one page."""

import base64
import datetime
import hashlib
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.resources import files
from typing import get_args

import pandas as pd

from .. import __version__, _data
from .._data import Data
from .._utils.arguments import Names, as_list
from .._utils.errors import check_choice
from .._utils.files import PathLike, replacing
from ._blocks import INDENT, Answer, Block, Download, Lookup, Note, Plot, Table, Text
from ._files import FigureFormat, Image, Sheet, draw, pack, tabulate
from ._glossary import terms_in
from ._privacy import PatientIds
from ._sections import SECTIONS
from ._study import AbsentError, Study
from ._summary import summarize
from ._words import cell, counted

_WRAPS_OVER = 28  # characters
# A browser would break "p = 2.1e-07" at a space or at the minus sign.
_UNBROKEN = re.compile(r"(?:\b(?:p|FDR) )?(?:(?:=|&lt;) )?\b\d(?:\.\d+)?e-\d+\b|\bp = [\d.]*\d")


@dataclass(frozen=True)
class PageSettings:
    """The choices that do not change what was found."""

    title: str
    figure_format: FigureFormat = "png"
    patient_ids: bool = True
    saves_tables: bool = False  # whether a folder will take those that the page does not


@dataclass
class Section:
    """A finished section. Each block comes with whether it names patients."""

    title: str
    blocks: list[tuple[Block | Image, bool]] = field(default_factory=list)
    sheets: list[Sheet] = field(default_factory=list)


def report(
    mdata: Data,
    path: PathLike,
    *,
    groupby: str = "subtype",
    title: str = "Subtype report",
    compare_with: Names | None = None,
    figure_format: FigureFormat = "png",
    patient_ids: bool = True,
) -> None:
    """Write one HTML file that opens offline, prints well, and leads with the answer.

    The report runs no analysis. It shows what has been computed for these labels, and leaves the
    other sections out. :doc:`/report` says which tool fills which section.

    Parameters
    ----------
    mdata
        The cohort, at any stage of the analysis.
    path
        The file to write. One that is there is replaced once the new one is complete.
    groupby
        The ``obs`` column of labels: found by clustering, predicted, or your own.
    title
        The name of the study, which heads the page.
    compare_with
        One or more ``obs`` columns of other labels, such as published subtypes. Each is set beside
        the groups in a figure and a table.
    figure_format
        ``"svg"`` or ``"pdf"`` adds a link under each figure to a copy that you can edit for a
        paper. The page itself shows PNG.
    patient_ids
        Pass False for a report that will leave your group. It then holds no table of patients,
        and no patient's id.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import muomics_dl as mu
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "report.html")
    ...     mu.report(mu.datasets.acc(), path, groupby="subtype_coc", patient_ids=False)
    ...     "TCGA-OR" in path.read_text(encoding="utf-8")
    False
    """
    _data.modalities(mdata)
    check_choice("figure_format", figure_format, get_args(FigureFormat))
    study = Study(mdata, groupby, compare_with=as_list(compare_with) if compare_with else [])
    for column in study.compare_with:
        _data.groups(mdata, column)
    settings = PageSettings(title, figure_format, patient_ids)
    with replacing(path) as draft:
        answer = summarize(study)
        sections = [build_section(study, name, settings) for name in SECTIONS]
        draft.write_bytes(render(study, answer, sections, settings))


def build_section(study: Study, title: str, settings: PageSettings) -> Section:
    """Draw a section's figures and write its tables."""
    section, ids = Section(title), PatientIds(_data.patients(study.data))
    with suppress(AbsentError):
        for block in SECTIONS[title](study):
            if isinstance(block, Plot):
                section.blocks.append((draw(block, settings.figure_format), False))
            elif isinstance(block, Download):
                is_allowed = settings.patient_ids or not ids.are_in(block.frame)
                section.sheets.append(
                    tabulate(block, saves=settings.saves_tables, lists=is_allowed)
                )
            else:
                names_patients = _names_patients(block, ids)
                if settings.patient_ids or not names_patients:
                    section.blocks.append((block, names_patients))
    return section


def render(
    study: Study, answer: Answer, sections: Sequence[Section], settings: PageSettings
) -> bytes:
    """Return the page."""
    import jinja2
    from markupsafe import Markup, escape

    hidden = PatientIds([] if settings.patient_ids else _data.patients(study.data))

    def prose(text: str) -> Markup:
        escaped = str(escape(hidden.redact(text)))
        return Markup(_UNBROKEN.sub(r'<span class="p">\g<0></span>', escaped))

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "cell": cell,
        "counted": counted,
        "pack": pack,
        "prose": prose,
        "styles": _column_styles,
    }
    sizes, colors = {}, {}
    with suppress(AbsentError):
        sizes, colors = study.labels.value_counts(sort=False).to_dict(), study.colors
    script = files(__package__).joinpath("templates/report.js").read_text(encoding="utf-8")
    page = environment.get_template("report.html").render(
        settings=settings,
        indent=INDENT,
        answer=answer,
        sizes=sizes,
        colors=colors,
        n_patients=len(_data.patients(study.data)),
        n_assays=len(_data.modalities(study.data)),
        sections=[section for section in sections if section.blocks],
        sheets=[sheet for section in sections for sheet in section.sheets if sheet.is_listed],
        terms=terms_in(_wording(answer, sections)),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        date=datetime.date.today(),
        version=__version__,
    )
    return page.encode()


def _wording(answer: Answer, sections: Sequence[Section]) -> str:
    """Gather the page's sentences, captions and tables' headers."""
    texts = [str(answer)]
    for block, _ in (entry for section in sections for entry in section.blocks):
        texts += [block.text] if isinstance(block, Text | Note) else [getattr(block, "caption", "")]
        texts += map(str, block.frame.columns) if isinstance(block, Table) else []
    return " ".join(texts)


def _names_patients(block: Block, ids: PatientIds) -> bool:
    if isinstance(block, Lookup):
        return ids.are_in(block.text.head(block.n_listed))
    return isinstance(block, Table) and ids.are_in(block.frame)


def _column_styles(table: pd.DataFrame) -> list[str]:
    """Say of each column whether it holds prose, names, or figures that line up on the right."""
    styles = []
    for place, (header, values) in enumerate(table.items()):
        written = [text for text in map(cell, values) if text]
        is_figure = [text.lstrip("-< ")[:1].isdigit() for text in written]
        is_long = max(map(len, written), default=0) > _WRAPS_OVER
        share = 0.9 if is_long else 0.25
        if place and header != "Group" and written and sum(is_figure) >= share * len(written):
            styles.append("figure" if max(map(len, written)) <= 2 * _WRAPS_OVER else "prose")
        else:
            styles.append("prose" if is_long else "name")
    return styles
