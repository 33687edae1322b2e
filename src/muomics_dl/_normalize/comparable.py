"""A modality's values as markers are tested and drawn: on one log scale, but not standardised."""

from dataclasses import replace

import numpy as np

from .. import _data
from .._data import Data, Matrix
from .._data._kinds import STRAY_SHARE, Bulk
from .._utils.arrays import Array
from .covariates import read_covariates
from .sample_scale import fit_sample_scale
from .scaler_fit import correction_for
from .scaler_store import layer_settings
from .settings import ScalerSettings, sample_settings
from .value_scale import Form, ValueScale, value_scale


def scale_in_use(data: Data, mod: str, layer: str | None, form: Form | None = None) -> ValueScale:
    """Return the decision on the scale, with what the user told `pp.normalize`, or says here."""
    stored = layer_settings(data, mod, layer)
    scale = value_scale(data, mod, layer, kind=stored.kind if stored else None)
    if stored and stored.scale == "zscore":  # a paper's min-max scaling takes no logarithm
        overruled = stored.log != (scale.form == "linear") and scale.kind != "counts"
        if overruled and form is None:
            return ValueScale("continuous", "linear" if stored.log else "log2", prior=1.0)
        scale = replace(scale, has_depth=scale.has_depth and bool(stored.library))
    if form is None or (form == scale.form and scale.kind != "counts"):
        return scale
    if form == "linear" and Bulk(_data.matrix(data, mod, layer)).negative_share > STRAY_SHARE:
        raise ValueError(
            f"Modality {mod!r} has negative values, so scale='linear' cannot be right."
        )
    return ValueScale("continuous", form, prior=1.0)


def log_values(
    values: Matrix,
    scale: ValueScale,
    columns: slice | Array = slice(None),
    *,
    keep_levels: bool = False,
) -> Array:
    """Read abundances as log2 at a common depth, and other values as they are; NaN is missing.

    With `keep_levels`, values that are logged already keep each sample's level.
    """
    if scale.form != "linear" and (keep_levels or not scale.has_depth):
        block = values.read(columns, dtype=np.float64)
        block[np.isinf(block) | ((block == 0) & scale.zeros_missing)] = np.nan
        return block
    # Fold changes of TPM and the like are reported on log2(x + 1); proportions need less.
    if scale.floor == 0 and scale.kind != "counts" and scale.prior > 1e-3:
        scale = replace(scale, prior=1.0)
    samples = fit_sample_scale(values, ScalerSettings(**sample_settings(scale)))
    return samples.reader(values)(columns, slice(None)).astype(np.float64)


def corrected_values(data: Data, mod: str, columns: Array, layer: str | None = None) -> Array:
    """Return the `log_values` of some features, less what `pp.normalize` corrected for."""
    values = _data.matrix(data, mod, layer)
    block = log_values(values, scale_in_use(data, mod, layer), columns)
    settings = layer_settings(data, mod, layer)
    if settings and settings.corrected and settings.kind not in ("binary", "copy_number"):
        covariates = read_covariates(data, mod, settings).reindex(values.patients)
        correction, design = correction_for(
            [block.astype(np.float32)], len(columns), covariates, settings
        )
        correction.apply(block, design)
    return block
