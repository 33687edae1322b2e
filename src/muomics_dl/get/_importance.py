"""What drives each subtype."""

import pandas as pd

from .. import _data
from ._rows import of_group


def importance(
    mdata: _data.Data,
    *,
    key: str = "importance",
    table: str = "modalities",
    group: str | None = None,
) -> pd.DataFrame:
    """Return the result of ``tl.importance``, largest share first within each subtype.

    Parameters
    ----------
    mdata
        The cohort.
    key
        That tool's ``key_added``.
    table
        ``"modalities"``
            Each `modality`'s `share` in each `group`. Of the group's patients who have the assay,
            `kept_without` keep their label when it is hidden and `kept_alone` when the others are.
        ``"features"``
            Each `feature`'s `share`, and its `effect`: the group's mean normalised value less the
            other patients'. A share below 0 works against the label.
    group
        One subtype; by default, all.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=60, n_vars={"rna": 100, "protein": 30})
    >>> mu.pp.normalize(mdata)
    >>> mu.tl.importance(mdata, mu.tl.classifier(mdata, mu.tl.sda(mdata), groupby="true_subtype"))
    >>> list(mu.get.importance(mdata, table="features", group="1"))
    ['group', 'modality', 'feature', 'share', 'effect']
    """
    return of_group(_data.load(mdata, key, "importance").table(table), group)
