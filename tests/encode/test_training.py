"""tl.sda, tl.dbn and their encoders."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import muomics_dl as mu
from muomics_dl import _data
from muomics_dl._encode.encoder import as_cohort


def subset(mdata, patients=None, mods=None, features=slice(None)):
    parts = {mod: mdata[mod] for mod in mods or mdata.mod}
    if patients is not None:
        parts = {mod: x[x.obs_names.isin(patients)] for mod, x in parts.items()}
    with _data.mudata_options():
        return type(mdata)({mod: x[:, features].copy() for mod, x in parts.items() if x.n_obs})


@pytest.fixture(scope="module")
def trained_sda(make_cohort):
    mdata = make_cohort()
    mu.pp.normalize(mdata)
    return mdata, mu.tl.sda(mdata), "X_sda"


@pytest.fixture(scope="module", params=["sda", "dbn"])
def trained(request, trained_sda, make_cohort):
    if request.param == "sda":
        return trained_sda
    mdata = make_cohort()
    mu.pp.normalize(mdata)
    return mdata, mu.tl.dbn(mdata), "X_dbn"


def test_defaults_embed_everyone_and_find_the_planted_subtypes(trained):
    mdata, encoder, rep = trained
    labels = KMeans(3, n_init=10, random_state=0).fit_predict(mdata.obsm[rep])
    assert adjusted_rand_score(mdata.obs["true_subtype"], labels) > 0.9
    np.testing.assert_array_equal(encoder.transform(mdata), mdata.obsm[rep])


def test_training_from_a_random_start_reaches_the_closed_form(normalized):
    """Most of the loss is noise that no network restores, so the linear optimum is the measure."""

    def explained(**settings):
        encoder = mu.tl.sda(normalized, n_members=2, neighbour_pull=0, **settings)
        mu.tl.reconstruction(normalized, encoder)
        joint = mu.get.reconstruction(normalized).query("level == 'joint'")
        return 1 - (joint["squared_error"] / joint["baseline_error"]).mean()

    assert explained(start_gain=0, epochs=1) < 0.9 * explained() < explained(start_gain=0)


def test_a_patient_is_embedded_the_same_alone(trained):
    mdata, encoder, _ = trained
    together = encoder.transform(mdata)
    for patient in mdata.obs_names[:3]:
        alone = encoder.transform(subset(mdata, [patient], features=slice(None, None, -1)))
        np.testing.assert_allclose(alone, together.loc[[patient]], atol=1e-6, rtol=1e-6)


def test_one_assay_places_a_patient_and_predicts_the_others(trained):
    mdata, encoder, _ = trained
    partial = encoder.transform(subset(mdata, mods=["rna"]))
    assert np.corrcoef(partial[0], encoder.transform(mdata).loc[partial.index, 0])[0, 1] > 0.8
    inputs = encoder.inputs(mdata["rna"])
    guess = pd.DataFrame(encoder.reconstruct(inputs)["methylation"], inputs.patients)
    truth = mu.get.normalized(mdata, "methylation").reindex(inputs.patients).dropna()
    assert ((guess.loc[truth.index].to_numpy() - truth) ** 2).sum().sum() < (truth**2).sum().sum()


def test_the_embedding_is_the_members_mean_and_can_be_differentiated(trained):
    mdata, encoder, _ = trained
    inputs = encoder.inputs(mdata)
    members = encoder.embed_members(inputs)
    np.testing.assert_allclose(members.mean(0), encoder.embed(inputs), atol=1e-5)
    assert 0.8 < np.corrcoef(members[:2, :, 0])[0, 1] < 1
    cohort = as_cohort(inputs).map(torch.tensor)
    values = cohort.modalities["rna"].values.requires_grad_()
    through_torch = encoder.forward(encoder.stack.map(torch.tensor), cohort)
    np.testing.assert_allclose(through_torch.detach(), members, atol=1e-3)
    through_torch.sum().backward()
    assert values.grad.abs().sum() > 0


def test_state_rebuilds_the_encoder_and_names_no_patient(trained):
    mdata, encoder, rep = trained
    metadata, arrays = encoder.state()
    text = json.dumps(metadata)
    assert not any(patient in text for patient in mdata.obs_names)
    assert not any(mdata.n_obs in array.shape for array in arrays.values())
    again = mu.models.Encoder.from_state(json.loads(text), arrays)
    np.testing.assert_array_equal(again.transform(mdata), mdata.obsm[rep])
    assert again.recipe == encoder.recipe


def test_the_seed_decides_and_order_does_not(normalized):
    state = torch.get_rng_state()
    first = mu.tl.sda(normalized, epochs=3).transform(normalized)
    assert torch.equal(state, torch.get_rng_state())
    reordered = subset(normalized, mods=list(normalized.mod)[::-1], features=slice(None, None, -1))
    mu.pp.normalize(reordered)
    again = mu.tl.sda(reordered, epochs=3).transform(normalized)
    np.testing.assert_allclose(again, first, atol=1e-2)
    assert not np.allclose(mu.tl.sda(normalized, epochs=3, rng=1).transform(normalized), first)


@pytest.mark.parametrize("tool", ["sda", "dbn"])
def test_gu2019_builds_the_papers_stack_on_complete_patients(tool):
    mdata = mu.datasets.simulate(n_obs=40, n_vars={"rna": 2001, "protein": 30})
    mu.pp.normalize(mdata, preset="gu2019")
    encoder = getattr(mu.tl, tool)(mdata, preset="gu2019", epochs=2)
    layers = mu.get.training(mdata, table="layers")
    assert layers[["inputs", "units"]].to_numpy().tolist() == [
        [30, 50], [2001, 500], [500, 50], [100, 50], [50, 10], [10, 1],
    ]  # fmt: skip
    assert all(layer.decoder is None for layer in encoder.stack.layers)
    complete = mdata.obs_names.isin(mdata["rna"].obs_names.intersection(mdata["protein"].obs_names))
    np.testing.assert_array_equal(np.isfinite(mdata.obsm[f"X_{tool}"][:, 0]), complete)
    widths = {1: 550, 2: 100, "modality": 100, "rna": 50, 3: 50, -2: 10, "joint": 1, None: 1}
    assert {level: encoder.transform(mdata, level=level).shape[1] for level in widths} == widths
    with pytest.raises(ValueError, match="from 1 to 5"):
        encoder.transform(mdata, level=0)


def test_a_level_is_the_layers_own_arithmetic(min_max):
    encoder = mu.tl.sda(min_max, preset="gu2019", epochs=2)
    values, layer = mu.get.normalized(min_max, "rna"), encoder.stack.towers["rna"][0]
    drive = values.to_numpy() @ layer.weight[0].T + layer.hidden_bias[0]
    found = encoder.transform(min_max, level="rna").loc[values.index]
    np.testing.assert_allclose(found, 1 / (1 + np.exp(-drive)), atol=1e-5)


def test_low_precision_learns_what_single_precision_does(min_max):
    arguments = {"preset": "gu2019", "mods": "rna", "tower_layers": [256], "epochs": 20}
    low, single = (
        mu.tl.sda(min_max, precision=name, **arguments).transform(min_max, level=1).dropna()
        for name in ("auto", "float32")
    )
    assert np.abs(low - single).mean(axis=None) < 0.01


def test_tiny_and_lone_cohorts(mdata):
    adata = mdata["protein"][:5, :3].copy()
    mu.pp.normalize(adata)
    for tool in (mu.tl.sda, mu.tl.dbn):
        assert np.isfinite(tool(adata, epochs=2).transform(adata)).all(axis=None)


@pytest.mark.parametrize(
    ("preset", "call"),
    [(None, "pp.normalize"), ("gu2019", "mdata, preset='gu2019'"), ("young2017", "pp.discretize")],
)
def test_the_missing_step_is_named(mdata, preset, call):
    with pytest.raises(mu.MissingStepError, match=call):
        mu.tl.dbn(mdata, preset=preset)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"preset": "young2017"}, "choose from 'gu2019'"),
        ({"preset": "gu2019"}, "between 0 and 1"),
        ({"epochs": 0}, "epochs=0"),
        ({"epoch": 3}, "'epoch' is no setting"),
        ({"corruption": 1}, "below 1"),
        ({"learning_rate": float("nan")}, "above 0"),
        ({"joint_layers": 8}, "list of layer sizes"),
        ({"tower_layers": {"rna": [4]}}, "exactly the modalities"),
        ({"n_axes": 0}, "needs a layer"),
        ({"layerwise": True}, "activation='sigmoid'"),
        ({"n_components": 0}, "Several members"),
        ({"device": "cuda:99"}, "device='cpu'"),
        ({"key_added": "rna"}, "already there"),
        ({"optimizer": "sgd", "learning_rate": 1e6}, "not finite"),
    ],
)
def test_bad_arguments_change_nothing(trained_sda, snapshot, arguments, message):
    normalized = trained_sda[0]
    before = snapshot(normalized)
    with pytest.raises(ValueError, match=message):
        mu.tl.sda(normalized, **arguments)
    assert snapshot(normalized) == before


def test_a_saturated_top_unit_keeps_its_resolution(min_max, caplog):
    encoder = mu.tl.dbn(min_max, preset="gu2019", epochs=1, mods="protein", joint_layers=[1])
    encoder.stack.joint[0].hidden_bias += 40
    inputs = encoder.inputs(min_max)
    before = encoder.reconstruct(inputs)["protein"]
    assert np.ptp(encoder.embed(inputs)) == 0
    tuned = mu.tl.fine_tune(min_max, encoder, learning_rate=1e-12)
    assert len(np.unique(tuned.embed(inputs))) == len(inputs.patients)
    np.testing.assert_allclose(tuned.reconstruct(inputs)["protein"], before, atol=1e-5)
    assert "all but collapsed" in caplog.text


def test_a_collapsed_code_stops_training(min_max):
    with pytest.raises(ValueError, match="collapsed"):
        mu.tl.sda(min_max, preset="gu2019", learning_rate=1e5, epochs=5)


def test_a_cohort_with_other_features_is_refused(trained):
    other = trained[0]["rna"].copy()
    other.var_names = "x" + other.var_names
    with pytest.raises(ValueError, match="No patient has any"):
        trained[1].transform(other)


def test_a_saved_encoder_needs_no_torch_and_training_not_its_compiler(trained_sda, tmp_path):
    trained_sda[1].save(tmp_path / "encoder")
    script = """
import sys, muomics_dl as mu
mdata = mu.datasets.simulate(n_obs=20, n_vars={"rna": 300})
assert mu.io.read_model(sys.argv[1]).transform(mdata).notna().all(axis=None)
assert "torch" not in sys.modules
mu.pp.normalize(mdata)
mu.tl.sda(mdata, epochs=1)
assert "torch._dynamo" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "encoder"], check=True)


def test_the_plot_draws_each_members_losses(trained):
    mdata = trained[0]
    losses = mu.get.training(mdata).query("stage == 'end to end'")
    runs = losses.pivot(index="member", columns="epoch", values="loss")
    drawn = [line.get_ydata() for line in mu.pl.training(mdata).lines[-len(runs) - 1 :]]
    np.testing.assert_allclose(drawn, [*runs.to_numpy(), runs.mean()])
