"""tl.reconstruction and tl.fine_tune."""

import numpy as np
import pytest
from scipy.special import expit

import muomics_dl as mu
from muomics_dl import _data


def test_scores_are_those_of_the_papers(min_max):
    min_max["protein"].X[:, 0] = 1.0
    mu.pp.normalize(min_max, preset="gu2019")
    complete = [x for x in min_max.obs_names if all(x in y.obs_names for y in min_max.mod.values())]
    training = min_max[~min_max.obs_names.isin(complete[:30])].copy()
    encoder = mu.tl.sda(training, preset="gu2019", epochs=10)
    mu.tl.reconstruction(min_max, encoder, held_out=complete[:30])
    values = encoder.inputs(min_max[complete[:30]].copy()).modalities["protein"].values
    layer = encoder.stack.towers["protein"][0].map(lambda weights: weights[0])
    output = expit(
        expit(values @ layer.weight.T + layer.hidden_bias) @ layer.weight + layer.visible_bias
    )
    pairs = [np.corrcoef(x, y)[0, 1] for x, y in zip(values.T, output.T, strict=True) if x.std()]
    table = mu.get.reconstruction(min_max)
    row = table.set_index(["modality", "level", "patients"]).loc["protein", "modality", "held out"]
    assert (row["n_patients"], row["n_features"]) == (30, 39)
    assert row["correlation"] == pytest.approx(np.mean(pairs), abs=1e-5)
    assert row["squared_error"] == pytest.approx(((values - output) ** 2).sum(1).mean(), rel=1e-5)
    bars = [bar.get_width() for bar in mu.pl.reconstruction(min_max).patches]
    np.testing.assert_allclose(bars, table["correlation"])


def test_held_out_patients_are_in_no_scaling_that_scores_them(mdata):
    held_out, scores = mdata.obs_names[80:], []
    apart = mdata[:80].copy()
    for cohort in (apart, mdata):
        mu.pp.normalize(cohort)
    for training in (apart, mdata[:80].copy()):
        mu.tl.reconstruction(mdata, mu.tl.sda(training, epochs=1), held_out=held_out)
        scores.append(mu.get.reconstruction(mdata))
    assert scores[0].equals(scores[1])
    with pytest.raises(ValueError, match="fitted on this whole cohort"):
        mu.tl.reconstruction(mdata, mu.tl.sda(mdata, epochs=1), held_out=held_out)
    mdata.obs["patient"] = [*mdata.obs_names[:-1], mdata.obs_names[0]]
    with pytest.raises(ValueError, match="some samples but not others"):
        mu.tl.reconstruction(mdata, mu.tl.sda(apart, epochs=1), held_out=held_out)


def test_scores_survive_saving_and_go_stale(round_trip):
    normalized = mu.datasets.simulate(n_obs=20, n_vars={"rna": 30})
    mu.pp.normalize(normalized)
    encoder = mu.tl.sda(normalized, epochs=2)
    mu.tl.reconstruction(normalized, encoder)
    saved = round_trip(normalized)
    for read in (mu.get.reconstruction, mu.get.training):
        assert read(saved).equals(read(normalized))
    normalized["rna"].X[0, 0] += 1
    with pytest.raises(mu.StaleResultError):
        mu.get.reconstruction(normalized)


@pytest.mark.parametrize(
    ("held_out", "message"),
    [(["nobody"], "not there"), ("group", "True and False"), ([], "no pat")],
)
def test_held_out_must_name_patients(normalized, held_out, message):
    with pytest.raises(ValueError, match=message):
        mu.tl.reconstruction(normalized, mu.tl.sda(normalized, epochs=1), held_out=held_out)


def second_cohort(mdata):
    """No protein, a third of the genes gone and the rest reversed, and copy number shifted."""
    mods = {
        "rna": mdata["rna"][:, :99:-1],
        "cna": mdata["cna"],
        "methylation": mdata["methylation"],
    }
    mods = {mod: type(x)(x.X.copy(), x.obs[[]], x.var[[]]) for mod, x in mods.items()}
    mods["cna"].X += 5
    with _data.mudata_options():
        return type(mdata)(mods)


@pytest.mark.parametrize(
    ("tool", "preset", "epochs"), [("sda", None, 30), ("dbn", None, 10), ("sda", "gu2019", 300)]
)
def test_fine_tuning_carries_what_was_learned(mdata, tool, preset, epochs):
    second = second_cohort(mdata)
    mu.pp.normalize(mdata, preset=preset)
    encoder = getattr(mu.tl, tool)(mdata, preset=preset, epochs=epochs)
    before = encoder.state()[1]
    tuned = mu.tl.fine_tune(second, encoder, epochs=1)
    assert all(np.array_equal(before[name], x) for name, x in encoder.state()[1].items())

    overlap = mu.get.training(second, table="overlap").set_index("modality")
    shared = encoder.scalers["rna"].features.intersection(second["rna"].var_names)
    assert overlap["n_matched"][["rna", "protein"]].tolist() == [len(shared), 0]
    assert tuned.scalers["cna"].fitted["center"].min() > 2
    assert second.obsm["X_fine_tune"].shape[1] == mdata.obsm[f"X_{tool}"].shape[1]

    mu.pp.normalize(second, preset=preset)
    untuned = {"tune_epochs": 1} if tool == "dbn" else {}
    scratch = getattr(mu.tl, tool)(second, preset=preset, epochs=1, **untuned)
    scores = []
    for network in (tuned, scratch):
        mu.tl.reconstruction(second, network)
        scores.append(mu.get.reconstruction(second)["correlation"].mean())
    assert scores[0] > scores[1] + 0.01
    assert not preset or tuned.recipe.learning_rate == 0.0005


def test_fine_tuning_needs_shared_features(normalized, snapshot):
    encoder = mu.tl.sda(normalized, mods="protein", epochs=1)
    second = second_cohort(normalized)
    before = snapshot(second)
    with pytest.raises(ValueError, match="None of the encoder's modalities"):
        mu.tl.fine_tune(second, encoder)
    with pytest.raises(TypeError, match="Expected an Encoder"):
        mu.tl.fine_tune(second, "sda")
    assert snapshot(second) == before
