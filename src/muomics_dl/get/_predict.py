"""The labels of new patients."""

from typing import Literal, get_args

import pandas as pd

from .. import _data
from .._utils.errors import check_choice

_Table = Literal["patients", "coverage", "groups"]


def predict(mdata: _data.Data, *, key: str = "predict", table: _Table = "patients") -> pd.DataFrame:
    """Return the result of ``tl.predict``.

    Parameters
    ----------
    mdata
        The patients who were labelled.
    key
        That tool's ``key_added``.
    table
        ``"patients"``
            Indexed by `patient`: the `subtype`, its `confidence`, the `reason` where there is no
            label, a column ``probability_<subtype>`` for each of the model's subtypes, and the
            `route` by which those came.
        ``"coverage"``
            For each `modality` of the model: its `n_features`, of which `n_found` are in the
            cohort; the mean `coverage` of the `n_patients` who have it; `n_used`, those of them
            who were weighed by it; and `n_by_signature`, those of them whose ranks were read.
        ``"groups"``
            Each `group` and its `n_patients`; its `kind` and `training_share`; and its clearest
            `high_markers` and `low_markers` in one `modality`.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=60, n_vars={"rna": 100, "protein": 30})
    >>> mu.pp.normalize(mdata)
    >>> mu.tl.predict(mdata, mu.tl.classifier(mdata, mu.tl.sda(mdata), groupby="true_subtype"))
    >>> list(mu.get.predict(mdata))[:4]
    ['subtype', 'confidence', 'reason', 'probability_1']
    """
    check_choice("table", table, get_args(_Table))
    result = _data.load(mdata, key, "predict")
    if table != "patients":
        return result.table(table)
    name = result.values["column"]
    columns = {
        "subtype": _data.groups(mdata, name),
        "confidence": _data.column(mdata, f"{name}_confidence").astype(float),
        "reason": _data.column(mdata, f"{name}_reason").astype(object),
    }
    probabilities = _data.read_obsm(mdata, f"{name}_probabilities")
    probabilities.columns = "probability_" + result.table("groups")["group"]
    patients = pd.DataFrame(columns).join(probabilities)
    if "model" in result.values:
        patients["route"] = _data.column(mdata, f"{name}_route").astype(object)
    else:  # format 1, whose only route was the network
        patients["route"] = probabilities.iloc[:, 0].map(lambda _: "network", na_action="ignore")
    return patients.rename_axis(index="patient", columns=None)
