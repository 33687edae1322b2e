"""The scale of an assay follows the bulk of its values."""

import anndata
import numpy as np
import pandas as pd
import pytest

import muomics_dl as mu
from muomics_dl._normalize.inputs import normalized_frame
from muomics_dl._normalize.scaler import Scaler
from muomics_dl._normalize.scaler_store import stored_scalers
from muomics_dl._normalize.value_scale import value_scale

RNG = np.random.default_rng(0)
LOGS = RNG.normal(5, 3, 400) + RNG.normal(size=(60, 400)) * RNG.uniform(0.3, 1.5, 400)
DEPTH = RNG.lognormal(0, 0.5, (60, 1))
COUNTS = RNG.poisson(2**LOGS * DEPTH).astype(float)
LUCK = RNG.random(LOGS.shape)
TPM = COUNTS / RNG.lognormal(0, 0.3, 400)
TPM *= 1e6 / TPM.sum(axis=1, keepdims=True)


def table(values):
    frame = pd.DataFrame(values).rename(index="p{:03d}".format, columns="f{:04d}".format)
    return anndata.AnnData(frame)


def normalized(values, **options):
    adata = table(values)
    mu.pp.normalize(adata, **options)
    return mu.get.normalized(adata)


@pytest.mark.parametrize(
    ("values", "kind", "form", "has_depth"),
    [
        (COUNTS, "counts", "linear", True),
        (COUNTS + (LUCK < 0.3) * LUCK * (COUNTS > 0), "counts", "linear", True),
        (np.where(LUCK < 0.005, -0.3, COUNTS), "counts", "linear", True),
        (TPM, "continuous", "linear", True),
        (TPM / 1e6, "continuous", "linear", True),
        (COUNTS.clip(min=10), "continuous", "linear", True),
        (np.log2(TPM + 1), "continuous", "log2", True),
        (np.where(LUCK < 1e-4, 4000, LOGS + 9), "continuous", "log2", True),
        (np.where(LOGS < 2, 0, np.round(2 ** (LOGS + 18))), "intensities", "linear", True),
        (np.where(LOGS < 2, np.nan, 2 ** (LOGS + 18)), "intensities", "linear", True),
        ((LOGS - LOGS.mean(axis=0)) / 2, "continuous", "log2", False),
        ((LOGS - LOGS.mean(axis=0)) / LOGS.std(axis=0), "continuous", "other", False),
        (np.where(LUCK < 0.001, 1.02, LUCK), "betas", "other", False),
        (100 * LUCK, "continuous", "other", False),
        ((LUCK < 0.1) + (LUCK < 0.0005) * 1.0, "binary", "other", False),
    ],
)
def test_the_bulk_of_the_values_decides(values, kind, form, has_depth):
    scale = value_scale(table(values), "data")
    assert (scale.kind, scale.form, scale.has_depth) == (kind, form, has_depth)


@pytest.mark.parametrize(
    "values",
    [
        COUNTS * (0.98 + LUCK / 25),
        TPM,
        np.log2(COUNTS + 1),
        np.log2(TPM + 1),
        np.where((COUNTS == 0) & (LUCK < 0.1), -LUCK, COUNTS),
    ],
    ids=["fractional", "TPM", "log2", "log2 TPM", "negatives"],
)
def test_one_experiment_gives_one_matrix_in_any_form(values):
    expected, found = normalized(COUNTS, n_features=100), normalized(values, n_features=100)
    shared = expected.columns.intersection(found.columns)
    assert len(shared) >= 90
    assert expected[shared].corrwith(found[shared]).median() > 0.99


@pytest.mark.parametrize("form", [np.exp2, lambda x: x, lambda x: np.exp2(x + 15)])
def test_a_samples_loading_is_removed_unless_asked_not_to(form):
    even, uneven = form(LOGS + 6), form(LOGS + 6 + np.log2(DEPTH))
    np.testing.assert_allclose(normalized(uneven), normalized(even), atol=0.05)
    levels = normalized(uneven, library="none").mean(axis=1)
    assert np.corrcoef(levels, np.log(DEPTH[:, 0]))[0, 1] > 0.95


@pytest.mark.parametrize("form", [np.exp2, lambda x: x])
def test_zeros_among_intensities_are_gaps(form):
    values, undetected = form(LOGS + 20), LOGS + 2 * LUCK < 3
    pd.testing.assert_frame_equal(
        normalized(np.where(undetected, 0, values)),
        normalized(np.where(undetected, np.nan, values)),
    )


def test_no_axis_of_intensities_follows_the_detection_rate():
    rng = np.random.default_rng(0)
    logs = rng.normal(3, 2, 2000) + rng.normal(size=(80, 2000))
    is_poor = np.arange(80) % 4 == 0
    undetected = logs + rng.logistic(0, 0.6, logs.shape) < np.where(is_poor, 3, -1)[:, None]
    adata = table(np.where(undetected, 0, 2 ** (logs + 22)))
    mu.pp.normalize(adata)
    values = mu.get.normalized(adata)
    axes = np.linalg.svd(values - values.mean(), full_matrices=False)[0][:, :5]
    assert np.abs(np.corrcoef(is_poor, axes.T)[0, 1:]).max() < 0.3
    # A patient's own file lists only the proteins that were detected.
    scaler = Scaler.from_state(*stored_scalers(adata)["data"].state())
    alone = normalized_frame(adata[[0], ~undetected[0]].copy(), "data", scaler)
    np.testing.assert_allclose(alone, values.iloc[[0]], atol=1e-4)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (np.where(LUCK < 0.05, -999, LOGS), "-999, far from all its others"),
        (np.where(LUCK.min() == LUCK, -9999, COUNTS), "-9999"),
        (np.select([LUCK < 0.03, LUCK < 0.06], [-999, -888], LOGS), "-999"),
        (np.where(LUCK < 0.02, 999, LOGS), "999, far from"),
        (np.where(LUCK < 0.01, -1, LUCK), "-1, far from"),
        (np.where(np.arange(60)[:, None] < 20, np.log2(TPM + 1), TPM), "20 samples look logged"),
        (np.where(np.arange(60)[:, None] > 0, np.log1p(COUNTS), COUNTS), r"1 do not \('p000'\)"),
    ],
)
def test_codes_and_mixed_scales_are_refused_by_every_tool(values, message):
    adata = table(values)
    adata.obs["subtype"] = ["a", "b"] * 30
    for tool in (mu.pp.normalize, mu.pp.qc, mu.tl.differential):
        with pytest.raises(ValueError, match=message):
            tool(adata)


@pytest.mark.parametrize(
    "values",
    [
        np.vstack([COUNTS[:57], COUNTS[57:] // 1000]),
        np.vstack([TPM[:57], TPM[57:] / 1e4]),
        np.exp(RNG.exponential(size=(60, 1)) * RNG.normal(size=400) + LUCK),
        np.log2(TPM + 2.0**-10),
    ],
    ids=["shallow counts", "faint samples", "a skewed factor", "a low floor"],
)
def test_odd_samples_on_one_scale_are_not_refused(values):
    assert np.isfinite(normalized(values)).all(axis=None)


def test_markers_follow_what_the_user_told_normalize():
    adata = table(2 ** (LUCK + 2))
    adata.obs["subtype"] = ["a", "b"] * 30
    scales = []
    for log in (None, True):
        mu.pp.normalize(adata, log=log)
        mu.tl.differential(adata)
        scales.append(adata.uns["differential"]["params"]["scale"])
    assert scales == ["log2", "linear"]


def test_a_scaler_of_counts_reads_nothing_from_z_scores():
    adata = table(COUNTS)
    mu.pp.normalize(adata)
    assert normalized_frame(table(LUCK - 0.5), "data", stored_scalers(adata)["data"]).empty


@pytest.mark.parametrize("values", [COUNTS, TPM, np.log2(TPM + 1), LOGS + 9])
def test_the_order_of_the_features_changes_no_bit(values):
    shuffled = table(values)[:, np.random.default_rng(0).permutation(400)].copy()
    mu.pp.normalize(shuffled)
    pd.testing.assert_frame_equal(mu.get.normalized(shuffled), normalized(values), check_exact=True)
