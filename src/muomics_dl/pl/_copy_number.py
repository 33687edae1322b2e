"""Gains and losses along the genome."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from .. import _data
from .._clinical.variables import known_groups
from .._pathways.copy_number import Ploidy, shares_altered
from .._pathways.genome import locate
from .._utils.arrays import Array
from ..get._values import measure_of, ploidy_of, shown_values
from . import _layout, _style
from ._panels import only_modality

_LANE = 2.75  # from one group's baseline to the next, where all its patients reach 1
_INCHES_A_NAME = 0.125


@_style.plot
def copy_number(
    mdata: _data.Data,
    mod: str | None = None,
    *,
    groupby: str = "subtype",
    threshold: float | None = None,
    layer: str | None = None,
    width: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the share of each group with a gain or a loss, along the genome.

    Places come from ``chromosome`` and ``start`` in the modality's ``var``, from a column of
    cytobands, or else from human gene symbols. Without positions every feature is equally wide.
    Beside each group's name stands the median share of the genome that its patients have altered.

    Parameters
    ----------
    mdata
        The cohort.
    mod
        A modality of copy number; not needed if there is only one such.
    groupby
        The ``obs`` column of groups.
    threshold
        How far from neutral a gain or a loss begins. By default 0.2, which suits log2 ratios and
        takes any of GISTIC's calls, or 0.3 for numbers of copies. Lower it for impure tumours;
        pass 2 for only GISTIC's amplifications and deep losses.
    layer
        Read this layer in place of ``X``.
    width
        The width of a new figure in inches: 3.5 for one column of a journal, 7.2 for two.
    ax
        Where to draw. By default, in a new figure.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> ax = mu.pl.copy_number(mu.datasets.acc(), groupby="subtype_coc")
    >>> ax.get_xlabel()
    'Chromosome'
    """
    if threshold is not None and not threshold > 0:
        raise ValueError(f"threshold={threshold!r} must be above 0; it applies in both directions.")
    names = [_data.modality_name(mdata, mod)] if mod or layer else list(_data.modalities(mdata))
    fitting = [name for name in names if measure_of(mdata, name, layer) == "copy_number"]
    mod = only_modality(mod, fitting, "This plot needs a modality of copy number")
    values = shown_values(mdata, mod, layer=layer)[0].dropna(how="all")
    labels = known_groups(_data.compared_groups(mdata, groupby)).loc[values.index]
    sizes = labels.value_counts(sort=False).loc[lambda n: n > 0]
    places = locate(_data.feature_table(mdata, mod))
    if places.empty:
        raise ValueError(
            f"Modality {mod!r} does not say where its features lie. Give its var the columns "
            "'chromosome' and 'start', or 'cytoband'."
        )
    values = values[places.index]
    edges, spans = _lay_out(places)
    lengths = np.diff(edges)
    ploidy = ploidy_of(mdata, mod, layer)
    calls = Ploidy(ploidy.neutral, threshold or ploidy.threshold).calls(values.to_numpy())

    ax = _style.axes(ax, width or _style.PAGE, 0.45 + 0.78 * len(sizes))
    colors = _data.group_colors(mdata, groupby)
    for lane, (group, n_patients) in enumerate(sizes.items()):
        members = calls[labels == group]
        _draw_lane(ax, edges, members, -_LANE * lane)
        altered = np.median((np.abs(members) > 0) @ lengths / (~np.isnan(members) @ lengths))
        note = f" (n = {n_patients:,}; {altered:.0%} altered)"
        name = _style.label(group, max(8, _style.characters(ax, 0.8) - len(note)), 1)
        for shift, text, color in ((0, "■", colors[group]), (8, name + note, _style.INK)):
            place = (0, 1 - _LANE * lane), (shift, 2)
            ax.annotate(
                text, *place, textcoords="offset points", size=7, color=color, in_layout=False
            )
    _label_axes(ax, edges[-1], spans, len(sizes))
    handles = [Patch(color=_style.UP), Patch(color=_style.DOWN)]
    ax.legend(
        handles,
        ["gain", "loss"],
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=2,
        frameon=False,
        fontsize=7,
        handlelength=1,
        borderpad=0,
        borderaxespad=0,
        columnspacing=1,
        handletextpad=0.4,
    )
    return ax


def _lay_out(places: pd.DataFrame) -> tuple[Array, pd.DataFrame]:
    """Return the features' edges, and the chromosomes' spans."""
    if not places["start"].count():
        edges = np.arange(len(places) + 1.0)
    else:
        # A feature reaches halfway to its neighbours.
        middles = (places["start"] + places["end"]) / 2
        following = middles.groupby(places["chromosome"]).shift(-1)
        stops = ((middles + following) / 2).fillna(places["end"])
        stops = stops.groupby(places["chromosome"]).cummax()
        steps = stops.groupby(places["chromosome"]).diff().fillna(stops)
        edges = np.append(0, steps.cumsum())
    bounds = pd.DataFrame({"start": edges[:-1], "stop": edges[1:]})
    by_chromosome = bounds.groupby(places["chromosome"].to_numpy(), sort=False)
    return edges, by_chromosome.agg({"start": "min", "stop": "max"})


def _draw_lane(ax: Axes, edges: Array, calls: Array, baseline: float) -> None:
    for sign, color in ((1, _style.UP), (-1, _style.DOWN)):
        shares = np.append(shares_altered(calls, sign), 0)
        steps = np.append(np.flatnonzero(np.diff(shares[:-1], prepend=-1)), len(shares) - 1)
        heights = baseline + sign * shares[steps]
        ax.fill_between(edges[steps], baseline, heights, step="post", color=color, linewidth=0)


def _label_axes(ax: Axes, length: float, spans: pd.DataFrame, n_lanes: int) -> None:
    baselines = -_LANE * np.arange(n_lanes)
    shaded = spans.iloc[::2]
    bands = list(zip(shaded["start"], shaded["stop"] - shaded["start"], strict=True))
    for baseline in baselines:
        ax.broken_barh(bands, (baseline - 1, 2), color="#f1f1f1", linewidth=0, zorder=0)
    ax.hlines(baselines, 0, length, color=_style.INK, linewidth=0.4)
    ticks: dict[float, str] = {}
    gap = length * _INCHES_A_NAME / (_layout.room(ax)[0] - 0.5)
    for name, middle in spans.mean(axis=1).items():
        if middle - max(ticks, default=-np.inf) >= gap:
            ticks[middle] = name
    ax.set_xticks(list(ticks), list(ticks.values()), size=6)
    ax.set_yticks((baselines[:, None] + [1, 0, -1]).ravel(), ["100", "0", "100"] * n_lanes, size=6)
    ax.set(xlim=(0, length), ylim=(baselines[-1] - 1, _LANE - 1.1), ylabel="Patients (%)")
    ax.set_xlabel("Chromosome")
    ax.tick_params(axis="x", length=0)
    ax.spines[:].set_visible(False)
