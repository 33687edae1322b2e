"""Who carries which mutation."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.transforms import ScaledTranslation

from .. import _data
from .._clinical.variables import known_groups
from .._utils.arguments import Names, as_list
from .._utils.errors import check_count, examples
from .._utils.text import format_p
from . import _layout, _style
from ._heatmap import Tracks, track_titles
from ._heatmap_blocks import UNALTERED
from ._panels import only_modality, say_empty, stored_test
from ._strips import ROW_INCHES, TRACK_ROWS, Strips, read_tracks

# Each class keeps its colour from one cohort to the next.
_CLASS_COLORS = {
    "missense": "#1b8a3d",
    "nonsense": "#111111",
    "frameshift": "#2a6fb0",
    "splice site": "#ee8a1c",
    "in-frame": "#a8327f",
}
_CLASS_NAMES = {
    "Missense_Mutation": "missense",
    "Nonsense_Mutation": "nonsense",
    "Frame_Shift_Del": "frameshift",
    "Frame_Shift_Ins": "frameshift",
    "Splice_Site": "splice site",
    "In_Frame_Del": "in-frame",
    "In_Frame_Ins": "in-frame",
}
_OTHER_COLORS = ["#c5362c", "#8c510a", "#56c4e9", "#d4c20a", "#6a51a3", "#ff9fb5"]
_BURDEN_ROWS = 3.5
_COLUMN_INCHES = 0.22
_MOST_GROUPS = 10  # of which the percentages are printed
_ROOM_FOR_FDR = 3.6  # inches beside the percentages


@_style.plot
def mutations(
    mdata: _data.Data,
    mod: str | None = None,
    *,
    groupby: str = "subtype",
    features: Names | None = None,
    n_features: int = 20,
    tracks: Tracks = (),
    key: str = "differential",
    layer: str | None = None,
    width: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw an oncoprint: genes in rows, and patients in columns by group.

    Cells are coloured by the class of the variant, if the mutations were read from a MAF. The bars
    on top count each patient's mutated genes, among all in the modality. On the right stands the
    percentage of each group that carries the gene. If :func:`muomics_dl.tl.differential` has tested
    these groups, the significant genes come first, with their smallest FDR or, in a narrow figure,
    a star.

    Parameters
    ----------
    mdata
        The cohort.
    mod
        A modality of 0/1 values; not needed if there is only one such.
    groupby
        The ``obs`` column of groups.
    features
        The genes to draw. By default a third are the most often mutated in the cohort, and the
        rest are the most significant.
    n_features
        How many genes to draw, if they are not named.
    tracks
        ``obs`` columns to draw above, or a dict from columns to the titles to print.
    key
        The ``key_added`` of the test, if there was one.
    layer
        Read this layer in place of ``X``.
    width
        The width of a new figure in inches: 3.5 for one column of a journal, 7.2 for two.
    ax
        Where to draw. By default, in a new figure.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=60, n_vars={"mutations": 30})
    >>> ax = mu.pl.mutations(mdata, groupby="true_subtype", n_features=5)
    >>> ax.images[1].get_array().shape
    (5, 60)
    """
    check_count("n_features", n_features)
    names = [_data.modality_name(mdata, mod)] if mod or layer else list(_data.modalities(mdata))
    binary = [name for name in names if _data.kind_of(mdata, name, layer) == "binary"]
    mod = only_modality(mod, binary, "An oncoprint needs a modality of 0 and 1")
    labels = known_groups(_data.compared_groups(mdata, groupby)).dropna()
    matrix = _data.matrix(mdata, mod, layer).restrict(labels.index)
    carried = pd.DataFrame(matrix.read(), matrix.patients, matrix.features).dropna(how="all")
    fdr = _significant(stored_test(mdata, mod, key, groupby), layer)
    genes = as_list(features)
    if features is None:
        frequent = carried.sum().sort_index().sort_values(ascending=False, kind="stable")
        # In a hypermutated group thousands of genes differ, and would crowd out the drivers.
        common = frequent.index[frequent > 0]
        ranked = as_list([*fdr.index, *common])
        kept = as_list([*common[: n_features // 3], *ranked])[:n_features]
        genes = [gene for gene in ranked if gene in kept]
    elif unknown := [name for name in genes if name not in carried]:
        raise ValueError(f"Modality {mod!r} has no feature {examples(unknown)}.")

    # Carriers of the first gene come first, then of the second: the usual staircase.
    labels = labels.loc[carried.index].cat.remove_unused_categories()
    labels = labels.iloc[
        np.lexsort([*-carried[genes].fillna(0).to_numpy().T[::-1], labels.cat.codes])
    ]
    carried = carried.loc[labels.index]
    variables = read_tracks(mdata, track_titles(mdata, tracks, groupby), labels.index)
    n_rows = len(genes) + _BURDEN_ROWS + TRACK_ROWS * (1 + len(variables))
    ax = _style.axes(ax, width or _style.PAGE, 0.2 + 1.15 * ROW_INCHES * n_rows)
    if not genes or carried.empty:
        say_empty(ax, "No labelled patient carries a mutation")
        return ax

    colors = _data.group_colors(mdata, groupby)
    strips = Strips(ax, labels, colors)
    for variable in variables:
        strips.track(variable)
    classes, legend = _classes(mdata, mod, carried[genes], layer)
    palette, top = ListedColormap(list(legend.values())), strips.top
    strips.image(classes.to_numpy().T, genes, palette, -0.5, len(legend) - 0.5)
    strips.key.levels("", legend)
    ax.hlines(top + np.arange(1, len(genes)), 0, len(labels), color="white", linewidth=1.2)
    _draw_burden(ax, carried.sum(axis=1))
    is_wide = _layout.room(ax)[0] - _COLUMN_INCHES * labels.nunique() > _ROOM_FOR_FDR
    notes = fdr.reindex(genes).dropna().map(lambda p: format_p(p).removeprefix("= "))
    if len(notes) and not is_wide:
        notes[:] = "*"
        strips.key.note("* significant")
    points = strips.finish(top=-_BURDEN_ROWS, share=0.2)
    shares = carried[genes].groupby(labels, observed=True).mean()
    _write_shares(
        ax, shares if len(shares) <= _MOST_GROUPS else shares[:0], notes, colors, top, points
    )
    return ax


def _significant(result: _data.Result | None, layer: str | None) -> pd.Series:
    """Return the smallest FDR of each significant gene, rising."""
    if result is None or result.params["layer"] != layer:
        return pd.Series(dtype=float)
    found = result.table("features").query("significant")
    return found.groupby("feature", observed=True)["fdr"].min().sort_values(kind="stable")


def _classes(
    mdata: _data.Data, mod: str, carried: pd.DataFrame, layer: str | None
) -> tuple[pd.DataFrame, dict[str, str]]:
    """Return each cell's place in the legend, and the legend."""
    adata = _data.modality(mdata, mod)
    if layer or "variant_class" not in adata.layers or "variant_classes" not in adata.uns:
        return carried, {"wild type": UNALTERED, "mutated": _style.INK}
    matrix = _data.matrix(mdata, mod, "variant_class")
    stored = matrix.read(
        matrix.features.get_indexer(carried.columns), matrix.patients.get_indexer(carried.index)
    )
    terms = [str(term) for term in adata.uns["variant_classes"]]
    spelled = ["other", *(_CLASS_NAMES.get(term, term.replace("_", " ")) for term in terms)]
    names = np.array(spelled, object)[np.nan_to_num(stored).astype(int)]
    names[carried.to_numpy() != 1] = "wild type"
    present = pd.Series(names.ravel()).value_counts().index
    legend = {"wild type": UNALTERED} | {n: c for n, c in _CLASS_COLORS.items() if n in present}
    others = [name for name in present if name not in legend]
    if len(others) > len(_OTHER_COLORS):
        others = [*[name for name in others if name != "other"][: len(_OTHER_COLORS) - 1], "other"]
    legend |= dict(zip(others, _OTHER_COLORS, strict=False))
    places = pd.Index(legend).get_indexer(names.ravel()).reshape(names.shape) % len(legend)
    return pd.DataFrame(places, carried.index, carried.columns).where(carried.notna()), legend


def _draw_burden(ax: Axes, burden: pd.Series) -> None:
    # One hypermutated tumour would flatten all the other bars.
    limit = max(1, int(min(burden.max(), 2 * burden.quantile(0.95))))
    heights = 0.3 + burden.clip(upper=limit).to_numpy() / limit * (_BURDEN_ROWS - 0.8)
    edges = np.arange(len(burden) + 1)
    ax.fill_between(edges, -0.3, -np.append(heights, 0), step="post", color="#555555", lw=0)
    note = f"mutated\ngenes, 0\N{EN DASH}{limit}" + "+" * bool(burden.max() > limit)
    ax.annotate(
        note,
        (0, -_BURDEN_ROWS / 2),
        (-2, 0),
        textcoords="offset points",
        ha="right",
        va="center",
        size=6,
    )


def _write_shares(
    ax: Axes,
    shares: pd.DataFrame,
    notes: pd.Series,
    colors: dict[str, str],
    top: float,
    points: float,
) -> None:
    """Write a column of percentages for each group, under its colour, and then the FDRs."""
    columns = [
        ("■", colors[group], [f"{100 * share:.0f}".replace("nan", "") for share in row])
        for group, row in shares.iterrows()
    ]
    step, is_wide = _COLUMN_INCHES * points / 6.5, not notes.eq("*").any()
    if len(notes):
        texts = [notes.get(gene, "") for gene in shares.columns]
        columns.append(("FDR" if is_wide else "", _style.INK, texts))

    def write(inches: float, row: float, text: str, side: str, color: str = _style.INK) -> None:
        shift = ScaledTranslation(inches, 0, ax.figure.dpi_scale_trans)
        place = ax.get_yaxis_transform() + shift
        ax.text(1, row, text, transform=place, ha=side, va="center", size=points, color=color)

    for number, (head, color, cells) in enumerate(columns):
        is_share = number < len(shares)
        inches = step * (number + (1 if is_share else 0.4 if is_wide else 0.1))
        write(inches, 0.5, head, "right" if is_share else "left", color)
        for row, text in enumerate(cells):
            if text:
                write(inches, top + row + 0.5, text, "right" if is_share else "left")
    if len(shares):
        write(step * len(shares), -0.8, "% mutated" if len(shares) > 2 else "%", "right")
