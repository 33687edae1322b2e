"""In double precision, each hand-written update equals autograd's."""

import copy
import itertools

import numpy as np
import pytest
import torch
from torch.nn import functional

from muomics_dl._nn import loop
from muomics_dl._nn.layerwise import Boltzmann, Denoising
from muomics_dl._nn.loop import StageSettings, TrainingData, train
from muomics_dl._nn.noise import Noise
from muomics_dl._nn.parameters import AdamParameter, DeferredWeight, Parameter, product
from muomics_dl._nn.settings import NetworkSettings
from muomics_dl._nn.stack import Layer, Stack, decode, encode
from muomics_dl._nn.unrolled import Target, Unrolled

CPU = torch.device("cpu")
MEMBERS = [StageSettings(1, 0.1, 0.2, 1, ()), StageSettings(2, 0.03, 0.5, 1, ())]
RATES = torch.tensor([0.1, 0.03], dtype=torch.float64).view(2, 1, 1)
CORRUPTION = torch.tensor([0.2, 0.5], dtype=torch.float64).view(2, 1, 1)
ROWS = torch.tensor([[0, 1, 2, 3, 4], [7, 3, 5, 6, 0]])


def sgd(batch_size=5, **settings):
    return NetworkSettings(optimizer="sgd", shuffle=False, batch_size=batch_size, **settings)


def rand(*shape):
    return torch.from_numpy(np.random.default_rng(shape).random(shape))


def make_layer(visible_size, hidden_size, hidden="sigmoid", visible="sigmoid"):
    weight = rand(2, hidden_size, visible_size) - 0.5
    biases = rand(2, 1, hidden_size) - 0.5, rand(2, 1, visible_size) - 0.5
    return Layer(weight, *biases, hidden, visible)


def tensors(layers):
    found = ((x.weight, x.hidden_bias, x.visible_bias, x.decoder) for x in layers)
    return [tensor for group in found for tensor in group if tensor is not None]


def with_gradients(layer):
    return layer.map(lambda tensor: tensor.clone().requires_grad_())


def descend(layers, loss):
    leaves = tensors(layers)
    for leaf, gradient in zip(leaves, torch.autograd.grad(loss.sum(), leaves), strict=True):
        leaf.data -= RATES * gradient


def assert_learned(learner, ours, theirs):
    for parameter in learner.parameters:
        parameter.deliver([0, 1], [0, 1])
    for mine, expected in zip(tensors(ours), tensors(theirs), strict=True):
        torch.testing.assert_close(mine, expected.detach(), rtol=1e-10, atol=1e-12)


def plain_loss(output, target, unit):
    if unit == "sigmoid":
        return functional.binary_cross_entropy(output, target, reduction="none").sum(2)
    return (output - target).square().sum(2) / 2


@pytest.fixture(params=["at once", "deferred"])
def _weights(request, monkeypatch):
    if request.param == "deferred":
        monkeypatch.setattr(loop, "LARGE_WEIGHT", 1)


@pytest.mark.usefixtures("_weights")
@pytest.mark.parametrize("visible", ["sigmoid", "linear"])
def test_denoising_step(visible):
    values, layer = rand(1, 8, 7), make_layer(7, 200, visible=visible)
    layer.weight *= 0.1
    reference = with_gradients(layer)
    learner = Denoising("x", MEMBERS, sgd(), layer, TrainingData(values, [0, 0]))
    noise = copy.deepcopy(learner.noise)
    for _ in range(4):
        clean = values[0][ROWS]
        output = reference.decode(reference.encode(clean * noise.survivors(clean, CORRUPTION)))
        loss = plain_loss(output, clean, visible)
        descend([reference], loss.mean(1))
        torch.testing.assert_close(learner.step(ROWS, RATES), loss.sum(1).detach())
    assert_learned(learner, [layer], [reference])


def free_energy(layer, visible):
    hidden = -functional.logsigmoid(-visible @ layer.weight.mT - layer.hidden_bias).sum(2)
    if layer.visible == "linear":
        return (visible - layer.visible_bias).square().sum(2) / 2 - hidden
    return -(visible * layer.visible_bias).sum(2) - hidden


@pytest.mark.usefixtures("_weights")
@pytest.mark.parametrize("visible", ["sigmoid", "linear"])
@pytest.mark.parametrize(("gibbs_steps", "persistent"), [(1, False), (3, True)])
def test_boltzmann_step(visible, gibbs_steps, persistent):
    values, layer = rand(1, 8, 7), make_layer(7, 200, visible=visible)
    layer.weight *= 0.1
    reference = with_gradients(layer)
    source = TrainingData(values, [0, 0])
    learner = Boltzmann(
        "x", MEMBERS, sgd(gibbs_steps=gibbs_steps, persistent=persistent), layer, source
    )
    noise = copy.deepcopy(learner.noise)
    chains = torch.zeros(2, 5, 200, dtype=torch.float64)
    for rows in (ROWS, ROWS[:, :2], ROWS, ROWS):
        data = values[0][rows]
        with torch.no_grad():
            data_hidden = noise.sample(reference.encode(data))
            hidden = chains if persistent else data_hidden
            for step in range(gibbs_steps):
                model = reference.decode(hidden)
                if visible == "sigmoid":
                    model = noise.sample(model)
                elif persistent:
                    model += noise.normal(model)
                if persistent or step < gibbs_steps - 1:
                    hidden = chains = noise.sample(reference.encode(model))
        descend(
            [reference],
            free_energy(reference, data).mean(1) - free_energy(reference, model).mean(1),
        )
        learner.step(rows, RATES)
    assert_learned(learner, [layer], [reference])


@pytest.mark.usefixtures("_weights")
@pytest.mark.parametrize("shape", ["towers", "joint", "both"])
@pytest.mark.parametrize("unit", ["sigmoid", "tanh"])
def test_unrolled_step(shape, unit):
    values = {"a": rand(1, 8, 6), "b": rand(1, 8, 4)}
    present = {"a": torch.ones(1, 8, 1).double(), "b": (rand(1, 8, 1) > 0.4).double()}
    weights, visible = {"a": 0.7, "b": 1.3}, {"a": "sigmoid", "b": "linear"}
    if shape == "joint":
        towers, widths, visible = {"a": [], "b": []}, [6, 4], dict.fromkeys("ab", "linear")
    else:
        a = [make_layer(6, 50, unit), make_layer(50, 3, unit, unit)]
        towers, widths = {"a": a, "b": [make_layer(4, 2, unit, "linear")]}, [3, 2]
    joint = [make_layer(sum(widths), 4, unit, "linear"), make_layer(4, 2, "linear", unit)]
    absent = {mod: rand(2, 1, width) for mod, width in zip("ab", widths, strict=True)}
    stack = Stack(towers, [] if shape == "towers" else joint, absent)
    targets = {
        mod: Target(
            TrainingData(values[mod], [0, 0]), TrainingData(present[mod], [0, 0]), weights[mod]
        )
        for mod in "ab"
    }
    learner = Unrolled("x", MEMBERS, sgd(modality_dropout=0.4), stack, targets)
    reference = stack.map(lambda tensor: tensor.clone().requires_grad_())
    noise, hiding = copy.deepcopy((learner.noise, learner.hiding))
    for _ in range(3):
        has = torch.cat([present[mod][0][ROWS] for mod in "ab"], 2)
        shown = has * hiding.survivors(has, torch.tensor(0.4).double())
        shown = torch.where(shown.sum(2, keepdim=True) > 0, shown, has)
        tops = []
        for place, mod in enumerate("ab"):
            clean = values[mod][0][ROWS]
            noisy = clean * noise.survivors(clean, CORRUPTION) / (1 - CORRUPTION)
            top = encode(reference.towers[mod], noisy)
            tops.append(torch.where(shown[:, :, place, None] > 0, top, absent[mod]))
        restored = reference.split(
            decode(reference.joint, encode(reference.joint, torch.cat(tops, 2)))
        )
        loss = sum(
            plain_loss(
                decode(reference.towers[mod], restored[mod]), values[mod][0][ROWS], visible[mod]
            )
            * has[:, :, place]
            * weights[mod]
            for place, mod in enumerate("ab")
        )
        descend(reference.layers, loss.mean(1))
        torch.testing.assert_close(learner.step(ROWS, RATES), loss.sum(1).detach())
    assert_learned(learner, stack.layers, reference.layers)


def test_adam_follows_the_published_update():
    start = rand(2, 3, 4)
    parameter = AdamParameter(start, [0, 1])
    expected, mean, square = start.clone(), 0, 0
    for step in range(1, 6):
        hidden, visible = rand(2, step, 3) - 0.5, rand(2, step, 4)
        gradient = hidden.mT @ visible / step
        mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
        expected -= RATES * mean / (1 - 0.9**step) / ((square / (1 - 0.999**step)).sqrt() + 1e-8)
        parameter.descend_outer([(hidden, visible)], RATES, 1 / step)
    torch.testing.assert_close(parameter.value, expected, rtol=1e-10, atol=1e-12)


@pytest.mark.parametrize("members", [1, 2])
def test_large_products_are_right_in_any_layout(members):
    hidden, weight = rand(members, 40, 100).float(), rand(members, 100, 700).float()
    bias, visible = rand(members, 1, 700).float(), rand(members, 40, 700).float()
    torch.testing.assert_close(product(hidden, weight, bias), hidden @ weight + bias)
    torch.testing.assert_close(product(hidden.mT, visible), hidden.mT @ visible)
    deferred = DeferredWeight(weight, [*range(members)], torch.float32)
    torch.testing.assert_close(deferred.up(visible), visible @ weight.mT, rtol=1e-5, atol=0)


def test_low_precision_keeps_steps_too_small_for_it():
    start = (rand(2, 64, 30) + 1).float()
    homes = start.clone(), start.clone()
    exact, rounded = Parameter(homes[0], [0, 1]), DeferredWeight(homes[1], [0, 1], torch.bfloat16)
    factors = [(rand(2, 3, 64).float() / 1000, rand(2, 3, 30).float())]
    for parameter in (exact, rounded):
        for _ in range(100):
            parameter.descend_outer(factors, RATES.float(), 1.0)
        parameter.deliver([0, 1], [0, 1])
    torch.testing.assert_close(homes[1] - start, homes[0] - start, rtol=0.02, atol=2e-5)


@pytest.mark.parametrize(("gibbs_steps", "persistent"), [(1, False), (5, True)])
def test_training_raises_the_exact_likelihood(gibbs_steps, persistent):
    patterns = torch.tensor([[1, 1, 1, 0, 0, 0], [0, 0, 0, 1, 1, 1], [1, 0, 1, 0, 1, 0]]).double()
    data = patterns.repeat(10, 1)[None]
    states = torch.tensor(list(itertools.product([0, 1], repeat=6))).double()[None]
    layer = make_layer(6, 4)

    def likelihood():
        return -free_energy(layer, data).mean(1) - (-free_energy(layer, states)).logsumexp(1)

    found = [likelihood()]
    for epochs in (30, 400):
        members = [StageSettings(seed, 0.05, 0, epochs, ()) for seed in (0, 1)]
        source = TrainingData(data, [0, 0])
        learner = Boltzmann(
            "x", members, sgd(10, gibbs_steps=gibbs_steps, persistent=persistent), layer, source
        )
        assert len(list(train(learner, 30))) == epochs
        found.append(likelihood())
    assert (torch.stack(found).diff(dim=0) > 0).all()
    assert (found[-1] > found[0] + 1).all()


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_noise_has_the_asked_rates_and_is_fresh(dtype):
    noise, like = Noise([1, 2], "x", CPU), torch.ones(2, 500, 400, dtype=dtype)
    rates = torch.tensor([0.01, 0.5]).view(2, 1, 1)
    first, second = noise.survivors(like, rates).float(), noise.survivors(like, rates).float()
    np.testing.assert_allclose(1 - first.mean((1, 2)), [0.01, 0.5], rtol=0.06)
    assert (first[1] * second[1]).mean() == pytest.approx(0.25, abs=0.005)
    jitter = noise.jitter(like.float())
    assert (jitter.mean(), jitter.std()) == pytest.approx((0, 1), abs=0.005)
    assert noise.sample(like * 0.3).float().mean() == pytest.approx(0.3, abs=0.005)
