"""Our embeddings in `obsm`, and which one a tool uses by default."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from .._utils.arrays import Array
from .._utils.errors import MissingStepError, examples
from ._access import Data, read_obsm
from ._results import Result, Sources, load, store, stored_keys
from ._write import write_obsm, writing

TRAINING_TOOLS = ("sda", "dbn", "fine_tune")


def write_embedding(
    data: Data,
    embedding: pd.DataFrame,
    *,
    tool: str,
    key_added: str | None,
    params: Mapping[str, Any],
    sources: Sources,
    tables: Mapping[str, pd.DataFrame] | None = None,
    values: Mapping[str, Any] | None = None,
    members: Array | None = None,
) -> None:
    """Write `obsm[f"X_{tool}"]` and `uns[tool]`, or both under `key_added`.

    Patients who are not in `embedding` get rows of NaN. `members` holds each network's
    embedding (members, patients, components); they go side by side under ``{key}_members``.
    """
    rep = key_added or f"X_{tool}"
    with writing(data):
        write_obsm(data, rep, embedding.astype(np.float32))
        side_by_side = (
            None if members is None else pd.DataFrame(np.hstack(list(members)), embedding.index)
        )
        write_obsm(data, f"{rep}_members", side_by_side)
        values = {**(values or {}), "rep": rep}
        store(
            data,
            key_added or tool,
            tool=tool,
            params=params,
            sources=sources,
            tables=tables,
            values=values,
        )


def embeddings(data: Data) -> dict[str, str]:
    """Map the `obsm` key of each embedding of ours to the `uns` key of its training record."""
    keys = stored_keys(data, *TRAINING_TOOLS)
    reps = {load(data, key, *TRAINING_TOOLS, check=False).values["rep"]: key for key in keys}
    return {rep: key for rep, key in reps.items() if rep in data.obsm}


def resolve_rep(data: Data, use_rep: str | None) -> str:
    """Resolve `use_rep`, which defaults to the only embedding of ours that is present."""
    if use_rep is not None:
        return use_rep
    present = sorted(embeddings(data))
    if not present:
        raise MissingStepError(
            "There is no embedding yet. Run mu.tl.sda(mdata) first, or pass use_rep= a key of obsm."
        )
    if len(present) > 1:
        raise ValueError(f"There are several embeddings; pass use_rep= one of {examples(present)}.")
    return present[0]


def read_embedding(data: Data, use_rep: str | None) -> pd.DataFrame:
    """Read an embedding for the patients who have one, sorted by name."""
    rep = resolve_rep(data, use_rep)
    embedding = read_obsm(data, rep).dropna(how="all")
    if any(dtype.kind not in "biuf" for dtype in embedding.dtypes):
        raise ValueError(f"obsm[{rep!r}] is not numeric, so it is no embedding.")
    broken = embedding.index[~np.isfinite(embedding.to_numpy(np.float64)).all(axis=1)]
    if len(broken):
        raise ValueError(f"obsm[{rep!r}] has missing or infinite values for {examples(broken)}.")
    return embedding


def load_training(data: Data, rep: str) -> Result:
    """Read the record of the training that made an embedding of ours, stale or not."""
    return load(data, embeddings(data)[rep], *TRAINING_TOOLS, check=False)


def read_members(data: Data, rep: str, embedding: pd.DataFrame) -> Array | None:
    """Read each network's own version of `embedding`: (members, patients, components).

    Returns None for an embedding that has none, or that has been edited since.
    """
    if rep in embeddings(data) and f"{rep}_members" in data.obsm:
        pooled = embedding.to_numpy(np.float32)
        stored = read_obsm(data, f"{rep}_members").loc[embedding.index].to_numpy(np.float32)
        if stored.shape[1] % pooled.shape[1] == 0:
            members = stored.reshape(len(pooled), -1, pooled.shape[1]).transpose(1, 0, 2)
            if np.allclose(members.mean(axis=0), pooled, atol=1e-3 * np.abs(pooled).max()):
                return members
    return None
