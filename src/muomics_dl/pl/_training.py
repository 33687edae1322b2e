"""Loss against epoch."""

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from .. import _data, get
from . import _style


@_style.plot
def training(
    mdata: _data.Data, *, key: str | None = None, width: float | None = None, ax: Axes | None = None
) -> Axes:
    """Draw each stage's loss by epoch, as the mean of the members and faintly for each.

    Parameters
    ----------
    mdata
        A cohort on which ``tl.sda``, ``tl.dbn`` or ``tl.fine_tune`` has run.
    key
        The result's key in `uns`. By default, that of the only embedding.
    width
        The width of a new figure in inches: 3.5 for one column of a journal, 7.2 for two.
    ax
        Where to draw. By default, in a new figure.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.acc()
    >>> mu.pp.normalize(mdata)
    >>> encoder = mu.tl.sda(mdata, epochs=5)
    >>> mu.pl.training(mdata).get_xlabel()
    'Epoch'
    """
    losses = get.training(mdata, key=key)
    if losses.empty:
        raise ValueError("This network was set in closed form, so there is no loss to draw.")
    ax = _style.axes(ax, width or 5, 2.6)
    stages = losses.groupby("stage", sort=False)
    handles = {}
    for (stage, rows), color in zip(stages, _data.palette(stages.ngroups), strict=True):
        if rows["member"].nunique() > 1:
            for _, run in rows.groupby("member"):
                ax.plot(run["epoch"], run["loss"], color=color, linewidth=0.5, alpha=0.25)
        mean = rows.groupby("epoch")["loss"].mean()
        marker = "o" if len(mean) == 1 else None
        (handles[stage],) = ax.plot(mean.index, mean, color=color, linewidth=1.4, marker=marker)
    if losses["loss"].max() > 20 * losses["loss"].min() > 0:
        ax.set_yscale("log")
    ax.xaxis.set_major_locator(MaxNLocator(nbins="auto", integer=True))
    ax.set(xlabel="Epoch", ylabel="Loss per patient")
    if len(handles) > 1:
        _style.side_legend(ax, list(handles.values()), list(map(_style.label, handles)), "Stage")
    return ax
