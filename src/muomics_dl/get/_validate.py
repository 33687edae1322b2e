"""Whether a model's findings recur in a second cohort."""

import pandas as pd

from .. import _data

_CHECKS = {"markers": "markers", "marker_effects": "markers", "hazards": "hazards"}


def validate(mdata: _data.Data, *, key: str = "validate", table: str = "summary") -> pd.DataFrame:
    """Return the result of ``tl.validate``.

    Parameters
    ----------
    mdata
        The second cohort.
    key
        That tool's ``key_added``.
    table
        ``"summary"``
            A row for each `check`: its `value`, its `p_value`, and the `finding` in words. The
            first is the ``"verdict"``, whose finding starts with Yes, No or Cannot tell.
        ``"coverage"``
            As in :func:`~muomics_dl.get.predict`, with each modality's `shift` (the root mean
            square of its features' means) and `spread` (of their sds), in training sd.
        ``"groups"``
            Each subtype's `share` (`lower` to `upper`) beside its `training_share`, and its
            in-group proportion `igp` beside `igp_null`, with `p_value` and `fdr`.
        ``"markers"``
            For each `modality` and `group`: the share of its markers in the `same_direction`, and
            the `effect_ratio` of this cohort to the reference.
        ``"marker_effects"``
            Each marker's `reference_effect` and `query_effect`: subtype less the rest, in sd.
        ``"hazards"``
            Each `group` against the `reference` group in both cohorts, their `direction`, and
            `p_difference`, which is low where the two ratios differ.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> cohort = mu.datasets.simulate(n_obs=140, n_vars={"rna": 200})
    >>> first, second = cohort[:80].copy(), cohort[80:].copy()
    >>> mu.pp.normalize(first)
    >>> model = mu.tl.classifier(first, mu.tl.sda(first), groupby="true_subtype")
    >>> mu.tl.validate(second, model, n_permutations=99)
    >>> list(mu.get.validate(second, table="groups")["group"])
    ['1', '2', '3']
    """
    result = _data.load(mdata, key, "validate")
    if table in _CHECKS and table not in result.tables:
        why = result.table("summary").set_index("check").loc[_CHECKS[table], "finding"]
        raise ValueError(f"This validation has no table {table!r}. {why}")
    return result.table(table)
