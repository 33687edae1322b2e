"""What a modality measures."""

import re

import numpy as np

from .._utils.errors import check_choice
from ._access import Data, modality
from ._matrix import Matrix, matrix

KINDS = ("counts", "continuous", "betas", "copy_number", "binary")

_COPY_NUMBER_NAME = re.compile(r"(?<![a-z])(s?cn[av]s?|cn|copy[ _-]?num\w*|gistic)(?![a-z])", re.I)


def kind_of(data: Data, mod: str | None, layer: str | None = None, *, refresh: bool = False) -> str:
    """Return the kind that `pp.normalize` settled on, or a reader declared, or the values show.

    With `refresh`, an earlier normalisation is ignored.
    """
    uns = modality(data, mod).uns
    fitted = uns.get("normalize", {}).get("params", {})
    if not refresh and "kind" in fitted and fitted.get("layer") == layer:
        return str(fitted["kind"])
    if layer is None and "kind" in uns:
        check_choice("uns['kind']", uns["kind"], KINDS)
        return str(uns["kind"])
    return _infer_kind(matrix(data, mod, layer))


def _infer_kind(values: Matrix) -> str:
    low, high, whole = np.inf, -np.inf, True
    for _, block in values.column_blocks():
        block[np.isinf(block)] = np.nan
        low = np.fmin(low, np.fmin.reduce(block, axis=None))
        high = np.fmax(high, np.fmax.reduce(block, axis=None))
        whole = whole and not (np.abs(block - np.rint(block)) > 0).any()
        if not whole and (low < 0 or high > 1):
            break
    if whole and low >= 0 and high <= 1:
        return "binary"
    # Log ratios look like any other continuous assay, so the name has to tell.
    if _COPY_NUMBER_NAME.search(values.name) or (whole and -2 <= low < 0 and high <= 2):
        return "copy_number"
    if low < 0:
        return "continuous"
    return "counts" if whole else "betas" if high <= 1 else "continuous"
