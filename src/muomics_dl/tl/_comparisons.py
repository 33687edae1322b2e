"""What the tools that compare groups feature by feature have in common."""

from collections.abc import Iterable

import pandas as pd

from .. import _data
from .._utils.progress import log
from ..get._compared import Compared


def as_names(names: object) -> list[str]:
    """Read an argument that is one name, several or none."""
    if names is None:
        return []
    several = isinstance(names, Iterable) and not isinstance(names, str)
    spelled = [
        f"{name:.0f}" if isinstance(name, float) and name.is_integer() else str(name)
        for name in (names if several else [names])  # type: ignore[attr-defined]
    ]
    return list(dict.fromkeys(spelled))


def check_fdr(max_fdr: float) -> None:
    """Refuse a threshold that is no probability."""
    if not 0 < max_fdr <= 1:
        raise ValueError(f"max_fdr={max_fdr} must be above 0 and at most 1.")


def formed_the_groups(data: _data.Data, mod: str, groupby: str) -> bool:
    """Say whether this library may have drawn the groups from this modality, and log it if so."""
    if groupby not in _data.own_columns(data):
        return False
    log.info(
        "Modality %r helped to form %r, so its p-values describe the groups and do not prove them.",
        mod,
        groupby,
    )
    return True


def group_table(compared: Compared, features: pd.DataFrame, effect: str) -> pd.DataFrame:
    """Count each group's patients and findings."""
    design = compared.design
    rows = []
    for group, own in features.groupby("group", sort=False, observed=True):
        n_group = int((design.labels == group).sum())
        found = own.loc[own["significant"], effect]
        rows.append(
            {
                "group": group,
                "reference": design.reference,
                "n_group": n_group,
                "n_reference": int(design.rows(group).sum()) - n_group,
                "n_tested": own["p_value"].count(),
                "n_up": (found > 0).sum(),
                "n_down": (found < 0).sum(),
                **compared.left_out,
            }
        )
    return pd.DataFrame(rows)
