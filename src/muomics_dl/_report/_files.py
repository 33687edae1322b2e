"""Turning a section's figures and tables into files, once, for the page and for the folder."""

import base64
import gzip
import io
import json
import re
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from .. import pl
from ._blocks import Download, Lookup, Plot
from ._spreadsheet import to_csv
from ._words import cell

FigureFormat: TypeAlias = Literal["png", "svg", "pdf"]

_MOST_EMBEDDED_ROWS = 200_000
_ZIP_OVER_BYTES = 500_000
_DPI = 200
_PIXELS_AN_INCH = 124  # so that a journal's 8-point text can be read on a screen
_MEDIA = {
    "png": "image/png",
    "svg": "image/svg+xml",
    "pdf": "application/pdf",
    "csv": "text/csv",
    "zip": "application/zip",
}


@dataclass(frozen=True)
class File:
    """A figure or a table, as bytes."""

    stem: str
    suffix: str
    content: bytes

    @property
    def name(self) -> str:
        """The name to download it under."""
        return f"{self.stem}.{self.suffix}"

    @property
    def address(self) -> str:
        """The content as a ``data:`` address."""
        return f"data:{_MEDIA[self.suffix]};base64,{base64.b64encode(self.content).decode()}"


@dataclass(frozen=True)
class Image:
    """A drawn figure: as the page shows it, with its size in CSS pixels, and as it is saved."""

    caption: str
    shown: File
    saved: File
    width: int
    height: int


@dataclass(frozen=True)
class Sheet:
    """A whole table: as it is saved, and as the page holds it unless it is too long."""

    description: str
    n_rows: int
    saved: File | None
    embedded: File | None
    is_listed: bool  # in the page


def draw(plot: Plot, figure_format: FigureFormat) -> Image:
    """Draw a figure in matplotlib's own style, whatever the user's is, and close it."""
    import matplotlib.pyplot as plt

    files = {}
    with plt.ioff(), plt.style.context("default"):
        figure = plot.draw().get_figure(root=True)
        assert figure is not None
        try:
            for suffix in dict.fromkeys(("png", figure_format)):
                content = io.BytesIO()
                pl.save(figure, content, format=suffix, dpi=_DPI)
                files[suffix] = File(_stem(plot.name), suffix, content.getvalue())
        finally:
            plt.close(figure)
    width, height = (round(inches * _PIXELS_AN_INCH) for inches in figure.get_size_inches())
    return Image(plot.caption, files["png"], files[figure_format], width, height)


def warm_up() -> None:
    """Load matplotlib and its fonts, so that the first figure does not wait for them."""
    import matplotlib.pyplot as plt

    draw(Plot("", "", lambda: plt.figure(figsize=(1, 1)).add_subplot()), "png")


def tabulate(download: Download, *, saves: bool, lists: bool) -> Sheet:
    """Write a table as CSV, to be saved or embedded. In the page, a large one is zipped."""
    n_rows = len(download.frame)
    embeds = lists and n_rows <= _MOST_EMBEDDED_ROWS
    if not saves and not embeds:
        return Sheet(download.description, n_rows, None, None, lists)
    file = File(_stem(download.name), "csv", to_csv(download.frame))
    return Sheet(download.description, n_rows, file, _compact(file) if embeds else None, lists)


def pack(lookup: Lookup) -> str:
    """Encode a searchable table, column by column, for the page's script."""
    text = (
        values.astype(object).fillna("") if values.dtype == object else values.map(cell)
        for _, values in lookup.text.items()
    )
    effects = (
        _json_list(
            [
                table["effect"].to_json(orient="values", double_precision=3),
                np.log10(table["fdr"].clip(lower=1e-301)).to_json(
                    orient="values", double_precision=3
                ),
                table["significant"].eq(True).astype(int).to_json(orient="values"),
            ]
        )
        for table in lookup.effects.values()
    )
    columns = json.dumps([list(map(str, values)) for values in text], separators=(",", ":"))
    content = _json_list([columns, _json_list(effects)])
    return base64.b64encode(gzip.compress(content.encode(), compresslevel=1, mtime=0)).decode()


def _json_list(items: Iterable[str]) -> str:
    return f"[{','.join(items)}]"


def _compact(file: File) -> File:
    if len(file.content) <= _ZIP_OVER_BYTES:
        return file
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(file.name, file.content)
    return File(file.name, "zip", packed.getvalue())


def _stem(name: str) -> str:
    # Names hold users' text, and some file systems ignore case.
    return re.sub(r"(?:[^\w-]|_)+", "_", name).strip("_")[:60].lower()
