"""Converting values to forms that come back unchanged from h5mu and zarr."""

import json
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

_JSON = "json:"  # marks a setting that has no HDF5 form, such as a list of lists


def check_name(name: object) -> None:
    """Refuse a key that HDF5 would turn into a path."""
    if not _is_plain_name(name):
        raise ValueError(f"{name!r} cannot be saved as a key: use a plain name with no slash.")


def _is_plain_name(name: object) -> bool:
    return isinstance(name, str) and name not in ("", ".", "..") and not set(name) & set("/\\")


def storable_column(values: pd.Series) -> pd.Series:
    """Make text categorical and nullable numbers plain."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        names = pd.Index([str(name) for name in values.cat.categories], dtype=object)
        return values.cat.rename_categories(names)
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuf":
        return values
    content = pd.api.types.infer_dtype(values, skipna=True)
    if content == "boolean" and values.notna().all():
        return values.astype(bool)
    if content in ("boolean", "integer", "floating", "mixed-integer-float"):
        return values.astype("Float64").astype(np.float64)
    text = values.astype(object)
    if content != "string":
        text = text.map(str, na_action="ignore")
    numbers, names = pd.factorize(text.to_numpy(object), sort=True)
    categories = pd.Categorical.from_codes(numbers, pd.Index(names, dtype=object))
    return pd.Series(categories, values.index, name=values.name)


def storable_table(table: pd.DataFrame) -> pd.DataFrame:
    """Convert a tidy table. Its index is dropped."""
    for name in table.columns:
        check_name(name)
    table = table.reset_index(drop=True)
    return pd.DataFrame({name: storable_column(table[name]) for name in table.columns})


def plain_table(table: pd.DataFrame) -> pd.DataFrame:
    """Undo `storable_table`: return a copy whose text columns are plain strings."""
    text = table.select_dtypes("category").columns
    return table.astype(dict.fromkeys(text, object)).reset_index(drop=True)


def plain(value: Any) -> Any:
    """Reduce a setting, fresh or read from a file, to JSON's types."""
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, np.generic | np.ndarray | pd.Index | pd.Series):
        return plain(value.tolist())
    if isinstance(value, set | frozenset):
        return sorted(plain(item) for item in value)
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, str) and value.startswith(_JSON):
        return json.loads(value.removeprefix(_JSON))
    if value is None or isinstance(value, bool | int | float | str):
        return value
    raise TypeError(f"A {type(value).__name__} cannot be stored in uns.")


def storable(value: Any) -> Any:
    """Convert a setting; `plain` gives it back."""
    value = plain(value)
    if isinstance(value, dict) and all(map(_is_plain_name, value)):
        return {key: storable(item) for key, item in value.items()}
    if isinstance(value, list) and {type(item) for item in value} in ({str}, {int}, {float}, set()):
        return value
    if isinstance(value, dict | list):
        return _JSON + json.dumps(value)
    return value
