"""Each figure and table is made once, for the page and for the folder beside it."""

import base64
import io
import re
import zipfile
from dataclasses import dataclass, field
from pathlib import PurePosixPath

import matplotlib.pyplot as plt
from matplotlib.figure import Figure

from ._blocks import Download, Plot
from ._spreadsheet import to_csv

MOST_EMBEDDED_ROWS = 200_000

_ZIP_OVER_BYTES = 500_000
_DPI = 200
_PIXELS_AN_INCH = 96
_MEDIA = {"png": "image/png", "svg": "image/svg+xml", "csv": "text/csv", "zip": "application/zip"}


@dataclass(frozen=True)
class Image:
    """A figure in the page, with its size in CSS pixels."""

    address: str
    width: int
    height: int


@dataclass(frozen=True)
class Link:
    """A table in the page. One that is too long has no address."""

    name: str
    description: str
    n_rows: int
    address: str = ""


def _address(content: bytes, suffix: str) -> str:
    return f"data:{_MEDIA[suffix]};base64,{base64.b64encode(content).decode()}"


def _zipped(name: str, content: bytes) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return packed.getvalue()


@dataclass
class Files:
    """The figures and tables made so far, by their path in an output folder."""

    figure_format: str = "png"
    long_tables: bool = False  # whether to make those that the page cannot hold
    contents: dict[str, bytes] = field(default_factory=dict)

    def draw(self, plot: Plot) -> Image:
        """Draw a figure in matplotlib's own style, whatever the user's is, and close it."""
        content = io.BytesIO()
        with plt.ioff(), plt.style.context("default"):
            figure = plot.draw().figure
            assert isinstance(figure, Figure)
            try:
                figure.savefig(content, format=self.figure_format, dpi=_DPI)
            finally:
                plt.close(figure)
        self.contents[self._free_path("figures", plot.name, self.figure_format)] = (
            content.getvalue()
        )
        width, height = figure.get_size_inches() * _PIXELS_AN_INCH
        return Image(_address(content.getvalue(), self.figure_format), round(width), round(height))

    def tabulate(self, download: Download) -> Link:
        """Write a table as CSV; in the page, a large one is zipped."""
        path = self._free_path("tables", download.name, "csv")
        name, n_rows = PurePosixPath(path).name, len(download.frame)
        if self.long_tables or n_rows <= MOST_EMBEDDED_ROWS:
            self.contents[path] = to_csv(download.frame)
        if n_rows > MOST_EMBEDDED_ROWS:
            return Link(name, download.description, n_rows)
        if len(content := self.contents[path]) <= _ZIP_OVER_BYTES:
            return Link(name, download.description, n_rows, _address(content, "csv"))
        address = _address(_zipped(name, content), "zip")
        return Link(f"{name}.zip", download.description, n_rows, address)

    def _free_path(self, folder: str, name: str, suffix: str) -> str:
        # Names hold users' text, and some file systems ignore case.
        stem = re.sub(r"[^\w-]+", "_", name)[:60].lower()
        while (path := f"{folder}/{stem}.{suffix}") in self.contents:
            stem += "_"
        return path
