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
_REASONS = np.array(REASONS, dtype=object)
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
    reasons = _REASONS[np.select(failed, [0, 1, 2], -1)]
    waiting = np.flatnonzero(~np.any(failed, axis=0))
    waiting = waiting[np.argsort(-spread[waiting], kind="stable")]
    if not settings.drop_constant or not (highest >= least_counted).any():
        least_counted = -np.inf

    # A robust summary needs a sort. It is spared for the features whose plain standard deviation
    # is below the robust ones of enough others.
    wanted = settings.n_features or len(features)
    described, ranked = np.empty((len(_SUMMARIES) + 1, len(features))), waiting[:0]
    n_done, n_next = 0, wanted + wanted // 4
    while n_next and n_done < len(waiting):
        columns = np.sort(waiting[n_done : n_done + n_next])
        described[:, columns] = map_columns(describe, columns, height=height)
        n_done += len(columns)
        summary = dict(zip((*_SUMMARIES, "hash"), described[:, waiting[:n_done]], strict=True))
        order, reasons[waiting[:n_done]] = _rank(
            summary, features[waiting[:n_done]], settings, least_counted
        )
        ranked = waiting[order[:wanted]]
        bar = summary["robust_sd"][order[wanted - 1]] if len(order) >= wanted else 0
        n_next = min(int(np.sum(spread[waiting[n_done:]] * _ROUNDING >= bar)), 2 * n_next)
    reasons[ranked] = ""
    ranked = ranked[_by_name(features[ranked])]
    selected = pd.DataFrame(described[:-1, ranked].T, features[ranked], _SUMMARIES)
    return selected, pd.Series(reasons, features)


def _rank(
    summary: dict[str, Array], names: pd.Index, settings: ScalerSettings, least_counted: float
) -> tuple[Array, Array]:
    """Order the usable features from the most variable down, and give each a reason to go."""
    # float32 rounding can leave a trace of variance in a constant.
    spread = summary["robust_sd"]
    constant = (spread <= 1e-6 * np.abs(summary["robust_mean"])) & settings.drop_constant
    scarce = summary["inner_high"] < least_counted
    scarce &= not (scarce | constant).all()
    reasons = _REASONS[np.select([constant, scarce], [2, 3], -1)]
    # Ties go by name, so that the order of the features changes nothing.
    order = _by_name(names)
    order = order[~(constant | scarce)[order]]
    order = order[np.argsort(-spread[order], kind="stable")]
    repeated = pd.Index(summary["hash"][order]).duplicated() & settings.deduplicate
    reasons[order[repeated]] = "duplicate"
    return order[~repeated], reasons


def _by_name(names: pd.Index) -> Array:
    return np.array(sorted(range(len(names)), key=names.tolist().__getitem__), np.intp)
