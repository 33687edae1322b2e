"""The tidy tables that are stored."""

import numpy as np
import pandas as pd

from .._stats.multiple_testing import fdr
from .analysis import TOO_FEW, DifferentialSettings, blank_table

_DISPERSION_COLUMNS = ["log_cpm", "common", "trended", "gene", "quasi", "prior_df"]


def feature_table(
    found: dict[str, pd.DataFrame],
    features: pd.Index,
    groups: list[str],
    settings: DifferentialSettings,
    *,
    max_fdr: float,
    min_fold_change: float,
) -> pd.DataFrame:
    """Stack the groups' tests, correct them within each group, and put the strongest first."""
    names = pd.Categorical(features)
    tables = []
    for group in groups:
        tests = found[group] if group in found else blank_table(len(features), TOO_FEW)
        adjusted = fdr(tests["p_value"])
        too_small = (
            tests["log2_fc"].abs() <= np.log2(min_fold_change) if min_fold_change > 1 else False
        )
        table = pd.DataFrame(
            {
                "feature": names,
                "group": group,
                "effect": tests["effect"],
                "effect_kind": settings.effect_kind,
                "log2_fc": tests["log2_fc"],
                "p_value": tests["p_value"],
                "fdr": adjusted,
                "significant": (adjusted <= max_fdr) & np.logical_not(too_small),
                **tests[["statistic", "mean_group", "mean_reference", "reason"]],
            }
        )
        # P-values tie where they underflow, or where ranks can say no more.
        keys = names.codes, -tests["effect"].abs(), -tests["statistic"].abs(), tests["p_value"]
        tables.append(table.iloc[np.lexsort(keys)])
    return pd.concat(tables, ignore_index=True)


def dispersion_table(found: dict[str, pd.DataFrame], features: pd.Index) -> pd.DataFrame:
    """Stack the abundances and dispersions of the features that count tests were run on."""
    names = pd.Categorical(features)
    tables = [
        pd.DataFrame(
            {"feature": names, "group": group, **tests.reindex(columns=_DISPERSION_COLUMNS)}
        )
        for group, tests in found.items()
    ]
    return pd.concat(tables, ignore_index=True).dropna(subset="log_cpm")
