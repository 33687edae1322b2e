"""Choosing the features of a modality that vary most."""

from collections.abc import Callable, Collection

import numpy as np
import pandas as pd

from .._data import Matrix
from .._stats.columnwise import map_columns
from .._utils.arrays import Array
from .feature_summaries import column_hashes, plain_spread, summarize
from .settings import ScalerSettings

REASONS = ("excluded", "missing", "constant", "low count", "duplicate", "low variability")

_SUMMARIES = ("n_measured", "minimum", "maximum", "inner_high", "mean", "robust_mean", "robust_sd")
_ROUNDING = 1 + 1e-4


def select_features(
    values: Matrix,
    read: Callable[[slice | Array], Array],
    settings: ScalerSettings,
    least_counted: float,
    exclude: Collection[str],
) -> tuple[pd.DataFrame, pd.Series]:
    """Return the summaries of the selected features by name, and why each other was dropped.

    `read` gives all patients' transformed values for some features.
    """
    height, features = max(1, values.shape[0] // 4), values.features
    measured = np.zeros(values.shape[0], bool)

    def screen(columns: Array) -> Array:
        block = read(slice(columns[0], columns[-1] + 1))
        if not measured.all():
            measured[~np.isnan(block).all(axis=1)] = True
        return np.array([*plain_spread(block), np.fmax.reduce(block, axis=0)])

    def describe(columns: Array) -> Array:
        block = read(columns)
        summary = summarize(block)
        hashes = column_hashes(block) >> np.uint64(11)  # as many bits as a float holds
        return np.array([*(summary[name] for name in _SUMMARIES), hashes], dtype=np.float64)

    n_measured, spread, highest = map_columns(screen, np.arange(len(features)), height=height)
    needed = max(1.0, (1 - settings.max_missing) * measured.sum())
    failed = [features.isin(exclude), n_measured < needed, (spread == 0) & settings.drop_constant]
    reasons = np.select(failed, REASONS[:3], REASONS[-1]).astype(object)
    waiting = np.flatnonzero(reasons == REASONS[-1])
    waiting = waiting[np.argsort(-spread[waiting], kind="stable")]
    if not settings.drop_constant or not (highest >= least_counted).any():
        least_counted = -np.inf

    # A robust summary needs a sort. It is spared for the features whose plain standard deviation
    # is below the robust ones of enough others.
    wanted, parts = settings.n_features or len(features), []
    ranked, n_next = pd.DataFrame(columns=_SUMMARIES), wanted + wanted // 4
    while n_next and len(waiting):
        columns, waiting = np.sort(waiting[:n_next]), waiting[n_next:]
        described = map_columns(describe, columns, height=height).T
        parts.append(pd.DataFrame(described, columns, [*_SUMMARIES, "hash"]))
        ranked = _rank(pd.concat(parts), features, reasons, settings, least_counted).head(wanted)
        bar = ranked["robust_sd"].iloc[-1] if len(ranked) == wanted else 0
        n_next = min(np.count_nonzero(spread[waiting] * _ROUNDING >= bar), 2 * n_next)
    reasons[ranked.index.to_numpy(np.intp)] = ""
    summary = ranked.set_axis(features[ranked.index.to_numpy(np.intp)]).sort_index()
    return summary, pd.Series(reasons, features)


def _rank(
    summary: pd.DataFrame,
    features: pd.Index,
    reasons: Array,
    settings: ScalerSettings,
    least_counted: float,
) -> pd.DataFrame:
    """Sort the usable features from the most variable down, noting in `reasons` why any is not."""
    # float32 rounding can leave a trace of variance in a constant.
    constant = (
        summary["robust_sd"] <= 1e-6 * summary["robust_mean"].abs()
    ) & settings.drop_constant
    scarce = summary["inner_high"] < least_counted
    scarce &= not (scarce | constant).all()
    reasons[summary.index] = np.select([constant, scarce], REASONS[2:4], REASONS[-1])
    usable = summary[~(constant | scarce)]
    # Ties go by name, so that the order of the features changes nothing.
    usable = usable.iloc[features[usable.index].argsort()]
    ranked = usable.sort_values("robust_sd", ascending=False, kind="stable")
    repeated = ranked.pop("hash").duplicated() & settings.deduplicate
    reasons[ranked.index[repeated]] = "duplicate"
    return ranked[~repeated]
