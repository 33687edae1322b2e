from dataclasses import replace

import numpy as np
import pytest
import torch

from muomics_dl._encode.recipes import make_recipe
from muomics_dl._nn import principal
from muomics_dl._nn.build import build
from muomics_dl._nn.fit import fit
from muomics_dl._nn.layerwise import Denoising
from muomics_dl._nn.recipe import Member
from muomics_dl._nn.stack import Assay, Cohort

SMALL = {"tower_layers": (6, 4), "joint_layers": (3,), "epochs": 3, "batch_size": 7}
RECIPES = {
    "default": make_recipe("sda", epochs=3, n_axes=4, batch_size=7),
    "denoising": make_recipe("sda", "gu2019", **SMALL),
    "persistent": make_recipe("dbn", "gu2019", **SMALL),
    "tuned": make_recipe("dbn", "young2017", tune_epochs=2, **SMALL),
    "default dbn": make_recipe("dbn", tune_epochs=2, **SMALL),
}


def cohort(seed):
    rng = np.random.default_rng(seed)
    rows = torch.tensor(np.sort(rng.choice(30, 22, replace=False)))
    a, b = torch.tensor(rng.random((30, 12))), torch.tensor(rng.random((22, 9)))
    scales = {"a": torch.ones(12).double(), "b": torch.ones(9).double()}
    return Cohort(30, {"a": Assay(a, torch.arange(30)), "b": Assay(b, rows)}, scales)


def trained(folds, members, visible="sigmoid"):
    stack = build(folds, members, dict.fromkeys("ab", visible))
    return stack, fit(stack, folds, members, alone=False)


@pytest.mark.parametrize("name", RECIPES)
def test_a_member_does_not_depend_on_its_company(name):
    recipe, folds = RECIPES[name], [cohort(0), cohort(1)]
    members = [
        Member(replace(recipe, epochs=1), 2, 1),
        Member(recipe, 1, 0),
        Member(replace(recipe, epochs=5), 1, 0),
        Member(replace(recipe, learning_rate=0.05, corruption=0.4), 1, 1),
        Member(replace(recipe, tune_epochs=recipe.tune_epochs * 2), 1, 0),
    ]
    together, _ = trained(folds, members)
    for place, member in enumerate(members):
        alone, _ = trained([folds[member.fold]], [member._replace(fold=0)])
        own = together.select(slice(place, place + 1)).reconstruct(folds[0], joint=True)
        torch.testing.assert_close(own, alone.reconstruct(folds[0], joint=True), rtol=0, atol=1e-9)


def test_members_that_differ_in_epochs_share_the_first_layer(monkeypatch):
    runs, step = {}, Denoising.step

    def spy(self, rows, rate):
        runs.setdefault(self.name, []).append(len(rows))
        return step(self, rows, rate)

    monkeypatch.setattr(Denoising, "step", spy)
    trained([cohort(0)], [Member(replace(RECIPES["denoising"], epochs=n), 0) for n in (1, 2, 4)])
    assert runs["a 1"] == [1] * 4 * 5
    assert runs["a 2"] == [3] * 5 + [2] * 5 + [1] * 10


def test_a_diverging_member_leaves_the_others_alone():
    good = Member(RECIPES["denoising"], 0)
    bad = Member(replace(good.recipe, learning_rate=1e200), 0)
    stack, record = trained([cohort(0)], [bad, good], "linear")
    assert record.failures == {0: "The loss of stage 'a 1' is not finite"}
    alone, _ = trained([cohort(0)], [good], "linear")
    torch.testing.assert_close(stack.top(cohort(0))[1], alone.top(cohort(0))[0])


def test_a_stalled_layer_stops_but_not_before_min_epochs():
    recipe = replace(
        RECIPES["denoising"], epochs=500, learning_rate=1e-9, patience=3, min_epochs=12
    )
    for losses in trained([cohort(0)], [Member(recipe, 0)])[1].losses.values():
        assert 12 <= len(losses) < 30
        assert len(losses) - 1 - losses.argmin() >= 3


def test_an_epoch_of_a_tall_cohort_is_a_fresh_sample(monkeypatch):
    seen, step = [], Denoising.step

    def spy(self, rows, rate):
        seen.extend(rows[0].tolist() if self.name == "a 1" else [])
        return step(self, rows, rate)

    monkeypatch.setattr(Denoising, "step", spy)
    trained([cohort(0)], [Member(replace(RECIPES["denoising"], epoch_size=10), 0)])
    assert len(seen) == 30
    assert len(set(seen)) > 10


@pytest.mark.parametrize(("shape", "largest"), [((40, 90), 1200), ((90, 40), 1200), ((90, 60), 1)])
def test_principal_axes_match_the_svd(shape, largest, monkeypatch):
    monkeypatch.setattr(principal, "_LARGEST_EXACT", largest)
    rng = np.random.default_rng(0)
    values = rng.normal(size=(shape[0], 5)) @ rng.normal(size=(5, shape[1])) + 7
    values += 0.3 * rng.normal(size=shape)
    _, singular, directions = np.linalg.svd(values - values.mean(0), full_matrices=False)
    axes = principal.principal_axes(torch.tensor(values), 4)
    np.testing.assert_allclose(axes.sd, singular[:4] / shape[0] ** 0.5)
    signs = np.sign(directions[range(4), np.abs(directions[:4]).argmax(1)])
    np.testing.assert_allclose(axes.directions, directions[:4] * signs[:, None], atol=1e-6)
