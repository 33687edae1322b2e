"""What must hold for every tool: order, containers, saving and failure change nothing."""

import anndata
import mudata
import muon
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from matplotlib.colors import to_hex
from scipy import sparse

import muomics_dl as mu
from muomics_dl import _data

pytestmark = pytest.mark.filterwarnings("ignore::muomics_dl.ConfounderWarning")
seeded = settings(
    max_examples=3, derandomize=True, deadline=None, database=None, phases=[Phase.generate]
)

GENE_SETS = {f"set/{n}": [f"rna_{i:03d}" for i in range(2 + n, 300, 7)] for n in range(7)}


def subtype(mdata, state):
    state["model"] = mu.tl.subtype(mdata, k=3, cluster_args={"n_resamples": 30, "k_range": (2, 4)})


# In order: each step's name, what it runs, and what reads its result.
STEPS = {
    "subtype": (subtype, mu.get.subtype),
    "normalized": (None, lambda m: mu.get.normalized(m, "rna")),
    "embedding": (None, lambda m: _data.read_embedding(m, "X_sda")),
    "training": (None, lambda m: mu.get.training(m, key="sda")),
    "consensus": (None, mu.get.consensus),
    "choose_k": (None, mu.get.choose_k),
    "groups": (None, mu.get.groups),
    "qc": (None, mu.get.qc),
    "kmeans": (
        lambda m, _: mu.tl.kmeans(m, k=4, use_rep="X", key_added="plain"),
        lambda m: mu.get.subtype(m, key="plain"),
    ),
    "survival": (
        lambda m, _: mu.tl.survival(m, covariates=["age", "stage"], n_permutations=99),
        mu.get.survival,
    ),
    "clinical": (lambda m, _: mu.tl.clinical(m), mu.get.clinical),
    "confounders": (lambda m, _: mu.tl.confounders(m), mu.get.confounders),
    "counts": (lambda m, _: mu.tl.differential(m, "rna"), lambda m: mu.get.differential(m, "rna")),
    "protein": (
        lambda m, _: mu.tl.differential(m, "protein", groupby="group"),
        lambda m: mu.get.differential(m, "protein"),
    ),
    "correlate": (lambda m, _: mu.tl.correlate(m, "cna"), lambda m: mu.get.correlate(m, "cna")),
    "enrich": (
        lambda m, _: mu.tl.enrich(m, "rna", gene_sets=GENE_SETS),
        lambda m: mu.get.enrich(m, "rna"),
    ),
    "gsea": (
        lambda m, _: mu.tl.gsea(m, "rna", gene_sets=GENE_SETS),
        lambda m: mu.get.gsea(m, "rna"),
    ),
    "signature": (lambda m, _: mu.tl.signature(m, "rna", n_features=20), mu.get.signature),
    "reconstruction": (
        lambda m, s: mu.tl.reconstruction(m, s["model"].encoder),
        mu.get.reconstruction,
    ),
    "importance": (lambda m, s: mu.tl.importance(m, s["model"]), mu.get.importance),
    "predict": (
        lambda m, s: mu.tl.predict(m, s["model"], key_added="predicted"),
        lambda m: mu.get.predict(m, key="predicted"),
    ),
    "validate": (lambda m, s: mu.tl.validate(m, s["model"], n_permutations=19), mu.get.validate),
    "search": (
        lambda m, _: mu.tl.search(
            m, grid={"ridge": [2, 8]}, n_folds=2, model_args={"n_members": 1}
        ),
        lambda m: mu.get.search(m).drop(columns="seconds", errors="ignore"),
    ),
    "dbn": (
        lambda m, _: mu.tl.dbn(m, epochs=1, tune_epochs=1),
        lambda m: _data.read_embedding(m, "X_dbn"),
    ),
    "fine_tune": (
        lambda m, s: mu.tl.fine_tune(m, s["model"].encoder),
        lambda m: _data.read_embedding(m, "X_fine_tune"),
    ),
}


def analyse(mdata, between=lambda data: data):
    state = {}
    for run, _ in STEPS.values():
        if run is not None:
            run(mdata, state)
            mdata = between(mdata)
    return mdata


def assert_same_results(mdata, expected):
    for name, (_, read) in STEPS.items():
        pd.testing.assert_frame_equal(read(mdata), read(expected), rtol=1e-4, atol=1e-5, obj=name)


def rebuilt(mdata, mods, container=mudata.MuData):
    with _data.mudata_options():
        new = container(mods)
    for name in mdata.obs:
        new.obs[name] = mdata.obs[name].reindex(new.obs_names)
    return new


@pytest.fixture(scope="module")
def analysed(make_cohort):
    return analyse(make_cohort())


@seeded
@given(seed=st.integers(0, 2**32))
def test_order_changes_no_result(make_cohort, analysed, seed):
    mdata, rng = make_cohort(), np.random.default_rng(seed)
    mods = {
        str(name): mdata[name][
            rng.permutation(mdata[name].n_obs), rng.permutation(mdata[name].n_vars)
        ].copy()
        for name in rng.permutation(list(mdata.mod))
    }
    assert_same_results(analyse(rebuilt(mdata, mods)), analysed)


def test_sparse_integer_double_and_view_modalities_in_muons_container(mdata, analysed):
    mods = dict(mdata.mod)
    mods["rna"].X = sparse.csr_matrix(mods["rna"].X.astype(np.int32))
    mods["cna"].X = sparse.csc_matrix(mods["cna"].X)
    mods["protein"].X = np.asfortranarray(mods["protein"].X, dtype=np.float64)
    mods["methylation"] = mods["methylation"][::-1]
    assert_same_results(analyse(rebuilt(mdata, mods, muon.MuData)), analysed)


def test_a_view_of_a_cohort_is_analysed_and_its_parent_left_alone(mdata, analysed, snapshot):
    before = snapshot(mdata)
    assert_same_results(analyse(mdata[mdata.obs_names[::-1]]), analysed)
    assert snapshot(mdata) == before


def test_a_backed_file_gives_the_same_results(mdata, analysed, tmp_path):
    mu.io.write_h5mu(mdata, tmp_path / "cohort.h5mu")
    backed = mudata.read_h5mu(tmp_path / "cohort.h5mu", backed=True)
    assert_same_results(analyse(backed), analysed)
    backed.file.close()


def test_every_result_survives_saving(analysed, round_trip):
    assert_same_results(round_trip(analysed.copy()), analysed)


def test_a_saved_analysis_is_read_as_a_cohort_and_can_be_updated(analysed, tmp_path):
    mu.io.write_h5mu(analysed, tmp_path / "cohort.h5mu")
    saved = mu.io.read_cohort(tmp_path / "cohort.h5mu")
    assert_same_results(saved, analysed)
    dropped = saved.obs_names[0]
    for name, adata in list(saved.mod.items()):
        saved.mod[name] = adata[adata.obs_names != dropped].copy()
    with _data.mudata_options():
        saved.update()
    np.testing.assert_array_equal(saved.obsm["X_sda"], analysed.obsm["X_sda"][1:])


def test_saving_and_reading_between_steps_changes_nothing(mdata, analysed, tmp_path):
    def save_and_read(data):
        mu.io.write_h5mu(data, tmp_path / "step.h5mu")
        return mudata.read_h5mu(tmp_path / "step.h5mu")

    assert_same_results(analyse(mdata, save_and_read), analysed)


def test_a_modality_subset_without_update_gives_the_result_after_it(make_cohort):
    stale, updated = make_cohort(), make_cohort()
    for data in (stale, updated):
        for name, adata in list(data.mod.items()):
            data.mod[name] = adata[adata.obs_names > "P020"][::-1].copy()
    with _data.mudata_options():
        updated.update()
    assert_same_results(analyse(stale), analyse(updated))


def test_a_call_that_fails_at_its_last_write_leaves_the_object_as_it_was(
    mdata, snapshot, monkeypatch
):
    def interrupted(*args, **kwargs):
        raise KeyboardInterrupt

    state = {}
    for run, _ in STEPS.values():
        if run is not None:
            before = snapshot(mdata)
            with monkeypatch.context() as patch:
                # Every tool ends by storing its settings.
                patch.setattr("muomics_dl._data._results.storable", interrupted)
                with pytest.raises(KeyboardInterrupt):
                    run(mdata, state)
            assert snapshot(mdata) == before
            run(mdata, state)


def test_no_patient_is_named_in_uns(analysed, snapshot):
    parts = snapshot(analysed)
    stored = repr([parts["uns"], *(parts["mod", name]["uns"] for name in analysed.mod)])
    assert "logrank" in stored
    assert not [patient for patient in analysed.obs_names if patient in stored]


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::PendingDeprecationWarning")
def test_scanpy_draws_our_subtypes_in_our_colours(analysed):
    adata = anndata.AnnData(
        obs=analysed.obs, obsm={"X_sda": analysed.obsm["X_sda"]}, uns=analysed.uns
    )
    theirs = sc.pl.embedding(adata, "X_sda", color="subtype", show=False).collections[0]
    ours = mu.pl.embedding(analysed).collections[0]
    colors = [sorted(map(to_hex, dots.get_facecolors())) for dots in (theirs, ours)]
    assert colors[0] == colors[1]
