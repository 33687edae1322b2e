from dataclasses import replace

import numpy as np
import pytest

from muomics_dl._encode.settings import network_settings
from muomics_dl._nn import principal
from muomics_dl._nn.build import build
from muomics_dl._nn.fit import fit
from muomics_dl._nn.layerwise import Denoising
from muomics_dl._nn.settings import Member
from muomics_dl._nn.stack import Cohort, Modality

SMALL = {"tower_layers": (6, 4), "joint_layers": (3,), "epochs": 3, "batch_size": 7}
NETWORKS = {
    "default": network_settings("sda", epochs=3, n_axes=4, batch_size=7),
    "denoising": network_settings("sda", "gu2019", **SMALL),
    "persistent": network_settings("dbn", "gu2019", **SMALL),
    "tuned": network_settings("dbn", "young2017", tune_epochs=2, **SMALL),
    "default dbn": network_settings("dbn", tune_epochs=2, **SMALL),
}


def cohort(seed):
    rng = np.random.default_rng(seed)
    rows = np.sort(rng.choice(30, 22, replace=False))
    a, b = rng.random((30, 12)), rng.random((22, 9))
    scales = {"a": np.ones(12), "b": np.ones(9)}
    return Cohort(30, {"a": Modality(a, np.arange(30)), "b": Modality(b, rows)}, scales)


def trained(folds, members, visible="sigmoid"):
    stack = build(folds, members, dict.fromkeys("ab", visible))
    return fit(stack, folds, members, "cpu", alone=False)


@pytest.mark.parametrize("name", NETWORKS)
def test_a_member_does_not_depend_on_its_company(name):
    settings, folds = NETWORKS[name], [cohort(0), cohort(1)]
    members = [
        Member(replace(settings, epochs=1), 2, 1),
        Member(settings, 1, 0),
        Member(replace(settings, epochs=5), 1, 0),
        Member(replace(settings, learning_rate=0.05, corruption=0.4), 1, 1),
        Member(replace(settings, tune_epochs=settings.tune_epochs * 2), 1, 0),
    ]
    together = trained(folds, members).stack
    for place, member in enumerate(members):
        alone = trained([folds[member.fold]], [member._replace(fold=0)]).stack
        found = together.select(slice(place, place + 1)).reconstruct(folds[0], joint=True)
        for mod, expected in alone.reconstruct(folds[0], joint=True).items():
            np.testing.assert_allclose(found[mod], expected, rtol=0, atol=1e-9)


def test_members_that_differ_in_epochs_share_the_first_layer(monkeypatch):
    runs, step = {}, Denoising.step

    def spy(self, rows, rate):
        runs.setdefault(self.name, []).append(len(rows))
        return step(self, rows, rate)

    monkeypatch.setattr(Denoising, "step", spy)
    trained([cohort(0)], [Member(replace(NETWORKS["denoising"], epochs=n), 0) for n in (1, 2, 4)])
    assert runs["a 1"] == [1] * 4 * 5
    assert runs["a 2"] == [3] * 5 + [2] * 5 + [1] * 10


def test_a_diverging_member_leaves_the_others_alone():
    good = Member(NETWORKS["denoising"], 0)
    bad = Member(replace(good.settings, learning_rate=1e200), 0)
    stack, _, failures = trained([cohort(0)], [bad, good], "linear")
    assert failures == {0: "The loss of stage 'a 1' is not finite"}
    alone = trained([cohort(0)], [good], "linear").stack
    np.testing.assert_allclose(stack.select(slice(1, 2)).top(cohort(0)), alone.top(cohort(0)))


def test_a_stalled_layer_stops_but_not_before_min_epochs():
    settings = replace(
        NETWORKS["denoising"], epochs=500, learning_rate=1e-9, patience=3, min_epochs=12
    )
    for losses in trained([cohort(0)], [Member(settings, 0)]).losses.values():
        assert 12 <= len(losses) < 30
        assert len(losses) - 1 - losses.argmin() >= 3


def test_an_epoch_of_a_tall_cohort_is_a_fresh_sample(monkeypatch):
    seen, step = [], Denoising.step

    def spy(self, rows, rate):
        seen.extend(rows[0].tolist() if self.name == "a 1" else [])
        return step(self, rows, rate)

    monkeypatch.setattr(Denoising, "step", spy)
    trained([cohort(0)], [Member(replace(NETWORKS["denoising"], epoch_size=10), 0)])
    assert len(seen) == 30
    assert len(set(seen)) > 10


@pytest.mark.parametrize(("shape", "largest"), [((40, 90), 1200), ((90, 40), 1200), ((90, 60), 1)])
def test_principal_axes_match_the_svd(shape, largest, monkeypatch):
    monkeypatch.setattr(principal, "_LARGEST_EXACT", largest)
    rng = np.random.default_rng(0)
    values = rng.normal(size=(shape[0], 5)) @ rng.normal(size=(5, shape[1])) + 7
    values += 0.3 * rng.normal(size=shape)
    _, singular, directions = np.linalg.svd(values - values.mean(0), full_matrices=False)
    axes = principal.principal_axes(values, 4)
    np.testing.assert_allclose(axes.sd, singular[:4] / shape[0] ** 0.5)
    signs = np.sign(directions[range(4), np.abs(directions[:4]).argmax(1)])
    np.testing.assert_allclose(axes.directions, directions[:4] * signs[:, None], atol=1e-6)
