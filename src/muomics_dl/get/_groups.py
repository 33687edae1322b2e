"""The whole answer: every reported group, and who is in it."""

from typing import Literal

import numpy as np
import pandas as pd

from .. import _data
from .._data import Data, Result
from .._utils.arrays import Array
from .._utils.errors import check_choice

_MEASURES = ["n_patients", "kind", "separation", "stability", "modalities", "close_call"]


def groups(
    mdata: Data, *, key: str = "subtype", table: Literal["groups", "members"] = "groups"
) -> pd.DataFrame:
    """Return every group that was found, with its evidence, or the patients in each.

    There is a row for each label in ``obs["subtype"]``, and then one for each *parent*: a group
    that holds several labels, and is named after them, as ``"2 + 5"``. :doc:`/answer` says what
    each kind of group lets you claim.

    Parameters
    ----------
    mdata
        A cohort clustered by :func:`~muomics_dl.tl.subtype` or :func:`~muomics_dl.tl.consensus`.
    key
        The `key_added` of that call.
    table
        ``"groups"`` for the evidence, or ``"members"`` for booleans, patients by groups.

    Returns
    -------
    The table ``"groups"`` has these columns.

    ``group``, ``parent``, ``n_patients``
        The group's name, that of the smallest group that holds it (missing if none), and its size.
    ``kind``
        ``"distinct"`` if a gap parts it from the other patients, or else ``"stratum"``.
    ``separation``
        How clear that gap is. A distinct group has 0.2 or more; from 1 the gap is wide.
    ``stability``
        The share of resamples in which its patients keep their place.
    ``modalities``
        The assays that tell it from the other patients by themselves.
    ``close_call``
        Whether its separation is so near 0.2 that a similar cohort could give the other kind.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=150)
    >>> model = mu.tl.subtype(mdata)
    >>> mu.get.groups(mdata)[["group", "n_patients", "kind"]]
      group  n_patients      kind
    0     1          60  distinct
    1     2          50  distinct
    2     3          40  distinct
    """
    check_choice("table", table, ("groups", "members"))
    result, labels = _data.load(mdata, key, "consensus"), _data.groups(mdata, key)
    stored = result.tables["groups"] if "groups" in result.tables else _of_format_1(result, labels)
    parents = stored["parent_row"].to_numpy(int)
    leaves = stored["group"].iloc[: labels.cat.categories.size].to_numpy()
    sets = _label_sets(parents, len(leaves))
    names = pd.Index([" + ".join(leaves[inside]) for inside in sets], name="group")
    if table == "members":
        members = [labels.isin(leaves[inside]) for inside in sets]
        return pd.concat(members, axis=1, keys=names).rename_axis("patient")
    found = stored.reindex(columns=_MEASURES).fillna({"modalities": ""})
    found.insert(0, "parent", names[parents].where(parents >= 0))
    found.insert(0, "group", names)
    return found


def _label_sets(parents: Array, n_labels: int) -> Array:
    """Mark the labels that each row holds: (rows, labels)."""
    sets = np.eye(len(parents), n_labels, dtype=bool)
    for label in range(n_labels):
        row = label
        while (row := parents[row]) >= 0:
            sets[row, label] = True
    return sets


def _of_format_1(result: Result, labels: pd.Series) -> pd.DataFrame:
    """Describe the groups of a result that holds one verdict for them all."""
    sizes = labels.value_counts(sort=False)
    kind = "distinct" if result.values["verdict"] == "distinct" else "stratum"
    table = pd.DataFrame({"group": sizes.index.astype(str), "n_patients": sizes.to_numpy()})
    return table.assign(parent_row=-1, kind=kind, modalities="", close_call=False)
