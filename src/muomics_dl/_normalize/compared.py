"""Reading the patients, values and covariates that a comparison of groups rests on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from .. import _data
from .._clinical.variables import known_groups, read_variable
from .._data._kinds import STRAY_SHARE
from .._differential.design import Design
from .._utils.arrays import Array
from .._utils.errors import NothingToCompareError, check_choice, examples
from .._utils.progress import log
from .comparable import log_values, scale_in_use
from .covariates import adjustment
from .feature_names import matches
from .screening import bad_samples, counted_once
from .value_scale import LARGEST_LOG, ValueScale


@dataclass(frozen=True)
class Compared:
    """A modality's values for the patients who can be compared."""

    patients: pd.Index
    features: pd.Index
    values: Array  # NaN where missing or infinite
    design: Design
    wanted: list[str]  # the design's groups, and those with too few patients in this modality
    left_out: dict[str, int]
    corrected: list[str]  # the columns of `pp.normalize` that are among the design's covariates
    excluded: Array  # marks the features that were left out, whose values are NaN


def read_compared(
    mdata: _data.Data,
    mod: str,
    *,
    groupby: str,
    layer: str | None,
    groups: Sequence[str] | None = None,
    reference: str | None = None,
    covariates: Sequence[str] = (),
    corrected: Sequence[str] = (),
    exclude: Sequence[str] = (),
    is_counts: bool = False,
    scale: ValueScale | None = None,
    keep_levels: bool = False,
) -> Compared:
    """Keep the patients who have a label, every covariate and some value in the modality.

    Each patient counts once. With a `scale`, the values are its `log_values`.
    """
    labels = known_groups(_data.compared_groups(mdata, groupby))
    if groupby in covariates:
        raise ValueError(f"covariates= has {groupby!r}, which cannot be tested against itself.")
    wanted = _wanted_groups(labels, groups, reference)
    matrix = _data.matrix(mdata, mod, layer)
    labels = labels.reindex(matrix.patients)
    adjusted = pd.DataFrame(
        {name: read_variable(_data.column(mdata, name)) for name in covariates},
        index=matrix.patients,
    )
    values = log_values(matrix, scale or ValueScale("continuous", "other"), keep_levels=keep_levels)
    if is_counts and 0 < (values < 0).mean() <= STRAY_SHARE and np.nanmax(values) > LARGEST_LOG:
        np.maximum(values, 0, out=values)  # as batch-corrected tables hold
    excluded = matrix.features.isin(matches(matrix.features, list(exclude)))
    values[:, excluded] = np.nan
    highest = np.fmax.reduce(values, axis=1)
    needs = {
        "label": labels.notna().to_numpy(),
        "values": highest > 0 if is_counts else ~np.isnan(highest),
        "covariates": adjusted.notna().all(axis=1).to_numpy(),
        "quality": ~matrix.patients.isin(bad_samples(mdata, mod)),
    }
    kept, left_out = np.ones(len(labels), bool), {}
    for need, met in needs.items():
        left_out[f"n_without_{need}"] = int((kept & ~met).sum())
        kept &= met
    if "patient" not in covariates:
        # Two groups may be a patient's tumour and normal tissue.
        within = labels if reference is not None or labels.nunique() == 2 else None
        kept = matrix.patients.isin(counted_once(mdata, matrix.patients[kept], within=within))

    sizes = labels[kept].value_counts()
    baseline = (
        sizes.sum() - sizes if reference is None else pd.Series(sizes[reference], sizes.index)
    )
    tested = [group for group in wanted if min(sizes[group], baseline[group]) >= 2]
    if not tested:
        held = ", ".join(f"{size} in {group!r}" for group, size in sizes.head(10).items())
        needed = f" and a value of {examples(covariates)}" if covariates else ""
        raise NothingToCompareError(
            f"There is nothing to compare in modality {mod!r}: each side needs two patients who "
            f"have it{needed}, and there are {held}."
        )
    if reference is not None:
        kept &= labels.isin([reference, *tested]).to_numpy()
    design = Design(labels[kept].to_numpy(object), tested, reference, adjusted[kept])
    design.check()
    corrected = [name for name in corrected if name not in (groupby, *covariates)]
    if corrected:
        carried = adjustment(mdata, mod, layer, matrix.patients[kept])[corrected]
        try:
            (wider := replace(design, covariates=design.covariates.join(carried))).check()
            design = wider
        except ValueError:
            log.warning(
                "%s: the groups of %r cannot be told apart from %s, so the markers are not "
                "adjusted for that, and may be its effect.",
                *(mod, groupby, examples(corrected)),
            )
            corrected = []
    values = values if kept.all() else values[kept]
    return Compared(
        matrix.patients[kept],
        matrix.features,
        values,
        design,
        wanted,
        left_out,
        corrected,
        excluded,
    )


def compared_again(mdata: _data.Data, mod: str, result: _data.Result, *, logged: bool) -> Compared:
    """Read again what a stored differential test compared; counts too are `logged` if asked."""
    params = result.params
    is_counts = params["normalization"] is not None
    scale = None
    if logged or not is_counts:
        scale = scale_in_use(mdata, mod, params["layer"], None if is_counts else params["scale"])
    return read_compared(
        mdata,
        mod,
        groups=list(result.table("groups")["group"]),
        is_counts=is_counts and not logged,
        scale=scale,
        keep_levels=params.get("keep_levels", True),
        **{name: params.get(name, ()) for name in ("corrected", "exclude")},
        **{name: params[name] for name in ("groupby", "layer", "reference", "covariates")},
    )


def _wanted_groups(
    labels: pd.Series, groups: Sequence[str] | None, reference: str | None
) -> list[str]:
    sizes = labels.value_counts(sort=False)
    for group in groups or ():
        check_choice("groups", group, sizes.index)
    if reference is not None:
        check_choice("reference", reference, sizes.index)
    wanted = [
        name for name in sizes.index if name != reference and (groups is None or name in groups)
    ]
    if not wanted:
        raise ValueError("groups= leaves no group to test.")
    if alone := [name for name in (*wanted, reference) if name is not None and sizes[name] < 2]:
        raise ValueError(
            f"Group {examples(alone)} of {labels.name!r} has one patient, too few to test. "
            "Merge it with another, or name the groups to test with groups=."
        )
    return wanted
