"""Each sample's quality in each assay."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from .. import _data, get
from .._utils.errors import check_choice
from . import _style

_MEASURES = {
    "level": "Level",
    "detection": "Detection rate",
    "likeness": "Likeness to\nthe cohort",
    "fit": "Fit to the patient's\nother assays",
}
_FLAGS = {
    "failed": ("#000000", "X"),
    "outlier": ("#d55e00", "D"),
    "duplicate": ("#009e73", "s"),
    "mismatch": ("#0072b2", "^"),
    "sex": ("#cc79a7", "v"),
}


@_style.plot
def qc(
    mdata: _data.Data,
    *,
    measure: str | None = None,
    width: float | None = None,
    ax: Axes | None = None,
) -> Axes | Figure:
    """Draw each sample as a dot, in a row for each assay, with the flagged ones marked.

    Parameters
    ----------
    mdata
        A cohort on which :func:`muomics_dl.pp.qc` or :func:`muomics_dl.tl.subtype` has run.
    measure
        ``"level"``, ``"detection"``, ``"likeness"`` or ``"fit"``. By default each gets a panel;
        with `ax`, likeness is drawn.
    width
        The width of a new figure in inches: 3.5 for one column of a journal, 7.2 for two.
    ax
        Where to draw one measure.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=60, n_vars={"rna": 200, "protein": 40})
    >>> mu.pp.qc(mdata)
    >>> mu.pl.qc(mdata, measure="detection").get_xlabel()
    'Detection rate'
    """
    samples = get.qc(mdata)
    if measure is not None:
        check_choice("measure", measure, _MEASURES)
    names = [name for name in _MEASURES if samples[name].count()]
    names = [measure or "likeness"] if measure or ax is not None else names
    places, mods = samples["modality"].factorize()
    samples["y"] = places + np.random.default_rng(0).uniform(-0.3, 0.3, len(samples))
    samples["flag"] = samples["flags"].str.partition(",")[0]
    height = 1.3 + 0.35 * len(mods)
    if ax is None:
        width = width or (_style.PAGE if len(names) > 1 else _style.COLUMN)
        n_rows = math.ceil(len(names) / max(1, int(width / 1.6)))
        figure = _style.new_figure(width, height * n_rows)
        grid = figure.subplots(n_rows, math.ceil(len(names) / n_rows), sharey=True, squeeze=False)
        axes = list(grid.flat[: len(names)])
        for unused in grid.flat[len(names) :]:
            unused.remove()
    else:
        axes = [ax]
    flagged = {flag: samples[samples["flag"] == flag] for flag in _FLAGS}
    flagged = {flag: rows for flag, rows in flagged.items() if len(rows)}
    usual = samples[samples["flag"] == ""]
    for panel, name in zip(axes, names, strict=True):
        _style.tidy(panel).set_xlabel(_MEASURES[name])
        panel.scatter(usual[name], usual["y"], 3, "#777777", lw=0, alpha=0.5, rasterized=True)
        for flag, rows in flagged.items():
            panel.scatter(rows[name], rows["y"], 16, _FLAGS[flag][0], marker=_FLAGS[flag][1], lw=0)
    axes[0].set_yticks(range(len(mods)), [_style.label(mod, 16, 1) for mod in mods])
    axes[0].set_ylim(len(mods) - 0.5, -0.5)
    if flagged:
        handles = [
            Line2D([], [], color=_FLAGS[x][0], marker=_FLAGS[x][1], ls="", ms=4) for x in flagged
        ]
        labels = [f"{flag} ({len(rows)})" for flag, rows in flagged.items()]
        if len(axes) == 1:
            _style.side_legend(axes[0], handles, labels)
        else:
            columns = 5 if figure.get_figwidth() > 5 else 3
            figure.legend(handles, labels, loc="outside lower center", ncols=columns, frameon=False)
    return figure if len(axes) > 1 else axes[0]
