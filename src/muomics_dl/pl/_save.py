"""Saving a figure for a journal."""

import os
from pathlib import Path
from typing import Any, BinaryIO

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .._utils.errors import check_choice
from .._utils.files import PathLike, replacing
from ._layout import EDITABLE_TEXT

# A PNG is quicker to write at this level. Journals want LZW in a TIFF.
_LZW = {"pil_kwargs": {"compression": "tiff_lzw"}}
_OPTIONS: dict[str, Any] = {"png": {"pil_kwargs": {"compress_level": 3}}, "tif": _LZW, "tiff": _LZW}


def save(
    drawn: Axes | Figure, path: PathLike | BinaryIO, *, format: str | None = None, dpi: float = 300
) -> None:
    """Save a plot at its exact size, with text that stays editable in SVG and PDF.

    Parameters
    ----------
    drawn
        What a plot returned, or a figure of your own.
    path
        The file to write, or a binary file that is open. An old file is replaced only once the new
        one is complete.
    format
        ``"pdf"``, ``"svg"``, ``"png"``, ``"tiff"`` or any other of matplotlib's. By default, what
        the file's name ends in.
    dpi
        The dots an inch of a bitmap, and of the crowded points in an SVG or a PDF.

    Examples
    --------
    >>> import io
    >>> import muomics_dl as mu
    >>> svg = io.BytesIO()
    >>> mu.pl.save(mu.pl.overview(mu.datasets.acc()), svg, format="svg")
    >>> b">Patients</text>" in svg.getvalue()
    True
    """
    figure = drawn.figure.figure
    assert isinstance(figure, Figure)
    if isinstance(path, str | os.PathLike):
        format = format or Path(path).suffix[1:].lower()
        with replacing(path) as draft, draft.open("wb") as file:
            save(figure, file, format=format, dpi=dpi)
        return
    check_choice("format", format, figure.canvas.get_supported_filetypes())
    engine = figure.get_layout_engine()
    with mpl.rc_context(
        {**EDITABLE_TEXT, "savefig.bbox": "standard", "text.hinting": "no_hinting"}
    ):
        # With a layout engine, savefig would draw everything twice.
        if engine is not None:
            engine.execute(figure)
        figure._layout_engine = None  # type: ignore[attr-defined]
        try:
            figure.savefig(path, format=format, dpi=dpi, **_OPTIONS.get(str(format), {}))
        finally:
            figure._layout_engine = engine  # type: ignore[attr-defined]
