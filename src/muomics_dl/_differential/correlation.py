"""Pearson's correlation of each feature with membership of each group."""

import numpy as np
import pandas as pd
from scipy.special import betainc

from .._stats.columnwise import map_columns
from .._stats.linear import adjusted_products
from .._stats.multiple_testing import fdr
from .._utils.arrays import Array
from .analysis import TOO_FEW, with_reasons
from .design import Design
from .scales import varies
from .tables import fisher


def correlation_table(
    values: Array, features: pd.Index, design: Design, groups: list[str], *, is_binary: bool
) -> pd.DataFrame:
    """Return a row for each group and feature, from the highest correlation down."""
    contrasts = design.contrasts(groups)
    xy, xx, yy, df = map_columns(lambda block: adjusted_products(block, contrasts), values)
    with np.errstate(divide="ignore", invalid="ignore"):
        correlation = np.clip(xy / np.sqrt(xx * yy), -1, 1)
    # By Student's t, a lone mutation that falls in a small group would look like a discovery.
    if is_binary:
        p_value = fisher(values, contrasts)[2]
    else:
        p_value = betainc((df - 1) / 2, 0.5, 1 - correlation**2)
    present, names, constant = ~np.isnan(values), pd.Categorical(features), ~varies(values)
    n_group = contrasts.members.T @ present
    too_few = np.minimum(n_group, present.sum(axis=0) - n_group) < 2
    tables = []
    for position, group in enumerate(groups):
        tests = pd.DataFrame({"correlation": correlation[position], "p_value": p_value[position]})
        tests = with_reasons(tests, {TOO_FEW: too_few[position], "constant": constant})
        tests.insert(2, "fdr", fdr(tests["p_value"]))
        table = pd.DataFrame({"feature": names, "group": group, **tests})
        tables.append(table.iloc[np.lexsort((names.codes, -tests["correlation"].round(12)))])
    return pd.concat(tables, ignore_index=True)
