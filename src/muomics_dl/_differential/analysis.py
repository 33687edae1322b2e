"""From values and a design to one table a group, whatever the method."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from .._stats.columnwise import threads_from_blas
from .._stats.linear import Contrasts
from .._utils.arrays import Array
from .counts.filtering import cap_outliers
from .counts.libraries import Libraries
from .counts.testing import compare_counts
from .design import Design, covariate_columns
from .guard import guarded
from .ranks import wilcoxon
from .scales import varies
from .t_tests import moderated, moderated_with_trend, side_moments, welch
from .tables import fisher

Method: TypeAlias = Literal["exact", "lrt", "ql", "welch", "moderated", "wilcoxon", "fisher"]

COUNT_METHODS = ("exact", "lrt", "ql")
TESTS = {"welch": welch, "moderated": moderated, "wilcoxon": wilcoxon, "fisher": fisher}

_EFFECT_KINDS = {"wilcoxon": "rank_biserial", "fisher": "log2_odds_ratio"}
_SIGNED = ["effect", "log2_fc", "statistic"]
_MEANS = ["mean_group", "mean_reference"]
_COLUMNS = [*_SIGNED, "p_value", *_MEANS]

TOO_FEW = "fewer than two values on one side"


@dataclass(frozen=True)
class DifferentialSettings:
    """How to test. `normalization` and `expression_filter` are None unless values are counts."""

    method: str
    guard: bool
    scale: str
    normalization: str | None
    expression_filter: str | None
    dispersion: str | None

    @property
    def effect_kind(self) -> str:
        """What the `effect` column holds."""
        return _EFFECT_KINDS.get(self.method, "difference" if self.scale == "other" else "log2_fc")


def scale_libraries(counts: Array, labels: Array, settings: DifferentialSettings) -> Libraries:
    """Filter and scale counts as the settings say."""
    return Libraries.of(
        counts,
        labels,
        rule=str(settings.expression_filter),
        normalization=str(settings.normalization),
        complete=settings.method in COUNT_METHODS,
    )


@threads_from_blas()
def compare(
    values: Array, design: Design, settings: DifferentialSettings
) -> dict[str, pd.DataFrame]:
    """Return each tested group's table, with a row for each column of `values`.

    The values are counts if the settings say how to normalise them, and else are tested as given.
    """
    if design.reference is None and set(design.labels) == set(design.tested[:2]):
        first, second = design.tested
        table = compare(values, replace(design, tested=[second], reference=first), settings)[second]
        mirrored = table.rename(
            columns={"mean_group": "mean_reference", "mean_reference": "mean_group"}
        )
        mirrored[_SIGNED] *= -1
        return {first: mirrored, second: table}
    if settings.normalization is not None:
        return dict(_compare_counts(values, design, settings))
    return dict(_compare_values(values, design, settings))


def blank_table(n_features: int, reason: str) -> pd.DataFrame:
    """Return the table of a group in which nothing could be tested."""
    return pd.DataFrame(np.nan, index=range(n_features), columns=_COLUMNS).assign(reason=reason)


def _compare_counts(
    counts: Array, design: Design, settings: DifferentialSettings
) -> Iterator[tuple[str, pd.DataFrame]]:
    for groups, labels in design.count_models():
        libraries, model = scale_libraries(counts, labels, settings), replace(design, tested=groups)
        left_out = blank_table(counts.shape[1], "too few reads")
        if settings.method in COUNT_METHODS:
            left_out.loc[np.isnan(counts.sum(axis=0)), "reason"] = "missing counts"
        if not libraries.kept.any():
            yield from ((group, left_out) for group in groups)
            continue
        if settings.method in COUNT_METHODS:
            tables = _fit_counts(libraries, labels, model, settings)
        else:
            tables = _compare_values(libraries.log_cpm(libraries.counts), model, settings)
        for group, table in tables:
            whole = table.set_axis(np.flatnonzero(libraries.kept)).reindex(left_out.index)
            yield (
                group,
                whole.assign(reason=left_out["reason"].mask(libraries.kept, whole["reason"])),
            )


def _fit_counts(
    libraries: Libraries, labels: Array, design: Design, settings: DifferentialSettings
) -> Iterator[tuple[str, pd.DataFrame]]:
    counts, sizes = libraries.counts, libraries.effective
    if settings.guard:
        counts, logs = cap_outliers(counts, labels, sizes), libraries.log_cpm(libraries.counts)
    fit = compare_counts(
        counts,
        labels,
        covariate_columns(design.covariates),
        sizes,
        method=settings.method,
        dispersion=str(settings.dispersion),
    )
    members = np.eye(labels.max() + 1)[labels]
    mean_cpm = (members / members.sum(axis=0)).T * (1e6 / sizes) @ counts
    for position, group in enumerate(design.tested):
        effect, statistic, p_value = fit.tests[:, position]
        if settings.guard:
            contrasts, compared = design.contrasts([group]), _rows(logs, design.rows(group))
            p_value = guarded(p_value, effect, compared, contrasts, of_counts=True)[0]
        columns = effect, effect, statistic, p_value, mean_cpm[position + 1], mean_cpm[0]
        table = pd.DataFrame(dict(zip(_COLUMNS, columns, strict=True)))
        yield group, with_reasons(table, {}).assign(**fit.features, prior_df=fit.prior_df)


def _compare_values(
    values: Array, design: Design, settings: DifferentialSettings
) -> Iterator[tuple[str, pd.DataFrame]]:
    for groups in design.families():
        compared, contrasts = _rows(values, design.rows(groups[0])), design.contrasts(groups)
        n, mean, _ = side_moments(compared, contrasts.members)
        varying = varies(compared)
        tests = np.full((4, len(groups), len(varying)), np.nan)
        if varying.any():
            tested = compared if varying.all() else compared.compress(varying, axis=1)
            tests[..., varying] = _test(tested, contrasts, settings)
        for position, group in enumerate(groups):
            columns = *tests[:, position], *mean[:, position]
            table = pd.DataFrame(dict(zip(_COLUMNS, columns, strict=True)))
            reasons = {TOO_FEW: n[:, position].min(axis=0) < 2, "constant": ~varying}
            yield group, with_reasons(table, reasons)


def _test(values: Array, contrasts: Contrasts, settings: DifferentialSettings) -> Array:
    of_counts = settings.method == "moderated" and settings.normalization is not None
    test = moderated_with_trend if of_counts else TESTS[settings.method]
    effect, statistic, p_value = test(values, contrasts)
    if settings.guard:
        p_value = guarded(p_value, effect, values, contrasts, of_counts=False)
    if settings.scale == "other":
        log2_fc = np.full_like(effect, np.nan)
    else:
        log2_fc = effect if settings.effect_kind == "log2_fc" else moderated(values, contrasts)[0]
    return np.array([effect, log2_fc, statistic, p_value])


def _rows(values: Array, rows: Array) -> Array:
    return values if rows.all() else values[rows]


def with_reasons(table: pd.DataFrame, reasons: dict[str, Array]) -> pd.DataFrame:
    """Give each feature the first reason that applies to it, and blank its test."""
    reasons = {**reasons, "no variation left to test": table["p_value"].isna().to_numpy()}
    first = np.select(list(reasons.values()), range(len(reasons)), -1)
    table.loc[first >= 0, table.columns.difference(_MEANS)] = np.nan
    return table.assign(reason=np.array([*reasons, np.nan], dtype=object)[first])
