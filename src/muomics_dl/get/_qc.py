"""The tables of ``pp.qc``."""

from typing import Literal

import pandas as pd

from .. import _data
from .._normalize.quality.flags import FLAGS, flag_table
from .._normalize.quality.swaps import LEAST_SEPARATION
from .._normalize.scaler_store import stored_scalers
from .._normalize.screening import KEY, sample_table
from .._utils.errors import MissingStepError, StaleResultError, check_choice

_MEASURES = ["depth", "level", "detection", "likeness", "fit"]


def qc(
    mdata: _data.Data, *, table: Literal["samples", "flags", "modalities"] = "samples"
) -> pd.DataFrame:
    """Return what :func:`muomics_dl.pp.qc` measured and flagged.

    Parameters
    ----------
    mdata
        A cohort on which ``pp.qc`` or ``tl.subtype`` has run.
    table
        ``"samples"``
            A row for each ``patient`` and ``modality``: the ``depth``, ``level``, ``detection``,
            ``likeness`` and ``fit`` that :doc:`/quality` defines, and its ``flags``.
        ``"flags"``
            A row for each ``flag`` (``"failed"``, ``"outlier"``, ``"duplicate"``, ``"mismatch"`` or
            ``"sex"``), with its ``detail``, the ``other_patient`` whom the sample repeats or fits,
            and whether the sample is ``left_out``.
        ``"modalities"``
            A row for each modality: how many samples have each flag, and which checks it allowed.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=60, n_vars={"rna": 200, "protein": 40})
    >>> mu.pp.qc(mdata)
    >>> list(mu.get.qc(mdata).columns)
    ['patient', 'modality', 'depth', 'level', 'detection', 'likeness', 'fit', 'flags']
    """
    check_choice("table", table, ("samples", "flags", "modalities"))
    present = _data.modalities(mdata)
    if not _data.stored_keys(mdata, KEY):
        raise MissingStepError("The samples have not been checked. Run mu.pp.qc(mdata) first.")
    checked = _data.load(mdata, KEY, KEY).table("modalities").set_index("modality")
    mods = [mod for mod in checked.index if mod in present]
    stored_scalers(mdata, mods)  # which refuses values that have changed
    tables = {
        mod: found.sort_index() for mod in mods if (found := sample_table(mdata, mod)) is not None
    }
    if len(tables) < len(mods):
        raise StaleResultError("The values have changed since they were checked. Run mu.pp.qc.")
    flags = flag_table(mdata, mods)
    if table == "flags":
        return flags
    if table == "samples":
        samples = pd.concat(tables, names=["modality", "patient"]).swaplevel()[_MEASURES]
        raised = flags.groupby(["patient", "modality"])["flag"].agg(", ".join)
        return samples.assign(flags=[raised.get(key, "") for key in samples.index]).reset_index()
    counts = pd.crosstab(flags["modality"], flags["flag"]).reindex(
        mods, columns=FLAGS, fill_value=0
    )
    summary = {
        "n_samples": {mod: len(found) for mod, found in tables.items()},
        **{f"n_{flag}": counts[flag].astype(int) for flag in FLAGS},
        "checked_outliers": checked["compared"],
        "checked_swaps": checked["separation"] >= LEAST_SEPARATION,
        "checked_sex": {mod: (found["apparent_sex"] != "").any() for mod, found in tables.items()},
    }
    return pd.DataFrame(summary, index=pd.Index(mods, name="modality")).reset_index()
