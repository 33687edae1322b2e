"""A modality's values on the scale, and in the words, that suit what it measures."""

import re
from collections.abc import Iterable
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from .. import _data
from .._normalize.comparable import corrected_values, scale_in_use
from .._normalize.compared import Compared, compared_again
from .._pathways.copy_number import Ploidy
from .._utils.arrays import Array
from .._utils.errors import examples

Measure: TypeAlias = Literal["abundance", "methylation", "copy_number", "mutation"]

CHANGES: dict[Measure, dict[str, str]] = {
    "abundance": {"up": "higher", "down": "lower"},
    "methylation": {"up": "more methylated", "down": "less methylated"},
    "copy_number": {"up": "more copies", "down": "fewer copies"},
    "mutation": {"up": "more often mutated", "down": "less often mutated"},
}

_METHYLATION = re.compile(r"meth|dnam|beta|450k|850k|27k|hm27|hm450|epic|rrbs|wgbs|cpg", re.I)
_MRNA = re.compile("m?rna|expr|gex", re.I)
_CPG = re.compile(r"cg\d{8}")
_Z_LIMIT = 3
_ENOUGH_FEATURES = 2000


def measure_of(mdata: _data.Data, mod: str, layer: str | None = None) -> Measure:
    """Say what a modality measures. Only its name or its probes' can tell methylation."""
    kind = _data.kind_of(mdata, mod, layer)
    if _METHYLATION.search(mod) or _CPG.match(str(_data.modality(mdata, mod).var_names[0])):
        return "methylation"
    if kind == "copy_number":
        return "copy_number"
    return "mutation" if kind == "binary" else "abundance"


def in_usual_order(mdata: _data.Data, mods: Iterable[str]) -> list[str]:
    """Sort modalities as papers do: mRNA, other abundances, methylation, copy number, mutations."""
    return sorted(
        mods,
        key=lambda mod: (list(CHANGES).index(measure_of(mdata, mod)), not _MRNA.match(mod), mod),
    )


def in_words(mdata: _data.Data, mod: str, table: pd.DataFrame) -> pd.DataFrame:
    """Follow a table's ``direction`` with the ``change`` that it means in this modality."""
    words, table = table["direction"].map(CHANGES[measure_of(mdata, mod)]), table.copy()
    table.insert(table.columns.get_loc("direction") + 1, "change", words)
    return table


def shown_values(
    mdata: _data.Data, mod: str, features: list[str] | None = None, layer: str | None = None
) -> tuple[pd.DataFrame, str]:
    """Return patients by features, with counts and other abundances logged, and their unit."""
    matrix = _data.matrix(mdata, mod, layer)
    columns = matrix.features.get_indexer(matrix.features if features is None else features)
    if unknown := [name for name, at in zip(features or [], columns, strict=False) if at < 0]:
        raise ValueError(
            f"Modality {mod!r} has no feature {examples(unknown)}; its features look like "
            f"{examples(matrix.features[:3])}."
        )
    scale = scale_in_use(mdata, mod, layer)
    values = corrected_values(mdata, mod, columns, layer)
    frame = pd.DataFrame(values, matrix.patients, matrix.features[columns])
    if scale.kind == "counts":  # an empty library has no values
        return frame.dropna(how="all"), "log2 CPM"
    unit = "log2" if scale.zeros_missing else "log2(x + 1)"
    return frame, unit if scale.form == "linear" else ""


def ploidy_of(mdata: _data.Data, mod: str, layer: str | None) -> Ploidy:
    """Return the neutral value of a modality of copy number, as its reader or its values say."""
    declared = None if layer else _data.modality(mdata, mod).uns.get("copy_number_scale")
    matrix = _data.matrix(mdata, mod, layer)
    evenly = np.arange(0, len(matrix.features), 1 + len(matrix.features) // _ENOUGH_FEATURES)
    return Ploidy.of(matrix.read(matrix.features.argsort()[evenly]), declared)


def compared_values(mdata: _data.Data, mod: str, result: _data.Result) -> tuple[Compared, Array]:
    """Read again what a differential test compared, and its values as logarithms where due."""
    compared = compared_again(mdata, mod, result, logged=True)
    return compared, compared.values


def robust_z_scores(values: Array) -> Array:
    """Standardise each column, within ±3. Its extremes do not set the scale; NaN stays."""
    ordered, n = np.sort(values, axis=0), np.count_nonzero(~np.isnan(values), axis=0)
    trimmed = np.ceil(0.01 * n).astype(int) * (n > 10)
    low, high = np.take_along_axis(ordered, np.array([trimmed, n - 1 - trimmed]), axis=0)
    tamed = np.where(high > low, np.clip(values, low, high), values)
    mean = np.nansum(tamed, axis=0) / np.maximum(n, 1)
    spread = np.sqrt(np.nansum((tamed - mean) ** 2, axis=0) / np.maximum(n - 1, 1))
    return np.clip((values - mean) / np.where(spread > 0, spread, 1), -_Z_LIMIT, _Z_LIMIT)
