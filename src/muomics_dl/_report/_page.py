"""Putting the sections together, and writing the page."""

import datetime
from contextlib import suppress
from dataclasses import dataclass, field

import jinja2
import pandas as pd

from .. import __version__, _data
from .._data import Data
from .._utils.files import PathLike, replacing
from ._blocks import INDENT, Block, Download
from ._files import Files, Link
from ._methods import methods
from ._sections import SECTIONS
from ._study import AbsentError, Study
from ._summary import summarize
from ._words import cell, counted

_WRAPS_OVER = 28  # characters


@dataclass
class _Section:
    title: str
    blocks: list[Block] = field(default_factory=list)


def report(
    mdata: Data, path: PathLike, *, groupby: str = "subtype", title: str = "Subtype report"
) -> None:
    """Write one HTML file that opens offline, prints well, and leads with the answer.

    It shows what has been computed for these labels, and names the call for what has not. It runs
    no analysis. :doc:`/report` describes the sections.

    Parameters
    ----------
    mdata
        The cohort, at any stage of the analysis.
    path
        The file to write. One that is there is replaced once the new one is complete.
    groupby
        The ``obs`` column of labels: found by clustering, predicted, or your own.
    title
        The name of the study.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import muomics_dl as mu
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "report.html")
    ...     mu.report(mu.datasets.acc(), path)
    ...     "mu.tl.subtype(mdata)" in path.read_text(encoding="utf-8")
    True
    """
    _data.modalities(mdata)
    with replacing(path) as draft:
        draft.write_bytes(render(Study(mdata, groupby), title, Files()))


def render(study: Study, title: str, files: Files) -> bytes:
    """Return the page, leaving each figure and table in `files` too."""
    summary = summarize(study)
    sections, links = _sections(study, files)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"cell": cell, "counted": counted, "styles": _column_styles}
    sizes, colors = {}, {}
    with suppress(AbsentError):
        sizes, colors = study.labels.value_counts(sort=False).to_dict(), study.colors
    page = environment.get_template("report.html").render(
        title=title,
        indent=INDENT,
        answer=summary,
        sizes=sizes,
        colors=colors,
        n_patients=len(_data.patients(study.data)),
        n_assays=len(_data.modalities(study.data)),
        sections=sections,
        links=links,
        methods=list(methods(study)),
        draw=files.draw,
        date=datetime.date.today(),
        version=__version__,
    )
    return page.encode()


def _sections(study: Study, files: Files) -> tuple[list[_Section], list[Link]]:
    """Build each section that has something to say, and gather the tables to download."""
    sections, links = [], []
    for title, build in SECTIONS.items():
        section = _Section(title)
        try:
            for block in build(study):
                if isinstance(block, Download):
                    links.append(files.tabulate(block))
                else:
                    section.blocks.append(block)
        except AbsentError as absent:
            section.blocks.append(absent.note)
        if section.blocks:
            sections.append(section)
    return sections, links


def _column_styles(table: pd.DataFrame) -> list[str]:
    """Say of each column whether it holds prose, names, or figures that line up on the right."""
    styles = []
    for place, (header, values) in enumerate(table.items()):
        written = [text for text in map(cell, values) if text]
        is_figure = [text.lstrip("-< ")[:1].isdigit() for text in written]
        if place and header != "Group" and written and sum(is_figure) >= len(written) / 4:
            styles.append("figure")
        else:
            styles.append("prose" if max(map(len, written), default=0) > _WRAPS_OVER else "name")
    return styles
