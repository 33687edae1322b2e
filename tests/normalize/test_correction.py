"""Batches and continuous factors."""

import anndata
import numpy as np
import pandas as pd
import pytest

import muomics_dl as mu
from muomics_dl._normalize.inputs import normalized_frame
from muomics_dl._normalize.scaler import Scaler
from muomics_dl._normalize.scaler_store import stored_scalers

N, P = 120, 150
RNG = np.random.default_rng(0)
CLEAN = RNG.normal(size=(N, P)) + RNG.normal(size=(3, P))[np.arange(N) % 3]
PLATE = RNG.integers(3, size=N)
SITE = np.where(RNG.random(N) < 0.6, PLATE > 0, RNG.random(N) < 0.5)  # correlated with the plate
PURITY = RNG.uniform(0.3, 1, N).round(2)
EFFECTS = {
    "plate": 2 * RNG.normal(size=(3, P))[PLATE],
    "site": 2 * np.outer(SITE, RNG.normal(size=P)),
    "purity": 8 * np.outer(PURITY - 0.65, RNG.normal(size=P)),
}


def cohort(values):
    obs = pd.DataFrame({"plate": PLATE, "site": SITE, "purity": PURITY})
    frame = pd.DataFrame(values).rename(columns="f{:03d}".format)
    return anndata.AnnData(frame.rename(index="p{:03d}".format), obs.rename(index="p{:03d}".format))


def likeness_to_clean(values):
    return values.corrwith(cohort(CLEAN).to_df()).mean()


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::PendingDeprecationWarning")
def test_one_column_is_corrected_as_scanpys_combat_does():
    import scanpy as sc

    adata = cohort(CLEAN * np.array([1, 1.6, 0.7])[PLATE, None] + EFFECTS["plate"] / 3)
    adata.obs["plate"] = adata.obs["plate"].astype("category")
    mu.pp.normalize(adata, batch="plate", scale="none")
    expected = sc.pp.combat(adata, "plate", inplace=False)
    np.testing.assert_allclose(mu.get.normalized(adata), expected, atol=2e-3)


@pytest.mark.parametrize("gaps", [0, 0.1])
def test_correlated_batches_and_a_factor_are_removed_together(gaps):
    values = CLEAN + sum(EFFECTS.values())
    adata = cohort(np.where(np.random.default_rng(1).random(values.shape) < gaps, np.nan, values))
    mu.pp.normalize(adata)
    assert likeness_to_clean(mu.get.normalized(adata)) < 0.6
    mu.pp.normalize(adata, batch=["plate", "site"], regress_out="purity")
    assert likeness_to_clean(mu.get.normalized(adata)) > 0.97 * np.sqrt(1 - gaps)


@pytest.mark.parametrize("round_trip", ["h5mu"], indirect=True)
def test_a_new_patient_is_corrected_alike_after_saving(round_trip):
    adata = cohort(CLEAN + sum(EFFECTS.values()))
    mu.pp.normalize(adata, batch=["plate", "site"], regress_out="purity", n_features=60)
    scaler = Scaler.from_state(*stored_scalers(round_trip(adata))["data"].state())
    alone = normalized_frame(adata[[7], ::-1].copy(), "data", scaler)
    np.testing.assert_allclose(alone, mu.get.normalized(adata).iloc[[7]], atol=1e-5)


@pytest.mark.parametrize(("argument", "column"), [("batch", "plate"), ("regress_out", "purity")])
def test_an_absent_column_is_estimated_from_the_values(argument, column):
    adata = cohort(CLEAN + EFFECTS[column])
    mu.pp.normalize(adata, **{argument: column})
    known = mu.get.normalized(adata)
    del adata.obs[column]
    with pytest.warns(UserWarning, match=f"'{column}', but these 120 patients"):
        assert mu.get.normalized(adata).corrwith(known).mean() > 0.98


def test_patients_of_a_new_batch_are_named(caplog):
    adata = cohort(CLEAN + EFFECTS["plate"])
    mu.pp.normalize(adata, batch="plate")
    adata.obs.loc[adata.obs_names[:4], "plate"] = 9
    mu.get.normalized(adata)
    assert "4 patients are not corrected for 'plate', as their batches are new ('9')" in caplog.text


def test_each_modality_can_have_its_own_batches(mdata):
    mdata.obs["plate"] = mdata.obs["kit"] = np.arange(mdata.n_obs) % 2
    mu.pp.normalize(mdata, batch={"rna": ["plate", "kit"], "cna": "kit"})
    corrected = {mod: x.settings.corrected for mod, x in stored_scalers(mdata).items()}
    assert corrected == {"rna": ["plate", "kit"], "cna": ["kit"], "protein": [], "methylation": []}


def test_format_1_moves_only_the_patients_of_known_batches():
    settings = {"kind": "continuous", "scale": "none", "batch": "plate"}
    names = {"features": ["f000"], "reference_features": [], "batches": ["1"]}
    arrays = {"center": [0.0], "scale": [1.0], "lower": [-99.0], "upper": [99.0], "fill": [0.0]}
    arrays |= {"reference": [], "quantiles": [], "batch_offsets": [[5.0]]}
    scaler = Scaler.from_state(
        {"settings": settings, **names}, {name: np.float32(x) for name, x in arrays.items()}
    )
    for version in (scaler, Scaler.from_state(*scaler.state())):
        found = normalized_frame(cohort(CLEAN), "data", version)["f000"]
        np.testing.assert_allclose(found, CLEAN[:, 0] - 5 * (PLATE == 1), atol=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"batch": "purity"}, "regress_out='purity'"),
        ({"batch": "tenths"}, "regress_out='tenths'"),
        ({"batch": "age"}, "holds measurements"),
        ({"batch": "name"}, "no batch of 5"),
        ({"regress_out": "name"}, "use batch='name'"),
        ({"regress_out": "same"}, "must vary"),
        ({"regress_out": "plate", "batch": "plate"}, "choose one"),
        ({"regress_out": "ploidy"}, "No column 'ploidy'"),
    ],
)
def test_a_column_of_the_wrong_sort_is_refused(options, message):
    adata = cohort(CLEAN)
    adata.obs = adata.obs.assign(
        tenths=PURITY.round(1), age=50 + np.arange(N) % 12, name=adata.obs_names, same=1.0
    )
    with pytest.raises(ValueError, match=message):
        mu.pp.normalize(adata, **options)
    assert "normalize" not in adata.uns
