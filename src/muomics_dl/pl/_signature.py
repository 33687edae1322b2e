"""A signature's accuracy against the size of its panel."""

from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator, PercentFormatter

from .. import _data
from . import _style

_BLUE, _ORANGE = "#0072b2", "#e69f00"


@_style.plot
def signature(
    mdata: _data.Data, *, key: str = "signature", width: float | None = None, ax: Axes | None = None
) -> Axes:
    """Draw cross-validated accuracy against the number of features, to choose a panel's size.

    Parameters
    ----------
    mdata
        A cohort on which :func:`muomics_dl.tl.signature` has run.
    key
        That tool's ``key_added``.
    width
        The width of a new figure in inches: 3.5 for one column of a journal, 7.2 for two.
    ax
        Where to draw.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=60, n_vars={"rna": 200})
    >>> _ = mu.tl.signature(mdata, "rna", groupby="true_subtype", n_features=20)
    >>> mu.pl.signature(mdata).get_xlabel()
    'Features in the panel'
    """
    result = _data.load(mdata, key, "signature")
    rows, guess = result.table("accuracy"), result.values["largest_share"]
    sizes, accuracy, chosen = rows["n_features"], rows["accuracy"], rows[rows["chosen"]]
    ax = _style.axes(ax, width or 5.5, 2.8)
    lower, upper = accuracy - rows["se"], (accuracy + rows["se"]).clip(upper=1)
    ax.fill_between(sizes, lower, upper, color=_BLUE, alpha=0.15, linewidth=0)
    handles = {
        "all patients (± 1 s.e.)": ax.plot(sizes, accuracy, ".-", color=_BLUE)[0],
        "mean of the subtypes": ax.plot(sizes, rows["balanced_accuracy"], "--", color=_ORANGE)[0],
        f"this signature ({chosen['n_features'].iloc[0]})": ax.scatter(
            chosen["n_features"], chosen["accuracy"], 60, "none", edgecolors=_style.INK, zorder=3
        ),
        "always the largest subtype": ax.axhline(guess, color=_style.INK, linestyle=":", lw=1),
    }
    ax.set(xscale="log", xlabel="Features in the panel", ylabel="Cross-validated accuracy")
    ticks = sizes[sizes.isin([5, 10, 20, 50, 100, 200, 500])]
    ax.set_xticks(ticks, map(str, ticks))
    ax.xaxis.set_minor_locator(NullLocator())
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.set_ylim(top=1.03)
    _style.side_legend(ax, list(handles.values()), list(handles))
    return ax
