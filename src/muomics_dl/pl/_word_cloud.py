"""Word clouds of correlated features."""

from importlib.util import find_spec
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import PathPatch
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D

from .. import _data, get
from .._utils.errors import check_count
from . import _style
from ._panels import panels, say_empty

_WIDTH, _HEIGHT = 480, 280


@_style.plot
def word_cloud(
    mdata: _data.Data,
    mod: str | None = None,
    *,
    group: str | None = None,
    key: str = "correlate",
    n_features: int = 10,
    width: float | None = None,
    ax: Axes | None = None,
) -> Axes | Figure:
    """Draw the features most correlated with each group, as in Young et al. (2017).

    A larger, darker word has a higher correlation than others of its cloud; clouds cannot be
    compared. Needs the extra ``muomics-dl[wordcloud]``.

    Parameters
    ----------
    mdata
        A cohort on which :func:`muomics_dl.tl.correlate` has run.
    mod
        The modality; not needed if there is only one.
    group
        The group to draw. By default each has a panel.
    key
        That tool's ``key_added``.
    n_features
        How many of the highest positive correlations to show, significant or not.
    width
        The width of a new figure in inches: 3.5 for one column of a journal, 7.2 for two.
    ax
        Where to draw a single group.

    Returns
    -------
    The Axes for one group; the Figure for several.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=60, n_vars={"rna": 200})
    >>> mu.tl.correlate(mdata, "rna", groupby="true_subtype")
    >>> len(mu.pl.word_cloud(mdata, "rna", group="1").patches)
    10
    """
    if find_spec("wordcloud") is None:
        raise ImportError("Word clouds need an extra: pip install 'muomics-dl[wordcloud]'.")
    check_count("n_features", n_features)
    table = get.correlate(mdata, mod, group=group, key=key)
    params = _data.load(mdata, key, "correlate", mod=_data.modality_name(mdata, mod)).params
    colors = _data.group_colors(mdata, params["groupby"])
    shown = list(table["group"].unique())
    drawn, axes = panels(shown, ax, width, 1.7, 1.5)
    for name, panel in zip(shown, axes, strict=True):
        _style.title(panel, name, 0.9)
        best = table[(table["group"] == name) & (table["correlation"] > 0)].head(n_features)
        if best.empty:
            say_empty(panel, "No positive correlation")
        else:
            _draw(panel, best.set_index("feature")["correlation"], colors[name])
    return drawn


def _draw(ax: Axes, correlations: pd.Series, color: str) -> None:
    from wordcloud import WordCloud

    font = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
    # Top correlations differ little, so sizes are spread over the range that is shown.
    strength = 1 - 0.6 * (correlations.max() - correlations) / (np.ptp(correlations) or 1)
    # A word that does not fit is shrunk with all after it, so start at a size at which all fit.
    widths = 0.72 * strength * strength.index.str.len()
    largest = min(70, _WIDTH / widths.max(), np.sqrt(0.35 * _WIDTH * _HEIGHT / (widths @ strength)))
    cloud = WordCloud(
        font_path=str(font),
        width=_WIDTH,
        height=_HEIGHT,
        margin=18,
        prefer_horizontal=1,
        relative_scaling=1,
        max_words=len(strength),
        max_font_size=int(largest),
        random_state=0,
    ).generate_from_frequencies(strength.to_dict())
    # Outlines, unlike the library's bitmap, stay sharp in a PDF.
    for (word, weight), size, (top, left), _, _ in cloud.layout_:
        text = word.replace("$", r"\$")
        outline = TextPath((0, 0), text, size=size, prop=FontProperties(fname=font))
        ink = outline.vertices[outline.codes != TextPath.CLOSEPOLY]
        place = Affine2D().translate(left - ink[:, 0].min(), _HEIGHT - top - ink[:, 1].max())
        shade = 1 - (1 - np.array(to_rgb(color))) * (0.35 + 0.65 * weight)
        ax.add_artist(
            PathPatch(place.transform_path(outline), color=tuple(shade), linewidth=0, label=word)
        )
    ax.set(xlim=(0, _WIDTH), ylim=(0, _HEIGHT), aspect="equal", xticks=[], yticks=[])
    ax.spines[:].set(visible=True, color="#dddddd")
