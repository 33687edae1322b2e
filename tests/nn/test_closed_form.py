"""The default model's closed forms, against their definitions."""

import numpy as np
import pytest
import torch
from scipy import stats
from scipy.spatial import distance

from muomics_dl._encode.settings import network_settings
from muomics_dl._nn import features
from muomics_dl._nn.joint_start import (
    joint_layers,
    linear_optimum,
    solve_over_patients,
    solve_over_units,
)
from muomics_dl._nn.stack import Cohort, Modality, decode, encode
from muomics_dl._nn.towers import closed_form_towers


def test_first_layer():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(21, 4)) @ rng.normal(size=(4, 30)) + rng.normal(size=(21, 30))
    scales = rng.uniform(0.5, 4, 30)
    squashed = np.tanh(values - np.median(values, axis=0))
    squashed = (squashed - squashed.mean(0)) / squashed.std(0)
    bimodality = 1 / (stats.kurtosis(values, fisher=False) - stats.skew(values) ** 2)
    redundancy = (np.corrcoef(squashed.T) ** 4).sum(0)

    def tops(weights):
        scores, singular, _ = np.linalg.svd(squashed * weights, full_matrices=False)
        scores = scores[:, :5] * singular[:5] ** 0.5
        return scores * (8 / scores.var(0).sum()) ** 0.5

    weights = scales**0.5 * bimodality / redundancy**0.25
    nearest = np.argsort(distance.cdist(tops(weights), tops(weights), "cosine"))[:, 1:4]
    autocorrelation = (squashed[nearest].mean(1) * squashed).mean(0)
    expected = tops(weights / (1 - autocorrelation.clip(0, 0.9)))

    with_constant = np.c_[values, np.ones(21)]
    cohort = Cohort(21, {"a": Modality(with_constant, np.arange(21))}, {"a": np.r_[scales, 1]})
    (layer,) = closed_form_towers(cohort, network_settings("sda", n_axes=8)).layers
    hidden = layer.encode(with_constant)
    np.testing.assert_allclose(
        np.abs(hidden[0]), np.c_[np.abs(expected), np.zeros((21, 3))], atol=1e-8
    )
    design = np.c_[expected, np.ones(21)]
    fitted = design @ np.linalg.lstsq(design, with_constant)[0]
    np.testing.assert_allclose(layer.decode(hidden)[0], fitted, atol=1e-8)


def test_redundancy_is_estimated_from_some_of_many_features(monkeypatch):
    monkeypatch.setattr(features, "_REFERENCE_FEATURES", 100)
    values = np.random.default_rng(0).normal(size=(600, 400))
    values[:, :200] = values[:, :1]
    counts = features.redundancy(values)
    np.testing.assert_allclose(counts, np.repeat([200, 1], 200), rtol=0.02, atol=0.3)


@pytest.fixture
def tops():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(60, 3)) @ rng.normal(size=(3, 8)) + rng.normal(size=(60, 8))
    return values - values.mean(0)


ROWS = dict.fromkeys("ab", np.arange(60))


def test_the_start_minimises_the_expected_denoising_loss(tops):
    optimum = linear_optimum(
        tops, ROWS, network_settings("sda", n_axes=4, modality_dropout=0.4, ridge=8)
    )
    solution = torch.tensor(optimum.encoder.T @ optimum.decoder, requires_grad=True)
    tops = torch.tensor(tops)
    loss = 0.6**2 * 8 * tops.square().sum() / 60**2 * solution.square().sum()
    for shown in ([0, 0], [0, 1], [1, 0], [1, 1]):
        chance = np.prod(np.where(shown, 0.6, 0.4))
        output = tops * torch.tensor(shown).repeat_interleave(4) @ solution
        loss = loss + chance * (output - tops).square().sum(1).mean()
    assert torch.autograd.grad(loss, solution)[0].abs().max() < 1e-5


@pytest.mark.parametrize("sizes", [(5,), (16, 5), (5, 16, 7)])
def test_untrained_layers_reproduce_the_optimum(tops, sizes):
    settings = network_settings("sda", n_axes=4, joint_layers=sizes, start_gain=0.01)
    optimum = linear_optimum(tops, ROWS, settings)
    layers = joint_layers(optimum, ["linear", *["tanh"] * (len(sizes) - 1), "linear"], settings, 3)
    expected = tops @ optimum.encoder.mT @ optimum.decoder
    np.testing.assert_allclose(decode(layers, encode(layers, tops))[0], expected, atol=0.01)


@pytest.mark.parametrize("kept", [0.6, 1.0])
def test_both_ways_of_solving_give_one_optimum(kept):
    tops = np.random.default_rng(0).normal(size=(20, 6 * 5))
    tops[:7, 10:15] = 0
    problem = (tops, np.arange(30) // 5 == 1, 5, kept, 0.3)
    np.testing.assert_allclose(
        solve_over_patients(*problem), solve_over_units(*problem), atol=1e-10
    )
