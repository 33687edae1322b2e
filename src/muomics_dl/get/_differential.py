from dataclasses import fields

import pandas as pd

from .. import _data
from .._differential.analysis import DifferentialSettings, scale_libraries
from .._normalize.compared import compared_again
from .._utils.errors import check_choice
from ._markers import rank_markers
from ._rows import of_group


def differential(
    mdata: _data.Data,
    mod: str | None = None,
    *,
    group: str | None = None,
    key: str = "differential",
    table: str = "features",
) -> pd.DataFrame:
    """Return the result of :func:`muomics_dl.tl.differential`.

    Parameters
    ----------
    mdata
        The cohort.
    mod
        The modality; not needed if there is only one.
    group
        Return only this group's rows.
    key
        The ``key_added`` of the run.
    table
        ``"features"``
            A row for each feature and group, the smallest p-value of each group first:
            ``feature``, ``group``, ``effect``, ``effect_kind``, ``log2_fc``, ``p_value``, ``fdr``,
            ``significant``, ``statistic``, ``mean_group``, ``mean_reference``, the ``reason`` if
            it was not tested, and ``descriptive``, which is true if these features helped to
            form the groups.
        ``"markers"``
            What to call each group's markers: its significant features in both directions, the
            strongest first, with the ``change`` in the assay's words. Copy number has a row for
            each event that the group carries, such as ``"1p loss"``, with its peak ``feature``,
            its ``n_features``, and the ``share`` of the group and of the rest who have it.
        ``"groups"``
            A row a group: the method, patients on each side and left out, features tested, up
            and down.
        ``"dispersions"``
            Count tests only. Each tested feature's ``log_cpm`` and dispersions.
        ``"samples"``
            Counts only. Each patient's ``library_size`` and ``norm_factor``.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=60, n_vars={"rna": 200})
    >>> mu.tl.differential(mdata, "rna", groupby="true_subtype")
    >>> list(mu.get.differential(mdata, "rna", group="1").columns[:7])
    ['feature', 'group', 'effect', 'effect_kind', 'log2_fc', 'p_value', 'fdr']
    """
    mod = _data.modality_name(mdata, mod)
    result = _data.load(mdata, key, "differential", mod=mod)
    params = result.params
    computed = ["markers", "samples"] if params["normalization"] else ["markers"]
    check_choice("table", table, [*result.tables, *computed])
    if table == "markers":
        features = result.table("features")
        markers = rank_markers(mdata, mod, features, params["groupby"], params["layer"])
        return of_group(markers, group, among=features["group"])
    return of_group(
        _samples(mdata, mod, result) if table == "samples" else result.table(table), group
    )


def _samples(mdata: _data.Data, mod: str, result: _data.Result) -> pd.DataFrame:
    # Nothing with a row a patient is stored, so the factors are worked out again.
    params = result.params
    compared = compared_again(mdata, mod, result, logged=False)
    settings = DifferentialSettings(
        **{field.name: params[field.name] for field in fields(DifferentialSettings)}
    )
    tables = []
    for groups, labels in compared.design.count_models():
        libraries = scale_libraries(compared.values, labels, settings)
        sizes = {"library_size": libraries.sizes, "norm_factor": libraries.factors}
        tables += [
            pd.DataFrame({"patient": compared.patients, "group": group, **sizes})
            for group in groups
        ]
    return pd.concat(tables, ignore_index=True)
