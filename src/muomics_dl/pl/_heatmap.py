"""The groups across all assays: the first figure of a subtype paper."""

import re
from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .. import _data
from .._clinical.variables import known_groups
from .._utils.arguments import Names, as_list
from .._utils.errors import check_count
from ..get._values import in_usual_order, measure_of
from . import _layout, _style
from ._heatmap_blocks import ColorScale, choose_rows, read_block
from ._panels import say_empty, stored_test
from ._strips import HEADING_ROWS, ROW_INCHES, TRACK_ROWS, Strips, read_tracks

Tracks: TypeAlias = Names | Mapping[str, str] | None

_DEFAULT_TRACKS = re.compile("age|sex|gender|stage|grade", re.I)
_DEFAULT_ROWS = 64
_MOST_A_GROUP = 10
_MOST_INCHES = 30
_KEY_INCHES = 6  # square inches, about


@_style.plot
def heatmap(
    mdata: _data.Data,
    *,
    groupby: str = "subtype",
    mods: Names | None = None,
    features: Mapping[str, Names] | None = None,
    n_features: int | None = None,
    tracks: Tracks = None,
    key: str = "differential",
    width: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the groups across the assays: a block an assay and a column a patient, under tracks.

    Expression is drawn as z-scores. Copy number, methylation and mutations keep their own scales,
    so that a loss looks like a loss. Grey means not measured.

    Parameters
    ----------
    mdata
        The cohort.
    groupby
        The ``obs`` column of groups. Patients with no label are left out.
    mods
        The modalities, from the top down. By default those in `features`, or else all.
    features
        The features to draw, by modality, such as ``{"rna": ["CA9", "VHL"]}``. Other modalities
        show each group's strongest significant markers in either direction, with one row for a
        copy-number event. These come from :func:`muomics_dl.tl.differential` if it has run on
        these groups, and otherwise from a t-test at an FDR of 0.05.
    n_features
        How many markers to take for each group and modality. By default as many as fit, up to ten.
    tracks
        ``obs`` columns to draw above, or a dict from columns to the titles to print. By default
        age, sex, stage and grade, where present.
    key
        The ``key_added`` of the differential tests.
    width
        The width of a new figure in inches: 3.5 for one column of a journal, 7.2 for two.
    ax
        Where to draw. By default, in a new figure.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> ax = mu.pl.heatmap(
    ...     mu.datasets.acc(),
    ...     groupby="subtype_coc",
    ...     features={"rna": ["CDK1", "CCNB1"], "cna": "CDKN2A"},
    ...     tracks={"purity": "Purity"},
    ... )
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['subtype_coc', 'Purity', 'CDK1', 'CCNB1', 'CDKN2A']
    """
    if features is not None and not isinstance(features, Mapping):
        raise ValueError('features= must name the modalities, as in {"rna": ["CA9", "VHL"]}.')
    given = features or {}
    names = as_list([*as_list(mods), *given]) or in_usual_order(mdata, _data.modalities(mdata))
    labels = _ordered_labels(mdata, groupby, names)
    variables = read_tracks(mdata, track_titles(mdata, tracks, groupby), labels.index)
    header_rows = TRACK_ROWS * (1 + len(variables))
    is_default = n_features is None
    if n_features is None:
        rows = _DEFAULT_ROWS if ax is None else _rows_that_fit(ax) - header_rows
        each = (rows / len(names) - HEADING_ROWS * (ax is not None)) / labels.nunique()
        n_features = int(np.clip(each + 0.4 * (ax is None), 1, _MOST_A_GROUP))
    check_count("n_features", n_features)

    blocks = {}
    for mod in names:
        result = stored_test(mdata, mod, key, groupby)
        if mod in given:
            chosen = {name: name for name in as_list(given[mod])}
        else:
            # A row of copy number stands for hundreds of features, so it is worth more of them.
            more = is_default and ax is None and measure_of(mdata, mod) == "copy_number"
            chosen = choose_rows(mdata, mod, result, labels, n_features + 2 * more)
        if chosen:
            layer = None if result is None else result.params["layer"]
            values, scale = read_block(mdata, mod, list(chosen.values()), layer)
            blocks[mod] = values.set_axis(list(chosen), axis=1).reindex(labels.index), scale

    n_rows = header_rows + sum(values.shape[1] + HEADING_ROWS for values, _ in blocks.values())
    ax = _style.axes(ax, width or _style.PAGE, min(0.15 + ROW_INCHES * n_rows, _MOST_INCHES))
    if not blocks:
        say_empty(ax, "No feature is significant")
        return ax
    strips = Strips(ax, labels, _data.group_colors(mdata, groupby))
    for variable in variables:
        strips.track(variable)
    _draw_blocks(strips, blocks)
    strips.finish(share=0.45 if set(blocks) & set(_data.derived_modalities(mdata)) else 0.3)
    return ax


def _draw_blocks(strips: Strips, blocks: dict[str, tuple[pd.DataFrame, ColorScale]]) -> None:
    sharing: dict[tuple[str, float, float], list[str]] = {}
    for mod, (values, scale) in blocks.items():
        strips.heading(mod)
        strips.image(values.to_numpy().T, list(values), scale.cmap, scale.low, scale.high)
        sharing.setdefault((scale.title, scale.low, scale.high), []).append(mod)
    for mods in sharing.values():
        blocks[mods[0]][1].explain(strips.key, mods)


def _rows_that_fit(ax: Axes) -> float:
    width, height = _layout.room(ax)
    return (height - _KEY_INCHES / width) / (0.85 * ROW_INCHES)


def _ordered_labels(mdata: _data.Data, groupby: str, mods: list[str]) -> pd.Series:
    """Sort patients by group, then by the assays they lack, so that gaps form blocks."""
    labels = known_groups(_data.compared_groups(mdata, groupby))
    labels = labels.loc[_data.patients(mdata, mods)].dropna()
    if labels.empty:
        raise ValueError(f"No patient with a label in {groupby!r} has any of these modalities.")
    lacking = sorted((~labels.index.isin(_data.patients(mdata, mod)) for mod in mods), key=np.sum)
    return labels.iloc[np.lexsort([*lacking, labels.cat.codes])].cat.remove_unused_categories()


def track_titles(mdata: _data.Data, tracks: Tracks, groupby: str) -> dict[str, str]:
    """Map the columns of a `tracks` argument to their titles."""
    if tracks is None:
        usual = filter(_DEFAULT_TRACKS.fullmatch, _data.column_names(mdata))
        tracks = [name for name in usual if name != groupby]
    return dict(tracks) if isinstance(tracks, Mapping) else {name: name for name in as_list(tracks)}
