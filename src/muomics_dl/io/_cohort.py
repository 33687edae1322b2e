"""Tables to MuData."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData
from mudata import MuData

from .._utils.files import PathLike
from ._clinical import add_clinical


def read_cohort(
    source: PathLike | Mapping[str, PathLike], *, clinical: PathLike | pd.DataFrame | None = None
) -> MuData:
    """Read one table a modality, features in rows, and join them by patient id."""
    if not isinstance(source, Mapping):
        source = {path.name.split(".")[0]: path for path in sorted(Path(source).glob("*.tsv*"))}
    paths = dict(source)
    found = paths.pop("clinical", None) or paths.pop("samples", None)
    mods = {}
    for name, path in paths.items():
        table = pd.read_csv(path, sep="\t", index_col=0).rename_axis(None).T
        mods[name] = AnnData(table.astype(np.float32))
    mdata = MuData(mods)
    if (clinical := found if clinical is None else clinical) is not None:
        add_clinical(mdata, clinical)
    return mdata
