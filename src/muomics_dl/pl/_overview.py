"""Which patient has which assay."""

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from .. import get
from .._data import Data
from . import _style

_PRESENT = "#0072b2"
_ABSENT = "#e8e8e8"
_HEIGHT = 0.7


@_style.plot
def overview(mdata: Data, *, width: float | None = None, ax: Axes | None = None) -> Axes:
    """Draw which patient has which assay.

    Each modality is a row, coloured where a patient has it. Patients with the same assays stand
    together, those with the most on the left.

    Parameters
    ----------
    mdata
        The cohort.
    width
        The width of a new figure in inches: 3.5 for one column of a journal, 7.2 for two.
    ax
        Where to draw.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mu.pl.overview(mu.datasets.acc()).get_title(loc="left")
    '92 patients, 45 with every assay'
    """
    sizes = get.overview(mdata, table="modalities")
    sizes = sizes.sort_values("n_patients", ascending=False, kind="stable")
    patterns = get.overview(mdata, table="patterns")
    widths = patterns["n_patients"]
    starts, total = widths.cumsum() - widths, widths.sum()

    ax = _style.axes(ax, width or 6, 0.7 + 0.3 * len(sizes))
    for row, mod in enumerate(sizes["modality"]):
        band = (row - _HEIGHT / 2, _HEIGHT)
        runs = list(zip(starts[patterns[mod]], widths[patterns[mod]], strict=True))
        ax.broken_barh([(0, total)], band, color=_ABSENT, linewidth=0)
        ax.broken_barh(runs, band, color=_PRESENT, linewidth=0, antialiased=False)
    rows = range(len(sizes))
    _style.name_rows(ax, sizes["modality"], share=0.25)
    counts = ax.secondary_yaxis("right")
    counts.set_yticks(
        rows,
        [f"{n:,} patients\n{p:,} features" for n, p in sizes[["n_patients", "n_features"]].values],
        fontsize=6.5,
    )
    for side, holder in (("left", ax), ("right", counts)):
        holder.spines[side].set_visible(False)
        holder.tick_params(axis="y", length=0)
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    ax.set(xlim=(0, total), xlabel="Patients")
    complete = widths[patterns[sizes["modality"]].all(axis=1)].sum()
    ax.set_title(
        f"{total:,} patients, {complete:,} with every assay", loc="left", fontsize="medium"
    )
    return ax
