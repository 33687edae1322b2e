"""The only code that knows MuData's quirks: aligning patients, resolving columns, storing."""

from ._access import (
    Data,
    column,
    column_names,
    feature_table,
    has_column,
    modalities,
    modality,
    modality_name,
    patients,
    read_obsm,
)
from ._embeddings import embeddings, read_embedding, resolve_rep, write_embedding
from ._groups import compared_groups, group_colors, groups, natural_key, palette, write_labels
from ._kinds import KINDS, kind_of
from ._matrix import Matrix, matrix
from ._results import Result, Sources, check_key, discard, load, store, stored_keys
from ._write import (
    check_writable,
    mudata_options,
    own_columns,
    write_layer,
    write_obs,
    write_obsm,
    write_var,
    writing,
)

__all__ = [
    "KINDS",
    "Data",
    "Matrix",
    "Result",
    "Sources",
    "check_key",
    "check_writable",
    "column",
    "column_names",
    "compared_groups",
    "discard",
    "embeddings",
    "feature_table",
    "group_colors",
    "groups",
    "has_column",
    "kind_of",
    "load",
    "matrix",
    "modalities",
    "modality",
    "modality_name",
    "mudata_options",
    "natural_key",
    "own_columns",
    "palette",
    "patients",
    "read_embedding",
    "read_obsm",
    "resolve_rep",
    "store",
    "stored_keys",
    "write_embedding",
    "write_labels",
    "write_layer",
    "write_obs",
    "write_obsm",
    "write_var",
    "writing",
]
