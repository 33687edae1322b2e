"""Which features best describe each group."""

import numpy as np
import pandas as pd

from .. import _data
from .._pathways.copy_number import find_events
from .._pathways.genome import locate
from ._values import CHANGES, measure_of, ploidy_of, shown_values

_COLUMNS = ["group", "name", "change", "feature", "effect", "p_value", "fdr"]
_EVENT_COLUMNS = ["n_features", "share", "share_rest"]


def rank_markers(
    mdata: _data.Data, mod: str, features: pd.DataFrame, groupby: str, layer: str | None
) -> pd.DataFrame:
    """List each group's significant `features` in both directions, the strongest first."""
    found = features[features["significant"]].astype({"feature": object})
    measure = measure_of(mdata, mod, layer)
    if measure != "copy_number":
        change = pd.Series(np.where(found["effect"] > 0, "up", "down")).map(CHANGES[measure])
        table = found.assign(name=found["feature"], change=change.to_numpy())
        return table[_COLUMNS].reset_index(drop=True)
    values, _ = shown_values(mdata, mod, layer=layer)
    places = locate(_data.feature_table(mdata, mod))
    events = find_events(
        found, values, _data.groups(mdata, groupby), places, ploidy_of(mdata, mod, layer)
    )
    events["change"] = np.where(events["effect"] > 0, "gain", "loss")
    order = pd.Index(features["group"].unique()).get_indexer(events["group"]).argsort(kind="stable")
    return events.iloc[order][_COLUMNS + _EVENT_COLUMNS].reset_index(drop=True)


def distinct_markers(markers: pd.DataFrame, n_features: int) -> pd.DataFrame:
    """Give each group its `n_features` strongest markers, so that no two groups share one.

    A marker goes to the group in which it stands out most; of two groups that mirror each other,
    to the one in which it is higher. A group that is left short takes the best of what remains.
    """
    is_event = "share" in markers
    strength = -markers["share"] if is_event else markers["p_value"]
    claims = markers.iloc[np.lexsort([markers["effect"] < 0, strength])]
    table = markers.assign(second=claims.duplicated("name"))
    if is_event:
        table = table[~table["second"]]
    best = table[~table["second"]].groupby("group", sort=False).head(n_features)
    spare = table[table["second"] & ~table["name"].isin(best["name"])].drop_duplicates("name")
    chosen = pd.concat([best, spare]).groupby("group", sort=False).head(n_features)
    groups = pd.Index(markers["group"].unique()).get_indexer(chosen["group"])
    return chosen.iloc[np.lexsort([chosen["effect"] < 0, groups])].drop(columns="second")
