"""Whether the groups' hazard ratios in one cohort recur in another."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from ..._survival import hazard_ratios

_KEPT = ["hazard_ratio", "lower", "upper", "p_value"]


def hazard_recurrence(query: pd.DataFrame, reference: pd.DataFrame) -> pd.DataFrame:
    """Set two cohorts' hazard ratios side by side, against a group with events in both.

    Each frame has the columns `time`, `event` and `label`, with nothing missing.
    """
    cohorts = {"query": query, "reference": reference}
    events = pd.DataFrame(
        {name: x.groupby("label", observed=False)["event"].sum() for name, x in cohorts.items()}
    ).min(axis=1)
    if not events.max() > 0:
        raise ValueError("No subtype has events in both cohorts.")
    baseline = str(events.idxmax())  # the steadiest to divide by
    new, old = (
        hazard_ratios(x["time"], x["event"], x["label"], reference=baseline).set_index("group")
        for x in cohorts.values()
    )
    new = new.reindex(old.index)
    gap = new["log_hazard_ratio"] - old["log_hazard_ratio"]
    table = pd.concat(
        [old[["reference"]], old[_KEPT].add_prefix("reference_"), new[_KEPT].add_prefix("query_")],
        axis=1,
    )
    agreement = np.sign(new["log_hazard_ratio"] * old["log_hazard_ratio"])
    table["direction"] = agreement.map({1: "same", -1: "opposite"}).fillna("not estimable")
    table["p_difference"] = chdtrc(1, gap**2 / (new["se"] ** 2 + old["se"] ** 2))
    return table.reset_index()
