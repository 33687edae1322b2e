"""Reading the batches and continuous factors that a modality is corrected for."""

import re

import numpy as np
import pandas as pd

from .. import _data
from .._clinical.confounding import role_of
from .._clinical.variables import as_numbers, as_text
from .._data import Data
from .._utils.arguments import as_list
from .._utils.errors import examples
from .batch_correction_fit import MIN_BATCH
from .scaler_store import layer_settings
from .settings import ScalerSettings

_MAX_CODES = 10
_MEASUREMENT_NAME = re.compile(
    r"purity|cellularity|percent|fraction|(?<![a-z])(age|rin)(?![a-z])", re.I
)


def column_for(data: Data, mod: str, name: str) -> str | None:
    """Return the name under which a column is read, preferring the modality's; None if absent."""
    return next((x for x in (f"{mod}:{name}", name) if _data.has_column(data, x)), None)


def read_covariates(data: Data, mod: str, settings: ScalerSettings) -> pd.DataFrame:
    """Read batches as text and factors as numbers, leaving out the columns that are absent."""
    columns = {}
    for name in settings.corrected:
        if source := column_for(data, mod, name):
            values = _data.column(data, source)
            columns[name] = (
                as_text(values) if name in as_list(settings.batch) else as_numbers(values)
            )
    return pd.DataFrame(columns)


def corrected_columns(data: Data, mod: str, layer: str | None) -> list[str]:
    """List the columns that `pp.normalize` corrected this layer for, and that are still there."""
    settings = layer_settings(data, mod, layer)
    return [name for name in settings.corrected if column_for(data, mod, name)] if settings else []


def adjustment(data: Data, mod: str, layer: str | None, patients: pd.Index) -> pd.DataFrame:
    """Return the `corrected_columns` as a test's covariates, with a value for every patient."""
    settings = layer_settings(data, mod, layer) or ScalerSettings("continuous")
    covariates = read_covariates(data, mod, settings).reindex(patients)
    for name, values in covariates.items():
        if name in as_list(settings.batch):
            is_large = values.map(values.value_counts()) >= MIN_BATCH
            covariates[name] = values.where(is_large, "").astype("category")
        else:
            covariates[name] = values.fillna(values.mean() if values.count() else 0)
    return covariates


def check_covariates(data: Data, mod: str, settings: ScalerSettings) -> None:
    """Refuse columns that are absent, and those by which nothing could be corrected."""
    batches, factors = as_list(settings.batch), as_list(settings.regress_out)
    if both := set(batches) & set(factors):
        raise ValueError(f"{examples(both)} is in both batch= and regress_out=; choose one.")
    for name in settings.corrected:
        argument = "batch" if name in batches else "regress_out"
        if (source := column_for(data, mod, name)) is None:
            raise ValueError(
                f"No column {name!r} in obs for modality {mod!r}. If it concerns only some "
                f"modalities, name them: {argument}={{'modality': {name!r}}}."
            )
        values = _data.column(data, source)[_data.patients(data, mod)].rename(name)
        (_check_batch if name in batches else _check_factor)(values, mod)


def _check_batch(values: pd.Series, mod: str) -> None:
    sizes, name = as_text(values).value_counts(), str(values.name)
    in_large = sizes[sizes >= MIN_BATCH].sum()
    numbers = pd.to_numeric(sizes.index.to_series(), errors="coerce")
    is_declared = isinstance(values.dtype, pd.CategoricalDtype) or role_of(name) == "batch"
    if len(sizes) > 2 and numbers.notna().all():
        is_many = len(sizes) > _MAX_CODES
        looks_measured = (numbers % 1 != 0).any() or (is_many and in_large < 0.8 * sizes.sum())
        if (looks_measured and not is_declared) or (is_many and _MEASUREMENT_NAME.search(name)):
            raise ValueError(
                f"batch={name!r} holds measurements ({examples(sizes.index, 3)}), not the names of "
                f"batches. Remove its effect with regress_out={name!r}. If the numbers do name "
                "batches, make the column categorical."
            )
    if not in_large:
        raise ValueError(
            f"batch={name!r} has no batch of {MIN_BATCH} or more patients in modality {mod!r}, so "
            "nothing can be corrected. Merge small batches, or leave the column out."
        )


def _check_factor(values: pd.Series, mod: str) -> None:
    try:
        numbers = as_numbers(values).dropna()
    except ValueError as error:
        raise ValueError(f"{error} For a column of names, use batch={values.name!r}.") from None
    if len(numbers) < MIN_BATCH or not np.ptp(numbers):
        raise ValueError(
            f"regress_out={values.name!r} must vary, and be known for at least {MIN_BATCH} of the "
            f"patients with modality {mod!r}; it is known for {len(numbers)}."
        )
