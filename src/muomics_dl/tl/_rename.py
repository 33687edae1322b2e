"""Naming the subtypes."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from .. import _data
from .._clinical.variables import as_text
from .._utils.errors import examples

if TYPE_CHECKING:
    from .._predict.model import Model


def rename(
    mdata: _data.Data,
    names: Mapping[Any, str] | Iterable[str],
    *,
    model: "Model | None" = None,
    groupby: str = "subtype",
) -> "Model | None":
    """Name the subtypes in the cohort, in every stored result and in the model.

    Nothing is computed again, and each group keeps its patients and its colour.

    Parameters
    ----------
    mdata
        The cohort.
    names
        The new names: a dictionary from old to new, such as ``{"1": "IDH-mutant"}``, which may
        leave groups out; or a list with a name for each group, in the groups' order.
    model
        The model of these subtypes. Pass it so that new patients get the new names too.
    groupby
        The ``obs`` column of labels.

    Returns
    -------
    A copy of `model` with the new names, to use and save in its place; None without a model.
    Rewrites ``obs["subtype"]``.

    Examples
    --------
    >>> import muomics_dl as mu
    >>> mdata = mu.datasets.simulate(n_obs=60, n_vars={"rna": 200})
    >>> model = mu.tl.subtype(mdata, k=3)
    >>> model = mu.tl.rename(mdata, {"1": "Basal", "2": "Luminal"}, model=model)
    >>> model.groups
    ['Basal', 'Luminal', '3']
    """
    groups = _data.group_names(mdata, groupby)
    renamed = _checked(names, groups, groupby)
    if model is not None:
        from .._predict.model import check_model

        check_model(model)
        if unknown := [group for group in model.groups if group not in groups]:
            raise ValueError(
                f"The model has the groups {examples(unknown)}, which obs[{groupby!r}] does not "
                f"have: there are {examples(groups, 20)}. Pass the model of these subtypes."
            )
        model = model.renamed({group: renamed[group] for group in model.groups})
    _data.rename_groups(mdata, groupby, renamed)
    return model


def _checked(
    names: Mapping[Any, str] | Iterable[str], groups: list[str], groupby: str
) -> dict[str, str]:
    """Return every group's new name."""
    if not isinstance(names, Mapping):
        listed = [names] if isinstance(names, str) else list(names)
        if len(listed) != len(groups):
            raise ValueError(
                f"There are {len(listed)} names for the {len(groups)} groups "
                f"{examples(groups, 20)}. Give one for each, or a dictionary from old to new."
            )
        names = dict(zip(groups, listed, strict=True))
    given = {_data.group_name(old): _data.group_name(new).strip() for old, new in names.items()}
    if unknown := [group for group in given if group not in groups]:
        raise ValueError(
            f"obs[{groupby!r}] has no group {examples(unknown)}; it has {examples(groups, 20)}."
        )
    new = pd.Series(given, dtype=object)
    if len(blank := new[as_text(new).isna() | pd.isna(list(names.values()))]):
        raise ValueError(f"The name {examples(blank)} would be read as a missing label.")
    every = pd.Series({group: given.get(group, group) for group in groups})
    if len(repeated := every[every.duplicated()]):
        raise ValueError(f"Two groups would be named {examples(repeated)}; give each its own name.")
    return dict(every)
