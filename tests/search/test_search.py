import os
import signal
import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy.stats import loguniform

import muomics_dl as mu
from muomics_dl._normalize.cohort import training_inputs
from muomics_dl._search import jobs, space
from muomics_dl._search.checkpoint import Checkpoint
from muomics_dl._search.folds import make_folds

QUICK = {"epochs": 3, "n_members": 2, "joint_layers": [8, 4]}
SEARCH = {"grid": {"batch_size": [16, 32, 64], "corruption": [0.1, 0.3]}, "model_args": QUICK}


def table_of(mdata, **arguments):
    mu.tl.search(mdata, **arguments)
    return mu.get.search(mdata)


def test_the_best_setting_wins_and_a_diverging_one_is_recorded(round_trip):
    normalized = mu.datasets.simulate(n_obs=120, n_vars={"rna": 300}, effect=2.0)["rna"].copy()
    mu.pp.normalize(normalized)
    fixed = QUICK | {"start_gain": 0, "optimizer": "sgd", "epochs": 10, "batch_size": 16}
    best = mu.tl.search(normalized, grid={"learning_rate": [1e-7, 0.01, 1e6]}, model_args=fixed)
    table = mu.get.search(round_trip(normalized))
    assert best == fixed | {"learning_rate": 0.01}
    assert table["selected"].tolist() == [False, True, False]
    assert table["score"][1] < 0.99 < table["score"][0] < 1.1
    assert np.isnan(table["score"][2])
    assert table["failure"].str.contains("not finite").tolist() == [False, False, True]
    assert mu.tl.sda(normalized, **best).recipe.learning_rate == 0.01
    ax = mu.pl.search(normalized)
    np.testing.assert_array_equal(ax.lines[0].get_xydata(), table[["learning_rate", "score"]][:2])
    assert ax.get_title("left") == "1 of 3 settings failed"


def test_the_masked_error_does_not_reward_mere_size(normalized):
    closed_form = {"joint_layers": [], "n_members": 1}
    arguments = {"grid": {"n_axes": [4, 40]}, "model_args": closed_form, "mods": "protein"}
    assert mu.tl.search(normalized, **arguments)["n_axes"] == 4
    assert mu.tl.search(normalized, score="squared_error", **arguments)["n_axes"] == 40


def test_the_memory_budget_changes_the_jobs_and_not_the_table(min_max, monkeypatch):
    sizes, run = [], jobs.Job.run
    monkeypatch.setattr(jobs.Job, "run", lambda job: sizes.append(len(job.trials)) or run(job))
    grid = {"learning_rate": [0.01, 0.1], "epochs": [1, 3]}
    arguments = {"preset": "gu2019", "grid": grid, "folds_used": 2, "mods": ["protein", "cna"]}
    together, apart = (table_of(min_max, memory=size, **arguments) for size in (1, 1e-9))
    assert sizes == [8] + [1] * 8
    pd.testing.assert_frame_equal(together, apart, atol=1e-3)


def test_scaling_is_fitted_inside_each_fold(min_max):
    folds = make_folds(min_max, *training_inputs(min_max), n_folds=4, folds_used=4, seed=0)
    assert len({fold.shape for fold in folds}) == 1
    for fold in folds:
        values = fold.training.modalities["protein"].values
        np.testing.assert_allclose(values.max(0), 1, atol=1e-6)
        np.testing.assert_allclose(values.min(0), 0, atol=1e-6)


def test_a_patient_with_two_samples_is_not_on_both_sides_of_a_fold(normalized):
    normalized.obs["patient"] = np.arange(normalized.n_obs) // 2
    (fold,) = make_folds(normalized, *training_inputs(normalized), n_folds=3, folds_used=1, seed=0)
    assert (fold.training.size, fold.held_out.size) == (40, 20)


def test_the_multiprocessing_back_end_gives_the_same_table(normalized):
    arguments = {"grid": {"corruption": [0.1]}, "model_args": QUICK, "mods": "protein"}
    expected = table_of(normalized, **arguments)
    with joblib.parallel_config(backend="multiprocessing", n_jobs=2):
        pd.testing.assert_frame_equal(table_of(normalized, **arguments), expected, rtol=1e-4)


def test_outcomes_do_not_enter(normalized):
    first = table_of(normalized, **SEARCH)
    normalized.obs = normalized.obs[[]]
    pd.testing.assert_frame_equal(table_of(normalized, **SEARCH), first)


def test_the_papers_spaces():
    def stages_of(preset, **fixed):
        return space.stages(None, None, space.search_settings(preset), preset, fixed, 0)

    assert len(stages_of("gu2019")["grid"]) == 540
    assert len(stages_of("gu2019", epochs=5)["grid"]) == 180
    stages = stages_of("young2017")
    drawn = pd.DataFrame(stages["random"])
    assert np.log10(drawn["learning_rate"]).between(-5.5, -1.5).all()
    assert drawn["epochs"].between(1, 20).all()
    assert {"tower_layers": (1400, 1000, 200)} in stages["grid"]


def test_the_rule_of_gu2019():
    scores = -np.arange(30.0)
    table = pd.DataFrame({"score": scores, "training_score": scores, "corruption": 0.1})
    table.loc[[3, 7, 8, 15], "corruption"] = 0.5, 0.2, 0.2, 0.5
    table.loc[3, "training_score"] = -99
    assert space.choose(table, "gu2019", higher_is_better=True) == 7
    assert space.choose(table, "best", higher_is_better=True) == 0
    table["training_score"] = -scores
    assert space.choose(table, "gu2019", higher_is_better=True) == 15


def test_young2017_searches_at_random_and_then_over_layers(mdata):
    mu.pp.discretize(mdata, normals=mdata.obs["true_subtype"] == "1", tail=0.1)
    layers = [(first, top) for first in (8, 16) for top in (2, 4)]
    best = mu.tl.search(
        mdata,
        preset="young2017",
        random={"learning_rate": loguniform(1e-3, 1e-1), "tower_layers": [(8, 4)]},
        n_random=3,
        grid={"tower_layers": layers},
        model_args={"epochs": 1, "tune_epochs": 2},
    )
    table = mu.get.search(mdata)
    assert table["stage"].tolist() == ["random"] * 3 + ["grid"] * 4
    rate = table["learning_rate"][table["score"][:3].idxmin()]
    assert set(table["learning_rate"][3:]) == {rate} == {best["learning_rate"]}
    assert set(mu.get.search(mdata, table="folds")["fold"]) == {0, 1, 2, 3}
    curves = [line.get_xydata() for line in mu.pl.search(mdata).lines]
    np.testing.assert_array_equal(curves[1], np.c_[[8, 16], table["score"][[4, 6]]])
    assert mu.tl.dbn(mdata, **best).recipe.gibbs_steps == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"grid": {"rate": [0.1]}}, "is no setting"),
        ({"grid": {"epochs": 5}}, "must be a list"),
        ({"grid": {"epochs": [5, 0]}}, "epochs=0"),
        ({"grid": {"epochs": [5]}, "model_args": {"epochs": 3}}, "both searched and fixed"),
        ({"grid": {}}, "nothing to search"),
        ({"grid": dict.fromkeys(["epochs", "batch_size"], range(1, 999))}, "996,004 settings"),
        ({"n_folds": 100}, "fewer folds"),
        ({"folds_used": 4}, "more than n_folds"),
        ({"score": "logrank"}, "not known"),
        ({"preset": "gu2019"}, "between 0 and 1"),
        ({"grid": {"learning_rate": [1e9]}, "model_args": {"optimizer": "sgd"}}, "Every setting"),
    ],
)
def test_bad_arguments(normalized, arguments, message):
    with pytest.raises(ValueError, match=message):
        mu.tl.search(normalized, **arguments)
    assert "search" not in normalized.uns


KILLED_SEARCH = f"""
import os, signal, sys
import muomics_dl as mu
from muomics_dl._presets import GU2019, YOUNG2017
from muomics_dl._search.checkpoint import Checkpoint

add = Checkpoint.add
Checkpoint.add = lambda *args: add(*args) or os.kill(os.getpid(), signal.SIGKILL)
mdata = mu.datasets.simulate(n_obs=60, n_vars={{"protein": 40}})
mu.pp.normalize(mdata)
mu.tl.search(mdata, checkpoint=sys.argv[1], **{SEARCH})
"""


def test_a_killed_search_resumes_to_the_same_table(tmp_path, monkeypatch):
    normalized = mu.datasets.simulate(n_obs=60, n_vars={"protein": 40})
    mu.pp.normalize(normalized)
    expected = table_of(normalized, **SEARCH)
    killed = subprocess.run([sys.executable, "-c", KILLED_SEARCH, tmp_path], check=False)
    assert killed.returncode == -signal.SIGKILL

    calls, run = [], jobs.Job.run
    monkeypatch.setattr(jobs.Job, "run", lambda job: calls.append(job) or run(job))
    resumed = table_of(normalized, checkpoint=tmp_path, **SEARCH)
    pd.testing.assert_frame_equal(resumed, expected, check_exact=True)
    assert len(calls) == 8  # of three batch sizes on three folds

    with pytest.raises(ValueError, match="other settings"):
        mu.tl.search(normalized, checkpoint=tmp_path, **SEARCH | {"grid": {"corruption": [0.1]}})
    next(tmp_path.glob("trials-*")).write_text("{")
    with pytest.raises(ValueError, match="Delete it"):
        mu.tl.search(normalized, checkpoint=tmp_path, **SEARCH)
    normalized["protein"].X[0, 0] += 0.5
    mu.pp.normalize(normalized)
    with pytest.raises(ValueError, match="other data"):
        mu.tl.search(normalized, checkpoint=tmp_path, **SEARCH)


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_dask_gives_the_same_table_after_losing_a_worker(normalized, monkeypatch):
    distributed = pytest.importorskip("distributed")
    expected = table_of(normalized, memory=1e-9, **SEARCH)
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        workers, add = client.run(os.getpid), Checkpoint.add
        killed = []

        def add_and_kill(checkpoint, results):
            add(checkpoint, results)
            if len(checkpoint.results) >= 3 and not killed:
                killed.append(next(iter(workers.values())))
                os.kill(killed[0], signal.SIGKILL)

        monkeypatch.setattr(Checkpoint, "add", add_and_kill)
        with joblib.parallel_config(backend="dask"):
            found = table_of(normalized, memory=1e-9, **SEARCH)
        assert killed[0] not in client.run(os.getpid).values()
    pd.testing.assert_frame_equal(found, expected, rtol=1e-4)
